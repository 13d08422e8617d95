"""Peak picking on a score, measurements around each peak, and the spans of a mask."""

import numpy as np

from railsift.core.arrays import Floats, Ints, Mask
from railsift.core.kernels import finite_kernel, kernel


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


@finite_kernel
def summarise_spans(values: Floats, valid: Mask, starts: Ints, length: int) -> Floats:
    """Measure the valid ones of the `length` samples from each start, as far as the signal goes.

    The four rows are their count, their sum, their minimum and their maximum. The last two are
    meaningless where the count is zero. `values` must be finite, also where they are not valid.
    """
    out, huge = np.empty((4, len(starts)), np.float32), np.float32(3e38)
    for n in range(len(starts)):
        first, stop = max(starts[n], 0), max(starts[n] + length, 0)
        samples, is_valid = values[first:stop], valid[first:stop]
        count, total, lowest, highest = np.float32(0), np.float32(0), huge, -huge
        for i in range(len(samples)):
            value, counts = samples[i], is_valid[i]
            count += np.float32(1) if counts else np.float32(0)
            total += value if counts else np.float32(0)
            low, high = value if counts else huge, value if counts else -huge
            lowest = low if low < lowest else lowest
            highest = high if high > highest else highest
        out[0, n], out[1, n], out[2, n], out[3, n] = count, total, lowest, highest
    return out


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
