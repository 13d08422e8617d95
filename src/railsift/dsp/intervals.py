"""Proportions and rates of counts, with their 95% confidence intervals."""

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
    """Estimate `count / total`, with Wilson's score interval (1927).

        (k + z^2 / 2 +- z sqrt(k (n - k) / n + z^2 / 4)) / (n + z^2)

    Unlike the normal approximation, it stays within 0 to 1 and is useful for small counts.
    """
    if not total:
        return Estimate(np.nan, 0.0, 1.0)
    z = Z95
    middle, half_width = count + z * z / 2, z * (count * (total - count) / total + z * z / 4) ** 0.5
    low, high = ((middle + side * half_width) / (total + z * z) for side in (-1, 1))
    return Estimate(count / total, low if count else 0.0, high if count < total else 1.0)


def rate(count: int, exposure: float) -> Estimate:
    """Estimate `count / exposure`, with the exact Poisson interval (Garwood, 1936).

    Its ends are quantiles of the gamma distributions of shape `count` and `count + 1`.
    """
    from scipy.special import gammaincinv

    low = gammaincinv(count, _TAIL) if count else 0.0
    return Estimate(*(float(n / exposure) for n in (count, low, gammaincinv(count + 1, 1 - _TAIL))))
