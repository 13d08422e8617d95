"""Tables of defects: drawn, checked, and moved between runs over one line."""

from collections.abc import Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from railsift.core.arrays import Floats
from railsift.core.errors import RailsiftError
from railsift.core.recording import OTHER_RAIL
from railsift.simulation.arguments import require_columns, resolve_settings
from railsift.simulation.design import draw_factorial, scatter_places
from railsift.simulation.scenario import Scenario
from railsift.simulation.streams import make_rng
from railsift.simulation.track.shapes import SHAPES


class Sizes(NamedTuple):
    """The three depths and lengths that a design uses, and the longest that a user may ask for."""

    depths_mm: tuple[float, float, float]
    lengths_m: tuple[float, float, float]
    longest_m: float = 5.0


# These sizes are plausible ones, and come from no standard or survey.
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

# Placed defects keep clear of each other's ringing, and of the ends, where detectors lack context.
_CLEARANCE_M = 30.0
_END_MARGIN_M = 100.0
_DEEPEST_MM = 10.0
_SUBJECT = "The table of defects"


class Defect(NamedTuple):
    """One row of a table of defects. An `unknown` rail means both, and an empty shape the first."""

    position_m: float
    kind: str
    rail: str
    depth_mm: float
    length_m: float
    shape: str
    wavelength_m: float


def place_defects(
    settings: Scenario | None = None,
    count: int = 81,
    *,
    kinds: Sequence[str] = ("squat", "weld", "joint"),
    scale: float = 1.0,
    **changes: Any,
) -> pd.DataFrame:
    """Spread a balanced, seeded design of defects along a run's measured rails.

    The design is every kind at three depths and three lengths. Lengths stray by up to 15%, so that
    no two shapes are alike. The places do not depend on the furniture, and may fall on it.

    Parameters
    ----------
    settings : Scenario, optional
        The run, whose length, seed and rails are used.
    count : int, default 81
        How many defects to place. They lie more than 30 m apart, and 100 m from the run's ends.
    kinds : sequence of str, default ("squat", "weld", "joint")
        Any of these and `step`, `spall`, `burn`, `hanging_sleeper` and `corrugation`.
    scale : float, default 1
        Multiplies the depths, by at most 5.
    **changes
        Changes to the settings, such as ``km=2``.

    Returns
    -------
    pandas.DataFrame
        `position_m`, `kind`, `rail`, `depth_mm`, `length_m`, `shape` and `wavelength_m`, for
        `simulate` and as the truth for `evaluate`.

    Examples
    --------
    >>> from railsift import Scenario, place_defects
    >>> sorted(place_defects(Scenario(km=1), 3)["kind"])
    ['joint', 'squat', 'weld']
    """
    scenario = resolve_settings(Scenario, settings, changes)
    kinds = [kinds] if isinstance(kinds, str) else list(kinds)
    _check_kinds(kinds)
    is_count = isinstance(count, int | np.integer) and count >= 0
    if not (kinds and is_count and isinstance(scale, Real) and 0 < scale <= 5):
        raise RailsiftError("Defects need a kind, a whole count of 0 or more, and a scale up to 5.")
    rng = make_rng(scenario.seed, "defects")
    longest_m = 1.15 * max(SIZES[kind].lengths_m[-1] for kind in kinds)
    end_m = scenario.km * 1000 - max(scenario.vehicle.axles_behind_m) - longest_m
    span_m = np.array([[_END_MARGIN_M, end_m - _END_MARGIN_M]])
    places_m = scatter_places(span_m, count, _CLEARANCE_M + longest_m, rng)
    design = draw_factorial((len(kinds), 3, 3), count, rng)
    rails = rng.permutation(np.resize(scenario.vehicle.rails, count))
    defects = []
    for position_m, rail, (kind_level, depth_level, length_level) in zip(
        places_m, rails, design, strict=True
    ):
        kind = kinds[kind_level]
        depth_mm = SIZES[kind].depths_mm[depth_level] * scale
        length_m = round(SIZES[kind].lengths_m[length_level] * rng.uniform(0.85, 1.15), 4)
        shape = str(rng.choice(list(SHAPES.get(kind, [""]))))
        wavelength_m = round(0.05 * 10 ** rng.random(), 3) if kind == "corrugation" else np.nan
        row = (kind, str(rail), depth_mm, length_m, shape, wavelength_m)
        defects.append(Defect(round(position_m, 3), *row))
    return pd.DataFrame(defects, columns=Defect._fields)


def seen_from(settings: Scenario, defects: pd.DataFrame, **changes: Any) -> pd.DataFrame:
    """Express defects that lie along a line in one run's own distance, and its left and right.

    Parameters
    ----------
    settings : Scenario
        The run, whose `start_m`, `reverse` and `sensor.odometer_error` are used.
    defects : pandas.DataFrame
        A table as `simulate` takes it, with positions along the line, and rails named facing rising
        positions.
    **changes
        Changes to the settings.

    Returns
    -------
    pandas.DataFrame
        A copy with `position_m` and `rail` converted, for `simulate` and as that run's truth.

    Examples
    --------
    >>> import pandas as pd
    >>> from railsift.simulation import Scenario, seen_from
    >>> joint = {"position_m": 300, "kind": "joint", "rail": "left", "depth_mm": 1, "length_m": 1}
    >>> seen = seen_from(Scenario(start_m=1000, reverse=True), pd.DataFrame([joint]))
    >>> seen[["position_m", "rail"]].to_numpy().tolist()
    [[700.0, 'right']]
    """
    scenario = resolve_settings(Scenario, settings, changes)
    position_m = _read_numbers(defects, "position_m")
    if scenario.reverse:
        # A stretch is placed by the end that the train meets first, which is now its other one.
        require_columns(defects, ["kind"], _SUBJECT)
        is_stretch = defects["kind"] == "corrugation"
        position_m[is_stretch] += _read_numbers(defects[is_stretch], "length_m")
        if "rail" in defects:
            defects = defects.assign(rail=defects["rail"].replace(OTHER_RAIL))
    return defects.assign(position_m=scenario.convert_to_run_m(position_m))


def parse_defects(table: pd.DataFrame | None) -> list[Defect]:
    """Check the rows of a user's table, and fill in the optional columns."""
    if table is None:
        return []
    require_columns(table, ("position_m", "kind", "depth_mm", "length_m"), _SUBJECT)
    table = table.reindex(columns=Defect._fields)
    for name in ("position_m", "depth_mm", "length_m", "wavelength_m"):
        table[name] = pd.to_numeric(table[name], errors="coerce")
    table = table.astype({"rail": object, "shape": object}).fillna({"rail": "unknown", "shape": ""})
    defects = [Defect(*row) for row in table.itertuples(index=False)]
    _check_kinds([defect.kind for defect in defects])
    for row, defect in enumerate(defects, 1):
        if need := _find_unmet_need(defect):
            raise RailsiftError(f"Defect {row}, a {defect.kind}, needs {need}.")
    return defects


def _read_numbers(table: pd.DataFrame, column: str) -> Floats:
    require_columns(table, [column], _SUBJECT)
    numbers = np.array(pd.to_numeric(table[column], errors="coerce"), float)
    if not np.isfinite(numbers).all():
        raise RailsiftError(f"{_SUBJECT} needs a number as each {column}.")
    return numbers


def _check_kinds(kinds: Sequence[str]) -> None:
    for kind in kinds:
        if not isinstance(kind, str) or kind not in SIZES:
            raise RailsiftError(f"There is no defect kind {kind}; choose from {', '.join(SIZES)}.")


def _find_unmet_need(defect: Defect) -> str | None:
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
