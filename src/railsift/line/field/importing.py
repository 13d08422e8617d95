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

from railsift.core.errors import RailsiftError
from railsift.io.tables import has_column
from railsift.line.dates import checked_date, parse_date, written_orders
from railsift.line.field.verdicts import Words, insert_verdict, run_of_row
from railsift.line.store import File, Store, opened
from railsift.line.tables import Rows, Table
from railsift.line.worklist.standing import regrade

_ROW_KEY = re.compile(r"r[0-9a-f]{8}-(\d+)-\d+")
"""The run that a row showed, the verdict that it showed, and how many the site had been given."""


class _Cells(NamedTuple):
    """A row of a table of verdicts, as it was written."""

    site: str
    verdict: str
    found_kind: str
    note: str
    verdict_date: str
    last_seen: str
    runs_seen: str
    row_key: str


class _Earlier(NamedTuple):
    """A verdict that the store has."""

    entry: int
    words: Words
    day: str
    withdrawn: bool


@dataclass(frozen=True)
class _Offer:
    """A row that says something new."""

    site: int
    words: Words
    day: str | None
    shown_run: int | None
    shown_day: str
    """That of the verdict which the row showed when it was exported, if it is still in its cell."""
    keys: tuple[str, str]
    """What marks it as imported: its content, and its content in this saved copy of the file."""


def import_verdicts(store: File, table: Table) -> int:
    """From every sheet of the exported workbook, or any table of `site` and `verdict`.

    Returns how many were new. A table with one bad row imports nothing.
    """
    sheets, sites = Rows.of_sheets(table, "verdict"), []
    with opened(store, "write") as line:
        # A sheet of verdicts without sites is a summary, unless there is no other.
        for rows in [rows for rows in sheets if "site" in rows.frame] or sheets:
            rows.require("site")
            for offer in _offers(line, rows, _saved_at(table)):
                insert_verdict(
                    line, offer.site, offer.words, offer.day, offer.shown_run, offer.shown_day
                )
                line.execute("INSERT OR IGNORE INTO imported VALUES (?), (?)", offer.keys)
                sites.append(offer.site)
        regrade(line, sites)
    return len(sites)


def holds_new_verdicts(store: File, file: File) -> bool:
    """Whether someone has entered verdicts, on any sheet, which the store does not have."""
    if not has_column(file, "verdict"):
        return False
    with opened(store) as line:
        try:
            sheets = Rows.of_sheets(file, "verdict")
            return any(any(_offers(line, rows, _saved_at(file))) for rows in sheets)
        except RailsiftError:  # A mistyped verdict or a broken sheet is someone's work too.
            return True


def _saved_at(table: Table) -> int | None:
    return None if isinstance(table, pd.DataFrame) else Path(table).stat().st_mtime_ns


def _offers(line: Store, rows: Rows, saved_at: int | None) -> Iterator[_Offer]:
    """One at a time, so that each row is judged by what the rows above it have added."""
    every = map(_Cells._make, zip(*map(rows.texts, _Cells._fields), strict=True))
    filled = {row: c for row, c in enumerate(every) if c.verdict or c.found_kind or c.note}
    orders = written_orders([*rows.texts("verdict_date"), *rows.texts("last_seen")])
    places_m = rows.numbers("position_m", blank=True)
    last_rows = {cells.site: row for row, cells in filled.items()}
    copies: Counter[_Cells] = Counter()
    for row, cells in filled.items():
        try:
            site = _site_at(line, cells.site, places_m[row])
            offer = _offer(
                line, site, cells, orders, copies[cells], saved_at, last_rows[cells.site] == row
            )
        except RailsiftError as error:
            raise rows.error(row, str(error)[0].lower() + str(error)[1:]) from None
        copies[cells] += 1
        if offer:
            yield offer


def _site_at(line: Store, name: str, place_m: float) -> int:
    site = line.site_number(name)
    (own_m,) = line.execute("SELECT position_m FROM sites WHERE site = ?", (site,)).fetchone()
    if abs(own_m - place_m) > 1:
        raise RailsiftError(f"Site {name} lies elsewhere in {line.path}; use this line's workbook.")
    return site


def _offer(
    line: Store,
    site: int,
    cells: _Cells,
    orders: set[str],
    copy: int,
    saved_at: int | None,
    is_last: bool,
) -> _Offer | None:
    """None for a row that repeats what it was exported with, or what was imported from it.

    `copy` counts the identical rows above it, and `is_last` says that its site has none below.
    """
    words, earlier = Words.checked(*cells[1:4]), _earlier(line, site)
    shown = _shown_verdicts(cells, earlier)
    day = cells.verdict_date and parse_date(cells.verdict_date, orders, [v.day for v in shown])
    content = [site, *words, day, cells.row_key or cells.last_seen, *([copy] if copy else [])]
    keys = json.dumps(content), json.dumps([*content, {"saved_at": saved_at}])
    imported, unchanged = (
        line.execute("SELECT 1 FROM imported WHERE row = ?", (key,)).fetchone() for key in keys
    )
    if any((verdict.words, verdict.day) == (words, day) for verdict in shown):
        return None
    standing = [verdict for verdict in earlier if not verdict.withdrawn]
    if imported or (not copy and _is_on_record(cells, words, day, standing)):
        edited = saved_at is None or not unchanged
        if not (is_last and edited and _confirms_again(words, day, standing)):
            return None
    # A day that the export put in the cell belongs to the verdict that was there before.
    shown_day = day if any(verdict.day == day for verdict in shown) else ""
    stated = checked_date(datetime.date.fromisoformat(day), "visit") if day != shown_day else None
    return _Offer(site, words, stated, _shown_run(line, site, cells, orders), shown_day, keys)


def _earlier(line: Store, site: int) -> list[_Earlier]:
    """In order of rank, the latest last."""
    rows = line.execute(
        "SELECT entry, verdict, found_kind, note, verdict_date, withdrawn FROM verdicts "
        "WHERE site = ? ORDER BY verdict_date, entry",
        (site,),
    )
    return [_Earlier(row[0], Words(*row[1:4]), *row[4:]) for row in rows]


def _shown_verdicts(cells: _Cells, earlier: list[_Earlier]) -> list[_Earlier]:
    """The verdict that the export wrote in the row; without a key, any that it may have been."""
    if key := _ROW_KEY.fullmatch(cells.row_key):
        return [verdict for verdict in earlier if verdict.entry == int(key[1])]
    if cells.row_key:
        raise RailsiftError(f"The row_key is {cells.row_key!r}; leave it as it was exported.")
    return earlier if cells.last_seen else []


def _is_on_record(cells: _Cells, words: Words, day: str, standing: list[_Earlier]) -> bool:
    """Whether the store has these words from elsewhere, such as the command line."""
    if not day:
        return not cells.row_key and any(verdict.words == words for verdict in standing[-1:])
    rivals = standing[-1:] if cells.row_key else standing
    return any((verdict.words, verdict.day) == (words, day) for verdict in rivals)


def _confirms_again(words: Words, day: str, standing: list[_Earlier]) -> bool:
    """Whether a crew confirms a site again on the day on which it was confirmed and then closed.

    Dates cannot order these, and the row cannot be told from an old one. It is taken as new
    because that keeps the site on the work list. A repeated verdict that closes is not.
    """
    if words.verdict != "confirmed" or not standing or standing[-1].words.verdict == "confirmed":
        return False
    last_day = standing[-1].day
    return day in ("", last_day) and any((v.words, v.day) == (words, last_day) for v in standing)


def _shown_run(line: Store, site: int, cells: _Cells, orders: set[str]) -> int | None:
    """The last run that the row knew of. None for a table that does not say."""
    if cells.row_key:
        return run_of_row(line, site, cells.row_key)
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
