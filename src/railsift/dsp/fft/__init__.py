"""Fourier transforms of many short rows in single precision, as `numpy.fft` defines them.

A scan spends more time in these than in anything else. NumPy's are built for the oldest processors,
and work on four rows at a time. These work on sixteen, and apply a window or a gain on the way in.

A row's length is at least 16, and has no prime factor but 2 and 5. Its result does not depend on
the other rows, not even in rounding.
"""

import numpy as np

from railsift.core.arrays import Complexes, Floats
from railsift.dsp.fft.butterflies import make_plan, transform_rows
from railsift.dsp.fft.lanes import LANES


def frame_spectra(signal: Floats, window: Floats, hop: int, *, lead: int = 0) -> Complexes:
    """Return the spectrum of each frame times the `window`, whose length is even.

    There is a frame for each `hop` samples, and frame `j` starts at sample `j * hop - lead`. The
    signal counts as zero beyond its ends.
    """
    padded = np.zeros(lead + len(signal) + len(window), np.float32)
    padded[lead : lead + len(signal)] = signal
    spectra = np.empty((len(signal) // hop, len(window) // 2 + 1), np.complex64)
    _transform(padded, hop, window, spectra.view(np.float32), sign=-1)
    return spectra


def rfft(rows: Floats, window: Floats) -> Complexes:
    """Return the one-sided spectrum of each row times the `window`."""
    length = rows.shape[1]
    if len(window) != length:
        raise ValueError("the window is not as long as a row")
    spectra = np.empty((len(rows), length // 2 + 1), np.complex64)
    source = np.ascontiguousarray(rows, np.float32)
    _transform(source, length, window, spectra.view(np.float32), sign=-1)
    return spectra


def irfft(spectra: Complexes | Floats) -> Floats:
    """Return the real rows that have these one-sided spectra."""
    source = np.ascontiguousarray(spectra, np.complex64).view(np.float32)
    length = source.shape[1] - 2
    weights = np.full(length + 2, 2 / length)
    weights[[1, -1]] = 0  # The first and the last bin of a real signal are real.
    rows = np.empty((len(spectra), length), np.float32)
    _transform(source, length + 2, weights, rows, sign=1)
    return rows


def filtered_ifft(spectra: Complexes, gains: Floats, out: Complexes) -> None:
    """Fill `out` with the inverse transform of each row's first bins times the real `gains`."""
    if out.shape != (len(spectra), len(gains)) or len(gains) > spectra.shape[1]:
        raise ValueError("the shapes do not agree")
    source = np.ascontiguousarray(spectra, np.complex64).view(np.float32)
    _transform(source, source.shape[1], gains.repeat(2) / len(gains), out.view(np.float32), sign=1)


def _transform(source: Floats, hop: int, weights: Floats, out: Floats, *, sign: int) -> None:
    floats = min(len(weights), out.shape[1])
    if floats < LANES or len(weights) % 2:
        raise ValueError(f"a row needs an even number of floats, and at least {LANES}")
    plan = make_plan(floats // 2, sign)
    transform_rows(source.ravel(), hop, weights.astype(np.float32), plan, out)
