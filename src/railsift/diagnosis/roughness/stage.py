"""The roughness stage: from the rail's own level to corrugation and clusters of impacts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from railsift.core.arrays import Floats
from railsift.core.events import Event
from railsift.diagnosis import shape
from railsift.diagnosis.impacts.doubts import Cause, EventDoubts
from railsift.diagnosis.impacts.points import Point
from railsift.diagnosis.roughness.cells import Cells, combine_wheels
from railsift.diagnosis.roughness.clusters import ClusterFilter, series_settled_m
from railsift.diagnosis.roughness.crests import CrestFilter
from railsift.diagnosis.roughness.margins import LONG_M, MarginJudge
from railsift.diagnosis.roughness.origin import FrequencyMemory, Origin
from railsift.diagnosis.roughness.stretches import Stretch, StretchFinder
from railsift.diagnosis.severity import grade_depth
from railsift.diagnosis.shape.roughness import CELL_M, SPARE_CELLS, WheelBands
from railsift.diagnosis.shape.wheel_depth import LIFT_MPS2
from railsift.diagnosis.stage import AlignedTile, Criteria
from railsift.dsp.missing import median_of_known

REACH_M = shape.REACH_M[0] + SPARE_CELLS * CELL_M, shape.REACH_M[1] + SPARE_CELLS * CELL_M

_LONGEST_BAND = int(np.argmax(shape.WAVELENGTHS_M < LONG_M))
_DOUBTS: dict[Origin, Cause] = {
    Origin.LIKELY_RAIL: "wave at one speed",
    Origin.LIKELY_VEHICLE: "lasting ringing",
}
_TONE_ERROR = 0.2
"""A single frequency meets detail of the response that averages out over a defect's many."""
_BLIND_ERROR = 0.3
"""The standard error that is allowed for in a lower bound beyond the sensor's band."""
_LIFTING_SHARE = 0.7
"""Of `LIFT_MPS2`. A wave's troughs reach it first, and the sensor's filter hides some of them."""


@dataclass(frozen=True)
class RoughnessScan:
    """It covers the cells that start in the core."""

    rails: tuple[Cells, ...]
    signal_db: Floats
    """By channel and band, the median level of the signal in its own unit."""


def scan_roughness(aligned: AlignedTile, bands: Sequence[Sequence[WheelBands]]) -> RoughnessScan:
    """`bands` has the wheels of each rail."""
    first = shape.core_cells(aligned)[0]
    signal_db = np.empty((len(aligned.score), len(shape.WAVELENGTHS_M)), np.float32)
    for wheels, rail in zip(aligned.rails, bands, strict=True):
        for wheel, own in zip(wheels, rail, strict=True):
            power = median_of_known((own.power * own.to_signal)[::4].T, axis=1)
            signal_db[wheel] = 10 * np.log10(power + 1e-20)
    rails = zip(bands, aligned.rails, strict=True)
    return RoughnessScan(
        tuple(combine_wheels(rail, aligned.recorded, wheels, first) for rail, wheels in rails),
        signal_db,
    )


class RoughnessTracker:
    """Follows one rail. Each call gives the certain events, and the points outside them."""

    def __init__(self, criteria: Criteria, rail: int, doubts: EventDoubts) -> None:
        self._criteria, self._rail, self._doubts = criteria, rail, doubts
        self._sensing = shape.Sensing(criteria.quantity, criteria.settings.vehicle.unsprung_kg)
        self._judge, self._finder, self._clusters = MarginJudge(), StretchFinder(), ClusterFilter()
        self._crests = CrestFilter(subtracts_repeats=criteria.detector.subtracts_repeats)
        self._frequencies = FrequencyMemory()
        self.unsearched_m = 0.0
        """The rail that was assessed, but sampled too coarsely to show any corrugation."""

    def note_impacts(self, points: list[Point], series: list[Event]) -> None:
        """Impacts raise the band levels too, and must not be reported again as a stretch."""
        self._clusters.note_points(points)
        for event in series:
            ends_m = (self._criteria.direction * end for end in (event.position_m, event.end_m))
            start_m, stop_m = sorted(ends_m)
            self._clusters.note_series(start_m, stop_m)
            self._crests.note_stretch(start_m, stop_m, event.severity)

    def feed(
        self, scan: RoughnessScan, points: list[Point], *, reached_m: float, undecided_from_m: float
    ) -> tuple[list[Event], list[Point]]:
        """`reached_m` is infinite at a halt. A series may yet start at `undecided_from_m`."""
        cells = scan.rails[self._rail]
        is_coarse = np.isnan(cells.power[:, _LONGEST_BAND]) & cells.wheels_able.any(axis=1)
        self.unsearched_m += CELL_M * int(np.count_nonzero(is_coarse))
        margins = self._judge.feed(cells)
        self._crests.note_waves(cells.first + np.flatnonzero(margins.wave_db.max(axis=1) > 0))
        ended = self._finder.feed(cells, margins, ends_segment=math.isinf(reached_m))
        return self._release(ended, points, reached_m, undecided_from_m)

    def finish(self, points: list[Point]) -> tuple[list[Event], list[Point]]:
        return self._release(self._finder.finish(), points, math.inf, math.inf)

    def _release(
        self, ended: list[Stretch], points: list[Point], reached_m: float, undecided_from_m: float
    ) -> tuple[list[Event], list[Point]]:
        ended = [*map(self._revise_origin, ended)]
        for stretch in ended:
            if cause := _DOUBTS.get(stretch.origin):
                self._doubts.note(cause, self._make_event(stretch).position_m)
        ended = [stretch for stretch in ended if stretch.origin is not Origin.LIKELY_VEHICLE]
        for stretch in ended:
            if not stretch.is_of_impacts:
                severity = self._make_event(stretch).severity
                self._crests.note_stretch(stretch.start_m, stretch.stop_m, severity)
        settled_m = math.inf
        if math.isfinite(reached_m):
            settled_m = min(self._finder.settled_m, series_settled_m(reached_m, undecided_from_m))
        stretches = self._clusters.feed(ended, reached_m, undecided_from_m)
        return [*map(self._make_event, stretches)], self._crests.feed(points, settled_m)

    def _revise_origin(self, stretch: Stretch) -> Stretch:
        wave = stretch.wavelength_m, stretch.speed_mps, stretch.depth_mm
        return replace(stretch, origin=self._frequencies.revise(stretch.origin, *wave))

    def _make_event(self, stretch: Stretch) -> Event:
        criteria, is_cluster = self._criteria, stretch.is_of_impacts
        graded = criteria.grade_peak(stretch.peak, stretch.speed_mps)
        waves = {} if is_cluster else self._describe_waves(stretch)
        if not is_cluster:
            graded = grade_depth(
                graded, "corrugation_mm", stretch.depth_mm, criteria.settings.severity
            )
        return criteria.make_event(
            self._rail,
            (stretch.start_m, stretch.stop_m),
            graded,
            speed_mps=stretch.speed_mps,
            wheels_able=stretch.wheels_able,
            kind="repeating" if is_cluster else "corrugation",
            peak=stretch.peak,
            peak_at_least=stretch.clipped,
            score=stretch.score_db,
            level_rms=stretch.rms,
            level_db=stretch.level_db,
            raised_by="cluster" if is_cluster else "roughness",
            threshold=stretch.threshold_db,
            **waves,
        )

    def _describe_waves(self, stretch: Stretch) -> dict[str, Any]:
        """The depth is a lower bound if the sensor is blind or clips, or if the wheel lifts off."""
        if math.isnan(stretch.depth_mm):
            return {"wavelength_m": stretch.wavelength_m}
        is_blind = math.isnan(stretch.error)
        lifts = 2**0.5 * stretch.rms * self._sensing.to_mps2 > _LIFTING_SHARE * LIFT_MPS2
        at_least = is_blind or lifts or stretch.clipped
        error = math.hypot(_BLIND_ERROR, self._sensing.scale_error) if is_blind else stretch.error
        # The depth is uncertain by the factor exp(spread) either way.
        spread = 1.96 * math.hypot(error, _TONE_ERROR)
        return {
            "wavelength_m": stretch.wavelength_m,
            "depth_mm": stretch.depth_mm * math.exp(-spread * at_least),
            "depth_error_mm": math.nan if at_least else math.sinh(spread) * stretch.depth_mm,
            "depth_at_least": at_least,
        }
