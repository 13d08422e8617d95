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
    return _normalise_by_median(signal, usable, round(CELL_M / step_m))


@kernel
def _normalise_by_median(signal: Floats, usable: Mask, cell: int) -> Floats:
    """Divide the squared signal by the greatest of three windows' median powers.

    Taking the greatest keeps the edge of a loud stretch from being scored against the quiet track
    beside it.
    """
    cells = len(signal) // cell
    power = np.empty(cells, np.float32)
    for index in range(cells):
        values, is_usable = signal[index * cell :], usable[index * cell :]
        total, count = np.float32(0), 0
        for i in range(cell):
            total += values[i] * values[i]
            count += is_usable[i]
        power[index] = total / cell if count == cell else np.nan
    score = np.zeros(len(signal) // STRIDE, np.float32)
    for index in range(_CELLS_BEHIND[0], cells - CELLS_AHEAD):
        ahead = _find_median(power[index + 1 : index + 1 + CELLS_AHEAD])
        behind = 0.0
        for count in _CELLS_BEHIND:
            behind = max(behind, _find_median(power[index - count : index]))
        variance = max(ahead, behind)
        # Beside a gap only one side is known, which is too uncertain to score against.
        if min(ahead, behind) > 0:
            values, out = signal[index * cell :], score[index * cell // STRIDE :]
            for i in range(cell // STRIDE):
                out[i] = max(values[2 * i] ** 2, values[2 * i + 1] ** 2) / np.float32(
                    _DISCOUNT * variance
                )
    return score


@kernel
def _find_median(values: Floats) -> float:
    """Return the upper median of the values that are not NaN, or zero if they are too few.

    Ranks are counted rather than sorted, which vectorises and is quick for so few values.
    """
    count = 0
    for value in values:
        count += not np.isnan(value)
    median = 0.0
    for value in values if count >= _MIN_CELLS else values[:0]:
        below = 0
        for i in range(len(values)):
            below += values[i] < value
        if below <= count // 2 and value > median:
            median = value
    return median
