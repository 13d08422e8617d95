"""Synchronous averaging: the mean of a signal's consecutive periods, block by block.

What repeats with the period adds up in the mean, and all else averages out. A "turn" is one period,
whether of a wheel or of the sleepers. A block's "pattern" is the mean of the turns in that block
and its two neighbours, with a linear drift from turn to turn where that is significant:

    turn n = pattern + (n - middle) * drift

The tests of a pattern look at its slope, the difference of adjacent samples, in which an impact
stands out from slow waves. Their thresholds are empirical, from simulated flats and jointed track.
"""

from typing import NamedTuple

import numpy as np

from railsift.core.arrays import Floats, Ints
from railsift.core.kernels import kernel, subroutine

_MIN_TURNS = 6
"""The mean of fewer turns than this holds too much of what does not repeat."""
_ODD_TURN = 2.5
"""A turn that departs from the pattern this many times more than the median turn does holds a
defect, and is left out of the mean."""
_MAX_LACKING = 0.25
_MAX_UNREST, _IMPACT_FOCUS = 0.36, 0.55
"""Evenly spaced joints also fall in step with some period, but strike in only a few of its turns.
So a pattern is refused if over `_MAX_LACKING` of the turns lack its strongest quarter, and that
quarter holds these shares of what differs between the turns, or of the pattern's own energy."""

_TAPS, _PHASES = 8, 128
_LAGS = np.arange(_TAPS) - (_TAPS // 2 - 1) - np.arange(_PHASES + 1)[:, None] / _PHASES
_SINCS = np.sinc(_LAGS) * np.cos(np.pi * _LAGS / (_TAPS + 1)) ** 2
_DELAYS = (_SINCS / _SINCS.sum(axis=1, keepdims=True)).astype(np.float32)
"""A period is not a whole number of samples. Row p delays by p / 128 of a sample, with a
Hann-windowed sinc."""


class Patterns(NamedTuple):
    """Measures of each block's pattern; NaN where it has none."""

    peak: Floats
    focus: Floats
    """The largest share of the slope's energy that lies within a quarter of the turn."""
    strength: Floats
    """The steepest slope, over the spread of the slopes that do not repeat."""
    steepness: Floats
    """The steepest slope. It is known also where the pattern was refused."""


def average_turns(
    signal: Floats, weight: Floats, periods: Floats, *, block: int, fade: int
) -> tuple[Floats, Patterns]:
    """Return the part of the signal that repeats, and the measures of each block's pattern.

    `periods` has each block's period in samples, or NaN. Turns in which `weight` falls below one
    are left out. Neighbouring blocks fade into each other over `fade` samples to each side.
    """
    repeating = np.zeros(len(signal), np.float32)
    measures = np.full((4, len(periods)), np.nan, np.float32)
    if not np.isnan(periods).all():
        widest = int(np.nanmax(periods)) + fade // 2 + 2 + _TAPS
        turns = np.empty((int(3 * block / np.nanmin(periods)) + 1, widest), np.float32)
        _average_blocks((signal, weight), periods, (block, fade), turns, repeating, measures)
    return repeating, Patterns(*measures)


@kernel
def _average_blocks(
    source: tuple[Floats, Floats],
    periods: Floats,
    sizes: tuple[int, int],
    turns: Floats,
    repeating: Floats,
    measures: Floats,
) -> None:
    """Fill `repeating` and `measures`. `turns` is working space for the turns of three blocks."""
    (signal, weight), (block, fade) = source, sizes
    numbers = np.empty(len(turns), np.int64)
    pattern, drift = np.empty(turns.shape[1], np.float32), np.empty(turns.shape[1], np.float32)
    work, laid = np.empty((3, len(turns)), np.float32), np.empty(3 * block, np.float32)
    for index in range(1, len(periods) - 1):
        period = periods[index]
        if np.isnan(period):
            continue
        # Turns overlap, because a mean turn does not end where it starts: a step would be an event.
        overlap = min(int(period / 2), fade // 2)
        origin, width = (index - 1) * block + _TAPS, int(period) + overlap + 2 + _TAPS
        count = 0
        for number in range(int((3 * block - 2 * _TAPS - width) / period) + 1):
            whole = int(number * period)
            weights, faded = weight[origin + whole :], False
            for i in range(width):
                faded |= weights[i] < 1
            if not faded:
                first = origin + whole - _TAPS // 2 + 1
                _delay(signal[first:], number * period - whole, turns[count], width)
                numbers[count] = number
                count += 1
        if count < _MIN_TURNS:
            continue
        mean, change = pattern[:width], drift[:width]
        middle, spread = _fit_pattern(turns, numbers[:count], mean, change, work)
        peak, focus, steepness, strongest = _describe(mean, int(period))
        measures[3, index] = steepness
        if _strikes_unevenly(turns[:count], mean, int(period), strongest, focus):
            continue
        measures[0, index], measures[1, index] = peak, focus
        measures[2, index] = steepness / spread
        own, length = laid[block - fade :], block + 2 * fade
        for i in range(length):
            own[i] = 0
        for number in range(int((block - fade) / period) - 2, int((2 * block + fade) / period) + 1):
            start = number * period + _TAPS + _TAPS // 2 - 1
            turn, delayed = turns[0], turns[1]
            for i in range(width):
                turn[i] = mean[i] + np.float32(number - middle) * change[i]
            _delay(turn, np.ceil(start) - start, delayed, width - _TAPS)
            out = laid[int(np.ceil(start)) :]
            for i in range(overlap):
                delayed[i] = out[i] + _smoothstep(i, overlap) * (delayed[i] - out[i])
            for i in range(width - _TAPS):
                out[i] = delayed[i]
        # A block fades out by itself, since the next one may have no period.
        out = repeating[index * block - fade :]
        for i in range(length):
            out[i] += own[i] * _smoothstep(min(i, length - 1 - i), 2 * fade)


@subroutine
def _smoothstep(sample: int, length: int) -> np.float32:
    """Rise smoothly from zero to one over `length` samples, and then stay at one."""
    rise = (np.float32(np.int32(sample)) + np.float32(0.5)) / np.float32(length)
    rise = rise if rise < 1 else np.float32(1)
    return rise * rise * (np.float32(3) - np.float32(2) * rise)


@subroutine
def _delay(source: Floats, fraction: float, out: Floats, length: int) -> None:
    """Set `out[i]` to the source at `i + 3 + fraction`."""
    phase = int(fraction * _PHASES + 0.5)
    for i in range(length):
        total = np.float32(0)
        for tap in range(_TAPS):
            total += _DELAYS[phase, tap] * source[i + tap]
        out[i] = total


@subroutine
def _fit_pattern(
    turns: Floats, numbers: Ints, mean: Floats, drift: Floats, work: Floats
) -> tuple[float, float]:
    """Fit `mean` and `drift` to the numbered turns by least squares, once more if some are odd.

    Returns the number of the middle turn, and the spread of the slopes that do not repeat.
    """
    count, width = len(numbers), len(mean)
    is_used, energy, oddness = work[0], work[1], work[2]
    for row in range(count):
        is_used[row] = 1
    used, middle, leverage = count, 0.0, 0.0
    for _ in range(2):
        middle = leverage = 0.0
        for row in range(count):
            middle += is_used[row] * numbers[row] / used
        for row in range(count):
            leverage += is_used[row] * (numbers[row] - middle) ** 2
        for i in range(width):
            mean[i] = drift[i] = 0
        for row in range(count):
            share = is_used[row] / np.float32(used)
            tilt = is_used[row] * np.float32((numbers[row] - middle) / leverage)
            for i in range(width):
                mean[i] += share * turns[row, i]
                drift[i] += tilt * turns[row, i]
        # The fourth power lets a turn's single largest departure decide.
        for row in range(count):
            squares = fourths = np.float32(0)
            for i in range(width - 1):
                step = turns[row, i + 1] - turns[row, i] - mean[i + 1] + mean[i]
                squares += step * step
                fourths += (step * step) * (step * step)
            energy[row], oddness[row] = squares, fourths if is_used[row] else np.inf
        # A turn is odd if its value, scaled down, still exceeds more than half of the used ones.
        before = used
        for row in range(count):
            scaled, below = oddness[row] / np.float32(_ODD_TURN**4), 0
            for other in range(count):
                below += oddness[other] < scaled
            if is_used[row] and below > before // 2:
                is_used[row], used = 0, used - 1
        if used == before:
            break
    noise = drifting = 0.0
    for row in range(count):
        noise += is_used[row] * energy[row] / used
    for i in range(width - 1):
        drifting += (drift[i + 1] - drift[i]) ** 2
    # The drift is shrunk to nothing unless it has twice the energy that noise would give it.
    shrinkage = np.float32(max(0.0, 1 - 2 * noise / (leverage * drifting + 1e-30)))
    for i in range(width):
        drift[i] *= shrinkage
    return middle, np.sqrt(noise / width)


@subroutine
def _describe(pattern: Floats, length: int) -> tuple[float, float, float, int]:
    """Return the pattern's peak, focus and steepness, and the start of its strongest quarter."""
    peak = steepest = total = inside = 0.0
    for i in range(len(pattern)):
        peak = abs(pattern[i]) if abs(pattern[i]) > peak else peak
    quarter, strongest = length // 4, 0
    for i in range(quarter):
        inside += (pattern[i + 1] - pattern[i]) ** 2
    best = unbroken = inside
    for i in range(length):
        ahead = i + quarter if i + quarter < length else i + quarter - length
        leaving = (pattern[i + 1] - pattern[i]) ** 2
        inside += (pattern[ahead + 1] - pattern[ahead]) ** 2 - leaving
        total += leaving
        steepest = leaving if leaving > steepest else steepest
        best = inside if inside > best else best
        # A quarter that wraps round would join the end of a turn to the start of the same turn.
        if inside > unbroken and i + quarter < length:
            unbroken, strongest = inside, i + 1
    return peak, best / total, np.sqrt(steepest), strongest


@subroutine
def _strikes_unevenly(
    turns: Floats, pattern: Floats, length: int, strongest: int, focus: float
) -> bool:
    """Tell whether the pattern is that of joints, which strike in only some of the turns."""
    lacking, quarter = 0, pattern[strongest:]
    for row in range(len(turns)):
        turn, surplus = turns[row, strongest:], np.float32(0)
        for i in range(length // 4):
            slope = quarter[i + 1] - quarter[i]
            surplus += slope * (turn[i + 1] - turn[i] - np.float32(0.5) * slope)
        lacking += int(surplus < 0)
    if lacking <= _MAX_LACKING * len(turns):
        return False
    unrest = unrest_inside = np.float32(0)
    for row in range(len(turns)):
        for i in range(length):
            step = turns[row, i + 1] - turns[row, i] - pattern[i + 1] + pattern[i]
            unrest += step * step
            unrest_inside += step * step * np.float32(strongest <= i < strongest + length // 4)
    return bool(unrest_inside > _MAX_UNREST * unrest or focus > _IMPACT_FOCUS)
