"""What crews found at the sites: their verdicts, and the precision that those imply."""

import datetime
from typing import NamedTuple

import numpy as np
import pandas as pd

from railsift.core.arguments import checked
from railsift.core.errors import RailsiftError
from railsift.core.settings.severity import SEVERITIES
from railsift.dsp.intervals import proportion
from railsift.line.dates import check_date, latest_possible
from railsift.line.store import File, Store, format_site_names, open_store
from railsift.line.worklist.states import update_after_verdicts

VERDICTS = ("confirmed", "nothing found", "repaired")
"""What a crew can say of a site. The last two are closing verdicts."""
VERDICTS_WITH_KIND = ("confirmed", "repaired")
WHOLE_ASSET = "-all"
"""This ends the `row_key` of a row that stands for an asset with all its parts."""
LATEST_VERDICTS = """
SELECT * FROM verdicts v WHERE entry = (
    SELECT entry FROM verdicts WHERE site = v.site AND NOT withdrawn
    ORDER BY verdict_date DESC, entry DESC LIMIT 1)
"""
_COLUMNS = ["site", "verdict", "found_kind", "note", "verdict_date", "severity"]


class Verdict(NamedTuple):
    """What a crew said, in the store's spelling."""

    verdict: str
    found_kind: str
    note: str

    @classmethod
    def parse(cls, verdict: str, kind: str, note: str) -> "Verdict":
        word = " ".join(verdict.lower().replace("-", " ").replace("_", " ").split())
        if word not in VERDICTS:
            raise RailsiftError(f"The verdict is {verdict!r}; choose from {', '.join(VERDICTS)}.")
        if word not in VERDICTS_WITH_KIND and kind.strip():
            raise RailsiftError("A verdict of nothing found has no kind; leave the kind out.")
        return cls(word, kind.strip().lower(), note.strip())


@checked
def record_verdict(
    store: File,
    site: str | int,
    verdict: str,
    *,
    kind: str = "",
    note: str = "",
    date: datetime.date | None = None,
    row_key: str | None = None,
) -> None:
    """Record what a crew found at a site. A site's latest verdict by date counts.

    Parameters
    ----------
    store : str or path
        The line store.
    site : str
        The site's name, such as `S0001`.
    verdict : {"confirmed", "nothing found", "repaired"}
        One of `VERDICTS`.
    kind : str
        The kind of defect that was found, which replaces the site's own.
    note : str
        Any remark.
    date : datetime.date, optional
        The day of the visit. By default, today.
    row_key : str, optional
        The `row_key` of the row of `sites` that the crew saw. The verdict then answers only the
        runs that this row showed, rather than every run so far.

    Examples
    --------
    >>> from railsift import line
    >>> line.record_verdict("north.line", "S0001", "repaired", kind="joint")
    >>> line.sites("north.line").set_index("site").loc["S0001", "reason"]
    'closed by its verdict'
    """
    with open_store(store, "write") as line:
        number, entered = line.find_site(site), Verdict.parse(verdict, kind, note)
        shown_run = find_run_of_row(line, row_key) if row_key else None
        day = check_date(date, "visit") if date else None
        insert_verdict(line, number, entered, day, shown_run, row_key=row_key or "")
        update_after_verdicts(line)


@checked
def withdraw_verdict(
    store: File, site: str | int, *, date: datetime.date | None = None, entry: int | None = None
) -> pd.Series:
    """Take back a site's last entered verdict, as if it had never been given.

    Parameters
    ----------
    store : str or path
        The line store.
    site : str
        The site's name, such as `S0001`.
    date : datetime.date, optional
        Take back the last verdict with this date instead.
    entry : int, optional
        Take back the verdict with this `entry` in `verdict_history` instead.

    Returns
    -------
    pandas.Series
        The withdrawn verdict, as a row of `verdicts`.

    Examples
    --------
    >>> from railsift import line
    >>> line.record_verdict("north.line", "S0001", "repaired")
    >>> line.withdraw_verdict("north.line", "S0001")["verdict"]
    'repaired'
    """
    with open_store(store, "write") as line:
        number, day = line.find_site(site), date and date.isoformat()[:10]
        latest = line.query(
            "SELECT * FROM verdicts WHERE site = ? AND NOT withdrawn "
            "AND verdict_date = coalesce(?, verdict_date) AND entry = coalesce(?, entry) "
            "ORDER BY entry DESC LIMIT 1",
            number,
            day,
            entry,
        )
        if latest.empty:
            dated = f" dated {day}" if day else ""
            which = "verdict" if entry is None else "such verdict in force"
            raise RailsiftError(f"Site {site} has no {which}{dated}, so there is none to withdraw.")
        # The row stays, so that a workbook which still shows the verdict does not bring it back.
        line.execute("UPDATE verdicts SET withdrawn = 1 WHERE entry = ?", latest["entry"].tolist())
        update_after_verdicts(line)
    return latest.assign(site=format_site_names(latest["site"]))[_COLUMNS].iloc[0]


def find_run_of_row(line: Store, row_key: str) -> int:
    """The last run that had raised the site when its row was listed; 0 if it was removed."""
    query = "SELECT coalesce(max(run), 0) FROM runs WHERE 'r' || substr(signal_key, 1, 8) = ?"
    return int(line.execute(query, (row_key.partition("-")[0],)).fetchone()[0])


def insert_verdict(
    line: Store,
    site: int,
    entered: Verdict,
    day: str | None,
    shown_run: int | None,
    exported_day: str = "",
    row_key: str = "",
) -> None:
    """Store a verdict.

    `shown_run` is the last run that the crew knew of, or None for all. A verdict on the site that
    names an asset's row holds for all its parts, unless `row_key` is from before it had any.

    A verdict without a `day` is dated today, with two exceptions:

    - The crew overwrote an exported verdict and left its `exported_day` in the cell. It stays,
      unless the row showed a later run.
    - The row is outdated, since a later run has raised the site. The verdict may then be old, and
      must not outrank newer ones, so it takes the day of the run that it answers.
    """
    parts = [
        part for (part,) in line.execute("SELECT site FROM states WHERE row_site = ?", (site,))
    ]
    if not parts or (row_key and not row_key.endswith(WHOLE_ASSET)):
        parts = [site]
    events = line.execute(
        "SELECT run, severity, date, CASE run WHEN graded_run THEN level END FROM states "
        "JOIN events USING (site) JOIN runs USING (run) "
        "WHERE site IN (SELECT value FROM json_each(?))",
        (str(parts),),
    ).fetchall()
    (newest_run,) = line.execute("SELECT coalesce(max(run), 0) FROM runs").fetchone()
    shown_run = newest_run if shown_run is None else shown_run
    known_events = [event for event in events if event[0] <= shown_run]
    graded = [SEVERITIES[level] for *_, level in known_events if level is not None]
    severities = graded or [severity for _, severity, _, _ in known_events]
    assumed_day = datetime.date.today().isoformat()
    run_days = [
        date for _, _, date, _ in known_events if date and date < latest_possible().isoformat()
    ]
    if exported_day and exported_day >= max(run_days, default=""):
        assumed_day = exported_day
    elif len(known_events) < len(events) and run_days:
        assumed_day = max(run_days)
    # Only a run added later may overrule a confirmation, even if the crew knew of fewer runs.
    after_run = newest_run if entered.verdict == "confirmed" else shown_run
    inserted = line.execute(
        "INSERT INTO verdicts "
        "(site, verdict, found_kind, note, verdict_date, date_stated, severity, after_run) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        (
            *(site, *entered, day or assumed_day, bool(day)),
            *(max(severities, key=SEVERITIES.index, default=None), after_run),
        ),
    )
    rows = [(inserted.lastrowid, part) for part in parts if len(parts) > 1]
    line.execute_many("INSERT INTO verdict_parts VALUES (?, ?)", rows)


@checked
def verdicts(store: File) -> pd.DataFrame:
    """List the verdicts in the order of entry, without those that were withdrawn.

    Parameters
    ----------
    store : str or path
        The line store.

    Returns
    -------
    pandas.DataFrame
        `site`, `verdict`, `found_kind`, `note`, `verdict_date`, and the site's `severity` then.

    Examples
    --------
    >>> from railsift import line
    >>> line.record_verdict("north.line", "S0001", "confirmed", note="loose bolt")
    >>> line.verdicts("north.line")["note"].tolist()
    ['loose bolt']
    """
    with open_store(store) as line:
        table = line.query("SELECT * FROM verdicts WHERE NOT withdrawn ORDER BY entry")
    return table.assign(site=format_site_names(table["site"]))[_COLUMNS]


@checked
def verdict_history(store: File, site: str | int | None = None) -> pd.DataFrame:
    """List every verdict that was ever entered, withdrawn or not, in the order of entry.

    Parameters
    ----------
    store : str or path
        The line store.
    site : str, optional
        Only this site's.

    Returns
    -------
    pandas.DataFrame
        The columns of `verdicts`, with each verdict's number `entry`, whether it was `withdrawn`,
        and whether it is the one that `counts` for its site.

    Examples
    --------
    >>> from railsift import line
    >>> line.record_verdict("north.line", "S0001", "repaired")
    >>> withdrawn = line.withdraw_verdict("north.line", "S0001")
    >>> line.verdict_history("north.line", "S0001")["withdrawn"].tolist()
    [True]
    """
    with open_store(store) as line:
        table = line.query(
            "SELECT * FROM verdicts WHERE site = coalesce(?, site) ORDER BY entry",
            None if site is None else line.find_site(site),
        ).astype({"withdrawn": bool})
    in_force = table[~table["withdrawn"]].sort_values("verdict_date", kind="stable")
    counts = table["entry"].isin(in_force.drop_duplicates("site", keep="last")["entry"])
    table = table.assign(site=format_site_names(table["site"]), counts=counts)
    return table[["entry", *_COLUMNS, "withdrawn", "counts"]]


@checked
def precision(store: File) -> pd.DataFrame:
    """Measure the share of visited sites at which the crew found a real defect.

    Each site's latest verdict counts, under the severity that the site had then. `confirmed` and
    `repaired` are real.

    Parameters
    ----------
    store : str or path
        The line store.

    Returns
    -------
    pandas.DataFrame
        For each `severity` and for all: the counts `visited` and `real`, and their ratio
        `precision` with Wilson's 95% interval from `low` to `high`.

    Examples
    --------
    >>> from railsift import line
    >>> line.record_verdict("north.line", "S0001", "confirmed")
    >>> line.record_verdict("north.line", "S0002", "nothing found")
    >>> float(line.precision("north.line").set_index("severity").loc["all", "precision"])
    0.5
    """
    with open_store(store) as line:
        visits = line.query(LATEST_VERDICTS)
    groups = {name: visits[visits["severity"] == name] for name in reversed(SEVERITIES)}
    rows = []
    for name, group in (groups | {"all": visits}).items():
        real = int((group["verdict"] != "nothing found").sum())
        rows.append((name, len(group), real, *proportion(real, len(group))))
    table = pd.DataFrame(rows, columns=["severity", "visited", "real", "precision", "low", "high"])
    table.loc[table["visited"] == 0, ["low", "high"]] = np.nan
    return table
