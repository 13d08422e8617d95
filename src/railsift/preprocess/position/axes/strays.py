"""Blank the stray values of a time or distance axis: those that leave it and soon come back."""

import numpy as np

from railsift.core.arrays import Floats
from railsift.core.kernels import kernel


class StrayFilter:
    """Filters one axis of a stream, whatever the packet size.

    A step is suspect if it exceeds `jump` and three times the axis's last ordinary step. The values
    after it are stray if further suspect steps cancel it within `window` samples.
    """

    def __init__(self, *, jump: float, window: int) -> None:
        self._jump, self._window = jump, window
        self._waiting: Floats = np.empty(0)
        self._state = np.array([np.nan, 0.0, 0.0])
        """The last sound value, the last ordinary step, and whether the last sample was held."""

    def feed(self, samples: Floats, *, last: bool) -> Floats:
        """Take more samples, and return those that are settled."""
        axis = np.concatenate([self._waiting, samples])
        if np.isnan(self._state[0]) and not self._blank_first(axis) and not last:
            self._waiting = axis
            return axis[:0]
        settled = _blank_strays(axis, self._state, self._jump, self._window, last)
        self._waiting = axis[settled:]
        return axis[:settled]

    def _blank_first(self, axis: Floats) -> bool:
        """Judge the first value by the two after it; False if they have not come yet."""
        known = np.flatnonzero(~np.isnan(axis))
        if len(known) and known[0] + 3 > len(axis):
            return False
        if len(known):
            first, second = np.abs(np.diff(axis[known[0] : known[0] + 3]))
            if first > max(self._jump, 3 * second) and second > 0:
                axis[known[0]] = np.nan
        return True


@kernel
def _blank_strays(axis: Floats, state: Floats, jump: float, window: int, last: bool) -> int:
    """Blank in place, and return how many samples are settled."""
    previous, ordinary, held = state[:3]
    i = 0
    while i < len(axis):
        step, limit = axis[i] - previous, max(jump, 3 * ordinary)
        if abs(step) > limit:
            stop = min(i + window, len(axis))
            back, before, total = i + 1, axis[i], step
            while back < stop:
                if abs(axis[back] - before) > limit:
                    total += axis[back] - before
                    if abs(total) < 0.25 * abs(step) + 2 * ordinary:
                        break
                before = before if np.isnan(axis[back]) else axis[back]
                back += 1
            if back < stop:
                axis[i:back] = np.nan
                # The axis ran on meanwhile, so the step to its return is not suspect.
                previous, i = axis[back] - total, back
                continue
            if i + window > len(axis) and not last:
                break
            # A large step after held values is a stair of a coarse axis, and more will follow.
            ordinary = abs(step) if held or ordinary == 0 else ordinary
        elif abs(step) > 0:
            ordinary = abs(step)
        held = 1.0 if np.isnan(axis[i]) or step == 0 else 0.0
        previous = previous if np.isnan(axis[i]) else axis[i]
        i += 1
    state[0], state[1], state[2] = previous, ordinary, held
    return i
