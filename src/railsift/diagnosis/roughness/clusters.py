"""Drop a rough stretch if impacts that are reported already explain its raised band levels."""

from collections import deque

from railsift.diagnosis.impacts.points import Point
from railsift.diagnosis.roughness.stretches import Stretch
from railsift.diagnosis.wheels.repeating import ONSET_M

_GAP_M = 12.0
"""Half the window of a band's level: the ends of a stretch are no surer than this."""
_SERIES_SLACK_M = 50.0
"""The ends of a series are known to within two blocks."""
_REMEMBERED_SPANS = 4000


def series_settled_m(reached_m: float, undecided_from_m: float) -> float:
    """No series that is still to be reported can start before this."""
    return min(reached_m - ONSET_M, undecided_from_m) - _SERIES_SLACK_M


class ClusterFilter:
    """Follows one rail, and passes on only the stretches that no other events account for."""

    def __init__(self) -> None:
        self._chains_m: deque[tuple[float, float]] = deque(maxlen=_REMEMBERED_SPANS)
        """The first and last place of each chain of points that leaves no gap."""
        self._series_m: deque[tuple[float, float]] = deque(maxlen=_REMEMBERED_SPANS)
        self._waiting: list[Stretch] = []

    def note_points(self, points: list[Point]) -> None:
        for point in points:
            first_m = last_m = point.travel_m
            if self._chains_m and point.travel_m - self._chains_m[-1][1] <= _GAP_M:
                first_m = self._chains_m.pop()[0]
            self._chains_m.append((first_m, last_m))

    def note_series(self, start_m: float, stop_m: float) -> None:
        self._series_m.append((start_m, stop_m))

    def feed(
        self, stretches: list[Stretch], reached_m: float, undecided_from_m: float
    ) -> list[Stretch]:
        """Those that are certain now, given where any impacts began that may yet be a series."""
        ready: list[Stretch] = []
        waiting: list[Stretch] = []
        for stretch in [*self._waiting, *stretches]:
            if stretch.is_of_impacts:
                must_wait = stretch.stop_m >= series_settled_m(reached_m, undecided_from_m)
            else:
                must_wait = _is_near(stretch.start_m, undecided_from_m)
            (waiting if must_wait else ready).append(stretch)
        self._waiting = waiting
        return [stretch for stretch in ready if not self._is_accounted_for(stretch)]

    def _is_accounted_for(self, stretch: Stretch) -> bool:
        if not stretch.is_of_impacts:
            # Long, smooth defects look like waves, but begin and end where their series does.
            return any(
                _is_near(stretch.start_m, start_m) and _is_near(stretch.stop_m, stop_m)
                for start_m, stop_m in self._series_m
            )
        return any(
            start_m - slack_m <= stretch.start_m and stretch.stop_m <= stop_m + slack_m
            for spans_m, slack_m in ((self._chains_m, _GAP_M), (self._series_m, _SERIES_SLACK_M))
            for start_m, stop_m in spans_m
        )


def _is_near(place_m: float, other_m: float) -> bool:
    return abs(place_m - other_m) <= _SERIES_SLACK_M
