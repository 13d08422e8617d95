"""The sections stage: what each cell of rail adds to its section, apart from the rail's shape."""

from dataclasses import dataclass

import numpy as np

from railsift.core.arrays import Floats
from railsift.core.distance_signal import Flag
from railsift.diagnosis.lateral import ratio
from railsift.diagnosis.sections import filtered_force
from railsift.diagnosis.sections.percentiles import keep_largest
from railsift.diagnosis.shape import CELL_M
from railsift.diagnosis.stage import AlignedTile

REACH_M = (filtered_force.REACH_BEHIND_M + CELL_M, ratio.REACH_M + CELL_M)


@dataclass(frozen=True)
class RunningCells:
    """How the wheels ran over one rail, with a row for each cell from `first_cell` on."""

    first_cell: int
    assessed_m: Floats
    speed_mps: Floats
    largest: dict[str, Floats]
    """For each signal that the run has, by name, what `upper_percentile` needs of it."""


SectionScan = tuple[RunningCells, ...]
"""The cells of each rail."""


def scan_sections(aligned: AlignedTile) -> SectionScan:
    """The cells that start in the tile's core."""
    tile, cell = aligned.tile, aligned.setup.samples(CELL_M)
    cells = range(-(-tile.start // cell), -(-tile.stop // cell))
    return tuple(_scan_rail(aligned, wheels, cells) for wheels in aligned.rails)


def _scan_rail(aligned: AlignedTile, wheels: list[int], cells: range) -> RunningCells:
    signal, setup, cell = aligned.tile.signal, aligned.setup, aligned.setup.samples(CELL_M)
    part = slice(cells.start * cell - signal.start, cells.stop * cell - signal.start)
    assessed = aligned.assessed[wheels, part].reshape(len(wheels), len(cells), cell)

    signals: dict[str, Floats] = {}
    if setup.quantity == "force":
        force_kn = np.stack([_filter_wheel(aligned, wheel, cells) for wheel in wheels], axis=1)
        signals |= {"force": force_kn, "negated force": -force_kn}
    if signal.lateral_kn is not None:
        signals["y_over_q"] = _cut_y_over_q(aligned, wheels, cells)

    cells_a_section = round(setup.settings.section_m / CELL_M)
    largest = {name: keep_largest(values, cells_a_section) for name, values in signals.items()}
    for kept in largest.values():
        kept[~assessed.all(axis=2).T] = np.nan
    assessed_m = np.count_nonzero(assessed.any(axis=0), axis=1).astype(np.float32) * setup.step_m
    speed_mps = np.where(assessed_m > 0, signal.speed_mps[part][cell // 2 :: cell], np.nan)
    return RunningCells(cells.start, assessed_m, speed_mps, largest)


def _cut_y_over_q(aligned: AlignedTile, wheels: list[int], cells: range) -> Floats:
    """Y/Q over 2 m, by cell, wheel and step."""
    steps = round(CELL_M / ratio.CELL_M)
    measured = aligned.recorded.derive(ratio.measure_y_over_q)
    y_over_q = measured.between(cells.start * steps, cells.stop * steps).y_over_q[wheels]
    return y_over_q.reshape(len(wheels), len(cells), steps).swapaxes(0, 1)


def _filter_wheel(aligned: AlignedTile, wheel: int, cells: range) -> Floats:
    """One wheel's filtered force, by cell and step. A trailing wheel keeps its own speed."""
    signal, steps = aligned.tile.signal, round(CELL_M / filtered_force.STEP_M)
    cell, lead = signal.samples(CELL_M), round(filtered_force.REACH_BEHIND_M / CELL_M)
    origin = signal.start - aligned.setup.arrangement.behind[wheel]
    part = slice((cells.start - lead) * cell - origin, cells.stop * cell - origin)
    filtered = filtered_force.filter_force(
        signal.values[wheel, part],
        signal.flags[wheel, part] < Flag.MISSING.value,
        signal.speed_mps[part],
        start=(cells.start - lead) * steps,
        step_m=signal.step_m,
    )
    return filtered.reshape(-1, steps)[lead:]
