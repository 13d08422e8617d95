"""Bayes' rule over a fixed set of candidate curves, under correlated Gaussian errors.

A measured spectrum y, in dB, is one candidate curve c plus an error of covariance C. Each
candidate then has the weight

    prior * exp(-(y - c)' C^-1 (y - c) / 2).

Unlike a search for the best parameters, this cannot fail to converge, and the spread of the
weighted candidates is the error of the fit.
"""

from typing import NamedTuple

import numpy as np

from railsift.core.arrays import Floats, Mask
from railsift.core.kernels import kernel

_NEGLIGIBLE = 12.0
"""A candidate whose chi-square exceeds the best one's by this has a 400th of its weight."""
_MOST_ROWS = 150
_CHUNK = 512
"""So many candidates fit in the processor's first cache."""


class Candidates(NamedTuple):
    """Curves over the bands: candidate `n` is `mean + scores[:, n] @ components`."""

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
    mean = curves.mean(axis=0)
    centred = (curves - mean) * used
    components = np.linalg.eigh(centred.T @ centred)[1][:, : -count - 1 : -1].T
    penalty = np.zeros(len(curves)) if penalty is None else penalty
    parts = (mean, components, components @ centred.T, penalty)
    return Candidates(*(np.ascontiguousarray(part, np.float32) for part in parts))


def posterior_means(
    spectra_db: Floats, errors: Errors, candidates: Candidates, properties: Floats
) -> tuple[Floats, Floats, Floats]:
    """For each spectrum: the weighted mean of the rows of `properties`, the misfit, and the pull.

    NaN bands are left out. The misfit is the best candidate's chi-square for each band used, and
    is near one or below where the model holds. The pull is C^-1 (y - c) for the mean candidate. If
    a part K of C is one source of error, then K times the pull is the best estimate of that error.
    """
    means = np.zeros((len(spectra_db), properties.shape[1]), np.float32)
    misfits = np.empty(len(spectra_db), np.float32)
    pulls = np.zeros_like(spectra_db)
    _weigh(spectra_db, tuple(errors), tuple(candidates), properties, (means, misfits, pulls))
    return means, misfits, pulls


@kernel
def _weigh(
    spectra_db: Floats,
    errors: tuple[Floats, ...],
    candidates: tuple[Floats, ...],
    properties: Floats,
    outputs: tuple[Floats, ...],
) -> None:
    means, misfits, pulls = outputs
    shared, patterns, variance = errors
    mean, components, scores, penalty = candidates
    rank, count = scores.shape
    chi_square, products = np.empty(count, np.float32), np.empty((rank + 1, rank + 1), np.float32)
    for row, spectrum in enumerate(spectra_db):
        used = np.flatnonzero(~np.isnan(spectrum))
        size = len(used)
        # The covariance stands above the components and the data, so that one Cholesky
        # elimination both factors it and whitens them.
        table = np.empty((size + rank + 1, size))
        for i, band in enumerate(used):
            for j in range(i + 1):
                total = shared[band, used[j]]
                for pattern in range(patterns.shape[1]):
                    total += patterns[row, pattern, band] * patterns[row, pattern, used[j]]
                table[i, j] = total
            table[i, i] += variance[row, band]
            for component in range(rank):
                table[size + component, i] = components[component, band]
            table[size + rank, i] = spectrum[band] - mean[band]
        _eliminate(table)
        white = table[size:]

        for a in range(rank + 1):
            for b in range(a + 1):
                products[a, b] = _dot(white, a, b, size)
        _expand_squares(products, scores, penalty, chi_square)
        least, mean_scores = _average(chi_square, properties, scores, means[row])
        misfits[row] = (least + products[rank, rank]) / max(size, 1)
        # Back substitution, from the whitened residual.
        for i in range(size - 1, -1, -1):
            for component in range(rank):
                white[rank, i] -= mean_scores[component] * white[component, i]
            for j in range(i + 1, size):
                white[rank, i] -= table[j, i] * white[rank, j]
            white[rank, i] /= table[i, i]
            pulls[row, used[i]] = white[rank, i]


@kernel
def _expand_squares(products: Floats, scores: Floats, penalty: Floats, chi_square: Floats) -> None:
    """Each candidate's chi-square, less the data's own square, from the whitened products."""
    rank, count = scores.shape
    term = np.empty(_CHUNK, np.float32)
    for first in range(0, count, _CHUNK):
        start, length = np.uint64(first), np.uint64(min(_CHUNK, count - first))
        for n in range(length):
            chi_square[start + n] = penalty[start + n]
        for a in range(rank):
            linear, square = np.float32(-2) * products[rank, a], products[a, a]
            for n in range(length):
                term[n] = linear + square * scores[a, start + n]
            for b in range(a):
                product = np.float32(2) * products[a, b]
                for n in range(length):
                    term[n] += product * scores[b, start + n]
            for n in range(length):
                chi_square[start + n] += term[n] * scores[a, start + n]


@kernel
def _average(
    chi_square: Floats, properties: Floats, scores: Floats, mean: Floats
) -> tuple[float, Floats]:
    """Add the mean of the properties to `mean`. Return the least chi-square and the mean scores.

    Light candidates pass their weight on until it is worth a row (systematic resampling).
    """
    best = np.float32(np.inf)
    for value in chi_square:
        if value < best:
            best = value
    likely = np.flatnonzero(chi_square < best + np.float32(_NEGLIGIBLE))
    weights = np.exp((best - chi_square[likely]) / np.float32(2))
    weights /= weights.sum()
    carried, mean_scores = np.float32(0), np.zeros(len(scores), np.float32)
    for i, n in enumerate(likely):
        carried += weights[i]
        if carried * _MOST_ROWS > 1 or i == len(likely) - 1:
            for column in range(len(mean)):
                mean[column] += carried * properties[n, column]
            for component in range(len(scores)):
                mean_scores[component] += carried * scores[component, n]
            carried = np.float32(0)
    return float(best), mean_scores


@kernel
def _eliminate(table: Floats) -> None:
    """Turn the top square into its Cholesky factor L, and each row x below it into L^-1 x."""
    for j in range(table.shape[1]):
        table[j, j] = np.sqrt(table[j, j] - _dot(table, j, j, j))
        scale = 1 / table[j, j]
        for i in range(j + 1, len(table)):
            table[i, j] = (table[i, j] - _dot(table, i, j, j)) * scale


@kernel
def _dot(table: Floats, a: int, b: int, length: int) -> float:
    total = 0.0
    for i in range(length):
        total += table[a, i] * table[b, i]
    return total
