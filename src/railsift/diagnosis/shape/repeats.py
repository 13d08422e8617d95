"""The parts of a wheel's signal that are not the rail's shape, because they repeat."""

from typing import NamedTuple

import numpy as np

from railsift.core.arrays import Floats
from railsift.core.distance_signal import DistanceSignal
from railsift.detectors.matched import repeats
from railsift.detectors.matched.dynamic import faded_dynamic
from railsift.detectors.matched.periods import BLOCK_M, periods_m
from railsift.dsp.frames import frame_power, frame_share


class Repeats(NamedTuple):
    """Synchronous averages, in the signal's unit, over the `whole_blocks` of a tile."""

    wheel: Floats
    """What comes with each turn: the wheel's own shape."""
    sleepers: Floats
    """What comes with each sleeper: the changing support, and any corrugation in step with it."""


def whole_blocks(tile: DistanceSignal) -> DistanceSignal:
    """The tile, widened with masked samples to whole blocks of the run's grid."""
    block = tile.samples(BLOCK_M)
    return tile.between(tile.start // block * block, -(-tile.stop // block) * block)


def find_repeats(tile: DistanceSignal, channel: int) -> Repeats:
    """The synchronous averages of the matched detector, kept apart."""
    dynamic, weight, _ = faded_dynamic(whole_blocks(tile), channel)
    block, fade = tile.samples(BLOCK_M), tile.samples(repeats._FADE_M)
    masked_before = np.append(0, np.cumsum(weight < 1, dtype=np.int32)).astype(np.int32)
    periods = periods_m(frame_power(dynamic, 2 * block), frame_share(weight, 2 * block))
    # Both are taken from the same signal: one after the other, they would reach 51 m further ahead.
    averages = (
        repeats._fold(
            dynamic, masked_before, period_m / tile.step_m, (block, fade), repeats._SHIFTS
        )
        for period_m in periods
    )
    return Repeats(*(average * weight for average, _ in averages))
