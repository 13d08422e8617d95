"""Undo a mistake among a line's runs: correct a date, or take a run out."""

import datetime
from dataclasses import replace

import numpy as np

from railsift.core.errors import RailsiftError
from railsift.core.remedies import command
from railsift.core.wording import counted
from railsift.line.alignment import Alignment
from railsift.line.alignment.laying import extend_reference, lay_run
from railsift.line.alignment.matching import align
from railsift.line.dates import checked_date
from railsift.line.journeys.remarks import unmatched_notes
from railsift.line.journeys.repeats import assign_journey
from railsift.line.store import File, Store, opened
from railsift.line.store.strips import load_reference, load_traces
from railsift.line.worklist.linking import STAYS_WITHIN_M
from railsift.line.worklist.states import refresh


def set_date(store: File, run: int | str, date: datetime.date) -> None:
    """Give a run, by number or name, the day on which it took place."""
    with opened(store, "write") as line:
        row = checked_date(date, "run"), _run_number(line, run)
        line.execute("UPDATE runs SET date = ? WHERE run = ?", row)
        refresh(line)


def remove_run(store: File, run: int | str) -> tuple[str, ...]:
    """Take a run out, by number or name, and leave the line as if it had never been added.

    Sites keep their names and verdicts, and the line keeps its metres for as long as it has a run.
    Returns what the user should know.
    """
    with opened(store, "write") as line:
        number = _run_number(line, run)
        line.execute("DELETE FROM runs WHERE run = ?", (number,))
        notes = _rebuild(line, after=number)
        refresh(line)
        return tuple(notes)


def _run_number(line: Store, run: int | str) -> int:
    found = line.execute("SELECT run FROM runs WHERE ? IN (run || '', name)", (str(run),))
    if len(numbers := found.fetchall()) != 1:
        raise RailsiftError(
            f"{line.path} has {len(numbers) or 'no'} runs called {run}; "
            f"give a number that {command('line runs')} lists."
        )
    return int(numbers[0][0])


def _rebuild(line: Store, *, after: int) -> list[str]:
    """Make the reference again, and lay every run that was added after the removed one anew."""
    _reset_reference(line)
    count_events = "SELECT run, count(*) FROM events GROUP BY run"
    events_before = dict(line.execute(count_events).fetchall())
    for table in ("events", "envelopes"):
        line.execute(
            f"DELETE FROM {table} WHERE run > ? AND run IN (SELECT run FROM traces)", (after,)
        )
    notes = []
    query = "SELECT run, alignment, renewed FROM runs WHERE alignment IS NOT NULL ORDER BY run"
    for run, text, renewed in line.execute(query).fetchall():
        alignment = Alignment.from_json(text)
        if run < after:
            extend_reference(line, run, alignment, renewed=renewed)
            continue
        if reference := load_reference(line):
            # A run that only the removed one joined to the rest stays where it was.
            alignment = align(load_traces(line, run)[1], reference) or alignment
        else:
            notes += _close_slips(line, alignment)
            alignment = replace(alignment.without_slips(), match=np.nan, unmatched_m=())
        lay_run(line, run, alignment, renewed=renewed)
        assign_journey(line, run)
    # A defect that was on the line only through the removed run's track must not vanish untold.
    events_now = dict(line.execute(count_events).fetchall())
    for run, count in events_before.items():
        if events_now.get(run, 0) < count:
            notes += unmatched_notes(line, run)
    return notes


def _reset_reference(line: Store) -> None:
    """Back to what the runs of format 1 left, if any of them remains, and else to nothing."""
    runs, traced = line.execute("SELECT count(*), count(alignment) FROM runs").fetchone()
    if runs == traced:
        line.execute("DELETE FROM inherited_reference")
        line.execute("DELETE FROM facts WHERE name = 'inherited_fixes'")
    if not runs:
        line.execute("DELETE FROM facts WHERE name IN ('unit', 'first_run', 'reference_direction')")
    line.execute("DELETE FROM reference")
    line.execute("INSERT INTO reference SELECT * FROM inherited_reference")
    line.set_fact("fixes", line.fact("inherited_fixes", [[], [], []]))


def _close_slips(line: Store, alignment: Alignment) -> list[str]:
    """Move the sites to where the run that is now the first has them, past any odometer slip."""
    sites = line.table("SELECT site, position_m FROM sites")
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
