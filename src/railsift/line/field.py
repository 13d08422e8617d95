"""What crews found at the sites: their verdicts, and the precision that those imply."""

import datetime
import json
from typing import NamedTuple

import numpy as np
import pandas as pd

from railsift.core.errors import RailsiftError
from railsift.core.severity_limits import SEVERITIES
from railsift.dsp.intervals import proportion
from railsift.line.store import File, Store, opened, site_names
from railsift.line.tables import Rows, Table

VERDICTS = ("confirmed", "nothing found", "repaired")
LATEST_VERDICTS = (
    "SELECT * FROM verdicts WHERE entry IN (SELECT max(entry) FROM verdicts GROUP BY site)"
)


def record_verdict(
    store: File,
    site: str,
    verdict: str,
    *,
    kind: str = "",
    note: str = "",
    date: datetime.date | None = None,
) -> None:
    """One of `VERDICTS`, with the kind that was found. A site's latest verdict counts."""
    with opened(store, "write") as line:
        _record(line, line.site_number(site), _entry(verdict, kind, note), date)


def import_verdicts(store: File, table: Table) -> int:
    """From the exported workbook, or any table of `site` and `verdict`. Counts the new ones."""
    rows = Rows.of(table, ["site"])
    rows.require("verdict")
    places_m, count = rows.numbers("position_m", blank=True), 0
    with opened(store, "write") as line:
        for row, said in _said(rows):
            try:
                count += _import(line, said, places_m[row])
            except RailsiftError as error:
                raise rows.error(row, str(error)[0].lower() + str(error)[1:]) from None
    return count


def holds_new_verdicts(store: File, file: File) -> bool:
    """Whether someone has entered verdicts in that table which the store does not have."""
    try:
        rows = Rows.of(file, ["verdict"])
    except RailsiftError:
        return False
    with opened(store) as line:
        try:
            return any(_is_new(line, said) for _, said in _said(rows))
        except RailsiftError:  # A mistyped verdict is someone's work too.
            return True


class _Said(NamedTuple):
    """A row of a table of verdicts, as it was written."""

    site: str
    verdict: str
    found_kind: str
    note: str
    verdict_date: str
    last_seen: str
    """It tells a later export's row from the same words in an earlier one."""


def _said(rows: Rows) -> list[tuple[int, _Said]]:
    every = map(_Said._make, zip(*map(rows.texts, _Said._fields), strict=True))
    return [(row, s) for row, s in enumerate(every) if s.verdict or s.found_kind or s.note]


def _import(line: Store, said: _Said, place_m: float) -> bool:
    number = line.site_number(said.site)
    (own_m,) = line.execute("SELECT position_m FROM sites WHERE site = ?", (number,)).fetchone()
    if abs(own_m - place_m) > 1:
        raise RailsiftError(
            f"Site {said.site} lies elsewhere in {line.path}; use this line's workbook."
        )
    if not _is_new(line, said):
        return False
    date, dated = None, said.verdict_date[:10]
    # A date that the site has already was left in its cell from the export.
    if dated and dated not in (row[3] for row in _earlier(line, number)):
        try:
            date = datetime.date.fromisoformat(dated)
        except ValueError:
            raise RailsiftError(
                f"The date is {said.verdict_date!r}; write it as 2026-03-31."
            ) from None
    _record(line, number, _entry(said.verdict, said.found_kind, said.note), date)
    line.execute("INSERT INTO imported VALUES (?)", (_key(line, said),))
    return True


def _is_new(line: Store, said: _Said) -> bool:
    """An old workbook repeats what it was exported with, and what was imported from it."""
    entry, dated = _entry(said.verdict, said.found_kind, said.note), said.verdict_date[:10]
    earlier = _earlier(line, line.site_number(said.site))
    if (*entry, dated) in earlier or (not dated and earlier and earlier[-1][:3] == entry):
        return False
    return not line.execute("SELECT 1 FROM imported WHERE row = ?", (_key(line, said),)).fetchone()


def _earlier(line: Store, site: int) -> list[tuple[str, str, str, str]]:
    query = "SELECT verdict, found_kind, note, verdict_date FROM verdicts WHERE site = ?"
    return line.execute(f"{query} ORDER BY entry", (site,)).fetchall()


def _key(line: Store, said: _Said) -> str:
    entry = _entry(said.verdict, said.found_kind, said.note)
    dates = said.verdict_date[:10], said.last_seen
    return json.dumps([line.site_number(said.site), *entry, *dates])


def _entry(verdict: str, kind: str, note: str) -> tuple[str, str, str]:
    word = " ".join(verdict.lower().replace("-", " ").replace("_", " ").split())
    if word not in VERDICTS:
        raise RailsiftError(f"The verdict is {verdict!r}; choose from {', '.join(VERDICTS)}.")
    if word == "nothing found" and kind.strip():
        raise RailsiftError("A verdict of nothing found has no kind; leave the kind out.")
    return word, kind.strip().lower(), note.strip()


def _record(
    line: Store, site: int, entry: tuple[str, str, str], date: datetime.date | None
) -> None:
    # A mistyped year would keep the site closed against every later run.
    if date and date.toordinal() > datetime.date.today().toordinal() + 1:
        raise RailsiftError(f"The date {date:%Y-%m-%d} is yet to come; give the day of the visit.")
    line.execute(
        "INSERT INTO verdicts (site, verdict, found_kind, note, verdict_date, severity, after_run) "
        "VALUES (?, ?, ?, ?, ?, (SELECT severity FROM events JOIN states USING (site) "
        "WHERE site = ? AND run = graded_run), (SELECT coalesce(max(run), 0) FROM runs))",
        (site, *entry, f"{date or datetime.date.today():%Y-%m-%d}", site),
    )


def verdicts(store: File) -> pd.DataFrame:
    """Every verdict ever entered, in order, with the severity that its site had then."""
    with opened(store) as line:
        table = line.table("SELECT * FROM verdicts ORDER BY entry")
    return table.assign(site=site_names(table["site"])).drop(columns=["entry", "after_run"])


def precision(store: File) -> pd.DataFrame:
    """For each severity and for all, the share of the visited sites that were real."""
    with opened(store) as line:
        visits = line.table(LATEST_VERDICTS)
    groups = {name: visits[visits["severity"] == name] for name in reversed(SEVERITIES)}
    rows = []
    for name, own in (groups | {"all": visits}).items():
        real = int((own["verdict"] != "nothing found").sum())
        rows.append((name, len(own), real, *proportion(real, len(own))))
    table = pd.DataFrame(rows, columns=["severity", "visited", "real", "precision", "low", "high"])
    table.loc[table["visited"] == 0, ["low", "high"]] = np.nan
    return table
