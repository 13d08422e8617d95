"""The vibration as a speedometer: learn what repeats in it, and then time that in each second."""

from collections import deque
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from railsift.core.arrays import Floats
from railsift.core.recording import Channel
from railsift.preprocess.steadying.frames import SLOWEST_MPS, Frame, Guess
from railsift.preprocess.steadying.kalman import Reading
from railsift.preprocess.steadying.patterns import (
    AXLES_M,
    AxleLag,
    Pattern,
    learn_pattern,
    weigh_speeds,
)

_LEAST_EVIDENCE = 1.5
"""The log Bayes factor from which a frame counts as showing the pattern."""
_SHARPER, _SHARP_SHARE = 0.5, 0.008
"""A frame gives a speed only if it narrows the guess to this share of its error, and to this share
of the speed. A resonance that passes for a pattern is broader."""
_LEAST_ERROR_MPS, _LEAST_ERROR_SHARE = 0.02, 0.001
"""A frame's speed is a mean over its length, and wheels creep by about a thousandth."""
_FORGOTTEN_AFTER, _FEWEST_SHOWN = 60, 12
"""A pattern that shows in fewer of so many frames is mere chance, or has gone."""


class Speedometer:
    """It listens to two wheels: those of one rail in a bogie, if the train has such a pair."""

    def __init__(self, channels: Sequence[Channel], rate_hz: float) -> None:
        self._rate_hz = rate_hz
        pairs = [p for p in combinations(range(len(channels)), 2) if _may_follow(channels, *p)]
        self._share_a_rail = bool(pairs)
        self.wheels = list(pairs[0] if pairs else range(len(channels))[:2])
        self._stated_m = _measure_spacing_m(*(channels[n] for n in pairs[0])) if pairs else None
        self.pattern: Pattern | None = None
        self._shown: deque[bool] = deque(maxlen=_FORGOTTEN_AFTER)

    @property
    def known_scale(self) -> float | None:
        """Its speeds over the true ones, if it times two axles whose spacing the user gave."""
        if isinstance(self.pattern, AxleLag) and self._stated_m:
            return self.pattern.length_m / self._stated_m
        return None

    def learn(self, values: Floats, guesses: dict[int, Guess]) -> bool:
        """Seek a pattern in the frames around these rows of its wheels; True if there is one."""
        frames = [Frame(values, row, self._rate_hz, guess) for row, guess in guesses.items()]
        self.pattern = learn_pattern(frames, share_a_rail=self._share_a_rail)
        self._shown.clear()
        return self.pattern is not None

    def read(self, values: Floats, row: int, guess: Guess) -> Reading | None:
        """The speed around a row, or None if the pattern does not show there."""
        if self.pattern is None or guess.speed_mps < SLOWEST_MPS:
            return None
        frame = Frame(values, row, self._rate_hz, guess)
        evidence, speeds_mps, posterior = weigh_speeds(self.pattern, frame)
        chances = posterior.sum(axis=0)
        speed_mps = float(chances @ speeds_mps)
        error_mps = float(np.sqrt(chances @ (speeds_mps - speed_mps) ** 2))
        most_mps = min(_SHARPER * guess.speed_error_mps, _SHARP_SHARE * speed_mps)
        is_shown = evidence > _LEAST_EVIDENCE and error_mps < most_mps
        self._shown.append(is_shown)
        if len(self._shown) == _FORGOTTEN_AFTER and sum(self._shown) < _FEWEST_SHOWN:
            self.pattern = None
        least_mps = _LEAST_ERROR_MPS + _LEAST_ERROR_SHARE * speed_mps
        return Reading(speed_mps, float(np.hypot(error_mps, least_mps))) if is_shown else None


def _measure_spacing_m(one: Channel, other: Channel) -> float | None:
    if one.behind_m is None or other.behind_m is None:
        return None
    return abs(one.behind_m - other.behind_m)


def _may_follow(channels: Sequence[Channel], first: int, second: int) -> bool:
    """Whether these two wheels may be on one rail, a bogie's wheelbase apart."""
    spacing_m = _measure_spacing_m(channels[first], channels[second])
    is_near = spacing_m is None or AXLES_M[0] < spacing_m < AXLES_M[1]
    return is_near and channels[first].rail == channels[second].rail
