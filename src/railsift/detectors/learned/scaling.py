"""Put the features on one scale before a learner sees them."""

from dataclasses import dataclass

import numpy as np

from railsift.core.arrays import Floats
from railsift.core.kernels import map_on_cores
from railsift.core.settings.learners import ScalingName
from railsift.detectors.learned.stored import LARGEST, Arrays, take

_FARTHEST = LARGEST / 100
"""Scaled features are clipped here, which leaves room for a rotation within `LARGEST`."""
_LEAST_SPREAD = 1e-20
_FLOAT32_MAX = float(np.finfo(np.float32).max)


@dataclass(frozen=True)
class Scaling:
    """Each feature's centre and spread in training. A scaled feature is (x - centre) / spread."""

    centre: Floats
    spread: Floats

    @classmethod
    def fit(cls, rows: Floats, name: ScalingName) -> "Scaling":
        """Measure median and interquartile range ("robust"), or mean and deviation ("standard")."""
        measure = {
            "robust": _measure_robust,
            "standard": _measure_standard,
            "none": lambda _: (0.0, 1.0),
        }[name]
        centre, spread = np.array(list(map_on_cores(measure, rows.T)), np.float32).T.copy()
        # A feature that is constant but for rounding must not have its rounding magnified.
        spread[spread <= 1e-6 * np.abs(centre) + _LEAST_SPREAD] = 1
        return cls(centre, spread)

    @classmethod
    def from_arrays(cls, arrays: Arrays, features: int) -> "Scaling":
        return cls(
            take(arrays, "centre", np.float32, (features,), -_FLOAT32_MAX, _FLOAT32_MAX),
            take(arrays, "spread", np.float32, (features,), _LEAST_SPREAD, _FLOAT32_MAX),
        )

    def apply(self, rows: Floats) -> Floats:
        with np.errstate(over="ignore"):
            scaled: Floats = np.subtract(rows, self.centre, dtype=np.float32)
            scaled /= self.spread
        return scaled.clip(-_FARTHEST, _FARTHEST, out=scaled)


def _measure_robust(column: Floats) -> tuple[float, float]:
    # NumPy's vectorised sort is several times faster than the selection in `np.quantile`.
    ordered = np.sort(column)
    ranks = np.array([0.25, 0.5, 0.75]) * (len(column) - 1)
    below, above = ordered[np.floor(ranks).astype(int)], ordered[np.ceil(ranks).astype(int)]
    lower, median, upper = below + (above - below) * (ranks % 1)
    return median, upper - lower


def _measure_standard(column: Floats) -> tuple[float, float]:
    wide = column.astype(np.float64)
    return wide.mean(), wide.std()
