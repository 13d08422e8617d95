"""One-class SVM with an RBF kernel: libsvm solves a working set, and our kernel scores."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from railsift.core.arrays import Floats
from railsift.core.settings.learners import SvmSettings
from railsift.detectors.learned.batches import map_batches
from railsift.detectors.learned.distances import gaussian_sums, padded
from railsift.detectors.learned.stored import Arrays, take

_NEW_ROWS = 500  # Rows added to the working set in a round, at least.
_TOLERANCE = 1e-5  # Of the sum of the weights, which is nu x rows.
_LEAST_WEIGHT = 1e-20


@dataclass(frozen=True)
class Svm:
    vectors: Floats
    weights: Floats
    """Over rho, so that the kernel sum is 1 on the boundary."""
    gamma: Floats

    @classmethod
    def fit(cls, rows: Floats, options: SvmSettings) -> "Svm":
        """The solution for all the rows, found on the few that can be support vectors.

        A row inside the boundary has no weight. So a solution on a subset, with the same sum of
        weights, is the whole solution once no other row lies outside it.
        """
        from sklearn.svm import OneClassSVM

        total = max(options.nu * len(rows), 1)
        tolerance = _TOLERANCE * total
        batch = max(_NEW_ROWS, int(2 * total))
        working = np.zeros(len(rows), np.bool_)
        working[:: max(len(rows) // batch, 1)] = True
        while True:
            model = OneClassSVM(gamma=options.gamma, nu=total / working.sum(), tol=tolerance)
            svm = cls.from_sklearn(model.fit(rows[working]))
            scores = np.concatenate(list(map_batches(svm.score, rows)))
            outside = np.flatnonzero((scores > tolerance / model.offset_[0]) & ~working)
            if not len(outside):
                return svm
            working[outside[np.argsort(scores[outside])[-batch:]]] = True

    @classmethod
    def from_sklearn(cls, model: Any) -> "Svm":
        """Convert a fitted `OneClassSVM` with an RBF kernel and a numeric gamma."""
        weights = np.maximum(model.dual_coef_[0] / model.offset_[0], _LEAST_WEIGHT)
        return cls(
            model.support_vectors_.astype(np.float32),
            weights.astype(np.float32),
            np.array(model.gamma, np.float64),
        )

    @classmethod
    def from_arrays(cls, arrays: Arrays, features: int) -> "Svm":
        vectors = take(arrays, "vectors", np.float32, (None, features))
        return cls(
            vectors,
            take(arrays, "weights", np.float32, (len(vectors),), _LEAST_WEIGHT),
            take(arrays, "gamma", np.float64, (), 0, 1e3),
        )

    def score(self, rows: Floats) -> Floats:
        """`-log(kernel sum / rho)`: 0 on the boundary, and rising without limit outside it."""
        if rows.shape[1] != self.vectors.shape[1]:
            raise ValueError("the rows and the support vectors have different features")
        columns, gamma = np.ascontiguousarray(rows.T, np.float32), float(self.gamma)
        least, sums = gaussian_sums(columns, padded(self.vectors), self.weights, gamma)
        scores: Floats = gamma * least - np.log(sums)
        return scores
