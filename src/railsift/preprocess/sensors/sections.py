"""Cut raw samples into short sections of track, and measure each wheel's signal in each.

The measures are sums, so that `window` can add them up over any run of sections. For the band
level, samples are first averaged into "cells" at a fixed rate, so that one filter serves every
sample rate.
"""

import numpy as np
from numpy.typing import NDArray

from railsift.core.arrays import Floats, Ints
from railsift.core.distance_signal import Flag
from railsift.core.kernels import kernel, subroutine

Records = NDArray[np.void]

SECTION_M = 1.6
"""A section is short enough that a fault of 10 m covers five whole ones."""
FINGERPRINT_SAMPLES = 48
"""A replay is recognised by a hash of this many samples. As many must be kept before a section."""
CELL_RATE_HZ = 600.0
"""The signal is averaged into cells at this rate, at which every mains period is whole."""
BOX_CELLS = 5
"""The band filter is the difference of two adjacent means of this many cells (a Haar wavelet).
It passes about 20 to 70 Hz, where a wheel bounces on the track whatever its speed."""

_MAINS_PERIODS = (10, 12, 36)
"""The periods of 60, 50 and 16.7 Hz, in cells."""
_LONG_60_HZ_LAG = 40
"""Four periods of 60 Hz. Hum repeats over such a lag, while a wheel's resonance has died away."""
_TONE_LAG = 4
"""The lag, in cells, of the linear prediction that removes one tone."""
_RING_CELLS = 64
"""The ring buffers hold the longest of these lags, rounded up to a power of two."""
_UNTIMED_SPEED_MPS = 25.0
"""A recording without time is filtered as if the train ran at this speed."""
_STILL_M = 0.05
"""Without time, a section that covers no more track than this is taken for a standstill."""
_FINGERPRINT_SLOTS = 4096
_REMEMBERED_SECTIONS = 512
"""A hash is remembered for about 800 m, which is a logger's buffer of 10 s at 300 km/h."""
_HASH_WEIGHTS = np.random.default_rng(0).random(FINGERPRINT_SAMPLES)
"""The hash is the dot product of the samples with these fixed random numbers."""

SECTION = np.dtype(
    [
        ("start", "i8"),
        ("stop", "i8"),
        ("rolling", "?"),  # The train ran at a known place and above the lowest speed.
        ("spoilt", "?"),  # Over a quarter of the samples are missing, or all are frozen.
        ("frozen", "?"),  # Some samples are frozen.
        ("repeats", "?"),  # The very same samples were recorded shortly before.
        ("verdict", "u1"),  # Left for `liveness` to fill in.
        ("speed_mps", "f8"),
        ("rate_hz", "f8"),
        ("mean", "f8"),
        # Sums over the samples: squares about the mean, and powers of higher differences.
        ("squares", "f8"),
        ("second", "f8"),
        ("third", "f8"),
        ("fourth", "f8"),
        ("second_quartic", "f8"),
        # Sums over the cells of the band signal y: its squares, those of y[k] - y[k - period] for
        # each mains period, and the terms of the regression of y[k] + y[k - 2 lag] on y[k - lag].
        ("cells", "f8"),
        ("band", "f8"),
        ("less_60_hz", "f8"),
        ("less_60_hz_long", "f8"),
        ("less_50_hz", "f8"),
        ("less_16_hz", "f8"),
        ("outer", "f8"),
        ("inner", "f8"),
        ("cross", "f8"),
    ],
    align=True,
)

METER = np.dtype(
    [
        ("sections", "i8"),
        ("cells", "i8"),
        ("filled", "f8"),  # The share of the open cell that has been filled, and its sum so far.
        ("partial", "f8"),
        ("last", "f8"),  # The last finite value, which stands in for missing ones.
        ("cell_ring", "f8", _RING_CELLS),
        ("band_ring", "f8", _RING_CELLS),
        ("fingerprints", "f8", _FINGERPRINT_SLOTS),
        ("seen_in", "i8", _FINGERPRINT_SLOTS),
    ],
    align=True,
)
"""What `measure` keeps of a channel between calls. It starts as zeros."""


@kernel
def cut(position_m: Floats, flags: Ints, start: int, longest: int, has_ended: bool) -> Ints:
    """Return the bounds of the whole sections from `start` on, and of the rest if the run has
    ended.

    A section also ends after `longest` samples, and where the train starts or ceases to roll. A
    section in which it does not roll is never judged, so that may end anywhere.
    """
    bounds = [start]
    while start < len(position_m):
        rolling, end_m = flags[start] < Flag.TIME_JUMP.value, position_m[start] + SECTION_M
        stop, most = start + 1, min(start + longest, len(position_m))
        while stop < most and (flags[np.uint64(stop)] < Flag.TIME_JUMP.value) == rolling:
            if rolling and position_m[np.uint64(stop)] >= end_m:
                break
            stop += 1
        if stop == len(position_m) and rolling and not has_ended:
            break
        bounds.append(stop)
        start = stop
    return np.array(bounds)


def lay_out(
    bounds: Ints, position_m: Floats, speed_mps: Floats, flags: Ints, rate_hz: float | None
) -> Records:
    """Return the sections between `bounds`, not yet measured, shaped (channels, sections)."""
    starts, stops = bounds[:-1], bounds[1:]
    sections = np.zeros((len(flags), len(starts)), SECTION)
    sections["start"], sections["stop"] = starts, stops
    rolling = flags[0, starts] < Flag.TIME_JUMP.value
    if rate_hz:
        sections["rate_hz"], sections["speed_mps"] = rate_hz, np.abs(speed_mps[starts])
    else:
        length_m = np.fmax(position_m[stops - 1] - position_m[starts], _STILL_M)
        rolling &= length_m > _STILL_M
        sections["rate_hz"] = _UNTIMED_SPEED_MPS * np.maximum(stops - starts - 1, 1) / length_m
        sections["speed_mps"] = np.nan
    sections["rolling"] = rolling
    return sections


@kernel
def measure(values: Floats, flags: Ints, sections: Records, meters: Records) -> None:
    """Fill in the sums of consecutive sections. All arguments have a row for each channel."""
    for channel in range(len(values)):
        row, meter = values[channel], meters[channel]
        for section in sections[channel]:
            start, stop = section["start"], section["stop"]
            section_flags, missing, frozen = flags[channel, start:stop], 0, 0
            for i in range(len(section_flags)):
                missing += section_flags[i] == Flag.MISSING.value
                frozen += section_flags[i] == Flag.FROZEN.value
            section["spoilt"] = 4 * missing > stop - start or frozen == stop - start
            section["frozen"] = frozen > 0
            if not section["rolling"]:
                meter["cells"] = 0
                continue
            meter["sections"] += 1
            samples = row[max(start - 4, 0) : stop]
            if not np.isfinite(_add_up(samples)):
                samples = _fill_holes(samples, meter["last"])
            inside = samples[len(samples) - (stop - start) :]
            meter["last"] = inside[-1]
            _sum_samples(samples, inside, section)
            _sum_band(inside, section, meter)
            section["repeats"] = missing + frozen == 0 and _is_replayed(row, start, stop, meter)


@subroutine
def _add_up(samples: Floats) -> float:
    total = 0.0
    for i in range(len(samples)):
        total += samples[i]
    return total


@subroutine
def _fill_holes(samples: Floats, last: float) -> Floats:
    filled = samples.copy()
    for i in range(len(filled)):
        if np.isfinite(filled[i]):
            last = filled[i]
        filled[i] = last
    return filled


@subroutine
def _sum_samples(samples: Floats, inside: Floats, section: np.void) -> None:
    """Add up the section's sums over samples.

    `samples` are those `inside` the section, preceded by the four that the differences need.
    """
    mean, squares = _add_up(inside) / len(inside), 0.0
    for i in range(len(inside)):
        squares += (inside[i] - mean) ** 2
    second = third = fourth = quartic = 0.0
    for i in range(len(samples) - 4):
        early = np.float64((samples[i] - samples[i + 1]) - (samples[i + 1] - samples[i + 2]))
        middle = np.float64((samples[i + 1] - samples[i + 2]) - (samples[i + 2] - samples[i + 3]))
        late = np.float64((samples[i + 2] - samples[i + 3]) - (samples[i + 3] - samples[i + 4]))
        second += middle**2
        third += (late - middle) ** 2
        fourth += (late - 2 * middle + early) ** 2
        quartic += middle**4
    section["mean"], section["squares"], section["second_quartic"] = mean, squares, quartic
    section["second"], section["third"], section["fourth"] = second, third, fourth


@subroutine
def _sum_band(samples: Floats, section: np.void, meter: np.void) -> None:
    """Average the samples into cells, filter those to the band, and add up the band's sums."""
    cell_ring, band_ring, mask = meter["cell_ring"], meter["band_ring"], _RING_CELLS - 1
    share = CELL_RATE_HZ / section["rate_hz"]  # How much of a cell one sample fills.
    first, filled, partial = meter["cells"], meter["filled"], meter["partial"]
    if first == 0:
        filled = partial = 0.0
        cell_ring[:], band_ring[:] = samples[0], 0.0
    cell = first
    band = less_60 = less_60_long = less_50 = less_16 = outer = inner = cross = 0.0
    for i in range(len(samples)):
        value = samples[i]
        filled += share
        partial += value * share
        while filled >= 1:
            filled -= 1
            cell_ring[cell & mask] = partial - value * filled
            partial = value * filled
            y = 0.0
            for back in range(BOX_CELLS):
                y += cell_ring[(cell - back) & mask] - cell_ring[(cell - back - BOX_CELLS) & mask]
            y /= BOX_CELLS
            band_ring[cell & mask] = y
            band += y * y
            less_60 += (y - band_ring[(cell - _MAINS_PERIODS[0]) & mask]) ** 2
            less_60_long += (y - band_ring[(cell - _LONG_60_HZ_LAG) & mask]) ** 2
            less_50 += (y - band_ring[(cell - _MAINS_PERIODS[1]) & mask]) ** 2
            less_16 += (y - band_ring[(cell - _MAINS_PERIODS[2]) & mask]) ** 2
            pair = y + band_ring[(cell - 2 * _TONE_LAG) & mask]
            centre = band_ring[(cell - _TONE_LAG) & mask]
            outer += pair * pair
            inner += centre * centre
            cross += pair * centre
            cell += 1
    meter["cells"], meter["filled"], meter["partial"] = cell, filled, partial
    section["cells"], section["band"] = cell - first, band
    section["less_60_hz"], section["less_50_hz"], section["less_16_hz"] = less_60, less_50, less_16
    section["less_60_hz_long"] = less_60_long
    section["outer"], section["inner"], section["cross"] = outer, inner, cross


@subroutine
def _is_replayed(row: Floats, start: int, stop: int, meter: np.void) -> bool:
    """Tell whether the samples that lead up to the section's maximum or minimum were seen before.

    The extremes mark the same samples of a replayed buffer wherever the sections cut it, so hashes
    that are anchored on them match.
    """
    highest = lowest = start
    high = low = row[start]
    for i in range(start + 1, stop):
        value = row[np.uint64(i)]
        highest, high = (i, value) if value > high else (highest, high)
        lowest, low = (i, value) if value < low else (lowest, low)
    was_seen = False
    for end in (highest, lowest):
        if end < FINGERPRINT_SAMPLES:
            continue
        lead_up = row[end - FINGERPRINT_SAMPLES : end + 1]
        fingerprint, changes = 0.0, 0
        for i in range(FINGERPRINT_SAMPLES):
            fingerprint += _HASH_WEIGHTS[i] * lead_up[i + 1]
            changes += lead_up[i + 1] != lead_up[i]
        # A coarse converter that seldom changes its count repeats itself by chance.
        if 2 * changes < FINGERPRINT_SAMPLES:
            continue
        slot = (np.float64(fingerprint).view(np.int64) >> 8) % _FINGERPRINT_SLOTS
        age = meter["sections"] - meter["seen_in"][slot]
        was_seen |= meter["fingerprints"][slot] == fingerprint and 0 < age <= _REMEMBERED_SECTIONS
        meter["fingerprints"][slot], meter["seen_in"][slot] = fingerprint, meter["sections"]
    return was_seen
