"""Compare one whole run with the reference, and say what has changed.

The threshold is fitted to the maxima of the run's own residual, as a single run's is to its own
scores, so it holds at whatever coherence the run had.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from railsift.core.arrays import Floats
from railsift.core.kernels import map_on_cores
from railsift.detectors.matched import Matched
from railsift.line.alignment import Alignment
from railsift.line.alignment.projection import project_detections
from railsift.line.change.details import StoredDetail
from railsift.line.change.pieces import MARGIN_BLOCKS, PIECE_BLOCKS
from railsift.line.change.places import PLACE, SHOWING_SCORE, Judged, judge_places
from railsift.line.change.reference import Reference, StoredReference, learn, meet
from railsift.line.change.registration import MOST_SHIFT_M, Passage
from railsift.line.change.spectra import BLOCK, BLOCK_M, FRAMES_A_BLOCK, HOP_M, STEP_M, smooth
from railsift.line.store import Store
from railsift.line.store.strips import CONTRAST, FOREIGN, Strip, load_envelopes
from railsift.pipeline.calibration.tail import Tail, estimate_tail

_SUSPECT_SCORE = 11.0
"""No run joins the reference where it scores above this, since the threshold is not yet known."""
_CLEAR_SCORE, _AS_COHERENT = 30.0, 0.9
"""A change is gone only if it scored this clearly, and the run that misses it is as coherent. Noise
takes a score of 30 under `SHOWING_SCORE` about once in 5,000 runs."""
_ALIGNMENT_REACH = 10
"""In blocks. The knots of an alignment scatter by 0.1 m, which is smoothed out over this reach."""
_SLIP_M = 0.6
"""Where smoothing would move a place further than this, the odometer slipped."""


class Comparison(NamedTuple):
    places: pd.DataFrame
    """Each place that has an `outcome`: a `PLACE` with its `rail`, and what was known there."""
    threshold: float
    km_compared: float
    """The mean over the run's rails."""
    coherence: float
    coherences: dict[str, Strip]
    """By rail, the rows of `coherences` for each block."""


def compare_run(store: Store, run: int, followed: pd.DataFrame) -> Comparison:
    """Judge the run, and let the reference learn from it.

    `followed` has the last row of each change that earlier runs found and that may still be there.
    """
    alignment_json, renewed, rate = store.execute(
        "SELECT alignment, renewed, json_extract(summary, '$.settings.false_alarms_per_100km') "
        "FROM runs WHERE run = ?",
        (run,),
    ).fetchone()
    alignment, envelopes = Alignment.from_json(alignment_json), load_envelopes(store, run)
    defects, pieces, rails = project_detections(store, run), [], []
    coherences = {}
    for run_rail, rail in alignment.rails.items():
        walk = _RailWalk(store, run, run_rail, alignment, envelopes[rail])
        own, known = defects[defects["rail"] == rail], followed[followed["rail"] == rail]
        for piece in walk.judge(own, known, renewed=bool(renewed)):
            pieces.append(piece)
            rails += [rail] * len(piece.places)
        coherences[rail] = walk.coherence
    places = pd.DataFrame(np.concatenate([np.empty(0, PLACE), *(p.places for p in pieces)]))
    km, threshold, coherence = sum(piece.compared_m for piece in pieces) / 1000, np.nan, np.nan
    if any(len(piece.maxima) for piece in pieces):
        maxima = np.concatenate([piece.maxima for piece in pieces])
        tail = estimate_tail(maxima, km=km, prior=Matched.tail_prior, default=Matched.default_law)
        scores = places["score"][places["followed"] == 0].to_numpy()
        threshold = choose_threshold(tail, rate, km, scores)
        coherence = sum(piece.coherent_m for piece in pieces) / 1000 / km
    places = _decide(places.assign(rail=np.array(rails, object)), followed, threshold)
    return Comparison(places, threshold, km / len(alignment.rails), coherence, coherences)


def choose_threshold(tail: Tail, rate: float, km: float, scores: Floats) -> float:
    """The score above which `rate` changes are false in 100 km, or in 100 changes if that is more.

    The second applies only where a run finds more than one change to a kilometre. A weak peak is
    then far more likely to be a defect than on a quiet line. This is the step-up rule of Benjamini
    and Hochberg: the k highest scores pass if chance gives at most k rate / 100 above the k-th.
    """
    threshold = tail.threshold(rate)
    for count, score in enumerate(np.sort(scores)[::-1].tolist(), 1):
        if count > km and score > (lower := tail.threshold(rate * count / km)):
            threshold = lower
    return max(threshold, SHOWING_SCORE)


def _decide(places: pd.DataFrame, followed: pd.DataFrame, threshold: float) -> pd.DataFrame:
    """Give each place its `outcome`, and drop those that have none."""
    known = followed.set_index("change")[["site", "shown_score", "shown_coherence", "misses"]]
    before = known.astype(float).reindex(places["followed"]).reset_index(drop=True)
    is_known = places["followed"] > 0
    shows = places["score"] > np.where(is_known, SHOWING_SCORE, threshold)
    as_coherent = places["coherence"] >= _AS_COHERENT * before["shown_coherence"]
    outcomes = {
        "appeared": shows,
        "gone": (before["shown_score"] >= _CLEAR_SCORE) & as_coherent & ~places["raised"],
        "missed": is_known,
        "unchanged": places["predicted"],
    }
    places = places.assign(
        outcome=np.select(list(outcomes.values()), list(outcomes), ""),
        site=before["site"].fillna(0).astype(int),
        shown_score=places["score"].where(shows, before["shown_score"]),
        shown_coherence=places["coherence"].where(shows, before["shown_coherence"]),
        misses=np.where(shows, 0, before["misses"].fillna(0) + as_coherent).astype(int),
    )
    return places[places["outcome"] != ""].reset_index(drop=True)


class _RailWalk:
    """Takes one rail of a run along the line, piece by piece."""

    def __init__(
        self, store: Store, run: int, run_rail: str, alignment: Alignment, envelope: Strip
    ) -> None:
        rail = alignment.rails[run_rail]
        # One wheel on a rail without a name rides the other rail when its train is turned.
        name = f"{rail} {alignment.direction:+}" if rail == "unknown" else rail
        self._stored, self._detail = (
            StoredReference(store, name),
            StoredDetail(store, run, run_rail),
        )
        self._run = run
        on_line = np.isfinite(envelope.values[CONTRAST]) & (envelope.values[-1] != FOREIGN)
        self._on_line = Strip(envelope.first, on_line.astype(np.float32))
        self._blocks = range(int(envelope.first // BLOCK_M), int(envelope.stop // BLOCK_M) + 1)
        self._travel_m = _smooth_alignment(alignment, _widen(self._blocks))
        self.coherence = Strip(self._blocks.start, np.full((2, len(self._blocks)), np.nan))

    def judge(
        self, defects: pd.DataFrame, followed: pd.DataFrame, *, renewed: bool
    ) -> Iterator[Judged]:
        """Judge each piece that has a reference, on all cores. The reference learns on the way."""

        def work(job: tuple[range, Reference, Passage]) -> tuple[range, Reference, Judged | None]:
            core, reference, passage = job
            meeting, span = meet(reference, passage, renewed=renewed), _widen(core)
            judged, changes_m = None, np.empty(0)
            if meeting.fit.common.any():
                judged = judge_places(meeting, span, defects, followed)
                places = judged.places
                suspect = (places["score"] > _SUSPECT_SCORE) | (places["followed"] > 0)
                changes_m = places["position_m"][suspect] - span.start * BLOCK_M
            return core, learn(meeting, self._run, changes_m), judged

        start, stop = self._blocks.start, self._blocks.stop
        firsts = range(start // PIECE_BLOCKS * PIECE_BLOCKS, stop, PIECE_BLOCKS)
        cores = (range(max(first, start), min(first + PIECE_BLOCKS, stop)) for first in firsts)
        # Only this thread reads and writes the store.
        jobs = ((core, self._stored.read(_widen(core)), self._pass(_widen(core))) for core in cores)
        for core, learned, judged in map_on_cores(work, jobs):
            self._stored.save(core, learned, _widen(core).start)
            if judged:
                self.coherence.values[:, core.start - start : core.stop - start] = judged.coherence
                yield judged

    def _pass(self, span: range) -> Passage:
        """The run over these blocks, without the track where it may have been off the line."""
        first = (span.start - _widen(self._blocks).start) * FRAMES_A_BLOCK
        travel_m = self._travel_m[first:][: len(span) * FRAMES_A_BLOCK + 1]
        start = int((travel_m.min() - 4 * MOST_SHIFT_M) // STEP_M)
        detail = self._detail.read(start, int((travel_m.max() + 4 * MOST_SHIFT_M) // STEP_M))
        cell = 32
        cells_m = (np.arange(span.start * BLOCK, span.stop * BLOCK, cell) + cell / 2) * STEP_M
        usable = self._on_line.at(np.floor(cells_m).astype(int)) == 1
        return Passage(detail, travel_m / STEP_M - start, usable.repeat(cell))


def _widen(blocks: range) -> range:
    return range(blocks.start - MARGIN_BLOCKS, blocks.stop + MARGIN_BLOCKS)


def _smooth_alignment(alignment: Alignment, blocks: range) -> Floats:
    """The run's travel at the start of each hop of these blocks, and at their end."""
    line_m = np.arange(blocks.start * FRAMES_A_BLOCK, blocks.stop * FRAMES_A_BLOCK + 1) * HOP_M
    coarse_m = (
        np.arange(blocks.start - _ALIGNMENT_REACH, blocks.stop + _ALIGNMENT_REACH + 1) * BLOCK_M
    )
    smoothed_m = np.interp(
        line_m, coarse_m, smooth(alignment.to_travel(coarse_m), _ALIGNMENT_REACH)
    )
    travel_m = alignment.to_travel(line_m)
    return np.asarray(travel_m + np.clip(smoothed_m - travel_m, -_SLIP_M, _SLIP_M))
