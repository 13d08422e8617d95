"""How bad an event is, from the rail's shape and the wheel's load, and never from a score."""

from typing import NamedTuple

import numpy as np

from railsift.core.arrays import Floats
from railsift.core.recording import Quantity
from railsift.core.settings.severity import SEVERITIES, Severity, SeverityLimits

LEAST_LOAD_KN = 10.0
"""A signal whose mean is nearer to zero has had its static load removed."""
_MOST_SPEED_FACTOR = 2.0


class Swing(NamedTuple):
    """The local mean of the signal, and how far it went above and below that."""

    level: float
    rise: float
    fall: float


class Grade(NamedTuple):
    severity: Severity
    severity_from: str
    force_kn: float = np.nan
    load_ratio: float = np.nan
    unloading: float = np.nan

    @property
    def urgency(self) -> int:
        """The place of its severity in `SEVERITIES`."""
        return SEVERITIES.index(self.severity)


def static_load_kn(level_kn: Floats | float, limits: SeverityLimits) -> Floats:
    """The load that a force's mean level stands for."""
    size_kn = np.abs(level_kn)
    return np.where(size_kn >= LEAST_LOAD_KN, size_kn, limits.nominal_load_kn)


def load_sign(level_kn: Floats | float) -> Floats:
    """Some wheelsets count the load as negative."""
    return np.where(np.less_equal(level_kn, -LEAST_LOAD_KN), np.float32(-1), np.float32(1))


def grade(
    swing: Swing, quantity: Quantity, limits: SeverityLimits, *, speed_kmh: float, clipped: bool
) -> Grade:
    """The highest level that any quantity reaches. The figures returned are as measured."""
    factor = 1.0
    if limits.line_speed_kmh and speed_kmh > 0:
        factor = min(max(limits.line_speed_kmh / speed_kmh, 1.0), _MOST_SPEED_FACTOR)
    graded = _quantities(swing, quantity, limits, factor)
    levels = {name: getattr(limits, name).reached(value) for name, value in graded.items()}
    levels["clipping"] = int(clipped)  # Its true size is unknown, so it is never minor.
    cause = max(levels, key=levels.__getitem__)
    measured = _quantities(swing, quantity, limits, 1.0) if quantity == "force" else {}
    return Grade(SEVERITIES[levels[cause]], cause if levels[cause] else "", **measured)


def grade_depth(by_load: Grade, name: str, depth_mm: float, limits: SeverityLimits) -> Grade:
    """The higher of a load's grade and a depth's under the limits of this name.

    The depth is named where they are equal, since it holds at any speed.
    """
    level = getattr(limits, name).reached(depth_mm)
    if level < max(by_load.urgency, 1):
        return by_load
    return by_load._replace(severity=SEVERITIES[level], severity_from=name)


def _quantities(
    swing: Swing, quantity: Quantity, limits: SeverityLimits, factor: float
) -> dict[str, float]:
    rise, fall = factor * swing.rise, factor * swing.fall
    if quantity == "acceleration":
        return {"acceleration_mps2": max(rise, fall)}
    if load_sign(swing.level) < 0:
        rise, fall = fall, rise
    load = float(static_load_kn(swing.level, limits))
    # The column shows two decimals, and a wheel that it shows as 1.00 has left the rail.
    unloading = round(fall / load, 2)
    return {"force_kn": load + rise, "load_ratio": 1 + rise / load, "unloading": unloading}
