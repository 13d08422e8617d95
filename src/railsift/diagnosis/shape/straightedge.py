"""The rail's height against a chord, from its curvature."""

import numpy as np

from railsift.core.arrays import Floats, Ints
from railsift.core.kernels import kernel
from railsift.diagnosis.shape.recovery import WheelShape

CHORD_M = 1.0
SHAPE_M = 2.0
"""The length of rail whose shape is kept around each defect."""
_SEARCH_M = 1.0
"""A detector's score peaks within this of the defect's middle."""


def find_shapes(wheel: WheelShape, places: Ints) -> tuple[Ints, Floats]:
    """The middle of the defect near each place, and `trace_shape` over `SHAPE_M` around it.

    The middle is where the versine of 1 m differs most from a quarter of that of 2 m. On a long
    wave the two are equal, so only something local draws it.
    """
    return _trace(wheel, places, wheel.signal.samples(_SEARCH_M), SHAPE_M)


def trace_shape(wheel: WheelShape, centre: int | Ints, *, length_m: float = 3.0) -> Floats:
    """The rail's height in mm around each centre, over the chord of its middle metre.

    It is all NaN if some of that length is not known. Up is the signal's positive direction.
    """
    shapes = _trace(wheel, np.atleast_1d(centre), 0, length_m)[1]
    return shapes.reshape(*np.shape(centre), shapes.shape[1])


def versines_mm(wheel: WheelShape, start: int, count: int, *, stride: int, half: int) -> Floats:
    """The rail's height over the middle of a chord of `2 * half` samples, at evenly spaced places.

    This is h(x) - (h(x - a) + h(x + a)) / 2, which is the curvature weighted by a triangle.
    """
    curvature = wheel.between(wheel.curvature, start - half, start + count * stride + half)
    triangle = (np.abs(np.arange(-half, half)) - half) * 500 * wheel.signal.step_m**2
    return _correlate(curvature, triangle.astype(np.float32), stride, count)


def _trace(wheel: WheelShape, places: Ints, search: int, length_m: float) -> tuple[Ints, Floats]:
    signal, samples = wheel.signal, (places - wheel.origin).astype(np.int64)
    half, reach = signal.samples(CHORD_M / 2), signal.samples(length_m / 2)
    shapes = np.full((len(samples), 2 * reach + 1), np.nan, np.float32)
    _sum_twice(wheel.curvature, samples, search, half, 1000 * signal.step_m**2, shapes)
    return samples + wheel.origin, shapes


@kernel
def _sum_twice(
    curvature: Floats, samples: Ints, search: int, half: int, scale: float, shapes: Floats
) -> None:
    """Move each sample by up to `search` to a defect's middle, and fill in the heights there."""
    reach = shapes.shape[1] // 2
    margin = max(reach, 2 * half if search else half)
    heights = np.empty(2 * (search + margin) + 1)
    for n in range(len(samples)):
        first = samples[n] - search - margin
        if first < 0 or first + len(heights) > len(curvature):
            continue
        height = slope = 0.0
        near = curvature[first:]
        for i in range(len(heights)):
            heights[i] = height
            slope += scale * near[i]
            height += slope
        if np.isnan(height):
            continue
        middle, most = margin, -1.0
        for i in range(margin, margin + 2 * search + min(search, 1)):
            sides = heights[i - 2 * half] + heights[i + 2 * half]
            local = abs(6 * heights[i] - 4 * (heights[i - half] + heights[i + half]) + sides)
            if local > most:
                middle, most = i, local
        samples[n] = first + middle
        left, right = heights[middle - half], heights[middle + half]
        level, rise, shown = (
            (left + right) / 2,
            (right - left) / (2 * half),
            heights[middle - reach :],
        )
        for i in range(2 * reach + 1):
            shapes[n, i] = shown[i] - level - rise * (i - reach)


@kernel
def _correlate(values: Floats, taps: Floats, stride: int, count: int) -> Floats:
    sums = np.empty(count, np.float32)
    for n in range(count):
        total, first = np.float32(0), np.uint64(n * stride)
        for i in range(len(taps)):
            total += taps[i] * values[first + np.uint64(i)]
        sums[n] = total
    return sums
