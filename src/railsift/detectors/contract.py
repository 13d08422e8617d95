"""What every detector offers, and what it gives back."""

from dataclasses import dataclass
from typing import Any, Protocol

from numpy.typing import NDArray

from railsift.core.arrays import Floats
from railsift.core.distance_signal import DistanceSignal


@dataclass(frozen=True)
class Response:
    score: Floats
    """Shaped like the tile's values; NaN where the track could not be assessed."""


class Detector(Protocol):
    @property
    def reach_m(self) -> tuple[float, float]:
        """How far behind and ahead of a sample its score depends on the profile."""

    def respond(self, tile: DistanceSignal) -> Response: ...

    def arrays(self) -> dict[str, NDArray[Any]]:
        """All that was fitted, for the model file."""
