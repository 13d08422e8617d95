"""Record grinding, tamping and renewal, and take a record back."""

import datetime

import numpy as np

from railsift.core.arguments import checked
from railsift.core.errors import RailsiftError
from railsift.core.recording import OTHER_RAIL
from railsift.core.remedies import command, option
from railsift.line.dates import check_date
from railsift.line.journeys.correcting import rebuild
from railsift.line.location.chainage import Chainage, format_address
from railsift.line.maintenance.log import WORK_KINDS
from railsift.line.maintenance.relaying import RELAYING_KINDS
from railsift.line.store import File, Store, open_store
from railsift.line.tables import parse_km
from railsift.line.worklist.states import update_states


@checked
def record_work(
    store: File,
    kind: str,
    *,
    date: datetime.date,
    from_km: float | str | None = None,
    to_km: float | str | None = None,
    rail: str = "both",
    note: str = "",
) -> int:
    """Record work on the track. Trends and the reference start afresh there.

    The record takes no site off the work list: that needs a verdict, or two sound runs.

    Parameters
    ----------
    store : str or path
        The line store.
    kind : {"grinding", "tamping", "renewal"}
        One of `WORK_KINDS`.
    date : datetime.date
        The day of the work. A run on that day counts as later.
    from_km, to_km : float or str, optional
        Its ends, such as `12.5` or `"12+500"`. Without them, it covers the whole line.
    rail : {"both", "left", "right"}
        As seen facing rising kilometres.
    note : str
        Any remark.

    Returns
    -------
    int
        The record's number, for `withdraw_work`.

    Examples
    --------
    >>> from datetime import date
    >>> from railsift import line
    >>> line.record_work("north.line", "grinding", date=date(2026, 3, 20), from_km=0.2, to_km=0.8)
    1
    """
    kind, rail, day = kind.strip().lower(), rail.strip().lower(), check_date(date, "work")
    if kind not in WORK_KINDS:
        raise RailsiftError(f"The work is {kind!r}; choose from {', '.join(WORK_KINDS)}.")
    if rail not in ("both", "left", "right"):
        raise RailsiftError(f"The rail is {rail!r}; choose left, right or both.")
    with open_store(store, "write") as line:
        start_m, end_m = _place_range(line, from_km, to_km)
        if Chainage.load(line).direction_at(np.array([start_m]))[0] < 0:
            rail = OTHER_RAIL.get(rail, rail)
        row = kind, day, start_m, end_m, rail
        query = "SELECT work FROM work WHERE (kind, date, start_m, end_m, rail) = (?, ?, ?, ?, ?)"
        if same := line.execute(query, row).fetchone():
            raise RailsiftError(f"{store} has this work already, as number {same[0]}.")
        cursor = line.execute(
            "INSERT INTO work VALUES (NULL, ?, ?, ?, ?, ?, ?, (SELECT max(run) FROM runs))",
            (*row, note.strip()),
        )
        _after_work_changed(line, kind, day)
        return int(cursor.lastrowid or 0)


@checked
def withdraw_work(store: File, work: int) -> None:
    """Take back a record of work, as if it had never been made.

    Parameters
    ----------
    store : str or path
        The line store.
    work : int
        The record's number, as `work` lists it.

    Examples
    --------
    >>> from datetime import date
    >>> from railsift import line
    >>> number = line.record_work("north.line", "tamping", date=date(2026, 3, 20))
    >>> line.withdraw_work("north.line", number)
    >>> len(line.work("north.line"))
    0
    """
    with open_store(store, "write") as line:
        query = "SELECT kind, date FROM work WHERE work || '' = ?"
        if not (row := line.execute(query, (str(work),)).fetchone()):
            raise RailsiftError(f"{store} has no work {work}; give a number from its list of work.")
        line.execute("DELETE FROM work WHERE work = ?", (int(work),))
        _after_work_changed(line, *row)


def _after_work_changed(line: Store, kind: str, day: str) -> None:
    """Recognise anew the runs that may have followed work which changes the rail's long waves."""
    query = "SELECT min(run) FROM runs WHERE coalesce(date >= ?, 1)"
    if kind in RELAYING_KINDS and (first := line.execute(query, (day,)).fetchone()[0]):
        rebuild(line, after=first - 1)
    update_states(line)


def _place_range(line: Store, *ends: float | str | None) -> tuple[float, float]:
    """The start and end on the line's reference."""
    first_m, last_m = line.execute("SELECT min(start_m), max(end_m) FROM runs").fetchone()
    if first_m is None:
        raise RailsiftError(f"{line.path} holds no run; add one with {command('line add')} first.")
    if ends == (None, None):
        return first_m, last_m
    kms, chainage = np.array([parse_km(end) for end in ends]), Chainage.load(line)
    if not (np.abs(kms) < 1e5).all() or kms[0] == kms[1]:
        raise RailsiftError(
            f"Give {option('from_km')} and {option('to_km')} as two different places, such as "
            "12.345 or 12+345; or neither, for the whole line."
        )
    start_m, end_m = sorted(chainage.positions(kms, "the work").round(2).tolist())
    if end_m < first_m or start_m > last_m:
        low, high = map(format_address, sorted(chainage.km_at(np.array([first_m, last_m]))))
        raise RailsiftError(f"That range misses the line, which runs from km {low} to {high}.")
    return start_m, end_m
