"""The lag between two signals of the same rail, by phase correlation.

This is the generalised cross-correlation with the phase transform (GCC-PHAT; Knapp and Carter,
1976). With spectra X and Y,

    R(lag) = inverse DFT of X conj(Y) / |X Y|

Every wavenumber has the same weight, so neither a resonance nor the sleeper-passing tone can
dominate the rail's roughness.
"""

import numpy as np

from railsift.core.arrays import Complexes, Floats, Mask

CLEAR_PEAK = 8.0
"""A correlation this many standard deviations high is not chance: noise reaches about 4.5."""

_BAND_PER_M = (0.3, 8.0)
"""The band that the rail's roughness fills: wavelengths from about 3 m down to 125 mm."""
_EQUALISED_M = 1.6


def equalise_slopes(signals: Floats, valid: Mask, step_m: float) -> Floats:
    """Each row's steps from sample to sample, scaled to unit rms in every 1.6 m.

    This automatic gain control lets every metre count alike. Otherwise one large impact in each
    signal would set the lag. The rows must hold a whole number of such pieces.
    """
    slopes = np.diff(signals, prepend=signals[:, :1]) * (valid & np.roll(valid, 1, axis=1))
    pieces = slopes.reshape(len(slopes), -1, round(_EQUALISED_M / step_m))
    rms = np.sqrt(np.mean(pieces**2, axis=2, keepdims=True))
    return np.asarray(pieces / (rms + 1e-12)).reshape(slopes.shape)


def phase_spectra(signals: Floats, step_m: float) -> Complexes:
    """Return each row's spectrum, with magnitude 1 in the band of the roughness and 0 outside."""
    length = signals.shape[-1]
    centred = signals - signals.mean(axis=-1, keepdims=True)
    spectra = np.fft.rfft(centred * np.hanning(length))
    per_m = np.fft.rfftfreq(length, step_m)
    band = (per_m > _BAND_PER_M[0]) & (per_m < _BAND_PER_M[1])
    return np.asarray(band * spectra / np.maximum(np.abs(spectra), 1e-30))


def correlation_by_lag(cross_spectrum: Complexes, *, any_phase: bool = False) -> Floats:
    """Return the correlation's magnitude at each circular lag, in its own standard deviations.

    With `any_phase` it is the envelope, which suits signals that went through different filters.
    """
    length = 2 * (len(cross_spectrum) - 1)
    correlation = np.fft.ifft(cross_spectrum, length)
    magnitude = np.abs(correlation if any_phase else correlation.real)
    return np.asarray(magnitude / max(correlation.real.std(), 1e-30))
