"""Keep the comparisons in step with the line's runs and its recorded work.

Each run is one step, in order of time. The table `comparisons` lists the steps that were taken.
Adding the newest run takes one more. Anything else, such as a corrected date, makes the two lists
part at some step, and all from there on is undone and taken again. So the result depends only on
the runs and the work that the line has now, and not on how it came to have them.
"""

import json
from typing import NamedTuple

import numpy as np
import pandas as pd

from railsift.line.change.coherences import save_coherences
from railsift.line.change.comparing import Comparison, compare_run
from railsift.line.change.raising import raise_changes
from railsift.line.change.reference import forget_spans
from railsift.line.maintenance.log import read_work
from railsift.line.store import Store
from railsift.line.store.cache import drop_sums

_MOST_MISSES = 3
"""A change is no longer followed after so many runs in a row that could have shown it did not.
Otherwise each false alarm would be tested for ever. Its site stays."""
_FOLLOWED = (
    "SELECT rowid AS change, site, rail, position_m, first_run, shown_score, shown_coherence, "
    "misses FROM changes WHERE next_step IS ? AND misses < ? ORDER BY rail, position_m"
)


class _Step(NamedTuple):
    run: int
    work: str
    """As JSON, the rail, start and end of each span that starts afresh before this run."""


def update_changes(store: Store) -> None:
    """Compare each run that has not been compared since its past last changed."""
    steps = _plan_steps(store)
    taken = store.execute("SELECT run, work FROM comparisons ORDER BY step").fetchall()
    kept = next(
        (number for number, (a, b) in enumerate(zip(steps, taken, strict=False)) if a != b),
        min(len(steps), len(taken)),
    )
    if kept < len(taken):
        _undo_steps(store, steps, kept)
    for number, step in enumerate(steps[kept:], kept):
        writes = store.count_writes()
        followed = store.query(_FOLLOWED, None, _MOST_MISSES)
        places, *figures, coherences = _take_step(store, step, followed)
        store.execute(
            "INSERT INTO comparisons (step, run, work, learned, threshold, km_compared, coherence) "
            "VALUES (?, ?, ?, ?, ?, ?, ?)",
            (number, *step, store.count_writes() > writes, *map(float, figures)),
        )
        save_coherences(store, step.run, coherences)
        if len(places):
            raise_changes(store, step.run, number, places)


def outdate_comparisons(store: Store, *, from_run: int) -> None:
    """Have these runs compared again, since they are about to be aligned again."""
    store.execute("UPDATE comparisons SET work = NULL WHERE run >= ?", (from_run,))


def _plan_steps(store: Store) -> list[_Step]:
    """The runs in order of time. A second copy of a journey would only agree with its own noise."""
    runs = store.read_runs()
    query = "SELECT run FROM runs WHERE alignment IS NOT NULL AND journey = run"
    places = np.flatnonzero(runs["run"].isin([run for (run,) in store.execute(query)]))
    spans: list[list[list[object]]] = [[] for _ in range(len(places) + 1)]
    work = read_work(store, runs).query("recorded").sort_values(["rail", "start_m", "end_m"])
    for place, *span in work[["first_place", "rail", "start_m", "end_m"]].to_numpy().tolist():
        spans[np.searchsorted(places, place)].append(span)
    return list(map(_Step, runs["run"].take(places).tolist(), map(json.dumps, spans)))


def _take_step(store: Store, step: _Step, followed: pd.DataFrame) -> Comparison:
    forget_spans(store, json.loads(step.work))
    return compare_run(store, step.run, followed)


def _undo_steps(store: Store, steps: list[_Step], kept: int) -> None:
    """Leave the reference and the changes as they were after the first `kept` steps."""
    learners = [
        n for (n,) in store.execute("SELECT step FROM comparisons WHERE learned ORDER BY 1")
    ]
    # A full reference learns from few runs, and only those are needed to make it again.
    if learners and learners[-1] >= kept:
        store.execute("DELETE FROM memory")
        for number in (number for number in learners if number < kept):
            _take_step(store, steps[number], store.query(_FOLLOWED, number, _MOST_MISSES))
    undone = "run IN (SELECT run FROM comparisons WHERE step >= :kept)"
    for statement in (
        f"DELETE FROM events WHERE faint AND {undone}",
        f"UPDATE events SET change = NULL WHERE {undone}",
        f"DELETE FROM changes WHERE {undone}",
        f"DELETE FROM coherences WHERE {undone}",
        "UPDATE changes SET next_step = NULL WHERE next_step >= :kept",
        "DELETE FROM comparisons WHERE step >= :kept",
    ):
        store.execute(statement, {"kept": kept})
    drop_sums(store)
