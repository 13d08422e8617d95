"""Every local maximum of a rail's score, with all that an event there would need."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from railsift.core.arrays import Floats, Ints, Mask
from railsift.core.distance_signal import DistanceSignal, Flag
from railsift.core.recording import Quantity
from railsift.core.settings import Settings
from railsift.detectors import Detector
from railsift.diagnosis import kinds
from railsift.diagnosis.impacts import patterns as impacts
from railsift.dsp import peaks

Candidates = NDArray[Any]
"""Records of `_candidate_type`."""

_OFFSET_SLACK_M = 0.1
_PEAK_WITHIN_M = 1.0
_LEVEL_WITHIN_M = 2.5
_WIDE_SLACK_M, _NEIGHBOUR_M = 0.3, 2.0
"""A swing just past the radius is still the candidate's, unless a larger one lies further out."""
_BEFORE_M = (1.6, 0.7)
"""The centre and half-width of the track before a candidate, clear of a joint's own dip."""
_SHARP_OVER_BEFORE = 2.0
_LARGEST_HALF = 65_000
_OUTRANKS = np.float32(1e24)


def _candidate_type(wheels: int) -> np.dtype[Any]:
    return np.dtype(
        [
            ("index", "i8"),
            ("score", "f4"),
            ("width", "i2"),
            ("speed_mps", "f4"),
            ("peak", "f4"),
            ("swing", "f2", (3,)),  # a `Swing`; half precision, as a run keeps every record
            ("wide_swing", "f2", (3,)),  # the same over the whole radius
            ("swing_before", "f2"),  # half the range of the signal just before
            ("signature", "f2", (kinds.SIGNATURE,)),
            ("clipped", "?"),
            ("past_limit", "?"),
            ("wheel_scores", "f4", (wheels,)),  # NaN for a wheel that could not assess the place
            ("at_that_instant", "f4"),  # the most that another axle scored as the best wheel passed
            ("swing_at_that_instant", "f2"),  # and half the range of its signal
            ("recurs", "?"),
            ("only_rings", "?"),
        ]
    )


@dataclass(frozen=True)
class Aligned:
    """A scored tile, with each wheel moved to where it was on the track."""

    track: DistanceSignal
    score: Floats
    score_by_instant: Floats
    """Not moved: the same column is the same moment."""
    behind: tuple[int, ...]
    recorded: Floats
    """The values of `track` before the blows of a wheel flat were subtracted."""


def reach_m(settings: Settings) -> float:
    """How far on either side of a candidate the score and the local level are looked at."""
    return max(settings.radius_m, _LEVEL_WITHIN_M) + _OFFSET_SLACK_M


def able_wheels(found: Candidates) -> Ints:
    """How many wheels could assess each."""
    return np.asarray((~np.isnan(found["wheel_scores"])).sum(axis=1))


def best_wheel(found: Candidates) -> Ints:
    """Which of the rail's wheels scored most at each."""
    return np.asarray(np.nan_to_num(found["wheel_scores"], nan=-np.inf).argmax(axis=1))


def find_candidates(
    aligned: Aligned,
    wheels: list[int],
    core: slice,
    detector: Detector,
    settings: Settings,
    quantity: Quantity,
) -> Candidates:
    """Those in the `core` of the rail that `wheels` ride."""
    track, limit = aligned.track, settings.severity.absolute(quantity)
    radius, slack = track.samples(settings.radius_m), track.samples(_OFFSET_SLACK_M)
    joint = aligned.score[wheels[0]] if len(wheels) == 1 else _agreed(aligned.score[wheels])
    places, past_limit = _places(joint, track, wheels, core, radius, limit)
    found = np.zeros(len(places), _candidate_type(len(wheels)))
    found["index"], found["score"] = places + track.start, joint[places]
    found["width"] = peaks.widths(joint, places, radius)
    for column, wheel in enumerate(wheels):
        found["wheel_scores"][:, column] = peaks.highest_near(aligned.score[wheel], places, slack)
    within = track.samples(_PEAK_WITHIN_M) if detector.locates_impacts else radius
    _add_sizes(found, track, wheels, within)
    # An accelerometer's offset is no load.
    found["past_limit"] = past_limit if quantity == "force" else found["peak"] >= limit
    _add_surroundings(found, track, wheels, radius)
    _add_moments(found, aligned, wheels)
    _add_patterns(found, aligned, wheels, detector, quantity)
    _add_signatures(found, track, wheels)
    return found


def _agreed(scores: Floats) -> Floats:
    """The mean of the wheels that can see, on a scale that is geometric for large scores.

    What one wheel alone reports is discounted, but never so far that a large impact is lost.
    """
    seen = ~np.isnan(scores)
    total = np.arcsinh(np.where(seen, scores, np.float32(0))).sum(axis=0)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.sinh(total / seen.sum(axis=0, dtype=np.float32)))


def _places(
    joint: Floats, track: DistanceSignal, wheels: list[int], core: slice, radius: int, limit: float
) -> tuple[Ints, Mask]:
    """The local maxima of the score, and which hold a value past the absolute `limit`.

    Such a value outranks every score around it, so that no neighbour can hide it.
    """
    rank, within = joint, track.samples(_PEAK_WITHIN_M)
    if any(max(track.values[wheel].max(), -track.values[wheel].min()) >= limit for wheel in wheels):
        size = np.where(track.valid[wheels], np.abs(track.values[wheels]), 0).max(axis=0)
        rank = np.where((size >= limit) & ~np.isnan(joint), size * _OUTRANKS, joint)
    places = peaks.local_maxima(rank, core.start, core.stop, radius)
    over = rank[places] != joint[places]
    for n in np.flatnonzero(over):
        places[n] += np.nanargmax(joint[places[n] - within : places[n] + within + 1]) - within
    return places, over


def _add_sizes(found: Candidates, track: DistanceSignal, wheels: list[int], within: int) -> None:
    """The peak, the swing and any clipping `within` so many samples, on the worst wheel."""
    places = found["index"] - track.start
    found["swing"], found["peak"] = _swings(track, wheels, places, within)
    for wheel in wheels:
        clipped = np.flatnonzero(track.flags[wheel] == Flag.CLIPPED.value)
        first, last = np.searchsorted(clipped, [places - within, places + within + 1])
        found["clipped"] |= last > first


def _add_surroundings(
    found: Candidates, track: DistanceSignal, wheels: list[int], radius: int
) -> None:
    """The swing of a second defect within the `radius`, and of any ringing that came before."""
    places, wide = found["index"] - track.start, radius + track.samples(_WIDE_SLACK_M)
    swings, peak = _swings(track, wheels, places, wide)
    outer_peak = _swings(track, wheels, places, wide + track.samples(_NEIGHBOUR_M))[1]
    found["wide_swing"] = np.where((peak >= outer_peak)[:, None], swings, found["swing"])
    behind, within = map(track.samples, _BEFORE_M)
    before = [_half_ranges(track, wheel, places - behind, within) for wheel in wheels]
    found["swing_before"] = np.fmax.reduce(before)


def _swings(
    track: DistanceSignal, wheels: list[int], places: Ints, within: int
) -> tuple[Floats, Floats]:
    """The worst wheel's `Swing` at each place, and the largest rise or fall of any wheel."""
    swings, peak = np.full((3, len(places)), np.nan, np.float32), np.zeros(len(places), np.float32)
    valid = track.valid
    for wheel in wheels:
        level, lowest, highest = peaks.excursions(
            track.values[wheel], valid[wheel], places, within, track.samples(_LEVEL_WITHIN_M)
        )
        rise, fall = highest - level, level - lowest
        heavier = np.isnan(swings[0]) | (highest > swings[0] + swings[1])
        swings[:2, heavier] = level[heavier], rise[heavier]
        swings[2] = np.fmax(swings[2], fall)
        peak = np.fmax(peak, np.maximum(rise, fall))
    return np.clip(swings.T, -_LARGEST_HALF, _LARGEST_HALF), peak


def _half_ranges(track: DistanceSignal, wheel: int, places: Ints, within: int) -> Floats:
    valid = track.flags[wheel] < Flag.MISSING.value
    _, lowest, highest = peaks.excursions(track.values[wheel], valid, places, within, 0)
    return np.asarray(np.minimum((highest - lowest) / 2, _LARGEST_HALF))


def _add_moments(found: Candidates, aligned: Aligned, wheels: list[int]) -> None:
    """The speed, and what the other axles felt, at the instant when the best wheel passed."""
    track, best_behind = aligned.track, np.array(aligned.behind)[wheels][best_wheel(found)]
    instants, slack = found["index"] - track.start + best_behind, track.samples(_OFFSET_SLACK_M)
    found["speed_mps"], found["at_that_instant"] = track.speed_mps[instants], np.nan
    if len(wheels) > 1:
        for channel, behind in enumerate(aligned.behind):
            score = peaks.highest_near(aligned.score_by_instant[channel], instants, slack)
            swing = _half_ranges(track, channel, instants - behind, track.samples(_PEAK_WITHIN_M))
            for field, then in (("at_that_instant", score), ("swing_at_that_instant", swing)):
                found[field] = np.fmax(found[field], np.where(best_behind == behind, np.nan, then))


def _add_patterns(
    found: Candidates, aligned: Aligned, wheels: list[int], detector: Detector, quantity: Quantity
) -> None:
    """Whether each recurs, and whether it only rings, on the wheel that scored most."""
    track, best = aligned.track, best_wheel(found)
    is_sharp = found["peak"] > _SHARP_OVER_BEFORE * found["swing_before"]
    stands_out = detector.stands_out(np.fmax.reduce(found["wheel_scores"], axis=1), is_sharp)
    valid = track.valid
    for row in np.flatnonzero(stands_out):
        wheel, place = wheels[best[row]], found["index"][row] - track.start
        values, speed_mps = aligned.recorded[wheel], float(found["speed_mps"][row])
        found["only_rings"][row] = impacts.only_rings(
            values, place, track.step_m, speed_mps, quantity
        )
        # A point can be part of a series only if the score has left the series out.
        found["recurs"][row] = detector.subtracts_repeats and impacts.recurs(
            values, valid[wheel], place, track.step_m
        )


def _add_signatures(found: Candidates, track: DistanceSignal, wheels: list[int]) -> None:
    places, best, valid = found["index"] - track.start, best_wheel(found), track.valid
    for column, wheel in enumerate(wheels):
        own = best == column
        signal = track.values[wheel], valid[wheel], places[own], found["speed_mps"][own]
        shapes = kinds.shapes(*signal, start=track.start, step_m=track.step_m)
        found["signature"][own] = kinds.signatures(shapes)
