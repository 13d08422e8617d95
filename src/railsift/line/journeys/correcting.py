"""Undo a mistake among a line's runs: correct a date, or take a run out."""

import datetime
from dataclasses import replace

import numpy as np

from railsift.core.arguments import checked
from railsift.core.errors import RailsiftError
from railsift.core.remedies import command
from railsift.core.wording import counted
from railsift.line.alignment import Alignment
from railsift.line.alignment.matching import align
from railsift.line.alignment.projection import extend_reference, project_run
from railsift.line.change.updating import outdate_comparisons
from railsift.line.dates import check_date
from railsift.line.journeys.duplicates import assign_journey
from railsift.line.journeys.notes import describe_unmatched
from railsift.line.maintenance.relaying import RELAYING_KINDS
from railsift.line.store import File, Store, open_store
from railsift.line.store.cache import drop_cache
from railsift.line.store.strips import load_reference, load_traces
from railsift.line.worklist.linking import STAYS_WITHIN_M
from railsift.line.worklist.states import update_states


@checked
def set_date(store: File, run: int | str, date: datetime.date) -> None:
    """Set the day on which a run took place, and work out the trends again.

    Parameters
    ----------
    store : str or path
        The line store.
    run : int or str
        The run's number or name, as `runs` lists them.
    date : datetime.date
        From 1990 up to tomorrow.

    Examples
    --------
    >>> from datetime import date
    >>> from railsift import line
    >>> line.set_date("north.line", 2, date(2026, 4, 7))
    >>> line.runs("north.line")["date"].tolist()
    ['2026-03-02', '2026-04-07']
    """
    with open_store(store, "write") as line:
        row = check_date(date, "run"), _find_run(line, run)
        line.execute("UPDATE runs SET date = ? WHERE run = ?", row)
        if line.execute(f"SELECT 1 FROM work WHERE kind IN {RELAYING_KINDS}").fetchone():
            rebuild(line, after=row[1] - 1)  # The run may now be the first after that work.
        line.execute("DELETE FROM outlooks")  # They were forecast from the wrong date.
        update_states(line)


@checked
def remove_run(store: File, run: int | str) -> tuple[str, ...]:
    """Take a run out, and leave the line as if it had never been added.

    Sites keep their names and verdicts. The line keeps its positions for as long as it has a run.

    Parameters
    ----------
    store : str or path
        The line store.
    run : int or str
        The run's number or name, as `runs` lists them.

    Returns
    -------
    tuple of str
        What the user should know, such as that sites have moved.

    Examples
    --------
    >>> from railsift import line
    >>> notes = line.remove_run("north.line", 1)
    >>> line.runs("north.line")["run"].tolist()
    [2]
    """
    with open_store(store, "write") as line:
        number = _find_run(line, run)
        line.execute("DELETE FROM runs WHERE run = ?", (number,))
        line.execute("DELETE FROM outlooks WHERE run > ?", (number,))
        notes = rebuild(line, after=number)
        update_states(line)
        return tuple(notes)


def _find_run(line: Store, run: int | str) -> int:
    cursor = line.execute("SELECT run FROM runs WHERE ? IN (run || '', name)", (str(run),))
    if len(numbers := cursor.fetchall()) != 1:
        raise RailsiftError(
            f"{line.path} has {len(numbers) or 'no'} runs called {run}; "
            f"give a number that {command('line runs')} lists."
        )
    return int(numbers[0][0])


def rebuild(line: Store, *, after: int) -> list[str]:
    """Rebuild the reference, and align and project again each run that was added after `after`."""
    _reset_reference(line)
    drop_cache(line)
    outdate_comparisons(line, from_run=after + 1)
    count_events = "SELECT run, count(*) FROM events WHERE NOT faint GROUP BY run"
    events_before = dict(line.execute(count_events).fetchall())
    for table in ("events", "envelopes"):
        line.execute(
            f"DELETE FROM {table} WHERE run > ? AND run IN (SELECT run FROM traces)", (after,)
        )
    notes = []
    query = "SELECT run, alignment, renewed FROM runs WHERE alignment IS NOT NULL ORDER BY run"
    for run, alignment_json, renewed in line.execute(query).fetchall():
        alignment = Alignment.from_json(alignment_json)
        if run <= after:
            extend_reference(line, run, alignment, renewed=renewed)
            continue
        if reference := load_reference(line):
            # A run that overlapped only the removed one matches nothing now, and keeps its place.
            alignment = align(load_traces(line, run)[1], reference) or alignment
        else:
            notes += _close_slips(line, alignment)
            alignment = replace(alignment.without_slips(), match=np.nan, unmatched_m=())
        project_run(line, run, alignment, renewed=renewed)
        assign_journey(line, run)
    # A defect on track that only the removed run defined leaves the line, so the user is told.
    events_now = dict(line.execute(count_events).fetchall())
    for run, count in events_before.items():
        if events_now.get(run, 0) < count:
            notes += describe_unmatched(line, run)
    return notes


def _reset_reference(line: Store) -> None:
    """Reset the reference to what the runs of format 1 left or, if none remains, to nothing."""
    runs, runs_with_traces = line.execute("SELECT count(*), count(alignment) FROM runs").fetchone()
    if runs == runs_with_traces:
        line.execute("DELETE FROM inherited_reference")
        line.execute("DELETE FROM facts WHERE name = 'inherited_fixes'")
    if not runs:
        line.execute("DELETE FROM facts WHERE name IN ('first_run', 'reference_direction')")
    line.execute("DELETE FROM reference")
    line.execute("INSERT INTO reference SELECT * FROM inherited_reference")
    line.set_fact("fixes", line.get_fact("inherited_fixes", [[], [], []]))


def _close_slips(line: Store, alignment: Alignment) -> list[str]:
    """Move the sites to where the new first run has them, if the removed one's odometer slipped."""
    sites = line.query("SELECT site, position_m FROM sites")
    old_m = sites["position_m"].to_numpy(float)
    new_m = alignment.without_slips().to_line(alignment.to_travel(old_m)).round(2)
    if not (moved := np.abs(new_m - old_m) > STAYS_WITHIN_M).any():
        return []
    rows = zip(new_m[moved].tolist(), sites["site"][moved].tolist(), strict=True)
    line.execute_many("UPDATE sites SET position_m = ? WHERE site = ?", rows)
    return [
        f"{counted(int(moved.sum()), 'site')} moved by up to {np.abs(new_m - old_m).max():,.0f} m, "
        "since the removed run's odometer disagrees with the next one's; check the line's posts."
    ]
