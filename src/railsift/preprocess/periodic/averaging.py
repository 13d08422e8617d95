"""Subtract what repeats with each wheel turn or sleeper."""

from dataclasses import dataclass

import numpy as np

from railsift.core.arrays import Floats, Ints, Mask
from railsift.core.kernels import kernel
from railsift.dsp.frames import frame_power, frame_share
from railsift.preprocess.periodic.periods import BLOCK_M, periods_m

FADE_M = 1.6
_FEWEST_PERIODS = 6
_MOST_LACKING = 0.25
_RESTLESS = 0.36
_BLOW_FOCUS = 0.55
_FLAT_FOCUS = 0.7
"""A flat puts at least this share of its pattern's slope energy into a quarter of the turn."""
_FLAT_STRENGTH = 1.3
"""And its steepest slope is this many times the spread of the slopes that do not repeat."""
_ODD_PERIOD = 2.5
"""A period whose largest slope is this many times the usual one holds a defect, and is left out."""

_TAPS, _PHASES = 8, 128
_LAGS = np.arange(_TAPS) - (_TAPS // 2 - 1) - np.arange(_PHASES + 1)[:, None] / _PHASES
_SHIFTS = np.sinc(_LAGS) * np.cos(np.pi * _LAGS / (_TAPS + 1)) ** 2
_SHIFTS = (_SHIFTS / _SHIFTS.sum(axis=1, keepdims=True)).astype(np.float32)


@dataclass(frozen=True)
class Turns:
    """What one wheel's turns had in common, with a row for each block of track."""

    circumference_m: Floats
    """NaN where nothing was seen to repeat."""
    flat: Floats
    """The peak of a blow that came once a turn, in the signal's unit; NaN where none did."""
    steepness: Floats
    """The steepest step between samples in the mean of the turns, whether or not it is a blow."""
    power: Floats
    """The spectrum of each block with the next; NaN where some of it is masked."""


def subtract_periodic(
    signal: Floats, weight: Floats, step_m: float
) -> tuple[Floats, Floats, Turns, Floats]:
    """The signal without its repeats, the blows of a flat, what was seen, and the turns' average.

    `signal` has no trend, is zero where `weight` is, and is a whole number of blocks long.
    """
    block, fade = round(BLOCK_M / step_m), round(FADE_M / step_m)
    power = frame_power(signal, 2 * block)
    share = frame_share(weight, 2 * block)
    wheel_m, sleeper_m = periods_m(power, share)
    masked_before = np.concatenate([[0], np.cumsum(weight < 1, dtype=np.int32)]).astype(np.int32)
    repeating, shape = _fold(signal, masked_before, wheel_m / step_m, (block, fade), _SHIFTS)
    turning = repeating * weight
    rest = signal - turning
    rest -= _fold(rest, masked_before, sleeper_m / step_m, (block, fade), _SHIFTS)[0] * weight
    power[share < 1] = np.nan
    peak, focus, strength, steepness = shape
    flat = (focus > _FLAT_FOCUS) & (strength > _FLAT_STRENGTH)
    # A flat lasts, so it must have shown in the block before, where that could be seen.
    flat[2:] &= flat[1:-1] | (share[:-2] < 1)
    blows = (repeating.reshape(-1, block) * flat[:, None]).ravel()
    return rest, blows, Turns(wheel_m, np.where(flat, peak, np.nan), steepness, power), turning


@kernel
def _fold(
    signal: Floats, masked_before: Ints, periods: Floats, sizes: tuple[int, int], shifts: Floats
) -> tuple[Floats, Floats]:
    """The repeating part of the signal, and each pattern's peak, focus, strength and steepness.

    A block's pattern is the mean of the periods in it and its two neighbours, with a linear drift
    where that is significant. Neighbouring blocks fade into each other.
    """
    block, fade = sizes
    repeating = np.zeros_like(signal)
    shape = np.full((4, len(periods)), np.nan, np.float32)
    block_ramp = _ramp(2 * fade)
    for index in range(1, len(periods) - 1):
        period = periods[index]
        if np.isnan(period):
            continue
        # Rows overlap, because a mean row does not end where it starts: a step would be an event.
        overlap = min(int(period / 2), fade // 2)
        origin, width = (index - 1) * block + _TAPS, int(period) + overlap + 2 + _TAPS
        count = int((3 * block - 2 * _TAPS - width) / period) + 1
        rows, used = np.empty((count, width), np.float32), np.empty(count, np.bool_)
        for row in range(count):
            first = origin + int(row * period)
            _shift(signal[first - _TAPS // 2 + 1 :], row * period % 1, shifts, rows[row])
            used[row] = masked_before[first + width] == masked_before[first]
        if used.sum() < _FEWEST_PERIODS:
            continue
        pattern, drift, middle, spread = _pattern(rows, used.copy())
        peak, focus, strength, blow = _describe(pattern, int(period), spread)
        shape[3, index] = strength * spread
        lacking, unrest = _evenness(pattern, rows[used], blow, int(period))
        # Evenly spaced joints also fall in step with some period, but strike in only a few of them.
        if lacking > _MOST_LACKING and (unrest > _RESTLESS or focus > _BLOW_FOCUS):
            continue
        shape[0, index], shape[1, index], shape[2, index] = peak, focus, strength

        local, row_ramp = np.zeros(3 * block, np.float32), _ramp(overlap)
        turn, placed = np.empty(width, np.float32), np.empty(width - _TAPS, np.float32)
        for row in range(int((block - fade) / period) - 2, int((2 * block + fade) / period) + 1):
            start = row * period + _TAPS + _TAPS // 2 - 1
            for i in range(width):
                turn[i] = pattern[i] + np.float32(row - middle) * drift[i]
            _shift(turn, np.ceil(start) - start, shifts, placed)
            out = local[int(np.ceil(start)) :]
            for i in range(overlap):
                placed[i] = out[i] + row_ramp[i] * (placed[i] - out[i])
            for i in range(len(placed)):
                out[i] = placed[i]
        own = local[block - fade : 2 * block + fade]
        for i in range(2 * fade):  # Fades out by itself, since the next block may have no period.
            own[len(own) - 1 - i] *= block_ramp[i]
            own[i] *= block_ramp[i]
        out = repeating[index * block - fade :]
        for i in range(len(own)):
            out[i] += own[i]
    return repeating, shape


@kernel
def _ramp(length: int) -> Floats:
    ramp = np.empty(length, np.float32)
    for i in range(length):
        rise = (i + 0.5) / length
        ramp[i] = rise * rise * (3 - 2 * rise)
    return ramp


@kernel
def _shift(source: Floats, fraction: float, shifts: Floats, out: Floats) -> None:
    """`out[i]` becomes the source at `i + 3 + fraction`."""
    taps = shifts[int(fraction * _PHASES + 0.5)]
    for i in range(len(out)):
        total = np.float32(0)
        for tap in range(_TAPS):
            total += taps[tap] * source[i + tap]
        out[i] = total


@kernel
def _pattern(rows: Floats, used: Mask) -> tuple[Floats, Floats, float, float]:
    """The mean row, its drift a row, the row at which that is zero, and the slopes' spread."""
    count, width = rows.shape
    mean, drift = np.zeros(width, np.float32), np.zeros(width, np.float32)
    largest, energy = np.zeros(count, np.float32), np.zeros(count, np.float32)
    middle, leverage = 0.0, 1.0
    for _ in range(2):
        kept = np.flatnonzero(used)
        middle = kept.mean()
        leverage = ((kept - middle) ** 2).sum()
        mean[:], drift[:] = 0, 0
        for row in kept:
            share, tilt = np.float32(1 / len(kept)), np.float32((row - middle) / leverage)
            for i in range(width):
                mean[i] += share * rows[row, i]
                drift[i] += tilt * rows[row, i]
        for row in kept:
            squares, fourths, values = np.float32(0), np.float32(0), rows[row]
            for i in range(width - 1):
                square = (values[i + 1] - values[i] - mean[i + 1] + mean[i]) ** 2
                squares += square
                fourths += square * square
            energy[row], largest[row] = squares, fourths**0.25
        limit = _ODD_PERIOD * np.sort(largest[kept])[len(kept) // 2]
        if largest[kept].max() <= limit:
            break
        used &= largest <= limit
    noise = energy[used].mean()
    drifting = np.float32(0)
    for i in range(width - 1):
        drifting += (drift[i + 1] - drift[i]) ** 2
    drift *= np.float32(max(0.0, 1 - 2 * noise / (leverage * drifting + 1e-30)))
    return mean, drift, middle, np.sqrt(noise / width)


@kernel
def _evenness(pattern: Floats, rows: Floats, blow: int, length: int) -> tuple[float, float]:
    """The share of rows that lack the pattern's strongest quarter, and that quarter's share of
    all that differs between rows."""
    slopes = pattern[1 : length + 1] - pattern[:length]
    inside = np.zeros(length, np.float32)
    inside[blow : blow + length // 4] = 1
    energy, lacking = (inside * slopes * slopes).sum(), 0
    unrest, unrest_inside = np.float32(0), np.float32(0)
    for row in rows:
        shared = np.float32(0)
        for i in range(length):
            slope = row[i + 1] - row[i]
            shared += inside[i] * slope * slopes[i]
            unrest += (slope - slopes[i]) ** 2
            unrest_inside += inside[i] * (slope - slopes[i]) ** 2
        lacking += shared < 0.5 * energy
    return lacking / len(rows), float(unrest_inside / unrest)


@kernel
def _describe(pattern: Floats, length: int, spread: float) -> tuple[float, float, float, int]:
    """The pattern's peak, focus and strength, and where its strongest unbroken quarter starts."""
    energy = (pattern[1 : length + 1] - pattern[:length]) ** 2
    quarter, blow = length // 4, 0
    inside = best = unbroken = energy[:quarter].sum()
    for i in range(length):
        inside += energy[(i + quarter) % length] - energy[i]
        best = max(best, inside)
        # One that wraps round would join the end of a row to the start of the same row.
        if inside > unbroken and i + quarter < length:
            unbroken, blow = inside, i + 1
    return np.abs(pattern).max(), best / energy.sum(), np.sqrt(energy.max()) / spread, blow
