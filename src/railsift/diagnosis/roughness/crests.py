"""Drop the impacts that are only crests of corrugation, on each of which a detector may fire."""

from collections import deque

import numpy as np

from railsift.core.arrays import Ints
from railsift.core.settings.severity import SEVERITIES, Severity
from railsift.diagnosis.impacts.points import Point
from railsift.diagnosis.shape import CELL_M

_SLACK_M = 1.5 * CELL_M
"""Corrugation fades in and out over about this length."""
_REMEMBERED_STRETCHES, _REMEMBERED_CELLS = 400, 4000
_CLEAR_OVER_THRESHOLD = 2.0
"""On measured corrugation, the crests reached 1.4 times the default detector's threshold."""
_WAVES_WITHIN_CELLS = 10


class CrestFilter:
    """Follows one rail, and passes on only the points that no corrugation or series stands for.

    Such a stretch stands for a point within it that is no larger than its surroundings and no
    more severe than the stretch itself. A detector that `subtracts_repeats` scores low on a crest,
    so its point must also be marginal. It waits to be judged only where there are waves.
    """

    def __init__(self, *, subtracts_repeats: bool) -> None:
        self._subtracts_repeats = subtracts_repeats
        self._wavy_cells = np.zeros(0, int)
        self._stretches: deque[tuple[float, float, int]] = deque(maxlen=_REMEMBERED_STRETCHES)
        """The start, the stop and the urgency of each stretch."""
        self._waiting: list[Point] = []

    def note_stretch(self, start_m: float, stop_m: float, severity: Severity) -> None:
        self._stretches.append((start_m - _SLACK_M, stop_m + _SLACK_M, SEVERITIES.index(severity)))

    def note_waves(self, cells: Ints) -> None:
        """The next cells that pass for corrugation, whether or not they will make a stretch."""
        self._wavy_cells = np.append(self._wavy_cells[-_REMEMBERED_CELLS:], cells)

    def feed(self, points: list[Point], settled_m: float) -> list[Point]:
        """The points that are certain, now that every stretch before `settled_m` has been noted."""
        passed, waiting = [], []
        for point in [*self._waiting, *points]:
            # What needs action at once never waits.
            if not self._may_be_crest(point) or point.grade.severity == "immediate":
                passed.append(point)
            elif point.travel_m + _SLACK_M >= settled_m:
                waiting.append(point)
            elif not self._is_crest(point):
                passed.append(point)
        self._waiting = waiting
        return passed

    def _may_be_crest(self, point: Point) -> bool:
        if not (self._subtracts_repeats and point.candidate["is_ordinary"]):
            return bool(point.candidate["is_ordinary"])
        if point.raised_by != "score":
            return False
        cell = int(point.travel_m // CELL_M)
        first, stop = np.searchsorted(self._wavy_cells, [cell - _WAVES_WITHIN_CELLS, cell + 1])
        is_marginal = point.candidate["score"] < _CLEAR_OVER_THRESHOLD * point.threshold
        return bool(stop > first and is_marginal)

    def _is_crest(self, point: Point) -> bool:
        return any(
            start_m <= point.travel_m <= stop_m and point.grade.urgency <= urgency
            for start_m, stop_m, urgency in self._stretches
        )
