"""Local maxima of a score, and what the signal did around them."""

import numpy as np

from railsift.core.arrays import Floats, Ints, Mask
from railsift.core.kernels import kernel


@kernel
def local_maxima(score: Floats, start: int, stop: int, radius: int) -> Ints:
    """The samples in `start:stop` that nothing within `radius` exceeds. NaN never counts.

    Of equal samples the first wins, so the answer does not depend on where a tile begins.
    """
    found = np.empty((stop - start) // (radius + 1) + 1, np.int64)
    count, i = 0, start
    while i < stop:
        value = score[i]
        if np.isnan(value):
            i += 1
            continue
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
            found[count] = i
            count += 1
        i = end
    return found[:count]


@kernel
def highest_near(score: Floats, places: Ints, radius: int) -> Floats:
    """The highest score within `radius` of each place; NaN where the place itself is NaN."""
    highest = np.empty(len(places), np.float32)
    for n, place in enumerate(places):
        best = score[place]
        for value in score[max(place - radius, 0) : place + radius + 1]:
            best = value if value > best else best
        highest[n] = best
    return highest


@kernel
def widths(score: Floats, places: Ints, radius: int) -> Ints:
    """Samples from the first to the last near each place that reach a quarter of its height."""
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
    """Three rows: the mean within `around` of each place, and the extremes within `radius`."""
    out = np.full((3, len(places)), np.nan, np.float32)
    for n, place in enumerate(places):
        if not valid[place]:
            continue
        wide = slice(max(place - around, 0), place + around + 1)
        samples, sound = values[wide], valid[wide]
        total, count = 0.0, 0
        for i in range(len(samples)):
            total += samples[i] if sound[i] else 0.0
            count += sound[i]
        lowest = highest = values[place]
        for i in range(max(place - radius, 0), min(place + radius + 1, len(values))):
            if valid[i]:
                lowest, highest = min(lowest, values[i]), max(highest, values[i])
        out[0, n], out[1, n], out[2, n] = total / count, lowest, highest
    return out


def true_spans(mask: Mask) -> Ints:
    """The start and stop of each span of True, shaped (spans, 2)."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def bridged_spans(mask: Mask, longest_break: int) -> Ints:
    """The `true_spans`, joined across each break of up to `longest_break` values."""
    spans = true_spans(mask)
    opens = np.append(True, spans[1:, 0] - spans[:-1, 1] > longest_break)[: len(spans)]
    return np.column_stack([spans[opens, 0], spans[np.roll(opens, -1), 1]])
