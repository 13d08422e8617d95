"""Bayes' rule over a fixed set of candidate curves, under correlated Gaussian errors.

A measured spectrum y, in dB, is one candidate curve c plus an error of covariance C. Each
candidate then has the weight

    prior * exp(-(y - c)' C^-1 (y - c) / 2).

Unlike a search for the best parameters, this cannot fail to converge, and the spread of the
weighted candidates is the error of the fit.
"""

from typing import NamedTuple

import numpy as np

from railsift.core.arrays import Floats, Ints, Mask
from railsift.core.kernels import kernel, subroutine

_NEGLIGIBLE = 12.0
"""A candidate whose chi-square exceeds the best one's by this has a 400th of its weight."""
_MOST_ROWS = 100
_ROW = 64
"""Rows are padded to this length, which the processor's vector instructions fill exactly."""
_UNKNOWN_DB2 = 1e6
"""A band is left out by giving it this variance."""


class Candidates(NamedTuple):
    """Curves over the bands: candidate `n` is `mean + scores[:, n] @ components`."""

    bands: Ints
    """Those that are fitted. `mean` and `components` have a column for each."""
    mean: Floats
    components: Floats
    scores: Floats
    penalty: Floats
    """Minus twice the logarithm of each candidate's prior weight."""


class Errors(NamedTuple):
    """For each spectrum, the covariance `shared + patterns' patterns + diag(variance)`."""

    shared: Floats
    patterns: Floats
    variance: Floats


def compress(curves: Floats, used: Mask, count: int, penalty: Floats | None = None) -> Candidates:
    """The curves by their first `count` principal components over the `used` bands."""
    mean = curves[:, used].mean(axis=0)
    centred = curves[:, used] - mean
    components = np.linalg.eigh(centred.T @ centred)[1][:, : -count - 1 : -1].T
    penalty = np.zeros(len(curves)) if penalty is None else penalty
    parts = (mean, components, components @ centred.T, penalty)
    return Candidates(np.flatnonzero(used), *(np.ascontiguousarray(p, np.float32) for p in parts))


def posterior_means(
    spectra_db: Floats, errors: Errors, candidates: Candidates, properties: Floats
) -> tuple[Floats, Floats, Floats]:
    """For each spectrum: the weighted mean of the rows of `properties`, the misfit, and the pull.

    NaN bands are left out. The misfit is the best candidate's chi-square for each band used, and
    is near one or below where the model holds. The pull is C^-1 (y - c) for the mean candidate. If
    a part K of C is one source of error, then K times the pull is the best estimate of that error.
    """
    bands, count = candidates.bands, len(spectra_db)
    departures = spectra_db[:, bands] - candidates.mean
    is_unknown = np.isnan(departures)
    variance = np.where(is_unknown, np.float32(_UNKNOWN_DB2), errors.variance[:, bands])
    departures[is_unknown] = 0
    # The covariance is bordered by the components. The data join the border in the kernel.
    size, rank = len(bands), len(candidates.components)
    shared = np.zeros((size + rank + 1, _ROW), np.float32)
    shared[:size, :size] = errors.shared[bands][:, bands]
    shared[size:-1, :size] = candidates.components
    shared[:size, size : size + rank] = candidates.components.T
    patterns = np.zeros((*errors.patterns.shape[:2], _ROW), np.float32)
    patterns[:, :, :size] = errors.patterns[:, :, bands]
    solved = _solve(shared, patterns, *map(np.ascontiguousarray, (variance, departures)))

    means = np.zeros((count, properties.shape[1]), np.float32)
    least, pulls = np.empty(count, np.float32), np.zeros(spectra_db.shape, np.float32)
    _weigh(solved, candidates.scores, candidates.penalty, properties, means, least)
    pulls[:, bands] = solved[:, :size, rank]
    return means, least / np.maximum(size - is_unknown.sum(axis=1), 1), pulls


@kernel
def _solve(shared: Floats, patterns: Floats, variance: Floats, departures: Floats) -> Floats:
    """For each spectrum, C^-1 B above -B' C^-1 B, where B has the components and then the data.

    Gauss-Jordan elimination of the bordered matrix [[C, B], [B', 0]] gives both at once.
    """
    (order, width), size = shared.shape, variance.shape[1]
    solved = np.empty((len(variance), order, order - size), np.float32)
    table, source = np.empty((order, width), np.float32), np.empty(width, np.float32)
    for row in range(len(variance)):
        for i in range(order):
            for j in range(width):
                table[i, j] = shared[i, j]
        for i in range(size):
            for pattern in range(patterns.shape[1]):
                factor = patterns[row, pattern, i]
                for j in range(width):
                    table[i, j] += factor * patterns[row, pattern, j]
            table[i, i] += variance[row, i]
            table[i, order - 1] = table[order - 1, i] = departures[row, i]
        for pivot in range(size):
            scale = np.float32(1) / table[pivot, pivot]
            for j in range(width):
                source[j] = scale * table[pivot, j]
            for i in range(order):
                factor = table[i, pivot]
                for j in range(width):
                    table[i, j] -= factor * source[j]
            for j in range(width):
                table[pivot, j] = source[j]
        for i in range(order):
            for j in range(order - size):
                solved[row, i, j] = table[i, size + j]
    return solved


@kernel
def _weigh(
    solved: Floats,
    scores: Floats,
    penalty: Floats,
    properties: Floats,
    means: Floats,
    least: Floats,
) -> None:
    """Fill in `means` and the `least` chi-square, and turn the last column of C^-1 B into the pull.

    Light candidates pass their weight on until it is worth a row (systematic resampling).
    """
    rank, count = scores.shape
    size, chi_square = solved.shape[1] - rank - 1, np.empty(count, np.float32)
    term, likely = np.empty(count, np.float32), np.empty(count, np.uint32)
    mean_scores = np.empty(rank, np.float32)
    for row in range(len(solved)):
        own, mean = solved[row], means[row]
        _expand_squares(own[size:], scores, penalty, chi_square, term)
        best, found, total = np.float32(3e38), 0, np.float32(0)
        for n in range(count):
            best = chi_square[n] if chi_square[n] < best else best
        for n in range(count):
            likely[found] = n
            found += chi_square[n] < best + np.float32(_NEGLIGIBLE)
        for i in range(found):
            term[i] = np.exp((best - chi_square[likely[i]]) * np.float32(0.5))
            total += term[i]
        least[row], carried = best - own[size + rank, rank], np.float32(0)
        for component in range(rank):
            mean_scores[component] = 0
        for i in range(found):
            carried += term[i] / total
            if carried * _MOST_ROWS > 1 or i == found - 1:
                chosen = properties[likely[i]]
                for column in range(len(mean)):
                    mean[column] += carried * chosen[column]
                for component in range(rank):
                    mean_scores[component] += carried * scores[component, likely[i]]
                carried = np.float32(0)
        for band in range(size):
            for component in range(rank):
                own[band, rank] -= mean_scores[component] * own[band, component]


@subroutine
def _expand_squares(
    negated: Floats, scores: Floats, penalty: Floats, chi_square: Floats, term: Floats
) -> None:
    """Each candidate's chi-square, less the data's own square, from -B' C^-1 B."""
    rank, count = scores.shape
    for n in range(count):
        chi_square[n] = penalty[n]
    for a in range(rank):
        own, linear, square = scores[a], np.float32(2) * negated[rank, a], negated[a, a]
        for n in range(count):
            term[n] = linear - square * own[n]
        for b in range(a):
            other, product = scores[b], np.float32(2) * negated[a, b]
            for n in range(count):
                term[n] -= product * other[n]
        for n in range(count):
            chi_square[n] += term[n] * own[n]
