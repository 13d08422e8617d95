"""The map from the distance that a run travelled to positions on the line."""

import json
from dataclasses import dataclass, replace

import numpy as np

from railsift.core.arrays import Floats, Mask
from railsift.core.recording import OTHER_RAIL

_SAME_SCALE = 0.015
"""A piece whose slope differs from the median by more than this holds a slip or a jump."""


@dataclass(frozen=True)
class Alignment:
    """A piecewise linear map from travel to line, through the knots (`travel_m`, `line_m`)."""

    travel_m: Floats
    line_m: Floats
    rails: dict[str, str]
    """The line's name for each of the run's rails."""
    match: float = np.nan
    """The share of the common track on which the two signals agreed."""
    unmatched_m: tuple[tuple[float, float], ...] = ()
    """Spans of travel on which the two signals disagreed, or in which the odometer slipped."""

    @property
    def scale(self) -> float:
        """Metres of line for each metre of travel; negative for a run against the reference."""
        slopes = np.diff(self.line_m) / np.diff(self.travel_m)
        median = np.sort(slopes)[len(slopes) // 2]
        steady = np.abs(slopes - median) < _SAME_SCALE
        return float(slopes[steady].mean())

    @property
    def direction(self) -> int:
        return 1 if self.scale > 0 else -1

    def to_line(self, travel_m: Floats) -> Floats:
        return _interpolate(travel_m, self.travel_m, self.line_m, self.scale)

    def to_travel(self, line_m: Floats) -> Floats:
        rising = slice(None, None, self.direction)
        return _interpolate(line_m, self.line_m[rising], self.travel_m[rising], 1 / self.scale)

    def is_unmatched(self, travel_m: Floats) -> Mask:
        return np.asarray(np.searchsorted(np.ravel(self.unmatched_m), travel_m) % 2 == 1)

    def without_slips(self) -> "Alignment":
        """The map that results if this run's odometer was right wherever the two disagree."""
        travel_m, line_m = np.diff(self.travel_m), np.diff(self.line_m)
        slips_m = self.scale * travel_m - line_m
        slips_m[~self.is_unmatched(self.travel_m[:-1] + travel_m / 2)] = 0
        slips_m[np.abs(slips_m) < _SAME_SCALE * travel_m] = 0
        return replace(self, line_m=self.line_m + np.append(0, np.cumsum(slips_m)))

    def to_json(self) -> str:
        knots = {"travel_m": self.travel_m.tolist(), "line_m": self.line_m.tolist()}
        return json.dumps(vars(self) | knots)

    @classmethod
    def from_json(cls, text: str) -> "Alignment":
        fields = json.loads(text)
        knots = (np.array(fields[name]) for name in ("travel_m", "line_m"))
        spans = tuple((start, stop) for start, stop in fields["unmatched_m"])
        return cls(next(knots), next(knots), fields["rails"], fields["match"], spans)


def _interpolate(x: Floats, xs: Floats, ys: Floats, slope: float) -> Floats:
    """Interpolate between the knots, and extrapolate beyond them at this slope."""
    return np.asarray(np.interp(x, xs, ys) + slope * (x - np.clip(x, xs[0], xs[-1])))


def orient_rail(rail: str, direction: int) -> str:
    """A rail's name facing rising positions, given its name facing the `direction` of travel."""
    return rail if direction > 0 else OTHER_RAIL[rail]
