"""The Hilbert-Huang transform: empirical mode decomposition (EMD), then each mode's analytic signal
(Huang et al., 1998).

EMD finds a mode by sifting: it repeatedly subtracts the mean of the cubic splines through the
signal's maxima and through its minima. The mode is then removed, and the next is sifted from the
residual.

Every sample of a mode depends on the whole signal. So the decomposition runs on fixed blocks of the
run's grid, with margins that are dropped, and any tile that holds a block and its margins gets the
same modes.
"""

import numpy as np

from railsift.core.arrays import Complexes, Floats, Ints
from railsift.core.kernels import kernel, subroutine
from railsift.dsp.frames import frames
from railsift.dsp.peaks import true_spans

MODES = 4
SIFTS = 8
"""The number of sifts is fixed. A stopping rule would make a mode jump with small changes of the
signal."""
BLOCK_M = 38.4
MARGIN_M = 6.4


def analytic_modes(signal: Floats, *, start: int, step_m: float) -> Complexes:
    """Return each mode plus `i` times its Hilbert transform, shortest waves first.

    The result is NaN where the signal is. `start` is the first sample's index on the run's grid.
    """
    from scipy.signal import hilbert

    block, margin = round(BLOCK_M / step_m), round(MARGIN_M / step_m)
    lead = start % block
    padded = np.pad(signal, (lead + block, -(lead + len(signal)) % block + block), "empty")
    padded[: lead + block] = padded[lead + block + len(signal) :] = np.nan
    blocks = frames(padded, block + 2 * margin, block, lead=margin)[1:-1]
    analytic = np.empty((MODES, len(blocks), block), np.complex64)
    for index, samples in enumerate(blocks):
        modes = np.zeros((MODES, len(samples)))
        for first, stop in true_spans(~np.isnan(samples)):
            modes[:, first:stop] = decompose(samples[first:stop])
        analytic[:, index] = hilbert(modes)[:, margin:-margin]
    trimmed = analytic.reshape(MODES, -1)[:, lead : lead + len(signal)]
    trimmed[:, np.isnan(signal)] = np.nan
    return trimmed


def decompose(signal: Floats) -> Floats:
    """Return the first `MODES` intrinsic mode functions, which are zero once only a trend is left.

    The signal is standardised first, so that its unit and static load play no part.
    """
    centred = signal.astype(np.float64) - signal.mean(dtype=np.float64)
    spread = float(centred.std()) or 1.0
    return _sift(centred / spread, MODES, SIFTS) * spread


@kernel
def _sift(residual: Floats, count: int, sifts: int) -> Floats:
    modes = np.zeros((count, len(residual)))
    for index in range(count):
        mode = residual.copy()
        for _ in range(sifts):
            crests, troughs = _find_extrema(mode, 1.0), _find_extrema(mode, -1.0)
            if min(len(crests), len(troughs)) < 4:
                return modes
            mode -= (_fit_envelope(mode, crests) + _fit_envelope(mode, troughs)) / 2
        modes[index] = mode
        residual = residual - mode
    return modes


@subroutine
def _find_extrema(signal: Floats, sign: float) -> Ints:
    """Return the first index, each local maximum of `sign * signal`, and the last index."""
    knots, count = np.zeros(len(signal) // 2 + 3, np.int64), 1
    for i in range(1, len(signal) - 1):
        rise, fall = sign * (signal[i] - signal[i - 1]), sign * (signal[i] - signal[i + 1])
        knots[count] = i
        count += (rise > 0) & (fall >= 0)
    knots[count] = len(signal) - 1
    return knots[: count + 1]


@subroutine
def _fit_envelope(signal: Floats, knots: Ints) -> Floats:
    """Return the natural cubic spline through the extrema, with each end at its
    neighbour's height."""
    heights, widths = signal[knots], (knots[1:] - knots[:-1]).astype(np.float64)
    heights[0], heights[-1] = heights[1], heights[-2]
    slopes = (heights[1:] - heights[:-1]) / widths
    # The second derivatives at the knots solve a tridiagonal system, by the Thomas algorithm.
    curvatures, upper = np.zeros(len(knots)), np.zeros(len(knots))
    for k in range(1, len(knots) - 1):
        pivot = 2 * (widths[k - 1] + widths[k]) - widths[k - 1] * upper[k - 1]
        upper[k] = widths[k] / pivot
        curvatures[k] = (
            6 * (slopes[k] - slopes[k - 1]) - widths[k - 1] * curvatures[k - 1]
        ) / pivot
    for k in range(len(knots) - 2, 0, -1):
        curvatures[k] -= upper[k] * curvatures[k + 1]
    curve = np.empty(len(signal))
    for k in range(len(knots) - 1):
        linear = slopes[k] - widths[k] * (2 * curvatures[k] + curvatures[k + 1]) / 6
        square, cube = curvatures[k] / 2, (curvatures[k + 1] - curvatures[k]) / (6 * widths[k])
        for x in range(knots[k + 1] - knots[k] + 1):
            curve[knots[k] + x] = heights[k] + x * (linear + x * (square + x * cube))
    return curve
