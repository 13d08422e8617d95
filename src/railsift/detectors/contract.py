"""What every detector offers, and what it gives back."""

from dataclasses import dataclass
from typing import Any, Protocol

from numpy.typing import NDArray

from railsift.core.arrays import Floats
from railsift.core.distance_signal import DistanceSignal


@dataclass(frozen=True)
class Turns:
    """What one wheel's turns had in common, with a row for each block of track."""

    circumference_m: Floats
    """NaN where nothing was seen to repeat."""
    flat: Floats
    """The peak of a blow that came once a turn, in the signal's unit; NaN where none did."""
    steepness: Floats
    """The steepest step between samples in the mean of the turns, whether or not it is a blow."""
    power: Floats
    """The spectrum of each block with the next; NaN where some of it is masked."""


@dataclass(frozen=True)
class Response:
    score: Floats
    """Shaped like the tile's values; NaN where the track could not be assessed."""
    values: Floats
    """The signal in which to measure a defect: as recorded, less the blows of any wheel flat."""
    turns: tuple[Turns, ...] = ()
    """One for each channel, with the tile's first block first, if the detector looks at wheels."""


class Detector(Protocol):
    @property
    def reach_m(self) -> tuple[float, float]:
        """How far behind and ahead of a sample its score depends on the profile."""

    def respond(self, tile: DistanceSignal) -> Response: ...

    def arrays(self) -> dict[str, NDArray[Any]]:
        """All that was fitted, for the model file."""
