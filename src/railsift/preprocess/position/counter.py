"""Keep position in step with a distance counter that can stall, skip, wrap or start late."""

import numpy as np

from railsift.core.arrays import Floats
from railsift.core.distance_signal import Flag
from railsift.preprocess.position.axes.speed_gate import STEP_MPS
from railsift.preprocess.position.movement import CounterReadings, LogEntry, Movement

_CATCH_UP = 0.05
"""Position closes in on the counter by this share of its travel, so no track is passed twice."""
_SLACK_M, _SLACK_SHARE, _STAIR_M = 2.0, 0.4, 12.0
"""How far a sound counter can be from the reckoned position: a little, what a sliding wheel loses,
and at a crawl one stair of a chainage that is logged to 10 m."""
_SKIP_M = 0.05


class CounterTracker:
    """Follows the gap between counter and position, which opens while the counter is not used."""

    def __init__(self) -> None:
        self._lag_m = 0.0
        """How far the counter is ahead of the position."""
        self._gained_m = 0.0
        """How far it has gained on the position since it was last used."""
        self._away_m: float | None = None
        """The travel since the counter was last used, or None while it is."""
        self._by_speed_m = 0.0

    def begin(self, counter: CounterReadings, out: Movement, row: int) -> float:
        """Start the run at the counter's first sound sample; return the travel before that."""
        before_m = 0.0 if self._away_m is None else self._away_m + float(out.moved_m[row])
        before_m *= before_m > _SLACK_M
        self._gained_m, self._away_m, self._by_speed_m = 0.0, None, 0.0
        out.origin = row, counter.value_m[row] - before_m
        return before_m

    def leave(self, counter: CounterReadings, out: Movement, rows: slice, by_speed: bool) -> None:
        """Note samples that were placed without the counter."""
        moved_m = out.moved_m[rows].sum()
        self._away_m = (self._away_m or 0.0) + moved_m
        self._by_speed_m += moved_m * by_speed
        self._gained_m += np.nansum(counter.step_m[rows]) - moved_m

    def follow(self, counter: CounterReadings, out: Movement, rows: slice) -> None:
        """Adjust samples that were placed by the counter, so that position meets it again."""
        if self._away_m is not None:
            self._rejoin(counter, out, rows.start, abs(self._away_m + out.moved_m[rows.start]))
        if self._lag_m:
            self._catch_up(out.moved_m[rows])

    def log_absence(self, out: Movement, row: int) -> None:
        """End the counter's absence, if any, at this sample."""
        if self._away_m and self._by_speed_m > _STAIR_M:
            out.entries.append(LogEntry(row, "placed by speed", self._by_speed_m, self._away_m))
        self._away_m, self._by_speed_m = None, 0.0

    def _rejoin(self, counter: CounterReadings, out: Movement, row: int, away_m: float) -> None:
        """Count on from here if the counter fell far behind, and jump to it if it is far ahead."""
        gained_m, self._gained_m = self._gained_m + counter.step_m[row] - out.moved_m[row], 0.0
        slack_m, crawling = _SLACK_SHARE * away_m, abs(counter.speed_mps[row]) < STEP_MPS
        if gained_m < -(slack_m + _SLACK_M + crawling * _STAIR_M):
            restarted = abs(counter.value_m[row]) < away_m + _STAIR_M < -gained_m
            kind = "distance restarts" if restarted else "distance falls behind"
            out.entries.append(LogEntry(row, kind, gained_m, away_m))
        elif out.flags[row] == Flag.NO_POSITION or crawling or gained_m > slack_m + _SKIP_M:
            if out.entries and out.entries[-1][:2] == (row, "position uncertain"):
                out.entries.pop()  # The counter has settled the length that was estimated.
            jump_m = max(gained_m, -out.moved_m[row])
            out.moved_m[row] += jump_m
            out.flags[row] = max(out.flags[row], Flag.MISSING)
            self._lag_m += gained_m - jump_m
            if jump_m > slack_m + _STAIR_M:
                out.entries.append(LogEntry(row, "distance skips", jump_m, jump_m))
        else:
            self._lag_m += gained_m
        self.log_absence(out, row)

    def _catch_up(self, moved_m: Floats) -> None:
        closed_m = np.minimum(np.cumsum(_CATCH_UP * np.abs(moved_m)), abs(self._lag_m))
        moved_m += np.copysign(np.diff(closed_m, prepend=0.0), self._lag_m)
        self._lag_m -= np.copysign(closed_m[-1], self._lag_m)
