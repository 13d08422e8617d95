"""An event: one defect in one run, with all that the stage which raised it knew."""

import math
from dataclasses import dataclass
from typing import Literal

from railsift.core.recording import Rail
from railsift.core.settings.severity import Severity

LOAD_KINDS = ("unloading", "overload")
LATERAL_KIND = "lateral force"
STRETCH_KINDS = ("corrugation", "repeating", *LOAD_KINDS, LATERAL_KIND)
"""The kinds that have a length: in a table, each runs from `position_m` up by `extent_m`."""

Rule = Literal[
    "score", "limit", "depth", "size", "roughness", "cluster", "series", "load", "lateral"
]


@dataclass(frozen=True, kw_only=True)
class Event:
    """A defect in one run. `COLUMNS` are its row of events.csv, which docs/work-list.md explains.

    Attributes
    ----------
    position_m, end_m : float
        The lower and the higher end. They are equal for an impact.
    channels, blind_channels : tuple of str
        The wheels of the rail that showed it, and those that could not assess the place.
    raised_by : str
        The rule that made it an event.
    threshold : float
        The level that it had to pass under that rule:

        - "score": the detector's score.
        - "limit": the absolute limit of force or acceleration.
        - "depth": the `alert` limit of depth.
        - "size": the peak that is far beyond healthy track, whatever the score.
        - "roughness" and "cluster": decibels above the ISO 3095 curve; NaN without millimetres.
        - "load": the sustained change of load, as a share of the static load.
        - "lateral": the ratio of lateral to vertical force, Y/Q, over 2 m.
        - "series": NaN, since a series is recognised by its pattern and not by its size.
    signature : tuple of float
        For an impact, the few numbers that the kind classifier keeps of its shape.
    shape_mm : tuple of float
        For an impact, the rail's height over the chord of its middle metre. The values are evenly
        spaced over 2 m around `shape_middle_m`, by rising position. Empty where it is not known.
    """

    position_m: float
    end_m: float
    rail: Rail
    severity: Severity
    kind: str
    peak: float
    unit: str
    peak_at_least: bool = False
    extent_m: float
    speed_kmh: float
    score: float
    channels: tuple[str, ...]
    blind_channels: tuple[str, ...]
    severity_from: str
    """The setting whose limit gave the severity."""
    force_kn: float = math.nan
    load_ratio: float = math.nan
    unloading: float = math.nan
    kind_confidence: float = math.nan
    wavelength_m: float = math.nan
    level_rms: float = math.nan
    level_db: float = math.nan
    depth_mm: float = math.nan
    depth_error_mm: float = math.nan
    depth_at_least: bool = False
    dip_mrad: float = math.nan
    y_over_q: float = math.nan
    raised_by: Rule
    threshold: float
    signature: tuple[float, ...] = ()
    shape_mm: tuple[float, ...] = ()
    shape_middle_m: float = math.nan

    @property
    def length_m(self) -> float:
        """Zero for an impact, whose `extent_m` is only the width of its score."""
        return self.end_m - self.position_m

    @property
    def middle_m(self) -> float:
        return (self.position_m + self.end_m) / 2


COLUMNS: dict[str, tuple[type, int | None]] = {
    "position_m": (float, 3),
    "rail": (str, None),
    "severity": (str, None),
    "kind": (str, None),
    "peak": (float, 2),
    "unit": (str, None),
    "peak_at_least": (bool, None),
    "extent_m": (float, 2),
    "speed_kmh": (float, 1),
    "score": (float, 4),
    "channels": (str, None),
    "blind_channels": (str, None),
    "severity_from": (str, None),
    "force_kn": (float, 1),
    "load_ratio": (float, 2),
    "unloading": (float, 2),
    "kind_confidence": (float, 2),
    "wavelength_m": (float, 4),
    "level_rms": (float, 3),
    "level_db": (float, 1),
    "depth_mm": (float, 3),
    "depth_error_mm": (float, 3),
    "depth_at_least": (bool, None),
    "dip_mrad": (float, 1),
    "y_over_q": (float, 2),
}
"""The columns of events.csv in order, each with its type and its decimals."""
