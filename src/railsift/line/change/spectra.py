"""The short-time Fourier transform in which runs are compared, and averages over its blocks.

A frame is 12.8 m long and overlaps the next by half. Its window is a sine, in analysis and again in
synthesis, so the two together add up to one (weighted overlap-add). Frame j is centred on the start
of hop j. Each estimate, such as a delay or a filter, has one value for each block of frames.
"""

from functools import cache

import numpy as np

from railsift.core.arrays import Complexes, Floats
from railsift.core.kernels import kernel
from railsift.dsp.fft import frame_spectra, irfft

STEP_M = 0.025
HOP_M = 6.4
FRAMES_A_BLOCK = 4
BLOCK_M = HOP_M * FRAMES_A_BLOCK
HOP, BLOCK = round(HOP_M / STEP_M), round(BLOCK_M / STEP_M)
BINS = HOP + 1
PER_M = np.arange(BINS, dtype=np.float32) / np.float32(2 * HOP_M)
"""Each bin's wavenumber, in cycles a metre."""

_USUAL_POWER = 1.3
"""A frame of whitened signal with more power than this holds an impact, and counts for less."""


@cache
def _window(hop: int) -> Floats:
    return np.sin(np.pi * (np.arange(2 * hop) + 0.5) / (2 * hop)).astype(np.float32)


def analyse(signal: Floats, hop: int = HOP) -> Complexes:
    """The spectrum of each frame. White noise of unit variance gives unit power in each bin."""
    return frame_spectra(signal, _window(hop) * np.float32(hop**-0.5), hop, lead=hop)


def synthesise(spectra: Complexes, hop: int = HOP) -> Floats:
    """The inverse of `analyse`, but for the last hop. A shorter `hop` gives a coarser grid."""
    pieces = irfft(spectra[..., : hop + 1].reshape(-1, hop + 1)).reshape(
        *spectra.shape[:-1], 2 * hop
    )
    pieces *= _window(hop) * np.float32(hop**0.5)
    signal = pieces[..., hop:].copy()
    signal[..., :-1, :] += pieces[..., 1:, :hop]
    return np.asarray(signal.reshape(*spectra.shape[:-2], spectra.shape[-2] * hop))


@kernel
def sum_products(x: Complexes, y: Complexes) -> tuple[Complexes, Floats, Floats]:
    """The sums of x y*, |x|^2 and |y|^2 over the frames of each block.

    Each frame is weighted so that an impact cannot outweigh the plain rail around it.
    """
    blocks, bins = len(x) // FRAMES_A_BLOCK, x.shape[1]
    cross = np.zeros((blocks, bins), np.complex64)
    xx, yy = np.zeros((blocks, bins), np.float32), np.zeros((blocks, bins), np.float32)
    power_x, power_y = np.empty(bins, np.float32), np.empty(bins, np.float32)
    for frame in range(blocks * FRAMES_A_BLOCK):
        total_x = total_y = np.float32(0)
        for k in range(bins):
            power_x[k] = x[frame, k].real ** 2 + x[frame, k].imag ** 2
            power_y[k] = y[frame, k].real ** 2 + y[frame, k].imag ** 2
            total_x += power_x[k]
            total_y += power_y[k]
        weight = np.float32(1 / max(1.0, max(total_x, total_y) / bins / _USUAL_POWER) ** 2)
        block = frame // FRAMES_A_BLOCK
        for k in range(bins):
            cross[block, k] += weight * x[frame, k] * y[frame, k].conjugate()
            xx[block, k] += weight * power_x[k]
            yy[block, k] += weight * power_y[k]
    return cross, xx, yy


def smooth(values: np.ndarray, reach: int, axis: int = 0) -> np.ndarray:
    """The mean over `reach` neighbours each way, by a triangular window; zero beyond the ends."""
    values = np.moveaxis(values, axis, 0)
    total = values * (reach + 1)
    for shift in range(1, reach + 1):
        weighted = values * (reach + 1 - shift)
        total[shift:] += weighted[:-shift]
        total[:-shift] += weighted[shift:]
    return np.asarray(np.moveaxis(total / (reach + 1) ** 2, 0, axis))


def apply_by_block(gains: np.ndarray, spectra: Complexes) -> Complexes:
    """Multiply each frame by the gains of its block."""
    by_block = spectra.reshape(len(gains), FRAMES_A_BLOCK, -1)
    return np.asarray((by_block * gains[:, None]).reshape(spectra.shape))
