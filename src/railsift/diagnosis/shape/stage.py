"""The shape stage: from each wheel's signal to depths at places, and roughness in cells."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import TypeVar

import numpy as np

from railsift.core.arrays import Ints
from railsift.diagnosis.shape.depth import Depths, measure_depths
from railsift.diagnosis.shape.level import Level, measure_level
from railsift.diagnosis.shape.recovery import Sensing, WheelShape, recover_wheel
from railsift.diagnosis.shape.roughness import (
    CELL_M,
    SPARE_CELLS,
    Roughness,
    WheelBands,
    combine_bands,
    measure_bands,
)
from railsift.diagnosis.shape.sight import SightScan, scan_sight
from railsift.diagnosis.stage import AlignedTile

Cells = TypeVar("Cells", Roughness, Level)


@dataclass(frozen=True)
class ShapeScan:
    """One rail in one tile. It covers the cells that start in the core."""

    roughness: Roughness
    level: Level
    depths: Depths
    """With a row for each of the rail's candidates."""
    sight: tuple[SightScan, ...]
    """For each of the rail's wheels."""


def recover_rails(aligned: AlignedTile) -> list[list[WheelShape]]:
    """For each rail, its shape as each of its wheels found it."""
    setup, behind = aligned.setup, aligned.setup.arrangement.behind
    sensing = Sensing(
        setup.quantity, setup.settings.vehicle.unsprung_kg, setup.settings.bandwidth_hz
    )
    return [
        [recover_wheel(aligned.tile.signal, wheel, sensing, behind=behind[wheel]) for wheel in rail]
        for rail in aligned.rails
    ]


def core_cells(aligned: AlignedTile) -> tuple[int, int]:
    """The first of the cells that start in the tile's core, and the one after the last."""
    size = aligned.setup.samples(CELL_M)
    return -(-aligned.tile.start // size), -(-aligned.tile.stop // size)


def measure_rail_bands(aligned: AlignedTile, wheels: Sequence[WheelShape]) -> list[WheelBands]:
    """Each wheel's bands in the core's cells, and in `SPARE_CELLS` more at either end."""
    first, stop = core_cells(aligned)
    return [measure_bands(wheel, first - SPARE_CELLS, stop + SPARE_CELLS) for wheel in wheels]


def scan_shape(
    aligned: AlignedTile, wheels: Sequence[WheelShape], bands: Sequence[WheelBands], places: Ints
) -> ShapeScan:
    """`wheels` ride one rail, and `places` are its candidates on the track's grid."""
    cells = core_cells(aligned)
    return ShapeScan(
        combine_bands(bands, cells[0], slice(SPARE_CELLS, -SPARE_CELLS)),
        measure_level(wheels, *cells),
        measure_depths(wheels, places),
        tuple(scan_sight(wheel, *cells) for wheel in wheels),
    )


def join_cells(parts: Sequence[Cells]) -> Cells:
    """The records of consecutive tiles as one."""
    names = (field.name for field in fields(parts[0]) if field.name != "first_cell")
    joined = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
    return replace(parts[0], **joined)  # type: ignore[arg-type]
