"""Samples at any rising positions onto an even grid, low-passed for whichever is coarser."""

import numpy as np

from railsift.core.arrays import Floats, Ints
from railsift.core.distance_signal import Flag
from railsift.core.kernels import kernel

HALF_WIDTH = 6
"""The filter's reach, in grid steps or sample spacings, whichever are longer."""

_POINTS_A_STEP = 512
_OFFSETS = np.arange(HALF_WIDTH * _POINTS_A_STEP + 2) / _POINTS_A_STEP
# A Kaiser-windowed sinc: flat to 0.33 of the grid's rate, and 50 dB down from 0.61.
_TAPER = np.i0(5.0 * np.sqrt(np.clip(1 - (_OFFSETS / HALF_WIDTH) ** 2, 0, None))) - 1
RESPONSE = (np.sinc(0.94 * _OFFSETS) * _TAPER / _TAPER[0]).astype(np.float32)


@kernel
def resample(
    samples: tuple[Floats, Floats, Ints, Floats],
    grid: tuple[Floats, Ints, Floats, Floats],
    first: int,
    widest: float,
    response: Floats,
) -> int:
    """Fill `grid` (values, flags, speed, spacing) from index `first` on, as far as it is settled.

    `samples` holds positions in grid steps, values, flags and speed. The weights are divided by
    their sum, so a level is kept exactly. A grid point takes the worst flag within reach. Returns
    the number of points filled.
    """
    positions, values, flags, speeds = samples
    values_out, flags_out, speeds_out, spacings = grid
    count = len(positions)
    weights = np.empty(count, np.float32)
    flagged = flags.max() > 0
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
        scale, total = _POINTS_A_STEP / width, np.float32(0)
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
            elif flag < Flag.MISSING.value and total < 0.25:
                flag = Flag.MISSING.value
            level = np.float32(0)
            if flag < Flag.MISSING.value:
                row = values[channel, low:high]
                for j in range(len(row)):
                    level += weights[j] * row[j]
                level /= total
            values_out[channel, point], flags_out[channel, point] = level, flag
        speeds_out[point], spacings[point] = speeds[after], spacing
    return len(speeds_out)
