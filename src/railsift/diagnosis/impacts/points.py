"""Which of a rail's candidates are events at a point, and how severe each is."""

from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from railsift.core.recording import KMH_PER_MPS
from railsift.diagnosis.impacts.candidates import Candidates, able_wheels
from railsift.diagnosis.severity import Grade, Swing, grade
from railsift.pipeline.model import Model
from railsift.pipeline.scan import Scanner

ECHO_M = 12.0
_ECHO_SHARE = 0.03
_FRESH_OVER_BEFORE = 1.5
"""Ringing dies away, so a swing this many times that of the metres before it is a new impact."""
_HUGE_PER_100KM = 300.0
_SAME_INSTANT_SCORE_SHARE = 0.1
_SAME_INSTANT_SWING_SHARE = 0.5
"""A fault in the wiring strikes the axles alike, while a bogie passes on little of an impact."""
_REMEMBERED_POINTS = 400


@dataclass(frozen=True)
class Point:
    """A candidate that was raised, with its grade."""

    found: Candidates
    travel_m: float
    grade: Grade
    peak: float


class PointFinder:
    """Follows one rail."""

    def __init__(self, scanner: Scanner, model: Model, rail: int) -> None:
        self._scanner, self._model = scanner, model
        arrangement = scanner.arrangement
        self._behind = np.array(arrangement.behind)[list(arrangement.rails[rail])]
        self._thresholds = np.array([*map(model.threshold, range(len(arrangement.channels) + 1))])
        self._recent: deque[Point] = deque(maxlen=_REMEMBERED_POINTS)

    def feed(self, candidates: Candidates) -> tuple[list[Point], list[Point]]:
        """The points in the track, and the disturbances that hit several axles at one instant."""
        calibration = self._model.calibration
        raised = candidates["score"] > self._thresholds[able_wheels(candidates)]
        huge = candidates["peak"] > calibration.huge_peak
        if calibration.usual_levels_db:  # Large but ordinary for its surroundings is a stretch.
            huge &= candidates["score"] > calibration.threshold(1, _HUGE_PER_100KM)
        points, disturbances = [], []
        for found in candidates[raised | huge | candidates["past_limit"]]:
            point, certain = self._grade_point(found), found["past_limit"]
            if not certain and self._is_simultaneous(point):
                disturbances.append(point)
            elif certain or not self._is_repeat(point):
                self._recent.append(point)
                points.append(point)
        return points, disturbances

    def _grade_point(self, found: Candidates) -> Point:
        """Two defects within the radius are one event, so it takes the grade of the worse."""
        own, wide = (Swing(*found[field].tolist()) for field in ("swing", "wide_swing"))
        own_grade, wide_grade = (
            grade(
                swing,
                self._model.quantity,
                self._model.settings.severity,
                speed_kmh=float(found["speed_mps"]) * KMH_PER_MPS,
                clipped=bool(found["clipped"]),
            )
            for swing in (own, wide)
        )
        travel_m = float(found["index"] * self._scanner.step_m)
        point = Point(found, travel_m, own_grade, float(found["peak"]))
        if wide_grade.urgency > own_grade.urgency:
            return replace(point, grade=wide_grade, peak=max(wide.rise, wide.fall, point.peak))
        return point

    def _is_simultaneous(self, point: Point) -> bool:
        """Other axles on the rail saw nothing at the place, but one saw as much at that instant."""
        found, threshold = point.found, self._thresholds[1]
        scores = found["wheel_scores"]
        best = np.nanargmax(scores)
        others = scores[(self._behind != self._behind[best]) & ~np.isnan(scores)]
        if len(others) == 0 or others.max() >= threshold:
            return False
        if not found["at_that_instant"] > max(threshold, _SAME_INSTANT_SCORE_SHARE * scores[best]):
            return False
        # Scores saturate, so what would be on the work list must be matched in size as well.
        alike = found["swing_at_that_instant"] >= _SAME_INSTANT_SWING_SHARE * _half_range(found)
        return bool(alike or point.grade.severity == "minor")

    def _is_repeat(self, point: Point) -> bool:
        """The last of a far larger event's ringing, or a place passed on both sides of a halt."""
        radius_m, score = self._scanner.settings.radius_m, point.found["score"]
        fresh = _half_range(point.found) > _FRESH_OVER_BEFORE * point.found["swing_before"]
        for earlier in self._recent:
            apart_m = point.travel_m - earlier.travel_m
            if abs(apart_m) > max(radius_m, ECHO_M) or point.grade.urgency > earlier.grade.urgency:
                continue
            faint = 0 < score < _ECHO_SHARE * earlier.found["score"]
            if abs(apart_m) <= radius_m or (0 < apart_m <= ECHO_M and faint and not fresh):
                return True
        return False


def _half_range(found: Candidates) -> float:
    _, rise, fall = found["swing"].tolist()
    return float(rise + fall) / 2
