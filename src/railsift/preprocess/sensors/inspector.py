"""The first stage: located samples in, the same samples repaired and flagged out."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields

import numpy as np

from railsift.core.arrays import Floats, Ints
from railsift.core.distance_signal import Flag
from railsift.core.findings import Finding
from railsift.core.recording import Quantity, Recording
from railsift.core.settings import Settings
from railsift.preprocess.position.odometry import LocatedPacket
from railsift.preprocess.sensors import faults, liveness, scale, sections

LARGEST_PLAUSIBLE: dict[Quantity, float] = {"force": 3_000.0, "acceleration": 20_000.0}
_BLOCK_S = 0.125
_BLOCK_SAMPLES_WITHOUT_TIME = 512
# Below this rate an impact can be one sample wide, so none is repaired as a spike.
_SPIKE_RATE_HZ = 1000.0
_SPIKE_SPACING_M = 0.05
_LOOK_AHEAD = 16
"""The samples after one that tell whether it is a spike."""


@dataclass(frozen=True)
class Samples:
    """Checked samples. The last axis of every field counts them."""

    position_m: Floats
    values: Floats
    flags: Ints
    speed_mps: Floats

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
        self._limits = scale.limits_for(recording.quantity, settings.severity.nominal_load_kn)
        self._sample_states = [faults.fresh_sample_state() for _ in range(channels)]
        self._meters = np.zeros(channels, sections.METER)
        self._wheels = np.zeros(channels, liveness.WHEEL)
        self._sections = np.zeros((channels, 0), sections.SECTION)
        self._released = self._measured = self._marked = 0
        """How many of the held samples have passed each step."""
        self._ended = False
        self.spikes = np.zeros(channels, int)
        self.clipped = np.zeros(channels, int)
        self.latest: Samples | None = None
        """The last sample checked."""

    def check(self, stream: Iterable[LocatedPacket]) -> Iterator[Samples]:
        held: Samples | None = None
        for located in stream:
            flags = np.broadcast_to(located.flags, located.packet.values.shape)
            new = Samples(located.position_m, located.packet.values, flags, located.speed_mps)
            held = (new[:0] if held is None else held) + new
            stop = len(held) - _LOOK_AHEAD
            if stop < self._marked + self._block:
                continue
            # A plateau that has not ended yet may prove to be frozen, which takes two blocks.
            if (held.values[:, stop - 1 :] == held.values[:, -1:]).all(axis=1).any():
                stop = max(stop - 2 * self._block, self._marked)
            yield from self._advance(held, stop)
            held = self._without_released(held)
        self._ended = True
        if held is not None and len(held):
            yield from self._advance(held, len(held))

    def doubts(self) -> list[Finding]:
        """The doubts about the channels' scale that the track so far raises."""
        return scale.doubts(self._recording, self._wheels, self._limits, ended=self._ended)

    def _advance(self, held: Samples, stop: int) -> Iterator[Samples]:
        self._mark(held, stop)
        self._measure(held)
        liveness.judge(held.values, self._sections, self._wheels, self._limits, self._ended)
        scale.check_loads(self._recording, self._wheels, self._limits, ended=self._ended)
        settled = int(self._wheels["judged"].min())
        # The next verdict may reach back, but not into a halt, so the track before one never waits.
        if settled and self._sections["rolling"][0, settled - 1] and not self._ended:
            settled -= liveness.MARGIN_SECTIONS
        if settled > 0:
            yield self._release(held, settled)

    def _mark(self, held: Samples, stop: int) -> None:
        if self._repair is None:
            spacing_m = np.abs(np.diff(held.position_m[: self._block]))
            self._repair = not (spacing_m > _SPIKE_SPACING_M).any()
        limits = (LARGEST_PLAUSIBLE[self._recording.quantity], 2 * self._block, self._repair)
        start, self._marked = self._marked, stop
        found = np.zeros(len(held), np.uint8)
        for channel, state in enumerate(self._sample_states):
            self.spikes[channel] += faults.mark_samples(
                held.values[channel], found, (start, stop), state, limits
            )
            flags = held.flags[channel, start:stop]
            np.maximum(flags, found[start:stop], out=flags)

    def _measure(self, held: Samples) -> None:
        position_m, motion = held.position_m[: self._marked], held.flags[0]
        # Without time a slow train cannot be told from a fine sampling, so sections may be long.
        longest = self._block * (4 if self._recording.rate_hz else 64)
        bounds = sections.cut(position_m, motion, self._measured, longest, self._ended)
        new = sections.laid_out(
            bounds, position_m, held.speed_mps, held.flags, self._recording.rate_hz
        )
        sections.measure(held.values, held.flags, new, self._meters)
        self._sections = np.concatenate([self._sections, new], axis=1, dtype=sections.SECTION)
        self._measured = int(bounds[-1])

    def _release(self, held: Samples, count: int) -> Samples:
        """The samples of the first `count` sections, with their verdicts as flags."""
        settled, self._sections = self._sections[:, :count], self._sections[:, count:]
        self._wheels["judged"] -= count
        start, self._released = self._released, int(settled["stop"][0, -1])
        out = held[start : self._released]
        for flags, own in zip(out.flags, settled, strict=True):
            if own["verdict"].any():
                _apply_verdicts(flags, np.repeat(own["verdict"], own["stop"] - own["start"]))
        self.clipped += [np.count_nonzero(flags == Flag.CLIPPED.value) for flags in out.flags]
        self.latest = out[np.array([-1])]
        return out

    def _without_released(self, held: Samples) -> Samples:
        """Drop the released samples, but for those that later ones look back on."""
        dropped = max(self._released - sections.FINGERPRINT_SAMPLES, 0)
        self._released -= dropped
        self._measured -= dropped
        self._marked -= dropped
        self._sections["start"] -= dropped
        self._sections["stop"] -= dropped
        return held[dropped:]


def _apply_verdicts(flags: Ints, verdicts: Ints) -> None:
    """A sample that is masked already keeps its own, more exact, reason."""
    swings = verdicts == liveness.LOAD_SWING
    np.copyto(flags, verdicts, where=(flags < Flag.MISSING.value) & (verdicts > 0) & ~swings)
    flags[swings & ((flags == Flag.FROZEN.value) | (flags == Flag.CLIPPED.value))] = Flag.SOUND
