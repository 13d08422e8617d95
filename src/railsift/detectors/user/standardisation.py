"""Put a score of any scale, offset and weight of tail on a scale that the threshold can fit.

    standard score = asinh((score - median) / (90th percentile - median))

Both percentiles are of healthy track. The map is rising, so it keeps the order of any two scores.
The inverse hyperbolic sine is linear near zero and logarithmic far from it. So a power-law tail,
such as a Mahalanobis distance has, becomes the exponential tail that the GEV fit expects.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from railsift.core.arrays import Floats
from railsift.detectors.tail_prior import DefaultLaw, Prior

STANDARD_PRIOR = Prior(shape_spread=0.05)
_LARGEST = 100.0
"""An infinite score is held to this, so that it can be averaged with another wheel's."""
_LEAST_TAIL_SCALE = 0.15
_DEFAULT_LAW_MARGIN = 1.25


@dataclass(frozen=True)
class Standardisation:
    median: float
    spread: float
    default_law: DefaultLaw
    """The tail of the healthy scores themselves, for a run with too few maxima to fit."""

    @classmethod
    def fit(cls, healthy_scores: Floats) -> Self:
        finite = np.nan_to_num(healthy_scores.astype(np.float64))
        median, p90, p99, highest = np.quantile(finite, [0.5, 0.9, 0.99, 1])
        # A score that is nearly always the same, such as a flag, has no spread in its bulk.
        spread = (p90 - median) or (highest - median) or 1e-9 * (abs(median) or 1e-9)
        low, high = np.arcsinh((np.array([p90, p99]) - median) / spread)
        # An exponential tail falls to a tenth over ln(10) scales.
        scale = _DEFAULT_LAW_MARGIN * max((high - low) / np.log(10), _LEAST_TAIL_SCALE)
        law = DefaultLaw(float(low), float(scale), shape=0.01, source="the bulk of the scores")
        return cls(float(median), float(spread), law)

    def apply(self, scores: Floats) -> Floats:
        with np.errstate(over="ignore"):
            standard = np.arcsinh((scores - self.median) / self.spread)
        return np.asarray(standard.clip(-_LARGEST, _LARGEST), np.float32)
