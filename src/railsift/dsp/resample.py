"""Resample unevenly spaced samples onto an even grid, by windowed-sinc interpolation.

The value at grid point g, from samples x[j] at positions p[j], is

    y(g) = sum(h((p[j] - g) / w) x[j]) / sum(h((p[j] - g) / w))

h is a low-pass filter, and w is the grid's step or the samples' spacing, whichever is longer. So
one formula prevents aliasing when the train is slow, and interpolates when it is fast. Dividing by
the sum of the weights keeps a constant, such as the static load, at any spacing.
"""

import numpy as np

from railsift.core.arrays import Floats, Ints
from railsift.core.distance_signal import Flag
from railsift.core.kernels import kernel

HALF_WIDTH = 6
"""The filter's reach, in grid steps or sample spacings, whichever are longer."""

_TABLE_POINTS_PER_STEP = 512
"""h is read from a table at the nearest point, which errs by at most about 0.1% of its peak."""
_OFFSETS = np.arange(HALF_WIDTH * _TABLE_POINTS_PER_STEP + 2) / _TABLE_POINTS_PER_STEP
# h is a Kaiser-windowed sinc (beta 5) that is cut off at 0.47 of the grid's rate. It is flat to
# 0.33 of that rate, and 50 dB down from 0.61. The window is lowered by 1, so that it ends at zero.
_TAPER = np.i0(5.0 * np.sqrt(np.clip(1 - (_OFFSETS / HALF_WIDTH) ** 2, 0, None))) - 1
RESPONSE = (np.sinc(0.94 * _OFFSETS) * _TAPER / _TAPER[0]).astype(np.float32)
_MIN_WEIGHT = 0.25
"""The weights add up to about 1 or more. Under this, a grid point lies in a gap between samples."""


@kernel
def resample(
    samples: tuple[Floats, Floats, Ints, Floats],
    grid: tuple[Floats, Ints, Floats, Floats],
    first: int,
    widest: float,
    response: Floats,
) -> int:
    """Fill `grid` from grid index `first` on, and return the number of points filled.

    It stops at the first point whose filter reaches past the last sample, since later samples would
    change that point.

    - `samples` holds the rising positions in grid steps, the values and flags by channel, and the
      speed.
    - `grid` holds the arrays to fill: values, flags, speed, and the samples' spacing in grid steps.
      A point takes the worst flag within the filter's reach, and is zero if that flag masks it.
    - `widest` is the longest spacing, in grid steps, that is interpolated. A longer one is a gap.
    - `response` is the table of h, `RESPONSE`.
    """
    positions, values, flags, speeds = samples
    values_out, flags_out, speeds_out, spacings = grid
    count = len(positions)
    weights = np.empty(count, np.float32)
    flagged = False
    for channel in range(len(flags)):
        for j in range(count):
            flagged |= flags[channel, j] != 0
    # Samples `low:high` are within reach of the grid point, and `after` is the first at or past it.
    low, after, high = 0, 1, 1
    for point in range(len(speeds_out)):
        here = float(first + point)
        while after < count and positions[after] < here:
            after += 1
        if after == count:
            return point
        spacing = positions[after] - positions[after - 1]
        width = spacing if 1.0 < spacing <= widest else 1.0
        reach = HALF_WIDTH * width
        while low > 0 and positions[low - 1] > here - reach:
            low -= 1
        while low < after and positions[low] <= here - reach:
            low += 1
        while high > after and positions[high - 1] >= here + reach:
            high -= 1
        while high < count and positions[high] < here + reach:
            high += 1
        if high == count:
            return point
        near = positions[low:high]
        scale, total = _TABLE_POINTS_PER_STEP / width, np.float32(0)
        for j in range(len(near)):
            weights[j] = response[np.uint32(abs(near[j] - here) * scale + 0.5)]
            total += weights[j]
        for channel in range(values.shape[0]):
            flag = 0
            if flagged:
                # The sample that follows a gap carries the gap's flag, however far off it is.
                for j in range(low, high + 1):
                    flag = max(flag, flags[channel, j])
            if low == 0:
                flag = max(flag, Flag.EDGE.value)
            elif flag < Flag.MISSING.value and total < _MIN_WEIGHT:
                flag = Flag.MISSING.value
            value = np.float32(0)
            if flag < Flag.MISSING.value:
                row = values[channel, low:high]
                for j in range(len(row)):
                    value += weights[j] * row[j]
                value /= total
            values_out[channel, point], flags_out[channel, point] = value, flag
        speeds_out[point], spacings[point] = speeds[after], spacing
    return len(speeds_out)
