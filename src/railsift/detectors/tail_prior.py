"""What a detector knows of its own scores on healthy track, before it has seen any.

Both types describe the generalised extreme-value (GEV) law that the calibration fits to the
local maxima of a score.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Prior:
    """Normal priors on the GEV shape and on the logarithm of the GEV scale."""

    shape_spread: float
    """The standard deviation of the shape."""
    shape: float = 0.0
    """Zero is an exponential tail, and more is a heavier one."""
    scale: float | None = None
    """None leaves the scale to the data, as a score with a physical unit needs."""
    scale_spread: float = 0.0
    """The standard deviation of the logarithm of the scale."""


@dataclass(frozen=True)
class DefaultLaw:
    """The GEV law of the maxima on typical healthy track, for a run too short to show its own."""

    location: float
    scale: float
    shape: float
    relative: bool = False
    """Whether the score has a unit. If so, the law is in multiples of the run's lower quartile."""
    enough_maxima: int = 150
    """From 20 maxima to this many, the fit's weight rises with their logarithm from none to all."""
    source: str = "simulation"
    """Where the law came from, in the words of the note that a result carries when it is used."""
