"""Lay a run on the reference to a fraction of a sample.

The line's alignment is good to about 0.3 m. To cancel a wave of 0.1 m takes a few millimetres. So
the shift that is left is measured in each block, from the cross-spectrum C(k) of the two signals:

1. Roughly, at the peak of the envelope of their cross-correlation, which ignores phase.
2. Finely, by the least-squares slope of the phase of C against that of the blocks around it:

       shift = sum(k Im(C H*)) / (2 pi sum(k^2 |C H*|)),    H = the mean of C nearby.

This is the generalised cross-correlation of Knapp and Carter (1976), with each band weighted by its
coherence.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from railsift.core.arrays import Complexes, Floats, Mask
from railsift.core.kernels import kernel
from railsift.dsp.fft import filtered_ifft
from railsift.line.change.spectra import (
    BLOCK,
    FRAMES_A_BLOCK,
    HOP,
    PER_M,
    STEP_M,
    analyse,
    smooth,
    sum_products,
)

MOST_SHIFT_M = 1.2
_LOCK = 12.0
"""A block has a rough shift if its peak is this many times the mean of the other lags."""
_FINE_STEPS, _PHASE_REACH = 3, 12
"""The phase that a block is compared with is the mean over this many blocks each way."""
_OWN_WEIGHT = 3
"""A block's shift leans only lightly on its neighbours', so as to follow a wavering odometer."""
_MOST_PASSES, _STEADY_M = 4, 0.04
"""A shift that changes by less than this from block to block is measured well in one pass."""

_TAPS, _PHASES = 8, 256
_LAGS = np.arange(_TAPS) - (_TAPS // 2 - 1) - np.arange(_PHASES + 1)[:, None] / _PHASES
_SINCS = (np.sinc(_LAGS) * np.cos(np.pi * _LAGS / (_TAPS + 1)) ** 1.5).astype(np.float32)
"""A windowed sinc for each fraction of a sample."""


@dataclass(frozen=True)
class Passage:
    """A run's detail over a piece of line, and roughly where each place lies in it."""

    detail: Floats
    """Along the run's travel; NaN where it was not assessed."""
    knots: Floats
    """The index into `detail` at the start of each hop of the piece, and at its end."""
    usable: Mask | bool = True
    """For each sample of the piece, whether the run was on the line's own rail."""

    def resample(self, shifts_m: Floats) -> Floats:
        """The detail on the piece's grid, moved back along the line by each block's shift."""
        hops = np.arange(len(self.knots))
        middles = (np.arange(len(shifts_m)) + 0.5) * FRAMES_A_BLOCK - 0.5
        samples = np.interp(hops, middles, shifts_m) / STEP_M
        direction = np.sign(self.knots[-1] - self.knots[0])
        signal = _interpolate(self.detail, self.knots + direction * samples, HOP, _SINCS)
        return np.where(self.usable, signal, np.float32(np.nan))


@kernel
def _interpolate(signal: Floats, knots: Floats, steps: int, sincs: Floats) -> Floats:
    """The signal at `steps` even steps from each knot to the next; NaN beyond its ends."""
    out = np.full((len(knots) - 1) * steps, np.nan, np.float32)
    for hop in range(len(knots) - 1):
        slope = (knots[hop + 1] - knots[hop]) / steps
        for i in range(steps):
            place = knots[hop] + slope * i - (_TAPS // 2 - 1)
            if 0 <= place < len(signal) - _TAPS:
                first = np.uint32(place)
                phase, total = np.uint32((place - first) * _PHASES + 0.5), np.float32(0)
                for tap in range(_TAPS):
                    total += sincs[phase, tap] * signal[first + tap]
                out[hop * steps + i] = total
    return out


def fill_gaps(signal: Floats) -> Floats:
    return np.where(np.isnan(signal), np.float32(0), signal)


def measure_shifts(passage: Passage, reference: Complexes) -> Floats:
    """How far along the line the run lies from the reference, in each block.

    It is zero throughout if they agree nowhere.
    """
    shifts_m = np.zeros((len(passage.knots) - 1) * HOP // BLOCK)
    # A shift that changes within a block smears its short waves, so it is then measured again.
    for _ in range(_MOST_PASSES):
        steps_m = _measure_remaining(passage.resample(shifts_m), reference)
        shifts_m += steps_m
        if np.abs(np.diff(steps_m)).max() < _STEADY_M:
            break
    return shifts_m


def _measure_remaining(run: Floats, reference: Complexes) -> Floats:
    cross, xx, yy = sum_products(analyse(fill_gaps(run)), reference)
    cross /= np.sqrt(smooth(xx, 4, 1) * smooth(yy, 4, 1)) + np.float32(1e-3)
    # Unrelated signals still give a squared coherence of one over the number of frames.
    known = yy.any(axis=1) & xx.any(axis=1)
    by_band = (np.abs(cross[known]) ** 2).sum(axis=0) / max(known.sum(), 1) - 1.2 / FRAMES_A_BLOCK
    cross *= np.maximum(smooth(by_band, 3), 0.01) * (PER_M > 0.3)
    rough_m = _find_envelope_peaks(cross)
    return np.zeros(len(cross)) if rough_m is None else _follow_phase(cross, rough_m)


def _find_envelope_peaks(cross: Complexes) -> Floats | None:
    reach = round(MOST_SHIFT_M / STEP_M)
    lags = np.arange(-reach, reach + 1)
    by_lag = np.empty((len(cross), 2 * HOP), np.complex64)
    filtered_ifft(np.pad(cross, ((0, 0), (0, HOP - 1))), np.ones(2 * HOP), by_lag)
    envelopes = smooth(np.abs(by_lag[:, lags]) ** 2, 1)
    locked = np.flatnonzero(envelopes.max(axis=1) > _LOCK * np.median(envelopes, axis=1))
    if len(locked) == 0:
        return None
    peaks_m = lags[envelopes[locked].argmax(axis=1)] * STEP_M
    steady_m = np.median(sliding_window_view(np.pad(peaks_m, 2, mode="reflect"), 5), axis=1)
    return _smooth_shifts(np.interp(np.arange(len(cross)), locked, steady_m), np.ones(len(cross)))


def _follow_phase(cross: Complexes, shifts_m: Floats) -> Floats:
    radians_per_m = 2 * np.pi * PER_M
    for _ in range(_FINE_STEPS):
        angles = shifts_m.astype(np.float32)[:, None] * radians_per_m
        moved = cross * (np.cos(angles) + 1j * np.sin(angles))
        against = moved * smooth(moved, _PHASE_REACH).conj()
        information = np.maximum(against.real @ radians_per_m**2, 0) + 1e-9
        steps_m = np.clip(-(against.imag @ radians_per_m) / information, -STEP_M, STEP_M)
        shifts_m = _smooth_shifts(shifts_m + steps_m, information)
    return shifts_m


def _smooth_shifts(shifts_m: Floats, weights: Floats) -> Floats:
    total, weight = (_OWN_WEIGHT * x + smooth(x, 1) for x in (shifts_m * weights, weights))
    return np.asarray(total / weight)
