"""A wheel's signal as the spectra of overlapping frames, and those spectra as a signal again."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from railsift.core.arrays import Complexes, Floats, Mask
from railsift.core.distance_signal import DistanceSignal
from railsift.dsp import fft

FRAME_M = 12.8
"""Long enough to resolve a resonance at 300 km/h, and short enough for one speed at 25 km/h."""
HOP_M = FRAME_M / 2
FRAMES_A_BLOCK = 4
BLOCK_M = FRAMES_A_BLOCK * HOP_M
"""One response holds throughout a block."""
_SCALE = (16 / 3) ** 0.5
"""A Hann window keeps 3/8 of the power, and a one-sided spectrum half of that."""


@dataclass(frozen=True)
class Frames:
    """Frame `j` spans the hops `j` and `j + 1` of the signal."""

    spectra: Complexes
    """Scaled so that the squares of a row's bins sum to its frame's mean square."""
    whole: Mask
    """Whether none of the frame is masked."""
    speed_mps: Floats
    spacing_m: Floats
    """Between the recorded samples or the grid's, whichever is wider."""


def split_frames(signal: Floats, known: Mask, grid: DistanceSignal) -> Frames:
    """Hann frames of a signal on a grid of whole hops. It is zero where not `known`."""
    step_m = grid.step_m
    hop = round(HOP_M / step_m)
    whole = np.asarray(known.reshape(-1, hop).all(axis=1))
    whole &= np.append(whole[1:], False)

    def by_frame(row: Floats) -> Floats:
        """The value at each frame's middle or, where the run ends within it, at its edges."""
        marks = np.append(row[::hop], np.full(2, np.nan, np.float32))
        return np.where(np.isnan(marks[1:-1]), np.fmax(marks[:-2], marks[2:]), marks[1:-1])

    return Frames(
        frame_spectra(signal, step_m),
        whole,
        by_frame(grid.speed_mps),
        np.fmax(by_frame(grid.spacing_m), step_m),
    )


def frame_spectra(signal: Floats, step_m: float, *, every: int = 1) -> Complexes:
    """The spectra of one frame in `every`."""
    hop = round(HOP_M / step_m)
    return fft.frame_spectra(signal, _window(hop) / (2 * hop), every * hop)


@cache
def _window(hop: int) -> Floats:
    return np.asarray(_SCALE * np.sin(np.pi * np.arange(2 * hop) / (2 * hop)) ** 2, np.float32)


def join_frames(spectra: Complexes) -> Floats:
    """The signal that has these frames, by overlap-add: Hann windows sum to one."""
    hop = spectra.shape[1] - 1
    parts = fft.irfft(spectra)
    signal = parts[:, :hop].copy()
    signal[1:] += parts[:-1, hop:]
    signal *= np.float32(2 * hop / _SCALE)
    return signal.ravel()
