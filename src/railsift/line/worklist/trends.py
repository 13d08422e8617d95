"""Whether a site is new, growing, stable or repaired, from its contrast in successive runs.

Contrast c depends a little on speed v, as v^p. So each run's contrast is first normalised to the
speed of the site's last event, which gives its size

    s = c (v / v_last)^-p.

`new` and `repaired` are steps in size. With the means s_low and s_high of two groups of n_low and
n_high runs, a step needs a healthy contrast in the low group, s_low < 0.65 s_high, and the z-test

    s_high - s_low > 2.5 sqrt(sd^2 (1 / n_low + 1 / n_high) + (sd_p s_high d)^2).

Here sd is `CONTRAST_SD`, and d is the difference between the groups' mean ln(v). The last term is
the error that the uncertain power p leaves.

`growing` is a slope of ln(s) in time that is significant at 95%; see `_fit_growth`.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from railsift.core.arrays import Floats, Mask
from railsift.dsp.intervals import Z95
from railsift.line.store.strips import CONTRAST, PEAK, SPEED

# No derivation of these values is recorded. benchmarks/line.py measures how often they give the
# right trend on simulated lines.
HEALTHY_CONTRAST_LIMIT = 3.6
"""Healthy rail, whose usual contrast is 2.3, stays under this."""
CONTRAST_SD, _RELATIVE_SD = 0.55, 0.04
"""The standard deviation of a contrast between runs: a fixed part, and a share of the contrast."""
STEP_RATIO, STEP_SIGMAS = 0.65, 2.5
"""In a step, the lower size is under this share of the higher, and so many deviations below it."""
_NEW_FOR_RUNS = 3
"""A site that appeared is called new until more runs than this have covered it."""
_RUNS_BEFORE_REPAIR = 3
"""A repair is judged against the events in this many runs, up to the site's last event."""
_LOUDER_RATIO = 1.25
"""A site whose peak rose by more than this was drowned by rougher rail, not repaired."""
_LEAST_GROWTH = 1.15
"""Growth counts only if the size rose by this factor over all the runs."""
_SPEED_POWERS = {"squat": (-0.5, 0.4), "weld": (0.0, 0.3), "joint": (0.0, 0.3)}
"""By kind, the prior's mean p and standard deviation sd_p for the power of speed in contrast."""
_ANY_SPEED_POWER = (0.0, 0.7)
"""The wider prior for every other kind."""
_MAX_SLOPE = 10.0
"""A steeper fitted slope is cut to this, so that its exponential cannot overflow."""


@dataclass(frozen=True)
class Histories:
    """Arrays by site and run, oldest run first."""

    readings: Floats
    """Peak, contrast and speed along its first axis; NaN where the run did not cover the site."""
    raised: Mask
    """Whether the run raised an event there."""
    time: Floats
    """One for each run, in the unit that growth is wanted in."""
    kinds: list[str]
    changes: pd.DataFrame | None = None
    """By site: the `first` and `last` outcome of change detection, and whether it is `faint`."""


def classify_trends(histories: Histories) -> pd.DataFrame:
    """Each site's `trend`, and its `growth_pct` per unit of time with the 95% `growth_error_pct`.

    For a slope b with standard error se, growth is 100 (exp(b) - 1). By the delta method, its error
    is 100 exp(b) 1.96 se.
    """
    raised, contrast = histories.raised, histories.readings[CONTRAST]
    covered = ~np.isnan(contrast)
    power, power_sd = np.array([_SPEED_POWERS.get(k, _ANY_SPEED_POWER) for k in histories.kinds]).T
    order, newest = np.arange(raised.shape[1]), raised.shape[1] - 1
    first, last = raised.argmax(axis=1)[:, None], newest - raised[:, ::-1].argmax(axis=1)[:, None]
    log_speed = np.log(histories.readings[SPEED])
    log_speed = np.nan_to_num(log_speed - np.take_along_axis(log_speed, last, axis=1))
    size = np.nan_to_num(contrast) * np.exp(-power[:, None] * log_speed)

    def is_step(low: Mask, high: Mask) -> Mask:
        """Whether the runs `low` look like healthy rail, and clearly unlike the runs `high`."""
        low, high = low & covered, high & covered
        small, large = _masked_mean(size, low), _masked_mean(size, high)
        speed_error = (
            power_sd * large * (_masked_mean(log_speed, low) - _masked_mean(log_speed, high))
        )
        variance = CONTRAST_SD**2 * (1 / low.sum(axis=1) + 1 / high.sum(axis=1)) + speed_error**2
        quiet = _masked_mean(np.nan_to_num(contrast), low) < HEALTHY_CONTRAST_LIMIT
        clear = large - small > STEP_SIGMAS * np.sqrt(variance)
        return np.asarray(quiet & clear & (small < STEP_RATIO * large))

    with np.errstate(invalid="ignore", divide="ignore"):
        after_last, last_raised = order > last, raised & (order > last - _RUNS_BEFORE_REPAIR)
        # A rail that turned rough all over drowns a defect without mending it.
        peak = histories.readings[PEAK] / np.exp(np.maximum(log_speed, 0))
        louder = _masked_mean(peak, after_last & covered) > _LOUDER_RATIO * _masked_mean(
            peak, last_raised & covered
        )
        repaired = is_step(after_last, last_raised) & ~louder
        appeared = is_step(order < first, order == first)
        if (changes := histories.changes) is not None:
            repaired = np.where(changes["faint"] == 1, changes["last"] == "gone", repaired)
            appeared = np.where(changes["first"].isna(), appeared, changes["first"] == "appeared")
        used = covered & ~(appeared[:, None] & (order < first)) & ~(repaired[:, None] & after_last)
        slope, error = _fit_growth(size, used, histories.time, log_speed, power_sd)
    time_span = np.where(used, histories.time, -np.inf).max(axis=1)
    time_span -= np.where(used, histories.time, np.inf).min(axis=1)
    growing = (slope > Z95 * error) & (slope * time_span > np.log(_LEAST_GROWTH))
    young = ((covered | raised) & (order >= first)).sum(axis=1) <= _NEW_FOR_RUNS
    trend = {
        "not covered": ~(covered | raised)[:, -1],
        "repaired": repaired,
        "new": (appeared & young) | ((covered | raised).sum(axis=1) == 1),
        "growing": growing,
    }
    return pd.DataFrame(
        {
            "trend": np.select(list(trend.values()), list(trend), "stable"),
            "growth_pct": 100 * np.expm1(np.minimum(slope, _MAX_SLOPE)),
            "growth_error_pct": 100 * np.exp(np.minimum(slope, _MAX_SLOPE)) * Z95 * error,
        }
    ).round(1)


def _masked_mean(values: Floats, chosen: Mask) -> Floats:
    return np.asarray(np.where(chosen, values, 0).sum(axis=1) / chosen.sum(axis=1))


def _fit_growth(
    size: Floats, used: Mask, time: Floats, log_speed: Floats, power_sd: Floats
) -> tuple[Floats, Floats]:
    """The slope b of log size in time t, and its standard error, for each site.

    This is weighted least squares, with a ridge penalty on the error q in the power of speed:

        y = ln(s) = a + b t + q v + noise,    v = ln(speed),    q ~ Normal(0, sd_p^2),

    with weights w = 1 / ((sd / s)^2 + `_RELATIVE_SD`^2). Write tv for sum(w t v) about the weighted
    means, and so on, and add the prior's 1 / sd_p^2 to vv. Eliminating q then gives

        I = tt - tv^2 / vv,    b = (ty - tv vy / vv) / I,    se^2 = max(1, (chi^2 + 2) / n) / I.

    Where speed changed along with time, the information I is small, so the error is wide rather
    than the slope wrong. The factor on se^2 is the reduced chi-squared of n runs, pooled with two
    degrees of freedom at its expected value of 1.
    """
    size = np.where(used, size, 1)
    weight = used / ((CONTRAST_SD / size) ** 2 + _RELATIVE_SD**2)
    y, t, v = (
        values - (weight * values).sum(axis=1, keepdims=True) / weight.sum(axis=1, keepdims=True)
        for values in (np.log(size), time, log_speed)
    )
    pairs = ((t, t), (t, v), (v, v), (t, y), (v, y), (y, y))
    tt, tv, vv, ty, vy, yy = ((weight * a * b).sum(axis=1) for a, b in pairs)
    vv = vv + power_sd**-2
    information = np.where(tt > 1e-9, tt - tv**2 / vv, np.nan)
    slope = (ty - tv * vy / vv) / information
    chi_squared = yy - vy**2 / vv - slope**2 * information
    # More scatter than expected widens the error; a few runs that happen to agree do not narrow it.
    inflation = np.maximum((chi_squared + 2) / used.sum(axis=1), 1)
    return slope, np.sqrt(inflation / information)
