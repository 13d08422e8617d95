"""Vectorised distance kernels: the SVM's sum of Gaussians, and LOF's nearest-neighbour search.

Both hold a block of `LANES` rows feature by feature, with one row in each SIMD lane, and measure it
against one point at a time. They square differences directly. The usual expansion |a|^2 - 2 a.b +
|b|^2 would lose rows far from the origin to float32 rounding.
"""

import numpy as np

from railsift.core.arrays import Floats, Ints
from railsift.core.kernels import kernel, subroutine

LANES = 128
GROUP = 8
"""One pass adds this many features. Points and blocks are padded with zeros to a multiple of it."""

_ZERO = np.float32(0)
_MIN_EXPONENT = np.float32(-60)
"""Terms under 2 to this power are negligible, and are held there to avoid slow subnormals."""
# The Taylor series of 2 ** x, highest order first: good to 1e-8 within half a unit of zero.
_EXP2_SERIES = tuple(np.cumprod([1, *(np.log(2) / np.arange(1, 8))]).astype(np.float32)[::-1])
# Cells are searched in sweeps, out to these shares of the squared distance to the farthest
# neighbour so far. Near cells shrink that distance, so that most far cells are never searched.
_SWEEPS = (np.float32(0.1), np.float32(0.35), np.float32(1.0001))


def padded(rows: Floats) -> Floats:
    """Return the rows as float32, padded with zeros to whole groups of features."""
    wide = np.zeros((len(rows), rows.shape[1] + -rows.shape[1] % GROUP), np.float32)
    wide[:, : rows.shape[1]] = rows
    return wide


@kernel
def aligned_zeros(size: int) -> Floats:
    """Return float32 zeros aligned to a cache line, since a vector across two loads slowly."""
    spare = np.zeros(size + 16, np.float32)
    skip = (64 - np.int64(spare.ctypes.data) % 64) // 4
    return spare[skip : skip + size]


@subroutine
def _load_group(rows: Floats, row: int, f: int) -> tuple[np.float32, ...]:
    """Return features `f` to `f + GROUP` of a row as a tuple, so that they stay in registers."""
    low = rows[row, f], rows[row, f + 1], rows[row, f + 2], rows[row, f + 3]
    return (*low, rows[row, f + 4], rows[row, f + 5], rows[row, f + 6], rows[row, f + 7])


@subroutine
def _sum_squares(block: Floats, at: int, group: tuple[np.float32, ...]) -> np.float32:
    """Return the squared distance over one group of features, for the lane that starts at `at`."""
    total = _ZERO
    for place, value in enumerate(group):
        offset = block[np.uint64(at + place * LANES)] - value
        total += offset * offset
    return total


@subroutine
def _exp2(power: np.float32) -> np.float32:
    """Return `2 ** power` for a power from -126 to 0, in plain arithmetic so that it vectorises.

    The fraction goes through a series, and the whole part straight into the float's exponent bits.
    """
    whole = np.int32(power - np.float32(0.5))
    rest, series = power - np.float32(whole), _ZERO
    for term in _EXP2_SERIES:
        series = series * rest + term
    return series * np.int32((whole + 127) << 23).view(np.float32)


@kernel
def gaussian_sums(
    columns: Floats, points: Floats, weights: Floats, gamma: float
) -> tuple[Floats, Floats]:
    """For each column x, compute `sum(weights[i] * exp(-gamma * |x - points[i]|^2))`.

    It returns two arrays, d and s, such that the sum is `exp(-gamma * d) * s`, where d is the
    squared distance to the nearest point. As in the log-sum-exp trick, s then cannot underflow
    however far out x lies.
    """
    features, windows = columns.shape
    rate = np.float32(gamma / np.log(2))
    nearest_squares, sums = np.empty(windows, np.float32), np.empty(windows, np.float32)
    block, squares = aligned_zeros(points.shape[1] * LANES), aligned_zeros(len(points) * LANES)
    nearest, total = aligned_zeros(LANES), aligned_zeros(LANES)
    for first in range(0, windows, LANES):
        used = min(LANES, windows - first)
        for feature in range(features):
            for lane in range(used):
                block[feature * LANES + lane] = columns[feature, np.uint64(first + lane)]
        for lane in range(LANES):
            nearest[lane], total[lane] = np.inf, 0
        for point in range(len(points)):
            offset = point * LANES
            for index in range(points.shape[1] // GROUP):
                group, start = _load_group(points, point, index * GROUP), index * GROUP * LANES
                for lane in range(LANES):
                    so_far = squares[np.uint64(offset + lane)] if index else _ZERO
                    squares[np.uint64(offset + lane)] = so_far + _sum_squares(
                        block, start + lane, group
                    )
            for lane in range(LANES):
                nearest[lane] = min(nearest[lane], squares[np.uint64(offset + lane)])
        for point in range(len(points)):
            weight, offset = weights[point], point * LANES
            for lane in range(LANES):
                power = rate * (nearest[lane] - squares[np.uint64(offset + lane)])
                total[lane] += weight * _exp2(max(power, _MIN_EXPONENT))
        for lane in range(used):
            window = np.uint64(first + lane)
            nearest_squares[window], sums[window] = nearest[lane], total[lane]
    return nearest_squares, sums


@kernel
def rotate(rows: Floats, axes: Floats) -> Floats:
    """Return `rows @ axes`. Unlike BLAS, it rounds a row alike whatever batch the row is in."""
    rotated = np.zeros((len(rows), axes.shape[1]), np.float32)
    for row in range(len(rows)):
        for axis in range(axes.shape[1]):
            total = 0.0
            for feature in range(len(axes)):
                total += np.float64(rows[row, feature]) * axes[feature, axis]
            rotated[row, axis] = total
    return rotated


@subroutine
def _search_cell(
    cells: Floats,
    cell: int,
    queries: Floats,
    query: int,
    squares: Floats,
    best: Floats,
    indices: Ints,
) -> None:
    """Merge a cell's rows into the query's sorted squared distances `best` and row `indices`.

    A partial distance can only grow, so the cell is dropped once no row is still within the limit.
    """
    last = best.shape[1] - 1
    limit = best[query, last]
    for index in range(queries.shape[1] // GROUP):
        group = _load_group(queries, query, index * GROUP)
        start = (cell * queries.shape[1] + index * GROUP) * LANES
        within = False
        for lane in range(LANES):
            square = (squares[lane] if index else _ZERO) + _sum_squares(cells, start + lane, group)
            squares[lane] = square
            within |= square < limit
        if not within:
            return
    for lane in range(LANES):
        square = squares[lane]
        if square < limit:
            place = last
            while place > 0 and best[query, place - 1] > square:
                best[query, place] = best[query, place - 1]
                indices[query, place] = indices[query, place - 1]
                place -= 1
            best[query, place], indices[query, place] = square, cell * LANES + lane
            limit = best[query, last]


@kernel
def nearest_rows(
    queries: Floats, cells: Floats, low: Floats, high: Floats, count: int
) -> tuple[Floats, Ints]:
    """Find each query's `count` nearest rows. Return their squared distances and indices, nearest
    first.

    `cells` is the flattened (cells, features, `LANES`) array of rows. `low` and `high`, shaped
    (leading features, cells), are the corners of the cells' bounding boxes. The distance to a box
    is a lower bound for all its rows, so skipping far boxes leaves the search exact.
    """
    best = np.full((len(queries), count), np.inf, np.float32)
    indices = np.zeros((len(queries), count), np.int32)
    squares = aligned_zeros(LANES)
    box_squares = np.empty(low.shape[1], np.float32)
    for query in range(len(queries)):
        for cell in range(len(box_squares)):
            box_squares[cell] = 0
        for feature in range(len(low)):
            value = queries[query, feature]
            for cell in range(len(box_squares)):
                below, above = low[feature, cell] - value, value - high[feature, cell]
                gap = below if below > above else above
                box_squares[cell] += gap * gap if gap > 0 else _ZERO
        nearest_cell = int(np.argmin(box_squares))
        _search_cell(cells, nearest_cell, queries, query, squares, best, indices)
        box_squares[nearest_cell] = np.inf
        for share in _SWEEPS:
            for cell in range(len(box_squares)):
                if box_squares[cell] < share * best[query, count - 1]:
                    _search_cell(cells, cell, queries, query, squares, best, indices)
                    box_squares[cell] = np.inf
    return best, indices
