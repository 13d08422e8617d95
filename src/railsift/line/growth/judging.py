"""Whether each site's growth is shown, ruled out, or neither.

Each run gives two measures of a site: its depth, which is the same for every vehicle, and its
contrast, which is the steadier for a faint defect. A site is judged by both slopes together. Its
rate is told by depth if it stands well out of the rail's roughness, and otherwise by contrast, as
it is where the runs give no millimetres.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from railsift.core.arrays import Floats, Ints, Mask
from railsift.dsp.missing import mean_of_known, median_of_known
from railsift.line.growth.history import DEPTH_TIME, TIME, History
from railsift.line.growth.records import BACKGROUND, DEPTH, LEVEL, PROMINENT
from railsift.line.growth.regression import Growth, Series, fit_growth
from railsift.line.store.strips import CONTRAST, PEAK, SPEED
from railsift.line.worklist.readings import CONTRAST_SD

LEAST_GROWTH = 1.15
"""Growth counts only if it adds up to this factor."""
MOST_STABLE_RATE = 0.12
"""A site is stable if faster growth than this is ruled out. The rate is per month, or per run where
the runs have no dates. At this monthly rate a site would double in half a year."""
_SURE_GROWING, _SURE_STABLE, _HINT_OF_GROWTH = 0.99, 0.95, 0.9
"""One-sided confidences. Most sites do not grow, so growth needs the highest. A hint of
growth in either measure keeps a site from being stable."""

# The noise and the priors were read off 16 varied simulated lines, each run by two vehicles.
_RELATIVE_SD = 0.04
_BACKGROUND_SHARE = 0.2
"""The standard deviation of a depth between runs, as a share of the background's depth."""
_LEAST_OWN_SHARE, _ERROR_CORRELATION = 0.3, 0.3
"""See `_find_own_share` and `_combine`. The correlation is a guess: the measures share a signal."""
_CORRUGATION_SD = {DEPTH: 0.06, CONTRAST: 0.02, PEAK: 0.02}
"""Corrugation is read over its whole length, so its noise is a share of its own level."""
_RESONANCE_POWER, _CORRUGATION_CORRELATION = 1.0, 0.8
"""Corrugation is a tone, which meets other resonances at another speed. That moves its depth and
its contrast together, by about this power of the speed's ratio."""
_POOLED_SD = 0.02
"""Part of the noise is common to neighbouring runs, and does not average out."""
_PRIORS = {
    # The means, and then the standard deviations, of the regression's coefficients. These are
    # the powers of: speed, level, the sensor's band, direction, and having been before a grinding.
    # The level follows the gain, which an unstated mass leaves uncertain, but also the track.
    DEPTH: ([0.0, 0.6, 0.0, 0.0, 0.0], [0.2, 0.5, 0.2, 0.03, 0.08]),
    CONTRAST: ([0.0, 0.0, 0.2, 0.0, -0.3], [0.0, 0.2, 0.4, 0.05, 0.4]),
    PEAK: ([1.0, 0.0, 0.0, 0.0, 0.1], [0.7, 0.0, 0.0, 0.05, 0.1]),
}
_VEHICLE_SD = {DEPTH: 0.15, CONTRAST: 0.3, PEAK: 3.0}


@dataclass(frozen=True)
class Judgement:
    """One value for each site."""

    growing: Mask
    stable: Mask
    by_depth: Mask
    """Whether `slope` is that of the depth, rather than of the contrast."""
    slope: Floats
    slope_error: Floats
    """Half of the 95% interval."""
    depth: Growth


def judge_growth(
    history: History, used: Mask, ground_at: Ints, speed_powers: Floats, now: float
) -> Judgement:
    """Judge by the columns `used`. `ground_at` is as in `trends.Context`."""
    logs = np.where(used, history.logs, np.nan)

    def fit(field: int) -> Growth:
        series = _build_series(history, logs, field, ground_at, speed_powers, now)
        growth, history.scatters[field] = fit_growth(series, history.scatters[field])
        return growth

    depth, contrast = fit(DEPTH), fit(CONTRAST)
    has_depth = ~np.isnan(depth.slope)
    prominent = has_depth & _find_prominent(logs)
    is_corrugation = history.families == "corrugation"
    correlation = np.where(is_corrugation, _CORRUGATION_CORRELATION, _ERROR_CORRELATION)
    both = _combine(depth, contrast, _find_own_share(logs), correlation)
    depth_grows, contrast_grows, both_grow = map(_is_growing, (depth, contrast, both))
    if ((contrast_grows | both_grow) & ~depth_grows).any():
        # A grinding that was not recognised raises the contrast, but not the peak.
        peak_rose = fit(PEAK).slope > 0
        contrast_grows, both_grow = contrast_grows & peak_rose, both_grow & peak_rose
    # The newest runs may have no millimetres, and then only their contrast can show growth.
    lapsed = np.isnan(logs[DEPTH, :, -1]) & ~np.isnan(logs[CONTRAST, :, -1])
    by_contrast = contrast_grows & ~depth_grows & (~prominent | lapsed)
    by_depth = (prominent | depth_grows) & ~by_contrast
    growing = depth_grows | by_contrast | both_grow
    stable = np.where(prominent, _is_stable(depth), _is_stable(contrast))
    stable = np.where(np.isnan(both.slope) | lapsed, stable, _is_stable(both)) & ~growing
    stable &= ~_seems_to_grow(depth) & ~_seems_to_grow(contrast)
    errors = [stdtrit(fit.freedom, 0.975) * fit.slope_se for fit in (depth, contrast)]
    slope = np.where(by_depth, depth.slope, contrast.slope)
    return Judgement(growing, stable, by_depth, slope, np.where(by_depth, *errors), depth)


def _find_prominent(logs: Floats) -> Mask:
    """Whether each site's depth stands well out of its background."""
    return np.asarray(mean_of_known(logs[DEPTH] - logs[BACKGROUND], axis=1) > np.log(PROMINENT))


def _find_own_share(logs: Floats) -> Floats:
    """The share of a defect's growth that shows in its depth d, over a background of b.

    The two add roughly in squares, so the share is 1 - (b / d)^2.
    """
    ratio = np.exp(mean_of_known(logs[BACKGROUND] - logs[DEPTH], axis=1))
    return np.asarray(np.maximum(1 - ratio**2, _LEAST_OWN_SHARE))


def _combine(depth: Growth, contrast: Growth, own_share: Floats, correlation: Floats) -> Growth:
    """The mean of the two slopes, weighted by their precisions. Their errors partly coincide."""
    slopes = np.array([depth.slope / own_share, contrast.slope])
    errors = np.array([depth.slope_se / own_share, contrast.slope_se])
    weights = errors**-2 / (errors**-2).sum(axis=0)
    parts = weights * errors
    slope_se = np.sqrt((parts**2).sum(axis=0) + 2 * correlation * parts.prod(axis=0))
    return replace(
        depth,
        slope=(weights * slopes).sum(axis=0),
        slope_se=slope_se,
        span=np.fmin(depth.span, contrast.span),
        freedom=depth.freedom + contrast.freedom,
    )


def _estimate_noise(logs: Floats, field: int, is_corrugation: Mask) -> Floats:
    """The standard deviation of the logarithm of one run's reading."""
    if field == DEPTH:
        floor = _BACKGROUND_SHARE * np.exp(np.nan_to_num(logs[BACKGROUND] - logs[DEPTH]))
    else:
        floor = CONTRAST_SD * np.exp(-logs[CONTRAST])
    log_speed = logs[SPEED, is_corrugation]
    off_speed = np.nan_to_num(log_speed - median_of_known(log_speed, axis=1)[:, None])
    floor[is_corrugation] = np.hypot(_CORRUGATION_SD[field], _RESONANCE_POWER * off_speed)
    return np.asarray(np.hypot(floor, _RELATIVE_SD))


def _build_series(
    history: History, logs: Floats, field: int, ground_at: Ints, powers: Floats, now: float
) -> Series:
    columns = history.columns
    runs = np.maximum(history.counts[field], 1)
    time = logs[DEPTH_TIME if field == DEPTH else TIME].astype(float)
    band, direction = columns["log_band"].to_numpy(), columns["direction"].to_numpy()
    unground = (columns["first"] + columns["last"]).to_numpy() / 2 < ground_at[:, None]
    covariates = logs[SPEED], logs[LEVEL], band, direction, unground
    noise = _estimate_noise(logs, field, history.families == "corrugation")
    priors = np.repeat(np.array(_PRIORS[field])[:, None], len(time), axis=1)
    if field == CONTRAST:
        priors[:, :, 0] = powers
    return Series(
        log_size=logs[field].astype(float),
        sd=np.sqrt(noise**2 / runs + _POOLED_SD**2 * (1 - 1 / runs)),
        time=time - now,
        covariates=np.dstack(np.broadcast_arrays(*covariates)),
        powers=priors,
        vehicles=pd.factorize(columns["setup"])[0],
        vehicle_sd=_VEHICLE_SD[field],
        typical=history.families == "point",
        unrelated=history.families == "corrugation",
    )


def _seems_to_grow(growth: Growth) -> Mask:
    return _is_growing(growth, _HINT_OF_GROWTH)


def _is_growing(growth: Growth, confidence: float = _SURE_GROWING) -> Mask:
    sure = growth.slope > stdtrit(growth.freedom, confidence) * growth.slope_se
    return np.asarray(sure & (growth.slope * growth.span > np.log(LEAST_GROWTH)))


def _is_stable(growth: Growth) -> Mask:
    """A site that seems to grow, or that clearly shrank without known work, is not stable."""
    margin = stdtrit(growth.freedom, _SURE_STABLE) * growth.slope_se
    least_change = (np.abs(growth.slope) - margin) * growth.span
    ruled_out = growth.slope + margin < MOST_STABLE_RATE
    return np.asarray(ruled_out & ~_seems_to_grow(growth) & (least_change < np.log(LEAST_GROWTH)))
