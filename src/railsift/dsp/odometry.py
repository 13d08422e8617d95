"""Where each sample was taken: distance from time and speed, with halts, roll-back and jumps."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from railsift.core.arrays import Floats, Ints
from railsift.core.errors import RailsiftError
from railsift.core.kernels import kernel
from railsift.core.profile import Flag
from railsift.core.recording import KMH_PER_MPS, Packet, Recording, join_packets
from railsift.core.settings import Settings
from railsift.dsp.bridge import Bridge

MAX_RUN_KM = 20_000
MAX_JUMP_KM = 10
MAX_JUMPS_KM = 500
MAX_SPACING_M = 0.5
"""Samples further apart than this have a gap between them."""

_MAX_SPEED_MPS = 700 / KMH_PER_MPS
_STILL_MPS = 0.15
_BRIDGED_S = 2.5
_JUMP_PERIODS = 2.5
_HYSTERESIS = 0.9
_DEFAULTS = Settings()

# The odometer's state between packets.
_TIME, _SPEED, _POSITION, _STEP, _FURTHEST, _BLIND_S, _SLOW, _JUMPED_M = range(8)


@dataclass(frozen=True)
class Located:
    """A packet as recorded, with the leading axle's place at each sample."""

    packet: Packet
    position_m: Floats
    """Rises along the travel: a falling distance channel is negated. NaN where unknown."""
    speed_mps: Floats
    flags: Ints
    """`Flag.SOUND`, or what about the train's motion makes the sample unusable."""

    def __len__(self) -> int:
        return len(self.position_m)

    def __getitem__(self, rows: slice) -> "Located":
        return Located(
            self.packet[rows], self.position_m[rows], self.speed_mps[rows], self.flags[rows]
        )


def locate(
    recording: Recording,
    *,
    min_speed_kmh: float = _DEFAULTS.min_speed_kmh,
    max_jump_km: float = MAX_JUMP_KM,
) -> Iterator[Located]:
    """Every sample of the recording in order, with its position; any packet size gives the same."""
    state = np.array([np.nan, np.nan, np.nan, np.inf, -np.inf, 0.0, 0.0, 0.0])
    jump_s = _JUMP_PERIODS / recording.rate_hz if recording.rate_hz else np.inf
    origin_m, row = np.nan, 0
    for packet, time_s, speed_mps, distance_m in _bridged(recording, jump_s):
        count = len(packet)
        located = Located(packet, np.empty(count), np.empty(count), np.empty(count, np.uint8))
        done = _advance(
            (time_s, speed_mps, recording.direction * distance_m),
            (located.position_m, located.speed_mps, located.flags),
            state,
            jump_s,
            min_speed_kmh / KMH_PER_MPS,
            1000.0 * max_jump_km,
        )
        if done < count:
            raise _refusal(recording, state, time_s[done : done + 1], row + done + 1, max_jump_km)
        if np.isnan(origin_m):
            origin_m = np.fmin.reduce(located.position_m)
        if state[_FURTHEST] - origin_m > MAX_RUN_KM * 1000:
            raise RailsiftError(
                f"{recording.name} runs past the limit of {MAX_RUN_KM:,} km; "
                "check the units of time, speed and distance, or split the run."
            )
        row += count
        yield located


def _refusal(
    recording: Recording, state: Floats, time_s: Floats, row: int, max_jump_km: float
) -> RailsiftError:
    if len(time_s) and time_s[0] < state[_TIME]:
        return RailsiftError(
            f"Time in {recording.name} steps back by {state[_TIME] - time_s[0]:.6g} s at sample "
            f"{row:,}; if the samples are in order and only the clock is wrong, pass --rate HZ."
        )
    return RailsiftError(
        f"A jump in time or distance at sample {row:,} of {recording.name} passes the limit of "
        f"{max_jump_km:g} km a jump or {MAX_JUMPS_KM} km in all; check the units, or split the run."
    )


def _bridged(
    recording: Recording, jump_s: float
) -> Iterator[tuple[Packet, Floats, Floats, Floats]]:
    """Packets with their time, speed and distance redrawn; an absent axis is an empty array."""
    longest = round(_BRIDGED_S * (recording.rate_hz or 4000))
    bridges = (
        Bridge(spacing=0.05, jump=jump_s, longest=longest),
        Bridge(spacing=0.0, jump=np.inf, longest=longest),
        Bridge(spacing=0.5, jump=0.1, longest=longest),
    )
    held: Packet | None = None
    packets = recording.packets()
    while True:
        packet = next(packets, None)
        last = packet is None
        if packet is None:
            if held is None:
                return
            packet = held[:0]
        held = packet if held is None else join_packets([held, packet])
        speed = packet.speed_mps
        if speed is not None:
            speed = np.where(np.abs(speed) <= _MAX_SPEED_MPS, speed, np.nan)
        ready = min(
            bridge.feed(axis, last=last)
            for bridge, axis in zip(bridges, (packet.time_s, speed, packet.distance_m), strict=True)
            if axis is not None
        )
        if ready:
            yield (
                held[:ready],
                bridges[0].take(ready),
                bridges[1].take(ready),
                bridges[2].take(ready),
            )
        if last:
            return
        held = held[ready:]


@kernel
def _advance(
    axes: tuple[Floats, Floats, Floats],
    out: tuple[Floats, Floats, Ints],
    state: Floats,
    jump_s: float,
    min_speed_mps: float,
    max_jump_m: float,
) -> int:
    """Fill `out`; return how many samples were placed before one that must be refused."""
    times, speeds, distances = axes
    positions, speeds_out, flags = out
    time, speed, position, step, furthest, blind_s, slow, jumped_m = state[:8]
    done = len(positions)
    for i in range(len(positions)):
        now = times[i] if len(times) else np.nan
        measured = speeds[i] if len(speeds) else np.nan
        elapsed = now - time
        flag = 0
        if len(distances):
            here = distances[i]
            moved = here - position
            measured = abs(moved / elapsed if np.isnan(measured) and elapsed > 0 else measured)
            if np.isnan(here):
                flag = Flag.NO_POSITION.value
            elif moved > MAX_SPACING_M or (moved > 0.05 and moved > 3 * step):
                flag = Flag.TIME_JUMP.value if elapsed > jump_s else Flag.MISSING.value
            elif moved == 0 and np.isnan(measured):
                flag = Flag.HALT.value
        else:
            if elapsed < -jump_s:
                done = i
                break
            elapsed = 0.0 if np.isnan(time) else elapsed
            if np.isnan(measured) or np.isnan(now):
                # Carry on at the last speed, and make up the difference when it returns.
                flag = Flag.NO_POSITION.value
                moved = speed * elapsed
                blind_s += 0.0 if np.isnan(now) else elapsed
            elif np.isnan(speed):
                position, moved, blind_s = 0.0, measured * (elapsed + blind_s), 0.0
            else:
                moved = 0.5 * ((speed + measured) * elapsed + (measured - speed) * blind_s)
                blind_s = 0.0
                if elapsed > jump_s or moved > MAX_SPACING_M:
                    flag = Flag.TIME_JUMP.value
            here = position + moved
        if abs(moved) > MAX_SPACING_M:
            jumped_m += abs(moved)
            if abs(moved) > max_jump_m or jumped_m > MAX_JUMPS_KM * 1000:
                done = i
                break
        if not np.isnan(measured):
            speed = measured
            slow = 1.0 if speed < min_speed_mps * (1.0 if slow else _HYSTERESIS) else 0.0
            if slow:
                flag = Flag.HALT.value if abs(speed) < _STILL_MPS else Flag.LOW_SPEED.value
        if not np.isnan(now):
            time = now
        if not np.isnan(here):
            position = here
            step = moved if moved > 0 else step
            furthest = max(furthest, here)
            if here < furthest - MAX_SPACING_M:
                flag = Flag.ROLL_BACK.value
        positions[i], speeds_out[i], flags[i] = here, speed, flag
    for slot, value in enumerate((time, speed, position, step, furthest, blind_s, slow, jumped_m)):
        state[slot] = value
    return done
