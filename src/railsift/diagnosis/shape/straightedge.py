"""The rail's height against a chord, from its curvature."""

import numpy as np

from railsift.core.arrays import Floats, Ints
from railsift.core.kernels import kernel
from railsift.diagnosis.shape.recovery import WheelShape

CHORD_M = 1.0


def heights_mm(wheel: WheelShape, places: Ints, reach: int) -> Floats:
    """A row of heights within `reach` samples of each place, each up to a straight line of its own.

    A row is all NaN if any of it is not known.
    """
    scale = 1000 * wheel.signal.step_m**2
    return _sum_twice(wheel.curvature, places - wheel.origin - reach, 2 * reach + 1, scale)


def against_chord(heights: Floats) -> Floats:
    """Each row less the straight line between its ends."""
    rise = heights[:, -1:] - heights[:, :1]
    return np.asarray(heights - heights[:, :1] - rise * np.linspace(0, 1, heights.shape[1]))


def versines_mm(wheel: WheelShape, start: int, count: int, *, stride: int, half: int) -> Floats:
    """The rail's height over the middle of a chord of `2 * half` samples, at evenly spaced places.

    This is h(x) - (h(x - a) + h(x + a)) / 2, which is the curvature weighted by a triangle.
    """
    curvature = wheel.curvature_between(start - half, start + count * stride + half)
    triangle = (np.abs(np.arange(-half, half)) - half) * 500 * wheel.signal.step_m**2
    return _correlate(curvature, triangle.astype(np.float32), stride, count)


def trace_shape(wheel: WheelShape, centre: int | Ints, *, length_m: float = 3.0) -> Floats:
    """The rail's height in mm around each centre, over the chord of its middle metre.

    It is all NaN if some of that length is not known. Up is the signal's positive direction.
    """
    reach, half = wheel.signal.samples(length_m / 2), wheel.signal.samples(CHORD_M / 2)
    height = heights_mm(wheel, np.atleast_1d(centre), reach)
    left, right = height[:, reach - half, None], height[:, reach + half, None]
    chord = (left + right) / 2 + (right - left) / (2 * half) * np.arange(-reach, reach + 1)
    return np.asarray(height - chord).reshape(*np.shape(centre), 2 * reach + 1)


@kernel
def _sum_twice(curvature: Floats, firsts: Ints, length: int, scale: float) -> Floats:
    rows = np.full((len(firsts), length), np.nan)
    for row, first in enumerate(firsts):
        if first >= 0 and first + length <= len(curvature):
            height = slope = 0.0
            for i in range(length):
                rows[row, i] = height
                slope += scale * curvature[first + i]
                height += slope
            if np.isnan(height):
                rows[row] = np.nan
    return rows


@kernel
def _correlate(values: Floats, taps: Floats, stride: int, count: int) -> Floats:
    sums = np.empty(count, np.float32)
    for n in range(count):
        total, first = np.float32(0), np.uint64(n * stride)
        for i in range(len(taps)):
            total += taps[i] * values[first + np.uint64(i)]
        sums[n] = total
    return sums
