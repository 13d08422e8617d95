"""A short frame of vibration, resampled over distance at a guessed speed and acceleration.

While the train gains speed, whatever repeats with distance is smeared in time. So a frame is
resampled for several accelerations, as in a fan-chirp transform, and one of them is sharp.
"""

from dataclasses import dataclass

import numpy as np
from scipy import fft, ndimage

from railsift.core.arrays import Complexes, Floats

SLOWEST_MPS = 3.5
"""Below this, a frame lasts so long that no one acceleration describes it."""
BAND_PER_M = (0.6, 18.0)
"""From the second to about the fiftieth order of a wheel's out-of-roundness."""

_STEP_M, _LASTS_S = 0.025, 1.6
_POINTS = (512, 4096)
_PADDING = 2
_SMEAR_M = 0.5
"""Accelerations are tried this far apart, over the square of the frame's duration. The ends of a
frame are then out by under 3 cm, which is half of the shortest wave."""
_MOST_ACCELERATIONS, _SPREAD = 25, 2.5
_SMOOTHED_BINS, _LEVELLED_M = 50, 0.8


@dataclass(frozen=True)
class Guess:
    """The motion that is expected at one moment, each part with its standard deviation."""

    speed_mps: float
    speed_error_mps: float
    acceleration_mps2: float
    acceleration_error_mps2: float


class Frame:
    """The spectra of some wheels around the row `centre`, by wheel, acceleration and wavenumber."""

    def __init__(self, values: Floats, centre: int, rate_hz: float, guess: Guess) -> None:
        self.guess, speed_mps = guess, guess.speed_mps
        self.points = int(np.clip(2 ** round(np.log2(_LASTS_S * speed_mps / _STEP_M)), *_POINTS))
        self.length_m = self.points * _STEP_M
        self.bins_per_cycle = _PADDING * self.length_m
        lasts_s = self.length_m / speed_mps
        step_mps2 = _SMEAR_M / lasts_s**2
        reach = min(
            round(_SPREAD * guess.acceleration_error_mps2 / step_mps2), _MOST_ACCELERATIONS // 2
        )
        changes_mps2 = step_mps2 * np.arange(-reach, reach + 1)
        self.accelerations_mps2 = guess.acceleration_mps2 + changes_mps2
        weights = np.exp(-0.5 * (changes_mps2 / guess.acceleration_error_mps2) ** 2)
        self.weights: Floats = weights / weights.sum()
        """How likely each acceleration is."""
        size = fft.next_fast_len(round(1.4 * lasts_s * rate_hz), True)
        first = max(centre - size // 2, 0)
        signals = _whiten(values[:, first : first + size], size, size / rate_hz * speed_mps)
        time_s = (np.arange(signals.shape[1]) * size / signals.shape[1] + first - centre) / rate_hz
        self.spectra = self._warp(signals, time_s)

    def _warp(self, signals: Floats, time_s: Floats) -> Complexes:
        """Resample at even steps of x = v t + a t^2 / 2, and transform."""
        shares, speed_mps = (np.arange(self.points) + 0.5) / self.points, self.guess.speed_mps
        along_m = (shares - 0.5) * self.length_m
        squared = speed_mps**2 + 2 * self.accelerations_mps2[:, None] * along_m
        wanted_s = 2 * along_m / (speed_mps + np.sqrt(np.maximum(squared, 0)))
        warped = np.array([np.interp(wanted_s, time_s, signal, 0, 0) for signal in signals])
        taper = np.sin(np.pi * np.clip(2 * np.minimum(shares, 1 - shares), 0, 0.5))
        return np.asarray(fft.rfft((warped * taper).astype(np.float32), _PADDING * self.points))


def _whiten(values: Floats, size: int, length_m: float) -> Floats:
    """The waves that the grid can hold, with a flat spectrum and even loudness, at twice its rate.

    Resonances are fixed in hertz, so they are removed before the signal is put over distance.
    """
    count = 2 * fft.next_fast_len(round(length_m / _STEP_M), True)
    # The slope has no step at the frame's ends, whose leakage would bury the short waves.
    slopes = np.nan_to_num(np.diff(values).astype(np.float32), posinf=0, neginf=0)
    spectra = fft.rfft(slopes, size)[:, : count // 4]
    spectra /= ndimage.uniform_filter1d(np.abs(spectra), _SMOOTHED_BINS) + 1e-20
    signals = fft.irfft(spectra, count)
    loudness = ndimage.uniform_filter1d(np.abs(signals), round(2 * _LEVELLED_M / _STEP_M))
    return np.asarray(signals / (np.abs(loudness) + 1e-20))
