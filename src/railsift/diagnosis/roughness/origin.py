"""Tell a wave in the rail from the vehicle's own: one keeps its length, the other its frequency."""

from collections import deque
from enum import Enum, auto

import numpy as np

from railsift.core.arrays import Floats

_WIDEST_SLOPE_ERROR = 0.2
"""The two slopes, 0 and -1, then lie five standard errors apart."""
_LEAST_SCATTER = 0.004
"""Of a wavenumber's logarithm. A smaller change could come from the odometer."""
_CELLS_A_VALUE = 4
"""Neighbouring cells share their signal, and a wavelength wanders slowly."""
_LOUDEST_RINGING_MM = 0.07
"""Few simulated wheelsets ring so loudly that they seem to be a wave of this depth."""
DEEPEST_RESONANCE_MM = 0.05
"""What the fit left of a simulated track's resonance seemed to be a wave of less than this."""
_SAME_FREQUENCY, _OTHER_SPEED = 0.04, 0.06
"""As shares. A simulated resonance kept its frequency to within the first along a run. A wave in
the rail would change its frequency as much as the speed changes."""
_REMEMBERED_WAVES = 200


class Origin(Enum):
    RAIL = auto()
    LIKELY_RAIL = auto()
    LIKELY_VEHICLE = auto()
    VEHICLE = auto()


def judge_origin(per_m: Floats, speed_mps: Floats, *, depth_mm: float, has_lasted: bool) -> Origin:
    """Judge a wave by its wavenumber and the speed in each of its cells.

    A change of speed settles it. Without one, a wave that `has_lasted` at a vehicle's frequency
    must be too deep for ringing, and any other is sure only if it is too deep for a resonance.
    """
    slope = _fit_slope(np.log(np.fmax(speed_mps, 0.1)), np.log(np.fmax(per_m, 0.1)))
    if not np.isnan(slope):
        return Origin.VEHICLE if slope < -0.5 else Origin.RAIL
    if has_lasted:
        return Origin.LIKELY_VEHICLE if depth_mm < _LOUDEST_RINGING_MM else Origin.LIKELY_RAIL
    return Origin.RAIL if depth_mm > DEEPEST_RESONANCE_MM else Origin.LIKELY_RAIL


class FrequencyMemory:
    """Follows one rail, for waves that were each passed at one speed but at different ones."""

    def __init__(self) -> None:
        self._waves: deque[tuple[float, float]] = deque(maxlen=_REMEMBERED_WAVES)

    def revise(
        self, origin: Origin, wavelength_m: float, speed_mps: float, depth_mm: float
    ) -> Origin:
        """A shallow wave with the frequency of an earlier one at another speed is a resonance."""
        if origin is not Origin.LIKELY_RAIL or not depth_mm < DEEPEST_RESONANCE_MM:
            return origin
        frequency_hz = speed_mps / wavelength_m
        recurs = any(
            abs(earlier_hz / frequency_hz - 1) < _SAME_FREQUENCY
            and abs(earlier_mps / speed_mps - 1) > _OTHER_SPEED
            for earlier_hz, earlier_mps in self._waves
        )
        self._waves.append((frequency_hz, speed_mps))
        return Origin.LIKELY_VEHICLE if recurs else origin


def _fit_slope(x: Floats, y: Floats) -> float:
    """By least squares; NaN where `x` varies too little to tell a slope of 0 from one of -1."""
    x, y = x - x.mean(dtype=float), y - y.mean(dtype=float)
    if not x.std() > _LEAST_SCATTER:
        return np.nan
    slope = float(x @ y / (x @ x))
    scatter = max(float(np.std(y - slope * x)), _LEAST_SCATTER)
    return slope if scatter * np.sqrt(_CELLS_A_VALUE / (x @ x)) < _WIDEST_SLOPE_ERROR else np.nan
