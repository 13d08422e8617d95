"""The roughness stage: from band levels along the track to corrugation and clusters of impacts."""

import math
from dataclasses import dataclass

import numpy as np

from railsift.core.arrays import Floats
from railsift.core.events import Event
from railsift.diagnosis.impacts.points import Point
from railsift.diagnosis.roughness import levels
from railsift.diagnosis.roughness.baseline import shortest_seen_m, usual_at
from railsift.diagnosis.roughness.clusters import ClusterFilter, series_settled_m
from railsift.diagnosis.roughness.crests import CrestFilter
from railsift.diagnosis.roughness.levels import CELL_M, bands_per_m, unsampled_bands
from railsift.diagnosis.roughness.stretches import Cells, Stretch, StretchFinder
from railsift.diagnosis.stage import AlignedTile, Criteria

REACH_M = (levels.REACH_M, levels.REACH_M)


@dataclass(frozen=True)
class RoughnessScan:
    """It covers the cells whose centres lie in the core. Cell `n` is centred on `n * CELL_M`."""

    first_cell: int
    levels_db: Floats
    """By channel, cell and band; NaN near masked track."""
    kurtosis: Floats
    """By channel and cell."""
    speeds_mps: Floats
    spacings_m: Floats
    """How far apart the recorded samples lay in each cell."""


def scan_roughness(aligned: AlignedTile) -> RoughnessScan:
    tile, recorded, size = aligned.tile, aligned.recorded, aligned.setup.samples(CELL_M)
    first, stop = -(-tile.start // size), -(-tile.stop // size)
    centres = np.arange(first, stop) * size - recorded.start
    return RoughnessScan(
        first,
        levels.band_levels_db(recorded, first, stop),
        levels.slope_kurtosis(recorded, first, stop),
        recorded.speed_mps[centres],
        recorded.spacing_m[centres],
    )


class RoughnessTracker:
    """Follows one rail. Each call gives the certain events, and the points outside them."""

    def __init__(self, criteria: Criteria, rail: int) -> None:
        self._criteria, self._rail = criteria, rail
        self._wheels, self._bands = (
            list(criteria.arrangement.rails[rail]),
            bands_per_m(criteria.step_m),
        )
        self._finder = StretchFinder(self._bands)
        self._clusters, self._crests = ClusterFilter(), CrestFilter()
        self.unjudged_m = 0.0
        """The rail that was run at speeds for which the baseline spectrum is not known."""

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
        if not self._criteria.baselines_db:
            self.unjudged_m += CELL_M * np.isfinite(scan.levels_db[self._wheels, :, 0]).any(0).sum()
            return [], points
        ended = self._finder.feed(self._compare_with_baseline(scan))
        return self._release(ended, points, reached_m, undecided_from_m)

    def finish(self, points: list[Point]) -> tuple[list[Event], list[Point]]:
        return self._release(self._finder.finish(), points, math.inf, math.inf)

    def _release(
        self, ended: list[Stretch], points: list[Point], reached_m: float, undecided_from_m: float
    ) -> tuple[list[Event], list[Point]]:
        for stretch in ended:
            if not stretch.is_of_impacts:
                graded = self._criteria.grade_peak(stretch.peak, stretch.speed_mps)
                self._crests.note_stretch(stretch.start_m, stretch.stop_m, graded.severity)
        settled_m = math.inf
        if math.isfinite(reached_m):
            settled_m = min(self._finder.settled_m, series_settled_m(reached_m, undecided_from_m))
        stretches = self._clusters.feed(ended, reached_m, undecided_from_m)
        return [*map(self._make_event, stretches)], self._crests.feed(points, settled_m)

    def _compare_with_baseline(self, scan: RoughnessScan) -> Cells:
        """Corrugation raises the level on every wheel of a rail, so take the lowest of them: one
        noisy wheel then cannot raise a stretch."""
        speeds_mps, levels_db = scan.speeds_mps, scan.levels_db[self._wheels].astype(np.float32)
        tables = (self._criteria.baselines_db[wheel] for wheel in self._wheels)
        baselines_db = np.array([usual_at(table, speeds_mps) for table in tables])
        excess_db = levels_db - baselines_db
        able = ~np.isnan(excess_db[:, :, 0])
        kurtosis = np.fmin.reduce(np.where(able, scan.kurtosis[self._wheels], np.nan))
        excess_db, levels_db = np.fmin.reduce(excess_db), np.fmin.reduce(levels_db)
        self.unjudged_m += CELL_M * np.sum(~able.any(axis=0) & ~np.isnan(levels_db[:, 0]))
        # A band past the recording's own rate holds only the resampler's images of longer waves.
        excess_db[unsampled_bands(scan.spacings_m, self._criteria.step_m)] = np.nan
        # The small allowance keeps the band that lies exactly on the limit.
        blind = self._bands * self._shortest_seen_m(baselines_db, speeds_mps)[:, None] > 1.001
        return Cells(scan.first_cell, excess_db, levels_db, blind, speeds_mps, able.T, kurtosis)

    def _shortest_seen_m(self, baselines_db: Floats, speeds_mps: Floats) -> Floats:
        """Below this wavelength the sensors may show only noise and ringing; zero if unknown.

        It errs on the long side, since it only makes the search for corrugation more cautious.
        """
        if bandwidth_hz := self._criteria.settings.bandwidth_hz:
            return np.nan_to_num(speeds_mps / bandwidth_hz)
        if self._criteria.quantity != "force":
            return np.zeros(len(speeds_mps))
        by_wheel = [shortest_seen_m(baseline_db, self._bands) for baseline_db in baselines_db]
        return np.asarray(np.min(by_wheel, axis=0))

    def _make_event(self, stretch: Stretch) -> Event:
        is_cluster = stretch.is_of_impacts
        return self._criteria.make_event(
            self._rail,
            (stretch.start_m, stretch.stop_m),
            self._criteria.grade_peak(stretch.peak, stretch.speed_mps),
            speed_mps=stretch.speed_mps,
            wheels_able=stretch.wheels_able,
            kind="repeating" if is_cluster else "corrugation",
            peak=stretch.peak,
            score=stretch.excess_db,
            wavelength_m=np.nan if is_cluster else stretch.wavelength_m,
            level_rms=stretch.rms,
            level_db=stretch.excess_db,
            raised_by="cluster" if is_cluster else "roughness",
            threshold=stretch.threshold_db,
        )
