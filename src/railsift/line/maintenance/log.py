"""Where and when work was done on a line, whether it was recorded or recognised."""

from typing import Any

import numpy as np
import pandas as pd

from railsift.core.arrays import Ints, Mask
from railsift.line.store import Store

WORK_KINDS = ("grinding", "tamping", "renewal")
"""The kinds of work that can be recorded."""

_WORK = """
SELECT work, kind, date, start_m, end_m, rail, note, 1 AS recorded, after_run AS first_run
FROM work
UNION ALL
SELECT NULL, 'grinding', coalesce(date, ''), g.start_m, g.end_m, rail, '', 0, run
FROM recognised_grinding g JOIN runs USING (run)
"""
_MOSTLY = 0.8
"""Recognised grinding is left out if a record explains this share of it. Its ends are vague."""


def read_work(store: Store, runs: pd.DataFrame | None = None) -> pd.DataFrame:
    """All work, oldest first. `runs` is `Store.read_runs`, if the caller has it.

    `first_run` is the first run after the work, or 0 if there is none yet, and `first_place` is its
    row in `runs`. Track is closed for work at night, so a run on the same day counts as later.
    Recognised work has no number, and takes the date of its first run.
    """
    numbers = {"work": float, "start_m": float, "end_m": float, "recorded": bool, "first_run": int}
    work = store.query(_WORK).astype(numbers)
    if work.empty:
        return work.assign(first_place=0)
    runs = store.read_runs() if runs is None else runs
    by_date = find_first_after(runs, work["date"].where(work["recorded"], ""), work["first_run"])
    by_run = pd.Index(runs["run"]).get_indexer(pd.Index(work["first_run"]))
    work["first_place"] = np.where(work["recorded"], by_date, by_run)
    work["first_run"] = np.append(runs["run"].to_numpy(int), 0)[work["first_place"]]
    recorded = work[work["recorded"]]
    explained = [not row.recorded and _is_explained(row, recorded) for row in work.itertuples()]
    return work[~np.array(explained)].sort_values(["first_place", "date"], ignore_index=True)


def find_first_after(
    runs: pd.DataFrame, dates: "pd.Series[str]", last_known_runs: "pd.Series[int]"
) -> Ints:
    """For each entry, the row of the first run that followed it, or the number of rows if none did.

    Where the entry or a run has no date, the run followed if it was added after the entry.
    """
    days = dates.to_numpy("datetime64[D]")
    days = np.where(np.isnat(days), np.nan, days.astype(float))[:, None]
    run_days = runs["day"].to_numpy()
    added_later = runs["run"].to_numpy() > last_known_runs.to_numpy(int)[:, None]
    followed = np.where(np.isnan(days + run_days), added_later, run_days >= days)
    return np.asarray(np.pad(followed, ((0, 0), (0, 1)), constant_values=True).argmax(axis=1))


def _is_explained(found: Any, recorded: pd.DataFrame) -> bool:
    same = recorded[
        (recorded["first_place"] == found.first_place) & recorded["rail"].isin(["both", found.rail])
    ]
    overlap_m = same["end_m"].clip(upper=found.end_m) - same["start_m"].clip(lower=found.start_m)
    return bool(overlap_m.clip(lower=0).sum() >= _MOSTLY * (found.end_m - found.start_m))


def covers(work: Any, places: pd.DataFrame) -> Mask:
    """Whether one row of `read_work` reaches each place, by its `rail`, start and `length_m`."""
    starts, lengths = places["position_m"].to_numpy(float), places["length_m"].to_numpy(float)
    inside = (starts + lengths >= work.start_m) & (starts <= work.end_m)
    if work.rail in ("both", "unknown"):
        return np.asarray(inside)
    return np.asarray(inside & places["rail"].isin([work.rail, "unknown"]).to_numpy())
