"""Every local maximum of a rail's score, with all that an event there would need."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from railsift.core.arrays import Floats, Ints, Mask
from railsift.core.profile import Flag, Profile
from railsift.core.recording import Quantity
from railsift.core.settings import Settings
from railsift.detectors import kinds
from railsift.dsp import peaks

Candidates = NDArray[Any]
"""Records of `_candidate_type`."""

_OFFSET_SLACK_M = 0.1
_PEAK_WITHIN_M = 1.0
_LEVEL_WITHIN_M = 2.5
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
            ("signature", "f2", (kinds.SIGNATURE,)),
            ("clipped", "?"),
            ("past_limit", "?"),
            ("wheel_scores", "f4", (wheels,)),  # NaN for a wheel that could not assess the place
            ("at_that_instant", "f4"),  # the most that another axle scored as the best wheel passed
        ]
    )


@dataclass(frozen=True)
class Aligned:
    """A scored tile, with each wheel moved to where it was on the track."""

    track: Profile
    score: Floats
    score_by_instant: Floats
    """Not moved: the same column is the same moment."""
    behind: tuple[int, ...]


def reach_m(settings: Settings) -> float:
    """How far on either side of a candidate the score and the signal are looked at."""
    return max(settings.radius_m, _LEVEL_WITHIN_M) + _OFFSET_SLACK_M


def able_wheels(found: Candidates) -> Ints:
    """How many wheels could assess each."""
    return np.asarray((~np.isnan(found["wheel_scores"])).sum(axis=1))


def best_wheel(found: Candidates) -> Ints:
    """Which of the rail's wheels scored most at each."""
    return np.asarray(np.nan_to_num(found["wheel_scores"], nan=-np.inf).argmax(axis=1))


def find_candidates(
    aligned: Aligned, wheels: list[int], core: slice, settings: Settings, quantity: Quantity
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
    # A learner's score is highest somewhere in an impact's ringing, not always at its start.
    _add_sizes(found, track, wheels, radius if settings.learns else track.samples(_PEAK_WITHIN_M))
    # An accelerometer's offset is no load.
    found["past_limit"] = past_limit if quantity == "force" else found["peak"] >= limit
    _add_moments(found, aligned, wheels)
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
    joint: Floats, track: Profile, wheels: list[int], core: slice, radius: int, limit: float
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


def _add_sizes(found: Candidates, track: Profile, wheels: list[int], within: int) -> None:
    """The peak, the swing and any clipping `within` so many samples, on the worst wheel."""
    places, valid = found["index"] - track.start, track.valid
    swings = np.full((3, len(places)), np.nan, np.float32)
    for wheel in wheels:
        level, lowest, highest = peaks.excursions(
            track.values[wheel], valid[wheel], places, within, track.samples(_LEVEL_WITHIN_M)
        )
        rise, fall = highest - level, level - lowest
        heavier = np.isnan(swings[0]) | (highest > swings[0] + swings[1])
        swings[:2, heavier] = level[heavier], rise[heavier]
        swings[2] = np.fmax(swings[2], fall)
        found["peak"] = np.fmax(found["peak"], np.maximum(rise, fall))
        clipped = np.flatnonzero(track.flags[wheel] == Flag.CLIPPED.value)
        first, last = np.searchsorted(clipped, [places - within, places + within + 1])
        found["clipped"] |= last > first
    found["swing"] = np.clip(swings.T, -_LARGEST_HALF, _LARGEST_HALF)


def _add_moments(found: Candidates, aligned: Aligned, wheels: list[int]) -> None:
    """The speed, and what the other axles scored, at the instant when the best wheel passed."""
    track, best_behind = aligned.track, np.array(aligned.behind)[wheels][best_wheel(found)]
    instants, slack = found["index"] - track.start + best_behind, track.samples(_OFFSET_SLACK_M)
    found["speed_mps"], found["at_that_instant"] = track.speed_mps[instants], np.nan
    if len(wheels) > 1:
        for score, behind in zip(aligned.score_by_instant, aligned.behind, strict=True):
            then = peaks.highest_near(score, instants, slack)
            then[best_behind == behind] = np.nan
            found["at_that_instant"] = np.fmax(found["at_that_instant"], then)


def _add_signatures(found: Candidates, track: Profile, wheels: list[int]) -> None:
    places, best, valid = found["index"] - track.start, best_wheel(found), track.valid
    for column, wheel in enumerate(wheels):
        own = best == column
        signal = track.values[wheel], valid[wheel], places[own], found["speed_mps"][own]
        shapes = kinds.shapes(*signal, start=track.start, step_m=track.step_m)
        found["signature"][own] = kinds.signatures(shapes)
