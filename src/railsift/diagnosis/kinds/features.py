"""Describe the rail's shape at an impact by its bends at several scales, whatever its size.

A bend is the rail's curvature summed under a Gaussian of width s, over s. That is the continuous
wavelet transform of the rail's height with the Mexican hat, the Gaussian's second derivative.
"""

from functools import cache

import numpy as np

from railsift.core.arrays import Floats

STEP_M = 0.025
LENGTH_M = 3.2
"""This holds a joint of 2 m, and the 0.6 m by which a detector may misplace it to either side."""
SAMPLES = round(LENGTH_M / STEP_M) - 1
"""A shape is held as this many second differences of its height."""

_SEARCH = 24
"""The sharpest bend is sought this many samples, or 0.6 m, to either side of the event."""
_BENDS_A_SIDE = {1: 8, 2: 8, 4: 7, 8: 4}
"""For each width in samples, how many bends are taken to either side, one width apart."""
_USUAL_BEND_MM, _USUAL_SPEED_MPS = 0.02, 50.0
"""These only bring two features near to zero, where the network learns fastest."""


def describe_shapes(curvatures: Floats, speed_mps: Floats, is_upright: Floats) -> Floats:
    """A row of features for each row of `SAMPLES` second differences of height, in mm.

    Each shape is centred on its sharpest bend and divided by it. The sign of that bend tells a dip
    from a hump only where `is_upright` is 1, since an accelerometer may point up or down.
    """
    rows = np.arange(len(curvatures))
    searching, describing = _wavelets()
    bends = curvatures @ searching
    best = np.abs(bends).argmax(axis=1)
    sharpest = bends[rows, best]
    sharpest[sharpest == 0] = 1e-9
    padded = np.pad(curvatures, ((0, 0), (_SEARCH, _SEARCH)))
    centred = padded[rows[:, None], best[:, None] % (2 * _SEARCH + 1) + np.arange(SAMPLES)]
    features = [
        2 * centred @ describing / sharpest[:, None],
        np.sign(sharpest) * is_upright,
        is_upright,
        np.log(np.abs(sharpest) / _USUAL_BEND_MM),
        np.log(speed_mps / _USUAL_SPEED_MPS),
    ]
    return np.column_stack(features).astype(np.float32)


@cache
def _wavelets() -> tuple[Floats, Floats]:
    """A column for each bend that may be the sharpest, and one for each that is a feature."""
    offsets = np.arange(SAMPLES)[:, None] - SAMPLES // 2
    searching: list[Floats] = []
    describing: list[Floats] = []
    for width, count in _BENDS_A_SIDE.items():
        searching.append((offsets - np.arange(-_SEARCH, _SEARCH + 1)) / width)
        describing.append(offsets / width - np.arange(-count, count + 1))

    def gaussians(arguments: list[Floats]) -> Floats:
        columns = (np.exp(-(u**2) / 2) / s for u, s in zip(arguments, _BENDS_A_SIDE, strict=True))
        # Single precision is slow on the numbers that would lie in the far tails.
        return np.hstack(list(columns)).round(6).astype(np.float32)

    return gaussians(searching), gaussians(describing)
