"""Peak picking on a score, measurements around each peak, and the spans of a mask."""

import numpy as np

from railsift.core.arrays import Floats, Ints, Mask
from railsift.core.kernels import kernel, subroutine

_NAN_ABOVE, _NAN_BELOW = np.int32(2**31 - 1), np.int32(-(2**31))
"""The extreme results of `_order`. Both stand for NaN."""


@kernel
def local_maxima(score: Floats, start: int, stop: int, radius: int) -> Ints:
    """Find the samples in `start:stop` that no sample within `radius` exceeds, ignoring NaN.

    This is non-maximum suppression. Of equal samples the first wins, so the answer does not depend
    on where a tile begins.
    """
    maxima = np.empty((stop - start) // (radius + 1) + 1, np.int64)
    count, i = 0, start
    while i < stop:
        value = score[i]
        if np.isnan(value):
            i += 1
            continue
        # Look ahead first. A higher sample there is the next one worth testing, since all those in
        # between are no higher than this one.
        j, end = i + 1, min(i + radius + 1, len(score))
        while j < end and not score[j] > value:
            j += 1
        if j < end:
            i = j
            continue
        j, first = i - 1, max(i - radius, 0)
        while j >= first and not score[j] >= value:
            j -= 1
        if j < first:
            maxima[count] = i
            count += 1
        i = end
    return maxima[:count]


@kernel
def highest_near(score: Floats, places: Ints, radius: int) -> Floats:
    """Return the highest score within `radius` of each place, or NaN if the place itself is NaN."""
    highest = np.empty(len(places), np.float32)
    for n, place in enumerate(places):
        best = score[place]
        for value in score[max(place - radius, 0) : place + radius + 1]:
            best = value if value > best else best
        highest[n] = best
    return highest


@kernel
def widths(score: Floats, places: Ints, radius: int) -> Ints:
    """Measure each peak's width in samples, at a quarter of its height.

    The height is taken from the lowest score within `radius`. The width runs from the first to the
    last sample within `radius` that reaches the level, across any dips between them.
    """
    spans = np.empty(len(places), np.int64)
    for n, place in enumerate(places):
        near = score[max(place - radius, 0) : place + radius + 1]
        lowest = score[place]
        for value in near:
            lowest = value if value < lowest else lowest
        level = lowest + 0.25 * (score[place] - lowest)
        first, last = 0, len(near) - 1
        while not near[first] >= level:
            first += 1
        while not near[last] >= level:
            last -= 1
        spans[n] = last - first + 1
    return spans


@kernel
def summarise_spans(values: Floats, valid: Mask, starts: Ints, length: int) -> Floats:
    """Measure the valid ones of the `length` samples from each start, as far as the signal goes.

    The four rows are their count, their sum, their minimum and their maximum. The last two are NaN
    where the count is zero. `values` is contiguous float32.
    """
    out = np.empty((4, len(starts)), np.float32)
    bits, out_bits = values.view(np.int32), out.view(np.int32)
    for n in range(len(starts)):
        first, stop = max(starts[n], 0), max(starts[n] + length, 0)
        samples, is_valid = bits[first:stop], valid[first:stop]
        count, total, lowest, highest = np.int32(0), np.float32(0), _NAN_ABOVE, _NAN_BELOW
        # A mask of bits takes the place of a branch, which would keep the loop from vectorising.
        for i in range(len(samples)):
            key, mask = _order(samples[i]), np.int32(-np.int32(is_valid[i]))
            count = np.int32(count - mask)
            total += np.int32(samples[i] & mask).view(np.float32)
            lowest = min(lowest, np.int32(key & mask | _NAN_ABOVE & ~mask))
            highest = max(highest, np.int32(key & mask | _NAN_BELOW & ~mask))
        out[0, n], out[1, n] = count, total
        out_bits[2, n], out_bits[3, n] = _order(lowest), _order(highest)
    return out


@subroutine
def _order(bits: np.int32) -> np.int32:
    """Turn a float's bits into an integer that sorts as the float does, or turn that back.

    LLVM vectorises the minimum of integers, but not that of floats, which might be NaN.
    """
    return np.int32(bits ^ ((bits >> 31) & 0x7FFFFFFF))


def excursions(values: Floats, valid: Mask, places: Ints, radius: int, around: int) -> Floats:
    """Measure the signal's baseline and extremes at each place, from valid samples only.

    The three rows are the mean within `around` samples, and the minimum and the maximum within
    `radius`. A place that is not valid has NaN in all three.
    """
    count, total = summarise_spans(values, valid, places - around, 2 * around + 1)[:2]
    measures = summarise_spans(values, valid, places - radius, 2 * radius + 1)[1:]
    measures[0] = total / np.maximum(count, 1)
    measures[:, ~valid[places]] = np.nan
    return measures


def true_spans(mask: Mask) -> Ints:
    """Return the start and stop of each unbroken span of True, shaped (spans, 2)."""
    padded = np.zeros(len(mask) + 2, bool)
    padded[1:-1] = mask
    return np.flatnonzero(padded[1:] != padded[:-1]).reshape(-1, 2)


def bridged_spans(mask: Mask, longest_break: int) -> Ints:
    """Return the `true_spans`, joined across each break of up to `longest_break` values."""
    spans = true_spans(mask)
    opens = np.append(True, spans[1:, 0] - spans[:-1, 1] > longest_break)[: len(spans)]
    return np.column_stack([spans[opens, 0], spans[np.roll(opens, -1), 1]])
