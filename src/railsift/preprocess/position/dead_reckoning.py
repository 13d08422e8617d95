"""The length of a stretch in which neither speed nor distance can be trusted."""

import numpy as np

from railsift.core.arrays import Floats
from railsift.core.distance_signal import Flag
from railsift.preprocess.position.axes.speed_gate import STEP_MPS
from railsift.preprocess.position.movement import LogEntry, Movement
from railsift.preprocess.position.vibration import VibrationMeter

_SERVICE_MPS2, _EMERGENCY_MPS2 = 0.5, 2.5
"""A usual acceleration in service, and hard braking."""
_QUIET_SHARE = 1 / 30
"""A standing wheel has under this share of a rolling one's variance; simulated ones have 1/300."""


class LostStretch:
    """While it lasts the train moves as little as it can, and at its end the rest is made up.

    Position can then only be corrected forward, so no later track is taken for track already seen.
    `moving_row` follows the last sample at which the train was known to be above a crawl.
    """

    def __init__(self, meter: VibrationMeter, row: int, before_mps: float, moving_row: int) -> None:
        self._meter, self._row, self._moving_row = meter, row, moving_row
        self._before_mps = before_mps
        self._seconds = self._coasted_m = 0.0

    def coast(self, elapsed_s: Floats, out: Movement, rows: slice) -> None:
        since_s = np.cumsum(np.append(self._seconds, elapsed_s))
        least_m = np.fmax(abs(self._before_mps) - _EMERGENCY_MPS2 * since_s[1:], 0) * elapsed_s
        out.moved_m[rows] = -least_m if self._before_mps < 0 else least_m
        out.speed_mps[rows], out.flags[rows] = np.nan, Flag.NO_POSITION
        self._seconds, self._coasted_m = since_s[-1], self._coasted_m + least_m.sum()

    def close(self, out: Movement, row: int, run_row: int, after_mps: float) -> None:
        """End at this sample of `out`, which is `run_row` of the run. At its end, speed is NaN."""
        first, seconds = self._row, self._seconds
        sign = -1 if np.nansum([self._before_mps, after_mps]) < 0 else 1
        before_mps, after_mps = abs(self._before_mps), abs(after_mps)
        if before_mps < STEP_MPS and after_mps > STEP_MPS + 2 * _SERVICE_MPS2 * seconds:
            # No train gathers speed so quickly, so the standstill before was lost position too.
            first, before_mps = self._moving_row, np.nan
            seconds += (self._row - first) / self._meter.rows_a_second
        known_mps = [speed for speed in (before_mps, after_mps) if not np.isnan(speed)]
        if not known_mps:
            return
        length_m, moving_s = float(np.mean(known_mps)) * seconds, seconds
        could_halt = np.isnan(before_mps) or seconds > sum(known_mps) / _EMERGENCY_MPS2
        if could_halt and (quiet := self._quiet_share(first, run_row)):
            # The train halted, so some of its moving time went into gathering speed.
            moving_s, top_mps = seconds * (1 - quiet), max(known_mps)
            gathering_m = top_mps**2 / (2 * _SERVICE_MPS2)
            length_m = max(top_mps * moving_s / 2, top_mps * moving_s - gathering_m)
        out.moved_m[row] += sign * max(length_m - self._coasted_m, 0)
        out.flags[row] = Flag.NO_POSITION
        out.entries.append(LogEntry(row, "no position", length_m, length_m))
        if not np.isnan(after_mps):
            # The speed may have left the assumed line at a usual acceleration: a t^2 / 2 with one
            # end known, and a t^2 / 4 with both.
            error_m = _SERVICE_MPS2 * moving_s**2 / (2 * len(known_mps))
            out.entries.append(
                LogEntry(row, "position uncertain", min(error_m, length_m), length_m)
            )

    def _quiet_share(self, start: int, stop: int) -> float:
        """The share of the seconds between two rows in which the wheels did not roll."""
        two_seconds = 2 * self._meter.rows_a_second
        beside = [self._meter.powers(row - two_seconds, row) for row in (start, stop)]
        rolling = np.fmax.reduce(np.concatenate([*beside, [np.nan]]))
        quiet = self._meter.powers(start, stop) < _QUIET_SHARE * rolling
        return float(quiet.mean()) if len(quiet) else 0.0
