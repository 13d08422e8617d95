"""Tell a wave in the rail from the vehicle's own: one keeps its length, the other its frequency."""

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
_DEEPEST_RESONANCE_MM = 0.05
"""What the fit left of a simulated track's resonance seemed to be a wave of less than this."""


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
    return Origin.RAIL if depth_mm > _DEEPEST_RESONANCE_MM else Origin.LIKELY_RAIL


def _fit_slope(x: Floats, y: Floats) -> float:
    """By least squares; NaN where `x` varies too little to tell a slope of 0 from one of -1."""
    x, y = x - x.mean(dtype=float), y - y.mean(dtype=float)
    if not x.std() > _LEAST_SCATTER:
        return np.nan
    slope = float(x @ y / (x @ x))
    scatter = max(float(np.std(y - slope * x)), _LEAST_SCATTER)
    return slope if scatter * np.sqrt(_CELLS_A_VALUE / (x @ x)) < _WIDEST_SLOPE_ERROR else np.nan
