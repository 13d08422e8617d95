"""Tables of defects: drawn, checked, and moved between runs over one line."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from railsift.core.errors import RailsiftError
from railsift.core.recording import OTHER_RAIL
from railsift.simulation.arguments import require_columns
from railsift.simulation.design import factorial, scatter
from railsift.simulation.scenario import Scenario
from railsift.simulation.streams import make_rng
from railsift.simulation.track.shapes import SHAPES


class Sizes(NamedTuple):
    depths_mm: tuple[float, float, float]
    lengths_m: tuple[float, float, float]
    longest_m: float = 5.0


SIZES = {
    "squat": Sizes((0.15, 0.3, 0.5), (0.05, 0.08, 0.12)),
    "weld": Sizes((0.25, 0.4, 0.6), (0.25, 0.5, 0.9)),
    "joint": Sizes((0.3, 0.6, 1.0), (0.6, 1.0, 1.4)),
    "step": Sizes((0.15, 0.3, 0.5), (0.5, 1.0, 2.0)),
    "spall": Sizes((0.2, 0.4, 0.7), (0.1, 0.2, 0.4)),
    "burn": Sizes((0.15, 0.3, 0.5), (0.1, 0.18, 0.3)),
    "hanging_sleeper": Sizes((0.5, 1.0, 2.0), (0.6, 1.2, 2.4)),
    "corrugation": Sizes((0.03, 0.06, 0.12), (20.0, 40.0, 80.0), longest_m=2000.0),
}

_CLEARANCE_M = 30.0
_END_MARGIN_M = 100.0
_DEEPEST_MM = 10.0


class Defect(NamedTuple):
    position_m: float
    kind: str
    rail: str
    depth_mm: float
    length_m: float
    shape: str
    wavelength_m: float


def place_defects(
    scenario: Scenario,
    count: int = 81,
    *,
    kinds: Sequence[str] = ("squat", "weld", "joint"),
    scale: float = 1.0,
) -> pd.DataFrame:
    """A seeded design of kinds x 3 depths x 3 lengths, spread along the run's measured rails.

    `scale` multiplies the depths. Lengths stray by up to 15%, so that no two shapes are alike.
    """
    _check_kinds(kinds)
    if not kinds or count < 0 or not 0 < scale <= 5:
        raise RailsiftError("Defects need a kind, a count of 0 or more, and a scale up to 5.")
    rng = make_rng(scenario.seed, "defects")
    longest_m = 1.15 * max(SIZES[kind].lengths_m[-1] for kind in kinds)
    end_m = scenario.km * 1000 - max(scenario.vehicle.axles_behind_m) - longest_m
    span_m = np.array([[_END_MARGIN_M, end_m - _END_MARGIN_M]])
    places_m = scatter(span_m, count, _CLEARANCE_M + longest_m, rng)
    design = factorial((len(kinds), 3, 3), count, rng)
    rails = rng.permutation(np.resize(scenario.vehicle.rails, count))
    defects = []
    for position_m, rail, (which, depth, length) in zip(places_m, rails, design, strict=True):
        kind = kinds[which]
        depth_mm = SIZES[kind].depths_mm[depth] * scale
        length_m = round(SIZES[kind].lengths_m[length] * rng.uniform(0.85, 1.15), 4)
        shape = str(rng.choice(list(SHAPES.get(kind, [""]))))
        wavelength_m = round(0.05 * 10 ** rng.random(), 3) if kind == "corrugation" else np.nan
        row = (kind, str(rail), depth_mm, length_m, shape, wavelength_m)
        defects.append(Defect(round(position_m, 3), *row))
    return pd.DataFrame(defects, columns=Defect._fields)


def seen_from(scenario: Scenario, defects: pd.DataFrame) -> pd.DataFrame:
    """Defects placed along the line, in the distance and the left and right of one run over it."""
    position_m = defects["position_m"].astype(float)
    if scenario.reverse:
        position_m = position_m + defects["length_m"].where(defects["kind"] == "corrugation", 0)
        if "rail" in defects:
            defects = defects.assign(rail=defects["rail"].replace(OTHER_RAIL))
    return defects.assign(position_m=scenario.convert_to_run_m(position_m.to_numpy()))


def parse_defects(table: pd.DataFrame | None) -> list[Defect]:
    """Check the rows of a user's table, and fill in the optional columns."""
    if table is None:
        return []
    require_columns(table, ("position_m", "kind", "depth_mm", "length_m"), "The table of defects")
    table = table.reindex(columns=Defect._fields)
    for name in ("position_m", "depth_mm", "length_m", "wavelength_m"):
        table[name] = pd.to_numeric(table[name], errors="coerce")
    table = table.astype({"rail": object, "shape": object}).fillna({"rail": "unknown", "shape": ""})
    defects = [Defect(*row) for row in table.itertuples(index=False)]
    _check_kinds([defect.kind for defect in defects])
    for row, defect in enumerate(defects, 1):
        if need := _unmet_need(defect):
            raise RailsiftError(f"Defect {row}, a {defect.kind}, needs {need}.")
    return defects


def _check_kinds(kinds: Sequence[str]) -> None:
    for kind in kinds:
        if kind not in SIZES:
            raise RailsiftError(f"There is no defect kind {kind}; choose from {', '.join(SIZES)}.")


def _unmet_need(defect: Defect) -> str | None:
    longest_m, shapes = SIZES[defect.kind].longest_m, SHAPES.get(defect.kind, {})
    needs = {
        "a number as position_m": abs(defect.position_m) < 1e8,
        "left, right or unknown as its rail": defect.rail in ("left", "right", "unknown"),
        f"a depth_mm from 0 to {_DEEPEST_MM:g}": 0 <= defect.depth_mm <= _DEEPEST_MM,
        f"a length_m from 0.005 to {longest_m:g}": 0.005 <= defect.length_m <= longest_m,
        f"{' or '.join(shapes) or 'nothing'} as its shape": defect.shape in ("", *shapes),
        "a wavelength_m from 0.02 to 3": defect.kind != "corrugation"
        or 0.02 <= defect.wavelength_m <= 3,
    }
    return next((need for need, met in needs.items() if not met), None)
