"""A small network from an impact's shape to its signature, and from that to a kind."""

import hashlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from railsift.core.arrays import Floats, Ints
from railsift.core.kernels import kernel

KINDS = ("squat", "weld", "joint")
SIGNATURE = 8
WEIGHTS_FILE = Path(__file__).with_name("weights.npz")

_SURE = 0.5
_REFIT_STEPS = 500
_PULL = 2.0
"""About how many verdicts it takes to outweigh the simulation."""


@cache
def _layers() -> list[Floats]:
    """Each has a row for every input, and a last row of biases."""
    with np.load(WEIGHTS_FILE, allow_pickle=False) as file:
        return [file[name].astype(np.float32) for name in sorted(file)]


@cache
def network_id() -> str:
    """Signatures can be compared only with those of the same network."""
    return hashlib.sha256(WEIGHTS_FILE.read_bytes()).hexdigest()[:16]


def signatures(shapes: Floats) -> Floats:
    """The few numbers that are kept of each shape."""
    for layer in _layers()[:-1]:
        shapes = _rectified(shapes, layer)
    return shapes


@kernel
def _rectified(rows: Floats, layer: Floats) -> Floats:
    """Not BLAS, whose rounding depends on how many rows a tile happens to hold."""
    out = np.empty((len(rows), layer.shape[1]), np.float32)
    columns, inputs = np.ascontiguousarray(layer.T), rows.shape[1]
    for n in range(len(rows)):
        for unit in range(len(columns)):
            total = columns[unit, inputs]
            for i in range(inputs):
                total += rows[n, i] * columns[unit, i]
            out[n, unit] = max(total, np.float32(0))
    return out


@dataclass(frozen=True)
class KindClassifier:
    """The last layer, which field verdicts can refit."""

    weights: Floats

    def predict_proba(self, signatures: Floats) -> Floats:
        """A row for each signature and a column for each of `KINDS`."""
        logits = signatures.astype(float) @ self.weights[:-1] + self.weights[-1]
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))

    @staticmethod
    def named(chances: Floats) -> tuple[list[str], Floats]:
        """For each row its kind, or unknown, and the chance of its likeliest kind."""
        best = chances.max(axis=1)
        return np.where(
            best >= _SURE, np.take(KINDS, chances.argmax(axis=1)), "unknown"
        ).tolist(), best

    def refitted(self, signatures: Floats, kinds: Ints, weights: Floats) -> "KindClassifier":
        """Weighted softmax regression, pulled towards the present weights."""
        rows = np.column_stack([signatures, np.ones(len(kinds))])
        wanted, current = np.eye(len(KINDS))[kinds], self.weights.astype(float)
        # Böhning's bound on the curvature makes every step an improvement.
        bound = (rows.T * weights) @ rows / 2 + _PULL * np.eye(rows.shape[1])
        for _ in range(_REFIT_STEPS):
            errors = KindClassifier(current).predict_proba(signatures) - wanted
            slope = (rows.T * weights) @ errors + _PULL * (current - self.weights)
            current = current - np.linalg.solve(bound, slope)
        return KindClassifier(current)


def shipped_classifier() -> KindClassifier:
    """Fitted on simulation alone."""
    return KindClassifier(_layers()[-1])


def classify(signature: Floats) -> tuple[str, float]:
    """The kind that the shipped classifier gives one signature, and its probability."""
    (kind,), (probability,) = KindClassifier.named(
        shipped_classifier().predict_proba(signature[None])
    )
    return kind, float(probability)
