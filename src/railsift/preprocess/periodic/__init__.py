"""What repeats with each wheel turn or sleeper, found by synchronous averaging.

The `matched` detector scores what is left without it, and the wheel diagnosis reads what was taken
out. Both ask a tile for `signal.derive(separate_periodic)`, so the work is done once.
"""

from dataclasses import dataclass

import numpy as np

from railsift.core.arrays import Floats, Mask
from railsift.core.distance_signal import DistanceSignal
from railsift.preprocess.periodic.averaging import FADE_M, Turns, subtract_periodic
from railsift.preprocess.periodic.dynamic import SHORTEST_SPAN_M, faded_dynamic
from railsift.preprocess.periodic.periods import BLOCK_M, FRAMES_BEHIND

REACH_M = ((FRAMES_BEHIND + 3) * BLOCK_M, 2 * BLOCK_M + FADE_M + SHORTEST_SPAN_M)
"""How far behind and ahead of a sample its `turns` and `flat_impacts` depend on the signal."""


@dataclass(frozen=True)
class WheelParts:
    """One wheel's signal, taken apart. Every row is as long as `Separation.signal`."""

    residual: Floats
    """The signal without its static load and without all that repeats."""
    weight: Floats
    """The taper that fades the residual out towards each gap, from one to zero."""
    clear: Mask
    """The samples that are far enough from every gap to be assessed."""
    flat_impacts: Floats
    """The impacts of a wheel flat, and zero where the wheel shows none."""
    turns: Turns
    turning: Floats
    """All that comes with each turn: the wheel's own shape."""
    dynamic: Floats
    """The signal without its static load, before anything that repeats was subtracted."""


@dataclass(frozen=True)
class Separation:
    """The parts of every wheel of a tile."""

    signal: DistanceSignal
    """The tile, padded with masked samples to whole blocks of the run's grid."""
    inside: slice
    """Where the tile lies in `signal`."""
    wheels: tuple[WheelParts, ...]

    def subtract_flats(self) -> Floats:
        """The tile's values less the impacts of any wheel flat, in which to measure a defect."""
        values = self.signal.values[:, self.inside]
        if all(np.isnan(wheel.turns.flat).all() for wheel in self.wheels):
            return values
        return values - np.stack([wheel.flat_impacts[self.inside] for wheel in self.wheels])


def separate_periodic(tile: DistanceSignal) -> Separation:
    """Split each channel into what repeats and what does not."""
    block = tile.samples(BLOCK_M)
    padded = tile.between(tile.start // block * block, -(-tile.stop // block) * block)
    wheels = []
    for channel in range(len(padded.values)):
        dynamic, weight, clear = faded_dynamic(padded, channel)
        residual, flat_impacts, turns, turning = subtract_periodic(dynamic, weight, padded.step_m)
        wheels.append(WheelParts(residual, weight, clear, flat_impacts, turns, turning, dynamic))
    inside = slice(tile.start - padded.start, tile.stop - padded.start)
    return Separation(padded, inside, tuple(wheels))
