"""All of each site's history, in a number of columns that hardly grows with the runs.

The newest runs have a column each. Each vehicle's older runs are pooled in groups of 2, 4, 8 and so
on, the oldest in the largest, as in an exponential histogram. A pool keeps sums, so two merge
without reading a run again. A thousand runs make about 25 columns.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from railsift.core.arrays import Floats, Ints, Mask
from railsift.line.growth.records import AGREEMENT, ASSET_FAMILY, DEPTH, read_record
from railsift.line.store import Store
from railsift.line.store.cache import drop_arrays, load_array, save_array
from railsift.line.store.strips import CONTRAST, FOREIGN, RECOGNISED

RECENT_RUNS = 8
TIME, DEPTH_TIME = AGREEMENT, AGREEMENT + 1
"""The rows after the readings: the mean time of the runs that gave a contrast, and a depth."""
_CATCH_UP_RUNS = 4
"""A site that opens late reads so many of the pooled runs, evenly spread, rather than them all."""
_SAME_CONTRAST = 1.4
"""Two recordings of one journey agree within this ratio, even if their wheels differ."""


@dataclass(frozen=True)
class History:
    """Arrays whose last two axes are site and column, with the oldest column first."""

    logs: Floats
    """The mean logarithm of each reading, and then the two times. NaN where no run counts."""
    counts: Floats
    """How many runs each of those is the mean of."""
    columns: pd.DataFrame
    """Of each column's runs: the `first` and `last` place in the timeline, the
    `setup`, `unit` and `scale_error`, and the mean `direction` and `log_band`."""
    families: NDArray[np.str_]
    """Each site's family; empty for a site that has no event."""
    scatters: Floats = field(default_factory=lambda: np.full(AGREEMENT, np.nan))
    """The line's typical noise in each reading. It is NaN until `judge_growth` has estimated it."""

    def of_sites(self, rows: Ints, scatters: Floats) -> "History":
        logs, counts = self.logs[:, rows], self.counts[:, rows]
        return replace(
            self, logs=logs, counts=counts, families=self.families[rows], scatters=scatters
        )


def load_history(store: Store, runs: pd.DataFrame, sites: pd.DataFrame) -> History:
    """Bring the pools up to date with the timeline `runs`, and return every column."""
    old = max(len(runs) - RECENT_RUNS, 0)
    pools = sorted(
        (
            pool
            for members in runs[:old].groupby("setup").indices.values()
            for pool in _split_into_pools(np.asarray(members))
        ),
        key=np.mean,
    )
    pooler = _Pooler(store, runs, sites, np.linspace(0, old - 1, _CATCH_UP_RUNS).round())
    groups = [*pools, *np.arange(old, len(runs))[:, None]]
    sums, counts = np.stack([pooler.keep(group) for group in groups], axis=-1)
    drop_arrays(store, "pool", keep=[*map(pooler.name, groups)])
    with np.errstate(invalid="ignore"):
        logs = sums / counts
    logs[TIME:] += np.array([runs["time"].iloc[group[0]] for group in groups], np.float32)
    _count_journeys_once(logs[..., len(pools) :], runs["journey"].tolist()[old:])
    families = sites["family"].where(sites["last_kind"].notna(), "").to_numpy(str)
    return History(logs, counts, _describe_columns(runs, groups), families)


def _split_into_pools(members: Ints) -> Iterator[Ints]:
    """Each pool is the largest power of two that leaves as many runs after it."""
    start = 0
    while start < len(members):
        size = 1 << max((len(members) - start).bit_length() - 2, 0)
        yield members[start : start + size]
        start += size


class _Pooler:
    """Sums and counts by row and site, for groups of places in the timeline.

    A group's name is a hash of its runs and their times. So when a date is corrected, exactly the
    pools that it affects are missing, and are summed again.
    """

    def __init__(
        self, store: Store, runs: pd.DataFrame, sites: pd.DataFrame, catch_up: Floats
    ) -> None:
        self._store, self._sites, self._catch_up = store, sites, catch_up
        self._runs, self._doubts = runs[["run", "time"]].to_numpy(float), runs["doubts"].tolist()
        self._numbers = sites["site"].to_numpy()
        self._is_asset = (sites["family"] == ASSET_FAMILY).to_numpy(bool)

    def name(self, group: Ints) -> str:
        return f"pool {hashlib.sha256(self._runs[group].tobytes()).hexdigest()}"

    def keep(self, group: Ints) -> Floats:
        """The group's sums. A single run's come from its record, so only a pool's are saved."""
        sums, is_fresh = self._sum(group)
        if is_fresh and len(group) > 1:
            save_array(self._store, self.name(group), sums)
        return sums

    def _sum(self, group: Ints) -> tuple[Floats, bool]:
        if len(group) == 1:
            return self._read(group[0], group[0]), True
        sums = load_array(self._store, self.name(group))
        if sums is None:
            older, newer = np.split(group, 2)
            later = self._sum(newer)[0]
            # Times count from a pool's first run, which keeps them exact in single precision.
            offset = self._runs[newer[0], 1] - self._runs[older[0], 1]
            later[0, TIME:] += np.float32(offset) * later[1, TIME:]
            return self._sum(older)[0] + later, True
        if (known := sums.shape[-1]) == len(self._numbers):
            return sums, False
        late = np.zeros((*sums.shape[:-1], len(self._numbers) - known), np.float32)
        for place in group[np.isin(group, self._catch_up)]:
            late += self._read(place, group[0], known)
        return np.concatenate([sums, late], axis=-1), True

    def _read(self, place: int, first_place: int, first_row: int = 0) -> Floats:
        """One run as sums and counts.

        A run that misses a known defect could make it look smaller or gone. So without an event, a
        reading counts only if the run has no doubts and was recognised as being on the same rail.
        """
        run, rows = int(self._runs[place, 0]), slice(first_row, None)
        readings = read_record(self._store, run, self._sites, np.arange(len(self._sites))[rows])
        events = self._store.execute("SELECT site FROM events WHERE run = ?", (run,)).fetchall()
        agreement, raised = readings[AGREEMENT], np.isin(self._numbers[rows], np.ravel(events))
        trusted = find_trusted(agreement, raised, self._is_asset[rows], self._doubts[place])
        logs = np.where(trusted, np.log(readings[:AGREEMENT]), np.nan)
        time = self._runs[place, 1] - self._runs[first_place, 1]
        logs = np.vstack([logs, time + 0 * logs[[CONTRAST, DEPTH]]])
        return np.array([np.nan_to_num(logs), ~np.isnan(logs)], np.float32)


def find_trusted(agreement: Floats, raised: Mask, is_asset: Any, doubts: str) -> Mask:
    """Whether each of one run's readings counts.

    An asset has no events to vouch for its readings, so it takes all but those of another track.
    """
    recognised = (agreement == RECOGNISED) & (not doubts)
    return np.asarray(raised | recognised | (is_asset & (agreement != FOREIGN)))


def _count_journeys_once(logs: Floats, journeys: list[int]) -> None:
    """Blank a run's readings where a later run of the same journey repeats them."""
    for earlier, later in combinations(range(len(journeys)), 2):
        if journeys[earlier] == journeys[later]:
            apart = np.abs(logs[CONTRAST, :, earlier] - logs[CONTRAST, :, later])
            logs[:, apart < np.log(_SAME_CONTRAST), earlier] = np.nan


def _describe_columns(runs: pd.DataFrame, groups: list[Ints]) -> pd.DataFrame:
    firsts, lasts = (np.array([group[end] for group in groups]) for end in (0, -1))
    direction, log_band = runs["direction"].to_numpy(float), np.log(runs["band_hz"].to_numpy())
    table = runs[["setup", "unit", "scale_error"]].take(lasts).reset_index(drop=True)
    return table.assign(
        first=firsts,
        last=lasts,
        direction=[direction[group].mean() for group in groups],
        log_band=[log_band[group].mean() for group in groups],
    )
