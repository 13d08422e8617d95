"""Each run's depths and roughness, stored along its own travel and read at the line's positions."""

from dataclasses import dataclass

import numpy as np

from railsift.core.arrays import Floats
from railsift.diagnosis.sizes import CELL_M, LEVEL_ROW, Sizes
from railsift.line.alignment import Alignment
from railsift.line.store import Store
from railsift.line.store.strips import Strip, pack_levels, unpack_levels

DEPTH_UNIT_MM = 0.01
"""Depths are packed in this unit, so that one byte spans 0.7 um to 39 mm."""


@dataclass(frozen=True)
class RailSizes:
    """One rail of one run, to be read at the line's positions."""

    alignment: Alignment
    depths: Strip
    cells: Strip

    def depth_mm(self, line_m: Floats) -> Floats:
        metres = np.floor(self.alignment.to_travel(line_m)).astype(int)
        return self.depths.at(metres) * np.float32(DEPTH_UNIT_MM)

    def cells_um(self, line_m: Floats) -> Floats:
        """The rows of `Sizes.cells_um`, along a new first axis."""
        return self.cells.at(np.floor(self.alignment.to_travel(line_m) / CELL_M).astype(int))


def save_sizes(store: Store, run: int, rail: str, sizes: Sizes) -> None:
    depths, cells = pack_levels(sizes.depth_mm / DEPTH_UNIT_MM), pack_levels(sizes.cells_um)
    row = run, rail, sizes.first, depths, sizes.first_cell, cells
    store.execute("INSERT INTO sizes VALUES (?, ?, ?, ?, ?, ?)", row)


def load_sizes(store: Store, run: int) -> dict[str, RailSizes]:
    """A run's sizes, by the line's name for each rail. A rail without millimetres is left out."""
    query = (
        "SELECT alignment, rail, first_m, depths, first_cell, cells "
        "FROM sizes JOIN runs USING (run) WHERE run = ?"
    )
    rails = {}
    for alignment_json, rail, first, depths, first_cell, cells in store.execute(query, (int(run),)):
        alignment = Alignment.from_json(alignment_json)
        rails[alignment.rails[rail]] = RailSizes(
            alignment,
            Strip(first, unpack_levels(depths)),
            Strip(first_cell, unpack_levels(cells).reshape(LEVEL_ROW + 1, -1)),
        )
    return rails
