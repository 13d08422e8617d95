"""What an impact probably is, from the shape that the rail was found to have there."""

from railsift.diagnosis.kinds.network import (
    KINDS,
    SIGNATURE,
    KindClassifier,
    name_kind,
    network_id,
    shipped_classifier,
)

__all__ = ["KINDS", "SIGNATURE", "KindClassifier", "name_kind", "network_id", "shipped_classifier"]
