"""The stateful last step: tile scans in order become events, and each defect is reported once.

One defect can show in several stages, as the crests of corrugation also score as impacts. So each
impact (a `Point`) passes through the stages that report stretches: loads, series and roughness.
Each absorbs the impacts that its own events explain, and the rest become events of their own.
"""

import math

from railsift.core.events import Event
from railsift.core.findings import Finding
from railsift.diagnosis.impacts.doubts import EventDoubts
from railsift.diagnosis.impacts.stage import ImpactTracker
from railsift.diagnosis.lateral.stage import LateralTracker
from railsift.diagnosis.loads.stage import LoadTracker
from railsift.diagnosis.roughness.stage import RoughnessTracker
from railsift.diagnosis.shape import Sight
from railsift.diagnosis.stage import Criteria, ScanSetup
from railsift.diagnosis.wheels.stage import SeriesTracker, WheelTracker
from railsift.pipeline.model import Model
from railsift.pipeline.run_scan import RunScan
from railsift.pipeline.scan import TileScan


def build_criteria(setup: ScanSetup, model: Model, *, direction: int) -> Criteria:
    """Collect what the stages need of a model, since they may not import the pipeline."""
    calibration, arrangement = model.calibration, setup.arrangement
    return Criteria(
        model.detector,
        model.settings,
        arrangement,
        model.quantity,
        direction=direction,
        threshold_at=calibration.threshold,
        huge_peak=calibration.huge_peak,
    )


class Merger:
    """Follows every rail and every wheel of a run."""

    def __init__(self, setup: ScanSetup, model: Model, *, direction: int) -> None:
        self.criteria = criteria = build_criteria(setup, model, direction=direction)
        self.doubts, self.wheels = EventDoubts(), WheelTracker(criteria)
        self.lateral = LateralTracker(criteria)
        rails, channels = criteria.arrangement.rails, criteria.arrangement.channels
        self.sight = Sight([channels[wheel].name for wheels in rails for wheel in wheels])
        self._rails = [
            _RailMerger(criteria, rail, self.doubts, self.wheels)
            for rail in range(len(criteria.arrangement.rails))
        ]

    def feed(self, tile_scan: TileScan) -> list[Event]:
        """The events that this tile has made certain."""
        self.wheels.feed(tile_scan.wheels)
        self.sight.feed([wheel for rail in tile_scan.shape for wheel in rail.sight])
        lateral = self.lateral.feed(tile_scan.lateral, ends_segment=tile_scan.ends_segment)
        return [event for rail in self._rails for event in rail.feed(tile_scan)] + lateral

    def finish(self) -> list[Event]:
        """The events that were still waiting for more track."""
        return [event for rail in self._rails for event in rail.finish()] + self.lateral.finish()

    def take_doubts(self) -> list[Finding]:
        """What is unsure about the events since the last call, as one finding for each cause."""
        return self.doubts.take()

    @property
    def unsearched_m(self) -> float:
        """The rail that was assessed, but sampled too coarsely to show any corrugation."""
        return sum(rail.roughness.unsearched_m for rail in self._rails)


class _RailMerger:
    def __init__(
        self, criteria: Criteria, rail: int, doubts: EventDoubts, wheels: WheelTracker
    ) -> None:
        self._rail, self._step_m, self._reached_m = rail, criteria.step_m, 0.0
        self._wheels = wheels
        self.impacts = ImpactTracker(criteria, rail, doubts)
        self.loads = LoadTracker(criteria, rail)
        self.series = SeriesTracker(criteria, rail, wheels)
        self.roughness = RoughnessTracker(criteria, rail, doubts)

    def feed(self, scan: TileScan) -> list[Event]:
        self._reached_m, ends = scan.stop * self._step_m, scan.ends_segment
        shape = scan.shape[self._rail]
        points = self.impacts.feed(scan.impacts, scan.kinds[self._rail], shape.depths)
        single = [point for point in points if not point.recurs]
        recurring = [point for point in points if point.recurs]

        excursions, single = self.loads.feed(scan.loads, single, ends_segment=ends)
        series, recurring = self.series.feed(
            scan.wheels, recurring, self._reached_m, ends_segment=ends
        )
        self.roughness.note_impacts(points, series)
        stretches, left = self.roughness.feed(
            scan.roughness,
            single + recurring,
            reached_m=math.inf if ends else self._reached_m,
            undecided_from_m=self.series.undecided_from_m,
        )
        self._wheels.note_corrugation(self._rail, stretches)
        return [*map(self.impacts.make_event, left), *excursions, *series, *stretches]

    def finish(self) -> list[Event]:
        excursions, single = self.loads.finish()
        series, recurring = self.series.flush(self._reached_m)
        self.roughness.note_impacts([], series)
        stretches, left = self.roughness.finish(single + recurring)
        self._wheels.note_corrugation(self._rail, stretches)
        return [*map(self.impacts.make_event, left), *excursions, *series, *stretches]


def merge_events(run_scan: RunScan, model: Model, *, direction: int) -> tuple[list[Event], Merger]:
    """All the events of a run, and the merger, which holds what else was learnt on the way."""
    merger = Merger(run_scan.scanner, model, direction=direction)
    events = [event for tile_scan in run_scan.tile_scans for event in merger.feed(tile_scan)]
    return events + merger.finish(), merger
