"""What an impact probably is, from its shape once the vehicle and track are filtered out."""

from railsift.diagnosis.kinds.network import (
    KINDS,
    SIGNATURE,
    KindClassifier,
    classify,
    network_id,
    shipped_classifier,
    signatures,
)
from railsift.diagnosis.kinds.shape import shapes

__all__ = [
    "KINDS",
    "SIGNATURE",
    "KindClassifier",
    "classify",
    "network_id",
    "shapes",
    "shipped_classifier",
    "signatures",
]
