"""Read a line: its sites by urgency, its runs, and what each run saw at a site."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from railsift.core.display import Card, shown_as_card
from railsift.core.errors import RailsiftError
from railsift.core.recording import KMH_PER_MPS
from railsift.core.settings.severity import SEVERITIES
from railsift.line.field.verdicts import LATEST_VERDICTS
from railsift.line.journeys.notes import describe_unmatched
from railsift.line.location.chainage import Chainage
from railsift.line.location.place import add_addresses
from railsift.line.location.route import Route
from railsift.line.store import File, Store, format_site_names, open_store
from railsift.line.store.strips import CONTRAST, PEAK, SPEED, load_envelopes
from railsift.line.worklist.grading import CLOSED, OFF_THE_LIST
from railsift.line.worklist.readings import read_agreement, read_at_sites

_TRENDS_BY_URGENCY = ("growing", "new", "not covered", "stable", "repaired")
_COLUMNS = [
    *("site", "line", "track", "address", "rail", "severity", "trend", "kind", "kind_confidence"),
    *("peak", "unit", "peak_at_least", "force_kn", "speed_kmh"),
    *("growth_pct", "growth_error_pct", "growth_per", "asset", "on_work_list"),
    *("verdict", "found_kind", "note", "verdict_date", "runs_seen", "last_seen"),
    *("km", "end_km", "position_m", "length_m", "latitude", "longitude", "reason", "row_key"),
]
_RUN_COLUMNS = [
    *("run", "name", "date", "direction", "start_m", "end_m", "km_assessed", "match"),
    *("odometer_error", "events", "vehicle", "unit", "doubts"),
]
_MOST_CELLS = 5_000_000
"""The most rows that `envelopes` returns, which bounds its memory."""

# `row_key` tells a later import what an exported row showed. Its three parts are the last run that
# raised the site, the site's verdict, and its count of verdicts. The run is named by the hash of
# its signal, since a date can be edited. CROSS JOIN fixes the order of the join, which keeps SQLite
# from walking every event.
_SITES = f"""
SELECT s.*, t.runs_seen, t.kind, t.kind_confidence, t.trend, t.growth_pct, t.growth_error_pct,
    t.growth_per, e.severity, e.peak, e.peak_at_least, e.force_kn, e.speed_kmh,
    coalesce(r.date, r.name) AS last_seen, v.verdict, v.found_kind, v.note, v.verdict_date,
    t.reason, (SELECT unit FROM runs WHERE run = t.graded_run) AS unit,
    (SELECT 'r' || substr(signal_key, 1, 8) FROM runs
        WHERE run = (SELECT max(run) FROM events WHERE site = t.site))
    || '-' || coalesce(v.entry, 0)
    || '-' || (SELECT count(*) FROM verdicts WHERE site = t.site) AS row_key
FROM states t CROSS JOIN sites s USING (site)
CROSS JOIN events e ON e.site = t.site AND e.run = t.graded_run
CROSS JOIN runs r ON r.run = t.last_run
LEFT JOIN ({LATEST_VERDICTS}) v ON v.site = t.site
"""


@shown_as_card
@dataclass(frozen=True)
class WorkList:
    """Chosen sites, with what an export needs to know of their line. `work_list` makes one.

    Attributes
    ----------
    sites : pandas.DataFrame
        The chosen rows of `sites`.
    name : str
        The name of the line and its track.
    store : Path
        The store that it came from.
    route : Route
        `route.at(position_m)` gives latitudes and longitudes.
    chainage : Chainage
        `chainage.km_at(position_m)` gives kilometres.
    doubts : tuple of str
        What `newest_run_notes` gives: why the list may be wrong or incomplete.

    Examples
    --------
    >>> from railsift import line
    >>> work = line.work_list("north.line")
    >>> work.name, len(work.sites), work.doubts
    ('north', 5, ())
    """

    sites: pd.DataFrame
    name: str
    store: Path
    route: Route
    chainage: Chainage
    doubts: tuple[str, ...] = ()

    def _card(self) -> Card:
        facts = {
            "Sites": len(self.sites),
            "On the work list": self.sites["on_work_list"].sum(),
            "Not covered by the newest run": (self.sites["trend"] == "not covered").sum(),
        }
        columns = ["site", "address", "rail", "severity", "trend", "kind", "peak", "on_work_list"]
        return Card(f"Sites of {self.name}", facts, self.sites[columns], self.doubts)


def sites(store: File) -> pd.DataFrame:
    """List every site of a line, the most urgent first.

    Parameters
    ----------
    store : str or path
        The line store.

    Returns
    -------
    pandas.DataFrame
        A row for each site: those `on_work_list` first, then by `severity`, `trend` and `peak`.
        `site` is its name, `address` its km post, and `reason` why it is on or off the work list.
        The other columns give its kind, growth, asset, verdict and coordinates.

    Examples
    --------
    >>> from railsift import line
    >>> sorted(line.sites("north.line")["site"])
    ['S0001', 'S0002', 'S0003', 'S0004', 'S0005']
    """
    with open_store(store) as line:
        return _list_sites(line)


def work_list(
    store: File, *, at_least: str = "minor", only: Sequence[str] = (), open_only: bool = False
) -> WorkList:
    """Choose sites to show or to export.

    Parameters
    ----------
    store : str or path
        The line store.
    at_least : {"minor", "alert", "intervention", "immediate"}
        The lowest severity to keep.
    only : sequence of str
        The names of the sites to keep. By default, all.
    open_only : bool
        Keep only the sites that are `on_work_list`.

    Returns
    -------
    WorkList
        The sites that pass every choice, the most urgent first.

    Examples
    --------
    >>> from railsift import line
    >>> line.work_list("north.line", only=["S0002"]).sites["site"].tolist()
    ['S0002']
    """
    if at_least not in SEVERITIES:
        raise RailsiftError(
            f"There is no severity {at_least}; choose from {', '.join(SEVERITIES)}."
        )
    with open_store(store) as line:
        table = _list_sites(line)
        kept = table["severity"].isin(SEVERITIES[SEVERITIES.index(at_least) :])
        if only:
            kept &= table["site"].isin(format_site_names(pd.Series([*map(line.find_site, only)])))
        if open_only:
            kept &= table["on_work_list"]
        name = " ".join(
            filter(None, [line.get_fact("name", line.path.stem), line.get_fact("track")])
        )
        doubts = tuple(_describe_newest_run(line))
        chosen = table[kept].reset_index(drop=True)
        return WorkList(chosen, name, line.path, Route.load(line), Chainage.load(line), doubts)


def _list_sites(line: Store) -> pd.DataFrame:
    table = add_addresses(line, line.query(_SITES))
    texts = ["verdict", "found_kind", "note", "verdict_date"]
    numbers = ["kind_confidence", "force_kn", "speed_kmh", "growth_pct", "growth_error_pct"]
    table[texts] = table[texts].astype(object).fillna("")
    table = table.astype(dict.fromkeys(numbers, float) | {"peak_at_least": bool})
    has_found_kind = table["found_kind"] != ""
    table = table.assign(
        site=format_site_names(table["site"]),
        kind=table["found_kind"].where(has_found_kind, table["kind"]),
        kind_confidence=table["kind_confidence"].mask(has_found_kind, 1.0),
        growth_per=table["growth_per"].where(table["growth_pct"].notna(), ""),
        on_work_list=~table["reason"].isin(OFF_THE_LIST),
    )
    order = np.lexsort(
        (
            -table["peak"].to_numpy(float),
            pd.Index(_TRENDS_BY_URGENCY).get_indexer(pd.Index(table["trend"])),
            -pd.Index(SEVERITIES).get_indexer(pd.Index(table["severity"])),
            table["reason"].isin(CLOSED) | (table["trend"] == "repaired"),
            ~table["on_work_list"],
        )
    )
    return table[_COLUMNS].take(order).reset_index(drop=True)


def runs(store: File) -> pd.DataFrame:
    """List a line's runs, oldest first.

    Parameters
    ----------
    store : str or path
        The line store.

    Returns
    -------
    pandas.DataFrame
        Each run's number `run`, `name`, `date`, `vehicle`, `unit`, count of `events` and `doubts`;
        its `direction`, `start_m`, `end_m` and `km_assessed` on the line; the share of its track
        that agreed with the reference, `match`; and its `odometer_error`, as a share of the
        distance.

    Examples
    --------
    >>> from railsift import line
    >>> line.runs("north.line")["events"].tolist()
    [5, 5]
    """
    with open_store(store) as line:
        counts = dict(line.execute("SELECT run, count(*) FROM events GROUP BY run").fetchall())
        table = line.read_runs()
        return table.assign(events=[counts.get(run, 0) for run in table["run"]])[_RUN_COLUMNS]


def newest_run_notes(store: File) -> list[str]:
    """Tell what the list of sites cannot show: the newest run's doubts and unmatched track.

    Parameters
    ----------
    store : str or path
        The line store.

    Returns
    -------
    list of str
        Sentences for the user; none for a healthy run.

    Examples
    --------
    >>> from railsift import line
    >>> line.newest_run_notes("north.line")
    []
    """
    with open_store(store) as line:
        return _describe_newest_run(line)


def _describe_newest_run(line: Store) -> list[str]:
    notes = []
    for run in line.read_runs().tail(1).to_dict("records"):
        if run["doubts"]:
            notes.append(f"The newest run has doubts: {run['doubts']}")
        notes += describe_unmatched(line, run["run"])
    return notes


def history(store: File, site: str | int) -> pd.DataFrame:
    """Show one site in every run, whether or not the run raised an event there.

    Parameters
    ----------
    store : str or path
        The line store.
    site : str
        The site's name, such as `S0001`.

    Returns
    -------
    pandas.DataFrame
        A row for each run, oldest first. `covered` says whether the run assessed the site, and
        `seen` whether it raised an event. `contrast`, `envelope` (the peak) and `speed_kmh` are
        known even without an event. `severity`, `kind`, `peak` and `run_position_m` are the
        event's.

    Examples
    --------
    >>> from railsift import line
    >>> line.history("north.line", "S0001")["seen"].tolist()
    [True, True]
    """
    with open_store(store) as line:
        number, table = line.find_site(site), line.read_runs()[["run", "name", "date"]]
        place = line.query("SELECT * FROM sites WHERE site = ?", number)
        values, agreements = [], []
        for run in table["run"]:
            strips = load_envelopes(line, run)
            values.append(read_at_sites(place, strips)[:, 0])
            agreements.append(read_agreement(place, strips).recognised[0])
        peak, contrast, speed = np.reshape(values, (-1, 3)).T
        query = "SELECT run, severity, kind, peak, run_position_m FROM events WHERE site = ?"
        events = line.query(query, number).astype({"run": int})
    seen = table["run"].isin(events["run"])
    table = table.assign(
        covered=seen | (~np.isnan(contrast) & np.array(agreements, bool)),
        seen=seen,
        contrast=contrast.round(1),
        envelope=peak.round(1),
        speed_kmh=(speed * KMH_PER_MPS).round(),
    )
    return table.merge(events, how="left", on="run")


def envelopes(store: File, site: str | int, *, around_m: float = 50.0) -> pd.DataFrame:
    """Show the track around one site in every run, metre by metre.

    Parameters
    ----------
    store : str or path
        The line store.
    site : str
        The site's name, such as `S0001`.
    around_m : float
        How much track to show on each side.

    Returns
    -------
    pandas.DataFrame
        `run`, `position_m`, `envelope` (the metre's peak), `contrast` and `speed_kmh`. NaN is track
        that was not assessed.

    Examples
    --------
    >>> from railsift import line
    >>> metres = line.envelopes("north.line", "S0001", around_m=10)
    >>> metres.pivot(index="position_m", columns="run", values="contrast").columns.tolist()
    [1, 2]
    """
    with open_store(store) as line:
        query = "SELECT rail, position_m, length_m FROM sites WHERE site = ?"
        rail, start_m, length_m = line.execute(query, (line.find_site(site),)).fetchone()
        numbers = line.read_runs()["run"].tolist()
        if not 0 <= 2 * around_m * len(numbers) <= _MOST_CELLS:
            raise RailsiftError(
                f"Cannot show {around_m:g} m around a site; give a shorter length, of 0 m or more."
            )
        cells = np.arange(np.floor(start_m - around_m), start_m + length_m + around_m).astype(int)
        values = np.full((3, len(numbers), len(cells)), np.nan)
        for row, run in enumerate(numbers):
            if strip := load_envelopes(line, run).get(rail):
                values[:, row] = strip.at(cells)[: SPEED + 1]
    return pd.DataFrame(
        {
            "run": np.repeat(numbers, len(cells)),
            "position_m": np.tile(cells + 0.5, len(numbers)),
            "envelope": values[PEAK].ravel(),
            "contrast": values[CONTRAST].ravel(),
            "speed_kmh": values[SPEED].ravel() * KMH_PER_MPS,
        }
    )
