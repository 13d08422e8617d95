"""The stateful last step: sightings in order become events, each told once."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from railsift.core.arrays import Floats, Mask
from railsift.core.findings import Finding
from railsift.core.recording import KMH_PER_MPS, SIGNAL_UNITS, Rail
from railsift.core.settings.severity import Severity
from railsift.diagnosis.impacts.doubts import EventDoubts
from railsift.diagnosis.impacts.points import Point, PointFinder
from railsift.diagnosis.kinds import shipped_classifier
from railsift.diagnosis.loads.excursions import Excursion, LoadFinder
from railsift.diagnosis.roughness.baseline import usual_at
from railsift.diagnosis.roughness.clusters import ClusterFilter
from railsift.diagnosis.roughness.levels import CELL_M, bands_per_m, unsampled_bands
from railsift.diagnosis.roughness.stretches import Cells, Stretch, StretchFinder
from railsift.diagnosis.severity import Grade, Swing, grade
from railsift.diagnosis.wheels.repeating import Series, SeriesFinder
from railsift.pipeline.model import Model
from railsift.pipeline.run_scan import RunScan
from railsift.pipeline.scan import Scanner, TileScan
from railsift.preprocess.periodic.periods import BLOCK_M

_SEEN_PER_100KM = 3000.0
"""A wheel saw an event if its own score there is one that healthy track gives this rarely."""
_CLEAR_OVER_THRESHOLD = 3.0


@dataclass(frozen=True)
class Event:
    """One row of events.csv."""

    position_m: float
    rail: Rail
    severity: Severity
    kind: str
    peak: float
    unit: str
    peak_at_least: bool
    extent_m: float
    speed_kmh: float
    score: float
    channels: str
    blind_channels: str
    severity_from: str
    """The setting whose limit gave the severity."""
    force_kn: float
    load_ratio: float
    unloading: float
    kind_confidence: float = np.nan
    wavelength_m: float = np.nan
    level_rms: float = np.nan
    level_db: float = np.nan


class Merger:
    def __init__(self, scanner: Scanner, model: Model, *, direction: int) -> None:
        self._scanner, self._model, self._direction = scanner, model, direction
        calibration, arrangement = model.calibration, scanner.arrangement
        rails, limits = arrangement.rails, model.settings.severity
        self._seen_level = calibration.threshold(1, _SEEN_PER_100KM)
        side_lobe_m = model.detector.side_lobe_m
        self._points = [PointFinder(scanner, model, rail) for rail in range(len(rails))]
        self._loads = [LoadFinder(limits, len(own), side_lobe_m=side_lobe_m) for own in rails]
        self._stretches = [StretchFinder(bands_per_m(scanner.step_m)) for _ in rails]
        self._series = [SeriesFinder() for _ in rails]
        self._clusters = [ClusterFilter() for _ in rails]
        known = arrangement.channels if calibration.usual_levels_db else ()
        self._usual_db = [calibration.usual_for(channel.name) for channel in known]
        self._doubts = EventDoubts()
        self._reached_m = 0.0
        self.simultaneous_m: list[float] = []
        """Where a disturbance hit several axles at one instant, and so was not in the track."""
        self.series_m: list[list[tuple[float, float]]] = [[] for _ in arrangement.channels]
        """By channel, the spans of travel whose once-a-turn blows were the rail's."""
        self.unjudged_m = 0.0
        """Rail at speeds for which the usual roughness is not known."""

    def feed(self, tile_scan: TileScan) -> list[Event]:
        events, self._reached_m = [], tile_scan.stop * self._scanner.step_m
        for rail, candidates in enumerate(tile_scan.candidates):
            points, disturbances = self._points[rail].feed(candidates)
            self._set_aside(disturbances)
            self._clusters[rail].note_points(points)
            single = [point for point in points if not point.found["recurs"]]
            excursions: list[Excursion] = []
            if tile_scan.loads:
                excursions, single = self._loads[rail].feed(
                    tile_scan.loads[rail], single, ends_segment=tile_scan.ends_segment
                )
            events += self._load_events(rail, excursions, single)
            if tile_scan.band_levels_db is not None:
                recurring = [point for point in points if point.found["recurs"]]
                events += self._feed_series(rail, tile_scan, recurring)
                events += self._feed_stretches(rail, tile_scan, tile_scan.band_levels_db)
        return events

    def finish(self) -> list[Event]:
        events = []
        for rail in range(len(self._points)):
            events += self._load_events(rail, *self._loads[rail].finish())
            events += self._series_events(rail, *self._series[rail].flush(self._reached_m))
            events += self._stretch_events(rail, self._stretches[rail].finish(), math.inf, math.inf)
        return events

    def take_doubts(self) -> list[Finding]:
        """What is unsure about the events since the last call, as one finding for each cause."""
        return self._doubts.take()

    def _set_aside(self, disturbances: list[Point]) -> None:
        for point in disturbances:
            position_m = self._direction * point.travel_m
            self.simultaneous_m.append(position_m)
            if point.grade.severity != "minor":
                self._doubts.note("large disturbance", position_m)

    def _feed_series(self, rail: int, tile_scan: TileScan, recurring: list[Point]) -> list[Event]:
        scanner, finder = self._scanner, self._series[rail]
        behind = min(scanner.arrangement.behind[own] for own in scanner.arrangement.rails[rail])
        start_m = (
            -(-tile_scan.start // scanner.samples(BLOCK_M)) * BLOCK_M - behind * scanner.step_m
        )
        events = self._series_events(rail, *finder.feed(start_m, tile_scan.blows[rail], recurring))
        if tile_scan.ends_segment:
            events += self._series_events(rail, *finder.flush(self._reached_m))
        return events

    def _feed_stretches(self, rail: int, tile_scan: TileScan, levels_db: Floats) -> list[Event]:
        """Corrugation raises every wheel of a rail, so the least raised wheel speaks for them."""
        scanner, speed = self._scanner, tile_scan.cell_speeds_mps
        wheels = list(scanner.arrangement.rails[rail])
        levels = levels_db[wheels].astype(np.float32)
        usual = np.array([usual_at(self._usual_db[wheel], speed) for wheel in wheels])
        excess, bands = levels - usual, bands_per_m(scanner.step_m)
        names = (scanner.arrangement.channels[wheel].name for wheel in wheels)
        blind = bands * self._model.shortest_seen_m(names, speed)[:, None] > 1.001
        able = ~np.isnan(excess[:, :, 0].T)
        kurtosis = np.fmin.reduce(np.where(able.T, tile_scan.cell_kurtosis[wheels], np.nan))
        excess, levels = np.fmin.reduce(excess), np.fmin.reduce(levels)
        self.unjudged_m += CELL_M * np.sum(~able.any(axis=1) & ~np.isnan(levels[:, 0]))
        # Such a band holds only the resampler's images of longer waves.
        excess[unsampled_bands(tile_scan.cell_spacings_m, scanner.step_m)] = np.nan
        cells = Cells(tile_scan.first_cell, excess, levels, blind, speed, able, kurtosis)
        reached_m = math.inf if tile_scan.ends_segment else self._reached_m
        ended = self._stretches[rail].feed(cells)
        return self._stretch_events(rail, ended, reached_m, self._series[rail].undecided_from_m)

    def _load_events(
        self, rail: int, excursions: list[Excursion], points: list[Point]
    ) -> list[Event]:
        wheels = np.array(self._scanner.arrangement.rails[rail])
        events = [self._point_event(rail, point) for point in points]
        for found in excursions:
            shared = self._along(rail, found, found.grade, found.wheels_able)
            shared["channels"] = self._scanner.arrangement.names(wheels[found.wheels_felt])
            events.append(Event(**shared, kind=found.kind, score=found.sustained_share))
        return events

    def _series_events(self, rail: int, ended: list[Series], points: list[Point]) -> list[Event]:
        arrangement = self._scanner.arrangement
        events = [self._point_event(rail, point) for point in points]
        self._clusters[rail].note_series(ended)
        for series in ended:
            for wheel in arrangement.rails[rail]:
                lag_m = arrangement.behind[wheel] * self._scanner.step_m
                span_m = series.start_m + lag_m - BLOCK_M, series.stop_m + lag_m
                self.series_m[wheel].append(span_m)
            grades = [*(point.grade for point in series.points), self._grade_peak(series)]
            worst = max(grades, key=lambda own: (own.urgency, own.force_kn))
            shared = self._along(rail, series, worst, np.ones(len(arrangement.rails[rail]), bool))
            shared["peak"] = max([series.peak, *(point.peak for point in series.points)])
            score = max((float(point.found["score"]) for point in series.points), default=0.0)
            spacing_m = series.spacing_m
            events.append(Event(**shared, kind="repeating", score=score, wavelength_m=spacing_m))
        return events

    def _stretch_events(
        self, rail: int, ended: list[Stretch], reached_m: float, undecided_from_m: float
    ) -> list[Event]:
        return [
            Event(
                **self._along(rail, stretch, self._grade_peak(stretch), stretch.wheels_able),
                kind="repeating" if stretch.is_of_impacts else "corrugation",
                score=stretch.excess_db,
                wavelength_m=np.nan if stretch.is_of_impacts else stretch.wavelength_m,
                level_rms=stretch.rms,
                level_db=stretch.excess_db,
            )
            for stretch in self._clusters[rail].feed(ended, reached_m, undecided_from_m)
        ]

    def _point_event(self, rail: int, point: Point) -> Event:
        arrangement, found = self._scanner.arrangement, point.found
        wheels, scores = np.array(arrangement.rails[rail]), found["wheel_scores"]
        seen_by = wheels[scores >= min(self._seen_level, np.nanmax(scores))]
        position_m = self._direction * point.travel_m
        alone = len(seen_by) == 1
        # A defect this far above the threshold would have shown on any wheel that passed over it.
        clear = np.nanmax(scores) > _CLEAR_OVER_THRESHOLD * self._model.threshold(1)
        if alone and clear and np.count_nonzero(~np.isnan(scores)) > 1:
            self._doubts.note("one wheel alone", position_m)
        elif alone and found["only_rings"]:
            self._doubts.note("ringing", position_m)
        classifier = shipped_classifier()
        (kind,), (confidence,) = classifier.named(
            classifier.predict_proba(found["signature"][None])
        )
        return Event(
            **point.grade._asdict(),
            position_m=position_m,
            rail=arrangement.side(rail),
            kind=kind,
            kind_confidence=float(confidence),
            peak=point.peak,
            unit=SIGNAL_UNITS[self._model.quantity],
            peak_at_least=bool(found["clipped"]),
            extent_m=float(found["width"] * self._scanner.step_m),
            speed_kmh=float(found["speed_mps"] * KMH_PER_MPS),
            score=float(found["score"]),
            channels=arrangement.names(seen_by),
            blind_channels=arrangement.names(wheels[np.isnan(scores)]),
        )

    def _grade_peak(self, found: Stretch | Series) -> Grade:
        swing, limits = Swing(0, found.peak, found.peak), self._model.settings.severity
        speed_kmh = found.speed_mps * KMH_PER_MPS
        return grade(swing, self._model.quantity, limits, speed_kmh=speed_kmh, clipped=False)

    def _along(
        self, rail: int, found: Stretch | Series | Excursion, graded: Grade, wheels_able: Mask
    ) -> dict[str, Any]:
        """The columns that every event with a length fills alike."""
        arrangement = self._scanner.arrangement
        wheels = np.array(arrangement.rails[rail])
        return graded._asdict() | {
            "position_m": found.start_m if self._direction > 0 else -found.stop_m,
            "rail": arrangement.side(rail),
            "peak": found.peak,
            "unit": SIGNAL_UNITS[self._model.quantity],
            "peak_at_least": False,
            "extent_m": found.stop_m - found.start_m,
            "speed_kmh": found.speed_mps * KMH_PER_MPS,
            "channels": arrangement.names(wheels[wheels_able]),
            "blind_channels": arrangement.names(wheels[~wheels_able]),
        }


def merge_events(run_scan: RunScan, model: Model, *, direction: int) -> tuple[list[Event], Merger]:
    merger = Merger(run_scan.scanner, model, direction=direction)
    events = [event for tile_scan in run_scan.tile_scans for event in merger.feed(tile_scan)]
    return events + merger.finish(), merger
