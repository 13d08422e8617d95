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
_RANDOM_DB = 0.6
"""The median change of a mode's level from cell to cell exceeds this, since noise drives it."""
_LOUDEST_RINGING_MM = 0.15
"""No simulated wheelset rang so loudly that it seemed to be a wave of this depth."""


class Origin(Enum):
    RAIL = auto()
    LIKELY_RAIL = auto()
    LIKELY_VEHICLE = auto()
    VEHICLE = auto()


def judge_origin(
    per_m: Floats, speed_mps: Floats, power: Floats, *, depth_mm: float, has_lasted: bool
) -> Origin:
    """Judge a wave by its wavenumber, the speed and its power in each of its cells.

    A change of speed settles it. Without one, a wave that the run did not have before is the
    rail's. One that `has_lasted` is likelier the rail's if it is too even or too deep for ringing.
    """
    slope = _fit_slope(np.log(np.fmax(speed_mps, 0.1)), np.log(np.fmax(per_m, 0.1)))
    if slope < -0.5:
        return Origin.VEHICLE
    if slope >= -0.5 or not has_lasted:
        return Origin.RAIL
    steps_db = np.abs(np.diff(10 * np.log10(power + 1e-20)))
    is_even = len(steps_db) > 0 and np.median(steps_db) < _RANDOM_DB
    is_rail = is_even or depth_mm > _LOUDEST_RINGING_MM
    return Origin.LIKELY_RAIL if is_rail else Origin.LIKELY_VEHICLE


def _fit_slope(x: Floats, y: Floats) -> float:
    """By least squares; NaN where `x` varies too little to tell a slope of 0 from one of -1."""
    x, y = x - x.mean(dtype=float), y - y.mean(dtype=float)
    if not x.std() > _LEAST_SCATTER:
        return np.nan
    slope = float(x @ y / (x @ x))
    scatter = max(float(np.std(y - slope * x)), _LEAST_SCATTER)
    return slope if scatter * np.sqrt(_CELLS_A_VALUE / (x @ x)) < _WIDEST_SLOPE_ERROR else np.nan
