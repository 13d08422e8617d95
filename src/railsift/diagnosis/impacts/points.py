"""Which of a rail's candidates are defects at a point, and how severe each is."""

from collections import deque
from dataclasses import dataclass
from typing import Any

import numpy as np

from railsift.core.arrays import Floats
from railsift.core.events import Rule
from railsift.core.recording import KMH_PER_MPS
from railsift.diagnosis.impacts.candidates import Candidates, able_wheels
from railsift.diagnosis.severity import Grade, Swing, grade, grade_depth
from railsift.diagnosis.shape import Depth, Depths
from railsift.diagnosis.stage import Criteria

ECHO_M, _ECHO_SHARE = 12.0, 0.03
"""Up to this far after an impact, a score under this share of its own may be its ringing."""
_FRESH_OVER_BEFORE = 1.5
"""Ringing dies away, so a swing this many times that of the metres before it is a new impact."""
_HUGE_PER_100KM = 300.0
"""A huge peak must also have a score that healthy track gives this rarely."""
_SAME_INSTANT_SCORE_SHARE = 0.1
_SAME_INSTANT_SWING_SHARE = 0.5
"""A fault in the wiring strikes the axles alike, while a bogie passes on little of an impact."""
_REMEMBERED_POINTS = 400
"""This is enough to cover a train's length, which trailing wheels pass again after a halt."""


@dataclass(frozen=True)
class Point:
    """A candidate that a rule has raised. It becomes an event unless a longer one stands for it."""

    candidate: Candidates
    curvatures: Floats
    depth: Depth
    travel_m: float
    grade: Grade
    peak: float
    raised_by: Rule
    threshold: float

    @property
    def recurs(self) -> bool:
        """Whether like impacts follow or precede it, spaced like the turns of a wheel."""
        return bool(self.candidate["recurs"])


class PointFinder:
    """Follows one rail."""

    def __init__(self, criteria: Criteria, rail: int) -> None:
        self._criteria, arrangement = criteria, criteria.arrangement
        self._behind = np.array(arrangement.behind)[list(arrangement.rails[rail])]
        wheel_counts = range(len(arrangement.channels) + 1)
        self._thresholds = np.array([*map(criteria.threshold, wheel_counts)])
        self._recent: deque[Point] = deque(maxlen=_REMEMBERED_POINTS)

    def feed(
        self, candidates: Candidates, curvatures: Floats, depths: Depths
    ) -> tuple[list[Point], list[Point]]:
        """The points in the track, and the disturbances that hit several axles at one instant."""
        criteria, thresholds = self._criteria, self._thresholds[able_wheels(candidates)]
        is_huge = candidates["peak"] > criteria.huge_peak
        # What is large but ordinary for its surroundings is left to the roughness stage.
        is_huge &= candidates["score"] > criteria.threshold_at(1, _HUGE_PER_100KM)
        is_raised = ((candidates["score"] > thresholds) | is_huge) & ~candidates["is_flat"]
        is_raised |= candidates["is_deep"]
        points, disturbances = [], []
        for row in np.flatnonzero(is_raised | candidates["past_limit"]):
            point = self._make_point(
                candidates[row], curvatures[row], depths[int(row)], float(thresholds[row])
            )
            is_certain = point.candidate["past_limit"]
            if not is_certain and self._is_simultaneous(point):
                disturbances.append(point)
            elif is_certain or not self._is_duplicate(point):
                self._recent.append(point)
                points.append(point)
        return points, disturbances

    def _make_point(
        self, candidate: Candidates, curvatures: Floats, depth: Depth, threshold: float
    ) -> Point:
        """Two defects within the radius are one event, so it takes the grade of the worse."""
        criteria, peak = self._criteria, float(candidate["peak"])
        near, wide = (Swing(*candidate[field].tolist()) for field in ("swing", "wide_swing"))
        graded, wide_graded = (
            grade(
                swing,
                criteria.quantity,
                criteria.settings.severity,
                speed_kmh=float(candidate["speed_mps"]) * KMH_PER_MPS,
                clipped=bool(candidate["clipped"]),
            )
            for swing in (near, wide)
        )
        if wide_graded.urgency > graded.urgency:
            graded, peak = wide_graded, max(wide.rise, wide.fall, peak)
        graded = grade_depth(graded, "depth_mm", depth.likely_mm, criteria.settings.severity)
        travel_m = float(candidate["index"] * criteria.step_m)
        rule = self._choose_rule(candidate, threshold)
        return Point(candidate, curvatures, depth, travel_m, graded, peak, *rule)

    def _choose_rule(self, candidate: Candidates, score_threshold: float) -> tuple[Rule, float]:
        """The first rule that raises a candidate, and that rule's threshold."""
        if float(candidate["score"]) > score_threshold:
            return "score", score_threshold
        if candidate["past_limit"]:
            return "limit", self._criteria.settings.severity.absolute(self._criteria.quantity)
        if candidate["is_deep"]:
            return "depth", self._criteria.settings.severity.depth_mm.alert
        return "size", self._criteria.huge_peak

    def _is_simultaneous(self, point: Point) -> bool:
        """Other axles on the rail saw nothing at the place, but one saw as much at that instant."""
        candidate, threshold = point.candidate, self._thresholds[1]
        scores = candidate["wheel_scores"]
        best = np.nanargmax(scores)
        others = scores[(self._behind != self._behind[best]) & ~np.isnan(scores)]
        if len(others) == 0 or others.max() >= threshold:
            return False
        least_score = max(threshold, _SAME_INSTANT_SCORE_SHARE * scores[best])
        if not candidate["at_that_instant"] > least_score:
            return False
        # Scores saturate, so what would be on the work list must be matched in size as well.
        least_swing = _SAME_INSTANT_SWING_SHARE * _half_range(candidate)
        is_alike = candidate["swing_at_that_instant"] >= least_swing
        return bool(is_alike or point.grade.severity == "minor")

    def _is_duplicate(self, point: Point) -> bool:
        """The last of a far larger event's ringing, or a place passed on both sides of a halt."""
        radius_m, candidate = self._criteria.settings.radius_m, point.candidate
        is_fresh = _half_range(candidate) > _FRESH_OVER_BEFORE * candidate["swing_before"]
        for earlier in self._recent:
            apart_m = point.travel_m - earlier.travel_m
            if abs(apart_m) > max(radius_m, ECHO_M) or point.grade.urgency > earlier.grade.urgency:
                continue
            is_faint = 0 < candidate["score"] < _ECHO_SHARE * earlier.candidate["score"]
            if abs(apart_m) <= radius_m or (0 < apart_m <= ECHO_M and is_faint and not is_fresh):
                return True
        return False


def describe_depth(depth: Depth, criteria: Criteria) -> dict[str, Any]:
    """The fields of an `Event` that tell of the rail's shape; none if that is not known."""
    if np.isnan(depth.depth_mm):
        return {}
    return {
        "depth_mm": depth.depth_mm,
        "depth_error_mm": depth.error_mm,
        "depth_at_least": depth.at_least,
        "dip_mrad": depth.dip_mrad,
        "shape_mm": tuple(depth.shape_mm[:: criteria.direction]),
        "shape_middle_m": criteria.direction * depth.centre * criteria.step_m,
    }


def _half_range(candidate: Candidates) -> float:
    _, rise, fall = candidate["swing"].tolist()
    return float(rise + fall) / 2
