"""The stateful last step: sightings in order become events, each told once."""

from collections import deque
from dataclasses import dataclass
from typing import Any

import numpy as np

from railsift.core.arrays import Floats, Mask
from railsift.core.recording import KMH_PER_MPS, SIGNAL_UNITS, Rail
from railsift.core.severity_limits import Severity
from railsift.detectors.kinds import shipped_namer
from railsift.detectors.matched.periods import BLOCK_M
from railsift.detectors.roughness import CELL_M, bands_per_m
from railsift.pipeline.candidates import Candidates, able_wheels
from railsift.pipeline.model import Model
from railsift.pipeline.repeating import Series, SeriesFinder
from railsift.pipeline.scan import Scanner, Sighting
from railsift.pipeline.severity import Swing, grade
from railsift.pipeline.stretches import Cells, Stretch, StretchFinder
from railsift.pipeline.survey import Survey
from railsift.pipeline.usual_roughness import usual_at

_SEEN_PER_100KM = 3000.0
"""A wheel saw an event if its own score there is one that healthy track gives this rarely."""
_HUGE_PER_100KM = 300.0
ECHO_M = 12.0
_ECHO_SHARE = 0.03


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
        calibration = model.calibration
        self._scanner, self._calibration = scanner, calibration
        self._model, self._direction = model, direction
        arrangement = scanner.arrangement
        self._thresholds = np.array([*map(model.threshold, range(len(arrangement.channels) + 1))])
        self._seen_level = calibration.threshold(1, _SEEN_PER_100KM)
        self._recent: list[deque[tuple[int, float]]] = [
            deque(maxlen=400) for _ in arrangement.rails
        ]
        self._finders = [StretchFinder(bands_per_m(scanner.step_m)) for _ in arrangement.rails]
        self._series = [SeriesFinder() for _ in arrangement.rails]
        known = arrangement.channels if calibration.usual_levels_db else ()
        self._usual_db = [calibration.usual_for(channel.name) for channel in known]
        self.simultaneous_m: list[float] = []
        """Where a disturbance hit several axles at one instant, and so was not in the track."""
        self.series_m: list[list[tuple[float, float]]] = [[] for _ in arrangement.channels]
        """By channel, the spans of travel whose once-a-turn blows were the rail's."""
        self.unjudged_m = 0.0
        """Rail at speeds for which the usual roughness is not known."""

    def feed(self, sighting: Sighting) -> list[Event]:
        events = []
        for rail, candidates in enumerate(sighting.candidates):
            events += self._points(rail, candidates)
            if sighting.band_levels_db is not None:
                events += self._stretches(rail, sighting, sighting.band_levels_db)
                events += self._repeating(rail, sighting)
        return events

    def finish(self) -> list[Event]:
        finders = enumerate(self._finders)
        return [self._stretch(rail, found) for rail, f in finders for found in f.finish()]

    def _points(self, rail: int, candidates: Candidates) -> list[Event]:
        raised = candidates["score"] > self._thresholds[able_wheels(candidates)]
        huge = candidates["peak"] > self._calibration.huge_peak
        if self._usual_db:  # Large but ordinary for its surroundings is a stretch, told apart.
            huge &= candidates["score"] > self._calibration.threshold(1, _HUGE_PER_100KM)
        past_limit = candidates["past_limit"]
        raised |= huge | past_limit
        events = []
        for found, certain in zip(candidates[raised], past_limit[raised], strict=True):
            if not certain and self._is_simultaneous(rail, found):
                self.simultaneous_m.append(self._position_m(found))
            elif certain or not self._is_repeat(rail, found):
                self._recent[rail].append((found["index"], found["score"]))
                events.append(self._point(rail, found))
                if self._usual_db:
                    travel_m = float(found["index"] * self._scanner.step_m)
                    self._series[rail].note_event(travel_m, found["score"], found["speed_mps"])
        return events

    def _is_simultaneous(self, rail: int, found: Candidates) -> bool:
        """Other axles on the rail saw nothing at the place, but one saw as much at that instant."""
        scores, arrangement = found["wheel_scores"], self._scanner.arrangement
        behind = np.array(arrangement.behind)[list(arrangement.rails[rail])]
        best = np.nanargmax(scores)
        others = scores[(behind != behind[best]) & ~np.isnan(scores)]
        alone = len(others) > 0 and others.max() < self._thresholds[1]
        return bool(
            alone and found["at_that_instant"] > max(self._thresholds[1], scores[best] / 10)
        )

    def _is_repeat(self, rail: int, found: Candidates) -> bool:
        """The last of a far larger event's ringing, or a place passed on both sides of a halt."""
        scanner = self._scanner
        radius, echo = scanner.samples(scanner.settings.radius_m), scanner.samples(ECHO_M)
        return any(
            abs(found["index"] - index) <= radius
            or (0 < found["index"] - index <= echo and 0 < found["score"] < _ECHO_SHARE * score)
            for index, score in self._recent[rail]
            if abs(found["index"] - index) <= max(radius, echo)
        )

    def _position_m(self, found: Candidates) -> float:
        return float(self._direction * found["index"] * self._scanner.step_m)

    def _point(self, rail: int, found: Candidates) -> Event:
        arrangement, scores = self._scanner.arrangement, found["wheel_scores"]
        wheels = np.array(arrangement.rails[rail])
        namer = shipped_namer()
        (kind,), (confidence,) = namer.named(namer.chances(found["signature"][None]))
        swing = Swing(*found["swing"].tolist())
        return Event(
            **self._graded(swing, float(found["speed_mps"]), clipped=bool(found["clipped"])),
            position_m=self._position_m(found),
            rail=arrangement.side(rail),
            kind=kind,
            kind_confidence=float(confidence),
            peak=float(found["peak"]),
            unit=SIGNAL_UNITS[self._model.quantity],
            peak_at_least=bool(found["clipped"]),
            extent_m=float(found["width"] * self._scanner.step_m),
            speed_kmh=float(found["speed_mps"] * KMH_PER_MPS),
            score=float(found["score"]),
            channels=arrangement.names(wheels[scores >= min(self._seen_level, np.nanmax(scores))]),
            blind_channels=arrangement.names(wheels[np.isnan(scores)]),
        )

    def _graded(self, swing: Swing, speed_mps: float, *, clipped: bool) -> dict[str, Any]:
        quantity, limits = self._model.quantity, self._model.settings.severity
        speed_kmh = speed_mps * KMH_PER_MPS
        return grade(swing, quantity, limits, speed_kmh=speed_kmh, clipped=clipped)._asdict()

    def _stretches(self, rail: int, sighting: Sighting, levels_db: Floats) -> list[Event]:
        """A rough rail raises every wheel on it, so the least raised wheel speaks for them."""
        wheels, speed = list(self._scanner.arrangement.rails[rail]), sighting.cell_speeds_mps
        levels = levels_db[wheels].astype(np.float32)
        usual = np.array([usual_at(self._usual_db[wheel], speed) for wheel in wheels])
        excess, bands = levels - usual, bands_per_m(self._scanner.step_m)
        names = (self._scanner.arrangement.channels[wheel].name for wheel in wheels)
        blind = bands * self._model.shortest_seen_m(names, speed)[:, None] > 1.001
        able = ~np.isnan(excess[:, :, 0].T)
        excess, levels = np.fmin.reduce(excess), np.fmin.reduce(levels)
        self.unjudged_m += CELL_M * np.sum(~able.any(axis=1) & ~np.isnan(levels[:, 0]))
        cells = Cells(sighting.first_cell, excess, levels, blind, speed, able)
        found = self._finders[rail].feed(cells)
        return [self._stretch(rail, stretch) for stretch in found]

    def _stretch(self, rail: int, stretch: Stretch) -> Event:
        return Event(
            **self._along(rail, stretch, stretch.wheels_able),
            kind="corrugation",
            score=stretch.excess_db,
            wavelength_m=stretch.wavelength_m,
            level_rms=stretch.rms,
            level_db=stretch.excess_db,
        )

    def _repeating(self, rail: int, sighting: Sighting) -> list[Event]:
        scanner, events = self._scanner, []
        wheels = list(scanner.arrangement.rails[rail])
        behind_m = min(scanner.arrangement.behind[wheel] for wheel in wheels) * scanner.step_m
        start_m = -(-sighting.start // scanner.samples(BLOCK_M)) * BLOCK_M - behind_m
        for series in self._series[rail].feed(start_m, sighting.blows[wheels]):
            for wheel in wheels:
                lag_m = scanner.arrangement.behind[wheel] * scanner.step_m
                self.series_m[wheel].append((series.start_m + lag_m, series.stop_m + lag_m))
            shared = self._along(rail, series, np.ones(len(wheels), bool))
            score, spacing_m = float(series.score), series.spacing_m
            events.append(Event(**shared, kind="repeating", score=score, wavelength_m=spacing_m))
        return events

    def _along(self, rail: int, found: Stretch | Series, wheels_able: Mask) -> dict[str, Any]:
        """The columns that every event with a length fills alike."""
        arrangement, speed_mps = self._scanner.arrangement, float(found.speed_mps)
        wheels = np.array(arrangement.rails[rail])
        return self._graded(Swing(0, found.peak, found.peak), speed_mps, clipped=False) | {
            "position_m": found.start_m if self._direction > 0 else -found.stop_m,
            "rail": arrangement.side(rail),
            "peak": found.peak,
            "unit": SIGNAL_UNITS[self._model.quantity],
            "peak_at_least": False,
            "extent_m": found.stop_m - found.start_m,
            "speed_kmh": speed_mps * KMH_PER_MPS,
            "channels": arrangement.names(wheels[wheels_able]),
            "blind_channels": arrangement.names(wheels[~wheels_able]),
        }


def merged(done: Survey, model: Model, *, direction: int) -> tuple[list[Event], Merger]:
    merger = Merger(done.scanner, model, direction=direction)
    events = [event for sighting in done.sightings for event in merger.feed(sighting)]
    return events + merger.finish(), merger
