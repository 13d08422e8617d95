"""Subtract what repeats with each wheel turn or sleeper, and recognise the impacts of a flat."""

from dataclasses import dataclass

import numpy as np

from railsift.core.arrays import Floats
from railsift.dsp.frames import frame_power, frame_share
from railsift.preprocess.periodic.periods import BLOCK_M, periods_m
from railsift.preprocess.periodic.synchronous import average_turns

FADE_M = 1.6
"""Neighbouring blocks' patterns fade into each other over this distance to each side."""
_FLAT_FOCUS = 0.7
"""A flat puts at least this share of its pattern's slope energy into a quarter of the turn."""
_FLAT_STRENGTH = 1.3
"""A flat's steepest slope is at least this many times the spread of the slopes that do not repeat.
Both limits are empirical, from simulated flats and out-of-round wheels."""


@dataclass(frozen=True)
class Turns:
    """What one wheel's turns had in common, with a row for each block of track."""

    circumference_m: Floats
    """NaN where nothing was seen to repeat."""
    flat: Floats
    """The peak of an impact that came once a turn, in the signal's unit; NaN where none did."""
    steepness: Floats
    """The steepest step between samples in the mean of the turns, whether or not it is a flat's."""
    power: Floats
    """The spectrum of each block with the next; NaN where some of it is masked."""


def subtract_periodic(
    signal: Floats, weight: Floats, step_m: float
) -> tuple[Floats, Floats, Turns, Floats]:
    """Return the signal without all that repeats, the impacts of any flat, the measures of the
    wheel's turns, and all that repeats with those turns.

    `signal` has no trend, is zero where `weight` is, and is a whole number of blocks long.
    """
    block, fade = round(BLOCK_M / step_m), round(FADE_M / step_m)
    power = frame_power(signal, 2 * block)
    share = frame_share(weight, 2 * block)
    wheel_m, sleeper_m = periods_m(power, share)
    repeating, patterns = average_turns(signal, weight, wheel_m / step_m, block=block, fade=fade)
    turning = repeating * weight
    rest = signal - turning
    if not np.isnan(sleeper_m).all():
        rest -= average_turns(rest, weight, sleeper_m / step_m, block=block, fade=fade)[0] * weight
    power[share < 1] = np.nan
    flat = (patterns.focus > _FLAT_FOCUS) & (patterns.strength > _FLAT_STRENGTH)
    # A flat lasts, so it must have shown in the block before, where that could be seen.
    flat[2:] &= flat[1:-1] | (share[:-2] < 1)
    impacts = np.zeros(len(signal), np.float32)
    impacts.reshape(-1, block)[flat] = repeating.reshape(-1, block)[flat]
    turns = Turns(wheel_m, np.where(flat, patterns.peak, np.nan), patterns.steepness, power)
    return rest, impacts, turns, turning
