"""How far the train moves at each sample: by the distance counter, the speed or dead reckoning."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from railsift.core.arrays import Floats, Ints
from railsift.core.profile import Flag
from railsift.dsp.speed_gate import MAX_ACCELERATION_MPS2, STEP_MPS
from railsift.dsp.vibration import VibrationMeter

_COUNTER, _BRIDGED, _SPEED, _LOST = range(4)
"""Where a sample's movement comes from, best first."""

_SERVICE_MPS2 = 0.5
"""A usual acceleration in service. It sizes the error of dead reckoning."""
_QUIET_SHARE = 1 / 30
"""A standing wheel has under this share of a rolling one's variance; simulated ones have 1/300."""
_CATCH_UP = 0.05
"""Position closes in on the counter by this share of its travel, so no track is passed twice."""
_SLACK_M, _SLACK_SHARE, _STAIR_M = 2.0, 0.4, 12.0
"""How far a sound counter can be from the reckoned position: a little, what a sliding wheel loses,
and at a crawl one stair of a chainage that is logged to 10 m."""
_SCALE_M = 200.0


@dataclass(frozen=True)
class Witnesses:
    """What the axes say of consecutive samples, after the speed gate. NaN is unknown."""

    elapsed_s: Floats
    speed_mps: Floats | None
    counter_mps: Floats | None
    """The speed that the counter implies, interpolated across its short faults."""
    counter_sound: Floats | None
    """Whether that speed is the counter's own."""
    counter_step_m: Floats | None
    """Its movement as recorded, faults included."""
    counter_m: Floats | None


class Entry(NamedTuple):
    """For the motion log: something of so many metres began `back_m` before this sample."""

    row: int
    kind: str
    metres: float
    back_m: float = 0.0


@dataclass(frozen=True)
class Movement:
    moved_m: Floats
    speed_mps: Floats
    flags: Ints
    entries: list[Entry]
    origin: tuple[int, float] | None
    """The first sample of the run that has a position, and that position, if it is among these."""


@dataclass
class _Stretch:
    """Consecutive samples that the best source did not place."""

    row: int
    before_mps: float
    seconds: float = 0.0
    moved_m: float = 0.0
    by_speed_m: float = 0.0


class Reckoner:
    """Chooses a source for each sample, and makes up the distance when a better one returns."""

    def __init__(self, meter: VibrationMeter, *, jump_s: float, timed: bool) -> None:
        self._meter, self._jump_s, self._timed = meter, jump_s, timed
        self._row, self._placed = 0, False
        self._last_mps = self._channel_mps = np.nan
        self._moving_row = 0
        """The row after the last one at which the train was known to be above a crawl."""
        self._lost: _Stretch | None = None
        self._uncounted: _Stretch | None = None
        self._lag_m = 0.0
        """How far the counter is ahead of the position."""
        self._owed_m = 0.0
        """The travel before a counter's first value, by which the sample after that one jumps."""
        self._counting_mps = 0.0
        """The speed channel's value when the counter last moved."""
        self._sums_m = np.zeros(2)
        """Recent travel by the counter and by the speed. Their ratio is the speed's scale."""

    def feed(self, said: Witnesses, *, last: bool) -> Movement:
        count = len(said.elapsed_s)
        by_speed_m = None if said.speed_mps is None else self._integrate(said)
        sources = self._choose(said)
        out = Movement(np.empty(count), np.empty(count), np.zeros(count, np.uint8), [], None)
        origin, edges = None, [0, *(np.flatnonzero(np.diff(sources)) + 1), count]
        for start, stop in pairwise(edges):
            rows, source = slice(start, stop), sources[start]
            if source == _LOST:
                self._coast(said, out, rows)
            else:
                self._move(said, out, rows, by_speed_m, source)
            counted = said.counter_m is not None and not np.isnan(said.counter_m[start])
            if not self._placed and (said.counter_m is None or (counted and source <= _BRIDGED)):
                origin, self._placed = self._begin(said, out, start), True
            elif source == _COUNTER:
                if self._uncounted:
                    self._rejoin(said, out, start)
                self._catch_up(out.moved_m[rows])
            elif said.counter_m is not None:
                self._leave_counter(said, out, rows, source)
        if self._owed_m and (row := origin[0] + 1 if origin else 0) < count:
            out.moved_m[row] += self._owed_m
            out.flags[row], self._owed_m = Flag.NO_POSITION, 0.0
        if last and self._lost:
            self._make_up(out, count - 1, np.nan)
        if last and self._uncounted and self._placed:
            self._log_uncounted(self._uncounted, out, count - 1)
        self._row += count
        return Movement(out.moved_m, out.speed_mps, out.flags, out.entries, origin)

    def _integrate(self, said: Witnesses) -> Floats:
        """Each sample's movement by the speed channel, by the trapezoidal rule."""
        speed_mps = said.speed_mps
        moved_m = np.concatenate([[self._channel_mps], speed_mps[:-1]])
        np.copyto(moved_m, speed_mps, where=np.isnan(moved_m))
        moved_m += speed_mps
        moved_m *= said.elapsed_s
        moved_m *= 0.5
        self._channel_mps = speed_mps[-1]
        return moved_m

    def _choose(self, said: Witnesses) -> Ints:
        speed_mps, counter_mps = said.speed_mps, said.counter_mps
        sources = np.full(len(said.elapsed_s), _LOST, np.int8)
        if speed_mps is not None:
            sources[~np.isnan(speed_mps)] = _SPEED
        if counter_mps is None:
            return sources
        usable = ~np.isnan(counter_mps)
        if speed_mps is not None:
            # A counter that still stands after the train has gathered speed has stalled. A speed
            # that still runs after the counter has slowed to a halt has not gathered any.
            known = np.append(self._counting_mps, np.abs(speed_mps))
            counting = np.append(True, usable & (counter_mps != 0) & ~np.isnan(speed_mps))
            if not counting.all():
                known = known[np.maximum.accumulate(np.arange(len(known)) * counting)]
                usable &= ~(np.abs(speed_mps) > known[1:] + STEP_MPS)
            self._counting_mps = known[-1]
        sources[usable] = _BRIDGED
        sources[usable & said.counter_sound] = _COUNTER
        return sources

    def _move(
        self, said: Witnesses, out: Movement, rows: slice, by_speed_m: Floats | None, source: int
    ) -> None:
        elapsed_s, moved_m = said.elapsed_s[rows], out.moved_m[rows]
        if source == _SPEED:
            counted_m, integrated_m = self._sums_m
            scale = counted_m / integrated_m if counted_m > _SLACK_M else 1.0
            np.multiply(by_speed_m[rows], scale, out=moved_m)
            out.speed_mps[rows] = said.speed_mps[rows]
            first_mps, last_mps = scale * said.speed_mps[[rows.start, rows.stop - 1]]
        else:
            np.multiply(said.counter_mps[rows], elapsed_s, out=moved_m)
            out.speed_mps[rows] = self._counted_speed(said, rows)
            first_mps, last_mps = said.counter_mps[[rows.start, rows.stop - 1]]
            if by_speed_m is not None and self._sums_m[0] < _SCALE_M:
                self._learn_scale(moved_m, by_speed_m[rows], said.speed_mps[rows])
        for row in rows.start + np.flatnonzero(elapsed_s > self._jump_s):
            out.flags[row] = Flag.TIME_JUMP
            if said.counter_m is None:
                out.entries.append(Entry(row, "clock skips", *[out.moved_m[row]] * 2))
        if self._lost:
            self._make_up(out, rows.start, first_mps)
        self._last_mps = last_mps
        if abs(self._last_mps) > STEP_MPS:
            self._moving_row = self._row + rows.stop
        elif (moving := np.flatnonzero(np.abs(moved_m) > STEP_MPS * elapsed_s)).size:
            self._moving_row = self._row + rows.start + int(moving[-1]) + 1

    def _counted_speed(self, said: Witnesses, rows: slice) -> Floats | float:
        """The speed channel, unless it is missing or stands while the counter runs."""
        counter_mps = said.counter_mps[rows]
        if said.speed_mps is None:
            return counter_mps if self._timed else np.nan
        speed_mps = said.speed_mps[rows]
        if not self._timed:
            return speed_mps
        wrong = ~(np.abs(speed_mps) > STEP_MPS) & ~(np.abs(counter_mps - speed_mps) < STEP_MPS)
        return np.where(wrong, counter_mps, speed_mps)

    def _learn_scale(self, counted_m: Floats, integrated_m: Floats, speed_mps: Floats) -> None:
        """Sum both over the first 200 m for which they run."""
        both = (np.abs(speed_mps) > STEP_MPS) & (counted_m > 0)
        steps_m = np.column_stack([self._sums_m, [counted_m[both], np.abs(integrated_m[both])]])
        sums_m = np.cumsum(steps_m, axis=1)
        self._sums_m = sums_m[:, min(np.searchsorted(sums_m[0], _SCALE_M), sums_m.shape[1] - 1)]

    def _coast(self, said: Witnesses, out: Movement, rows: slice) -> None:
        """With no source, move as little as a train can: it brakes hard. The rest is made up."""
        lost = self._lost = self._lost or _Stretch(self._row + rows.start, self._last_mps)
        since_s = np.cumsum(np.append(lost.seconds, said.elapsed_s[rows]))
        least_mps = np.fmax(abs(lost.before_mps) - MAX_ACCELERATION_MPS2 / 2 * since_s[1:], 0)
        out.moved_m[rows] = np.copysign(least_mps * said.elapsed_s[rows], lost.before_mps)
        out.speed_mps[rows], out.flags[rows] = np.nan, Flag.NO_POSITION
        lost.seconds, lost.moved_m = since_s[-1], lost.moved_m + out.moved_m[rows].sum()

    def _make_up(self, out: Movement, row: int, after_mps: float) -> None:
        """End the lost stretch at this sample, which jumps by what coasting left out."""
        lost, self._lost = self._lost, None
        first, seconds = lost.row, lost.seconds
        sign = -1 if np.nansum([lost.before_mps, after_mps]) < 0 else 1
        before_mps, after_mps = abs(lost.before_mps), abs(after_mps)
        if before_mps < STEP_MPS and after_mps > STEP_MPS + _SERVICE_MPS2 * 2 * seconds:
            # No train gathers speed so quickly, so the standstill before was lost position too.
            first, before_mps = self._moving_row, np.nan
            seconds += (lost.row - first) / self._meter.rows_a_second
        speeds_mps = np.array([before_mps, after_mps])
        if np.isnan(speeds_mps).all():
            return
        low_mps, high_mps = np.nanmin(speeds_mps), np.nanmax(speeds_mps)
        length_m = (low_mps + high_mps) / 2 * seconds
        moving_s = self._moving_seconds(first, self._row + row, seconds, speeds_mps)
        if moving_s < seconds:  # It halted, so some of its time went into gathering speed.
            gathering_m = high_mps**2 / (2 * _SERVICE_MPS2)
            length_m = max(high_mps * moving_s / 2, high_mps * moving_s - gathering_m)
        out.moved_m[row] += sign * max(length_m - abs(lost.moved_m), 0)
        out.flags[row] = Flag.NO_POSITION
        out.entries.append(Entry(row, "no position", length_m, length_m))
        if not np.isnan(after_mps):
            # The speed may have strayed from the assumed line at a usual acceleration.
            error_m = _SERVICE_MPS2 * moving_s**2 / (2 if np.isnan(before_mps) else 4)
            out.entries.append(Entry(row, "position uncertain", min(error_m, length_m), length_m))

    def _moving_seconds(self, start: int, stop: int, seconds: float, speeds_mps: Floats) -> float:
        """The part of a lost stretch in which the wheels vibrated as rolling ones do."""
        before_mps, after_mps = np.nan_to_num(speeds_mps)
        second = self._meter.rows_a_second
        if seconds < (before_mps * (1 + (after_mps > 0))) / (MAX_ACCELERATION_MPS2 / 2):
            return seconds  # There was no time for a halt.
        beside = [self._meter.powers(row - 2 * second, row) for row in (start, stop)]
        rolling = np.fmax.reduce(np.concatenate([*beside, [np.nan]]))
        quiet = self._meter.powers(start, stop) < _QUIET_SHARE * rolling
        return seconds * (1 - quiet.mean()) if quiet.any() else seconds

    def _begin(self, said: Witnesses, out: Movement, row: int) -> tuple[int, float]:
        """The run starts at this sample, or as far before it as the train had moved by then."""
        if said.counter_m is None:
            out.moved_m[row] = 0.0
            return row, 0.0
        before_m = self._uncounted.moved_m + out.moved_m[row] if self._uncounted else 0.0
        self._uncounted, self._lag_m, out.moved_m[row] = None, 0.0, 0.0
        if before_m > _SLACK_M:
            out.flags[row], self._owed_m = Flag.NO_POSITION, before_m
        return row, said.counter_m[row] - self._owed_m

    def _leave_counter(self, said: Witnesses, out: Movement, rows: slice, source: int) -> None:
        stretch = self._uncounted = self._uncounted or _Stretch(self._row + rows.start, np.nan)
        moved_m = out.moved_m[rows].sum()
        stretch.moved_m += moved_m
        stretch.by_speed_m += moved_m * (source == _SPEED)
        self._lag_m += np.nansum(said.counter_step_m[rows]) - moved_m

    def _rejoin(self, said: Witnesses, out: Movement, row: int) -> None:
        """The counter is sound again. Catch up with it, jump to it, or count on from here."""
        stretch, self._uncounted = self._uncounted, None
        step_m = said.counter_step_m[row]
        self._lag_m += step_m - out.moved_m[row]
        crawling = abs(step_m) < STEP_MPS * said.elapsed_s[row]
        slack_m = _SLACK_SHARE * abs(stretch.moved_m + out.moved_m[row])
        was_lost = out.flags[row] == Flag.NO_POSITION
        self._log_uncounted(stretch, out, row)
        if self._lag_m < -(slack_m + _SLACK_M + crawling * _STAIR_M):
            restarted = abs(said.counter_m[row]) < abs(stretch.moved_m) + _STAIR_M
            kind = "distance restarts" if restarted else "distance falls behind"
            out.entries.append(Entry(row, kind, self._lag_m, abs(stretch.moved_m)))
            self._lag_m = 0.0
            return
        if was_lost and out.entries and out.entries[-1][:2] == (row, "position uncertain"):
            out.entries.pop()  # The counter has settled its length.
        if was_lost or crawling or self._lag_m > slack_m + 0.05:
            jump_m = max(self._lag_m, -out.moved_m[row])
            out.moved_m[row] += jump_m
            out.flags[row] = max(out.flags[row], Flag.MISSING)
            self._lag_m -= jump_m
            if jump_m > slack_m + _STAIR_M:
                out.entries.append(Entry(row, "distance skips", jump_m, jump_m))

    def _log_uncounted(self, stretch: _Stretch, out: Movement, row: int) -> None:
        if stretch.by_speed_m > _STAIR_M:
            out.entries.append(Entry(row, "placed by speed", stretch.by_speed_m, stretch.moved_m))

    def _catch_up(self, moved_m: Floats) -> None:
        if self._lag_m:
            closed_m = np.minimum(np.cumsum(_CATCH_UP * np.abs(moved_m)), abs(self._lag_m))
            moved_m += np.copysign(np.diff(closed_m, prepend=0.0), self._lag_m)
            self._lag_m -= np.copysign(closed_m[-1], self._lag_m)
