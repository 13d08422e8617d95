"""The one-class support vector machine, with a Gaussian (RBF) kernel.

The source is Schölkopf, Platt, Shawe-Taylor, Smola and Williamson, "Estimating the support of a
high-dimensional distribution", Neural Computation 13, 2001. Fitting finds support vectors v,
weights alpha and an offset rho such that

    f(x) = sum(alpha[i] exp(-gamma |x - v[i]|^2))

is under rho for at most a share nu of the healthy windows. libsvm does the fitting, through
scikit-learn, and `distances.gaussian_sums` does the scoring.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from railsift.core.arrays import Floats
from railsift.core.settings.learners import SvmSettings
from railsift.detectors.learned.batches import map_batches
from railsift.detectors.learned.distances import gaussian_sums, padded
from railsift.detectors.learned.stored import Arrays, take

_MIN_BATCH_ROWS = 500
"""Each round of fitting may add at least this many rows to the working set."""
_TOLERANCE = 1e-5
"""The solver's tolerance, as a share of the sum of the weights, which libsvm makes nu x rows."""
_LEAST_WEIGHT = 1e-20
"""Weights stay positive, so that the logarithm of their sum is finite."""


@dataclass(frozen=True)
class Svm:
    """A fitted machine: its support vectors, their weights and the kernel's gamma."""

    vectors: Floats
    weights: Floats
    """alpha / rho, so that the kernel sum is 1 on the boundary."""
    gamma: Floats

    @classmethod
    def fit(cls, rows: Floats, options: SvmSettings) -> "Svm":
        """Fit all the rows, while solving only for the few that can be support vectors.

        A row inside the boundary has zero weight. So the solution on a working set, with the same
        sum of weights, is the full solution once no other row lies outside its boundary. Until
        then, each round adds the rows that lie farthest outside.
        """
        from sklearn.svm import OneClassSVM

        weight_sum = max(options.nu * len(rows), 1)
        tolerance = _TOLERANCE * weight_sum
        batch = max(_MIN_BATCH_ROWS, int(2 * weight_sum))
        working = np.zeros(len(rows), np.bool_)
        working[:: max(len(rows) // batch, 1)] = True
        while True:
            model = OneClassSVM(gamma=options.gamma, nu=weight_sum / working.sum(), tol=tolerance)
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
        """Return -log(f(x) / rho) for each row, which is 0 on the boundary.

        The usual score, rho - f(x), levels off far from the support vectors. This one keeps rising,
        so it still tells a large defect from a small one.
        """
        if rows.shape[1] != self.vectors.shape[1]:
            raise ValueError("the rows and the support vectors have different features")
        columns, gamma = np.ascontiguousarray(rows.T, np.float32), float(self.gamma)
        nearest_squares, sums = gaussian_sums(columns, padded(self.vectors), self.weights, gamma)
        scores: Floats = gamma * nearest_squares - np.log(sums)
        return scores
