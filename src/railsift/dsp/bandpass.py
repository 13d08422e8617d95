"""Zero-phase FIR high-pass and low-pass filters. NaN marks a masked sample, in and out.

Cut-offs are wavenumbers, in cycles a metre.
"""

from functools import lru_cache

import numpy as np

from railsift.core.arrays import Floats
from railsift.core.kernels import kernel

_CELLS = 25
"""The trend is smooth, so it is computed on a coarse grid with this many cells to its window."""
_LOW_PASS_CYCLES = 4
"""The low-pass spans this many cycles of its cut-off on either side."""
_LANES = 512
"""The convolution works on blocks of this many samples, which stay in the processor's cache."""


def high_pass_reach_m(low_per_m: float) -> float:
    """Return how far to each side `high_pass` looks: half of its Hann window, plus the two cells
    between which the trend is interpolated."""
    return (0.5 + 2 / _CELLS) / low_per_m


def low_pass_reach_m(high_per_m: float) -> float:
    """Return how far to each side `low_pass` looks."""
    return _LOW_PASS_CYCLES / high_per_m


def high_pass(signal: Floats, *, start: int, step_m: float, low_per_m: float) -> Floats:
    """Subtract the signal's trend, which is its mean under a Hann window `1 / low_per_m` long.

    The gain is one half at `low_per_m`. The mean skips masked samples (a normalised convolution),
    so a gap does not widen. `start` is the first sample's index on the run's grid. The cells are
    fixed to that grid, so that the result does not depend on where a tile begins.
    """
    span = 1 / (low_per_m * step_m)
    cell = max(1, int(span / _CELLS))
    half = int(span / cell / 2)
    taps = np.cos(np.pi * cell / span * np.arange(-half, half + 1)) ** 2
    # A spare cell at each end gives every sample a cell's centre on both sides.
    lead = cell + start % cell
    sums, counts = _sum_cells(signal, lead, cell)
    # The floor only prevents a division by zero deep in a gap, where the trend is never used.
    trend = correlate(sums, taps, 0.0) / np.maximum(correlate(counts, taps, 0.0), 1e-30)
    ramp = (np.arange(cell, dtype=np.float32) + cell // 2 - (cell - 1) / 2) / cell
    return _subtract_trend(signal, trend.astype(np.float32), lead, ramp)


def low_pass(signal: Floats, *, step_m: float, high_per_m: float) -> Floats:
    """Filter with a Hann-windowed sinc whose gain is one half at `high_per_m`.

    Gaps and ends widen by the filter's reach. A cut-off at or above the Nyquist limit does nothing.
    """
    cutoff = high_per_m * step_m
    return signal if cutoff >= 0.5 else correlate(signal, _design_low_pass(cutoff), np.nan)


@lru_cache(maxsize=8)
def _design_low_pass(cutoff: float) -> Floats:
    half = int(_LOW_PASS_CYCLES / cutoff)
    lags = np.arange(-half, half + 1)
    taps = np.sinc(2 * cutoff * lags) * np.cos(np.pi * lags / (2 * half + 2)) ** 2
    return np.asarray(taps / taps.sum(), np.float32)


@kernel
def correlate(signal: Floats, taps: Floats, beyond: float) -> Floats:
    """Slide an odd number of taps along the signal, with the value `beyond` past both ends."""
    half, size = len(taps) // 2, len(signal)
    # Every block is computed whole. A scalar remainder loop might round differently from the vector
    # loop, and the result would then depend on the tile's length.
    filtered, total = np.empty(size, signal.dtype), np.empty(_LANES, signal.dtype)
    padded = np.empty(_LANES + 2 * half, signal.dtype)
    for block in range((size + _LANES - 1) // _LANES):
        first = block * _LANES
        for place in range(len(padded)):
            padded[place] = beyond
        for place in range(max(half - first, 0), min(len(padded), size + half - first)):
            padded[np.uint64(place)] = signal[np.uint64(first - half + place)]
        for lane in range(_LANES):
            total[lane] = taps[0] * padded[lane]
        for pair in range(half):
            lag = 2 * pair + 1
            early, late = taps[lag], taps[lag + 1]
            for lane in range(_LANES):
                total[lane] += early * padded[lag + lane] + late * padded[lag + lane + 1]
        for lane in range(min(_LANES, size - first)):
            filtered[np.uint64(first + lane)] = total[lane]
    return filtered


@kernel
def _sum_cells(signal: Floats, lead: int, cell: int) -> tuple[Floats, Floats]:
    """Sum and count the unmasked samples in each cell. Cell 0 starts `lead` samples early."""
    cells = (lead + len(signal)) // cell + 2
    sums, counts = np.zeros(cells), np.zeros(cells)
    for index in range(cells):
        total, count = 0.0, 0
        first = index * cell - lead
        for sample in range(max(first, 0), min(first + cell, len(signal))):
            value = signal[np.uint64(sample)]
            total += 0.0 if np.isnan(value) else value
            count += not np.isnan(value)
        sums[index], counts[index] = total, count
    return sums, counts


@kernel
def _subtract_trend(signal: Floats, trend: Floats, lead: int, ramp: Floats) -> Floats:
    """Subtract `trend`, interpolated linearly between the centres of its cells."""
    detrended, cell = np.empty_like(signal), len(ramp)
    for index in range(len(trend) - 1):
        first = index * cell - lead + cell // 2
        level, rise = trend[index], trend[index + 1] - trend[index]
        for place in range(max(-first, 0), min(cell, len(signal) - first)):
            sample = np.uint64(first + place)
            detrended[sample] = signal[sample] - (level + rise * ramp[np.uint64(place)])
    return detrended
