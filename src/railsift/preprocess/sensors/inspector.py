"""Run the sensor checks over a stream: located samples go in, and come out repaired and flagged."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields

import numpy as np

from railsift.core.arrays import Floats, Ints
from railsift.core.distance_signal import Flag
from railsift.core.findings import Finding
from railsift.core.recording import Quantity, Recording
from railsift.core.settings import Settings
from railsift.preprocess.position.odometry import LocatedPacket
from railsift.preprocess.sensors import copies, faults, liveness, scale, sections
from railsift.preprocess.sensors.state import LOAD_SWING, WHEEL
from railsift.preprocess.sensors.window import MARGIN_SECTIONS

LARGEST_PLAUSIBLE: dict[Quantity, float] = {"force": 3_000.0, "acceleration": 20_000.0}
"""No wheel gives a value beyond these, in kN and m/s2."""
_BLOCK_S = 0.125
_BLOCK_SAMPLES_WITHOUT_TIME = 512
"""Samples are checked once a block of them has arrived. A value that lasts two blocks is frozen."""
_SPIKE_RATE_HZ = 1000.0
_SPIKE_SPACING_M = 0.05
"""With coarser sampling than this an impact can be one sample wide, so no spike is repaired."""
_LOOK_AHEAD = 16
"""This many later samples are needed to tell whether a sample is a spike."""


@dataclass(frozen=True)
class Samples:
    """Checked samples. The last axis of every field counts them."""

    position_m: Floats
    values: Floats
    flags: Ints
    speed_mps: Floats
    lateral_kn: Floats
    """It has no rows in a run without lateral forces. The lateral stage checks it."""

    def __len__(self) -> int:
        return len(self.position_m)

    def __getitem__(self, rows: slice | Ints) -> "Samples":
        return Samples(*(getattr(self, field.name)[..., rows] for field in fields(self)))

    def __add__(self, later: "Samples") -> "Samples":
        pairs = ((getattr(self, f.name), getattr(later, f.name)) for f in fields(self))
        return Samples(*(np.concatenate(pair, axis=-1) for pair in pairs))


class Inspector:
    """Finds sensor faults in a stream, whatever its packet size, and counts what it saw.

    Each sample is marked on its own, then measured with its section of track, and released once
    that section has its verdict on every channel.
    """

    def __init__(self, recording: Recording, settings: Settings) -> None:
        self._recording = recording
        rate_hz, channels = recording.rate_hz, len(recording.channels)
        self._block = max(round(_BLOCK_S * rate_hz), 64) if rate_hz else _BLOCK_SAMPLES_WITHOUT_TIME
        self._repair: bool | None = rate_hz >= _SPIKE_RATE_HZ if rate_hz else None
        self._limits = scale.choose_limits(recording.quantity, settings.severity.nominal_load_kn)
        self._sample_states = [faults.fresh_sample_state() for _ in range(channels)]
        self._meters = np.zeros(channels, sections.METER)
        self._wheels = np.zeros(channels, WHEEL)
        self._sections = np.zeros((channels, 0), sections.SECTION)
        self._copied = np.zeros((channels, channels), int)
        self._released = self._measured = self._marked = 0
        """How many of the buffered samples have passed each step."""
        self._ended = False
        self.spikes = np.zeros(channels, int)
        self.clipped = np.zeros(channels, int)
        self.latest: Samples | None = None
        """The last sample checked."""

    def check(self, stream: Iterable[LocatedPacket]) -> Iterator[Samples]:
        """Yield the stream's samples, repaired and flagged, as soon as their verdicts are
        settled."""
        buffer: Samples | None = None
        for located in stream:
            flags = np.broadcast_to(located.flags, located.packet.values.shape)
            values, lateral_kn = located.packet.values, located.packet.lateral_kn
            lateral_kn = values[:0] if lateral_kn is None else lateral_kn
            new = Samples(located.position_m, values, flags, located.speed_mps, lateral_kn)
            buffer = (new[:0] if buffer is None else buffer) + new
            stop = len(buffer) - _LOOK_AHEAD
            if stop < self._marked + self._block:
                continue
            # A plateau that has not ended yet may prove to be frozen, which takes two blocks.
            ahead = buffer.values[:, stop - 1 : -faults.SETTLING_SAMPLES - 1]
            if (ahead == ahead[:, :1]).all(axis=1).any():
                stop = max(stop - 2 * self._block, self._marked)
            yield from self._advance(buffer, stop)
            buffer = self._drop_released(buffer)
        self._ended = True
        if buffer is not None and len(buffer):
            yield from self._advance(buffer, len(buffer))

    def doubts(self) -> list[Finding]:
        """Return the doubts about the channels that the track so far raises."""
        ranges = np.array([state[faults.CLIPPING_LIMITS] for state in self._sample_states])
        return [
            *copies.doubt_copies(self._recording.channels, self._copied),
            *scale.doubts(self._recording, self._wheels, ranges, self._limits, ended=self._ended),
        ]

    def _advance(self, buffer: Samples, stop: int) -> Iterator[Samples]:
        self._mark(buffer, stop)
        self._measure(buffer)
        liveness.judge(buffer.values, self._sections, self._wheels, self._limits, self._ended)
        scale.check_loads(self._recording, self._wheels, self._limits, ended=self._ended)
        settled = int(self._wheels["judged"].min())
        # The next verdict may reach back, but not into a halt, so the track before one never waits.
        if settled and self._sections["rolling"][0, settled - 1] and not self._ended:
            settled -= MARGIN_SECTIONS
        if settled > 0:
            yield self._release(buffer, settled)

    def _mark(self, buffer: Samples, stop: int) -> None:
        if self._repair is None:
            spacing_m = np.abs(np.diff(buffer.position_m[: self._block]))
            self._repair = not (spacing_m > _SPIKE_SPACING_M).any()
        limits = (LARGEST_PLAUSIBLE[self._recording.quantity], 2 * self._block, self._repair)
        start, self._marked = self._marked, stop
        sample_flags = np.zeros(len(buffer), np.uint8)
        for channel, state in enumerate(self._sample_states):
            self.spikes[channel] += faults.mark_samples(
                buffer.values[channel], sample_flags, (start, stop), state, limits
            )
            flags = buffer.flags[channel, start:stop]
            np.maximum(flags, sample_flags[start:stop], out=flags)

    def _measure(self, buffer: Samples) -> None:
        position_m, motion = buffer.position_m[: self._marked], buffer.flags[0]
        # Without time a slow train cannot be told from a fine sampling, so sections may be long.
        longest = self._block * (4 if self._recording.rate_hz else 64)
        bounds = sections.cut(position_m, motion, self._measured, longest, self._ended)
        new = sections.lay_out(
            bounds, position_m, buffer.speed_mps, buffer.flags, self._recording.rate_hz
        )
        sections.measure(buffer.values, buffer.flags, new, self._meters)
        self._copied += copies.mark_copies(new)
        self._sections = np.concatenate([self._sections, new], axis=1, dtype=sections.SECTION)
        self._measured = int(bounds[-1])

    def _release(self, buffer: Samples, count: int) -> Samples:
        """Return the samples of the first `count` sections, with their verdicts as flags."""
        settled, self._sections = self._sections[:, :count], self._sections[:, count:]
        self._wheels["judged"] -= count
        start, self._released = self._released, int(settled["stop"][0, -1])
        out = buffer[start : self._released]
        for flags, row in zip(out.flags, settled, strict=True):
            if row["verdict"].any():
                _apply_verdicts(flags, np.repeat(row["verdict"], row["stop"] - row["start"]))
        self.clipped += [np.count_nonzero(flags == Flag.CLIPPED.value) for flags in out.flags]
        self.latest = out[np.array([-1])]
        return out

    def _drop_released(self, buffer: Samples) -> Samples:
        """Drop the released samples, but for those that later ones look back on."""
        dropped = max(self._released - sections.FINGERPRINT_SAMPLES, 0)
        self._released -= dropped
        self._measured -= dropped
        self._marked -= dropped
        self._sections["start"] -= dropped
        self._sections["stop"] -= dropped
        return buffer[dropped:]


def _apply_verdicts(flags: Ints, verdicts: Ints) -> None:
    """Write the sections' verdicts into the samples' flags.

    A sample that is masked already keeps its own, more exact, reason. Within a real swing of the
    load, a plateau is a wheel in the air, so its flag is cleared.
    """
    swings = verdicts == LOAD_SWING
    np.copyto(flags, verdicts, where=(flags < Flag.MISSING.value) & (verdicts > 0) & ~swings)
    flags[swings & ((flags == Flag.FROZEN.value) | (flags == Flag.CLIPPED.value))] = Flag.SOUND
