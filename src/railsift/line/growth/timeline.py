"""When each run took place, and on which vehicle, as far as a trend needs to know."""

import numpy as np
import pandas as pd

from railsift.core.arrays import Floats
from railsift.line.store import DAY_S, Store, once_a_reading

MONTH_DAYS = 30


@once_a_reading
def read_timeline(store: Store) -> pd.DataFrame:
    """`Store.read_runs`, with each run's `time`, `setup`, `band_hz` and `scale_error`.

    `time` is in months since 1970 if `is_dated`, and otherwise counts the runs. Runs with one
    `setup` are taken to come from one vehicle. Runs with doubts have a setup of their own, so that
    a wrong gain cannot pass for growth.
    """
    sensors = store.query("SELECT * FROM sensors").astype({"run": int})
    runs = store.read_runs().astype({"run": int}).merge(sensors, how="left", on="run")
    runs = runs.astype({"band_hz": float, "scale_error": float})
    doubtful = (runs["doubts"] != "").astype(str)
    return runs.assign(time=_place_in_time(runs), setup=runs["setup"].fillna("") + doubtful)


def is_dated(runs: pd.DataFrame) -> bool:
    """Whether so many runs have a date that the others can be placed among them."""
    dated = int(runs["day"].notna().sum())
    return dated == len(runs) or (2 * dated > len(runs) and runs["day"].nunique() > 1)


def _place_in_time(runs: pd.DataFrame) -> Floats:
    order = np.arange(len(runs), dtype=float)
    if runs.empty or not is_dated(runs):
        return order
    # Without their clocks, the runs of one day are spread evenly over it.
    of_day = runs.groupby("day", dropna=False)["run"]
    share = (of_day.cumcount() + 0.5) / of_day.transform("size")
    days = (runs["day"] + (runs["clock_s"] % DAY_S / DAY_S).fillna(share)).to_numpy(float)
    known = ~np.isnan(days)
    # Beyond the dated runs, the others follow at their mean interval.
    interval = np.ptp(days[known]) / max(np.ptp(order[known]), 1)
    beyond = order - np.clip(order, order[known][0], order[known][-1])
    return np.asarray(
        (np.interp(order, order[known], days[known]) + interval * beyond) / MONTH_DAYS
    )
