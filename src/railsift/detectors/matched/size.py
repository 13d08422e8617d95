"""The size branch: an amplitude test that assumes nothing about a defect's shape.

The filter bank penalises ringing and knows only its templates. This branch scores the signal before
whitening, so that a large impact of any shape is still an event:

    score = x^2 / (_DISCOUNT * local variance)

The variance is an order-statistic CFAR (constant false-alarm rate) estimate: the median, over
nearby cells, of each cell's mean square. An impact fills too few cells to move a median.
"""

import numpy as np

from railsift.core.arrays import Floats, Mask
from railsift.core.kernels import kernel
from railsift.detectors.matched.bank import CELL_M, CELLS_AHEAD, STRIDE

_CELLS_BEHIND = (24, 8)
"""Two windows lie behind the cell under test. The long one is steady, and the short one follows a
rise in level. Their lengths are empirical."""
_DISCOUNT = 2.5
"""A factor of 2 puts the score on the bank's scale. The rest is an empirical margin against bursts
of ringing, which have no penalty here."""
_MIN_CELLS = 5
"""A median of fewer cells than this scatters too much to be used."""


def size_score(signal: Floats, usable: Mask, step_m: float) -> Floats:
    """Score a zero-mean signal by its amplitude, keeping the larger of each two samples.

    The score is zero near the ends, and where too few cells behind or ahead are wholly `usable`.
    """
    cell = round(CELL_M / step_m)
    cells = signal.reshape(-1, cell)
    power = np.einsum("ci,ci->c", cells, cells) / np.float32(cell)
    power[~usable.reshape(-1, cell).all(axis=1)] = np.nan
    tested = np.arange(_CELLS_BEHIND[0], len(power) - CELLS_AHEAD)
    ahead = _find_moving_medians(power, CELLS_AHEAD)[tested + 1]
    behind = np.maximum(*(_find_moving_medians(power, n)[tested - n] for n in _CELLS_BEHIND))
    # The greater side keeps the edge of a loud stretch from being scored against the quiet track
    # beside it. Next to a gap only one side is known, which is too uncertain to score against.
    variance = np.full(len(power), np.inf, np.float32)
    variance[tested] = np.where(np.minimum(ahead, behind) > 0, np.maximum(ahead, behind), np.inf)
    return _scale_squares(cells, 1 / (np.float32(_DISCOUNT) * variance)).ravel()


@kernel
def _scale_squares(cells: Floats, scales: Floats) -> Floats:
    """Return the larger square of each two samples, times its cell's scale."""
    score = np.empty((len(cells), cells.shape[1] // STRIDE), np.float32)
    for index in range(len(cells)):
        for i in range(score.shape[1]):
            even, odd = cells[index, 2 * i] ** 2, cells[index, 2 * i + 1] ** 2
            score[index, i] = (even if even > odd else odd) * scales[index]
    return score


@kernel
def _find_moving_medians(values: Floats, length: int) -> Floats:
    """Return the upper median of each `length` consecutive values, leaving out NaN. It is zero
    where too few are left.

    Ranks are counted rather than sorted, so that the innermost loop runs over all the windows and
    is vectorised.
    """
    size = max(len(values) - length + 1, 0)
    medians, known = np.zeros(size, np.float32), np.zeros(size, np.float32)
    below = np.empty(size, np.float32)
    for shift in range(length):
        value = values[shift:]
        for i in range(size):
            known[i] += np.float32(not np.isnan(value[i]))
    for shift in range(length):
        value = values[shift:]
        for i in range(size):
            below[i] = 0
        for other_shift in range(length):
            other = values[other_shift:]
            for i in range(size):
                below[i] += np.float32(other[i] < value[i])
        for i in range(size):
            is_in_lower_half = (below[i] + below[i] <= known[i]) & (known[i] >= _MIN_CELLS)
            medians[i] = value[i] if is_in_lower_half & (value[i] > medians[i]) else medians[i]
    return medians
