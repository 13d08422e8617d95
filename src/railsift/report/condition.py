"""A result's sections as arrays along each rail, small enough for a page however long the run."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from railsift.core.arrays import Floats, Ints
from railsift.diagnosis.sections.figures import FIGURES
from railsift.diagnosis.shape import WAVELENGTHS_M, iso_3095_limit_db
from railsift.pipeline.result import Result

EXCESS_RANGE_DB = (-10.0, 20.0)
"""The map's colours span these levels over the ISO 3095 curve. Corrugation lies near the top."""
_MOST_COLUMNS = 10_000


@dataclass(frozen=True)
class RailMap:
    """One rail's roughness, with a row for each of its sections in rising position."""

    rail: str
    start_m: Floats
    wavelengths_m: Floats
    """From the longest third octave to the shortest that the run saw anywhere."""
    levels_db: Floats
    """By section and wavelength; NaN where the sensor was blind."""

    @property
    def excess_db(self) -> Floats:
        """How far each level lies above the ISO 3095 curve."""
        return np.asarray(self.levels_db - iso_3095_limit_db(self.wavelengths_m))

    @property
    def worst_db(self) -> Floats:
        """Each section's largest excess, and minus infinity where it has no level."""
        return np.asarray(np.fmax.reduce(self.excess_db, axis=1, initial=-np.inf))


def map_rails(result: Result) -> list[RailMap]:
    """The rows of `Result.roughness` laid out on a grid for each rail."""
    wavelengths_m = WAVELENGTHS_M[result.roughness["wavelength_m"].min() <= WAVELENGTHS_M]
    maps = []
    for rail, sections in result.sections.groupby("rail", sort=False):
        own, start_m = result.roughness[result.roughness["rail"] == rail], sections["start_m"]
        levels_db = np.full((len(sections), len(wavelengths_m)), np.nan)
        bands = np.searchsorted(-wavelengths_m, -own["wavelength_m"])
        levels_db[np.searchsorted(start_m, own["start_m"]), bands] = own["level_db"]
        maps.append(RailMap(str(rail), start_m.to_numpy(), wavelengths_m, levels_db))
    return maps


class Rounded:
    """Numbers that a page needs to so many decimals only. They are packed into two bytes each."""

    def __init__(self, values: Floats | Ints, decimals: int) -> None:
        most, self.decimals = np.iinfo(np.int16).max, decimals
        # A value too large for its decimals costs the array some of them, and is never cut off.
        while np.fmax.reduce(np.abs(values), axis=None, initial=0) * 10.0**self.decimals > most:
            self.decimals -= 1
        scaled = np.rint(values * 10.0**self.decimals)
        self.shorts = np.nan_to_num(scaled, nan=-most - 1).astype("<i2")


def describe_condition(result: Result) -> dict[str, Any]:
    """What views/condition.js draws.

    Where a rail has too many sections, each column of the map stands for several, and holds the
    roughest of them.
    """
    maps, section_m = map_rails(result), result.summary.settings.section_m
    sections_a_column = -(-len(maps[0].start_m) // _MOST_COLUMNS)
    measured = [column for column in FIGURES if result.sections[column].notna().any()]
    rails = []
    for rail_map in maps:
        worst_db, sections = rail_map.worst_db, result.sections
        padded_db = np.pad(worst_db, (0, -len(worst_db) % sections_a_column), mode="edge")
        within = padded_db.reshape(-1, sections_a_column).argmax(axis=1)
        rows = within + sections_a_column * np.arange(len(within))
        table = sections[sections["rail"] == rail_map.rail].iloc[rows]
        figures = {c: Rounded(table[c].to_numpy(), FIGURES[c].decimals) for c in measured}
        rails.append(
            {
                "rail": rail_map.rail,
                "within": Rounded(within, 0) if sections_a_column > 1 else None,
                "levels_db": Rounded(rail_map.levels_db[rows], 1),
                "figures": figures,
                "roughest": worst_db[rows].argmax(),
            }
        )
    return {
        "start_m": maps[0].start_m[0],
        "section_m": section_m,
        "column_m": section_m * sections_a_column,
        "columns": len(rows),
        "wavelengths_m": maps[0].wavelengths_m.tolist(),
        "reference_db": iso_3095_limit_db(maps[0].wavelengths_m).tolist(),
        "excess_range_db": EXCESS_RANGE_DB,
        "figures": [{"column": column, **FIGURES[column]._asdict()} for column in measured],
        "rails": rails,
        "roughest_rail": np.argmax([rail_map.worst_db.max() for rail_map in maps]),
    }
