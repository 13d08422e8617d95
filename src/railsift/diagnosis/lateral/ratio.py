"""Y/Q of each wheel along the track, and why it is unknown where it is.

    Y/Q (x) = |mean of Y over x - 1 m to x + 1 m| / mean of Q over the same 2 m

A flange needs about 2 m of track to climb the rail, so a shorter peak is harmless. The means come
before the division, because Q can touch zero for an instant at any joint. Wheelsets differ in the
sign that they give Y, so only its size counts.
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from railsift.core.arrays import Floats, Ints, Mask
from railsift.core.distance_signal import DistanceSignal
from railsift.diagnosis.severity import LEAST_LOAD_KN

CELL_M = 0.1
WINDOW_M = 2.0
REACH_M = 32.0
"""A place depends on the `_LONG_CELLS` to each side of it, and on a few windows more."""

_WINDOW_CELLS = round(WINDOW_M / CELL_M)
_LEAST_KNOWN_SHARE = 0.75
"""A window may lack a few cells, so that one lost sample cannot hide an event."""
_LONG_CELLS = 256
"""The static load, and whether the channel is dead, are judged over 25.6 m. That is about a
wheelset's hunting wavelength."""
_LEAST_LOAD_SHARE = 0.1
"""Q counts as at least this share of the static load, so that an airborne wheel's Y/Q is finite."""
_LEAST_SWING_SHARE = 0.001
"""Creep forces move a live Y by far more than this share of the load, which is about 0.08 kN."""
_LARGEST_KN = 500.0
"""Several times the lateral force that shifts a track. No wheel bears it over a cell."""


class LateralFault(IntEnum):
    """Why Y/Q is unknown at a place where the wheel's vertical force is known."""

    NONE = 0
    MISSING = 1
    DEAD = 2
    IMPLAUSIBLE_LEVEL = 3
    NO_STATIC_LOAD = 4


@dataclass(frozen=True)
class LateralCells:
    """By wheel and cell. Cell `n` holds the window that is centred on `n * CELL_M`."""

    first: int
    y_over_q: Floats
    """NaN where it is unknown."""
    lateral_kn: Floats
    """The size of Y's mean over the window."""
    faults: Ints
    speed_mps: Floats
    """By cell only."""

    def between(self, first: int, stop: int) -> "LateralCells":
        """A copy of these cells, so that it does not keep the whole tile in memory."""
        part = slice(first - self.first, stop - self.first)
        rows: list[NDArray[Any]] = [self.y_over_q, self.lateral_kn, self.faults, self.speed_mps]
        return LateralCells(first, *(row[..., part].copy() for row in rows))


def measure_y_over_q(signal: DistanceSignal) -> LateralCells:
    """Every whole cell of a signal that has lateral forces. Call it through `signal.derive`."""
    from scipy.ndimage import maximum_filter1d, uniform_filter1d  # Only runs with Y import it.

    size = signal.samples(CELL_M)
    first = -(-signal.start // size)
    part = signal.between(first * size, signal.stop // size * size)
    assert part.lateral_kn is not None
    vertical, lateral = (
        np.where(part.valid, force, np.nan).reshape(len(force), -1, size).mean(axis=2, dtype=float)
        for force in (part.values, part.lateral_kn)
    )
    has_vertical, has_both = ~np.isnan(vertical), ~np.isnan(lateral)
    y_kn, q_kn = _sliding_mean(lateral, has_both), _sliding_mean(vertical, has_both)

    def long_mean(rows: Floats) -> Floats:
        return np.asarray(uniform_filter1d(np.nan_to_num(rows), _LONG_CELLS, mode="constant"))

    def long_maximum(rows: Floats) -> Floats:
        return np.asarray(maximum_filter1d(np.nan_to_num(rows, nan=-np.inf), _LONG_CELLS))

    def widen(mask: Mask) -> Mask:
        """Every cell that shares a window with the long stretch around a marked one."""
        return np.asarray(maximum_filter1d(mask, _LONG_CELLS + 2 * _WINDOW_CELLS + 1))

    level_kn = long_mean(vertical) / np.maximum(long_mean(has_vertical * 1.0), 1 / _LONG_CELLS)
    load_kn = np.abs(level_kn)
    is_still = long_maximum(y_kn) + long_maximum(-y_kn) < _LEAST_SWING_SHARE * load_kn
    # A stretch that is mostly missing varies little too, so half of it must be known.
    is_still &= long_mean(~np.isnan(y_kn) * 1.0) > 0.499
    causes = {
        LateralFault.NONE: np.isnan(_sliding_mean(vertical, has_vertical)),
        LateralFault.MISSING: np.isnan(y_kn),
        LateralFault.NO_STATIC_LOAD: load_kn < LEAST_LOAD_KN,
        # A channel in the wrong unit looks plausible wherever it crosses zero, so this is widened.
        LateralFault.IMPLAUSIBLE_LEVEL: widen(np.abs(lateral) > _LARGEST_KN),
        LateralFault.DEAD: widen(is_still),
    }
    faults = np.select(list(causes.values()), list(causes)).astype(np.uint8)
    lateral_kn = np.where(faults, np.nan, np.abs(y_kn))
    ratio = lateral_kn / np.maximum(np.sign(level_kn) * q_kn, _LEAST_LOAD_SHARE * load_kn)
    return LateralCells(
        first, ratio.astype("f4"), lateral_kn.astype("f4"), faults, part.speed_mps[::size]
    )


def _sliding_mean(cells: Floats, known: Mask) -> Floats:
    """The mean of the known cells of each window; NaN where too few are known."""
    padding = ((0, 0), (_WINDOW_CELLS // 2, _WINDOW_CELLS // 2 - 1))
    total, count = (
        sliding_window_view(np.pad(rows, padding), _WINDOW_CELLS, axis=1).sum(axis=2)
        for rows in (np.where(known, cells, 0.0), known)
    )
    return np.asarray(total / np.where(count >= _LEAST_KNOWN_SHARE * _WINDOW_CELLS, count, np.nan))
