"""Scoring a list of events against the truth."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from railsift.core.arguments import checked
from railsift.core.arrays import Floats, Ints, Mask
from railsift.core.display import Card, shown_as_card
from railsift.core.errors import RailsiftError
from railsift.core.events import STRETCH_KINDS
from railsift.dsp.intervals import Estimate, proportion, rate

TOLERANCE_M = 3.0

_MOST_PAIRS = 20_000_000


@shown_as_card
@dataclass(frozen=True, eq=False)
class Evaluation:
    true_positives: int
    false_positives: int
    false_negatives: int
    duplicates: int
    """Further events at a defect that is already found: neither true nor false."""
    precision: Estimate
    recall: Estimate
    f1: Estimate
    false_alarms_per_100km: Estimate | None
    found_by: Ints
    """For each row of the truth, the row number of the event that found it, or -1."""
    is_false_alarm: Mask
    """For each row of the events."""

    def _card(self) -> Card:
        counts = ("true_positives", "false_positives", "false_negatives", "duplicates")
        rates = ("precision", "recall", "f1", "false_alarms_per_100km")
        estimates = {name: getattr(self, name) for name in rates if getattr(self, name)}
        table = pd.DataFrame(estimates.values(), index=list(estimates))
        return Card("Evaluation, with 95% intervals", {n: getattr(self, n) for n in counts}, table)


class BestCase(NamedTuple):
    threshold: float
    evaluation: Evaluation
    """Of `events[events.score >= threshold]`."""


class _Places(NamedTuple):
    start_m: Floats
    end_m: Floats
    is_stretch: Mask
    side: Ints
    """-1 for left, 1 for right, 0 for unknown."""


class _Pairs(NamedTuple):
    """Every event and defect that could be the same thing; a misfit runs from 0 to 1."""

    event: Ints
    defect: Ints
    misfit: Floats


@checked
def evaluate(
    events: pd.DataFrame,
    truth: pd.DataFrame,
    *,
    tolerance_m: float = TOLERANCE_M,
    track_km: float | None = None,
) -> Evaluation:
    """Match events to defects one to one: as many as can be, and then as closely as can be.

    Rails must agree where both are known. A row of one of `STRETCH_KINDS` is a stretch from
    `position_m` up by `extent_m` (or `length_m`): a true one is found by any event that overlaps
    it, and a reported one finds only stretches.

    Parameters
    ----------
    events : pandas.DataFrame
        What was reported, such as `Result.events`: `position_m`, and perhaps `rail` and `kind`.
    truth : pandas.DataFrame
        The real defects, with the same columns.
    tolerance_m : float
        How far an event may lie from a defect and still find it.
    track_km : float, optional
        The length of rail assessed, which is needed for the rate of false alarms.

    Returns
    -------
    Evaluation
        The counts `true_positives`, `false_positives`, `false_negatives` and `duplicates`, and
        `precision`, `recall`, `f1` and `false_alarms_per_100km`, each with a 95% interval.

    Examples
    --------
    >>> import pandas as pd
    >>> import railsift
    >>> events = pd.DataFrame({"position_m": [100, 400]})
    >>> scored = railsift.evaluate(events, pd.DataFrame({"position_m": [101, 249]}))
    >>> scored.true_positives, scored.false_positives, scored.false_negatives
    (1, 1, 1)
    """
    if track_km is not None and not 0 < track_km < np.inf:
        raise RailsiftError(f"The length of rail must be above 0 km, not {track_km:g}.")
    pairs = _candidates(events, truth, tolerance_m)
    found_by = _assign(pairs, pairs.misfit, len(events), len(truth))
    is_false_alarm = np.bincount(pairs.event, minlength=len(events)) == 0
    hits, false = int((found_by >= 0).sum()), int(is_false_alarm.sum())
    # F1 rises with the share of hits among hits, misses and false alarms, which is binomial.
    shares = proportion(hits, len(truth) + false)
    return Evaluation(
        true_positives=hits,
        false_positives=false,
        false_negatives=len(truth) - hits,
        duplicates=len(events) - hits - false,
        precision=proportion(hits, hits + false),
        recall=proportion(hits, len(truth)),
        f1=Estimate(*(2 * share / (1 + share) for share in shares)),
        false_alarms_per_100km=None if track_km is None else rate(false, track_km / 100),
        found_by=found_by,
        is_false_alarm=is_false_alarm,
    )


@checked
def sweep(
    events: pd.DataFrame, truth: pd.DataFrame, *, tolerance_m: float = TOLERANCE_M
) -> pd.DataFrame:
    """Score the events against the truth at every threshold on their `score`.

    Parameters
    ----------
    events, truth : pandas.DataFrame
        As for `railsift.evaluate`. The events also need a `score`.
    tolerance_m : float
        How far an event may lie from a defect and still find it.

    Returns
    -------
    pandas.DataFrame
        `true_positives`, `false_positives` and `f1` at each `threshold`, the highest first.

    Examples
    --------
    >>> import pandas as pd
    >>> from railsift.study.metrics import sweep
    >>> events = pd.DataFrame({"position_m": [100, 250, 400], "score": [9.0, 7.0, 5.0]})
    >>> truth = pd.DataFrame({"position_m": [101, 249]})
    >>> sweep(events, truth)["f1"].round(2).tolist()
    [0.67, 1.0, 0.8]
    """
    scores = _numbers(events, "score", "events")
    order = np.argsort(-scores, kind="stable")
    pairs = _candidates(events, truth, tolerance_m)
    # Sets of events that can all be matched form a matroid. So the one matching that prefers
    # high scores is, cut at any threshold, a largest matching of the events above it.
    rank = np.argsort(order)[pairs.event] / max(len(events), 1)
    found_by = _assign(pairs, rank, len(events), len(truth))
    hits = np.cumsum(np.isin(order, found_by))
    false = np.cumsum(~np.isin(order, pairs.event))
    table = pd.DataFrame(
        {
            "threshold": scores[order],
            "true_positives": hits,
            "false_positives": false,
            "f1": 2 * hits / (hits + false + len(truth)),
        }
    )
    return table.drop_duplicates("threshold", keep="last", ignore_index=True)


@checked
def best_threshold(
    events: pd.DataFrame,
    truth: pd.DataFrame,
    *,
    tolerance_m: float = TOLERANCE_M,
    track_km: float | None = None,
) -> BestCase:
    """The highest threshold with the best F1. It is chosen from the answers: a best case.

    Parameters
    ----------
    events, truth : pandas.DataFrame
        As for `railsift.evaluate`. The events also need a `score`.
    tolerance_m : float
        How far an event may lie from a defect and still find it.
    track_km : float, optional
        The length of rail assessed, which is needed for the rate of false alarms.

    Returns
    -------
    BestCase
        The `threshold`, and the `evaluation` of the events that score at least that.

    Examples
    --------
    >>> import pandas as pd
    >>> from railsift.study.metrics import best_threshold
    >>> events = pd.DataFrame({"position_m": [100, 250, 400], "score": [9.0, 7.0, 5.0]})
    >>> truth = pd.DataFrame({"position_m": [101, 249]})
    >>> best_threshold(events, truth).threshold
    7.0
    """
    table = sweep(events, truth, tolerance_m=tolerance_m)
    threshold = float(table["threshold"].iloc[table["f1"].argmax()]) if len(table) else np.inf
    kept = events[_numbers(events, "score", "events") >= threshold]
    return BestCase(threshold, evaluate(kept, truth, tolerance_m=tolerance_m, track_km=track_km))


def _numbers(table: pd.DataFrame, column: str, what: str) -> Floats:
    if column not in table:
        raise RailsiftError(f"The table of {what} needs a column {column}.")
    numbers = pd.to_numeric(table[column], errors="coerce").to_numpy(float, na_value=np.nan)
    if not np.isfinite(numbers).all():
        row = np.argmin(np.isfinite(numbers)) + 1
        raise RailsiftError(f"Row {row} of the {what} needs a number as its {column}.")
    return numbers


def _words(table: pd.DataFrame, column: str) -> "pd.Series[str]":
    words = table[column] if column in table else pd.Series("", table.index)
    return words.astype("string").fillna("").str.strip().str.lower()


def _places(table: pd.DataFrame, what: str) -> _Places:
    start_m = _numbers(table, "position_m", what)
    is_stretch = _words(table, "kind").isin(STRETCH_KINDS).to_numpy(bool)
    extent_m: Floats = np.zeros(len(table))
    if is_stretch.any():
        column = "length_m" if "length_m" in table and "extent_m" not in table else "extent_m"
        extents = table.reindex(columns=[column]).where(is_stretch[:, None], 0)
        extent_m = _numbers(extents, column, what)
    side = _words(table, "rail").map({"left": -1, "right": 1, "unknown": 0, "both": 0, "": 0})
    if side.isna().any():
        row = np.argmax(side.isna()) + 1
        raise RailsiftError(f"Row {row} of the {what} needs left, right or unknown as its rail.")
    ends_m = np.sort([start_m, start_m + extent_m], axis=0)
    return _Places(ends_m[0], ends_m[1], is_stretch, side.to_numpy(int))


def _candidates(event_table: pd.DataFrame, truth_table: pd.DataFrame, tolerance_m: float) -> _Pairs:
    if not 0 < tolerance_m < np.inf:
        raise RailsiftError(f"The tolerance must be above 0 m, not {tolerance_m:g}.")
    events, truth = _places(event_table, "events"), _places(truth_table, "truth")
    reach_m = np.where(truth.is_stretch, 0, tolerance_m)
    low_m, high_m = truth.start_m - reach_m, truth.end_m + reach_m
    # Two spans overlap when the event starts within the defect, or the defect within the event.
    event, defect = np.hstack(
        [
            _within(events.start_m, low_m, high_m),
            _within(low_m, np.nextafter(events.start_m, np.inf), events.end_m)[::-1],
        ]
    )
    agree = events.side[event] * truth.side[defect] >= 0
    agree &= truth.is_stretch[defect] | ~events.is_stretch[event]
    event, defect = event[agree], defect[agree]
    apart_m = np.abs(events.start_m[event] - truth.start_m[defect])
    apart_m += np.abs(events.end_m[event] - truth.end_m[defect])
    union_m = np.maximum(events.end_m[event], high_m[defect])
    union_m -= np.minimum(events.start_m[event], low_m[defect])
    return _Pairs(event, defect, apart_m / np.maximum(union_m, 1e-9))


def _within(points: Floats, lows: Floats, highs: Floats) -> Ints:
    """Two rows: the number of a point, and that of a span which holds it."""
    order = np.argsort(points)
    firsts = np.searchsorted(points[order], lows)
    counts = np.maximum(np.searchsorted(points[order], highs, side="right") - firsts, 0)
    _refuse_beyond_limit(counts.sum())
    span = np.repeat(np.arange(len(lows)), counts)
    return np.array([order[np.arange(len(span)) + (firsts + counts - counts.cumsum())[span]], span])


def _assign(pairs: _Pairs, cost: Floats, events: int, defects: int) -> Ints:
    """Each defect's event, or -1, in the cheapest of the largest matchings. Costs are up to 1."""
    found_by = np.full(defects, -1)
    if not len(cost):
        return found_by
    links = (np.ones(len(cost), bool), (pairs.defect, defects + pairs.event))
    group = connected_components(coo_array(links, shape=(defects + events,) * 2), directed=False)[1]
    order = np.lexsort((cost, group[pairs.defect]))
    labels, firsts, sizes = np.unique(
        group[pairs.defect[order]], return_index=True, return_counts=True
    )
    alone = np.bincount(group[:defects])[labels] == 1
    cheapest = order[firsts[alone]]
    found_by[pairs.defect[cheapest]] = pairs.event[cheapest]
    for first, size in zip(firsts[~alone], sizes[~alone], strict=True):
        rivals = order[first : first + size]
        defect, row = np.unique(pairs.defect[rivals], return_inverse=True)
        event, column = np.unique(pairs.event[rivals], return_inverse=True)
        _refuse_beyond_limit(len(defect) * len(event))
        gain = np.zeros((len(defect), len(event)))
        gain[row, column] = len(defect) + 1 - cost[rivals]  # One more match outweighs all costs.
        row, column = linear_sum_assignment(gain, maximize=True)
        real = gain[row, column] > 0
        found_by[defect[row[real]]] = event[column[real]]
    return found_by


def _refuse_beyond_limit(pairs: int) -> None:
    if pairs > _MOST_PAIRS:
        raise RailsiftError(
            "Too many events and defects lie within the tolerance of each other; "
            "check that positions are in metres, or use a smaller tolerance."
        )
