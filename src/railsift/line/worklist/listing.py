"""Read a line: its sites by urgency, and its runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from railsift.core.arguments import checked
from railsift.core.display import Card, shown_as_card
from railsift.core.errors import RailsiftError
from railsift.core.settings.severity import SEVERITIES
from railsift.line.field.verdicts import LATEST_VERDICTS, WHOLE_ASSET
from railsift.line.growth.trends import LIMIT_DATES, TRENDS
from railsift.line.inventory.rows import fold_assets, rank_by_type
from railsift.line.journeys.notes import describe_unmatched
from railsift.line.location.chainage import Chainage
from railsift.line.location.place import add_addresses
from railsift.line.location.route import Route
from railsift.line.store import File, Store, format_site_names, once_a_reading, open_store
from railsift.line.worklist.reasons import CLOSED, OFF_THE_LIST

COLUMNS = [
    *("site", "line", "track", "address", "rail", "severity", "trend", "kind", "kind_confidence"),
    *("peak", "unit", "peak_at_least", "force_kn", "speed_kmh"),
    *("growth_pct", "growth_error_pct", "growth_per", "asset", "on_work_list"),
    *("verdict", "found_kind", "note", "verdict_date", "runs_seen", "last_seen"),
    *("km", "end_km", "position_m", "length_m", "latitude", "longitude", "reason"),
    *("depth_mm", "depth_error_mm", "depth_at_least", "dip_mrad", "wavelength_m"),
    *("growth_mm", "growth_of", "next_limit", "limit_mm", *LIMIT_DATES),
    *("asset_type", "rank", "rank_of", "accepted", "parts", "row_key"),
]
_RUN_COLUMNS = [
    *("run", "name", "date", "direction", "start_m", "end_m", "km_assessed", "match"),
    *("odometer_error", "events", "vehicle", "unit", "km_compared", "coherence", "doubts"),
]
_NUMBERS = [
    *("kind_confidence", "peak", "force_kn", "speed_kmh", "contrast", "limit_mm", "days_left"),
    *("depth_mm", "depth_error_mm", "dip_mrad", "wavelength_m", "position_m", "length_m"),
    *("growth_pct", "growth_error_pct", "growth_mm"),
]
_INTEGERS = ["site", "row_site", "level", "runs_seen", "last_run", "key_run", "graded_run"]
_VERDICT_TEXTS = ["verdict", "found_kind", "note", "verdict_date"]
# CROSS JOIN fixes the order of the join, which keeps SQLite from walking every event.
_STATES = """
SELECT t.*, rail, position_m, length_m, family, label, peak, peak_at_least, force_kn, speed_kmh
FROM states t CROSS JOIN sites USING (site) LEFT JOIN assets USING (site)
LEFT JOIN events e ON e.site = t.site AND e.run = t.graded_run
"""
_VERDICTS = f"""
SELECT site, {", ".join(_VERDICT_TEXTS)}, entry FROM ({LATEST_VERDICTS})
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


@checked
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
        The other columns give its kind, depth, growth, `limit_date`, verdict and coordinates. An
        asset is one row, with the names of its sites in `parts`.

    Examples
    --------
    >>> from railsift import line
    >>> sorted(line.sites("north.line")["site"])
    ['S0001', 'S0002', 'S0003', 'S0004', 'S0005']
    """
    with open_store(store) as line:
        return list_rows(line)[COLUMNS]


@checked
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
        table = list_rows(line)[COLUMNS]
        kept = table["severity"].isin(SEVERITIES[SEVERITIES.index(at_least) :])
        if only:
            kept &= table["site"].isin(format_site_names(find_rows(line, only)))
        if open_only:
            kept &= table["on_work_list"]
        name = " ".join(
            filter(None, [line.get_fact("name", line.path.stem), line.get_fact("track")])
        )
        doubts = tuple(_describe_newest_run(line))
        chosen = table[kept].reset_index(drop=True)
        return WorkList(chosen, name, line.path, Route.load(line), Chainage.load(line), doubts)


def find_rows(line: Store, names: Sequence[str]) -> "pd.Series[int]":
    """The sites that name the rows of these sites, some of which may be parts of an asset."""
    query = "SELECT DISTINCT row_site FROM states WHERE site IN (SELECT value FROM json_each(?))"
    return line.query(query, str([*map(line.find_site, names)]))["row_site"]


@once_a_reading
def list_rows(line: Store) -> pd.DataFrame:
    """`sites`, with the further columns of the table `states`."""
    states = line.query(_STATES)
    states = states.astype(dict.fromkeys(_NUMBERS, float) | dict.fromkeys(_INTEGERS, int))
    for flag in ("peak_at_least", "depth_at_least"):
        states[flag] = states[flag] == 1
    states["on_work_list"] = ~states["reason"].isin(OFF_THE_LIST)
    runs = line.read_runs().set_index("run")
    table = add_addresses(line, rank_by_type(fold_assets(states, runs.index)))
    table = _add_verdicts(line, table)
    has_found_kind, labels = table["found_kind"] != "", runs["date"].fillna(runs["name"])
    table = table.assign(
        site=format_site_names(table["site"]),
        severity=np.array(SEVERITIES)[table["level"]],
        kind=table["found_kind"].where(has_found_kind, table["kind"]),
        kind_confidence=table["kind_confidence"].mask(has_found_kind, 1.0),
        asset=table["label"].astype(object).fillna(table["asset"]).astype(str),
        unit=runs["unit"].reindex(table["graded_run"], fill_value="").to_numpy(),
        last_seen=labels.reindex(table["last_run"], fill_value="").to_numpy(),
    )
    order = np.lexsort(
        (
            -table["peak"].to_numpy(float),
            pd.Index(TRENDS).get_indexer(pd.Index(table["trend"])),
            -table["level"],
            table["reason"].isin(CLOSED) | (table["trend"] == "repaired"),
            ~table["on_work_list"],
        )
    )
    return table.take(order).reset_index(drop=True)


def _add_verdicts(line: Store, table: pd.DataFrame) -> pd.DataFrame:
    """Add each row's latest verdict, and the `row_key` that tells a later import what it showed.

    The key's three parts are the last run that raised the site, the site's verdict, and its count
    of verdicts. The run is named by the hash of its signal, since a date can be edited.
    """
    latest = line.query(_VERDICTS).set_index("site").reindex(table["site"])
    counts = dict(line.execute("SELECT site, count(*) FROM verdicts GROUP BY site").fetchall())
    hashes = dict(line.execute("SELECT run, substr(signal_key, 1, 8) FROM runs").fetchall())
    # A quiet asset has no event, so its row shows all the runs so far.
    hashes[0] = hashes[max(hashes)] if hashes else ""
    entries = latest["entry"].astype(float).fillna(0).astype(int)
    columns = (table["site"], table["key_run"], entries, table["label"].notna())
    keys = [
        f"r{hashes[run]}-{entry}-{counts.get(site, 0)}{WHOLE_ASSET * is_asset}"
        for site, run, entry, is_asset in zip(*(c.tolist() for c in columns), strict=True)
    ]
    texts = {name: latest[name].astype(object).fillna("").to_numpy() for name in _VERDICT_TEXTS}
    return table.assign(**texts, row_key=keys)


@checked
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
        distance. `km_compared` is how much of it was searched for changes, and `coherence` the
        share of its signal there that earlier runs predicted.

    Examples
    --------
    >>> from railsift import line
    >>> line.runs("north.line")["events"].tolist()
    [5, 5]
    """
    with open_store(store) as line:
        counts = dict(line.execute("SELECT run, count(*) FROM events GROUP BY run").fetchall())
        query = "SELECT run, km_compared, coherence FROM comparisons"
        compared = line.query(query).astype(float).round(2).astype({"run": int})
        table = line.read_runs().merge(compared, how="left", on="run").fillna({"km_compared": 0})
        return table.assign(events=[counts.get(run, 0) for run in table["run"]])[_RUN_COLUMNS]


@checked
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
