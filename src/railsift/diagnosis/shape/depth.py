"""The depth and the dip angle of places on a rail, as a straightedge of 1 m would give them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from railsift.core.arrays import LARGEST_FLOAT16, Floats, Ints, Mask
from railsift.diagnosis.shape.recovery import WheelShape
from railsift.diagnosis.shape.straightedge import CHORD_M, versines_mm
from railsift.diagnosis.shape.wheel_depth import measure_on_wheel
from railsift.dsp.missing import median_of_known
from railsift.dsp.peaks import local_maxima

_SEARCH_STEP_M = 0.1
_LEAST_VERSINE_SHARE = 0.35
"""A defect's versine is at least this share of its depth. The worst case is a step, which stands
off its chord by half of its height."""
_AROUND_M, _OVER_SURROUNDINGS = 10.0, 6.0
"""A dip's versine is this many times the median within this distance. Waves have no such places,
whether they are corrugation or the car's bounce in a slow run's force. For a track's random level,
this is four standard deviations."""


class Depth(NamedTuple):
    """One row of `Depths`."""

    centre: int
    depth_mm: float
    error_mm: float
    at_least: bool
    likely_mm: float
    dip_mrad: float
    wheel: int
    shape_mm: list[float]


@dataclass(frozen=True)
class Depths:
    """One value for each place. The numbers are NaN where no wheel knows the shape."""

    centre: Ints
    """The middle of the defect, on the track's grid."""
    depth_mm: Floats
    """The highest less the lowest point, against the chord of the metre around `centre`."""
    error_mm: Floats
    """Half of the 95% interval. NaN for a lower bound."""
    at_least: Mask
    """Whether `depth_mm` is only a lower bound, from which its error has been taken already."""
    likely_mm: Floats
    """The best guess, for comparing with limits. It differs from `depth_mm` only for a bound."""
    dip_mrad: Floats
    """The sharpest change of slope within that metre, up or down, over 125 mm to either side."""
    wheel: Ints
    """The wheel whose depth is nearest to the result, whose shape is the one to draw."""
    shape_mm: Floats
    """The rail's height at each sample of `SHAPE_M` around `centre`, in half precision."""

    def __getitem__(self, row: int) -> Depth:
        return Depth(*(column[row].tolist() for column in vars(self).values()))


def measure_depths(wheels: Sequence[WheelShape], places: Ints) -> Depths:
    """Measure the defect within 1 m of each place of the track's grid, by the wheels of one rail.

    Depths are combined rather than shapes, so that a few centimetres of error in the axle spacing
    do not blunt a defect. The wheels ride one track, so their mean does not narrow their errors,
    but their disagreement widens them. The result is a lower bound if half of the wheels give one.
    """
    measured = zip(*(measure_on_wheel(wheel, places) for wheel in wheels), strict=True)
    centre, depth, error, floor, dip, shapes = map(np.array, measured)
    known, bounded = ~np.isnan(depth), ~np.isnan(floor)
    at_least = bounded.any(axis=0) & (2 * bounded.sum(axis=0) >= known.sum(axis=0))
    used = known & (bounded == at_least)
    count = np.where(used.any(axis=0), used.sum(axis=0), np.nan)

    def mean(rows: Floats) -> Floats:
        return np.asarray(np.where(used, rows, 0).sum(axis=0) / count)

    likely = mean(depth)
    apart = np.abs(depth - likely)
    nearest = np.where(used, apart, np.inf).argmin(axis=0)
    widened = np.sqrt(mean(error**2) + 1.96**2 * mean(apart**2) / count)
    drawn = nearest, np.arange(len(places))
    return Depths(
        centre=centre[drawn],
        depth_mm=np.where(at_least, mean(floor), likely),
        error_mm=np.where(at_least, np.nan, widened),
        at_least=at_least,
        likely_mm=likely,
        dip_mrad=mean(dip),
        wheel=nearest,
        shape_mm=shapes[drawn].clip(-LARGEST_FLOAT16, LARGEST_FLOAT16).astype(np.float16),
    )


def find_deep_places(
    wheels: Sequence[WheelShape], start: int, stop: int, *, limit_mm: float, radius_m: float = 3.0
) -> tuple[Ints, Floats]:
    """The `centre` and `likely_mm` of each defect from `start` to `stop` that reaches the limit.

    Of defects within `radius_m` of each other, the one furthest from its chord is given. Its
    centre may lie up to 1 m outside the range.
    """
    signal, around = wheels[0].signal, round(_AROUND_M / _SEARCH_STEP_M)
    stride, radius = signal.samples(_SEARCH_STEP_M), round(radius_m / _SEARCH_STEP_M)
    margin, half = max(radius, around), signal.samples(CHORD_M / 2)
    first = start // stride - margin
    count = stop // stride + 1 + margin - first
    versines = [versines_mm(w, first * stride, count, stride=stride, half=half) for w in wheels]
    largest = np.fmax.reduce(np.abs(versines), axis=0)
    peaks = local_maxima(largest, margin, count - margin, radius)
    peaks = peaks[largest[peaks] > _LEAST_VERSINE_SHARE * limit_mm]
    usual = median_of_known(largest[peaks[:, None] + np.arange(-around, around + 1)], axis=1)
    peaks = peaks[largest[peaks] > _OVER_SURROUNDINGS * usual]
    if len(peaks) == 0:
        return peaks, largest[peaks]
    found = measure_depths(wheels, (first + peaks) * stride)
    deep = found.likely_mm >= limit_mm
    return found.centre[deep], found.likely_mm[deep]
