"""A multilayer perceptron that classifies the rail's shape at an impact as one of `KINDS`.

The output of its last hidden layer is the event's *signature*. A line stores the signatures, so
that field verdicts can refit the output layer. `pipeline/kind_training` makes the weights.
"""

import hashlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from railsift.core.arrays import Floats, Ints
from railsift.core.recording import Quantity
from railsift.diagnosis.kinds.features import describe_shapes

KINDS = ("squat", "weld", "joint")
SIGNATURE = 8
"""The number of values in a signature."""
WEIGHTS_FILE = Path(__file__).with_name("weights.npz")

_LEAST_PROBABILITY = 0.5
"""A kind is named only if it is more likely than not."""
_REFIT_STEPS = 500
_RIDGE = 2.0
"""The ridge penalty of a refit: about how many verdicts it takes to outweigh the simulation."""


@cache
def _layers() -> list[Floats]:
    """The weights of each layer: a row for every input, and a last row of biases."""
    with np.load(WEIGHTS_FILE, allow_pickle=False) as file:
        return [file[name].astype(np.float32) for name in sorted(file)]


@cache
def network_id() -> str:
    """A hash of the weights, since signatures can be compared only within one network."""
    return hashlib.sha256(WEIGHTS_FILE.read_bytes()).hexdigest()[:16]


def compute_signatures(features: Floats) -> Floats:
    """The few numbers that are kept of each row of `describe_shapes`, in half precision."""
    return apply_hidden_layers(features, _layers()[:-1]).astype(np.float16)


def apply_hidden_layers(rows: Floats, layers: list[Floats]) -> Floats:
    for layer in layers:
        rows = np.maximum(rows @ layer[:-1] + layer[-1], 0)
    return rows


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
    def name_kinds(probabilities: Floats) -> tuple[list[str], Floats]:
        """For each row its kind, or unknown, and the probability of its likeliest kind."""
        best = probabilities.max(axis=1)
        likeliest = np.take(KINDS, probabilities.argmax(axis=1))
        return np.where(best >= _LEAST_PROBABILITY, likeliest, "unknown").tolist(), best

    def refit(self, signatures: Floats, kinds: Ints, weights: Floats) -> "KindClassifier":
        """Refit by weighted softmax regression, with a ridge penalty towards the present layer."""
        rows = np.column_stack([signatures, np.ones(len(kinds))])
        wanted, current = np.eye(len(KINDS))[kinds], self.weights.astype(float)
        # Böhning's bound on the curvature makes every step an improvement.
        bound = (rows.T * weights) @ rows / 2 + _RIDGE * np.eye(rows.shape[1])
        for _ in range(_REFIT_STEPS):
            errors = KindClassifier(current).predict_proba(signatures) - wanted
            slope = (rows.T * weights) @ errors + _RIDGE * (current - self.weights)
            current = current - np.linalg.solve(bound, slope)
        return KindClassifier(current)


def shipped_classifier() -> KindClassifier:
    """The output layer that comes with railsift, which was fitted on simulation alone."""
    return KindClassifier(_layers()[-1])


def name_kind(curvatures: Floats, speed_mps: float, quantity: Quantity) -> dict[str, Any]:
    """The fields of an `Event` that tell its kind, from a row of the stage's `cut_curvatures`.

    Without the rail's shape the kind is unknown, and has no confidence.
    """
    if np.isnan(curvatures[0]) or not speed_mps > 0:
        return {"kind": "unknown"}
    # One event at a time, since a matrix product's rounding depends on how many rows it has.
    row = curvatures[None].astype(np.float32)
    features = describe_shapes(row, np.array([speed_mps]), np.array([quantity == "force"], float))
    signature = compute_signatures(features)
    (kind,), (confidence,) = KindClassifier.name_kinds(
        shipped_classifier().predict_proba(signature)
    )
    return {
        "kind": kind,
        "kind_confidence": float(confidence),
        "signature": tuple(signature[0].tolist()),
    }
