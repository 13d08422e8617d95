"""The loads stage: from each wheel's force in short cells to events of unloading and overload."""

from railsift.core.events import Event
from railsift.diagnosis.impacts.points import Point
from railsift.diagnosis.loads.cells import AHEAD_M, LoadCells, measure_loads
from railsift.diagnosis.loads.excursions import Excursion, LoadFinder
from railsift.diagnosis.stage import AlignedTile, Criteria

REACH_M = (0.0, AHEAD_M)

LoadScan = tuple[LoadCells, ...]
"""For each rail. It is empty for acceleration, which does not show the load."""


def scan_loads(aligned: AlignedTile) -> LoadScan:
    rails = aligned.rails if aligned.setup.quantity == "force" else []
    return tuple(measure_loads(aligned.recorded, wheels, aligned.reported) for wheels in rails)


class LoadTracker:
    """Follows one rail. Each call gives the events that have ended, and the points outside them."""

    def __init__(self, criteria: Criteria, rail: int) -> None:
        self._criteria, self._rail = criteria, rail
        limits, wheels = criteria.settings.severity, len(criteria.arrangement.rails[rail])
        self._finder = LoadFinder(limits, wheels, side_lobe_m=criteria.detector.side_lobe_m)

    def feed(
        self, scan: LoadScan, points: list[Point], *, ends_segment: bool
    ) -> tuple[list[Event], list[Point]]:
        if not scan:
            return [], points
        excursions, points = self._finder.feed(scan[self._rail], points, ends_segment=ends_segment)
        return [*map(self._make_event, excursions)], points

    def finish(self) -> tuple[list[Event], list[Point]]:
        excursions, points = self._finder.finish()
        return [*map(self._make_event, excursions)], points

    def _make_event(self, excursion: Excursion) -> Event:
        return self._criteria.make_event(
            self._rail,
            (excursion.start_m, excursion.stop_m),
            excursion.grade,
            speed_mps=excursion.speed_mps,
            wheels_able=excursion.wheels_able,
            wheels_showing=excursion.wheels_felt,
            kind=excursion.kind,
            peak=excursion.peak,
            score=excursion.sustained_share,
            raised_by="load",
            threshold=excursion.threshold_share,
        )
