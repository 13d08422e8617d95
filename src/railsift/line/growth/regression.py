"""The slope of each site's log size in time, with all else that changed between its runs.

For each site this is a Bayesian linear regression over the columns of its history:

    ln(size) = a + b t + sum_k p_k x_k + u_vehicle + noise.

The time t counts from the newest run. Each covariate x_k, such as the log of speed, counts from the
site's newest reading, so that exp(a) is today's size as that run's vehicle would measure it. Each
power p_k has a normal prior, and so has the offset u of every other vehicle. Where a covariate or
the vehicle changed along with time, the fit cannot tell them apart. The error of b then widens,
rather than b being wrong.

The noise is as stated, times a factor s^2 that is estimated. Its prior is the line's typical value
with 4 degrees of freedom, which makes b / se(b) a Student's t (Gelman and others, "Bayesian Data
Analysis", chapter 14).

Growth may start or stop, so the fit is repeated on the newest 3, 6, 12 ... columns. Each site takes
the longest window whose slope agrees with that of every shorter one, which is Lepski's method.
"""

from dataclasses import dataclass, fields

import numpy as np

from railsift.core.arrays import Floats, Ints, Mask

_PRIOR_FREEDOM = 4
_SHORTEST_WINDOW = 3
_WINDOW_SIGMAS = 3.5
"""Slopes disagree beyond this many standard errors of the shorter window's."""
_LEAST_SCATTER = 0.3
"""However well a line's runs agree, the variance is taken as at least this share of the stated."""
_DRIFT = 0.02
"""The standard error that slow drifts, as of temperature, leave in the growth over a window."""
_FLAT_PRIOR = 1e-6


@dataclass(frozen=True)
class Series:
    """Arrays by site and column."""

    log_size: Floats
    """NaN where the column does not count."""
    sd: Floats
    time: Floats
    covariates: Floats
    """With a last axis for the covariates. NaN counts as no change."""
    powers: Floats
    """The prior's means and then its standard deviations, each by site and covariate."""
    vehicles: Ints
    """One for each column."""
    vehicle_sd: float
    typical: Mask
    """The sites from which the line's typical noise is estimated."""
    unrelated: Mask
    """The sites whose noise has other causes, so that its prior is as stated."""


@dataclass(frozen=True)
class Growth:
    """One value for each site; NaN where its readings give no slope."""

    slope: Floats
    slope_se: Floats
    log_size: Floats
    log_size_se: Floats
    correlation: Floats
    """Of the errors in those two."""
    span: Floats
    """From the window's first reading to its last."""
    count: Floats
    """Of the columns in the window that have a reading."""
    freedom: Floats
    scatter: Floats
    """The site's own estimate of s^2."""


def fit_growth(series: Series, typical_scatter: float = np.nan) -> tuple[Growth, float]:
    """The fit, and the line's typical s^2. That is estimated here unless it is given."""
    used, count = ~np.isnan(series.log_size), series.log_size.shape[1]
    newest = count - 1 - used[:, ::-1].argmax(axis=1)
    covariates = series.covariates - series.covariates[np.arange(len(used)), newest][:, None]
    covariates, time = np.nan_to_num(covariates), np.nan_to_num(series.time)
    # With the priors' means taken out and the covariates scaled, every power's prior is N(0, 1).
    target = series.log_size - np.einsum("sck,sk->sc", covariates, series.powers[0])
    scaled = covariates * series.powers[1][:, None]
    design = np.dstack([np.ones_like(time), time, scaled, np.nan_to_num(target)])
    weight = np.where(used, series.sd**-2.0, 0)
    is_other = series.vehicles != series.vehicles[newest][:, None]

    lengths = [_SHORTEST_WINDOW]
    while 1.5 * lengths[-1] <= count:
        lengths.append(2 * lengths[-1])
    lengths[-1] = count
    windows = [
        _solve(design[:, -n:], weight[:, -n:], series, series.vehicles[-n:], is_other[:, -n:])
        for n in lengths
    ]
    if np.isnan(typical_scatter):
        typical_scatter = _estimate_scatter(windows[-1], series.typical)
    line_scatter = np.where(series.unrelated, 1, typical_scatter)
    chosen = np.zeros(len(used), int)
    for longer in range(1, len(windows)):
        agrees = chosen == longer - 1
        for shorter in windows[:longer]:
            allowed = _WINDOW_SIGMAS * shorter.slope_se * np.sqrt(np.maximum(line_scatter, 1))
            agrees &= ~(np.abs(windows[longer].slope - shorter.slope) > allowed)
        chosen[agrees] = longer
    best = {
        field.name: np.choose(chosen, [getattr(window, field.name) for window in windows])
        for field in fields(Growth)
    }
    freedom = best["freedom"] + _PRIOR_FREEDOM
    scatter = (_PRIOR_FREEDOM * line_scatter + best["freedom"] * best["scatter"]) / freedom
    # The priors' share of the error does not shrink with the noise, so only part of s^2 < 1 counts.
    scatter = np.maximum(scatter, (1 + scatter) / 2)
    best["slope_se"] = np.sqrt(scatter * best["slope_se"] ** 2 + (_DRIFT / best["span"]) ** 2)
    best["log_size_se"] *= np.sqrt(scatter)
    return Growth(**best | {"freedom": freedom}), typical_scatter


def _solve(design: Floats, weight: Floats, series: Series, vehicles: Ints, other: Floats) -> Growth:
    """Solve the normal equations. The last column of `design` is the target."""
    weighted = design * weight[..., None]
    products = weighted.transpose(0, 2, 1) @ design
    # Each vehicle's offset is integrated out by the Sherman-Morrison formula.
    for vehicle in np.unique(vehicles):
        own = vehicles == vehicle
        totals = weighted[:, own].sum(axis=1)
        shrink = other[:, own.argmax()] / (totals[:, 0] + series.vehicle_sd**-2)
        products -= (shrink[:, None] * totals)[:, :, None] * totals[:, None]
    prior = np.ones(design.shape[2] - 1)
    prior[:2] = _FLAT_PRIOR
    covariance = np.linalg.inv(products[:, :-1, :-1] + np.diag(prior))
    estimate = np.einsum("sij,sj->si", covariance, products[:, :-1, -1])
    chi_squared = products[:, -1, -1] - (estimate * products[:, :-1, -1]).sum(axis=1)

    used, time = weight > 0, design[..., 1]
    span = np.where(used, time, -np.inf).max(axis=1) - np.where(used, time, np.inf).min(axis=1)
    blank = np.where(span > 0, 1, np.nan)
    freedom = np.maximum(used.sum(axis=1) - 2, 0)
    size_se, slope_se = np.sqrt(covariance[:, 0, 0]), np.sqrt(covariance[:, 1, 1])
    return Growth(
        slope=blank * estimate[:, 1],
        slope_se=blank * slope_se,
        log_size=blank * estimate[:, 0],
        log_size_se=blank * size_se,
        correlation=covariance[:, 0, 1] / (size_se * slope_se),
        span=np.where(span > 0, span, np.nan),
        count=used.sum(axis=1).astype(float),
        freedom=freedom,
        scatter=np.maximum(chi_squared, 0) / np.maximum(freedom, 1),
    )


def _estimate_scatter(growth: Growth, typical: Mask) -> float:
    """The line's typical s^2: the median over its sites, drawn towards 1 if they are few."""
    has_scatter = typical & (growth.freedom > 0)
    if not has_scatter.any():
        return 1.0
    # The median of a reduced chi-squared with f degrees of freedom is about (1 - 2 / (9 f))^3.
    ratios = growth.scatter[has_scatter] / (1 - 2 / (9 * growth.freedom[has_scatter])) ** 3
    weight = len(ratios) / (len(ratios) + _PRIOR_FREEDOM)
    return max(float(weight * np.median(ratios) + 1 - weight), _LEAST_SCATTER)
