"""Peak picking on a score, measurements around each peak, and the spans of a mask."""

import numpy as np

from railsift.core.arrays import Floats, Ints, Mask
from railsift.core.kernels import kernel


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
def excursions(values: Floats, valid: Mask, places: Ints, radius: int, around: int) -> Floats:
    """Measure the signal's baseline and extremes at each place, from valid samples only.

    The three rows are the mean within `around` samples, and the minimum and the maximum within
    `radius`. A place that is not valid has NaN in all three.
    """
    out = np.full((3, len(places)), np.nan, np.float32)
    for n, place in enumerate(places):
        if not valid[place]:
            continue
        wide = slice(max(place - around, 0), place + around + 1)
        samples, is_valid = values[wide], valid[wide]
        total, count = 0.0, 0
        for i in range(len(samples)):
            total += samples[i] if is_valid[i] else 0.0
            count += is_valid[i]
        lowest = highest = values[place]
        for i in range(max(place - radius, 0), min(place + radius + 1, len(values))):
            if valid[i]:
                lowest, highest = min(lowest, values[i]), max(highest, values[i])
        out[0, n], out[1, n], out[2, n] = total / count, lowest, highest
    return out


def true_spans(mask: Mask) -> Ints:
    """Return the start and stop of each unbroken span of True, shaped (spans, 2)."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def bridged_spans(mask: Mask, longest_break: int) -> Ints:
    """Return the `true_spans`, joined across each break of up to `longest_break` values."""
    spans = true_spans(mask)
    opens = np.append(True, spans[1:, 0] - spans[:-1, 1] > longest_break)[: len(spans)]
    return np.column_stack([spans[opens, 0], spans[np.roll(opens, -1), 1]])
