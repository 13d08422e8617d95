"""The level of each wavelength band along the track, for what a local score cannot see."""

from functools import cache

import numpy as np

from railsift.core.arrays import Floats, Ints, Mask
from railsift.core.distance_signal import DistanceSignal
from railsift.core.kernels import kernel
from railsift.dsp.frames import frame_power, frame_share

CELL_M = 3.2
BANDS_AN_OCTAVE = 3
_MEDIAN_CELLS = 7
"""An impact and its ringing fill fewer than half of these, so a median ignores it."""
REACH_M = (_MEDIAN_CELLS // 2 + 2) * CELL_M
_LOWEST_PER_M = 0.625
_GRID_SHARE = 0.4
"""A band needs 2.5 samples a wavelength, so that its upper edge stays at the Nyquist limit."""


@cache
def bands_per_m(step_m: float) -> Floats:
    """The centre of each band, in cycles a metre."""
    octaves = np.log2(_GRID_SHARE / step_m / _LOWEST_PER_M)
    return _LOWEST_PER_M * 2 ** (np.arange(int(octaves * BANDS_AN_OCTAVE) + 1) / BANDS_AN_OCTAVE)


@cache
def _band_weights(step_m: float) -> tuple[Floats, Ints]:
    """Triangles, so that a tone's wavelength can be read from two bands; and the bins of each."""
    per_m = np.maximum(np.fft.rfftfreq(round(2 * CELL_M / step_m), step_m), 1e-9)
    apart = np.abs(np.log2(per_m / bands_per_m(step_m)[:, None])) * BANDS_AN_OCTAVE
    weights = np.maximum(1 - apart, 0).astype(np.float32)
    return weights, np.array([np.flatnonzero(row)[[0, -1]] for row in weights])


def band_levels_db(tile: DistanceSignal, first_cell: int, stop_cell: int) -> Floats:
    """Mean square by channel, cell and band; NaN near masked track.

    Cell `n` is centred on `n * CELL_M`.
    """
    hop, spare = round(CELL_M / tile.step_m), _MEDIAN_CELLS // 2
    part = tile.between((first_cell - spare - 1) * hop, (stop_cell + spare) * hop)
    levels = []
    for values, valid in zip(part.values, part.valid, strict=True):
        power = _sum_bands(frame_power(values, 2 * hop)[:-1], *_band_weights(tile.step_m))
        power[frame_share(valid.astype(np.float32), 2 * hop)[:-1] < 1] = np.nan
        levels.append(10 * np.log10(_running_median(power) + np.float32(1e-12)))
    return np.array(levels, np.float16)


def slope_kurtosis(tile: DistanceSignal, first_cell: int, stop_cell: int) -> Floats:
    """By channel and cell: about 3 for noise, less for waves, and far more for impacts."""
    hop = round(CELL_M / tile.step_m)
    part = tile.between((first_cell - 1) * hop, stop_cell * hop + 1)
    halves = np.array([_slope_moments(values, hop) for values in part.values])
    squares, fourths = (halves[:, :, :-1] + halves[:, :, 1:]).swapaxes(0, 1)
    return np.asarray(2 * hop * fourths / (squares**2 + 1e-30), np.float32)


def unsampled_bands(spacing_m: Floats, step_m: float) -> Mask:
    """By cell and band: where the recorded samples lay too far apart to hold that wavelength."""
    return np.asarray(bands_per_m(step_m) * spacing_m[:, None] > _GRID_SHARE)


@kernel
def _slope_moments(values: Floats, hop: int) -> Floats:
    """The sums of the second and of the fourth power of the slope, for each `hop` samples."""
    moments = np.empty((2, (len(values) - 1) // hop))
    for cell in range(moments.shape[1]):
        own, squares, fourths = values[cell * hop :], 0.0, 0.0
        for i in range(hop):
            square = np.float64(own[i + 1] - own[i]) ** 2
            squares += square
            fourths += square * square
        moments[0, cell], moments[1, cell] = squares, fourths
    return moments


@kernel
def _sum_bands(power: Floats, weights: Floats, spans: Ints) -> Floats:
    sums = np.zeros((len(power), len(weights)), np.float32)
    for row in range(len(power)):
        for band in range(len(weights)):
            for column in range(spans[band, 0], spans[band, 1] + 1):
                sums[row, band] += weights[band, column] * power[row, column]
    return sums


def _running_median(power: Floats) -> Floats:
    """By an odd-even sort of shifted copies, which lets NaN through."""
    count = len(power) - _MEDIAN_CELLS + 1
    ranks = [power[shift : shift + count] for shift in range(_MEDIAN_CELLS)]
    for turn in range(_MEDIAN_CELLS):
        for i in range(turn % 2, _MEDIAN_CELLS - 1, 2):
            ranks[i : i + 2] = np.minimum(*ranks[i : i + 2]), np.maximum(*ranks[i : i + 2])
    return ranks[_MEDIAN_CELLS // 2]
