"""Rail defects spaced like a wheel's turns, which the detector subtracts as if they were a flat.

A flat does not heal. So blows that start with events, strike every wheel of the rail and then
stop were in the rail. But a small flat fades in and out, so a wheel's own spacing never counts.
"""

import math
from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from railsift.core.arrays import Floats
from railsift.detectors.matched.periods import BLOCK_M

_CLEAR_BLOCKS = 8
"""Without blows, both before and after."""
_ONSET_M = 100.0
"""The first blows are events, until there are enough of them to be subtracted."""
_FEWEST_ONSET_EVENTS = 2
_LONGEST_M = 5000.0
_REMEMBERED_BLOCKS, _FEWEST_OWN_TURNS = 80, 2
_SAME_SPACING = 0.015


@dataclass(frozen=True)
class Series:
    """Places are metres of travel."""

    start_m: float
    stop_m: float
    peak: float
    spacing_m: float
    score: float
    speed_mps: float
    """This and the score are those of its highest event."""


class SeriesFinder:
    """Follows one rail, and gives each series of blows once it has clearly ended."""

    def __init__(self) -> None:
        self._events: list[tuple[float, float, float]] = []
        self._clear = 0
        self._open: Series | None = None
        self._turns_m: deque[float] = deque(maxlen=_REMEMBERED_BLOCKS)
        """What each of the latest blocks took for the wheel's circumference."""

    def note_event(self, travel_m: float, score: float, speed_mps: float) -> None:
        self._events.append((travel_m, score, speed_mps))

    def feed(self, start_m: float, blows: Floats) -> list[Series]:
        """`blows` is `Sighting.blows` of the rail's wheels, for the blocks from `start_m` on."""
        ended = []
        peaks, spacings_m = np.fmin.reduce(blows).T.tolist()
        for block, (peak, spacing_m) in enumerate(zip(peaks, spacings_m, strict=True)):
            if math.isnan(peak):
                continue
            if peak > 0:
                self._strike(start_m + block * BLOCK_M, peak, spacing_m)
            else:
                self._clear += 1
                if self._open and self._clear >= _CLEAR_BLOCKS:
                    ended.append(self._open)
                    self._open = None
            if not self._open:
                self._turns_m.append(spacing_m)
        oldest_m = start_m + len(peaks) * BLOCK_M - _ONSET_M
        self._events = [event for event in self._events if event[0] >= oldest_m]
        return ended

    def _strike(self, start_m: float, peak: float, spacing_m: float) -> None:
        if self._clear >= _CLEAR_BLOCKS:
            onset = [event for event in self._events if start_m - _ONSET_M <= event[0] < start_m]
            if len(onset) >= _FEWEST_ONSET_EVENTS and not self._is_own(spacing_m):
                _, score, speed_mps = max(onset, key=lambda event: event[1])
                self._open = Series(onset[0][0], start_m, peak, spacing_m, score, speed_mps)
                self._turns_m = deque(self._before_onset_m(), _REMEMBERED_BLOCKS)
        self._clear = 0
        if self._open and start_m - self._open.start_m > _LONGEST_M:
            self._open = None
        elif self._open:
            # A block shows blows only if its neighbours have them too.
            stop_m = start_m + 2 * BLOCK_M
            self._open = replace(self._open, stop_m=stop_m, peak=max(peak, self._open.peak))

    def _before_onset_m(self) -> Floats:
        return np.array(self._turns_m)[: -math.ceil(_ONSET_M / BLOCK_M)]

    def _is_own(self, spacing_m: float) -> bool:
        alike = np.abs(self._before_onset_m() / spacing_m - 1) < _SAME_SPACING
        return bool(alike.sum() >= _FEWEST_OWN_TURNS)
