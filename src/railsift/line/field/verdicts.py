"""What crews found at the sites: their verdicts, and the precision that those imply."""

import datetime
from typing import NamedTuple

import numpy as np
import pandas as pd

from railsift.core.errors import RailsiftError
from railsift.core.settings.severity import SEVERITIES
from railsift.dsp.intervals import proportion
from railsift.line.dates import checked_date, latest_possible
from railsift.line.store import File, Store, opened, site_names
from railsift.line.worklist.standing import regrade

VERDICTS = ("confirmed", "nothing found", "repaired")
LATEST_VERDICTS = """
SELECT * FROM verdicts v WHERE entry = (
    SELECT entry FROM verdicts WHERE site = v.site AND NOT withdrawn
    ORDER BY verdict_date DESC, entry DESC LIMIT 1)
"""
_SHOWN = ["site", "verdict", "found_kind", "note", "verdict_date", "severity"]


class Words(NamedTuple):
    """What a crew said, in the store's spelling."""

    verdict: str
    found_kind: str
    note: str

    @classmethod
    def checked(cls, verdict: str, kind: str, note: str) -> "Words":
        word = " ".join(verdict.lower().replace("-", " ").replace("_", " ").split())
        if word not in VERDICTS:
            raise RailsiftError(f"The verdict is {verdict!r}; choose from {', '.join(VERDICTS)}.")
        if word == "nothing found" and kind.strip():
            raise RailsiftError("A verdict of nothing found has no kind; leave the kind out.")
        return cls(word, kind.strip().lower(), note.strip())


def record_verdict(
    store: File,
    site: str,
    verdict: str,
    *,
    kind: str = "",
    note: str = "",
    date: datetime.date | None = None,
    row_key: str | None = None,
) -> None:
    """One of `VERDICTS`, with the kind that was found. A site's latest verdict by date counts.

    It answers the site as it stands, or as it stood in the row of `sites` that had this `row_key`.
    """
    with opened(store, "write") as line:
        number, words = line.site_number(site), Words.checked(verdict, kind, note)
        shown_run = run_of_row(line, number, row_key) if row_key else None
        day = checked_date(date, "visit") if date else None
        insert_verdict(line, number, words, day, shown_run)
        regrade(line, [number])


def withdraw_verdict(store: File, site: str, *, date: datetime.date | None = None) -> pd.Series:
    """Take back the verdict that was entered last for a site, or for that day; and return it.

    The site then stands as if that verdict had never been given.
    """
    with opened(store, "write") as line:
        number, day = line.site_number(site), date and date.isoformat()[:10]
        found = line.table(
            "SELECT * FROM verdicts WHERE site = ? AND NOT withdrawn "
            "AND verdict_date = coalesce(?, verdict_date) ORDER BY entry DESC LIMIT 1",
            number,
            day,
        )
        if found.empty:
            dated = f" dated {day}" if day else ""
            raise RailsiftError(f"Site {site} has no verdict{dated}, so there is none to withdraw.")
        # The row stays, so that a workbook which still shows the verdict does not bring it back.
        line.execute("UPDATE verdicts SET withdrawn = 1 WHERE entry = ?", found["entry"].tolist())
        regrade(line, [number])
    return found.assign(site=site_names(found["site"]))[_SHOWN].iloc[0]


def run_of_row(line: Store, site: int, row_key: str) -> int:
    """The last run added that had raised the site when its row was listed; 0 if it was removed."""
    query = (
        "SELECT coalesce(max(run), 0) FROM events JOIN runs USING (run) "
        "WHERE site = ? AND 'r' || substr(signal_key, 1, 8) = ?"
    )
    return int(line.execute(query, (site, row_key.partition("-")[0])).fetchone()[0])


def insert_verdict(
    line: Store, site: int, words: Words, day: str | None, shown_run: int | None, since: str = ""
) -> None:
    """`shown_run` is the last run that the crew knew of, or None for all that the line has.

    A verdict without a day is today's, with two exceptions. One that replaced another in an
    exported row keeps the day `since` that was left in the cell, unless the row showed a later run.
    One whose row is outdated may be old, and must not outrank what came later: it takes the day
    of the run that it answers.
    """
    events = line.execute(
        "SELECT run, severity, date, run = graded_run FROM events JOIN runs USING (run) "
        "JOIN states USING (site) WHERE site = ?",
        (site,),
    ).fetchall()
    (newest_run,) = line.execute("SELECT coalesce(max(run), 0) FROM runs").fetchone()
    shown_run = newest_run if shown_run is None else shown_run
    known = [event for event in events if event[0] <= shown_run]
    graded = [severity for _, severity, _, grades in known if grades]
    severities = graded or [severity for _, severity, _, _ in known]
    guessed = datetime.date.today().isoformat()
    run_days = [date for _, _, date, _ in known if date and date < latest_possible().isoformat()]
    if since and since >= max(run_days, default=""):
        guessed = since
    elif len(known) < len(events) and run_days:
        guessed = max(run_days)
    # No run that the line has already may overrule a confirmation, whichever the crew knew of.
    after_run = newest_run if words.verdict == "confirmed" else shown_run
    line.execute(
        "INSERT INTO verdicts "
        "(site, verdict, found_kind, note, verdict_date, date_stated, severity, after_run) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        (
            *(site, *words, day or guessed, bool(day)),
            *(max(severities, key=SEVERITIES.index, default=None), after_run),
        ),
    )


def verdicts(store: File) -> pd.DataFrame:
    """The verdicts as entered, less those withdrawn, each with its site's severity then."""
    with opened(store) as line:
        table = line.table("SELECT * FROM verdicts WHERE NOT withdrawn ORDER BY entry")
    return table.assign(site=site_names(table["site"]))[_SHOWN]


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
