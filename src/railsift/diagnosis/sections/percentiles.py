"""A section's 99.85 percentile of any signal, exactly, from the few largest values of each cell."""

import numpy as np

from railsift.core.arrays import Floats

_TAIL_SHARE = 0.0015
"""UIC 518 and EN 14363 take the 0.15 and 99.85 percentiles as a section's extremes."""


def keep_largest(values: Floats, cells_a_section: int) -> Floats:
    """Cut values by cell, wheel and sample down to those that `upper_percentile` can need.

    The last value of each row is its number of samples. A row with any NaN becomes all NaN.
    """
    samples = values.shape[2]
    needed = int(_TAIL_SHARE * (cells_a_section * samples - 1)) + 2
    ranked = np.sort(values, axis=2)[..., -needed:]
    kept = np.concatenate([ranked, np.full_like(ranked[..., :1], samples)], axis=2)
    kept[np.isnan(ranked[..., -1])] = np.nan
    return kept


def upper_percentile(largest: Floats, cells_a_section: int) -> Floats:
    """The 99.85 percentile of each section, on the wheel where it is highest.

    It is interpolated between ranks, as `numpy.percentile` does. A wheel counts only where it has
    more than half of the section's cells.
    """
    by_wheel = largest.reshape(-1, cells_a_section, *largest.shape[1:]).swapaxes(1, 2)
    counts = by_wheel[..., -1]
    falling = -np.sort(-by_wheel[..., :-1].reshape(*counts.shape[:2], -1), axis=2)
    rank = _TAIL_SHARE * np.maximum(np.nansum(counts, axis=2, dtype=float) - 1, 0)
    above, below = np.moveaxis(
        np.take_along_axis(falling, rank.astype(int)[..., None] + np.arange(2), axis=2), 2, 0
    )
    percentile = above + (rank % 1) * (below - above)
    percentile[2 * np.count_nonzero(counts > 0, axis=2) <= cells_a_section] = np.nan
    return np.asarray(np.fmax.reduce(percentile, axis=1))
