"""Replace the speed of a stream of samples by its estimate, whatever the packet size."""

import math
from collections import deque

import numpy as np

from railsift.core.arrays import Floats
from railsift.core.recording import Packet, Recording, join_packets
from railsift.preprocess.position.movement import AxisReadings, LogEntry
from railsift.preprocess.steadying.accuracy import Accuracy
from railsift.preprocess.steadying.estimator import BATCH_S, CONSTANT_ERROR, Estimate, Estimator
from railsift.preprocess.steadying.fixes import Fix, NoiseGauge, Trail, find_new_fixes
from railsift.preprocess.steadying.kalman import Reading, Second
from railsift.preprocess.steadying.loudness import measure_power
from railsift.preprocess.steadying.speedometer import Speedometer

_CORRELATED = 2.0
"""The means of an interpolated speed look smoother than its noise is, by about this factor."""
_LEAST_NOISE_MPS = 0.03
_BEND_MPS, _BENDS = 0.03, 20
"""A speed is noisy if most of so many second differences exceed this."""
_FROZEN_S = 7
"""No speed channel is updated more seldom than this."""
_UNITS_MPS = (1, 0.5 / 3.6, 0.44704, 1852 / 3600)
"""A speed may be rounded to half a km/h, or to whole m/s, mph or knots."""
_KEPT_BEHIND = 3
"""The seconds that a frame may reach back."""


class Steadier:
    """Holds samples back until the estimator has settled their speed."""

    def __init__(self, recording: Recording, first: Packet, rows_a_second: int) -> None:
        self._size, self._is_constant = rows_a_second, recording.speed_source == "constant"
        self._speedometer = Speedometer(recording.channels, recording.rate_hz or rows_a_second)
        has_fixes = first.coordinates is not None and not self._is_constant
        self._estimator = Estimator(
            self._speedometer, has_fixes=has_fixes, is_constant=self._is_constant
        )
        self._trail = Trail() if has_fixes else None
        self._latest_fix: Floats = np.full(2, np.nan)
        self._noise, self._sign = NoiseGauge(usual=0.1, least=_LEAST_NOISE_MPS), 1.0
        self._means_mps, self._fix_s = deque([0.0] * _FROZEN_S, maxlen=_FROZEN_S), math.inf
        self._bends: deque[bool] = deque(maxlen=_BENDS)
        self._is_receivers = recording.speed_source == "slow channel"
        self._open: list[tuple[Packet, Floats, Floats]] = []
        """The samples of a second that is not yet whole, with their elapsed times and speeds."""
        self._waiting: deque[tuple[Packet, Floats, Floats]] = deque()
        """For each second that is not given out: its samples, elapsed times and times."""
        self._behind: deque[Floats] = deque(maxlen=_KEPT_BEHIND)
        self._estimates: deque[Estimate] = deque()
        """Those of the first waiting seconds. Each needs the next for its interpolation."""
        self._before: Estimate | None = None
        self._time_s, self._count = 0.0, 0
        self.accuracy = Accuracy(is_constant=self._is_constant)

    def feed(
        self, packet: Packet, readings: AxisReadings, *, last: bool
    ) -> tuple[Packet, AxisReadings, list[LogEntry]] | None:
        """Take more samples. Return those that are settled, with what to log about them."""
        self._open.append((packet, readings.elapsed_s, readings.speed_mps))
        if sum(len(own[0]) for own in self._open) <= self._size and not last:
            return None
        packets, elapsed, speeds = zip(*self._open, strict=True)
        packet, elapsed_s, speed_mps = join_packets(packets), np.hstack(elapsed), np.hstack(speeds)
        stop = len(packet) if last else (len(packet) - 1) // self._size * self._size
        self._open = [(packet[stop:], elapsed_s[stop:], speed_mps[stop:])]
        for start in range(0, stop, self._size):
            rows = slice(start, start + self._size)
            self._add_second(packet[rows], elapsed_s[rows], speed_mps[rows])
            if (is_end := last and rows.stop >= stop) or self._count % BATCH_S == 0:
                self._estimates += self._estimator.settle(self._gather_vibration, last=is_end)
        return self._give_out(last)

    def _add_second(self, packet: Packet, elapsed_s: Floats, speed_mps: Floats) -> None:
        time_s = self._time_s + np.cumsum(elapsed_s)
        power = measure_power(packet.values[self._speedometer.wheels])
        second = Second(float(time_s[len(time_s) // 2]), power)
        second.fix = self._take_fix(packet, time_s)
        mean_mps = float(speed_mps.mean())
        if self._is_frozen(mean_mps, second):
            for earlier in self._estimator.seconds[1 - _FROZEN_S :]:
                earlier.channel, earlier.is_examined = None, bool(earlier.pattern)
        elif math.isfinite(mean_mps):
            self._sign = math.copysign(1, mean_mps) if abs(mean_mps) > 1 else self._sign
            # A receiver that stands or holds its speed shows none of its noise.
            if abs(mean_mps) > 1 and abs(mean_mps - self._means_mps[-2]) > 1e-6:
                self._noise.add(second.time_s, mean_mps)
            error_mps = _CORRELATED * self._noise.deviation
            # A rounded speed that never changes may be frozen too, so the vibration goes first.
            is_suspect = self._speedometer.pattern and np.ptp(self._means_mps) < 1e-6
            if self._is_constant or (is_suspect and abs(mean_mps) > 1):
                error_mps, second.is_assumed = 2 * CONSTANT_ERROR * abs(mean_mps), True
            second.channel = Reading(abs(mean_mps), error_mps)
        second.sign = self._sign
        seconds = self._estimator.seconds
        if len(seconds) > 1 and second.channel and (earlier := seconds[-2]).channel:
            gain_mps = second.channel.value - earlier.channel.value
            seconds[-1].channel_mps2 = gain_mps / (second.time_s - earlier.time_s)
        seconds.append(second)
        self._waiting.append((packet, elapsed_s, time_s))
        self._time_s, self._count = float(time_s[-1]), self._count + 1

    def _is_frozen(self, mean_mps: float, second: Second) -> bool:
        """Whether a receiver that has lost its signal repeats its last speed.

        A speed that is merely steady goes on with its noise or its fixes, unless it is rounded.
        """
        self._means_mps.append(mean_mps)
        recent_mps = np.array(self._means_mps)[-5:]
        if abs(mean_mps) > 1 and (np.abs(np.diff(recent_mps)) > 1e-6).all():
            # Every other second is taken, so that a clean speed held for two shows no bend.
            self._bends.append(abs(np.diff(recent_mps[::2], 2)[0]) > _BEND_MPS)
        self._fix_s = second.time_s if second.fix else self._fix_s
        if self._is_constant or abs(mean_mps) < 1 or not np.ptp(self._means_mps) < 1e-6:
            return False
        is_rounded = any(abs(math.remainder(mean_mps / unit, 1)) < 1e-4 for unit in _UNITS_MPS)
        is_noisy = sum(self._bends) > _BENDS // 2 and not is_rounded
        return is_noisy or (second.time_s > self._fix_s + 2 and self._is_receivers)

    def _take_fix(self, packet: Packet, time_s: Floats) -> Fix | None:
        """The middle one of the second's fixes. Their errors are alike, so more add little."""
        if self._trail is None or packet.coordinates is None:
            return None
        if not len(rows := find_new_fixes(packet.coordinates, self._latest_fix)):
            return None
        self._latest_fix, row = packet.coordinates[:, rows[-1]], rows[len(rows) // 2]
        return self._trail.add(float(time_s[row]), *map(float, packet.coordinates[:, row]))

    def _gather_vibration(self) -> tuple[Floats, list[int]]:
        wheels, count = self._speedometer.wheels, len(self._estimator.seconds)
        parts = [*self._behind, *(packet.values for packet, _, _ in self._waiting)]
        parts = parts[-count - _KEPT_BEHIND :]
        rows = [n * self._size + parts[n].shape[1] // 2 for n in range(len(parts))[-count:]]
        return np.concatenate([values[wheels] for values in parts], axis=1), rows

    def _give_out(self, last: bool) -> tuple[Packet, AxisReadings, list[LogEntry]] | None:
        if (count := len(self._estimates) - (not last)) <= 0:
            return None
        knots = [*filter(None, [self._before]), *self._estimates]
        packets, elapsed, times = zip(*(self._waiting.popleft() for _ in range(count)), strict=True)
        self._behind.extend(packet.values for packet in packets)
        time_s, entries = np.hstack(times), []
        for index in range(count):
            self._before = self._estimates.popleft()
            row = index * self._size
            entries += [LogEntry(row, *entry) for entry in self.accuracy.add(self._before)]
        turns_s = self._trail.turns_s if self._trail else []
        while turns_s and turns_s[0] <= time_s[-1]:
            row = int(np.searchsorted(time_s, turns_s.pop(0)))
            entries.append(LogEntry(row, "reversal", math.inf))
        if last:
            entries += [LogEntry(len(time_s) - 1, *entry) for entry in self.accuracy.close_gap()]
        if pattern := self._speedometer.pattern:
            self.accuracy.pattern = pattern.name
        knots_s = [knot.second.time_s for knot in knots]
        speed_mps = np.interp(time_s, knots_s, [k.second.sign * k.speed_mps for k in knots])
        return join_packets(packets), AxisReadings(np.hstack(elapsed), speed_mps, None), entries
