"""Features of a signal split into octaves of wavelength: by wavelets, or by Hilbert-Huang.

Windows start at sample `first`, and are otherwise as in `railsift.dsp.features`. Means are weighted
by a Hann window. An octave is named for its longest wavelength.
"""

from collections.abc import Iterable

import numpy as np

from railsift.core.arrays import Complexes, Floats
from railsift.core.kernels import kernel
from railsift.dsp import emd, wavelet

_LONGEST_WAVE_M = 1.6
"""The longest octave ends here, just beyond the length of the paper's window (1.25 m)."""
_POWER_FLOOR = 1e-12
"""It keeps the kurtosis of a silent window finite."""
WAVELET_REACH_M = wavelet.reach(0) * _LONGEST_WAVE_M / 2
EMD_REACH_M = emd.BLOCK_M + emd.MARGIN_M + 0.1


def _octaves_mm(step_m: float) -> list[int]:
    """Return the longest wavelength of each octave. The first spans 2 to 4 grid steps."""
    count = round(float(np.log2(_LONGEST_WAVE_M / step_m))) - 1
    return [round(4000 * step_m * 2**octave) for octave in range(count)]


def wavelet_names(step_m: float) -> tuple[str, ...]:
    octaves = _octaves_mm(step_m)
    return tuple(f"wavelet_{mm}mm_{name}" for mm in octaves for name in ("rms", "kurtosis"))


def hilbert_names(step_m: float) -> tuple[str, ...]:
    return tuple(f"hilbert_{mm}mm_rms" for mm in _octaves_mm(step_m))


def wavelet_features(signal: Floats, *, first: int, length: int, hop: int, step_m: float) -> Floats:
    """Return the RMS and kurtosis of each wavelet detail, in the order of `wavelet_names`."""
    return _measure_octaves(wavelet.details(signal, len(_octaves_mm(step_m))), first, length, hop)


def hilbert_features(
    modes: Complexes, *, first: int, length: int, hop: int, step_m: float
) -> Floats:
    """Return the Hilbert spectrum by octave: the RMS of the analytic modes, counted while their
    instantaneous wavenumber lies in that octave.

    Modes are regrouped so because an impact adds a mode and renumbers those after it. An octave is
    often empty on healthy track, which would make its kurtosis erratic, so only the RMS is kept.
    """
    return _measure_octaves(_split_by_octave(modes, len(_octaves_mm(step_m))), first, length, hop)[
        ::2
    ].copy()


def _measure_octaves(octaves: Iterable[Floats], first: int, length: int, hop: int) -> Floats:
    weights = np.asarray(np.hanning(length + 1)[:-1] * 2 / length, np.float32)
    return np.concatenate(
        [_measure_rms_and_kurtosis(octave[first:], weights, hop) for octave in octaves]
    )


@kernel
def _split_by_octave(modes: Complexes, octaves: int) -> Floats:
    """Return each octave's RMS amplitude at each sample, shaped (octaves, samples).

    A mode's instantaneous wavenumber is the angle of z[i + 1] conj(z[i]) + z[i] conj(z[i - 1]).
    """
    power = np.zeros((octaves, modes.shape[1]), np.float32)
    power[:, 0] = power[:, -1] = np.nan
    # In octave `n` the phase advances by pi / 2 ** (n + 1) a sample, or up to twice that.
    cosines = np.cos(np.pi / 2.0 ** np.arange(1, octaves + 1))
    for mode in modes:
        for i in range(1, len(mode) - 1):
            rotation = np.complex128(mode[i + 1]) * np.conj(mode[i])
            rotation += np.complex128(mode[i]) * np.conj(mode[i - 1])
            magnitude, octave = abs(rotation), 0
            if np.isnan(magnitude):
                power[:, i] = np.nan
                continue
            while octave < octaves and rotation.real > cosines[octave] * magnitude:
                octave += 1
            if octave < octaves:
                # The magnitude is 2 |z|^2, and the mean square of a wave is |z|^2 / 2.
                power[octave, i] += magnitude / 4
    return np.sqrt(power)


@kernel
def _measure_rms_and_kurtosis(signal: Floats, weights: Floats, hop: int) -> Floats:
    out = np.empty((2, max((len(signal) - len(weights)) // hop + 1, 0)), np.float32)
    for window in range(out.shape[1]):
        second = fourth = 0.0
        for i in range(len(weights)):
            power = np.float64(signal[np.uint64(window * hop + i)]) ** 2
            second += weights[i] * power
            fourth += weights[i] * power * power
        out[0, window], out[1, window] = np.sqrt(second), fourth / (second + _POWER_FLOOR) ** 2
    return out
