"""The vibration level and the character of the signal over a window of a few sections.

Levels are in dB over an ordinary wheel's at the same speed, which is

    7 + 22 log10(speed / 25 m/s)  dB re 1 kN or 1 m/s2.

The law and the margins were set on the simulator's varied runs from 20 to 300 km/h, on rail from
rough down to very smooth.
"""

from typing import NamedTuple

import numpy as np

from railsift.core.kernels import subroutine
from railsift.preprocess.sensors.sections import BOX_CELLS, CELL_RATE_HZ, Records

WINDOW_SECTIONS = 3
"""A level is measured over this many sections, which is 4.8 m."""
MARGIN_SECTIONS = 2
"""A verdict reaches back over this many sections, in which the fault may have begun."""
WAIT = -1
"""What a rule returns when its answer depends on sections that have not arrived yet."""
IMPULSIVE_KURTOSIS = 4.5
"""Random vibration has a kurtosis of 3. Above this value, the signal holds impacts."""

_ORDINARY_DB, _ORDINARY_AT_MPS, _DB_PER_DECADE = 7.0, 25.0, 22.0
"""The median band level of the varied runs, and its rise with speed. One law serves force and
acceleration, because a wheel's unsprung mass is about a tonne."""
_SLOW_LOGGER_HZ, _SLOW_LOGGER_DB = 400.0, 10.0
"""A logger slower than this loses part of the band, and a recording without time may be of a slow
train. A live wheel may then be this much quieter, so the ordinary level is lowered."""
_PURE_DB = 18.0
"""The band counts as pure tones when they stand this far over the rest. Corrugation is as pure,
but it leaves the rest as loud as it was, so purity alone makes no fault."""
_FLAT_CELLS = 60
"""With fewer cells in a window, above 170 km/h, a live wheel's band is often flat by chance."""
_SPRUNG_SWAY, _SPRUNG_UNPREDICTED, _SPRUNG_UNCANCELLED = 2.0, 0.5, 0.2
"""Powers over the band's, chosen on simulated bogies and car floors: of the whole signal, and of
what the fit of a tone and the combs for hum leave."""
_TONE_PENALTY = 4.0
"""The fit of a tone also takes up to 6 dB from a live wheel's resonance, which this gives back."""
_TONE_FIT_SCATTER = 7.0
"""The fit of a tone leaves 1.4 times the band power of white noise. On simulated noise that ratio
hardly ever falls short by more than this, divided by the root of the number of cells."""


class Window(NamedTuple):
    """What `measure_window` finds in consecutive sections of one channel."""

    broadband_db: float
    """The level from 20 to 70 Hz, without mains hum and without the strongest tone."""
    band_db: float
    """The level from 20 to 70 Hz, with its tones."""
    treble_db: float
    """The level of the highest frequencies, given as the band level of the white noise that would
    have the same second differences."""
    noise_db: float
    """`treble_db` re 1 kN or 1 m/s2, since a sensor's own noise does not depend on the speed."""
    allowance_db: float
    """How far the ordinary level was lowered for a slow logger or an unknown speed."""
    is_white: bool
    """Whether the whole spectrum is that of white noise."""
    is_pure: bool
    """Whether the band is nearly all tones."""
    is_flat: bool
    """Whether the band lacks a wheel's resonance, as filtered noise does."""
    is_sprung: bool
    """Whether the signal sways slowly, and its band falls steeply, as above a suspension."""
    kurtosis: float
    """The kurtosis of the second differences: 1.5 for a tone, 3 for noise, more for impacts."""
    repeats: int
    """How many of the sections replay earlier samples."""
    mean: float
    deviation: float


@subroutine
def find_margin_start(sections: Records, at: int) -> int:
    """Return the first section that a verdict on section `at` reaches back to."""
    start = at
    while start > max(at - MARGIN_SECTIONS, 0) and sections[start - 1]["rolling"]:
        start -= 1
    return start


@subroutine
def find_usable_stop(sections: Records, at: int, count: int, has_ended: bool) -> int:
    """Return where the unbroken run of usable sections from `at` stops, after at most `count`.

    It returns `WAIT` if that depends on sections that have not arrived yet.
    """
    for index in range(at, at + count):
        if index == len(sections):
            return index if has_ended else WAIT
        if sections[index]["spoilt"] or not sections[index]["rolling"]:
            return index
    return at + count


@subroutine
def measure_window(sections: Records, start: int, stop: int) -> Window:
    """Add up the sums of sections `start:stop`, and turn them into levels and tests of shape."""
    samples = cells = total = squares = second = third = fourth = quartic = 0.0
    band = less_60 = less_60_long = less_50 = less_16 = outer = inner = cross = 0.0
    repeats, origin = 0, sections[start]["mean"]
    for index in range(start, stop):
        section = sections[index]
        count, offset = section["stop"] - section["start"], section["mean"] - origin
        samples += count
        total += count * offset
        squares += section["squares"] + count * offset**2
        second += section["second"]
        third += section["third"]
        fourth += section["fourth"]
        quartic += section["second_quartic"]
        cells += section["cells"]
        band += section["band"]
        less_60 += section["less_60_hz"]
        less_60_long += section["less_60_hz_long"]
        less_50 += section["less_50_hz"]
        less_16 += section["less_16_hz"]
        outer += section["outer"]
        inner += section["inner"]
        cross += section["cross"]
        repeats += section["repeats"]
    # Hum and single tones are taken out of the band. A comb filter, which subtracts the signal of
    # one mains period earlier, cancels hum with all its harmonics and doubles the power of the
    # rest. Any one tone obeys y[k] + y[k - 2 lag] = c y[k - lag], so the residual of that linear
    # prediction is what remains without the strongest tone.
    less_tone = outer - cross**2 / max(inner, 1e-30)
    broadband = min(band, min(less_60, less_50, less_16) / 2, _TONE_PENALTY * less_tone)
    # A wheel's resonance is predictable over a few cells, but unlike hum not over several mains
    # periods. The period of 16.7 Hz is also three periods of 50 Hz.
    less_hum = min(band, min(less_16, less_60_long) / 2)
    has_resonance = less_tone < less_hum * (1.4 - _TONE_FIT_SCATTER / np.sqrt(max(cells, 1.0)))
    rate_hz, speed_mps = sections[start]["rate_hz"], sections[start]["speed_mps"]
    # The second, third and fourth differences of white noise have 6, 20 and 70 times its variance.
    # The last factor is the band filter's power gain for white noise.
    treble = second / samples / 6 * 2 * CELL_RATE_HZ / (BOX_CELLS * rate_hz)
    # A flat spectrum leaves 1.4 times the band's power after the fit of a tone.
    is_flat = cells >= _FLAT_CELLS and less_tone > 1.1 * band and broadband > 0.7 * band
    is_pure = band > broadband * 10 ** (_PURE_DB / 10)
    variance = max(squares / samples - (total / samples) ** 2, 0.0)
    # Hum is predictable too, but a comb cancels it. Drift and noise leave the band unpredictable.
    is_sprung = (
        variance * cells > _SPRUNG_SWAY * band
        and less_tone < _SPRUNG_UNPREDICTED * band
        and min(less_60, less_50, less_16) > _SPRUNG_UNCANCELLED * band
    )
    broadband, band = broadband / max(cells, 1.0), band / max(cells, 1.0)
    kurtosis = quartic * samples / second**2
    is_white = (
        rate_hz >= _SLOW_LOGGER_HZ
        and kurtosis < IMPULSIVE_KURTOSIS  # A sharp impact has a flat spectrum too.
        and not has_resonance
        and 0.1 * treble < broadband < 1.5 * treble
        and abs(third / second * 6 / 20 - 1) < 0.03 + 0.7 / np.sqrt(samples)
        and fourth * second / third**2 > 1.025  # White noise gives 1.05, and a tone 1.
    )
    ordinary_db = _ORDINARY_DB
    if speed_mps > 0:
        ordinary_db += _DB_PER_DECADE * np.log10(speed_mps / _ORDINARY_AT_MPS)
    allowance_db = _SLOW_LOGGER_DB if rate_hz < _SLOW_LOGGER_HZ or not speed_mps > 0 else 0.0
    ordinary_db -= allowance_db
    broadband_db = 10 * np.log10(max(broadband, 1e-20)) - ordinary_db
    noise_db = 10 * np.log10(max(treble, 1e-20))
    # Loud, short corrugation can pass the tests above, but it has a tone's low kurtosis.
    is_white &= broadband_db < -3 or kurtosis > 2.5
    return Window(
        broadband_db,
        10 * np.log10(max(band, 1e-20)) - ordinary_db,
        noise_db - ordinary_db,
        noise_db,
        allowance_db,
        is_white,
        is_pure,
        is_flat,
        is_sprung,
        kurtosis,
        repeats,
        origin + total / samples,
        np.sqrt(variance),
    )
