"""The rail's roughness in third octaves, for short cells that add up to sections of any length."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from railsift.core.arrays import Complexes, Floats, Ints
from railsift.core.kernels import kernel
from railsift.diagnosis.shape.bands import TRUE_SHARE, band_of
from railsift.diagnosis.shape.recovery import WheelShape
from railsift.dsp.frames import frames

CELL_M = 5.0
"""Cell `n` spans `n * CELL_M` to `(n + 1) * CELL_M` of the track."""

WAVELENGTHS_M = np.array(
    [
        *(1.0, 0.8, 0.63, 0.5, 0.4, 0.315, 0.25, 0.2, 0.16, 0.125),
        *(0.1, 0.08, 0.063, 0.05, 0.04, 0.0315, 0.025, 0.02),
    ]
)
"""The nominal names of the bands, whose exact centres are 10^(-n/10) m."""

BANDS_PER_M = 10 ** (np.arange(len(WAVELENGTHS_M)) / 10)
_HALF_BAND = 10 ** (1 / 20)
_MEDIAN_CELLS = 5
"""A defect fills no more than two of these, so their median ignores it."""
_WIDEST_SPREAD = 0.35
"""A response this uncertain leaves a level in doubt by 3 dB."""
_MOST_NOISE = 0.6
"""The share of a band's power that may be the sensor's noise."""


@dataclass(frozen=True)
class Roughness:
    """A row for each cell from `first_cell` on, and a column for each of `WAVELENGTHS_M`."""

    first_cell: int
    power_um2: Floats
    """The mean square of the rail's height, defects included; NaN where no wheel is sure of it."""
    least_um2: Floats
    """The same by the wheel that found least. One ringing or polygonal wheel cannot raise this.

    It is for finding corrugation, and so is given even where the level is in doubt by over 3 dB.
    """
    mean_per_m: Floats
    """The wavenumber around which the band's power lies, which places a wave within its band."""
    error: Floats
    """The standard error of a height in the band, as a share of it."""
    speed_mps: Floats
    """One for each cell."""


def measure_roughness(wheels: Sequence[WheelShape], first_cell: int, stop_cell: int) -> Roughness:
    """The roughness of these cells by the wheels of one rail, as their contact patch feels it."""
    measured = [_measure_on_wheel(wheel, first_cell, stop_cell) for wheel in wheels]
    power, sure, moment, error = np.stack(measured, axis=1)
    count = np.count_nonzero(~np.isnan(sure), axis=0).astype(np.float32)
    return Roughness(
        first_cell=first_cell,
        power_um2=np.nansum(sure, axis=0) / np.where(count > 0, count, np.float32(np.nan)),
        least_um2=np.fmin.reduce(power, axis=0),
        mean_per_m=np.nansum(moment, axis=0) / (np.nansum(power, axis=0) + np.float32(1e-30)),
        error=np.fmin.reduce(error, axis=0),
        speed_mps=wheels[0].signal.speed_mps[cell_middles(wheels[0], first_cell, stop_cell)],
    )


def section_levels_db(power_um2: Floats, cells_a_section: int) -> Floats:
    """The level in dB re 1 um of each run of so many cells; NaN where half of them are unknown."""
    sections = power_um2.reshape(-1, cells_a_section, *power_um2.shape[1:])
    count = np.count_nonzero(~np.isnan(sections), axis=1)
    mean = np.nansum(sections, axis=1) / np.where(2 * count > cells_a_section, count, np.nan)
    return np.asarray(10 * np.log10(mean + 1e-12))


def ignore_defects(power: Floats) -> Floats:
    """The running median along the track; NaN where most of the cells are."""
    half = _MEDIAN_CELLS // 2
    padded = np.pad(power, ((half, half), (0, 0)), constant_values=np.nan)
    ranked = np.sort(sliding_window_view(padded, _MEDIAN_CELLS, axis=0), axis=2)
    count = np.count_nonzero(~np.isnan(ranked), axis=2)
    median = np.take_along_axis(ranked, np.maximum(count - 1, 0)[..., None] // 2, axis=2)[..., 0]
    return np.where(count > half, median, np.nan)


def _measure_on_wheel(wheel: WheelShape, first_cell: int, stop_cell: int) -> Floats:
    """By cell and band: the power, that where sure, that times its wavenumber, and the error."""
    signal, cell = wheel.signal, wheel.signal.samples(CELL_M)
    cells = stop_cell - first_cell
    curvature = wheel.curvature_between(first_cell * cell - cell // 2, stop_cell * cell + cell // 2)
    # The squares of overlapping sine windows sum to one, so an impact counts fully wherever it is.
    window = np.sin(np.pi * (np.arange(2 * cell) + 0.5) / (2 * cell)).astype(np.float32)
    spectra = np.fft.rfft(
        frames(curvature, 2 * cell, cell, lead=0)[:cells] * window, norm="forward"
    )
    power, moment = _sum_bands(spectra, *_bin_weights(cell, signal.step_m))

    middles = cell_middles(wheel, first_cell, stop_cell)
    block, response = wheel.block_at(middles)[:, None], wheel.response
    frequency_hz = np.fmax(signal.speed_mps[middles, None], 0.1) * BANDS_PER_M
    band = band_of(frequency_hz)
    spacing_m = np.fmax(signal.spacing_m[middles, None], signal.step_m)
    noise_share = response.noise_share[block, band]
    seen = (
        (frequency_hz <= response.band_hz[block])
        & (BANDS_PER_M * _HALF_BAND * spacing_m <= TRUE_SHARE * 1.05)
        & (noise_share <= _MOST_NOISE)
    )
    power, moment = power * (1 - noise_share), moment * (1 - noise_share)
    sure = np.where(response.spread[block, band] <= _WIDEST_SPREAD, power, np.float32(np.nan))
    error = np.hypot(response.error_at(block, frequency_hz), wheel.sensing.scale_error)
    return np.where(seen, np.stack([power, sure, moment, error]), np.nan).astype(np.float32)


def cell_middles(wheel: WheelShape, first_cell: int, stop_cell: int) -> Ints:
    """The wheel's sample in the middle of each cell, or the nearest that it holds."""
    cell = wheel.signal.samples(CELL_M)
    middles = np.arange(first_cell, stop_cell) * cell + cell // 2 - wheel.origin
    return np.asarray(np.clip(middles, 0, len(wheel.signal) - 1))


@cache
def _bin_weights(cell: int, step_m: float) -> tuple[Floats, Floats]:
    """The edges of the bands in bins, and what turns a bin's curvature into height in um2.

    The power of height is that of the second difference over (2 sin(pi k step) / step)^4. The
    factor of four makes up for the window and for the negative wavenumbers.
    """
    edges = np.append(BANDS_PER_M / _HALF_BAND, BANDS_PER_M[-1] * _HALF_BAND) * 2 * CELL_M
    bins = np.maximum(np.arange(cell + 1), 1)
    to_height = 4e12 * (step_m / (2 * np.sin(np.pi * bins / (2 * cell)))) ** 4
    return np.minimum(edges, cell), to_height.astype(np.float32)


@kernel
def _sum_bands(spectra: Complexes, edges: Floats, to_height: Floats) -> tuple[Floats, Floats]:
    """A bin that straddles the edge of a band is shared in proportion."""
    powers = np.zeros((len(spectra), len(edges) - 1), np.float32)
    moments = np.zeros_like(powers)
    for row in range(len(spectra)):
        for band in range(len(edges) - 1):
            low, high, total, moment = edges[band], edges[band + 1], 0.0, 0.0
            for i in range(int(low + 0.5), int(high + 0.5) + 1):
                value, share = spectra[row, i], min(high, i + 0.5) - max(low, i - 0.5)
                power = share * to_height[i] * (value.real**2 + value.imag**2)
                total, moment = total + power, moment + power * i
            powers[row, band], moments[row, band] = total, moment / (2 * CELL_M)
    return powers, moments
