"""Short-time spectra of overlapping frames, and their moving average."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from railsift.core.arrays import Complexes, Floats
from railsift.core.kernels import kernel
from railsift.dsp import fft


def frames(signal: Floats, length: int, hop: int, *, lead: int) -> Floats:
    """Cut the signal into frames, one for each `hop` samples, as rows of a read-only view.

    Frame `j` starts at sample `j * hop - lead`. The signal counts as zero beyond its ends.
    """
    padded = np.zeros(len(signal) + length - hop, signal.dtype)
    padded[lead : lead + len(signal)] = signal
    return sliding_window_view(padded, length)[::hop]


def frame_power(signal: Floats, length: int) -> Floats:
    """Return the one-sided power spectrum of each Hann-windowed frame, shaped (frames, bins).

    Frames overlap by half: frame `j` starts at sample `j * length / 2`, and the signal's length is
    a multiple of that hop. With window w,

        P[k] = 2 |DFT(w x)[k]|^2 / (length * sum(w^2))

    so the bins of a zero-mean frame add up to its mean square.
    """
    return _square_magnitudes(fft.frame_spectra(signal, _design_window(length), length // 2))


@cache
def _design_window(length: int) -> Floats:
    window = np.sin(np.pi * np.arange(length) / length) ** 2
    return np.asarray(window * np.sqrt(2 / length / np.sum(window**2)), np.float32)


def frame_share(weight: Floats, length: int) -> Floats:
    """Return the mean of `weight` over each frame of `frame_power`. For a mask, that is the share
    of the frame that is valid."""
    halves = np.einsum("fi->f", weight.reshape(-1, length // 2), dtype=np.float32) / (length // 2)
    return np.asarray((halves + np.append(halves[1:], np.float32(0))) / 2)


@kernel
def _square_magnitudes(spectra: Complexes) -> Floats:
    """Return `abs(spectra) ** 2` in one pass, with no square root and no temporary array."""
    power = np.empty(spectra.shape, np.float32)
    for row in range(len(spectra)):
        for column in range(spectra.shape[1]):
            value = spectra[row, column]
            power[row, column] = value.real**2 + value.imag**2
    return power


@kernel
def moving_mean(rows: Floats, weights: Floats, behind: int, ahead: int, stride: int) -> Floats:
    """Average the rows from `behind` before to `ahead` after every `stride`-th row, by `weights`.

    Each mean is summed afresh. A running sum would keep the rounding error of an old outlier, and
    would depend on where the tile began. The mean is zero where no row has weight.
    """
    means = np.zeros((len(rows) // stride, rows.shape[1]), np.float32)
    for index in range(len(means)):
        mean, total = means[index], np.float32(0)
        for neighbour in range(
            max(index * stride - behind, 0), min(index * stride + ahead + 1, len(rows))
        ):
            weight, row = weights[neighbour], rows[neighbour]
            if weight > 0:
                total += weight
                for column in range(len(mean)):
                    mean[column] += weight * row[column]
        if total > 0:
            for column in range(len(mean)):
                mean[column] /= total
    return means
