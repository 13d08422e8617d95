"""An extended Kalman filter for the train's motion, and its Rauch-Tung-Striebel smoother.

Besides travel s, speed v and acceleration a, the state holds what is wrong with each source:

    a fix measures           s + o,  where the offset o changes by -(its delay) dv
    a speed channel measures (1 + its scale error) (v - (its delay) a)
    the vibration measures   (1 + the error of the pattern's length) v

A delay shows only against another source, so it is learnt only in seconds that have one.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from railsift.core.arrays import Floats
from railsift.preprocess.steadying.fixes import Fix

TRAVEL, SPEED, ACCELERATION, OFFSET, FIX_DELAY, SPEED_DELAY, SPEED_SCALE, PATTERN_SCALE = range(8)

_JERK_M2_S5, _ACCELERATION_LASTS_S = 0.1, 10.0
"""Together they give accelerations of about 0.7 m/s2, as in Singer's model of a manoeuvre."""
_DRIFTS = np.array([0, 0, 0, 0.03, 0.003, 0.003, 1e-5, 2e-5]) ** 2
"""The variance that each error gains in a second. Wheels roll on other radii in curves."""
_OUTLIER = 3.0
"""A speed that is further from its prediction, in standard deviations, counts as only this far."""
_IDENTITY = np.eye(len(_DRIFTS))


class Reading(NamedTuple):
    value: float
    error: float
    """Its standard deviation."""


@dataclass
class Second:
    """What was measured in about one second, whose middle is at `time_s`."""

    time_s: float
    power: float = math.nan
    """The variance of the vibration."""
    channel: Reading | None = None
    is_assumed: bool = False
    """Whether that speed is a stated or a stale one, and so no measurement of this second."""
    channel_mps2: float = 0.0
    """The slope of the speed channel between the seconds on either side."""
    sign: float = 1.0
    """Of the speed channel. The filter follows the size of the speed."""
    fix: Fix | None = None
    pattern: Reading | None = None
    """The speed by the vibration."""
    pattern_gain_mps: float = 0.0
    """How much that rose since the second before, if both have one."""
    is_examined: bool = False
    loudness: Reading | None = None
    """The speed by the power alone, if there is no better one."""

    @property
    def is_quiet(self) -> bool:
        return self.loudness is not None and self.loudness.value == 0


class State(NamedTuple):
    time_s: float
    mean: Floats
    covariance: Floats

    def deviation(self, index: int) -> float:
        return math.sqrt(max(self.covariance[index, index], 0))


class Step(NamedTuple):
    """The filter at one second: before and after its measurements, and its transition matrix."""

    predicted: State
    filtered: State
    transition: Floats


def begin(time_s: float, *, speed_scale_error: float) -> State:
    """No travel yet, at any speed. Receivers and loggers are seldom over a second late."""
    deviations = np.array([0, 100, 0.7, 0, 0.7, 0.7, speed_scale_error, 0])
    return State(time_s, np.zeros(len(deviations)), np.diag(deviations**2.0))


def forget(state: State, index: int, guess: Reading) -> State:
    """The state with one of its parts known only as `guess`."""
    mean, covariance = state.mean.copy(), state.covariance.copy()
    covariance[index], covariance[:, index] = 0, 0
    mean[index], covariance[index, index] = guess.value, guess.error**2
    return State(state.time_s, mean, covariance)


def predict(state: State, second: Second, detour_m: float = 0.0) -> tuple[State, Floats]:
    """The state at this second before its measurements, and the transition matrix."""
    dt, delay_s = second.time_s - state.time_s, state.mean[FIX_DELAY]
    fading = math.exp(-dt / _ACCELERATION_LASTS_S)
    gain_s = _ACCELERATION_LASTS_S * (1 - fading)
    transition = _IDENTITY.copy()
    transition[TRAVEL, SPEED] = dt
    transition[: OFFSET + 1, ACCELERATION] = (
        _ACCELERATION_LASTS_S * (dt - gain_s), gain_s, fading, -delay_s * gain_s,
    )  # fmt: skip
    mean = transition @ state.mean
    transition[OFFSET, FIX_DELAY] = -second.pattern_gain_mps
    # These are the Cholesky factors of what white jerk adds to travel, speed and acceleration.
    jerk = np.zeros((len(mean), 3))
    jerk[TRAVEL, :3] = dt**2 / 6, dt**2 / 48**0.5, dt**2 / 720**0.5
    jerk[SPEED, :2], jerk[ACCELERATION, 0] = (dt / 2, dt / 12**0.5), 1
    jerk[OFFSET] = -delay_s * jerk[SPEED]
    covariance = transition @ state.covariance @ transition.T
    covariance += _JERK_M2_S5 * dt * jerk @ jerk.T + _IDENTITY * (dt * _DRIFTS)
    covariance[OFFSET, OFFSET] += (second.fix.slack_m + 3 * detour_m) ** 2 if second.fix else 0
    return State(second.time_s, mean, covariance), transition


def advance(before: State, second: Second) -> Step:
    """Predict the state at this second, and correct it by each measurement."""
    predicted, transition = predict(before, second)
    state = predicted
    if second.pattern:
        speed_mps, scale = state.mean[SPEED], 1 + state.mean[PATTERN_SCALE]
        slopes = {SPEED: scale, PATTERN_SCALE: second.pattern.value}
        state = _update(state, second.pattern, scale * speed_mps, slopes)
    if fix := second.fix:
        dt = fix.time_s - second.time_s
        slopes = {TRAVEL: 1.0, SPEED: dt, ACCELERATION: dt**2 / 2, OFFSET: 1.0}
        expected_m = sum(state.mean[index] * slope for index, slope in slopes.items())
        if fix.slack_m and expected_m - fix.along_m > _OUTLIER * predicted.deviation(TRAVEL):
            # The train went much further than the gap is wide, so it turned round in there.
            predicted, transition = predict(before, second, expected_m - fix.along_m)
            state = predicted
        state = _update(state, Reading(fix.along_m, fix.error_m), expected_m, slopes, math.inf)
    if second.channel:
        delay_s, scale = state.mean[SPEED_DELAY], 1 + state.mean[SPEED_SCALE]
        slopes = {SPEED: scale, ACCELERATION: -delay_s, SPEED_SCALE: second.channel.value}
        slopes[SPEED_DELAY] = -second.channel_mps2 * bool(second.pattern or second.fix)
        expected_mps = scale * state.mean[SPEED] - delay_s * state.mean[ACCELERATION]
        state = _update(state, second.channel, expected_mps, slopes)
    if second.loudness and not second.pattern:
        state = _update(state, second.loudness, state.mean[SPEED], {SPEED: 1.0})
    return Step(predicted, state, transition)


def _update(
    state: State,
    reading: Reading,
    expected: float,
    slopes: dict[int, float],
    outlier: float = _OUTLIER,
) -> State:
    jacobian = np.zeros(len(state.mean))
    jacobian[list(slopes)] = list(slopes.values())
    cross, innovation = state.covariance @ jacobian, reading.value - expected
    variance = max(float(jacobian @ cross) + reading.error**2, (innovation / outlier) ** 2)
    gain = cross / variance
    return State(
        state.time_s, state.mean + gain * innovation, state.covariance - gain[:, None] * cross
    )


def smooth(steps: Sequence[Step]) -> list[State]:
    """The state at each second, given the measurements of all of them."""
    states = [steps[-1].filtered]
    for step, following in zip(steps[-2::-1], steps[:0:-1], strict=True):
        (time_s, mean, covariance), predicted = step.filtered, following.predicted
        # A part that is held fixed has no variance, so a trace is added to keep the inverse.
        spread = predicted.covariance + 1e-12 * _IDENTITY
        gain = np.linalg.solve(spread, following.transition @ covariance).T
        mean = mean + gain @ (states[-1].mean - predicted.mean)
        covariance = covariance + gain @ (states[-1].covariance - predicted.covariance) @ gain.T
        states.append(State(time_s, mean, covariance))
    return states[::-1]
