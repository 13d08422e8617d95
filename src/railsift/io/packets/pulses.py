"""Distance from a toothed wheel: a wave whose rising edges are counted, or a running count."""

import numpy as np

from railsift.core.arrays import Floats, Ints
from railsift.core.errors import RailsiftError
from railsift.core.remedies import option

_HYSTERESIS = (0.4, 0.6)
"""A pulse is a rise through both these shares of the swing, so noise on an edge counts once."""
_FEWEST_SAMPLES, _CHECKED_PULSES = 2.2, 100
"""Pulses start to be lost at two samples each (the Nyquist limit). So a wave is refused if 100
pulses in a row take fewer than 2.2 samples each."""
_SMALLEST_COUNTER = 128
"""A step of this many pulses in one sample can be a counter of 8 bits or more that wraps."""


def find_rising_edges(
    wave: Floats, levels: tuple[float, float], was_high: bool
) -> tuple[Ints, bool]:
    """The rows at which a Schmitt trigger switches up, and whether it ends high."""
    low, high = (levels[0] + share * (levels[1] - levels[0]) for share in _HYSTERESIS)
    decided = np.flatnonzero((wave < low) | (wave > high))
    is_high = np.append(was_high, wave[decided] > high)
    return decided[is_high[1:] & ~is_high[:-1]], bool(is_high[-1])


class PulseCounter:
    """Counts the pulses since the first sample, block by block.

    `levels` are the low and high values of a wave. Without them, the channel is a count already.
    """

    def __init__(self, name: str, levels: tuple[float, float] | None) -> None:
        self._name, self._levels = name, levels
        self._count, self._latest, self._is_high = 0.0, np.nan, True
        self._recent_edges: Ints = np.empty(0, int)

    def feed(self, raw: Floats) -> Floats:
        steps = self._find_edges(raw, self._levels) if self._levels else self._find_steps(raw)
        counts = self._count + np.cumsum(steps)
        self._count = counts[-1]
        return np.where(np.isfinite(raw), counts, np.nan)

    def _find_edges(self, wave: Floats, levels: tuple[float, float]) -> Floats:
        edges, self._is_high = find_rising_edges(wave, levels, self._is_high)
        recent = np.append(self._recent_edges, edges)
        spans = recent[_CHECKED_PULSES:] - recent[:-_CHECKED_PULSES]
        if (spans < _FEWEST_SAMPLES * _CHECKED_PULSES).any():
            raise RailsiftError(
                f"{self._name} pulses on nearly every other sample, so pulses would be lost; log "
                f"their running count, or place the run with {option('speed')} instead."
            )
        self._recent_edges = recent[-_CHECKED_PULSES:] - len(wave)
        return np.bincount(edges, minlength=len(wave)).astype(float)

    def _find_steps(self, counts: Floats) -> Floats:
        """The pulses at each sample, across the wraps of a binary counter."""
        known, steps = np.isfinite(counts), np.zeros(len(counts))
        values = np.append(self._latest, counts[known])
        self._latest, changes = values[-1], np.nan_to_num(np.diff(values))
        large = np.flatnonzero(np.abs(changes) >= _SMALLEST_COUNTER)
        sizes = 2.0 ** np.ceil(np.log2(np.abs(changes[large]) + 1))
        unwrapped = changes[large] - np.sign(changes[large]) * sizes
        wraps = np.abs(unwrapped) < np.sqrt(sizes)
        changes[large[wraps]] = unwrapped[wraps]
        steps[known] = changes
        return steps
