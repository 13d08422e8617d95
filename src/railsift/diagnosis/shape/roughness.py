"""The rail's roughness in third octaves, for short cells that add up to sections of any length."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from railsift.core.arrays import Complexes, Floats, Ints, Mask
from railsift.core.kernels import kernel
from railsift.diagnosis.shape.frames import FRAME_M
from railsift.diagnosis.shape.recovery import SLOWEST_MPS, WheelShape
from railsift.diagnosis.shape.response.bands import TRUE_SHARE, band_of
from railsift.diagnosis.shape.response.fitting import Fit
from railsift.dsp import fft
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
SAMPLES_A_WAVE = 2.5
"""The fewest samples that show a wave: two, and some room for the filters before and in the
resampler. Between this and `TRUE_SHARE`, the resampler weakens a wave but still shows it."""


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
    resonance_hz: Floats
    speed_mps: Floats


def measure_bands(wheel: WheelShape, first_cell: int, stop_cell: int) -> WheelBands:
    """The bands of these cells, as the wheel's contact patch feels them."""
    signal, response, cell = wheel.signal, wheel.response, wheel.signal.samples(CELL_M)
    waves = wheel.between(wheel.waves, first_cell * cell - cell // 2, stop_cell * cell + cell // 2)
    spectra = fft.frame_spectra(waves, _window(cell) / (2 * cell), cell)[: stop_cell - first_cell]
    middles = cell_middles(wheel, first_cell, stop_cell)
    block, speed_mps = wheel.block_at(middles), signal.speed_mps[middles]
    power, per_m = _band_powers(spectra, 2 * CELL_M)
    turning = _band_powers(wheel.turning, FRAME_M)[0].take(block, axis=1)

    # A cell whose waves come partly through a fitted response is neither height nor motion.
    fitted = response.fit[wheel.block_at(middles + cell * np.array([[-2], [0], [2]]))] == Fit.GOOD
    is_height, is_mixed = fitted.all(axis=0), fitted.any(axis=0) & ~fitted.all(axis=0)
    # From here on a row is a band, since NumPy is quicker along the many cells.
    frequency_hz = np.fmax(speed_mps, np.float32(SLOWEST_MPS)) * np.fmax(per_m, 0.5)
    at = block * response.error.shape[1] + band_of(frequency_hz)
    samples_a_wave = 1 / (np.fmax(signal.spacing_m[middles], signal.step_m) * BANDS_PER_M[:, None])
    noise_share = response.noise_share.take(at) * is_height
    power *= 1 - np.minimum(noise_share, 0.9)
    power[(samples_a_wave < SAMPLES_A_WAVE) | is_mixed] = np.nan
    is_seen = (
        is_height
        & (frequency_hz <= response.band_hz[block])
        & (samples_a_wave >= _HALF_BAND / (TRUE_SHARE * 1.05))
        & (noise_share <= _MOST_NOISE)
    )
    error = np.sqrt(response.error.take(at) ** 2 + wheel.sensing.scale_error**2)
    error[~is_seen] = np.nan
    gain = np.where(is_height, np.abs(response.inverse).take(at), np.float32(1))
    to_signal = (4e-6 * np.pi**2 / wheel.sensing.to_mps2 * frequency_hz**2 / gain) ** 2
    is_sure = is_seen & (response.spread.take(at) <= _WIDEST_SPREAD)
    resonance_hz = np.where(is_height, response.resonance_hz[block], np.float32(np.nan))
    return WheelBands(
        power.T,
        per_m.T,
        turning.T,
        error.T,
        to_signal.T,
        is_sure.T,
        is_height,
        resonance_hz,
        speed_mps,
    )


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
    padded = np.full((count + 2 * half, *power.shape[1:]), np.nan, np.float32, "F")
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
    """From spectra of curvature, by band and frame: the mean square of height, and the mean
    wavenumber."""
    sums = _sum_bands(spectra.view(np.float32), *_bin_weights(spectra.shape[1] - 1, frame_m))
    return sums[0], sums[1] / (sums[0] + np.float32(1e-30))


@cache
def _bin_weights(last_bin: int, frame_m: float) -> tuple[Floats, Floats, Ints]:
    """By band, what turns each bin's curvature into height in um2; the wavenumbers; and the spans.

    The power of height is that of the second difference over (2 sin(pi k step) / step)^4. A bin
    that straddles the edge of a band is shared in proportion. Each bin stands twice, for its real
    and its imaginary part.
    """
    edges = np.append(BANDS_PER_M / _HALF_BAND, BANDS_PER_M[-1] * _HALF_BAND)[:, None] * frame_m
    edges, bins = np.minimum(edges, last_bin), np.arange(last_bin + 1).repeat(2)
    shares = np.maximum(np.minimum(edges[1:], bins + 0.5) - np.maximum(edges[:-1], bins - 0.5), 0)
    sines = 2 * np.sin(np.pi * np.maximum(bins, 1) / (2 * last_bin))
    to_height = 1e12 * (frame_m / (2 * last_bin) / sines) ** 4
    firsts = (shares > 0).argmax(axis=1)
    spans = np.column_stack([firsts, firsts + (shares > 0).sum(axis=1)]).astype(np.uint32)
    return (shares * to_height).astype(np.float32), (bins / frame_m).astype(np.float32), spans


@kernel
def _sum_bands(parts: Floats, weights: Floats, per_m: Floats, spans: Ints) -> Floats:
    """By band and row: the weighted sum of the squares, and the same times the wavenumber."""
    sums = np.empty((2, len(spans), len(parts)), np.float32)
    for row in range(len(parts)):
        for band in range(len(spans)):
            total = moment = np.float32(0)
            for i in range(spans[band, 0], spans[band, 1]):
                power = weights[band, i] * parts[row, i] * parts[row, i]
                total += power
                moment += power * per_m[i]
            sums[0, band, row], sums[1, band, row] = total, moment
    return sums
