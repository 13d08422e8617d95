"""Units as people write them, and their factors to kN, m/s2, m/s, s and m."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Literal

Dimension = Literal["force", "acceleration", "speed", "time", "distance"]

GRAVITY_MPS2 = 9.80665
_MILE_M = 1609.344
_POUND_KN = 0.45359237 * GRAVITY_MPS2 / 1000

# Letter case is ignored, so units told apart by case alone (mN, MN) are left out.
_SPELLINGS: dict[Dimension, dict[str, float]] = {
    "force": {
        "kn kilonewton kilonewtons": 1.0,
        "dan": 1e-2,
        "n newton newtons": 1e-3,
        "kgf": GRAVITY_MPS2 / 1000,
        "tf": GRAVITY_MPS2,
        "lbf": _POUND_KN,
        "kip kips": 1000 * _POUND_KN,
    },
    "acceleration": {
        "m/s2 m/s/s m/sec2 ms-2 ms2 mps2": 1.0,
        "mm/s2": 1e-3,
        "g": GRAVITY_MPS2,
        "mg": GRAVITY_MPS2 / 1000,
    },
    "speed": {
        "m/s m/sec ms-1 mps": 1.0,
        "km/h km/hr kmh kmh-1 kph kmph": 1 / 3.6,
        "mph mi/h": _MILE_M / 3600,
        "ft/s": 0.3048,
    },
    "time": {
        "s sec secs second seconds": 1.0,
        "ms msec millisecond milliseconds": 1e-3,
        "us μs usec microsecond microseconds": 1e-6,
        "ns nanosecond nanoseconds": 1e-9,
    },
    "distance": {
        "m meter meters metre metres metri": 1.0,
        "km kilometer kilometers kilometre kilometres": 1e3,
        "cm": 1e-2,
        "mm": 1e-3,
        "mi mile miles": _MILE_M,
        "yd yards": 0.9144,
        "ft feet": 0.3048,
    },
}

USUAL_UNITS: dict[Dimension, tuple[str, ...]] = {
    "force": ("kN", "N", "daN"),
    "acceleration": ("m/s2", "g"),
    "speed": ("km/h", "m/s", "mph"),
    "time": ("s", "ms"),
    "distance": ("m", "km"),
}


@dataclass(frozen=True)
class Unit:
    """What a unit measures, and its size."""

    dimension: Dimension
    factor: float
    """Multiplies a value in this unit to give railsift's own."""


_UNITS = {
    spelling: Unit(dimension, factor)
    for dimension, factors in _SPELLINGS.items()
    for spellings, factor in factors.items()
    for spelling in spellings.split()
}
_SCALED = re.compile(r"(-?\d+(?:\.\d+)?(?:e[-+]?\d{1,2})?)?(.*)", re.DOTALL)


def parse_unit(text: str) -> Unit | None:
    """The unit that `text` spells, if any. A leading number scales it, for raw counts.

    >>> parse_unit("m/s²")
    Unit(dimension='acceleration', factor=1.0)
    >>> parse_unit("0.01 kN")
    Unit(dimension='force', factor=0.01)
    """
    plain = unicodedata.normalize("NFKC", text).lower().replace("\N{MINUS SIGN}", "-")
    _, scale, spelling, _ = _SCALED.split(re.sub(r"[\s^*·()\[\]]", "", plain), maxsplit=1)
    unit = _UNITS.get(spelling)
    if unit is None or scale is None:
        return unit
    return Unit(unit.dimension, unit.factor * float(scale)) if float(scale) else None
