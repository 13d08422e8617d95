"""Adaptive whitening: flatten the local spectrum with a minimum-phase filter.

Track, wheel and sensor resonate at fixed frequencies, so the spectrum over distance moves with the
speed. The filter is therefore designed afresh for each frame of track, as

    |H(k)| = 1 / A(k)

where A is the mean amplitude spectrum of the 160 m or so around and behind it.

Track, wheel and sensor are close to minimum-phase, so a minimum-phase H also undoes their ringing.
A defect comes out as a short pulse that looks much the same under any vehicle.
"""

import numpy as np

from railsift.core.arrays import Floats
from railsift.dsp import fft
from railsift.dsp.frames import frame_power, frame_share, moving_mean
from railsift.dsp.peaks import summarise_spans

FRAME_M = 6.4
"""The length of a spectral frame and of the filter. The bins are 0.156 cycles a metre apart."""
FRAMES_BEHIND = 48
FRAMES_AHEAD = 3
"""The spectrum is averaged over this many half-overlapping frames behind and ahead. The window is
an empirical balance: more frames scatter less, but follow a change of speed later."""

_LOWEST_BIN = 2
"""The bins below this one were emptied by the high-pass, so they take this one's amplitude."""
_TOP_SHARE = 0.37
"""The top of the band, as a share of the grid's or the recording's sample rate, whichever is lower.
Above it lie the resampler's roll-off and faint images, which must not be amplified."""
_DYNAMIC_RANGE = 3000.0
"""The largest ratio between two gains (70 dB), so that rounding noise is not amplified."""
_RAYLEIGH_MEAN = np.sqrt(np.pi) / 2
"""The amplitude in a bin of Gaussian noise is Rayleigh distributed: its mean is this share of its
root mean square."""
_MIN_FRAME_SHARE = 0.6
"""A frame whose mean weight is no more than this lies largely in a gap, and is left out."""


def whiten(signal: Floats, weight: Floats, spacing_m: Floats, step_m: float) -> Floats:
    """Return the signal with a flat spectrum and about unit variance.

    `signal` is a whole number of frames long, and has been faded towards each gap by `weight`,
    which runs from 0 to 1. `spacing_m` is the distance between the recorded samples at each grid
    point. The result is zero where no frame nearby gives a spectrum.
    """
    length = round(FRAME_M / step_m)
    amplitude = _estimate_spectrum(signal, weight, length)
    amplitude = _hold_band_edges(amplitude, weight, spacing_m, step_m)
    return _apply_filters(signal, _design_filters(amplitude, length), length)


def _estimate_spectrum(signal: Floats, weight: Floats, length: int) -> Floats:
    """Return the local mean amplitude spectrum, with a row for each filter."""
    share = frame_share(weight, length)
    # Amplitudes are averaged, not powers, so that one impact sways the mean far less.
    return moving_mean(
        np.sqrt(frame_power(signal, length)),
        np.where(share > _MIN_FRAME_SHARE, share, 0),
        FRAMES_BEHIND,
        FRAMES_AHEAD,
        2,  # The frames overlap by half, so every second one starts a new filter.
    )


def _hold_band_edges(amplitude: Floats, weight: Floats, spacing_m: Floats, step_m: float) -> Floats:
    """Keep the spectrum from falling outside the recorded band, where there is only noise."""
    length = round(FRAME_M / step_m)
    starts = np.arange(0, len(weight), length)
    spacing = np.nan_to_num(summarise_spans(spacing_m, weight > 0, starts, length)[3])
    top = (_TOP_SHARE * FRAME_M / np.maximum(spacing, step_m)).astype(int)[:, None]
    bins = np.arange(amplitude.shape[1])
    at_top = np.take_along_axis(amplitude, top - np.arange(4), axis=1).mean(axis=1, keepdims=True)
    amplitude = np.where(bins > top, np.maximum(at_top, amplitude), amplitude)
    amplitude[:, :_LOWEST_BIN] = amplitude[:, _LOWEST_BIN, None]
    return amplitude


def _design_filters(amplitude: Floats, length: int) -> Floats:
    """Return the `length` taps of the inverse of each spectrum."""
    largest = amplitude.max(axis=1, keepdims=True)
    floored = np.maximum(amplitude, largest / _DYNAMIC_RANGE + np.float32(1e-20))

    phase = minimum_phase(-np.log(floored))
    response = np.empty(phase.shape, np.complex64)
    gain = np.where(largest > 0, np.float32(_RAYLEIGH_MEAN * np.sqrt(2 / length)), 0) / floored
    response.real, response.imag = gain * np.cos(phase), gain * np.sin(phase)
    return fft.irfft(response)


def _apply_filters(signal: Floats, taps: Floats, length: int) -> Floats:
    """Convolve each `length` samples with their own row of `taps`, by overlap-save."""
    spectra = fft.frame_spectra(signal, np.ones(2 * length), length, lead=length)
    # The taps are tapered, and padded with zeros to the length of the transform.
    taper = np.cos(np.pi / 2 * np.arange(length) / length)
    spectra *= fft.frame_spectra(taps.ravel(), np.pad(taper, (0, length)), length)
    return fft.irfft(spectra)[:, length:].ravel()


def minimum_phase(log_gain: Floats) -> Floats:
    """Return the phase of the minimum-phase filter that has each row's log gain.

    This is the homomorphic method (Oppenheim and Schafer, Discrete-Time Signal Processing): the
    real cepstrum is made causal by doubling its positive half and zeroing its negative half, and
    the phase is the imaginary part of its transform.
    """
    cepstrum = fft.irfft(log_gain)
    half = cepstrum.shape[1] // 2
    causal = np.repeat([1, 2, 0], [1, half - 1, half])
    return np.ascontiguousarray(fft.rfft(cepstrum, causal).imag)
