"""The depth in millimetres at every metre of rail, by which a line follows a site over its runs.

An event has a depth only where the run raised it. A trend also needs the runs before that, and an
asset needs a size though it never raises one.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from railsift.core.arrays import Floats
from railsift.diagnosis.shape import WAVELENGTHS_M, Roughness, WheelShape
from railsift.diagnosis.shape.roughness import CELL_M as _ROUGHNESS_CELL_M
from railsift.diagnosis.shape.straightedge import CHORD_M, trace_shape, versines_mm
from railsift.diagnosis.stage import AlignedTile
from railsift.dsp.missing import mean_of_known, median_of_known

CELL_M = 10
"""Roughness and level are kept for cells of this length."""
LEVEL_ROW = len(WAVELENGTHS_M)
"""The row of `Sizes.cells_um` that holds the longitudinal level."""
_PLACES_A_METRE = 20
_LEVEL_CHORD_M = 2.0
"""This chord passes waves of about 1.3 to 6 m, which tamping lowers and grinding does not."""


@dataclass(frozen=True)
class SizeScan:
    """One rail in one tile, from the whole metre `first` on. NaN where the shape is not known."""

    first: int
    depth_mm: Floats
    """Under a straightedge that is centred where the metre stands furthest off its chord."""
    level_mm: Floats
    """How far the metre's start stands off the middle of a chord of 2 m."""
    band_hz: Floats
    """The top of the sensor's band, for each metre."""


@dataclass(frozen=True)
class Sizes:
    """One rail of a whole run, in order of travel."""

    first: int
    depth_mm: Floats
    """For each metre from `first` on."""
    first_cell: int
    cells_um: Floats
    """For each cell from `first_cell` on: the rms height in each of `WAVELENGTHS_M`, and then the
    level as a robust rms."""
    band_hz: float


def scan_sizes(aligned: AlignedTile, wheels: Sequence[WheelShape]) -> SizeScan:
    """The mean over the wheels of one rail, for the metres that begin in the tile's core."""
    metre = aligned.setup.samples(1.0)
    first, stop = -(-aligned.tile.start // metre), -(-aligned.tile.stop // metre)
    rows = [_measure_metres(wheel, first, stop - first) for wheel in wheels]
    return SizeScan(first, *mean_of_known(np.array(rows, np.float32), axis=0))


def _measure_metres(wheel: WheelShape, first: int, count: int) -> tuple[Floats, Floats, Floats]:
    metre, half = wheel.signal.samples(1.0), wheel.signal.samples(CHORD_M / 2)
    stride, starts = metre // _PLACES_A_METRE, (first + np.arange(count)) * metre
    versines = versines_mm(wheel, first * metre, count * _PLACES_A_METRE, stride=stride, half=half)
    furthest = np.abs(versines).reshape(count, _PLACES_A_METRE).argmax(axis=1)
    depth = np.ptp(trace_shape(wheel, starts + furthest * stride, length_m=CHORD_M), axis=1)
    long_half = wheel.signal.samples(_LEVEL_CHORD_M / 2)
    level = np.abs(versines_mm(wheel, first * metre, count, stride=metre, half=long_half))
    band_hz = wheel.response.band_hz[wheel.block_at(starts - wheel.origin)]
    return depth, level, np.where(np.isnan(depth), np.nan, band_hz)


def join_sizes(scans: Sequence[SizeScan], roughness: Roughness) -> Sizes | None:
    """One rail's tiles as one record; None if the run gives no millimetres."""
    depth, level, band_hz = (
        np.concatenate([getattr(scan, name) for scan in scans])
        for name in ("depth_mm", "level_mm", "band_hz")
    )
    if np.isnan(depth).all():
        return None
    first, parts = scans[0].first, round(CELL_M / _ROUGHNESS_CELL_M)
    cells = first // CELL_M, -(-(first + len(depth)) // CELL_M)
    power = mean_of_known(_group(roughness.least_um2, roughness.first_cell, parts, *cells), axis=1)
    # The median of |x| is 0.675 standard deviations. It ignores the metre of a joint.
    level_um = 1000 / 0.675 * median_of_known(_group(level, first, CELL_M, *cells), axis=1)
    cells_um = np.vstack([np.sqrt(power.T), level_um])
    return Sizes(first, depth, cells[0], cells_um, float(np.nanmedian(band_hz)))


def _group(values: Floats, first: int, size: int, first_cell: int, stop_cell: int) -> Floats:
    """Rows that are numbered from `first` on, as cells of `size` rows; NaN for those it lacks."""
    rows = np.arange(first_cell * size, stop_cell * size) - first
    taken = values.take(rows, axis=0, mode="clip")
    taken[(rows < 0) | (rows >= len(values))] = np.nan
    return taken.reshape(-1, size, *values.shape[1:])
