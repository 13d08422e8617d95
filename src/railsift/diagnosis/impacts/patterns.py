"""Two tests of the signal around one impact: whether it recurs, and whether it only rings."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from railsift.core.arrays import Floats, Mask
from railsift.core.recording import Quantity
from railsift.preprocess.periodic.periods import WHEEL_M

_HALF_PULSE_M = 0.4
_REPEATS = 4
_SLACK_M = 0.025
_LEAST_MEAN_SHARE, _LEAST_SHARE = 0.4, 0.2
"""The next blows need hold only part of this one, since some of it is noise."""
_OVER_BACKGROUND = 2.2
"""A steady wave, such as the sleepers', recurs too, but peaks at only 1.4 times its RMS."""
REACH_M = _REPEATS * WHEEL_M[1] + _HALF_PULSE_M + 2 * _SLACK_M

_RINGING_S = 0.05
"""A wheelset's mode of 240 Hz, with 3% damping, has lost 99% of its power by then."""
_LOWEST_MODE_HZ = 120.0
"""The wheel bounces on the track more slowly than this, and every real impact sets that off."""
_MODE_WIDTH = 0.15
_LEAST_PURITY = {"force": 0.62, "acceleration": 0.8}
"""Above 98% of simulated defects. An axle box passes on more of the wheelset's modes."""
_SLOWEST_MPS = 4.0


def recurs(values: Floats, valid: Mask, place: int, step_m: float) -> bool:
    """Whether the pulse at `place` comes several more times, at a spacing like a wheel's turn."""
    half, reach, slack = (round(m / step_m) for m in (_HALF_PULSE_M, REACH_M, _SLACK_M))
    near = slice(place - reach, place + reach + 2)
    slopes = np.nan_to_num(np.diff(np.where(valid[near], values[near], np.float32(np.nan))))
    pulse = slopes[reach - half : reach + half + 1]
    shares = np.correlate(slopes, pulse) / (pulse @ pulse + np.float32(1e-30))
    background = _OVER_BACKGROUND * np.sqrt(np.mean(shares**2))
    shares = sliding_window_view(shares, 2 * slack + 1).max(axis=1)
    spacings = np.arange(WHEEL_M[0] / step_m, WHEEL_M[1] / step_m, 0.5)
    lags = np.outer(np.arange(1, _REPEATS + 1), spacings).round().astype(int)
    met = shares[len(shares) // 2 + np.stack([lags, -lags])]
    strong = met.mean(axis=1) > max(_LEAST_MEAN_SHARE, background)
    return bool((strong & (met.min(axis=1) > _LEAST_SHARE)).any())


def only_rings(
    values: Floats, place: int, step_m: float, speed_mps: float, quantity: Quantity
) -> bool:
    """Whether nearly all the power that the pulse at `place` adds lies in one high, narrow band."""
    if not speed_mps > _SLOWEST_MPS:  # Without a speed, there are no frequencies.
        return False
    length = round(min(_RINGING_S * speed_mps, REACH_M / 2) / step_m)
    start = place - length // 5
    windows = values[start - length : start + length].reshape(2, length)
    # A Tukey window, flat from just before the pulse.
    from_end = np.minimum(np.arange(length), np.arange(length)[::-1]) / (length / 6)
    taper = np.sin(np.pi / 2 * np.minimum(from_end, 1)) ** 2
    spectra = np.fft.rfft((windows - windows.mean(axis=1, keepdims=True)) * taper, 2 * length)
    before, after = np.abs(spectra) ** 2
    hertz = np.fft.rfftfreq(2 * length, step_m / speed_mps)
    added = np.where(hertz > _LOWEST_MODE_HZ / 3, np.maximum(after - 2 * before, 0), 0)
    mode_hz = hertz[np.where(hertz > _LOWEST_MODE_HZ, added, 0).argmax()]
    in_mode = added[np.abs(hertz - mode_hz) < _MODE_WIDTH * mode_hz].sum()
    return bool(in_mode > _LEAST_PURITY[quantity] * added.sum())
