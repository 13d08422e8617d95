"""Whether a site is new, growing, stable or repaired, from its contrast in successive runs."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from railsift.core.arrays import Floats, Mask
from railsift.dsp.intervals import Z95
from railsift.line.store.strips import CONTRAST, PEAK, SPEED

QUIET = 3.6
"""Healthy rail stays under this contrast."""
NOISE, _RELATIVE_NOISE = 0.55, 0.04
"""The scatter of a contrast from run to run, and the part of it that grows with the contrast."""
STEP_RATIO, STEP_SIGMAS = 0.65, 2.5
_NEW_FOR_RUNS = 3
_LEAST_GROWTH = 1.15
_SPEED_POWERS = {"squat": (-0.5, 0.4), "weld": (0.0, 0.3), "joint": (0.0, 0.3)}
"""Contrast goes as speed to about this power, give or take the second figure."""
_ANY_SPEED_POWER = (0.0, 0.7)


@dataclass(frozen=True)
class Histories:
    """Arrays by site and run, oldest run first."""

    readings: Floats
    """With the rows of `readings` as its first axis."""
    seen: Mask
    """Whether the run raised an event there."""
    time: Floats
    """One for each run, in the unit that growth is wanted in."""
    kinds: list[str]


def trends(histories: Histories) -> pd.DataFrame:
    """`trend`, and `growth_pct` for each unit of time with its 95% `growth_error_pct`."""
    seen, contrast = histories.seen, histories.readings[CONTRAST]
    covered = ~np.isnan(contrast)
    power, doubt = np.array([_SPEED_POWERS.get(k, _ANY_SPEED_POWER) for k in histories.kinds]).T
    turn, newest = np.arange(seen.shape[1]), seen.shape[1] - 1
    first, last = seen.argmax(axis=1)[:, None], newest - seen[:, ::-1].argmax(axis=1)[:, None]
    log_speed = np.log(histories.readings[SPEED])
    log_speed = np.nan_to_num(log_speed - np.take_along_axis(log_speed, last, axis=1))
    size = np.nan_to_num(contrast) * np.exp(-power[:, None] * log_speed)

    def is_step(low: Mask, high: Mask) -> Mask:
        """Whether the runs `low` look like healthy rail, and clearly unlike the runs `high`."""
        low, high = low & covered, high & covered
        small, large = _mean(size, low), _mean(size, high)
        speeds = doubt * large * (_mean(log_speed, low) - _mean(log_speed, high))
        noise = NOISE**2 * (1 / low.sum(axis=1) + 1 / high.sum(axis=1)) + speeds**2
        quiet = _mean(np.nan_to_num(contrast), low) < QUIET
        clear = large - small > STEP_SIGMAS * np.sqrt(noise)
        return np.asarray(quiet & clear & (small < STEP_RATIO * large))

    with np.errstate(invalid="ignore", divide="ignore"):
        since, latest = turn > last, seen & (turn > last - 3)
        # A rail that turned rough all over drowns a defect without mending it.
        peak = histories.readings[PEAK] / np.exp(np.maximum(log_speed, 0))
        louder = _mean(peak, since & covered) > 1.25 * _mean(peak, latest & covered)
        repaired = is_step(since, latest) & ~louder
        appeared = is_step(turn < first, turn == first)
        used = covered & ~(appeared[:, None] & (turn < first)) & ~(repaired[:, None] & since)
        slope, error = _growth(size, used, histories.time, log_speed, doubt)
    lived = np.where(used, histories.time, -np.inf).max(axis=1)
    lived -= np.where(used, histories.time, np.inf).min(axis=1)
    growing = (slope > Z95 * error) & (slope * lived > np.log(_LEAST_GROWTH))
    young = ((covered | seen) & (turn >= first)).sum(axis=1) <= _NEW_FOR_RUNS
    trend = {
        "not covered": ~(covered | seen)[:, -1],
        "repaired": repaired,
        "new": (appeared & young) | ((covered | seen).sum(axis=1) == 1),
        "growing": growing,
    }
    return pd.DataFrame(
        {
            "trend": np.select(list(trend.values()), list(trend), "stable"),
            "growth_pct": 100 * np.expm1(np.minimum(slope, 10)),
            "growth_error_pct": 100 * np.exp(np.minimum(slope, 10)) * Z95 * error,
        }
    ).round(1)


def _mean(values: Floats, chosen: Mask) -> Floats:
    return np.asarray(np.where(chosen, values, 0).sum(axis=1) / chosen.sum(axis=1))


def _growth(
    size: Floats, used: Mask, time: Floats, log_speed: Floats, doubt: Floats
) -> tuple[Floats, Floats]:
    """The slope of log size in time, and its standard error.

    The power of speed is fitted too, within its doubt. So where speed changed along with time,
    the error is wide rather than the slope wrong.
    """
    size = np.where(used, size, 1)
    weight = used / ((NOISE / size) ** 2 + _RELATIVE_NOISE**2)
    y, t, v = (
        values - (weight * values).sum(axis=1, keepdims=True) / weight.sum(axis=1, keepdims=True)
        for values in (np.log(size), time, log_speed)
    )
    pairs = ((t, t), (t, v), (v, v), (t, y), (v, y), (y, y))
    tt, tv, vv, ty, vy, yy = ((weight * a * b).sum(axis=1) for a, b in pairs)
    vv = vv + doubt**-2
    information = np.where(tt > 1e-9, tt - tv**2 / vv, np.nan)
    slope = (ty - tv * vy / vv) / information
    misfit = yy - vy**2 / vv - slope**2 * information
    # More scatter than expected widens the error; a few runs that happen to agree do not narrow it.
    scatter = np.maximum((misfit + 2) / used.sum(axis=1), 1)
    return slope, np.sqrt(scatter / information)
