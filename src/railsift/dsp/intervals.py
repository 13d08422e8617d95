"""Shares and rates of counts, with their 95% intervals."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

_TAIL = 0.025
Z95 = NormalDist().inv_cdf(1 - _TAIL)


class Estimate(NamedTuple):
    """A value with its 95% interval. The value is NaN when there was nothing to count."""

    value: float
    low: float
    high: float


def proportion(count: int, total: int) -> Estimate:
    """Wilson's interval."""
    if not total:
        return Estimate(np.nan, 0.0, 1.0)
    z = Z95
    middle, reach = count + z * z / 2, z * (count * (total - count) / total + z * z / 4) ** 0.5
    low, high = ((middle + side * reach) / (total + z * z) for side in (-1, 1))
    return Estimate(count / total, low if count else 0.0, high if count < total else 1.0)


def rate(count: int, exposure: float) -> Estimate:
    """The exact interval of a Poisson count."""
    from scipy.special import gammaincinv

    low = gammaincinv(count, _TAIL) if count else 0.0
    return Estimate(*(float(n / exposure) for n in (count, low, gammaincinv(count + 1, 1 - _TAIL))))
