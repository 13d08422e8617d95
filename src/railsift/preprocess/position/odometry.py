"""Where each sample was taken: its position along the run, with halts, roll-back and reversals."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from railsift.core.arrays import Floats, Ints
from railsift.core.distance_signal import Flag
from railsift.core.errors import RailsiftError
from railsift.core.kernels import kernel
from railsift.core.recording import KMH_PER_MPS, Packet, Recording
from railsift.core.settings import Settings
from railsift.preprocess.position.axes import AxisChecker
from railsift.preprocess.position.axes.clock import JUMP_PERIODS
from railsift.preprocess.position.motion_log import MotionLog
from railsift.preprocess.position.movement import Movement
from railsift.preprocess.position.reckoning import Reckoner
from railsift.preprocess.position.seconds import SecondChecks
from railsift.preprocess.position.vibration import VibrationMeter
from railsift.preprocess.steadying.stream import steady_axes

MAX_RUN_KM = 20_000
MAX_JUMP_KM = 10
MAX_JUMPS_KM = 500
MAX_SPACING_M = 0.5
"""Samples further apart than this have a gap between them."""
MAX_ROLL_BACK_M = 100.0
"""A train that goes back further than this has reversed. One that overshot a platform goes less."""

_STILL_MPS = 0.15
"""About 0.5 km/h, which a speed that is logged in whole km/h shows as zero."""
_HYSTERESIS = 0.9
"""The train counts as slow only at this share of the lowest speed, so noise cannot toggle it."""
_LARGEST_PACKET = 150_000
"""Minutes of samples that were held back are passed on in pieces that fit the processor's cache."""
_DEFAULTS = Settings()

# The state of `_advance` between packets.
_POSITION, _FURTHEST, _SPEED, _SLOW, _SIGN = range(5)


@dataclass(frozen=True)
class LocatedPacket:
    """A packet as recorded, with the leading axle's place at each sample."""

    packet: Packet
    position_m: Floats
    """Rises along the travel: a falling distance channel is negated. NaN where unknown."""
    speed_mps: Floats
    flags: Ints
    """`Flag.SOUND`, or what about the train's motion makes the sample unusable."""

    def __len__(self) -> int:
        return len(self.position_m)

    def __getitem__(self, rows: slice) -> "LocatedPacket":
        return LocatedPacket(
            self.packet[rows], self.position_m[rows], self.speed_mps[rows], self.flags[rows]
        )


def locate(
    recording: Recording,
    *,
    min_speed_kmh: float = _DEFAULTS.min_speed_kmh,
    live: bool = False,
    log: MotionLog | None = None,
) -> Iterator[LocatedPacket]:
    """Every sample of the recording in order, with its position; any packet size gives the same.

    A `live` run carries on where a file would be refused: after a clock is set back, and across a
    logger's long outage. What was mended or is doubtful goes into `log`.
    """
    odometer, log = None, log or MotionLog()
    for packet, readings, checker, last, entries in steady_axes(recording, log, live=live):
        odometer = odometer or _Odometer(recording, checker, min_speed_kmh, live, log)
        odometer.meter.feed(packet.values)
        movement = odometer.reckoner.feed(readings, last=last)
        movement.entries += entries
        located = odometer.place(packet, movement)
        for start in range(0, len(located), _LARGEST_PACKET):
            yield located[start : start + _LARGEST_PACKET]


class _Odometer:
    """Sums movements into positions, and keeps them within the limits of a run."""

    def __init__(
        self,
        recording: Recording,
        checker: AxisChecker,
        min_speed_kmh: float,
        live: bool,
        log: MotionLog,
    ) -> None:
        self._name, self._log, self._steps = recording.name, log, checker.speed_gate.steps
        self._turns = checker.counter_gate.turns
        self.meter = VibrationMeter(checker.rate_hz)
        jump_s = JUMP_PERIODS / checker.rate_hz
        self.reckoner = Reckoner(self.meter, jump_s=jump_s, timed=checker.timed)
        self._rate_hz = checker.rate_hz
        self._seconds = SecondChecks(log, has_two_odometers=checker.has_two_odometers)
        self._min_speed_mps = min_speed_kmh / KMH_PER_MPS
        self._max_jump_km = MAX_JUMPS_KM if live else MAX_JUMP_KM
        # After a reversal the wheels pass each place in the other order, unlike their offsets.
        rails = [channel.rail for channel in recording.channels if channel.rail != "unknown"]
        offset = any(channel.behind_m for channel in recording.channels)
        self._assesses_return = not offset and len(set(rails)) == len(rails)
        self._state = np.array([np.nan, -np.inf, np.nan, 0.0, 1.0])
        self._row, self._origin_m, self._jumped_m = 0, np.nan, 0.0

    def place(self, packet: Packet, movement: Movement) -> LocatedPacket:
        located = LocatedPacket(packet, movement.moved_m.copy(), movement.speed_mps, movement.flags)
        self._check_jumps(movement)
        row = 0
        if np.isnan(self._origin_m):
            row, self._origin_m = movement.origin or (len(packet), np.nan)
            located.position_m[:row], located.flags[:row] = np.nan, Flag.NO_POSITION
            self._state[_POSITION] = self._origin_m
        while row < len(packet):
            rest = located[row:]
            rules = (self._min_speed_mps, self._assesses_return)
            row += _advance((rest.position_m, rest.speed_mps, rest.flags), self._state, *rules)
            if row < len(packet):
                self._log.add("reversal", self._state[_FURTHEST], np.inf)
                located.flags[row] = Flag.ROLL_BACK
                self._state[_POSITION] = self._state[_FURTHEST] + MAX_ROLL_BACK_M
                self._state[_SIGN] *= -1
        if self._state[_FURTHEST] - self._origin_m > MAX_RUN_KM * 1000:
            raise RailsiftError(
                f"{self._name} runs past the limit of {MAX_RUN_KM:,} km; "
                "check the units of time, speed and distance, or split the run."
            )
        self._write_log(located, movement)
        self._row += len(packet)
        return located

    def _check_jumps(self, movement: Movement) -> None:
        for row in np.flatnonzero(np.abs(movement.moved_m) > MAX_SPACING_M):
            if movement.flags[row] == Flag.NO_POSITION:
                continue
            movement.flags[row] = max(movement.flags[row], Flag.MISSING)
            jump_km = abs(movement.moved_m[row]) / 1000
            self._jumped_m += 1000 * jump_km
            if not jump_km <= self._max_jump_km or self._jumped_m > 1000 * MAX_JUMPS_KM:
                raise RailsiftError(
                    f"A jump in time or distance at sample {self._row + row + 1:,} of {self._name} "
                    f"passes the limit of {self._max_jump_km:g} km a jump or {MAX_JUMPS_KM} km in "
                    "all; check the units, or split the run."
                )

    def _write_log(self, located: LocatedPacket, movement: Movement) -> None:
        places_m = located.position_m
        for row, kind, metres, back_m in movement.entries:
            self._log.add(kind, np.fmax(places_m[row] - back_m, self._origin_m), metres)
        while self._steps and self._steps[0].row < self._row + len(located):
            step = self._steps.pop(0)
            if located.packet.distance_m is None:
                self._log.add("speed steps", places_m[step.row - self._row], step.error_m)
        while self._turns and self._turns[0] < self._row + len(located):
            self._log.add("distance turns", places_m[self._turns.pop(0) - self._row], np.inf)
        second = self.meter.rows_a_second
        for row in range((second - 1 - self._row) % second, len(located), second):
            (power,) = self.meter.powers(self._row + row + 1 - second, self._row + row + 1)
            sample = places_m[row], located.speed_mps[row], located.flags[row]
            self._seconds.add(*sample, power, second / self._rate_hz)


@kernel
def _advance(
    samples: tuple[Floats, Floats, Ints], state: Floats, min_speed_mps: float, assesses_return: bool
) -> int:
    """Turn movements into positions in place, and flag slow samples. Stop at a reversal."""
    positions, speeds, flags = samples
    position, furthest, speed, slow, sign = state[:5]
    done = len(positions)
    for i in range(len(positions)):
        moved = sign * positions[i]
        if position + moved < furthest - MAX_ROLL_BACK_M:
            done = i
            break
        position += moved
        furthest = max(furthest, position)
        flag = flags[i]
        if not np.isnan(speeds[i]):
            speed = abs(speeds[i])
            slow = 1.0 if speed < min_speed_mps * (1.0 if slow else _HYSTERESIS) else 0.0
            if slow and flag != Flag.NO_POSITION.value:
                flag = Flag.HALT.value if speed < _STILL_MPS else Flag.LOW_SPEED.value
        elif moved == 0 and flag == 0:
            flag = Flag.HALT.value
        if position < furthest - MAX_SPACING_M or (sign < 0 and not assesses_return):
            flag = Flag.ROLL_BACK.value
        positions[i], speeds[i], flags[i] = position, speed, max(flag, flags[i])
    for slot, value in enumerate((position, furthest, speed, slow, sign)):
        state[slot] = value
    return done
