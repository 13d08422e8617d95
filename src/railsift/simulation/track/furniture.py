"""What a sound line is built with: bridges, level crossings, turnouts, joints and welds.

Each kilometre of the line is drawn from the track's seed and its own number. So every run meets the
same furniture, wherever it starts and whichever way it goes, and a long run holds none in memory.
Positions here are along the line, and rails are named facing rising positions.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from railsift.simulation.scenario import Furniture, Scenario, Track
from railsift.simulation.streams import make_rng
from railsift.simulation.track.defects import Defect
from railsift.simulation.track.shapes import SHAPES
from railsift.simulation.track.support import stiffen_support

STRUCTURES = ("bridge", "level crossing", "turnout")
"""The types that have a support of their own, in the order of `build_structure_tracks`."""

_CELL_M = 1000.0
_SIDES = ("left", "right")
# Every size below is plausible, and none comes from a standard or a survey.
_LEVEL_CROSSING_M = (6.0, 18.0)
_TURNOUT_M = (25.0, 60.0)
_NOSE_SHARE = 0.85  # The crossing nose lies this far through a turnout from its switch.
_WELD_M, _JOINT_M, _NOSE_M = (0.3, 1.0), (0.8, 1.4), (1.0, 2.0)
_MOST_HANGING_SLEEPERS = 4
_SIZE_RANGE = (0.5, 1.5)  # Each item's size is its setting times a factor in this range.
# A crossing's panels and a turnout's long bearers weigh more than plain sleepers.
_PANEL_MASS_FACTOR, _BEARER_MASS_FACTOR = 2.0, 1.5
# Items keep this much plain track on each side, so that each lies within its own kilometre.
_CLEARANCE_M = 8.0
# No ordinary weld or joint is made this near a turnout or an insulated joint, which replaces it.
_REPLACED_M = 4.0


class Item(NamedTuple):
    """One piece of furniture. A point has the same start and end."""

    type: str
    start_m: float
    end_m: float
    rail: str
    """`left`, `right` or `both`."""
    geometry: Defect | None = None
    """Its shape in the rail, or its void. A structure has none."""


def find_furniture(scenario: Scenario, low_m: float, high_m: float) -> list[Item]:
    """Return the items that reach into a range of the line, in order of their starts."""
    if scenario.furniture.is_empty:
        return []
    cells = range(int(low_m // _CELL_M), int(high_m // _CELL_M) + 1)
    items = (item for cell in cells for item in _draw_cell(scenario, cell))
    return [item for item in items if item.end_m >= low_m and item.start_m <= high_m]


def build_structure_tracks(scenario: Scenario) -> list[Track]:
    """Return the track on a bridge, in a level crossing and in a turnout."""
    track, furniture = scenario.track, scenario.furniture
    return [
        stiffen_support(track, furniture.bridge_stiffening),
        stiffen_support(track, furniture.level_crossing_stiffening, mass_factor=_PANEL_MASS_FACTOR),
        stiffen_support(track, furniture.turnout_stiffening, mass_factor=_BEARER_MASS_FACTOR),
    ]


def list_largest_voids(scenario: Scenario) -> list[Defect]:
    """Return the largest void that the furniture can draw, or nothing if it draws none."""
    if not scenario.furniture.hanging_sleepers_per_km:
        return []
    void_mm = scenario.furniture.void_mm * _SIZE_RANGE[1]
    length_m = _MOST_HANGING_SLEEPERS * scenario.track.sleeper_pitch_m
    return [Defect(0.0, "hanging_sleeper", "unknown", void_mm, length_m, "", np.nan)]


def _draw_cell(scenario: Scenario, cell: int) -> list[Item]:
    rng = make_rng(scenario.track_seed, "furniture", cell)
    items = [
        part
        for item in _lay_out(scenario, cell * _CELL_M, rng)
        for part in _add_geometry(item, scenario.furniture, rng)
    ]
    replacing = [item for item in items if item.type in ("turnout", "insulated joint")]
    for rail_end in _draw_rail_ends(scenario, cell):
        place_m = rail_end.start_m
        if not any(
            item.start_m - _REPLACED_M < place_m < item.end_m + _REPLACED_M for item in replacing
        ):
            items.append(rail_end)
    return sorted(items, key=lambda item: item.start_m)


def _lay_out(scenario: Scenario, start_m: float, rng: np.random.Generator) -> Iterator[Item]:
    """Draw a Poisson number of each type, and scatter as many as fit over one kilometre."""
    furniture, pitch_m = scenario.furniture, scenario.track.sleeper_pitch_m
    bridges = rng.uniform(*_SIZE_RANGE, rng.poisson(furniture.bridges_per_km))
    crossings_m = rng.uniform(*_LEVEL_CROSSING_M, rng.poisson(furniture.level_crossings_per_km))
    turnouts_m = rng.uniform(*_TURNOUT_M, rng.poisson(furniture.turnouts_per_km))
    sleepers = 1 + rng.integers(
        _MOST_HANGING_SLEEPERS, size=rng.poisson(furniture.hanging_sleepers_per_km)
    )
    lengths_by_type = {
        "bridge": bridges * furniture.bridge_length_m,
        "level crossing": crossings_m,
        "turnout": turnouts_m,
        "hanging sleepers": sleepers * pitch_m,
        "insulated joint": np.zeros(rng.poisson(furniture.insulated_joints_per_km)),
    }
    drawn = [(name, float(size)) for name, sizes in lengths_by_type.items() for size in sizes]
    free_m, placed = _CELL_M, []
    for index in rng.permutation(len(drawn)):
        name, length_m = drawn[index]
        margin_m = _CLEARANCE_M + (furniture.transition_m if name in STRUCTURES else 0.0)
        if length_m + 2 * margin_m <= free_m:
            free_m -= length_m + 2 * margin_m
            placed.append((name, length_m, margin_m))
    gaps_m = np.sort(rng.uniform(0, free_m, len(placed))).tolist()
    for gap_m, (name, length_m, margin_m) in zip(gaps_m, placed, strict=True):
        first_m = start_m + gap_m + margin_m
        yield Item(name, first_m, first_m + length_m, "both")
        start_m += length_m + 2 * margin_m


def _add_geometry(item: Item, furniture: Furniture, rng: np.random.Generator) -> list[Item]:
    """Return an item with its shapes. Each rail's weld or joint is an item with its own size."""
    length_m = item.end_m - item.start_m
    if item.type == "insulated joint":
        depth_mm = furniture.insulated_joint_mm
        return [
            _draw_dip(item.type, item.start_m, rail, depth_mm, _JOINT_M, rng) for rail in _SIDES
        ]
    if item.type == "hanging sleepers":
        void_mm = furniture.void_mm * rng.uniform(*_SIZE_RANGE)
        middle_m = item.start_m + length_m / 2
        void = Defect(middle_m, "hanging_sleeper", "unknown", void_mm, length_m, "", np.nan)
        return [item._replace(geometry=void)]
    if item.type == "turnout":
        # A turnout faces either way, and its route crosses one of the two rails.
        nose_m = item.start_m + length_m * float(rng.choice([_NOSE_SHARE, 1 - _NOSE_SHARE]))
        rail = str(rng.choice(_SIDES))
        nose = _draw_dip("crossing nose", nose_m, rail, furniture.crossing_nose_mm, _NOSE_M, rng)
        welds = [
            _draw_weld(place_m, side, furniture.weld_mm, rng)
            for place_m in (item.start_m, item.end_m)
            for side in _SIDES
        ]
        return [item, nose, *welds]
    return [item]


def _draw_rail_ends(scenario: Scenario, cell: int) -> Iterator[Item]:
    """Yield the joints of a jointed kilometre, or else its welds, opposite each other."""
    furniture, rng = scenario.furniture, make_rng(scenario.track_seed, "rail ends", cell)
    jointed = rng.random() < furniture.jointed_share
    every_m = furniture.joint_every_m if jointed else furniture.weld_every_m
    if every_m is None:
        return
    # One offset serves the whole line, so that the spacing holds from one kilometre to the next.
    offset_m = every_m * make_rng(scenario.track_seed, "first rail end").random()
    first, stop = np.ceil((np.array([cell, cell + 1]) * _CELL_M - offset_m) / every_m)
    for place_m in (offset_m + every_m * np.arange(first, stop)).tolist():
        for rail in _SIDES:
            if jointed:
                yield _draw_dip("rail joint", place_m, rail, furniture.joint_mm, _JOINT_M, rng)
            else:
                yield _draw_weld(place_m, rail, furniture.weld_mm, rng)


def _draw_dip(
    name: str,
    place_m: float,
    rail: str,
    mean_depth_mm: float,
    lengths_m: tuple[float, float],
    rng: np.random.Generator,
) -> Item:
    depth_mm, length_m = mean_depth_mm * rng.uniform(*_SIZE_RANGE), rng.uniform(*lengths_m)
    geometry = Defect(place_m, "joint", rail, depth_mm, length_m, "cusp", np.nan)
    return Item(name, place_m, place_m, rail, geometry)


def _draw_weld(place_m: float, rail: str, mean_height_mm: float, rng: np.random.Generator) -> Item:
    height_mm, length_m = mean_height_mm * rng.uniform(*_SIZE_RANGE), rng.uniform(*_WELD_M)
    shape = str(rng.choice(list(SHAPES["weld"])))
    geometry = Defect(place_m, "weld", rail, height_mm, length_m, shape, np.nan)
    return Item("weld", place_m, place_m, rail, geometry)
