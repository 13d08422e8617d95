"""The places of one piece of rail at which a run is judged, with the residual's score at each.

There are three kinds: each change that earlier runs found, each defect that the run raised by
itself, and each local maximum of the score that is clear of both and is not a repair.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from railsift.core.arrays import Floats, Ints
from railsift.diagnosis.impacts.points import ECHO_M
from railsift.line.change.pieces import MARGIN_BLOCKS
from railsift.line.change.reference import Meeting
from railsift.line.change.scoring import Residual
from railsift.line.change.spectra import BLOCK_M

SAME_PLACE_M = 3.0
"""A change is the highest score within this distance, and belongs to a defect that is as near."""
SHOWING_SCORE = 9.0
"""The threshold at a known change. It can be this low since one place is tested, and not a whole
line: plain rail reaches it within 0.3 m about once in two hundred runs."""
_EVENT_REACH_M, _FOLLOWED_REACH_M = 1.0, 0.3
"""A run places its own defect by another filter than the residual's, so that reach is wider."""
_PREDICTED_SHARE = 0.45
"""A defect was there before if the reference predicts this share of it."""
_BESIDE_M = 1.2
"""A change further than this from a defect that was there before is another defect."""
_ECHO_SHARE = 0.2
"""A maximum is the echo of a change within `ECHO_M` if it scores under this share of it."""

PLACE = np.dtype(
    [
        *[(name, float) for name in ("position_m", "score", "coherence")],
        *[(name, int) for name in ("followed", "earlier_runs", "first_run")],
        *[(name, bool) for name in ("raised", "predicted")],
        ("evidence", object),
    ]
)
"""`raised` says that the run found a defect there by itself, and `predicted` that the reference has
it too. `followed` is the row in `changes` of the change that was known there, or 0."""


class Judged(NamedTuple):
    places: np.ndarray
    """Of `PLACE`."""
    maxima: Floats
    """The score of every local maximum, to which the threshold is fitted."""
    compared_m: float
    coherent_m: float
    """The sum of the coherence over those metres."""
    coherence: Floats
    """The rows of `coherences` by block; NaN unless the run and the reference share most of it."""


def judge_places(
    meeting: Meeting, span: range, defects: pd.DataFrame, followed: pd.DataFrame
) -> Judged:
    """Score the places within the margins of these blocks. Both tables are in the line's metres."""
    residual, origin_m = Residual(meeting.fit), span.start * BLOCK_M
    start_m, stop_m = MARGIN_BLOCKS * BLOCK_M, (len(span) - MARGIN_BLOCKS) * BLOCK_M
    first_runs = meeting.reference.blocks["members"][:, 0]

    all_known_m = followed["position_m"].to_numpy(float) - origin_m
    rows = np.flatnonzero((all_known_m >= start_m) & (all_known_m < stop_m))
    # After a restart the reference holds the defect too, so it has nothing more to say of it.
    rows = rows[followed["first_run"].to_numpy()[rows] == first_runs[_to_blocks(all_known_m[rows])]]
    known_m = all_known_m[rows]

    lengths_m = defects["length_m"].to_numpy(float)
    middles_m = defects["position_m"].to_numpy(float) + lengths_m / 2 - origin_m
    points = np.flatnonzero((lengths_m == 0) & (middles_m >= start_m) & (middles_m < stop_m))
    is_old = residual.share_predicted(middles_m[points], _EVENT_REACH_M) > _PREDICTED_SHARE
    reaches_m = SAME_PLACE_M + lengths_m / 2
    reaches_m[points[is_old]] = _BESIDE_M
    at_known = np.abs(middles_m[points, None] - known_m) <= reaches_m[points, None]
    is_own = ~at_known.any(axis=1)

    maxima_m, maxima = residual.find_maxima(start_m, stop_m, SAME_PLACE_M)
    taken_m = np.append(middles_m, known_m), np.append(reaches_m, [SAME_PLACE_M] * len(rows))
    free = _choose_free(maxima_m, maxima, *taken_m)
    free = free[~residual.has_vanished(maxima_m[free])]

    own_m, own_scores = residual.find_highest(middles_m[points[is_own]], _EVENT_REACH_M)
    known_scores = residual.find_highest(known_m, _FOLLOWED_REACH_M)[1]
    at_m = np.concatenate([known_m, own_m, maxima_m[free]])
    places, blocks = np.zeros(len(at_m), PLACE), _to_blocks(at_m)
    places["position_m"] = (at_m + origin_m).round(2)
    places["score"] = np.concatenate([known_scores, own_scores, maxima[free]])
    places["coherence"] = meeting.fit.mean_coherence[blocks]
    places["earlier_runs"] = meeting.reference.counts[blocks]
    places["first_run"] = first_runs[blocks]
    places["followed"][: len(rows)] = followed["change"].to_numpy()[rows]
    places["raised"][: len(rows) + len(own_m)] = np.append(at_known.any(axis=0), is_own[is_own])
    places["predicted"][len(rows) :][: len(own_m)] = is_old[is_own]
    showing = np.flatnonzero(places["score"] > SHOWING_SCORE)
    places["evidence"] = None
    for row, curves in zip(showing, residual.draw(at_m[showing]), strict=True):
        places["evidence"][row] = curves.astype("<f2").tobytes()

    metres = residual.measure_compared_m()[MARGIN_BLOCKS:-MARGIN_BLOCKS]
    coherence = meeting.fit.mean_coherence[MARGIN_BLOCKS:-MARGIN_BLOCKS]
    shared = meeting.fit.common.reshape(len(span), -1)[MARGIN_BLOCKS:-MARGIN_BLOCKS].mean(axis=1)
    places, coherent_m = places[~np.isnan(places["score"])], float(metres @ coherence)
    by_block = np.array([coherence, meeting.promoted[MARGIN_BLOCKS:-MARGIN_BLOCKS]])
    return Judged(
        places, maxima, metres.sum(), coherent_m, np.where(shared > 0.5, by_block, np.nan)
    )


def _choose_free(maxima_m: Floats, scores: Floats, taken_m: Floats, reaches_m: Floats) -> Ints:
    """The maxima that could be changes, and that are neither a known place nor an echo."""
    strong = np.flatnonzero(scores > SHOWING_SCORE)
    places_m, scores = maxima_m[strong, None], scores[strong, None]
    is_taken = np.abs(places_m - taken_m) <= reaches_m
    is_echo = (np.abs(places_m - places_m.T) < ECHO_M) & (scores < _ECHO_SHARE * scores.T)
    return strong[~is_taken.any(axis=1) & ~is_echo.any(axis=1)]


def _to_blocks(places_m: Floats) -> Ints:
    return (places_m // BLOCK_M).astype(int)
