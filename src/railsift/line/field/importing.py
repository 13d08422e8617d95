"""Verdicts from the tables that crews fill in. Each is taken once, however often it is offered."""

import datetime
import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from railsift.core.arguments import checked
from railsift.core.errors import RailsiftError
from railsift.io.tables import has_column
from railsift.line.dates import check_date, infer_date_orders, parse_date
from railsift.line.field.roll_ups import NoOwnRowsError, keep_own_rows
from railsift.line.field.verdicts import WHOLE_ASSET, Verdict, find_run_of_row, insert_verdict
from railsift.line.store import File, Store, open_store
from railsift.line.tables import Table, UserTable
from railsift.line.worklist.states import update_after_verdicts

_ROW_KEY = re.compile(rf"r[0-9a-f]{{8}}-(\d+)-\d+(?:{WHOLE_ASSET})?")
"""The run that a row showed, the verdict that it showed, and how many the site had been given."""


class _Row(NamedTuple):
    """A row of a table of verdicts, as it was written."""

    site: str
    verdict: str
    found_kind: str
    note: str
    verdict_date: str
    last_seen: str
    runs_seen: str
    row_key: str


class _StoredVerdict(NamedTuple):
    """A verdict that the store has."""

    entry: int
    entered: Verdict
    day: str
    withdrawn: bool


@dataclass(frozen=True)
class _NewVerdict:
    """A verdict from a row, which the store does not have yet."""

    site: int
    entered: Verdict
    day: str | None
    shown_run: int | None
    shown_day: str
    """The date that the export wrote in the row, if the crew left it there."""
    row_key: str
    keys: tuple[str, str]
    """Two keys mark the row as imported: its content, and that with the file's time of saving."""


@checked
def import_verdicts(store: File, table: Table) -> int:
    """Import the verdicts that crews entered in a table.

    Each row is imported only once. A table with one bad row imports nothing.

    Parameters
    ----------
    store : str or path
        The line store.
    table : str, path or pandas.DataFrame
        An exported workbook, of which every sheet is read, or any table of `site` and `verdict`.
        It may also have `found_kind`, `note` and `verdict_date`. Of a workbook that rolls up
        several stores, only this store's rows are read.

    Returns
    -------
    int
        How many verdicts were new.

    Examples
    --------
    >>> import pandas as pd
    >>> from railsift import line
    >>> visits = pd.DataFrame({"site": ["S0001"], "verdict": ["repaired"]})
    >>> line.import_verdicts("north.line", visits), line.import_verdicts("north.line", visits)
    (1, 0)
    """
    sheets, sites = UserTable.read_sheets(table, "verdict"), []
    with open_store(store, "write") as line:
        sheets = keep_own_rows(line, sheets)
        # A sheet of verdicts without sites is a summary, unless there is no other.
        for rows in [rows for rows in sheets if "site" in rows.frame] or sheets:
            rows.require("site")
            for new_verdict in _read_new_verdicts(line, rows, _modified_ns(table)):
                insert_verdict(
                    line,
                    new_verdict.site,
                    new_verdict.entered,
                    new_verdict.day,
                    new_verdict.shown_run,
                    new_verdict.shown_day,
                    new_verdict.row_key,
                )
                line.execute("INSERT OR IGNORE INTO imported VALUES (?), (?)", new_verdict.keys)
                sites.append(new_verdict.site)
        if sites:
            update_after_verdicts(line)
    return len(sites)


@checked
def holds_new_verdicts(store: File, file: File) -> bool:
    """Tell whether a file holds verdicts that the store lacks, and so must not be replaced.

    Parameters
    ----------
    store : str or path
        The line store.
    file : str or path
        A CSV file or a workbook, of which every sheet is read.

    Returns
    -------
    bool
        True also if an entry is mistyped, since that is someone's work too.

    Examples
    --------
    >>> import pandas as pd
    >>> from railsift import line
    >>> pd.DataFrame({"site": ["S0001"], "verdict": ["repaired"]}).to_csv("visits.csv", index=False)
    >>> line.holds_new_verdicts("north.line", "visits.csv")
    True
    """
    if not has_column(file, "verdict"):
        return False
    with open_store(store) as line:
        try:
            sheets = keep_own_rows(line, UserTable.read_sheets(file, "verdict"))
            return any(any(_read_new_verdicts(line, rows, _modified_ns(file))) for rows in sheets)
        except NoOwnRowsError:
            return False
        except RailsiftError:  # A mistyped verdict or a broken sheet is someone's work too.
            return True


def _modified_ns(table: Table) -> int | None:
    return None if isinstance(table, pd.DataFrame) else Path(table).stat().st_mtime_ns


def _read_new_verdicts(line: Store, rows: UserTable, saved_at: int | None) -> Iterator[_NewVerdict]:
    """Yield the new verdicts lazily, so that each row is judged after those above it are stored."""
    all_rows = map(_Row._make, zip(*map(rows.texts, _Row._fields), strict=True))
    filled = {row: c for row, c in enumerate(all_rows) if c.verdict or c.found_kind or c.note}
    orders = infer_date_orders([*rows.texts("verdict_date"), *rows.texts("last_seen")])
    places_m = rows.numbers("position_m", blank=True)
    last_rows = {cells.site: row for row, cells in filled.items()}
    copies: Counter[_Row] = Counter()
    for row, cells in filled.items():
        try:
            site = _find_site_at(line, cells.site, places_m[row])
            new_verdict = _parse_if_new(
                line, site, cells, orders, copies[cells], saved_at, last_rows[cells.site] == row
            )
        except RailsiftError as error:
            raise rows.error(row, str(error)[0].lower() + str(error)[1:]) from None
        copies[cells] += 1
        if new_verdict:
            yield new_verdict


def _find_site_at(line: Store, name: str, place_m: float) -> int:
    """Find a site by name. Its position must agree, or the workbook is another line's."""
    site = line.find_site(name)
    query = "SELECT position_m FROM sites LEFT JOIN states USING (site) WHERE ? IN (site, row_site)"
    if all(abs(stored_m - place_m) > 1 for (stored_m,) in line.execute(query, (site,))):
        raise RailsiftError(f"Site {name} lies elsewhere in {line.path}; use this line's workbook.")
    return site


def _parse_if_new(
    line: Store,
    site: int,
    cells: _Row,
    orders: set[str],
    copies_above: int,
    saved_at: int | None,
    is_last: bool,
) -> _NewVerdict | None:
    """The row's verdict; None if it only repeats what was exported in it or imported from it.

    `copies_above` counts the identical rows above it. `is_last` says that its site has none below.
    """
    entered, stored = Verdict.parse(*cells[1:4]), _load_verdicts(line, site)
    shown = _find_shown_verdicts(cells, stored)
    day = cells.verdict_date and parse_date(cells.verdict_date, orders, [v.day for v in shown])
    content = [
        site,
        *entered,
        day,
        cells.row_key or cells.last_seen,
        *([copies_above] if copies_above else []),
    ]
    keys = json.dumps(content), json.dumps([*content, {"saved_at": saved_at}])
    imported, unchanged = (
        line.execute("SELECT 1 FROM imported WHERE row = ?", (key,)).fetchone() for key in keys
    )
    if any((verdict.entered, verdict.day) == (entered, day) for verdict in shown):
        return None
    in_force = [verdict for verdict in stored if not verdict.withdrawn]
    if imported or (not copies_above and _is_on_record(cells, entered, day, in_force)):
        edited = saved_at is None or not unchanged
        if not (is_last and edited and _confirms_again(entered, day, in_force)):
            return None
    # A day that the export put in the cell belongs to the verdict that was there before.
    shown_day = day if any(verdict.day == day for verdict in shown) else ""
    stated = check_date(datetime.date.fromisoformat(day), "visit") if day != shown_day else None
    shown_run = _find_shown_run(line, site, cells, orders)
    return _NewVerdict(site, entered, stated, shown_run, shown_day, cells.row_key, keys)


def _load_verdicts(line: Store, site: int) -> list[_StoredVerdict]:
    """A site's verdicts by date and then by entry, so that the one that counts comes last."""
    rows = line.execute(
        "SELECT entry, verdict, found_kind, note, verdict_date, withdrawn FROM verdicts "
        "WHERE site = ? ORDER BY verdict_date, entry",
        (site,),
    )
    return [_StoredVerdict(row[0], Verdict(*row[1:4]), *row[4:]) for row in rows]


def _find_shown_verdicts(cells: _Row, stored: list[_StoredVerdict]) -> list[_StoredVerdict]:
    """The verdict that the export wrote in the row; without a key, any that it may have been."""
    if key := _ROW_KEY.fullmatch(cells.row_key):
        return [verdict for verdict in stored if verdict.entry == int(key[1])]
    if cells.row_key:
        raise RailsiftError(f"The row_key is {cells.row_key!r}; leave it as it was exported.")
    return stored if cells.last_seen else []


def _is_on_record(cells: _Row, entered: Verdict, day: str, in_force: list[_StoredVerdict]) -> bool:
    """Whether the store has this verdict from elsewhere, such as the command line."""
    if not day:
        return not cells.row_key and any(verdict.entered == entered for verdict in in_force[-1:])
    rivals = in_force[-1:] if cells.row_key else in_force
    return any((verdict.entered, verdict.day) == (entered, day) for verdict in rivals)


def _confirms_again(entered: Verdict, day: str, in_force: list[_StoredVerdict]) -> bool:
    """Whether a crew confirms a site again on the day on which it was confirmed and then closed.

    Dates cannot order these three verdicts, and the row cannot be told from an old one. Taking it
    as new is the safe choice, since that keeps the site on the work list. For the same reason, a
    repeated closing verdict is never taken as new.
    """
    if (
        entered.verdict != "confirmed"
        or not in_force
        or in_force[-1].entered.verdict == "confirmed"
    ):
        return False
    last_day = in_force[-1].day
    return day in ("", last_day) and any(
        (v.entered, v.day) == (entered, last_day) for v in in_force
    )


def _find_shown_run(line: Store, site: int, cells: _Row, orders: set[str]) -> int | None:
    """The last run that the row knew of. None for a table that does not say."""
    if cells.row_key:
        return find_run_of_row(line, cells.row_key)
    if not (cells.last_seen or cells.runs_seen.isdecimal()):
        return None
    query = "SELECT run, name, date FROM events JOIN runs USING (run) WHERE site = ? ORDER BY run"
    runs = line.execute(query, (site,)).fetchall()
    if cells.runs_seen.isdecimal():
        runs = runs[: int(cells.runs_seen)]
    labels = {cells.last_seen}
    with suppress(RailsiftError):  # A run without a date is shown by its name.
        labels.add(parse_date(cells.last_seen, orders, [date for _, _, date in runs]))
    named = [run for run, name, date in runs if not cells.last_seen or labels & {name, date}]
    # Without a count, the first of several runs of that day or name is the safe choice.
    return max(named, default=0) if cells.runs_seen.isdecimal() else min(named, default=0)
