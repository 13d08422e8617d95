"""What an impact probably is, from its shape once the vehicle and track are filtered out."""

from railsift.diagnosis.kinds.network import (
    KINDS,
    SIGNATURE,
    Namer,
    network_id,
    shipped_namer,
    signatures,
)
from railsift.diagnosis.kinds.shape import REACH_M, shapes

__all__ = [
    "KINDS",
    "REACH_M",
    "SIGNATURE",
    "Namer",
    "network_id",
    "shapes",
    "shipped_namer",
    "signatures",
]
