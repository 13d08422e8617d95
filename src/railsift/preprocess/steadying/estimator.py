"""Turn the measurements of each second into speeds, a fixed time after they were taken."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from railsift.core.arrays import Floats, Mask
from railsift.preprocess.steadying import kalman
from railsift.preprocess.steadying.frames import SLOWEST_MPS, Guess
from railsift.preprocess.steadying.kalman import (
    ACCELERATION,
    FIX_DELAY,
    PATTERN_SCALE,
    SPEED,
    SPEED_DELAY,
    SPEED_SCALE,
    TRAVEL,
    Reading,
    Second,
    State,
    Step,
)
from railsift.preprocess.steadying.loudness import LoudnessLaw
from railsift.preprocess.steadying.speedometer import Speedometer

BATCH_S = 8
"""The estimate is renewed once in so many seconds."""
_AHEAD_S, _FRAME_REACH_S = 10, 4
"""A second is settled when this many follow it, and examined when this many do."""
_LONGEST_WAIT_S = 180
"""The most that is held back for the far end of a tunnel. It bounds the memory."""
_LEARNT_FROM, _LEARNING_WAIT_S, _RETRY_S = 24, 64, (30.0, 600.0)
"""The frames that a pattern is learnt from, the longest wait for them, and the least and greatest
pause after a failure."""
_REACH_S = 3.5
"""An estimate holds this far from a measurement."""
_FAILING = 20.0
"""A power that falls by this factor within a second is that of a sensor that has failed."""
_TOO_SLOW = 0.45
"""Loudness gives this share of the speed at 10 dB under the usual level."""
_CATCH_UP_S, _CATCH_UP_SHARE = 20.0, 0.004
"""Travel that later fixes revise is made up in this time, by at most this share of the speed."""
CONSTANT_ERROR = 0.05
"""How far a train that is said to keep one speed is taken to stray from it."""

Vibration = Callable[[], tuple[Floats, list[int]]]
"""Gives the samples of the speedometer's wheels, and the middle row of each waiting second."""


@dataclass(frozen=True)
class Estimate:
    """The motion at the middle of one second."""

    second: Second
    speed_mps: float
    """NaN where nothing shows it."""
    error_m: float
    """Twice the standard error of the travel since the start."""


class Estimator:
    """A fixed-lag smoother, which waits longer for the end of a gap and to learn a pattern."""

    def __init__(self, speedometer: Speedometer, *, has_fixes: bool, is_constant: bool) -> None:
        self._speedometer, self._has_fixes, self._is_constant = speedometer, has_fixes, is_constant
        self.seconds: list[Second] = []
        self.state = kalman.begin(0.0, speed_scale_error=0.02 * has_fixes)
        """After the last second that is settled."""
        self._settled: deque[Second] = deque([Second(0.0)], maxlen=4)
        self._fix_s, self._first_mps = -math.inf, math.nan
        self._retry_s, self._pause_s = 0.0, _RETRY_S[0]
        self._law = LoudnessLaw()
        self._given_m = self._given_mps = 0.0
        """The integral of the speeds that were given out, and the last of them."""

    def settle(self, vibration: Vibration, *, last: bool) -> list[Estimate]:
        """Remove the seconds that later ones can no longer change, and return their estimates."""
        states = kalman.smooth(steps := self._filter())
        has_news = self._listen(states)
        is_learning = self._learn(states, vibration, last)
        if self._speedometer.pattern or has_news:
            states = kalman.smooth(steps := self._filter((vibration, states), last))
        count = len(states) if last else 0 if is_learning else self._count_settled()
        if not count:
            return []
        is_known = self._find_known()
        estimates = [self._conclude(*own) for own in zip(self.seconds[:count], states, is_known)]  # noqa: B905
        self.state, self.seconds = steps[count - 1].filtered, self.seconds[count:]
        return estimates

    def _filter(
        self, heard: tuple[Vibration, list[State]] | None = None, last: bool = False
    ) -> list[Step]:
        """Run over the waiting seconds. Given the vibration and a first estimate, examine it."""
        steps: list[Step] = []
        if heard:
            (values, rows), smoothed = heard[0](), heard[1]
        state, before = self.state, self._settled[-1]
        for index, second in enumerate(self.seconds):
            is_whole = last or index < len(self.seconds) - _FRAME_REACH_S
            if heard and self._speedometer.pattern and is_whole and not second.is_examined:
                if _is_refuted(second, [*self._settled, *self.seconds[:index]][-4:]):
                    second.channel = None
                # A guess that rests on the receiver keeps a false reading from leading to more.
                basis = smoothed[index] if _is_received(second) else None
                guess = self._guess(basis or kalman.advance(state, second).filtered, second)
                second.pattern = self._speedometer.read(values, rows[index], guess)
                second.is_examined = True
                if second.pattern and before.pattern:
                    second.pattern_gain_mps = second.pattern.value - before.pattern.value
            steps.append(kalman.advance(state, second))
            state, before = steps[-1].filtered, second
        return steps

    def _guess(self, state: State, second: Second) -> Guess:
        """The speed that the vibration should show, allowing for a delay that is not yet known."""
        speed_mps, acceleration_mps2 = state.mean[SPEED], state.mean[ACCELERATION]
        delay_s = state.deviation(SPEED_DELAY if second.channel else FIX_DELAY)
        error_mps = math.hypot(
            1.5 * state.deviation(SPEED),
            delay_s * acceleration_mps2,
            (state.deviation(PATTERN_SCALE) + 0.005) * speed_mps,
        )
        scale = 1 + state.mean[PATTERN_SCALE]
        spread_mps2 = math.hypot(state.deviation(ACCELERATION), 0.15)
        return Guess(scale * speed_mps, error_mps, acceleration_mps2, spread_mps2)

    def _learn(self, states: list[State], vibration: Vibration, last: bool) -> bool:
        """Seek a pattern if none is known and it is time to; True while more seconds are needed."""
        if self._speedometer.pattern or self.seconds[0].time_s < self._retry_s:
            return False
        usable = {
            index: self._guess(state, second)
            for index, (second, state) in enumerate(zip(self.seconds, states, strict=True))
            if (second.fix or second.channel) and state.mean[SPEED] > 1.4 * SLOWEST_MPS
        }
        chosen = list(usable)[1:-2]
        if len(chosen) < _LEARNT_FROM and len(self.seconds) < _LEARNING_WAIT_S and not last:
            return bool(usable)
        values, rows = vibration()
        if not self._speedometer.learn(values, {rows[n]: usable[n] for n in chosen[:_LEARNT_FROM]}):
            self._retry_s = self.seconds[-1].time_s + self._pause_s
            self._pause_s = min(2 * self._pause_s, _RETRY_S[1])
            return False
        scale = Reading(self.state.mean[PATTERN_SCALE], 0.01)
        if self._is_constant and (known := self._speedometer.known_scale):
            # The axles' spacing is surer than a speed that the user remembers.
            scale = Reading(known - 1, 0.002)
            self.state = kalman.forget(self.state, SPEED_SCALE, Reading(1 / known - 1, 0.1))
        self.state = kalman.forget(self.state, PATTERN_SCALE, scale)
        return False

    def _listen(self, states: list[State]) -> bool:
        """Give each new second without a speed the one that its loudness shows; True if any."""
        pairs = zip(self.seconds, states, strict=True)
        rolling = [
            (s.power, own.mean[SPEED]) for s, own in pairs if _is_rolling(s, own.mean[SPEED])
        ]
        is_new, run = False, [self._settled[-1], *self.seconds]
        for before, second, after in zip(run, run[1:], run[2:], strict=False):
            # A gap is followed from its start, and only until the sensor seems to fail.
            is_live = bool(before.loudness or before.fix or before.channel or before.pattern)
            is_live = is_live and before.power < _FAILING * second.power
            if second.loudness or _is_received(second) or _is_received(after):
                continue
            reading = self._law.read(second.power, rolling) if is_live else None
            # A stated speed is surer than the loudness, unless the wheels are far too quiet.
            if reading and (not second.channel or reading.value < _TOO_SLOW * second.channel.value):
                second.loudness, second.channel, is_new = reading, None, True
        return is_new

    def _count_settled(self) -> int:
        """Seconds after the last measurement wait for the next, which may tell their length."""
        stop = len(self.seconds) - _AHEAD_S
        is_pinned = [bool(s.fix or s.channel or s.is_quiet) for s in self.seconds[: max(stop, 0)]]
        if self._has_fixes and not any(s.fix or s.channel for s in self.seconds[stop - 2 :]):
            is_pinned = [bool(s.fix or s.channel) for s in self.seconds[: max(stop, 0)]]
        pinned = max((index + 1 for index, own in enumerate(is_pinned) if own), default=0)
        return max(pinned, len(self.seconds) - _LONGEST_WAIT_S)

    def _find_known(self) -> Mask:
        """Which waiting seconds are near a measurement, or between two fixes that were awaited."""
        times_s = np.array([second.time_s for second in self.seconds])
        seconds = (*self._settled, *self.seconds)
        measured_s = [s.time_s for s in seconds if s.fix or s.channel or s.pattern or s.is_quiet]
        is_near = (np.abs(times_s[:, None] - measured_s) < _REACH_S).any(axis=1)
        fixes_s = np.array([self._fix_s, *(s.time_s for s in self.seconds if s.fix), math.inf])
        gaps_s = np.diff(fixes_s)[np.searchsorted(fixes_s, times_s) - 1]
        return np.asarray(is_near | (gaps_s < _LONGEST_WAIT_S - _AHEAD_S))

    def _conclude(self, second: Second, state: State, is_known: bool) -> Estimate:
        speed_mps, travel_m = float(state.mean[SPEED]), float(state.mean[TRAVEL])
        if speed_mps < min(max(2 * state.deviation(SPEED), 0.3), 1.0):
            speed_mps = 0.0  # Otherwise noise would creep along the track during a halt.
        if _is_rolling(second, speed_mps):
            self._law.known.append((second.power, speed_mps))
        half_s = (second.time_s - self._settled[-1].time_s) / 2
        before_mps = self._given_mps if self._given_m else speed_mps
        owed_m = travel_m - self._given_m - (before_mps + speed_mps) * half_s
        owed_m *= self._has_fixes and is_known
        most_mps = _CATCH_UP_SHARE * speed_mps
        self._given_mps = speed_mps + min(max(owed_m / _CATCH_UP_S, -most_mps), most_mps)
        self._given_m = travel_m - owed_m + (self._given_mps - speed_mps) * half_s
        self._settled.append(second)
        self._fix_s = second.time_s if second.fix else self._fix_s
        # A source that is late misplaces the train by its delay times the change of speed.
        self._first_mps = speed_mps if math.isnan(self._first_mps) else self._first_mps
        delay_s = state.deviation(FIX_DELAY if self._has_fixes else SPEED_DELAY)
        late_m = delay_s * (speed_mps - self._first_mps)
        error_m = math.hypot(2 * state.deviation(TRAVEL), owed_m, late_m)
        return Estimate(second, self._given_mps if is_known else math.nan, error_m)


def _is_received(second: Second) -> bool:
    return bool(second.fix or (second.channel and not second.is_assumed))


def _is_refuted(second: Second, earlier: list[Second]) -> bool:
    """Whether the vibration has just shown an assumed speed to be far out."""
    shown_mps = [own.pattern.value for own in earlier if own.pattern]
    if not (second.is_assumed and second.channel and shown_mps):
        return False
    return abs(shown_mps[-1] / second.channel.value - 1) > 4 * CONSTANT_ERROR


def _is_rolling(second: Second, speed_mps: float) -> bool:
    return bool(second.fix or second.channel) and speed_mps > SLOWEST_MPS and second.power > 0
