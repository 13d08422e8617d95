"""When a growing site will reach a limit of depth, and within what range.

A few runs cannot tell whether a defect grows by equal steps or by equal factors. So the forecast
draws from both, and from all between. With today's depth d and relative rate r, the depth follows

    d(t) = d (1 + q r t)^(1 / q),    and reaches the limit L at    t = ((L / d)^q - 1) / (q r).

The exponent q is 1 for linear growth, and tends to 0 for exponential. The fitted slope b holds for
the middle of the window, a time m ago. So r = b / (1 + q b m), and the fitted depth is too high by
the factor exp(q (b m)^2 / 3). Each draw also takes the errors of the fit, and the error in scale
that every run shares.
"""

from functools import cache

import numpy as np
from scipy.special import ndtri

from railsift.core.arrays import Floats, Ints
from railsift.line.growth.regression import Growth

_QUANTILES = (0.5, 0.05, 0.95)
_DRAWS = 200
_FURTHEST_MONTHS = 240
"""A later date says no more than that the site may never reach its limit."""


def forecast_months(growth: Growth, rows: Ints, limit_mm: Floats, scale_error: Floats) -> Floats:
    """Rows of the likeliest, earliest and latest time, in months from the newest run.

    The range is a 90% interval. A time is 0 if the limit may be reached already, and NaN if never.
    """
    slope_z, size_z, scale_z, exponent = _draw()
    fit = {name: values[rows, None] for name, values in vars(growth).items()}
    slope = fit["slope"] + fit["slope_se"] * slope_z
    size_z = fit["correlation"] * slope_z + np.sqrt(1 - fit["correlation"] ** 2) * size_z
    bend = np.maximum(slope, 0) * fit["span"] / 2
    log_depth = (
        fit["log_size"] + fit["log_size_se"] * size_z - exponent * np.minimum(bend, 1) ** 2 / 3
    )
    log_depth += scale_error[:, None] * scale_z
    rate = np.maximum(slope, 1e-9) / (1 + exponent * bend)
    months = np.expm1(exponent * (np.log(limit_mm)[:, None] - log_depth)) / (exponent * rate)
    months = np.quantile(np.maximum(months, 0), _QUANTILES, axis=1)
    return np.where(months < _FURTHEST_MONTHS, months, np.nan)


@cache
def _draw() -> tuple[Floats, ...]:
    """Three normal variables and a uniform one, as a Latin hypercube that is always the same."""
    shares = np.tile((np.arange(_DRAWS) + 0.5) / _DRAWS, (4, 1))
    shares = np.random.default_rng(0).permuted(shares, axis=1)
    return (*ndtri(shares[:3]), shares[3])
