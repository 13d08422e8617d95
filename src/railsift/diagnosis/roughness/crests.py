"""Most detectors score high on every crest of a periodic defect, which is still one event."""

from collections import deque

from railsift.core.settings.severity import SEVERITIES, Severity
from railsift.diagnosis.impacts.points import Point
from railsift.diagnosis.shape import CELL_M

_SLACK_M = 1.5 * CELL_M
"""Corrugation fades in and out over about this length."""
_REMEMBERED_STRETCHES = 400


class CrestFilter:
    """Follows one rail, and passes on only the points that no corrugation or series stands for.

    Such a stretch stands for a point within it that is no larger than its surroundings and no
    more severe than the stretch itself.
    """

    def __init__(self) -> None:
        self._stretches: deque[tuple[float, float, int]] = deque(maxlen=_REMEMBERED_STRETCHES)
        """The start, the stop and the urgency of each stretch."""
        self._waiting: list[Point] = []

    def note_stretch(self, start_m: float, stop_m: float, severity: Severity) -> None:
        self._stretches.append((start_m - _SLACK_M, stop_m + _SLACK_M, SEVERITIES.index(severity)))

    def feed(self, points: list[Point], settled_m: float) -> list[Point]:
        """The points that are certain, now that every stretch before `settled_m` has been noted."""
        passed, waiting = [], []
        for point in [*self._waiting, *points]:
            # What needs action at once never waits.
            if not point.candidate["is_ordinary"] or point.grade.severity == "immediate":
                passed.append(point)
            elif point.travel_m + _SLACK_M >= settled_m:
                waiting.append(point)
            elif not self._is_crest(point):
                passed.append(point)
        self._waiting = waiting
        return passed

    def _is_crest(self, point: Point) -> bool:
        return any(
            start_m <= point.travel_m <= stop_m and point.grade.urgency <= urgency
            for start_m, stop_m, urgency in self._stretches
        )
