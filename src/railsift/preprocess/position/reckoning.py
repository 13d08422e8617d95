"""How far the train moves at each sample: by the distance counter, the speed or dead reckoning."""

from itertools import pairwise

import numpy as np

from railsift.core.arrays import Floats, Ints
from railsift.core.distance_signal import Flag
from railsift.preprocess.position.axes.speed_gate import STEP_MPS
from railsift.preprocess.position.counter import CounterTracker
from railsift.preprocess.position.dead_reckoning import LostStretch
from railsift.preprocess.position.movement import AxisReadings, CounterReadings, LogEntry, Movement
from railsift.preprocess.position.vibration import VibrationMeter

_COUNTER, _BRIDGED, _SPEED, _LOST = range(4)
"""Where a sample's movement comes from, best first. `_BRIDGED` is the counter, interpolated."""
_SCALE_M = 200.0
"""The speed's scale is measured against the counter over this distance."""


class Reckoner:
    """Chooses a source for each sample, and makes up the distance when a better one returns."""

    def __init__(self, meter: VibrationMeter, *, jump_s: float, timed: bool) -> None:
        self._meter, self._jump_s, self._timed = meter, jump_s, timed
        self._tracker = CounterTracker()
        self._lost: LostStretch | None = None
        self._row, self._placed = 0, False
        self._last_mps = self._channel_mps = np.nan
        self._moving_row = 0
        """The row after the last one at which the train was known to be above a crawl."""
        self._owed_m = 0.0
        """The travel before a counter's first value, by which the sample after that one jumps."""
        self._counting_mps = 0.0
        """The speed channel's value when the counter last moved."""
        self._sums_m = np.zeros(2)
        """The same travel by the counter and by the speed. Their ratio is the speed's scale."""

    def feed(self, readings: AxisReadings, *, last: bool) -> Movement:
        count, counter = len(readings.elapsed_s), readings.counter
        out = Movement(self._integrate(readings), np.empty(count), np.zeros(count, np.uint8))
        sources = self._choose_sources(readings)
        for start, stop in pairwise([0, *(np.flatnonzero(np.diff(sources)) + 1), count]):
            rows, source = slice(start, stop), sources[start]
            if source == _LOST:
                self._lost = self._lost or LostStretch(
                    self._meter, self._row + start, self._last_mps, self._moving_row
                )
                self._lost.coast(readings.elapsed_s[rows], out, rows)
            else:
                self._move(readings, out, rows, counter if source <= _BRIDGED else None)
            if counter:
                self._track(counter, out, rows, source)
        if not (counter or self._placed):
            out.origin, out.moved_m[0], self._placed = (0, 0.0), 0.0, True
        if self._owed_m and (row := out.origin[0] + 1 if out.origin else 0) < count:
            out.moved_m[row] += self._owed_m
            out.flags[row], self._owed_m = Flag.NO_POSITION, 0.0
        self._row += count
        if last and self._lost:
            self._lost.close(out, count - 1, self._row, np.nan)
        if last and self._placed:
            self._tracker.log_absence(out, count - 1)
        return out

    def _integrate(self, readings: AxisReadings) -> Floats:
        """Each sample's movement by the speed channel, by the trapezoidal rule."""
        speed_mps = readings.speed_mps
        moved_m = np.concatenate([[self._channel_mps], speed_mps[:-1]])
        np.copyto(moved_m, speed_mps, where=np.isnan(moved_m))
        moved_m += speed_mps
        moved_m *= readings.elapsed_s
        moved_m *= 0.5
        self._channel_mps = speed_mps[-1]
        return moved_m

    def _choose_sources(self, readings: AxisReadings) -> Ints:
        unknown, counter = np.isnan(readings.speed_mps), readings.counter
        sources = np.add(unknown, _SPEED, dtype=np.int8)
        if counter is None:
            return sources
        usable = ~np.isnan(counter.speed_mps)
        # A counter that still stands after the train has gathered speed has stalled. A stale
        # speed that still runs after the counter has slowed to a halt has not gathered any.
        known_mps = np.append(self._counting_mps, np.abs(readings.speed_mps))
        counting = np.append(True, usable & (counter.speed_mps != 0) & ~unknown)
        if not counting.all():
            known_mps = known_mps[np.maximum.accumulate(np.arange(len(counting)) * counting)]
            usable &= ~(np.abs(readings.speed_mps) > known_mps[1:] + STEP_MPS)
        self._counting_mps = known_mps[-1]
        sources[usable] = _BRIDGED
        sound = usable & counter.sound
        if not self._placed:  # A counter that has not moved yet may not have started to count.
            sound &= np.logical_or.accumulate(usable & (counter.speed_mps != 0))
        sources[sound] = _COUNTER
        return sources

    def _move(
        self, readings: AxisReadings, out: Movement, rows: slice, counter: CounterReadings | None
    ) -> None:
        """Place these samples by the counter if one is given, and otherwise by the speed."""
        elapsed_s, speed_mps = readings.elapsed_s[rows], readings.speed_mps[rows]
        moved_m, ends = out.moved_m[rows], [0, -1]
        out.speed_mps[rows] = speed_mps
        if counter:
            counter_mps = counter.speed_mps[rows]
            first_mps, last_mps = counter_mps[ends]
            self._learn_scale(counter_mps * elapsed_s, moved_m, speed_mps)
            np.multiply(counter_mps, elapsed_s, out=moved_m)
            if self._timed:  # The speed channel stands for the speed, unless it is missing or idle.
                idle = ~(np.abs(speed_mps) > STEP_MPS) & ~(np.abs(counter_mps) < STEP_MPS)
                np.copyto(out.speed_mps[rows], counter_mps, where=idle | np.isnan(speed_mps))
        else:
            scale = self._sums_m[0] / self._sums_m[1] if self._sums_m[0] > 1 else 1.0
            first_mps, last_mps = scale * speed_mps[ends]
            moved_m *= scale
        for row in np.flatnonzero(elapsed_s > self._jump_s):
            out.flags[rows][row], skipped_m = Flag.TIME_JUMP, moved_m[row]
            if readings.counter is None:
                out.entries.append(LogEntry(rows.start + row, "clock skips", skipped_m, skipped_m))
        if self._lost:
            self._lost.close(out, rows.start, self._row + rows.start, first_mps)
        self._lost, self._last_mps = None, last_mps
        if abs(last_mps) > STEP_MPS:
            self._moving_row = self._row + rows.stop
        elif (moving := np.flatnonzero(np.abs(moved_m) > STEP_MPS * elapsed_s)).size:
            self._moving_row = self._row + rows.start + int(moving[-1]) + 1

    def _learn_scale(self, counted_m: Floats, integrated_m: Floats, speed_mps: Floats) -> None:
        if self._sums_m[0] < _SCALE_M:
            both = (np.abs(speed_mps) > STEP_MPS) & (counted_m > 0)
            steps_m = np.column_stack([self._sums_m, [counted_m[both], np.abs(integrated_m[both])]])
            sums_m = np.cumsum(steps_m, axis=1)
            self._sums_m = sums_m[:, min(np.searchsorted(sums_m[0], _SCALE_M), both.sum())]

    def _track(self, counter: CounterReadings, out: Movement, rows: slice, source: int) -> None:
        first = rows.start
        moves = counter.speed_mps[first] != 0 and not np.isnan(counter.value_m[first])
        if not self._placed and (source == _COUNTER or (source == _BRIDGED and moves)):
            self._owed_m, self._placed = self._tracker.begin(counter, out, first), True
            out.moved_m[first] = 0.0
            out.flags[first] = Flag.NO_POSITION if self._owed_m else out.flags[first]
        elif source == _COUNTER:
            self._tracker.follow(counter, out, rows)
        else:
            self._tracker.leave(counter, out, rows, by_speed=source == _SPEED)
