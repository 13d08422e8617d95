"""How far a window lies outside all that a forest was trained on.

A tree splits only within the range of its training windows, so it cannot tell the rarest healthy
window from a defect far beyond it, nor a huge impact from the metres of ringing that follow. This
term is added to the forest's score to rank those. It is zero for any window within that range.
"""

from dataclasses import dataclass

import numpy as np

from railsift.core.arrays import Floats
from railsift.detectors.learned.stored import Arrays, take

# Scaled features have a spread of one, so this only bounds a feature that was constant in training.
_LEAST_RANGE = 1.0


@dataclass(frozen=True)
class TrainingRange:
    """Each scaled feature's range over the training windows."""

    range_middle: Floats
    range_half_width: Floats

    @classmethod
    def fit(cls, rows: Floats) -> "TrainingRange":
        lowest, highest = rows.min(axis=0), rows.max(axis=0)
        width = np.maximum(highest - lowest, np.float32(_LEAST_RANGE))
        return cls((lowest + highest) / 2, width / 2)

    @classmethod
    def from_arrays(cls, arrays: Arrays, features: int) -> "TrainingRange":
        return cls(
            take(arrays, "range_middle", np.float32, (features,)),
            take(arrays, "range_half_width", np.float32, (features,), _LEAST_RANGE / 2),
        )

    def score(self, rows: Floats) -> Floats:
        """Return log(max(1, |x - middle| / half width)) for each row's most outlying feature x."""
        farthest = np.ones(len(rows), np.float32)
        for column, middle, half_width in zip(
            rows.T, self.range_middle, self.range_half_width, strict=True
        ):
            np.maximum(farthest, np.abs(column - middle) / half_width, out=farthest)
        return np.log(farthest)
