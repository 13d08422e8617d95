"""A rough speed from how loud the wheels are, for seconds in which nothing else gives one.

It follows the power law v = c P^b, which is fitted to the seconds whose speed is known.
"""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from railsift.core.arrays import Floats
from railsift.preprocess.steadying.kalman import Reading

_PARTS, _MEANS_A_PART = 5, 50
"""A second is cut into parts, whose median variance ignores an impact. Each part is averaged down
to 250 Hz, where rolling stands furthest above a sensor's noise."""
_USUAL_EXPONENT, _PRIOR_WEIGHT = 0.35, 5.0
"""The prior on the exponent b, from simulated axle boxes, and its weight as a sum of (ln P)^2."""
_FEWEST_SECONDS = 8
_ERROR_SHARE = 0.6
"""The law holds to about 20%, but errs the same way for ten seconds on end."""
_STANDING_MPS, _STANDING_ERROR_MPS = 2.2, 0.7
"""The sensor's own noise passes for rolling at up to this speed."""


def measure_power(values: Floats) -> float:
    """The variance of the loudest of these wheels. It is NaN if all are frozen or missing."""
    size = max(values.shape[1] // (_PARTS * _MEANS_A_PART), 1)
    count = values.shape[1] // (_PARTS * size)
    if count < 2:
        return math.nan
    parts = values[:, : _PARTS * count * size].reshape(len(values), _PARTS, count, size)
    with np.errstate(all="ignore"):
        power = np.fmax.reduce(np.sort(parts.mean(axis=3).var(axis=2))[:, _PARTS // 2])
    return float(power) if 0 < power < math.inf else math.nan


class LoudnessLaw:
    def __init__(self) -> None:
        self.known: deque[tuple[float, float]] = deque(maxlen=300)
        """The power and the speed of the latest seconds of rolling."""

    def read(self, power: float, others: Sequence[tuple[float, float]]) -> Reading | None:
        """The speed at this power, by the known seconds and by `others` like them."""
        if len(self.known) + len(others) < _FEWEST_SECONDS or not power > 0:
            return None
        logs = np.log([*self.known, *others])
        middle = np.median(logs, axis=0)
        powers, speeds = (logs - middle).T
        weight = powers @ powers + _PRIOR_WEIGHT
        exponent = max((powers @ speeds + _PRIOR_WEIGHT * _USUAL_EXPONENT) / weight, 0.25)
        speed_mps = math.exp(middle[1] + exponent * (math.log(power) - middle[0]))
        if speed_mps < _STANDING_MPS:
            return Reading(0.0, _STANDING_ERROR_MPS)
        return Reading(speed_mps, _ERROR_SHARE * speed_mps)
