"""The places of one piece of rail at which a run is judged, with the residual's score at each.

There are three kinds: each change that earlier runs found, each defect that the run raised by
itself, and each local maximum of the score that is clear of both.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from railsift.core.arrays import Floats
from railsift.diagnosis.impacts.points import ECHO_M
from railsift.line.change.pieces import MARGIN_BLOCKS
from railsift.line.change.reference import Meeting
from railsift.line.change.scoring import Residual
from railsift.line.change.spectra import BLOCK_M

SAME_PLACE_M = 3.0
"""A change is the highest score within this distance, and belongs to a defect that is as near."""
SHOWING_SCORE = 9.0
"""Where a change is known already, one place is tested and not a whole line, so this will do. Plain
rail scores it within 0.3 m about once in two hundred runs."""
_EVENT_REACH_M, _FOLLOWED_REACH_M = 1.0, 0.3
"""A run places its own defect by another filter than the residual's, so that reach is wider."""
_ECHO_SHARE = 0.2
"""A maximum is the echo of a change within `ECHO_M` if it has under this share of that's score."""

PLACE = np.dtype(
    [
        *[(name, float) for name in ("position_m", "score", "coherence", "predicted")],
        *[(name, int) for name in ("followed", "earlier_runs", "first_run")],
        ("evidence", object),
    ]
)
"""`predicted` is the share of the run's own defect that the reference predicts, or NaN where it
raised none. `followed` is the row in `changes` of the change that was known there, or 0."""


class Judged(NamedTuple):
    places: np.ndarray
    """Of `PLACE`."""
    maxima: Floats
    """The score of every local maximum, to which the threshold is fitted."""
    compared_m: float
    coherent_m: float
    """The sum of the coherence over those metres."""


def judge_places(
    meeting: Meeting, span: range, defects: pd.DataFrame, followed: pd.DataFrame
) -> Judged:
    """Score the places within the margins of these blocks. Both tables are in the line's metres."""
    residual, origin_m = Residual(meeting.fit), span.start * BLOCK_M
    start_m, stop_m = MARGIN_BLOCKS * BLOCK_M, (len(span) - MARGIN_BLOCKS) * BLOCK_M
    first_runs = meeting.reference.blocks["members"][:, 0]

    known_m = followed["position_m"].to_numpy(float) - origin_m
    rows = np.flatnonzero((known_m >= start_m) & (known_m < stop_m))
    # After a restart the reference holds the defect too, so it has nothing more to say of it.
    rows = rows[followed["first_run"].to_numpy()[rows] == first_runs[_to_blocks(known_m[rows])]]
    defects_m, lengths_m = (
        defects["position_m"].to_numpy(float),
        defects["length_m"].to_numpy(float),
    )
    defects_m = defects_m - origin_m
    points_m = defects_m[(lengths_m == 0) & (defects_m >= start_m) & (defects_m < stop_m)]
    at_known = np.abs(points_m[:, None] - known_m[rows]) <= SAME_PLACE_M
    own_m = points_m[~at_known.any(axis=1)]

    maxima_m, scores = residual.find_maxima(start_m, stop_m, SAME_PLACE_M)
    strong_m, strong = maxima_m[scores > SHOWING_SCORE], scores[scores > SHOWING_SCORE]
    taken_m = np.append(defects_m + lengths_m / 2, known_m[rows])
    reach_m = SAME_PLACE_M + np.append(lengths_m / 2, np.zeros(len(rows)))
    is_taken = np.abs(strong_m[:, None] - taken_m) <= reach_m
    is_echo = (np.abs(strong_m[:, None] - strong_m) < ECHO_M) & (
        strong[:, None] < _ECHO_SHARE * strong
    )
    free = ~is_taken.any(axis=1) & ~is_echo.any(axis=1)

    known_scores = residual.find_highest(known_m[rows], _FOLLOWED_REACH_M)[1]
    own_at_m, own_scores = residual.find_highest(own_m, _EVENT_REACH_M)
    at_m = np.concatenate([known_m[rows], own_at_m, strong_m[free]])
    places, blocks = np.zeros(len(at_m), PLACE), _to_blocks(at_m)
    places["position_m"] = (at_m + origin_m).round(2)
    places["score"] = np.concatenate([known_scores, own_scores, strong[free]])
    places["coherence"] = meeting.fit.mean_coherence[blocks]
    places["earlier_runs"], places["first_run"] = (
        meeting.reference.counts[blocks],
        first_runs[blocks],
    )
    places["followed"][: len(rows)] = followed["change"].to_numpy()[rows]
    raised = np.append(np.flatnonzero(at_known.any(axis=0)), len(rows) + np.arange(len(own_m)))
    places["predicted"], places["evidence"] = np.nan, None
    places["predicted"][raised] = residual.share_predicted(at_m[raised], _EVENT_REACH_M)
    showing = np.flatnonzero(places["score"] > SHOWING_SCORE)
    for row, curves in zip(showing, residual.draw(at_m[showing]), strict=True):
        places["evidence"][row] = curves.astype("<f2").tobytes()

    metres = residual.measure_compared_m()[MARGIN_BLOCKS:-MARGIN_BLOCKS]
    coherent_m = metres @ meeting.fit.mean_coherence[MARGIN_BLOCKS:-MARGIN_BLOCKS]
    return Judged(places[~np.isnan(places["score"])], scores, metres.sum(), coherent_m)


def _to_blocks(places_m: Floats) -> np.ndarray:
    return (places_m // BLOCK_M).astype(int)
