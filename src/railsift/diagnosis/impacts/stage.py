"""The impacts stage: from a detector's score to candidates, then points, then events."""

from dataclasses import dataclass

import numpy as np

from railsift.core.arrays import Floats
from railsift.core.events import Event
from railsift.diagnosis import kinds
from railsift.diagnosis.impacts import patterns
from railsift.diagnosis.impacts.candidates import Candidates, find_candidates
from railsift.diagnosis.impacts.doubts import EventDoubts
from railsift.diagnosis.impacts.points import Point, PointFinder, describe_depth
from railsift.diagnosis.shape import Depths, WheelShape
from railsift.diagnosis.stage import AlignedTile, Criteria, add_averaging_reach
from railsift.dsp import peaks

REACH_M = add_averaging_reach((patterns.REACH_M, patterns.REACH_M))

_SEEN_PER_100KM = 3000.0
"""A wheel saw an event if its own score there is one that healthy track gives this rarely."""
_CLEAR_OVER_THRESHOLD = 3.0
"""A defect this far above the threshold would have shown on any wheel that passed over it."""


@dataclass(frozen=True)
class ImpactScan:
    candidates: tuple[Candidates, ...]
    """For each rail."""
    wheel_maxima: Floats
    """Rows of grid sample and score, for the local maxima of each wheel on its own."""


def scan_impacts(aligned: AlignedTile, shapes: list[list[WheelShape]]) -> ImpactScan:
    """`shapes` has the wheels of each rail."""
    tile, radius = aligned.tile, aligned.setup.samples(aligned.setup.settings.radius_m)
    maxima = []
    for score in aligned.score:
        places = peaks.local_maxima(score, tile.core.start, tile.core.stop, radius)
        maxima.append(np.column_stack([places + tile.signal.start, score[places]]))
    candidates = tuple(
        find_candidates(aligned, *rail) for rail in zip(aligned.rails, shapes, strict=True)
    )
    return ImpactScan(candidates, np.concatenate(maxima).astype(np.float32))


class ImpactTracker:
    """Follows one rail. It notes in `doubts` where the vehicle may have been the cause."""

    def __init__(self, criteria: Criteria, rail: int, doubts: EventDoubts) -> None:
        self._criteria, self._rail, self._doubts = criteria, rail, doubts
        self._finder = PointFinder(criteria, rail)
        self._seen_score = criteria.threshold_at(1, _SEEN_PER_100KM)
        self._clear_score = _CLEAR_OVER_THRESHOLD * criteria.threshold(1)

    def feed(self, scan: ImpactScan, curvatures: Floats, depths: Depths) -> list[Point]:
        """The points in the track. The last two have a row for each of this rail's candidates."""
        points, disturbances = self._finder.feed(scan.candidates[self._rail], curvatures, depths)
        for point in disturbances:
            position_m = self._criteria.direction * point.travel_m
            self._doubts.simultaneous_m.append(position_m)
            if point.grade.severity != "minor":
                self._doubts.note("large disturbance", position_m)
        return points

    def make_event(self, point: Point) -> Event:
        """The event of a point that no longer event stands for."""
        criteria, candidate = self._criteria, point.candidate
        scores = candidate["wheel_scores"]
        able, best_score = ~np.isnan(scores), np.nanmax(scores)
        showing = scores >= min(self._seen_score, best_score)
        if showing.sum() == 1:
            if best_score > self._clear_score and able.sum() > 1:
                self._doubts.note("one wheel alone", criteria.direction * point.travel_m)
            elif candidate["only_rings"]:
                self._doubts.note("ringing", criteria.direction * point.travel_m)
        return criteria.make_event(
            self._rail,
            (point.travel_m, point.travel_m),
            point.grade,
            speed_mps=candidate["speed_mps"],
            wheels_able=able,
            wheels_showing=showing,
            **kinds.name_kind(point.curvatures, float(candidate["speed_mps"]), criteria.quantity),
            peak=point.peak,
            peak_at_least=bool(candidate["clipped"]),
            extent_m=float(candidate["width"] * criteria.step_m),
            score=float(candidate["score"]),
            raised_by=point.raised_by,
            threshold=point.threshold,
            **describe_depth(point.depth, criteria),
        )
