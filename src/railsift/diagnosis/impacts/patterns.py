"""Two tests of the signal around one impact: whether it recurs, and whether it only rings."""

from functools import lru_cache

import numpy as np

from railsift.core.arrays import Floats, Mask
from railsift.core.kernels import kernel
from railsift.core.recording import Quantity
from railsift.dsp.bandpass import correlate
from railsift.preprocess.periodic.periods import WHEEL_M

_HALF_PULSE_M = 0.4
"""The signal this far to each side of an impact is the template with which others are sought."""
_REPEATS = 4
_SLACK_M = 0.025
"""An impact recurs if so many more follow or precede it, each within this of an even spacing."""
_LEAST_MEAN_SHARE, _LEAST_SHARE = 0.4, 0.2
"""A share is the multiple of the template that fits a place best. The next impacts need hold only
part of this one, since some of it is noise."""
_OVER_BACKGROUND = 2.2
"""A steady wave, such as the sleepers', recurs too, but peaks at only 1.4 times its RMS."""
REACH_M = _REPEATS * WHEEL_M[1] + _HALF_PULSE_M + 2 * _SLACK_M

_RINGING_S = 0.05
"""A wheelset's mode of 240 Hz, with 3% damping, has lost 99% of its power by then."""
_LOWEST_MODE_HZ = 120.0
"""The wheel bounces on the track more slowly than this, and every real impact sets that off."""
_MODE_WIDTH = 0.15
"""The power within this share of the strongest frequency counts as that mode's."""
_LEAST_PURITY = {"force": 0.62, "acceleration": 0.8}
"""98% of simulated defects put less than this share of their power into one mode. An axle box
passes on more of the wheelset's modes, so its limit is higher."""
_SLOWEST_MPS = 4.0
"""Below this speed, `_RINGING_S` spans too few grid samples for a spectrum."""


def recurs(values: Floats, valid: Mask, place: int, step_m: float) -> bool:
    """Whether the pulse at `place` comes several more times, at a spacing like a wheel's turn."""
    half, reach, slack = (round(m / step_m) for m in (_HALF_PULSE_M, REACH_M, _SLACK_M))
    near, known = (
        values[place - reach : place + reach + 2],
        valid[place - reach : place + reach + 2],
    )
    slopes = (near[1:] - near[:-1]) * (known[1:] & known[:-1])
    pulse = slopes[reach - half : reach + half + 1]
    shares = correlate(slopes, pulse / (pulse @ pulse + np.float32(1e-30)), 0.0)[half:-half]
    needed = max(_LEAST_MEAN_SHARE, _OVER_BACKGROUND * float(shares @ shares / len(shares)) ** 0.5)
    return _has_train(shares, WHEEL_M[0] / step_m, WHEEL_M[1] / step_m, slack, needed)


@kernel
def _has_train(shares: Floats, shortest: float, longest: float, slack: int, needed: float) -> bool:
    """Whether at some spacing, on either side of the middle, `_REPEATS` shares in a row all pass
    `_LEAST_SHARE` and their mean passes `needed`. Each may lie `slack` samples off its place."""
    for trial in range(2 * int(np.ceil(2 * (longest - shortest)))):
        spacing, total = (shortest + trial // 2 / 2) * (1 if trial % 2 else -1), 0.0
        for repeat in range(1, _REPEATS + 1):
            centre, best = len(shares) // 2 + int(np.rint(repeat * spacing)), 0.0
            for i in range(centre - slack, centre + slack + 1):
                best = shares[i] if shares[i] > best else best
            if best <= _LEAST_SHARE:
                break
            total += best
            if repeat == _REPEATS and total > _REPEATS * needed:
                return True
    return False


def only_rings(
    values: Floats, place: int, step_m: float, speed_mps: float, quantity: Quantity
) -> bool:
    """Whether nearly all the power that the pulse at `place` adds lies in one high, narrow band."""
    if not speed_mps > _SLOWEST_MPS:  # Without a speed, there are no frequencies.
        return False
    length = round(min(_RINGING_S * speed_mps, REACH_M / 2) / step_m)
    start = place - length // 5
    windows = values[start - length : start + length].reshape(2, length)
    centred = windows - windows.sum(axis=1, keepdims=True) / length
    before, after = np.abs(np.fft.rfft(centred * _design_taper(length), 2 * length)) ** 2
    hertz = np.arange(length + 1) * (speed_mps / (2 * length * step_m))
    added = np.where(hertz > _LOWEST_MODE_HZ / 3, np.maximum(after - 2 * before, 0), 0)
    mode_hz = hertz[np.where(hertz > _LOWEST_MODE_HZ, added, 0).argmax()]
    in_mode = added[np.abs(hertz - mode_hz) < _MODE_WIDTH * mode_hz].sum()
    return bool(in_mode > _LEAST_PURITY[quantity] * added.sum())


@lru_cache(maxsize=256)
def _design_taper(length: int) -> Floats:
    """A Tukey window that is flat from just before the pulse."""
    from_end = np.minimum(np.arange(length), np.arange(length)[::-1]) / (length / 6)
    return np.asarray(np.sin(np.pi / 2 * np.minimum(from_end, 1)) ** 2)
