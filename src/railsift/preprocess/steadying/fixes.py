"""Satellite fixes as a distance along the track.

A sum of the steps between noisy fixes is too long, and grows even while the train stands. So each
fix is measured from an earlier one, the anchor, which is far enough away for noise not to matter.
"""

import cmath
import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from railsift.core.arrays import Floats, Ints

_EQUATOR_M, _ECCENTRICITY_SQUARED = 6_378_137.0, 6.69438e-3
"""Of the WGS 84 ellipsoid."""
_ANCHOR_M, _ANCHOR_ERRORS = 20.0, 12.0
"""Anchors are this many metres and this many standard errors apart. Noise then adds under 1%."""
_SWERVE_MPS2, _FASTEST_MPS = 3.0, 200.0
"""A fix that needs more acceleration or speed than this is a stray, such as a reflection."""
_MOST_STRAYS = 5
"""After so many strays in a row, it is the earlier fixes that were wrong."""
_TURNED_M = 10.0
"""A train that has come back this far, beyond the noise, is going the other way."""
_WINDING_PER_M, _GAP_S = 4e-5, 5.0
"""Track between two fixes may be longer than its ends suggest by about this share for each metre,
which is 2% over 500 m. After a gap of this many seconds, the train's heading is not known."""
_UNKNOWN_M = 1e4


def find_new_fixes(coordinates: Floats, previous: Floats) -> Ints:
    """The rows that hold a fix other than the one before them, which at first is `previous`.

    A logger repeats each fix until the next, and writes zeros while it has none.
    """
    rows = np.flatnonzero(np.isfinite(coordinates[0]))
    known = coordinates[:, rows]
    valid = (np.abs(known[0]) <= 90) & (np.abs(known[1]) <= 180) & known.any(axis=0)
    changes = np.diff(known[:, valid], prepend=previous[:, None])
    return np.asarray(rows[valid][(changes != 0).any(axis=0)])


class NoiseGauge:
    """The standard deviation of the noise on a smooth quantity, from its recent values.

    Each value is set against the parabola through the three before it. That is a third difference,
    which for even steps has 20 times the variance of white noise.
    """

    def __init__(self, usual: float, least: float) -> None:
        self._least = least
        self._points: deque[tuple[float, float]] = deque(maxlen=4)
        self._sizes = deque([0.6745 * usual] * 3, maxlen=61)

    def add(self, time_s: float, value: float) -> None:
        self._points.append((time_s, value))
        times_s = [own for own, _ in self._points]
        if len(set(times_s)) == 4:
            weights = [1 / math.prod(t - u for u in times_s if u != t) for t in times_s]
            residual = sum(w * (y - value) for w, (_, y) in zip(weights, self._points, strict=True))
            self._sizes.append(abs(residual) / math.hypot(*weights))

    @property
    def deviation(self) -> float:
        return max(sorted(self._sizes)[len(self._sizes) // 2] / 0.6745, self._least)


@dataclass
class Fix:
    """A fix as the distance travelled since the first, whichever way the train went."""

    time_s: float
    along_m: float
    error_m: float
    slack_m: float
    """The standard error of the track's length across a gap before it; otherwise 0."""


class Trail:
    """Takes fixes in order of time. `turns_s` lists the moments at which the train turned back."""

    def __init__(self) -> None:
        self._noise = NoiseGauge(usual=1.5, least=0.3)
        self._recent: deque[Fix] = deque(maxlen=60)
        self._anchor, self._anchor_m, self._chord = 0j, 0.0, 0j
        """Places are longitude + j latitude, and directions are east + j north, in metres."""
        self._latest = 0j
        self._gap: tuple[float, complex, complex] | None = None
        """When the last gap began, its chord and the heading then, until the next is known."""
        self._velocity: complex | None = None
        self._strays = _MOST_STRAYS
        self.turns_s: list[float] = []

    def add(self, time_s: float, latitude: float, longitude: float) -> Fix | None:
        """The fix, or None for a stray. A turn changes the `along_m` of the fixes since then."""
        place, error_m = complex(longitude, latitude), self._noise.deviation
        slack_m = 0.0
        if self._strays >= _MOST_STRAYS:
            self._anchor, self._chord, self._velocity = place, 0j, None
            self._recent.clear()
            self._gap = None
            slack_m = _UNKNOWN_M
        else:
            step, elapsed_s = _measure(self._latest, place), time_s - self._recent[-1].time_s
            if self._is_stray(step, elapsed_s, error_m):
                self._strays += 1
                return None
            self._velocity = step / elapsed_s if elapsed_s < _GAP_S else None
            if elapsed_s >= _GAP_S and abs(step) > 5 * _ANCHOR_M:
                slack_m = self._cross_gap(place)
            elif elapsed_s >= _GAP_S:
                slack_m = error_m
        self._latest, self._strays = place, 0
        self._recent.append(fix := Fix(time_s, self._project(place, error_m), error_m, slack_m))
        if self._gap and self._chord:
            self._bend_gap(*self._gap)
            self._gap = None
        self._unfold(error_m)
        self._noise.add(time_s, fix.along_m)
        return fix

    def _is_stray(self, step: complex, elapsed_s: float, error_m: float) -> bool:
        if self._velocity is None:
            return abs(step) > _FASTEST_MPS * elapsed_s
        allowed_m = 6 * max(error_m, 2.0) * (1 + elapsed_s) + _SWERVE_MPS2 * elapsed_s**2 / 2
        return abs(step - self._velocity * elapsed_s) > allowed_m

    def _cross_gap(self, place: complex) -> float:
        """Move the anchor to the far end of a gap, and return the error of the track's length."""
        chord = _measure(self._anchor, place)
        self._gap = self._recent[-1].time_s, chord, self._chord
        self._anchor, self._chord = place, 0j
        self._anchor_m += abs(chord)
        return abs(chord) / 10

    def _bend_gap(self, since_s: float, chord: complex, heading: complex) -> None:
        """Lengthen the last gap, now that the train's heading at both its ends is known.

        A cubic that leaves its chord at angles p and q is longer by (2 p^2 - p q + 2 q^2) / 30.
        """
        p, q = (cmath.phase(own / chord) if own else 0.0 for own in (heading, self._chord))
        excess = min((2 * p**2 - p * q + 2 * q**2) / 30, 0.6)
        later = [fix for fix in self._recent if fix.time_s > since_s]
        later[0].slack_m = abs(chord) * math.hypot(excess, min(_WINDING_PER_M * abs(chord), 0.1))
        for fix in later:
            fix.along_m += excess * abs(chord)
        self._anchor_m += excess * abs(chord)

    def _project(self, place: complex, error_m: float) -> float:
        """The distance along the track, which falls if the train goes back."""
        chord, spacing_m = _measure(self._anchor, place), max(_ANCHOR_M, _ANCHOR_ERRORS * error_m)
        # Noise across the track at both ends adds twice its variance to the square of a chord.
        length_m = math.sqrt(max(abs(chord) ** 2 - 2 * error_m**2, 0))
        if not self._chord:
            turn, sign = 0.0, 1.0
        elif length_m < spacing_m / 2:
            return self._anchor_m + (chord / self._chord).real * abs(self._chord)
        else:
            sign = math.copysign(1, (chord / self._chord).real)
            turn = cmath.phase(sign * chord / self._chord)
        # On a circle, the half angle of this chord is its share of the turn between two chords.
        half_angle = turn * length_m / (length_m + abs(self._chord) + 1e-9)
        along_m = self._anchor_m + sign * length_m / float(np.sinc(half_angle / math.pi))
        if length_m >= spacing_m:
            self._anchor, self._anchor_m, self._chord = place, along_m, sign * chord
        return along_m

    def _unfold(self, error_m: float) -> None:
        """If the train has turned back, mirror the fixes since then, so that distance rises."""
        along_m = [fix.along_m for fix in self._recent]
        if not self._chord or along_m[-1] > max(along_m) - _TURNED_M - 5 * error_m:
            return
        near = [n for n, own in enumerate(along_m) if own > max(along_m) - 4 * error_m]
        end_m = float(np.median([along_m[n] for n in near]))
        for fix in list(self._recent)[near[-1] :]:
            fix.along_m = 2 * end_m - fix.along_m
        self._anchor_m, self._chord = 2 * end_m - self._anchor_m, -self._chord
        self.turns_s.append(self._recent[near[len(near) // 2]].time_s)


def _measure(start: complex, end: complex) -> complex:
    """The metres east and north between two nearby places, by the ellipsoid's two radii there."""
    latitude = math.radians((start.imag + end.imag) / 2)
    flattening = 1 - _ECCENTRICITY_SQUARED * math.sin(latitude) ** 2
    across_m = _EQUATOR_M / math.sqrt(flattening)
    meridian_m = across_m * (1 - _ECCENTRICITY_SQUARED) / flattening
    east = math.radians((end.real - start.real + 180) % 360 - 180) * math.cos(latitude)
    return complex(across_m * east, meridian_m * math.radians(end.imag - start.imag))
