"""The limits that a line's sites are held to: its runs' own, or those set for a type of asset."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from railsift.core.arrays import Floats, Ints
from railsift.core.settings.severity import SEVERITIES, SeverityLimits
from railsift.line.store import Store

QUANTITIES = ("depth_mm", "force_kn", "acceleration_mps2")
"""What a type's limits can be set in."""
LEVELS = SEVERITIES[1:]
DEFAULT_HORIZON_DAYS = 90
"""A quarter of a year, which is time enough to plan a possession."""

_SEVERITY_SETTINGS = """
SELECT json_extract(summary, '$.settings.severity') FROM runs ORDER BY run DESC LIMIT 1
"""


@dataclass(frozen=True)
class Limits:
    of_line: dict[str, list[float]]
    """`depth_mm` and `corrugation_mm`, as the run that was added last had them set."""
    of_types: dict[str, dict[str, list[float]]]
    """By type and by quantity."""
    horizon_days: int

    @classmethod
    def load(cls, store: Store) -> "Limits":
        row, defaults = store.execute(_SEVERITY_SETTINGS).fetchone(), SeverityLimits().model_dump()
        settings = defaults | json.loads((row and row[0]) or "{}")
        return cls(
            {name: [settings[name][n] for n in LEVELS] for name in ("depth_mm", "corrugation_mm")},
            store.get_fact("limits", {}),
            store.get_fact("horizon_days", DEFAULT_HORIZON_DAYS),
        )

    def of_sites(self, sites: pd.DataFrame) -> Floats:
        """By site, quantity and level: the limits of its type, or NaN where that has none."""
        limits = np.full((len(sites), len(QUANTITIES), len(LEVELS)), np.nan)
        for asset_type, quantities in self.of_types.items():
            of_type = (sites["asset_type"] == asset_type).to_numpy()
            for quantity, values in quantities.items():
                limits[of_type, QUANTITIES.index(quantity)] = values
        return limits

    def depths_of_sites(self, sites: pd.DataFrame) -> Floats:
        """By site and level: the depths that it is held to, or NaN if it is not graded by depth."""
        is_point = (sites["family"] == "point") | sites["is_gauged"]
        own = self.of_sites(sites)[:, 0]
        limits = np.where(np.isnan(own), self.of_line["depth_mm"], own)
        limits[~is_point.to_numpy()] = np.nan
        limits[(sites["family"] == "corrugation").to_numpy()] = self.of_line["corrugation_mm"]
        return limits

    def find_next_mm(self, sites: pd.DataFrame, next_level: Ints) -> Floats:
        """Each site's limit of depth at that place in `SEVERITIES`; NaN beyond the last."""
        limits = np.pad(self.depths_of_sites(sites), ((0, 0), (1, 1)), constant_values=np.nan)
        return np.asarray(limits[np.arange(len(sites)), next_level])


def name_severities(values: Floats, limits: Floats) -> NDArray[Any]:
    """The severity that each value reaches under its own row of limits."""
    return np.asarray(np.array(SEVERITIES, object)[(values[:, None] >= limits).sum(axis=1)])


def grade_by_type(events: pd.DataFrame, limits: Floats) -> Ints:
    """Each event's place in `SEVERITIES`. `limits` is `Limits.of_sites` for its site.

    A type's limits replace the run's own, if the event has a value to hold to them. A peak that was
    clipped can raise the grade but not lower it. A load at the `immediate` limit
    endangers the train wherever it occurs, so only a limit on that load lowers it.
    """
    own = pd.Index(SEVERITIES).get_indexer(pd.Index(events["severity"]))
    acceleration = events["peak"].where(events["unit"] != "kN")
    values = np.column_stack([events["depth_mm"], events["force_kn"], acceleration])
    applies = ~np.isnan(values + limits[..., 0])
    by_type = (values[..., None] >= limits).sum(axis=2).max(axis=1)
    by_load = (own == len(LEVELS)) & (events["severity_from"] != "depth_mm").to_numpy()
    is_clipped = events["peak_at_least"].to_numpy(bool)
    replaced = applies.any(axis=1) & ~is_clipped & ~(by_load & ~applies[:, 1:].any(axis=1))
    return np.asarray(np.where(replaced, by_type, np.maximum(own, by_type)))
