"""Candidates: every local maximum of a rail's score, with all that an event there would need."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from railsift.core.arrays import LARGEST_FLOAT16, Floats, Ints, Mask
from railsift.core.distance_signal import DistanceSignal, Flag
from railsift.core.settings import Settings
from railsift.diagnosis.impacts import patterns
from railsift.diagnosis.shape import WheelShape, find_deep_places
from railsift.diagnosis.stage import AlignedTile
from railsift.dsp import peaks

Candidates = NDArray[Any]
"""Records of `_candidate_type`."""

_OFFSET_SLACK_M = 0.1
"""The distance between two wheels is known to within this."""
_PEAK_WITHIN_M = 1.0
"""An impact's peak is sought this far from the maximum of its score."""
_LEVEL_WITHIN_M = 2.5
"""The local mean, from which a peak is measured, is taken this far on either side."""
_WIDE_SLACK_M, _NEIGHBOUR_M = 0.3, 2.0
"""A swing just past the radius is still the candidate's, unless a larger one lies further out."""
_BEFORE_M = (1.6, 0.7)
"""The centre and half-width of the track before a candidate, clear of a joint's own dip."""
_SHARP_OVER_BEFORE = 2.0
"""A candidate is sharp if its peak is this many times the swing of the track before it."""
_SURROUNDINGS_M, _SURROUNDINGS_WITHIN_M = (-15.0, -10.0, -5.0, 5.0, 10.0, 15.0), 2.0
"""The centres and the half-width of the windows that show what is ordinary near a candidate.
Each is about a wheel's turn long or more, so each holds an impact of any flat."""
_PROMINENT_OVER_SURROUNDINGS = 1.6
"""This is a judgement, checked on simulated flats and corrugation with `peak` and `ocsvm`."""
_DEEP_RANK, _LIMIT_RANK = np.float32(1e20), np.float32(1e28)
"""A value times one of these is above any score, and still fits single precision."""


def _candidate_type(wheels: int) -> np.dtype[Any]:
    """Sizes have half precision where they can, since a run keeps every record."""
    return np.dtype(
        [
            ("index", "i8"),  # The grid sample along the track.
            ("score", "f4"),
            ("width", "i2"),  # The width of the score's peak, in samples.
            ("speed_mps", "f4"),
            ("peak", "f4"),
            ("swing", "f2", (3,)),  # The fields of a `Swing`.
            ("wide_swing", "f2", (3,)),  # The same over the whole radius.
            ("swing_before", "f2"),  # Half the range of the signal just before.
            ("clipped", "?"),
            ("past_limit", "?"),
            ("is_deep", "?"),  # A dip there reaches the alert limit of depth.
            ("wheel_scores", "f4", (wheels,)),  # NaN for a wheel that could not assess the place.
            ("at_that_instant", "f4"),  # The top score of another axle as the best wheel passed.
            ("swing_at_that_instant", "f2"),  # Half the range of that axle's signal.
            ("recurs", "?"),
            ("only_rings", "?"),
            ("is_ordinary", "?"),  # Its peak is no larger than those around it.
            ("is_flat", "?"),  # Nothing stands out once the impact of a flat is subtracted.
        ]
    )


def search_reach_m(settings: Settings) -> float:
    """How far on either side of a candidate the score and the local mean are looked at."""
    return max(settings.radius_m, _LEVEL_WITHIN_M) + _OFFSET_SLACK_M


def able_wheels(candidates: Candidates) -> Ints:
    """How many wheels could assess each candidate."""
    return np.asarray((~np.isnan(candidates["wheel_scores"])).sum(axis=1))


def best_wheel(candidates: Candidates) -> Ints:
    """Which of the rail's wheels scored most at each candidate."""
    return np.asarray(np.nan_to_num(candidates["wheel_scores"], nan=-np.inf).argmax(axis=1))


def find_candidates(
    aligned: AlignedTile, wheels: list[int], shapes: list[WheelShape]
) -> Candidates:
    """The candidates in the reported part of the rail that `wheels` ride and `shapes` show."""
    track, setup = aligned.track, aligned.setup
    limit = setup.settings.severity.absolute(setup.quantity)
    radius, slack = track.samples(setup.settings.radius_m), track.samples(_OFFSET_SLACK_M)
    score = aligned.score[wheels[0]] if len(wheels) == 1 else _combine_scores(aligned.score[wheels])
    core, limit_mm = aligned.reported, setup.settings.severity.depth_mm.alert
    searched = track.start + core.start - radius, track.start + core.stop + radius
    deep = find_deep_places(shapes, *searched, limit_mm=limit_mm, radius_m=setup.settings.radius_m)
    rank = _rank_samples(score, track, wheels, limit, deep)
    near = track.samples(_PEAK_WITHIN_M)
    places, past_limit, is_deep = _find_places(score, rank, core, radius, near)
    candidates = np.zeros(len(places), _candidate_type(len(wheels)))
    candidates["index"], candidates["score"] = places + track.start, score[places]
    candidates["is_deep"] = is_deep
    candidates["width"] = peaks.widths(score, places, radius)
    for column, wheel in enumerate(wheels):
        wheel_score = peaks.highest_near(aligned.score[wheel], places, slack)
        candidates["wheel_scores"][:, column] = wheel_score
    within = near if setup.detector.locates_impacts else radius
    _add_sizes(candidates, track, wheels, within)
    # A force is limited as a total. An accelerometer's offset is no load, so its peak is used.
    is_force = setup.quantity == "force"
    candidates["past_limit"] = past_limit if is_force else candidates["peak"] >= limit
    _add_neighbours(candidates, track, wheels, radius)
    _add_other_axles(candidates, aligned, wheels)
    _add_patterns(candidates, aligned, wheels)
    _add_surroundings(candidates, aligned, wheels)
    return candidates


def _combine_scores(scores: Floats) -> Floats:
    """sinh(mean(arcsinh(score))) over the wheels that can see: a geometric mean for large scores.

    What one wheel alone reports is discounted, but never so far that a large impact is lost.
    """
    seen = ~np.isnan(scores)
    total = np.arcsinh(np.where(seen, scores, np.float32(0))).sum(axis=0)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.sinh(total / seen.sum(axis=0, dtype=np.float32)))


def _rank_samples(
    score: Floats, track: DistanceSignal, wheels: list[int], limit: float, deep: tuple[Ints, Floats]
) -> Floats:
    """The score, outranked by each deep place and by each value past the absolute `limit`.

    No neighbour with a higher score can then hide either of them.
    """
    rank = score
    if len(places := deep[0] - track.start):
        rank = score.copy()
        rank[places] = np.where(np.isnan(score[places]), np.nan, deep[1] * _DEEP_RANK)
    if any(max(track.values[wheel].max(), -track.values[wheel].min()) >= limit for wheel in wheels):
        size = np.where(track.valid[wheels], np.abs(track.values[wheels]), 0).max(axis=0)
        rank = np.where((size >= limit) & ~np.isnan(score), size * _LIMIT_RANK, rank)
    return rank


def _find_places(
    score: Floats, rank: Floats, core: slice, radius: int, within: int
) -> tuple[Ints, Mask, Mask]:
    """The score's maximum near each maximum of `rank`; which are past the limit; which are deep."""
    places = peaks.local_maxima(rank, core.start, core.stop, radius)
    outranks = rank[places] != score[places]
    past_limit = outranks & (rank[places] >= _LIMIT_RANK)
    for n in np.flatnonzero(outranks):
        places[n] += np.nanargmax(score[places[n] - within : places[n] + within + 1]) - within
    return places, past_limit, outranks & ~past_limit


def _add_sizes(
    candidates: Candidates, track: DistanceSignal, wheels: list[int], within: int
) -> None:
    """Add the peak, the swing and any clipping `within` so many samples, on the worst wheel."""
    places = candidates["index"] - track.start
    candidates["swing"], candidates["peak"] = _measure_swings(track, wheels, places, within)
    for wheel in wheels:
        clipped = np.flatnonzero(track.flags[wheel] == Flag.CLIPPED.value)
        first, last = np.searchsorted(clipped, [places - within, places + within + 1])
        candidates["clipped"] |= last > first


def _add_neighbours(
    candidates: Candidates, track: DistanceSignal, wheels: list[int], radius: int
) -> None:
    """Add the swing of a second defect within the `radius`, and of any ringing that came before."""
    places, wide = candidates["index"] - track.start, radius + track.samples(_WIDE_SLACK_M)
    swings, peak = _measure_swings(track, wheels, places, wide)
    outer_peak = _measure_swings(track, wheels, places, wide + track.samples(_NEIGHBOUR_M))[1]
    candidates["wide_swing"] = np.where((peak >= outer_peak)[:, None], swings, candidates["swing"])
    behind, within = map(track.samples, _BEFORE_M)
    before = [_measure_half_ranges(track, wheel, places - behind, within) for wheel in wheels]
    candidates["swing_before"] = np.fmax.reduce(before)


def _add_surroundings(candidates: Candidates, aligned: AlignedTile, wheels: list[int]) -> None:
    """Add what tells a defect from one more cycle of a wheel flat or of corrugation.

    A detector that does not subtract what repeats scores high on every such cycle.
    """
    track, recorded = aligned.track, aligned.recorded
    places, within = candidates["index"] - track.start, track.samples(_SURROUNDINGS_WITHIN_M)
    if aligned.setup.detector.subtracts_repeats:
        # Only a few candidates can become events, and none of them is one more cycle of a flat.
        rows = aligned.setup.detector.stands_out(candidates["score"], np.ones(len(places), bool))
        if rows.any():
            candidates["is_ordinary"][rows] = _is_ordinary(recorded, wheels, places[rows])
        return
    candidates["is_ordinary"] = _is_ordinary(recorded, wheels, places)
    near_flat = np.zeros(len(places), bool)
    for wheel in wheels:
        subtracted = np.flatnonzero(recorded.values[wheel] != track.values[wheel])
        first, last = np.searchsorted(subtracted, [places - within, places + within + 1])
        near_flat |= last > first
    candidates["is_flat"][near_flat] = _is_ordinary(track, wheels, places[near_flat])


def _is_ordinary(signal: DistanceSignal, wheels: list[int], places: Ints) -> Mask:
    """Whether the signal swings little more at each place than in the windows around it."""
    within = signal.samples(_SURROUNDINGS_WITHIN_M)
    centres = places + np.array([signal.samples(m) for m in (0.0, *_SURROUNDINGS_M)])[:, None]
    swings = [_measure_half_ranges(signal, wheel, centres.ravel(), within) for wheel in wheels]
    here, *around = np.nan_to_num(np.fmax.reduce(swings)).reshape(centres.shape)
    return np.asarray(here <= _PROMINENT_OVER_SURROUNDINGS * np.median(around, axis=0))


def _measure_swings(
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
    return np.clip(swings.T, -LARGEST_FLOAT16, LARGEST_FLOAT16), peak


def _measure_half_ranges(track: DistanceSignal, wheel: int, places: Ints, within: int) -> Floats:
    valid = track.flags[wheel] < Flag.MISSING.value
    _, lowest, highest = peaks.excursions(track.values[wheel], valid, places, within, 0)
    return np.asarray(np.minimum((highest - lowest) / 2, LARGEST_FLOAT16))


def _add_other_axles(candidates: Candidates, aligned: AlignedTile, wheels: list[int]) -> None:
    """Add the speed, and what the other axles felt, at the instant when the best wheel passed."""
    track, offsets = aligned.track, aligned.setup.arrangement.behind
    best_behind = np.array(offsets)[wheels][best_wheel(candidates)]
    instants = candidates["index"] - track.start + best_behind
    candidates["speed_mps"], candidates["at_that_instant"] = track.speed_mps[instants], np.nan
    if len(wheels) == 1:
        return
    slack, within = track.samples(_OFFSET_SLACK_M), track.samples(_PEAK_WITHIN_M)
    for channel, behind in enumerate(offsets):
        score = peaks.highest_near(aligned.score_by_instant[channel], instants, slack)
        swing = _measure_half_ranges(track, channel, instants - behind, within)
        for field, felt in (("at_that_instant", score), ("swing_at_that_instant", swing)):
            on_another_axle = np.where(best_behind == behind, np.nan, felt)
            candidates[field] = np.fmax(candidates[field], on_another_axle)


def _add_patterns(candidates: Candidates, aligned: AlignedTile, wheels: list[int]) -> None:
    """Add whether each recurs, and whether it only rings, on the wheel that scored most."""
    recorded, setup, best = aligned.recorded, aligned.setup, best_wheel(candidates)
    is_sharp = candidates["peak"] > _SHARP_OVER_BEFORE * candidates["swing_before"]
    best_score, valid = np.fmax.reduce(candidates["wheel_scores"], axis=1), recorded.valid
    for row in np.flatnonzero(setup.detector.stands_out(best_score, is_sharp)):
        wheel, place = wheels[best[row]], candidates["index"][row] - recorded.start
        values, speed_mps = recorded.values[wheel], float(candidates["speed_mps"][row])
        candidates["only_rings"][row] = patterns.only_rings(
            values, place, recorded.step_m, speed_mps, setup.quantity
        )
        candidates["recurs"][row] = patterns.recurs(values, valid[wheel], place, recorded.step_m)
