"""The rail's roughness in third octaves, for short cells that add up to sections of any length."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from railsift.core.arrays import Complexes, Floats, Ints, Mask
from railsift.core.kernels import kernel
from railsift.diagnosis.shape.frames import FRAME_M
from railsift.diagnosis.shape.recovery import SLOWEST_MPS, WheelShape
from railsift.diagnosis.shape.response.bands import TRUE_SHARE, band_of
from railsift.diagnosis.shape.response.fitting import Fit
from railsift.dsp.missing import mean_of_known

CELL_M = 5.0
"""Cell `n` spans `n * CELL_M` to `(n + 1) * CELL_M` of the track."""

WAVELENGTHS_M = np.array(
    [
        *(1.0, 0.8, 0.63, 0.5, 0.4, 0.315, 0.25, 0.2, 0.16, 0.125),
        *(0.1, 0.08, 0.063, 0.05, 0.04, 0.0315, 0.025, 0.02, 0.016, 0.0125, 0.01),
    ]
)
"""The nominal names of the bands, whose exact centres are 10^(-n/10) m."""

BANDS_PER_M = (10 ** (np.arange(len(WAVELENGTHS_M)) / 10)).astype(np.float32)
_HALF_BAND = 10 ** (1 / 20)
MEDIAN_CELLS = 5
"""A defect fills no more than two of these, so their median ignores it."""
SPARE_CELLS = MEDIAN_CELLS // 2
_WIDEST_SPREAD = 0.45
"""A response this uncertain leaves a level in doubt by 3 dB."""
_MOST_NOISE = 0.6
"""The share of a band's power that may be the sensor's noise."""
_SAMPLES_A_WAVE = 2.5
"""Between this and `TRUE_SHARE`, the resampler weakens a wave but still shows it."""


@dataclass(frozen=True)
class Roughness:
    """A row for each cell from `first_cell` on, and a column for each of `WAVELENGTHS_M`."""

    first_cell: int
    power_um2: Floats
    """The mean square of the rail's height, defects included; NaN where no wheel is sure of it."""
    least_um2: Floats
    """The same by the wheel that found least. One ringing or polygonal wheel cannot raise this.

    It is given even where the level is in doubt by over 3 dB.
    """
    speed_mps: Floats
    """One for each cell."""


class WheelBands(NamedTuple):
    """What one wheel found, by cell and band. Powers are NaN only where nothing was sampled.

    They are of the rail's height in um2 or, where no response fits, of the sensor's own motion.
    """

    power: Floats
    per_m: Floats
    """The wavenumber around which the power lies, which places a wave within its band."""
    turning: Floats
    """The power that was taken out as the wheel's own shape."""
    error: Floats
    """The standard error of a height, as a share of it. NaN where the power is a lower bound."""
    to_signal: Floats
    """The signal's mean square, in its own unit, for each um2 of `power`."""
    is_sure: Mask
    """Whether the level is known to about 3 dB."""
    is_height: Mask
    """For each cell, whether a response fits there."""
    speed_mps: Floats


def measure_bands(wheel: WheelShape, first_cell: int, stop_cell: int) -> WheelBands:
    """The bands of these cells, as the wheel's contact patch feels them."""
    signal, response, cell = wheel.signal, wheel.response, wheel.signal.samples(CELL_M)
    waves = wheel.between(wheel.waves, first_cell * cell - cell // 2, stop_cell * cell + cell // 2)
    windowed = sliding_window_view(waves, 2 * cell)[::cell][: stop_cell - first_cell] * _window(
        cell
    )
    middles = cell_middles(wheel, first_cell, stop_cell)
    block, speed_mps = wheel.block_at(middles), signal.speed_mps[middles]
    power, per_m = _band_powers(np.fft.rfft(windowed, norm="forward"), 2 * CELL_M)
    turning = _band_powers(wheel.turning, FRAME_M)[0][block]

    # A cell whose waves come partly through a fitted response is neither height nor motion.
    fitted = response.fit[wheel.block_at(middles + cell * np.array([[-2], [0], [2]]))] == Fit.GOOD
    is_height, is_mixed = fitted.all(axis=0), fitted.any(axis=0) & ~fitted.all(axis=0)
    frequency_hz = np.fmax(speed_mps[:, None], np.float32(SLOWEST_MPS)) * np.fmax(per_m, 0.5)
    at = block[:, None] * response.error.shape[1] + band_of(frequency_hz)
    samples_a_wave = 1 / (np.fmax(signal.spacing_m[middles, None], signal.step_m) * BANDS_PER_M)
    noise_share = response.noise_share.take(at) * is_height[:, None]
    power *= 1 - np.minimum(noise_share, 0.9)
    power[(samples_a_wave < _SAMPLES_A_WAVE) | is_mixed[:, None]] = np.nan
    is_seen = (
        is_height[:, None]
        & (frequency_hz <= response.band_hz[block, None])
        & (TRUE_SHARE * 1.05 * samples_a_wave >= _HALF_BAND)
        & (noise_share <= _MOST_NOISE)
    )
    error = np.sqrt(response.error.take(at) ** 2 + wheel.sensing.scale_error**2)
    error[~is_seen] = np.nan
    gain = np.where(is_height[:, None], np.abs(response.inverse).take(at), np.float32(1))
    to_signal = (4e-6 * np.pi**2 / wheel.sensing.to_mps2 * frequency_hz**2 / gain) ** 2
    is_sure = is_seen & (response.spread.take(at) <= _WIDEST_SPREAD)
    return WheelBands(power, per_m, turning, error, to_signal, is_sure, is_height, speed_mps)


def measure_roughness(wheels: Sequence[WheelShape], first_cell: int, stop_cell: int) -> Roughness:
    """The roughness of these cells by the wheels of one rail."""
    return combine_bands([measure_bands(w, first_cell, stop_cell) for w in wheels], first_cell)


def combine_bands(
    bands: Sequence[WheelBands], first_cell: int, rows: slice = slice(None)
) -> Roughness:
    """The mean over those wheels of one rail that are sure of each level, in these `rows`."""
    unknown = np.float32(np.nan)
    sure = np.array([np.where(own.is_sure, own.power, unknown)[rows] for own in bands])
    seen = [np.where(np.isnan(own.error), unknown, own.power)[rows] for own in bands]
    mean = sure[0] if len(bands) == 1 else mean_of_known(sure, axis=0).astype(np.float32)
    return Roughness(first_cell, mean, np.fmin.reduce(seen), bands[0].speed_mps[rows])


def section_levels_db(power_um2: Floats, cells_a_section: int) -> Floats:
    """The level in dB re 1 um of each run of so many cells; NaN where half of them are unknown."""
    sections = power_um2.reshape(-1, cells_a_section, *power_um2.shape[1:])
    count = np.count_nonzero(~np.isnan(sections), axis=1)
    mean = np.nansum(sections, axis=1) / np.where(2 * count > cells_a_section, count, np.nan)
    return np.asarray(10 * np.log10(mean + 1e-12))


def ignore_defects(power: Floats) -> Floats:
    """The running median along the track; NaN where most of the cells are."""
    half, count = MEDIAN_CELLS // 2, len(power)
    padded = np.full((count + 2 * half, *power.shape[1:]), np.nan, np.float32)
    padded[half:-half] = power
    ranks = [padded[shift : shift + count] for shift in range(MEDIAN_CELLS)]
    # An odd-even sort of shifted copies, in which NaN sorts last.
    for turn in range(MEDIAN_CELLS):
        for i in range(turn % 2, MEDIAN_CELLS - 1, 2):
            ranks[i : i + 2] = np.fmin(*ranks[i : i + 2]), np.maximum(*ranks[i : i + 2])
    # With a cell unknown, the next lower rank is the one that two defects cannot reach.
    whole = np.where(np.isnan(ranks[-1]), ranks[half - 1], ranks[half])
    return np.where(np.isnan(ranks[half]), np.float32(np.nan), whole)


def cell_middles(wheel: WheelShape, first_cell: int, stop_cell: int) -> Ints:
    """The wheel's sample in the middle of each cell, or the nearest that it holds."""
    cell = wheel.signal.samples(CELL_M)
    middles = np.arange(first_cell, stop_cell) * cell + cell // 2 - wheel.origin
    return np.asarray(np.clip(middles, 0, len(wheel.signal) - 1))


@cache
def _window(cell: int) -> Floats:
    """The squares of overlapping sine windows sum to one, so an impact counts fully anywhere.

    The factor of two makes up for the window and for the negative wavenumbers.
    """
    return np.asarray(2 * np.sin(np.pi * (np.arange(2 * cell) + 0.5) / (2 * cell)), np.float32)


def _band_powers(spectra: Complexes, frame_m: float) -> tuple[Floats, Floats]:
    """From spectra of curvature: each band's mean square of height, and its mean wavenumber."""
    powers, bins = _sum_bands(spectra, *_bin_weights(spectra.shape[1] - 1, frame_m))
    return powers, bins / np.float32(frame_m)


@cache
def _bin_weights(last_bin: int, frame_m: float) -> tuple[Floats, Floats]:
    """The edges of the bands in bins, and what turns a bin's curvature into height in um2.

    The power of height is that of the second difference over (2 sin(pi k step) / step)^4.
    """
    edges = np.append(BANDS_PER_M / _HALF_BAND, BANDS_PER_M[-1] * _HALF_BAND) * frame_m
    bins, step_m = np.maximum(np.arange(last_bin + 1), 1), frame_m / (2 * last_bin)
    to_height = 1e12 * (step_m / (2 * np.sin(np.pi * bins / (2 * last_bin)))) ** 4
    return np.minimum(edges, last_bin), to_height.astype(np.float32)


@kernel
def _sum_bands(spectra: Complexes, edges: Floats, to_height: Floats) -> tuple[Floats, Floats]:
    """A bin that straddles the edge of a band is shared in proportion."""
    powers = np.zeros((len(spectra), len(edges) - 1), np.float32)
    middles = np.zeros_like(powers)
    for row in range(len(spectra)):
        for band in range(len(edges) - 1):
            low, high, total, moment = edges[band], edges[band + 1], 0.0, 0.0
            for i in range(int(low + 0.5), int(high + 0.5) + 1):
                value, share = spectra[row, i], min(high, i + 0.5) - max(low, i - 0.5)
                power = share * to_height[i] * (value.real**2 + value.imag**2)
                total, moment = total + power, moment + power * i
            powers[row, band], middles[row, band] = total, moment / (total + 1e-30)
    return powers, middles
