"""Sensor faults in raw samples: missing, frozen, clipped, spiked or beyond any sensor's range.

A sample's "bend" is its distance from the mean of its two neighbours, which is half the magnitude
of the second difference. A "plateau" is a run of equal samples. The thresholds are empirical.
"""

import numpy as np

from railsift.core.arrays import Floats, Ints
from railsift.core.distance_signal import Flag
from railsift.core.kernels import kernel, subroutine

_NEIGHBOURS = 8
_SPIKE_OVER_NEIGHBOURS = 4.0
"""A spike bends the signal this many times more than anything within `_NEIGHBOURS` samples."""
_SPIKE_OVER_USUAL = 8.0
"""Only a bend of this many times the running mean is tested as a spike."""
_CLIPPED_SAMPLES = 3
_FROZEN_SAMPLES = 8
"""The shortest abrupt plateaus that count as clipping, at the channel's extreme, and as frozen."""
_ABRUPT_COUNTS = 4.5
"""A plateau that a signal reaches or leaves by more converter counts than this is not chance."""
_FILL_OVER_NEIGHBOURS = 8.0
SETTLING_SAMPLES = 3
"""A plateau is a logger's fill value, such as -999, if the signal jumps to it and back by that many
times any step within this many samples. A real impact rises through them, and rings after."""
CLIPPING_LIMITS = slice(4, 6)
"""Where a channel's state holds the upper and lower clipping limits."""


def fresh_sample_state() -> Floats:
    """Return the state of `mark_samples` before a channel's first sample.

    It holds the smallest step seen (one count of the converter), the running mean of the bends, the
    highest and lowest values, the upper and lower clipping limits, and the present plateau's flag.
    """
    return np.array([np.inf, 0.0, -np.inf, np.inf, np.nan, np.nan, 0.0])


@kernel
def mark_samples(
    values: Floats,
    flags: Ints,
    span: tuple[int, int],
    state: Floats,
    limits: tuple[float, int, bool],
) -> int:
    """Flag one channel over `span`, repair its spikes in place, and return how many there were.

    `limits` holds the largest plausible value, the samples after which any plateau is frozen (and
    which must follow `span`, unless the run ends), and whether spikes can be told from impacts.
    """
    largest, longest, repair = limits
    count_size, usual_bend, highest, lowest, ceiling, floor, plateau = state[:7]
    spikes = 0
    for i in range(span[0], span[1]):
        # Unsigned indices spare Numba its test for negative ones.
        at = np.uint64(i)
        value = values[at]
        if not np.isfinite(value):
            flags[i] = Flag.MISSING.value
            continue
        before = values[np.uint64(i - 1)] if i else np.float32(np.nan)
        after = values[np.uint64(i + 1)] if i + 1 < len(values) else np.float32(np.nan)
        bend = abs(value - 0.5 * (before + after))
        if repair and bend > _SPIKE_OVER_USUAL * usual_bend > 0 and _is_isolated(values, i, bend):
            # This is the cubic through the two samples on each side.
            values[i] = (4 * (before + after) - values[i - 2] - values[i + 2]) / 6
            flags[i] = Flag.SPIKE.value
            spikes += 1
            continue
        if abs(value) > largest:
            flags[i] = Flag.IMPLAUSIBLE_LEVEL.value
            continue
        if bend > 0:
            # This is a running mean over 256 bends, each counted as at most four times that mean.
            # It is written so that each sample waits for only two operations on the one before.
            usual_bend = (
                min(usual_bend * (255 / 256) + bend / 256, usual_bend * (259 / 256))
                if usual_bend
                else bend
            )
        if value != before:
            plateau = 0.0
            if abs(value - before) < count_size:
                count_size = abs(value - before)
            if value == after:
                extreme = value >= highest or value <= lowest
                plateau = _classify_plateau(values, i, longest, count_size, extreme)
                if plateau == Flag.CLIPPED.value:
                    ceiling, floor = (value, floor) if value >= highest else (ceiling, value)
            if plateau != Flag.MISSING.value:
                highest, lowest = max(highest, value), min(lowest, value)
        at_limit = value == ceiling == highest or value == floor == lowest
        flags[at] = max(int(plateau), Flag.CLIPPED.value if at_limit else 0)
    for slot, kept in enumerate((count_size, usual_bend, highest, lowest, ceiling, floor, plateau)):
        state[slot] = kept
    return spikes


@subroutine
def _is_isolated(values: Floats, i: int, bend: float) -> bool:
    """Tell whether the signal is smooth but for sample `i`. An impact is wider, and rings after."""
    if i < _NEIGHBOURS + 1 or i + _NEIGHBOURS + 1 >= len(values):
        return False
    allowed = bend / _SPIKE_OVER_NEIGHBOURS
    repaired = (4 * (values[i - 1] + values[i + 1]) - values[i - 2] - values[i + 2]) / 6
    for j in range(i - _NEIGHBOURS, i + _NEIGHBOURS + 1):
        left = repaired if j - 1 == i else values[j - 1]
        right = repaired if j + 1 == i else values[j + 1]
        if not abs((repaired if j == i else values[j]) - 0.5 * (left + right)) < allowed:
            return False
    return True


@subroutine
def _classify_plateau(
    values: Floats, start: int, longest: int, count_size: float, extreme: bool
) -> float:
    """Return the flag of the plateau that begins at `start`: missing, frozen or clipped.

    It returns 0 for a plateau that may be chance.
    """
    value, stop = values[start], start + 1
    while stop < len(values) and stop - start < longest and values[stop] == value:
        stop += 1
    length = stop - start
    if length == longest:
        return float(Flag.FROZEN.value)
    rise = value - values[start - 1] if start else 0.0
    fall = value - values[stop] if stop < len(values) else 0.0
    if not max(abs(rise), abs(fall)) > _ABRUPT_COUNTS * count_size:
        return 0.0
    if start > SETTLING_SAMPLES and stop + SETTLING_SAMPLES < len(values):
        around = 0.0
        for k in range(1, SETTLING_SAMPLES + 1):
            around = max(around, abs(values[start - k] - values[start - k - 1]))
            around = max(around, abs(values[stop + k] - values[stop + k - 1]))
        if rise * fall > 0 and min(abs(rise), abs(fall)) > _FILL_OVER_NEIGHBOURS * max(
            around, count_size
        ):
            return float(Flag.MISSING.value)
    if extreme and rise * fall > 0 and _CLIPPED_SAMPLES <= length < longest // 5:
        return float(Flag.CLIPPED.value)
    return float(Flag.FROZEN.value) if length >= _FROZEN_SAMPLES else 0.0
