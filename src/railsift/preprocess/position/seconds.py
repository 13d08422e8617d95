"""Once a second, set the speed against the vibration and against the distance counter."""

from collections import deque

import numpy as np

from railsift.core.distance_signal import Flag
from railsift.preprocess.position.motion_log import MotionLog

_ROLLING_MPS, _STANDING_MPS = 8.0, 1.0
_ROLLING_SHARE, _ROLLING_S = 0.5, 3
"""A halt is doubted if it keeps this share of the variance at speed, for this many seconds."""
_APART_SHARE, _APART_S = 0.06, 15
"""A worn wheel puts an odometer out by up to 4%, and wheel slip lasts under half this long."""


class SecondChecks:
    def __init__(self, log: MotionLog, *, has_two_odometers: bool) -> None:
        self._log, self._has_two_odometers = log, has_two_odometers
        self._rolling: deque[tuple[float, float]] = deque(maxlen=40)
        """The variance and speed of the last seconds that were run at speed."""
        self._loud_s = 0
        self._before = np.nan, np.nan
        self._apart: deque[tuple[float, float, float]] = deque(maxlen=_APART_S)
        """For the last seconds: the place, and the counter's gain in metres and as a share."""

    def add(
        self, place_m: float, speed_mps: float, flag: int, power: float, seconds: float
    ) -> None:
        """Take the sample that ends a period of `seconds`, and the signal's variance over it."""
        self._check_halt(place_m, speed_mps, flag, power)
        rolling = flag == Flag.SOUND and speed_mps > _ROLLING_MPS
        if rolling and power > 0:
            self._rolling.append((power, speed_mps))
        if rolling and self._has_two_odometers and self._before[1] > 0:
            self._compare_odometers(place_m, seconds * (speed_mps + self._before[1]) / 2)
        self._before = place_m, speed_mps if rolling else np.nan

    def _check_halt(self, place_m: float, speed_mps: float, flag: int, power: float) -> None:
        """Doubt a standstill in which the wheels vibrate as they did at speed."""
        if not (
            Flag.LOW_SPEED <= flag <= Flag.HALT and speed_mps < _STANDING_MPS and self._rolling
        ):
            self._loud_s = 0
            return
        usual_power, usual_mps = np.percentile(self._rolling, 75, axis=0)
        self._loud_s = self._loud_s + 1 if power > _ROLLING_SHARE * usual_power else 0
        if self._loud_s >= _ROLLING_S:
            seconds = _ROLLING_S if self._loud_s == _ROLLING_S else 1
            self._log.add("moving at a halt", place_m, seconds * usual_mps)

    def _compare_odometers(self, place_m: float, by_speed_m: float) -> None:
        """Doubt a counter that gains or loses on the speed in nearly every one of 15 seconds."""
        gain_m = place_m - self._before[0] - by_speed_m
        self._apart.append((self._before[0], gain_m, gain_m / by_speed_m))
        for sign in (1, -1):
            apart = [second for second in self._apart if sign * second[2] > _APART_SHARE]
            if len(apart) >= 0.8 * _APART_S:
                self._log.add("distance and speed differ", apart[0][0], sum(s[1] for s in apart))
                self._apart.clear()
