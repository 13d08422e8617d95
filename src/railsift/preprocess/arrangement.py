"""Which wheels ride which rail, and how far behind the leading axle."""

from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from railsift.core.distance_signal import DistanceSignal
from railsift.core.errors import RailsiftError
from railsift.core.recording import MAX_BEHIND_M, Channel, Rail, Recording
from railsift.core.remedies import offset_key, option
from railsift.dsp.phase_correlation import CLEAR_PEAK, correlation_by_lag, phase_spectra
from railsift.preprocess.tiles import tiles

_FRAME_M = 204.8
_LONGEST_MEASURED_M = 60.0
_FEWEST_FRAMES, _MOST_FRAMES = 4, 100
"""An offset is measured over 0.8 km, or over up to 20 km if it is not clear by then."""


@dataclass(frozen=True)
class Arrangement:
    """The measuring wheels of a train: their rails, and their offsets from the leading axle."""

    channels: tuple[Channel, ...]
    rails: tuple[tuple[int, ...], ...]
    """The channels on each rail. A channel whose rail is unknown stands alone."""
    behind: tuple[int, ...]
    """Each channel's offset in grid samples."""
    notes: tuple[str, ...] = ()

    @property
    def most_on_a_rail(self) -> int:
        return max(map(len, self.rails))

    def described(self, step_m: float) -> list[dict[str, Any]]:
        """Each channel with the offset that was used."""
        return [
            asdict(channel) | {"behind_m": round(behind * step_m, 3)}
            for channel, behind in zip(self.channels, self.behind, strict=True)
        ]

    def side(self, rail: int) -> Rail:
        return self.channels[self.rails[rail][0]].rail

    def names(self, channels: Iterable[int]) -> str:
        return ", ".join(self.channels[channel].name for channel in channels)


def arrange(
    recording: Recording, step_m: float, read_signal: Callable[[], Iterable[DistanceSignal]]
) -> Arrangement:
    """Group the wheels by rail, and measure the offsets that the recording does not state."""
    channels = recording.channels
    groups: dict[object, list[int]] = {}
    for index, channel in enumerate(channels):
        groups.setdefault(index if channel.rail == "unknown" else channel.rail, []).append(index)
    behind_m = np.array([channel.behind_m or 0.0 for channel in channels])
    notes = []
    for wheels in groups.values():
        unknown = [wheel for wheel in wheels if channels[wheel].behind_m is None]
        if not unknown or len(wheels) == 1:
            continue
        stated = [wheel for wheel in wheels if wheel not in unknown]
        base = (stated or wheels)[0]
        for wheel in unknown:
            if wheel != base:
                lag_m = _measure_lag_m(recording, (base, wheel), read_signal(), step_m)
                behind_m[wheel] = behind_m[base] + lag_m
        if not stated:
            behind_m[wheels] -= behind_m[wheels].min()
        offsets = ", ".join(f"{channels[wheel].name} {behind_m[wheel]:.2f} m" for wheel in unknown)
        notes.append(f"Distances behind the leading axle were measured from the signal: {offsets}.")
    alone = [channels[wheels[0]] for wheels in groups.values() if len(wheels) == 1]
    if len(channels) > 1 and (assumed := [c.name for c in alone if c.behind_m is None]):
        notes.append(f"With no behind_m, these count as the leading axle: {', '.join(assumed)}.")
    if behind_m.min() < -step_m or behind_m.max() > MAX_BEHIND_M:
        raise RailsiftError(
            f"Each wheel of {recording.name} must be 0 to {MAX_BEHIND_M:.0f} m behind the leading "
            f"axle; give each channel's {offset_key()} with {option('setup')}."
        )
    behind = tuple(max(round(metres / step_m), 0) for metres in behind_m)
    return Arrangement(channels, tuple(map(tuple, groups.values())), behind, tuple(notes))


def _measure_lag_m(
    recording: Recording, pair: tuple[int, int], signal: Iterable[DistanceSignal], step_m: float
) -> float:
    """Measure how far the second wheel trails the first, from the roughness that both ride."""
    length, longest = round(_FRAME_M / step_m), round(_LONGEST_MEASURED_M / step_m)
    cross, count, lag = np.zeros(length // 2 + 1, complex), 0, None
    for tile in tiles(signal, core=length, behind=0, ahead=0):
        if len(tile.signal) < length or not tile.signal.valid[list(pair)].all():
            continue
        first, second = phase_spectra(tile.signal.values[list(pair)].astype(float), step_m)
        cross += second * first.conj()
        count += 1
        correlation = np.roll(correlation_by_lag(cross), longest)[: 2 * longest + 1]
        lag = int(correlation.argmax()) if correlation.max() > CLEAR_PEAK else None
        if (lag is not None and count >= _FEWEST_FRAMES) or count == _MOST_FRAMES:
            break
    if lag is None:
        first_name, second_name = (recording.channels[wheel].name for wheel in pair)
        raise RailsiftError(
            f"{first_name} and {second_name} of {recording.name} share a rail, but their signals "
            f"do not show how far apart they are; "
            f"give each channel's {offset_key()} with {option('setup')}."
        )
    return (lag - longest) * step_m
