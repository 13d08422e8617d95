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
from railsift.line.journeys.remarks import unmatched_notes
from railsift.line.location.chainage import Chainage
from railsift.line.location.place import addressed
from railsift.line.location.route import Route
from railsift.line.store import File, Store, opened, site_names
from railsift.line.store.strips import CONTRAST, PEAK, SPEED, load_envelopes
from railsift.line.worklist.readings import agreement_at, readings
from railsift.line.worklist.standing import CLOSED, OFF_THE_LIST

_TRENDS_BY_URGENCY = ("growing", "new", "not covered", "stable", "repaired")
_COLUMNS = [
    *("site", "line", "track", "address", "rail", "severity", "trend", "kind", "kind_confidence"),
    *("peak", "unit", "peak_at_least", "force_kn", "speed_kmh"),
    *("growth_pct", "growth_error_pct", "growth_per", "asset", "on_work_list"),
    *("verdict", "found_kind", "note", "verdict_date", "runs_seen", "last_seen"),
    *("km", "position_m", "length_m", "latitude", "longitude", "reason", "row_key"),
]
_RUN_COLUMNS = [
    *("run", "name", "date", "direction", "start_m", "end_m", "km_assessed", "match"),
    *("odometer_error", "events", "doubts"),
]
_MOST_CELLS = 5_000_000

# `row_key` tells an import what the row showed: the last run added that raised the site, its
# verdict, and how many it had been given. A run is known by its signal, which nothing edits.
# CROSS JOIN keeps SQLite from walking every event.
_SITES = f"""
SELECT s.*, t.runs_seen, t.kind, t.kind_confidence, t.trend, t.growth_pct, t.growth_error_pct,
    t.growth_per, e.severity, e.peak, e.peak_at_least, e.force_kn, e.speed_kmh,
    coalesce(r.date, r.name) AS last_seen, v.verdict, v.found_kind, v.note, v.verdict_date,
    t.reason,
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
    """Sites, with what the exports need to know of their line."""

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
    """Every site: those `on_work_list` first, then by severity, trend and peak."""
    with opened(store) as line:
        return listed(line)


def work_list(
    store: File, *, at_least: str = "minor", only: Sequence[str] = (), open_only: bool = False
) -> WorkList:
    """The sites named in `only`, or all; from a severity up; and perhaps only those with work."""
    if at_least not in SEVERITIES:
        raise RailsiftError(
            f"There is no severity {at_least}; choose from {', '.join(SEVERITIES)}."
        )
    with opened(store) as line:
        table = listed(line)
        kept = table["severity"].isin(SEVERITIES[SEVERITIES.index(at_least) :])
        if only:
            kept &= table["site"].isin(site_names(pd.Series([*map(line.site_number, only)])))
        if open_only:
            kept &= table["on_work_list"]
        name = " ".join(filter(None, [line.fact("name", line.path.stem), line.fact("track")]))
        doubts = tuple(_newest_run_notes(line))
        chosen = table[kept].reset_index(drop=True)
        return WorkList(chosen, name, line.path, Route.of(line), Chainage.of(line), doubts)


def listed(line: Store) -> pd.DataFrame:
    table = addressed(line, line.table(_SITES))
    texts = ["verdict", "found_kind", "note", "verdict_date"]
    numbers = ["kind_confidence", "force_kn", "speed_kmh", "growth_pct", "growth_error_pct"]
    table[texts] = table[texts].astype(object).fillna("")
    table = table.astype(dict.fromkeys(numbers, float) | {"peak_at_least": bool})
    named = table["found_kind"] != ""
    table = table.assign(
        site=site_names(table["site"]),
        unit=line.fact("unit"),
        kind=table["found_kind"].where(named, table["kind"]),
        kind_confidence=table["kind_confidence"].mask(named, 1.0),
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
    """Oldest first, each with its span on the line and how well it matched."""
    with opened(store) as line:
        counts = dict(line.execute("SELECT run, count(*) FROM events GROUP BY run").fetchall())
        table = line.runs()
        return table.assign(events=[counts.get(run, 0) for run in table["run"]])[_RUN_COLUMNS]


def newest_run_notes(store: File) -> list[str]:
    """What the list of sites cannot show: the newest run's doubts, and its unmatched track."""
    with opened(store) as line:
        return _newest_run_notes(line)


def _newest_run_notes(line: Store) -> list[str]:
    notes = []
    for run in line.runs().tail(1).to_dict("records"):
        if run["doubts"]:
            notes.append(f"The newest run has doubts: {run['doubts']}")
        notes += unmatched_notes(line, run["run"])
    return notes


def history(store: File, site: str) -> pd.DataFrame:
    """The site in every run, oldest first, whether or not that run raised an event there."""
    with opened(store) as line:
        number, table = line.site_number(site), line.runs()[["run", "name", "date"]]
        place = line.table("SELECT * FROM sites WHERE site = ?", number)
        values, agreements = [], []
        for run in table["run"]:
            strips = load_envelopes(line, run)
            values.append(readings(place, strips)[:, 0])
            agreements.append(agreement_at(place, strips).recognised[0])
        peak, contrast, speed = np.reshape(values, (-1, 3)).T
        query = "SELECT run, severity, kind, peak, run_position_m FROM events WHERE site = ?"
        events = line.table(query, number).astype({"run": int})
    seen = table["run"].isin(events["run"])
    table = table.assign(
        covered=seen | (~np.isnan(contrast) & np.array(agreements, bool)),
        seen=seen,
        contrast=contrast.round(1),
        envelope=peak.round(1),
        speed_kmh=(speed * KMH_PER_MPS).round(),
    )
    return table.merge(events, how="left", on="run")


def envelopes(store: File, site: str, *, around_m: float = 50.0) -> pd.DataFrame:
    """A row for each run and each metre around the site. NaN is track that was not assessed."""
    with opened(store) as line:
        query = "SELECT rail, position_m, length_m FROM sites WHERE site = ?"
        rail, start_m, length_m = line.execute(query, (line.site_number(site),)).fetchone()
        numbers = line.runs()["run"].tolist()
        if not 0 <= 2 * around_m * len(numbers) <= _MOST_CELLS:
            raise RailsiftError(f"Cannot show {around_m:g} m around a site; ask for less.")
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
