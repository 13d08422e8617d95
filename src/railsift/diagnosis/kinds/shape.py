"""Describe an impact in terms that depend little on the vehicle, the track and the sensor.

A linear predictor fitted to the surrounding signal models the response to ordinary roughness.
What it fails to predict at a defect is close to a derivative of the defect's own geometry.
"""

from functools import cache

import numpy as np

from railsift.core.arrays import Floats, Ints, Mask
from railsift.core.kernels import kernel

_STEP_M = 0.025
_FRAME, _FRAMES_BEHIND, _FRAMES_AHEAD = 256, 14, 4
REACH_M = ((_FRAMES_BEHIND + 2) * _FRAME * _STEP_M, (_FRAMES_AHEAD + 1) * _FRAME * _STEP_M)
_ORDER = 32
_FLOOR = 1e-4
_SPAN, _SEARCH = 64, 24
"""Samples described, and how far their centre may lie from the event's place."""
_BANDS_PER_M = (1.2, 2.4, 4.8, 9.6, 0.8, 1.7, 3.4, 6.8)
_CENTRING_BANDS = 4
_REFLECTIONS = 10
_COARSE = 16
_FEATURES = _SPAN + 3 * len(_BANDS_PER_M) + _REFLECTIONS + _COARSE + 4


@cache
def _wavelets() -> Floats:
    """For each band an even and an odd pulse of about one cycle, with unit energy."""
    cycles = np.outer(_BANDS_PER_M, (np.arange(_SPAN) - _SPAN // 2) * _STEP_M)
    waves = np.exp(2j * np.pi * cycles - (cycles / 0.6) ** 2)
    waves /= np.linalg.norm(waves, axis=1, keepdims=True)
    return np.stack([waves.real, waves.imag], axis=1).astype(np.float32)


def shapes(
    values: Floats, valid: Mask, places: Ints, speed_mps: Floats, *, start: int, step_m: float
) -> Floats:
    """One row of features for each of `places` in a signal that begins at grid sample `start`."""
    thin = round(_STEP_M / step_m)
    first = -start % (thin * _FRAME)
    kept = slice(first, first + (len(values) - first) // (thin * _FRAME) * thin * _FRAME)
    window = np.hanning(_FRAME).astype(np.float32)
    slope = _slope(values[kept], valid[kept], thin)
    rows = _describe(slope, _lags(slope, window), (places - first) // thin, _wavelets())
    rows[:, -1] = np.nan_to_num(np.log(np.maximum(speed_mps, 1) / 50))
    return rows


@kernel
def _slope(values: Floats, valid: Mask, thin: int) -> Floats:
    """Differences of the signal's means over `thin` samples; zero across masked track."""
    slope = np.zeros(len(values) // thin, np.float32)
    if thin == 1:
        for i in range(1, len(slope)):
            slope[i] = (values[i] - values[i - 1]) * (valid[i] & valid[i - 1])
        return slope
    for i in range(thin, len(values)):
        slope[i // thin] += (values[i] - values[i - thin]) * (valid[i] & valid[i - thin]) / thin
    return slope


@kernel
def _lags(slope: Floats, window: Floats) -> Floats:
    """Each frame's autocorrelation over its own rms, so that one impact sways a sum little."""
    lags = np.zeros((len(slope) // _FRAME, _ORDER + 2), np.float32)
    frame = np.zeros(_FRAME + _ORDER, np.float32)
    for index in range(len(lags)):
        source = slope[index * _FRAME :]
        for i in range(_FRAME):
            frame[i] = source[i] * window[i]
        for lag in range(_ORDER + 1):
            later, total = frame[lag:], np.float32(0)
            for i in range(_FRAME):
                total += frame[i] * later[i]
            lags[index, lag] = total
        if lags[index, 0] > 0:
            lags[index, -1] = 1
            lags[index] /= np.sqrt(lags[index, 0])
    return lags


@kernel
def _predictor(lags: Floats, taps: Floats, reflections: Floats) -> float:
    """Levinson's recursion. Returns the share of the power that is not predicted."""
    power = lags[0] * (1 + _FLOOR)
    taps[:] = 0
    taps[0] = 1
    for order in range(1, _ORDER + 1):
        total = 0.0
        for i in range(order):
            total += taps[i] * lags[order - i]
        reflection = -total / power
        for i in range(order // 2 + 1):
            low, high = taps[i], taps[order - i]
            taps[i], taps[order - i] = low + reflection * high, high + reflection * low
        power *= 1 - reflection**2
        if order <= len(reflections):
            reflections[order - 1] = reflection
    return float(power / lags[0])


@kernel
def _respond(signal: Floats, wavelet: Floats) -> tuple[float, float]:
    even, odd = np.float32(0), np.float32(0)
    for i in range(_SPAN):
        even += signal[i] * wavelet[0, i]
        odd += signal[i] * wavelet[1, i]
    return float(even), float(odd)


@kernel
def _describe(slope: Floats, lags: Floats, places: Ints, wavelets: Floats) -> Floats:
    rows = np.zeros((len(places), _FEATURES), np.float32)
    taps, summed = np.empty(_ORDER + 1), np.empty(_ORDER + 2)
    error = np.empty(_SPAN + 2 * _SEARCH, np.float32)
    for n, place in enumerate(places):
        row, frame = rows[n], place // _FRAME
        summed[:] = 0
        for near in range(frame - _FRAMES_BEHIND, frame + _FRAMES_AHEAD + 1):
            for lag in range(_ORDER + 2):
                summed[lag] += lags[near, lag]
        if summed[0] <= 0:
            continue
        at = _SPAN + 3 * len(wavelets)
        unpredicted = _predictor(summed, taps, row[at : at + _REFLECTIONS])
        usual = np.sqrt(summed[0] / summed[-1] / (0.375 * _FRAME))
        first = place - _SEARCH - _SPAN // 2
        error[:] = 0
        for lag in range(_ORDER + 1):
            tap, source = np.float32(taps[lag] / usual / np.sqrt(unpredicted)), slope[first - lag :]
            for i in range(len(error)):
                error[i] += tap * source[i]

        strongest, shift = 1e-9, _SEARCH
        for band in range(_CENTRING_BANDS):
            for trial in range(0, 2 * _SEARCH + 1, 2 if band < 2 else 1):
                even, odd = _respond(error[trial:], wavelets[band])
                if even**2 + odd**2 > strongest:
                    strongest, shift = even**2 + odd**2, trial
        size = np.sqrt(strongest)
        for i in range(_SPAN):
            row[i] = 2 * error[shift + i] / size
        for band in range(len(wavelets)):
            even, odd = _respond(error[shift:], wavelets[band])
            own = row[_SPAN + 3 * band :]
            own[0], own[1] = 2 * even / size, 2 * odd / size
            own[2] = np.log((np.sqrt(even**2 + odd**2) + 0.5) / (size + 0.5)) + 1

        coarse, level, power = row[at + _REFLECTIONS :], 0.0, 1e-12
        for i in range(_COARSE):
            for j in range(6):
                level += slope[first + shift + 6 * i + j]
                coarse[i] += level
            power += coarse[i] ** 2
        for i in range(_COARSE):
            coarse[i] *= 2 / np.sqrt(power)
        row[-4], row[-3] = np.log(size + 1) - 2, np.log(unpredicted) / 2 + 1
        row[-2] = np.log(np.sqrt(power) / usual + 1) - 5
    return rows
