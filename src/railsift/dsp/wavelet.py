"""The undecimated wavelet transform, with Daubechies' filters of four vanishing moments (db4).

Each level doubles the spacing of the filters' taps instead of decimating the signal (the "a trous"
algorithm). So a defect gives the same coefficients wherever it lies on the grid.
"""

from collections.abc import Iterator
from functools import cache
from math import comb

import numpy as np

from railsift.core.arrays import Floats
from railsift.core.kernels import kernel

_MOMENTS = 4


def reach(levels: int) -> int:
    """Return the samples on either side that the coarsest detail can depend on."""
    return int((2 * _MOMENTS - 1) * 2**levels)


def details(signal: Floats, levels: int) -> Iterator[Floats]:
    """Yield the detail signals.

    Level `j`, from 1, holds wavelengths of `2**j` to `2**(j + 1)` samples. Each is aligned with the
    signal, has its unit, and is NaN where its filter meets a NaN or an end.
    """
    low_pass, high_pass = _design_filters()
    for level in range(levels):
        yield _convolve_dilated(signal, high_pass, 2**level, _measure_delay(high_pass, level))
        if level + 1 < levels:
            signal = _convolve_dilated(signal, low_pass, 2**level, _measure_delay(low_pass, level))


def _measure_delay(taps: Floats, level: int) -> int:
    """Return the filter's delay in samples at this level, as the centroid of its energy."""
    return round(float(2**level * np.average(np.arange(len(taps)), weights=taps**2)))


@cache
def _design_filters() -> tuple[Floats, Floats]:
    """Return the low-pass filter and its quadrature mirror, each with a peak gain of one.

    The low-pass is the minimum-phase spectral factor of Daubechies' polynomial (1988).
    """
    middles = 1 - 2 * np.roots([comb(_MOMENTS - 1 + k, k) for k in range(_MOMENTS)][::-1])
    zeros = middles + np.sqrt(middles**2 - 1 + 0j)
    taps = np.poly([*[-1] * _MOMENTS, *np.where(np.abs(zeros) < 1, zeros, 1 / zeros)]).real
    low_pass = (taps / taps.sum()).astype(np.float32)
    return low_pass, (low_pass[::-1] * (-1) ** np.arange(len(taps))).astype(np.float32)


@kernel
def _convolve_dilated(signal: Floats, taps: Floats, dilation: int, delay: int) -> Floats:
    """Filter with taps `dilation` samples apart, one tap a pass, so that all samples
    round alike."""
    out = np.full(len(signal), np.nan, np.float32)
    size = max(len(signal) - (len(taps) - 1) * dilation, 0)
    for start in range(0, size, 2048):
        total = out[delay + start : delay + min(start + 2048, size)]
        total[:] = 0
        for index in range(len(taps)):
            tap, source = taps[index], signal[start + index * dilation :]
            for i in range(len(total)):
                total[i] += tap * source[i]
    return out
