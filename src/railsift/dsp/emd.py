"""Empirical mode decomposition and the Hilbert transform of its modes.

A decomposition has no finite reach, so it runs on fixed blocks of the run's grid, each with
margins that are dropped. Any tile that holds a block and its margins gets the same modes.
"""

import numpy as np

from railsift.core.arrays import Complexes, Floats, Ints
from railsift.core.kernels import kernel
from railsift.dsp.frames import frames
from railsift.dsp.peaks import true_spans

MODES = 4
SIFTS = 8
BLOCK_M = 38.4
MARGIN_M = 6.4


def analytic_modes(signal: Floats, *, start: int, step_m: float) -> Complexes:
    """Each mode plus `i` times its Hilbert transform, finest first; NaN where the signal is.

    `start` is the first sample's place on the run's grid.
    """
    from scipy.signal import hilbert

    block, margin = round(BLOCK_M / step_m), round(MARGIN_M / step_m)
    lead = start % block
    whole = np.pad(signal, (lead + block, -(lead + len(signal)) % block + block), "empty")
    whole[: lead + block] = whole[lead + block + len(signal) :] = np.nan
    blocks = frames(whole, block + 2 * margin, block, lead=margin)[1:-1]
    analytic = np.empty((MODES, len(blocks), block), np.complex64)
    for index, samples in enumerate(blocks):
        modes = np.zeros((MODES, len(samples)))
        for first, stop in true_spans(~np.isnan(samples)):
            modes[:, first:stop] = decompose(samples[first:stop])
        analytic[:, index] = hilbert(modes)[:, margin:-margin]
    own = analytic.reshape(MODES, -1)[:, lead : lead + len(signal)]
    own[:, np.isnan(signal)] = np.nan
    return own


def decompose(signal: Floats) -> Floats:
    """The first `MODES` intrinsic modes, each sifted `SIFTS` times; zero once only a trend is left.

    The signal is normalised first, so that its unit and static load play no part.
    """
    centred = signal.astype(np.float64) - signal.mean(dtype=np.float64)
    spread = float(centred.std()) or 1.0
    return _sifted(centred / spread, MODES, SIFTS) * spread


@kernel
def _sifted(rest: Floats, count: int, sifts: int) -> Floats:
    modes = np.zeros((count, len(rest)))
    for index in range(count):
        mode = rest.copy()
        for _ in range(sifts):
            crests, troughs = _turns(mode, 1.0), _turns(mode, -1.0)
            if min(len(crests), len(troughs)) < 4:
                return modes
            mode -= (_envelope(mode, crests) + _envelope(mode, troughs)) / 2
        modes[index] = mode
        rest = rest - mode
    return modes


@kernel
def _turns(signal: Floats, sign: float) -> Ints:
    """The first sample, each local maximum of `sign * signal`, and the last sample."""
    found, count = np.zeros(len(signal) // 2 + 3, np.int64), 1
    for i in range(1, len(signal) - 1):
        rise, fall = sign * (signal[i] - signal[i - 1]), sign * (signal[i] - signal[i + 1])
        found[count] = i
        count += (rise > 0) & (fall >= 0)
    found[count] = len(signal) - 1
    return found[: count + 1]


@kernel
def _envelope(signal: Floats, knots: Ints) -> Floats:
    """The natural cubic spline through the turns; each end takes its nearest turn's height."""
    heights, widths = signal[knots], (knots[1:] - knots[:-1]).astype(np.float64)
    heights[0], heights[-1] = heights[1], heights[-2]
    slopes = (heights[1:] - heights[:-1]) / widths
    bends, carried = np.zeros(len(knots)), np.zeros(len(knots))
    for k in range(1, len(knots) - 1):
        pivot = 2 * (widths[k - 1] + widths[k]) - widths[k - 1] * carried[k - 1]
        carried[k] = widths[k] / pivot
        bends[k] = (6 * (slopes[k] - slopes[k - 1]) - widths[k - 1] * bends[k - 1]) / pivot
    for k in range(len(knots) - 2, 0, -1):
        bends[k] -= carried[k] * bends[k + 1]
    curve = np.empty(len(signal))
    for k in range(len(knots) - 1):
        linear = slopes[k] - widths[k] * (2 * bends[k] + bends[k + 1]) / 6
        square, cube = bends[k] / 2, (bends[k + 1] - bends[k]) / (6 * widths[k])
        for x in range(knots[k + 1] - knots[k] + 1):
            curve[knots[k] + x] = heights[k] + x * (linear + x * (square + x * cube))
    return curve
