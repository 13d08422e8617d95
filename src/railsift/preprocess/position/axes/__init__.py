"""A recording's time, speed and distance, each checked on its own and kept in step."""

from collections.abc import Iterator

import numpy as np

from railsift.core.arrays import Floats
from railsift.core.recording import KMH_PER_MPS, Packet, Recording, join_packets
from railsift.preprocess.position.axes.backlog import Backlog
from railsift.preprocess.position.axes.bridge import BRIDGED_S, Bridge
from railsift.preprocess.position.axes.clock import SampleClock
from railsift.preprocess.position.axes.held_speed import HoldCompensator
from railsift.preprocess.position.axes.side_rows import fold_side_rows
from railsift.preprocess.position.axes.speed_gate import SpeedGate
from railsift.preprocess.position.axes.strays import StrayFilter
from railsift.preprocess.position.movement import AxisReadings, CounterReadings

NOMINAL_RATE_HZ = 4000.0
"""Stands in for the rate of a recording without time, so that limits in seconds have a size."""

_MAX_SPEED_MPS = 700 / KMH_PER_MPS
_KNOT_M = 0.5
"""The distance is redrawn as straight lines of about this length, which removes its rounding."""
_SHARP_M = 0.1
"""A step of the distance beyond this, and beyond its trend, is a fault or lost samples."""
_COUNTER_JITTER = 0.1
"""A stair of the counter that lasts ten samples gives its speed only to a tenth."""


class _Lockstep:
    """Stages settle samples at their own pace; this passes on those that all have settled."""

    def __init__(self) -> None:
        self._queues: dict[str, Backlog] = {}

    def feed(self, settled: dict[str, Floats], *, keep: int = 0) -> dict[str, Floats]:
        for name, samples in settled.items():
            self._queues.setdefault(name, Backlog()).put(samples)
        count = max(min(map(len, self._queues.values())) - keep, 0)
        return {name: queue.take(count) for name, queue in self._queues.items()}


class AxisChecker:
    """Redraws each axis, and then gates the speeds that the speed and distance channels give."""

    def __init__(self, recording: Recording, first: Packet, *, live: bool) -> None:
        self.timed = first.time_s is not None and recording.rate_hz is not None
        self.rate_hz = rate_hz = recording.rate_hz or NOMINAL_RATE_HZ
        axes = (first.speed_mps, first.distance_m)
        self.has_two_odometers = self.timed and all(axis is not None for axis in axes)
        self._direction, longest = recording.direction, round(BRIDGED_S * rate_hz)
        # A feed cannot be refused and sent again, and a distance needs no clock to place it.
        may_step_back = live or first.distance_m is not None
        self._clock = SampleClock(recording.name, rate_hz, may_step_back=may_step_back)
        self._speed_bridge = Bridge(spacing=0.0, jump=np.inf, longest=longest)
        self._counter_strays = StrayFilter(jump=_KNOT_M, window=4 * longest)
        self._counter_bridge = Bridge(spacing=_KNOT_M, jump=_SHARP_M, longest=longest)
        self.speed_gate = SpeedGate(rate_hz, timed=self.timed, holds_back=not live)
        self.counter_gate = SpeedGate(rate_hz, timed=self.timed, jitter=_COUNTER_JITTER)
        self._holds = HoldCompensator(rate_hz)
        self._redrawn, self._gated = _Lockstep(), _Lockstep()
        self._counter_m, self._counter_mps = np.nan, np.nan

    def feed(self, packet: Packet, *, last: bool) -> AxisReadings:
        axes = self._redrawn.feed(self._redraw(packet, last))
        elapsed_s = axes["elapsed"]
        if "speed" in axes:
            axes["speed"] = self.speed_gate.feed(elapsed_s, axes["speed"], last=last)[0]
            if "counter" not in axes:
                axes["speed"] = self._holds.feed(axes["speed"])
        if "counter" in axes:
            axes["step"], axes["implied"] = self._differentiate(axes["counter"], elapsed_s)
            axes["gated"] = self.counter_gate.feed(elapsed_s, axes["implied"], last=last)
        # The last sample of a run may have to close a lost stretch, so one always waits.
        axes = self._gated.feed(axes, keep=0 if last else 1)
        speed_mps = axes["speed"] if "speed" in axes else np.full(len(axes["elapsed"]), np.nan)
        counter = None
        if "counter" in axes:
            gated_mps, sign = axes["gated"]
            sound = gated_mps == sign * axes["implied"]
            counter = CounterReadings(axes["counter"], sign * axes["step"], gated_mps, sound)
        return AxisReadings(axes["elapsed"], speed_mps, counter)

    def _redraw(self, packet: Packet, last: bool) -> dict[str, Floats]:
        if self.timed and packet.time_s is not None:
            axes = {"elapsed": self._clock.feed(packet.time_s, last=last)}
        else:
            axes = {"elapsed": np.full(len(packet), 1 / self.rate_hz)}
        if (speed_mps := packet.speed_mps) is not None:
            possible_mps = np.where(np.abs(speed_mps) <= _MAX_SPEED_MPS, speed_mps, np.nan)
            axes["speed"] = self._speed_bridge.feed(possible_mps, last=last)
        if packet.distance_m is not None:
            counter_m = self._counter_strays.feed(self._direction * packet.distance_m, last=last)
            axes["counter"] = self._counter_bridge.feed(counter_m, last=last)
        return axes

    def _differentiate(self, counter_m: Floats, elapsed_s: Floats) -> tuple[Floats, Floats]:
        """The counter's step since its last value, and the speed of that step if it is smooth."""
        known_m = np.append(self._counter_m, counter_m)
        if (missing := np.isnan(known_m)).any():
            known_m = known_m[np.maximum.accumulate(np.arange(len(known_m)) * ~missing)]
        step_m = counter_m - known_m[:-1]
        implied_mps = np.append(self._counter_mps, step_m / elapsed_s)
        self._counter_m, self._counter_mps = known_m[-1], implied_mps[-1]
        expected_m = implied_mps[:-1] * elapsed_s
        smooth = np.abs(step_m - expected_m) <= np.maximum(2 * np.abs(expected_m), _SHARP_M)
        return step_m, np.where(smooth, implied_mps[1:], np.nan)


def check_axes(
    recording: Recording, *, live: bool
) -> Iterator[tuple[Packet, AxisReadings, AxisChecker, bool]]:
    """The samples in order, what their axes say, the checker, and whether they are the last."""
    packets = recording.packets()
    if recording.rate_hz:
        packets = fold_side_rows(packets, recording.rate_hz)
    checker: AxisChecker | None = None
    waiting: list[Packet] = []
    newest: Packet | None = None
    for packet in packets:
        if not len(packet):
            continue
        checker = checker or AxisChecker(recording, packet, live=live)
        waiting.append(newest := packet)
        readings = checker.feed(packet, last=False)
        if count := len(readings.elapsed_s):
            held = join_packets(waiting)
            waiting = [held[count:]]
            yield held[:count], readings, checker, False
    if checker and newest is not None:
        readings = checker.feed(newest[:0], last=True)
        if len(readings.elapsed_s):
            yield join_packets(waiting), readings, checker, True
