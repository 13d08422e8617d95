"""Averages that pass over NaN. NumPy's own warn where all is NaN, and its median is slow."""

import numpy as np

from railsift.core.arrays import Floats


def mean_of_known(values: Floats, axis: int) -> Floats:
    """The mean of the values that are not NaN; NaN where there is none."""
    count = np.count_nonzero(~np.isnan(values), axis=axis)
    return np.asarray(np.nansum(values, axis=axis) / np.where(count > 0, count, np.nan))


def median_of_known(values: Floats, axis: int) -> Floats:
    """The median of the values that are not NaN; NaN where there is none.

    >>> median_of_known(np.array([[4, np.nan, 1, 9], [np.nan] * 4]), axis=1)
    array([ 4., nan])
    """
    ranked = np.sort(values, axis=axis)  # NaN sorts last.
    count = np.count_nonzero(~np.isnan(ranked), axis=axis, keepdims=True)
    low, high = (np.take_along_axis(ranked, n // 2, axis) for n in (count - 1, count))
    return np.asarray((low + high).squeeze(axis) / 2)
