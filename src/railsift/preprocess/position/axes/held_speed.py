"""Make up for the lag of a speed that is updated only now and then, and held in between."""

import numpy as np

from railsift.core.arrays import Floats
from railsift.preprocess.position.axes.speed_gate import MAX_ACCELERATION_MPS2

_HELD_S = (0.15, 5.5)
"""Satellite receivers and train buses update their speed within this range of periods."""


class HoldCompensator:
    """Adds half of each update's step to the speed, for as long as the previous value was held.

    A value held for T, while the true speed rose by dv, lost the distance T dv / 2. Adding that
    afterwards equals interpolating between the updates, and needs no waiting for the next one.
    """

    def __init__(self, rate_hz: float) -> None:
        self._rate_hz = rate_hz
        self._previous_mps, self._held_rows, self._resolution_mps = np.nan, 0, np.inf
        self._owed: list[tuple[int, float]] = []
        """Corrections that reach into the next samples: their remaining rows, and their size."""

    def feed(self, speed_mps: Floats) -> Floats:
        steps_mps = np.diff(speed_mps, prepend=self._previous_mps)
        rows = np.flatnonzero(steps_mps)  # A missing value ends a hold too.
        corrections = [(0, *owed) for owed in self._owed]
        if len(rows):
            held = np.diff(rows, prepend=-self._held_rows)
            sizes_mps, held_s = np.abs(steps_mps[rows]), held / self._rate_hz
            smallest_mps = np.fmin.accumulate(np.append(self._resolution_mps, sizes_mps))[1:]
            updates = (held_s > _HELD_S[0]) & (held_s < _HELD_S[1])
            # A step of one unit of a rounded speed may be mere rounding, which has no lag.
            units = speed_mps[rows] / smallest_mps
            updates &= (sizes_mps > 1.5 * smallest_mps) | (np.abs(units - units.round()) > 0.01)
            updates &= sizes_mps < MAX_ACCELERATION_MPS2 * held_s
            corrections += zip(
                rows[updates], held[updates], steps_mps[rows[updates]] / 2, strict=True
            )
            self._resolution_mps, self._held_rows = smallest_mps[-1], -rows[-1]
        self._held_rows += len(speed_mps)
        self._previous_mps = speed_mps[-1] if len(speed_mps) else self._previous_mps
        corrected_mps, self._owed = speed_mps.copy() if corrections else speed_mps, []
        for start, count, size_mps in corrections:
            part = corrected_mps[start : start + count]
            part += np.where(np.abs(part) > abs(size_mps), size_mps, 0)  # A halt stays a halt.
            if count > len(part):
                self._owed.append((count - len(part), size_mps))
        return corrected_mps
