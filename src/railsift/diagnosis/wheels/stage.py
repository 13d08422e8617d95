"""The wheels stage: from the synchronous averages to wheel findings, and to series in the rail."""

from dataclasses import dataclass

import numpy as np

from railsift.core.arrays import Floats
from railsift.core.events import Event
from railsift.core.findings import Finding
from railsift.core.recording import SIGNAL_UNITS
from railsift.diagnosis.impacts.points import Point
from railsift.diagnosis.stage import AlignedTile, Criteria, add_averaging_reach
from railsift.diagnosis.wheels.findings import WheelEvidence, diagnose_wheel, gather_evidence
from railsift.diagnosis.wheels.periodic_impacts import (
    core_blocks,
    may_be_the_rail,
    measure_periodic_impacts,
)
from railsift.diagnosis.wheels.repeating import Series, SeriesFinder
from railsift.preprocess.periodic.periods import BLOCK_M

REACH_M = add_averaging_reach((BLOCK_M, 0.0))

_REMEMBERED_STRETCHES = 400


@dataclass(frozen=True)
class WheelScan:
    """It covers the blocks that start in the core."""

    blocks: range
    """Their numbers on the run: block `n` starts when the leading axle is at `n * BLOCK_M`."""
    evidence: tuple[WheelEvidence, ...]
    """For each channel."""
    periodic_impacts: tuple[Floats, ...]
    """For each rail, the rows of `measure_periodic_impacts`."""


def scan_wheels(aligned: AlignedTile) -> WheelScan:
    tile, impacts = aligned.tile, []
    evidence: dict[int, WheelEvidence] = {}
    for wheels in aligned.rails:
        turns = [aligned.turns[wheel] for wheel in wheels]
        subtracted = [aligned.recorded.values[w] - aligned.track.values[w] for w in wheels]
        impacts.append(measure_periodic_impacts(turns, subtracted, tile))
        unsure = may_be_the_rail(turns, impacts[-1], tile)
        evidence |= {w: gather_evidence(aligned.turns[w], unsure, tile) for w in wheels}
    by_channel = tuple(evidence[wheel] for wheel in sorted(evidence))
    return WheelScan(core_blocks(tile)[0], by_channel, tuple(impacts))


class WheelTracker:
    """Adds up the evidence on every wheel, less the impacts that turn out to be the rail's."""

    def __init__(self, criteria: Criteria) -> None:
        self._criteria = criteria
        self._evidence: dict[int, WheelEvidence] = {}
        self._series_m: list[tuple[int, float, float]] = []
        """The wheel, start and stop of each series that may reach into blocks still to come."""
        self._corrugation: list[tuple[int, float, float]] = []
        """The rail, wavelength and length of the longest stretches of corrugation."""

    def feed(self, scan: WheelScan) -> None:
        for wheel, evidence in enumerate(scan.evidence):
            earlier = self._evidence.get(wheel)
            self._evidence[wheel] = earlier + evidence if earlier else evidence
        for wheel, start_m, stop_m in self._series_m:
            self._evidence[wheel] = self._evidence[wheel].without(start_m, stop_m)
        self._series_m = [span for span in self._series_m if span[2] >= scan.blocks.stop * BLOCK_M]

    def acquit(self, rail: int, series: Series) -> None:
        """Clear the wheels of a rail of the impacts that belong to a series in that rail."""
        arrangement = self._criteria.arrangement
        for wheel in arrangement.rails[rail]:
            lag_m = arrangement.behind[wheel] * self._criteria.step_m
            start_m, stop_m = series.start_m + lag_m - BLOCK_M, series.stop_m + lag_m
            self._evidence[wheel] = self._evidence[wheel].without(start_m, stop_m)
            self._series_m.append((wheel, start_m, stop_m))

    def note_corrugation(self, rail: int, events: list[Event]) -> None:
        """Long corrugation leaves a lasting line in a wheel's spectrum, as polygonal wear does."""
        found = [(rail, e.wavelength_m, e.extent_m) for e in events if e.kind == "corrugation"]
        if found:
            self._corrugation = sorted(self._corrugation + found, key=lambda row: row[2])
            del self._corrugation[:-_REMEMBERED_STRETCHES]

    def shows_flat(self, wheel: int) -> bool:
        return wheel in self._evidence and self._evidence[wheel].shows_flat

    def diagnose(self, wheel: int) -> list[Finding]:
        """The findings on one wheel, from all the track so far."""
        if wheel not in self._evidence:
            return []
        criteria = self._criteria
        name, unit = criteria.arrangement.channels[wheel].name, SIGNAL_UNITS[criteria.quantity]
        rails = criteria.arrangement.rails
        corrugation = [row[1:] for row in self._corrugation if wheel in rails[row[0]]]
        return diagnose_wheel(name, self._evidence[wheel], unit, criteria.direction, corrugation)


class SeriesTracker:
    """Follows one rail. Each call gives the series that have ended, and the points outside them."""

    def __init__(self, criteria: Criteria, rail: int, wheels: WheelTracker) -> None:
        self._criteria, self._rail, self._wheels = criteria, rail, wheels
        self._finder, arrangement = SeriesFinder(), criteria.arrangement
        foremost = min(arrangement.behind[wheel] for wheel in arrangement.rails[rail])
        self._behind_m = foremost * criteria.step_m

    @property
    def undecided_from_m(self) -> float:
        """Where the impacts began that may yet turn out to be a series."""
        return self._finder.undecided_from_m

    def feed(
        self, scan: WheelScan, recurring: list[Point], reached_m: float, *, ends_segment: bool
    ) -> tuple[list[Event], list[Point]]:
        start_m = scan.blocks.start * BLOCK_M - self._behind_m
        ended, points = self._finder.feed(start_m, scan.periodic_impacts[self._rail], recurring)
        events = [*map(self._conclude, ended)]
        if not ends_segment:
            return events, points
        last_events, last_points = self.flush(reached_m)
        return events + last_events, points + last_points

    def flush(self, reached_m: float) -> tuple[list[Event], list[Point]]:
        """All that is known by a halt or by the end of the run."""
        ended, points = self._finder.flush(reached_m)
        return [*map(self._conclude, ended)], points

    def _conclude(self, series: Series) -> Event:
        """Acquit the wheels, and make an event as bad as the worst impact in the series."""
        criteria, points = self._criteria, series.points
        self._wheels.acquit(self._rail, series)
        grades = [*(p.grade for p in points), criteria.grade_peak(series.peak, series.speed_mps)]
        return criteria.make_event(
            self._rail,
            (series.start_m, series.stop_m),
            max(grades, key=lambda graded: (graded.urgency, graded.force_kn)),
            speed_mps=series.speed_mps,
            wheels_able=np.ones(len(criteria.arrangement.rails[self._rail]), bool),
            kind="repeating",
            peak=max([series.peak, *(point.peak for point in points)]),
            score=max((float(point.candidate["score"]) for point in points), default=0.0),
            wavelength_m=series.spacing_m,
            raised_by="series",
            threshold=np.nan,
        )
