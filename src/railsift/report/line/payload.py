"""Lines as the JSON that views/line draws, for the saved report and the app alike."""

import datetime
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from railsift import line
from railsift.core.settings.severity import SEVERITIES
from railsift.line import WorkList
from railsift.line.location.chainage import format_address
from railsift.line.store import open_store
from railsift.line.worklist.reasons import CLOSED
from railsift.report.line.tables import (
    SITE_TABLES,
    Tables,
    label_stores,
    read_tables,
    roll_up_sites,
    roll_up_tables,
)

_ROUTE_POINTS = 2000
_NOT_SHOWN = [
    *("line", "track", "kind_confidence", "force_kn", "runs_seen", "km", "end_km", "position_m"),
    *("dip_mrad", "growth_of", "note", "verdict_date"),
]
"""The views do without these columns of the sites, and a long line's page loads sooner."""
_CONDITION_FIGURES = ["assessed", "roughness_db", "level_mm", "depth_mm"]


class LineReading(NamedTuple):
    """What one store gives to the report."""

    work: WorkList
    tables: Tables
    facts: dict[str, Any]
    """What the views show of the line as a whole."""


def read_line(work: WorkList) -> LineReading:
    with open_store(work.store):
        tables, horizon_days = read_tables(work), line.horizon_days(work.store)
    ends_m = tables["runs"][["start_m", "end_m"]].to_numpy(float)
    along_m = np.linspace(ends_m.min(), ends_m.max(), _ROUTE_POINTS) if ends_m.size else np.empty(0)
    latitude, longitude = np.round(work.route.at(along_m), 6)
    facts = {
        "notes": work.doubts,
        "length_km": np.ptp(ends_m) / 1000 if ends_m.size else 0,
        "horizon_days": horizon_days,
        "route": pd.DataFrame({"latitude": latitude, "longitude": longitude}),
        "condition": _describe_condition(tables.pop("condition")),
    }
    return LineReading(work, tables, facts)


def describe_lines(readings: Sequence[LineReading]) -> dict[str, Any]:
    """All that the views show but each site's evidence. Every rule is applied here."""
    works = [reading.work for reading in readings]
    names = [work.name for work in works]
    tables = roll_up_tables(works, [reading.tables for reading in readings])
    sites = roll_up_sites(works)
    # The views find the rest of such a row among the sites.
    for name in SITE_TABLES:
        shared = sites.columns.difference(["site", "store"])
        tables[name] = tables[name].drop(columns=shared, errors="ignore")
    return {
        "today": datetime.date.today(),
        "severities": SEVERITIES,
        "lines": [
            {"store": label, "name": name if names.count(name) == 1 else label, **reading.facts}
            for reading, name, label in zip(readings, names, label_stores(works), strict=True)
        ],
        "sites": describe_sites(sites),
        "tables": tables,
    }


def describe_sites(sites: pd.DataFrame) -> pd.DataFrame:
    """The sites with `closed`, and with their ends in order whichever way the kilometres run."""
    ends_km = sites[["km", "end_km"]].to_numpy(float)
    from_km, to_km = ends_km.min(axis=1), ends_km.max(axis=1)
    spans = [
        f"{format_address(low)} to {format_address(high)}" if high > low else ""
        for low, high in zip(from_km.tolist(), to_km.tolist(), strict=True)
    ]
    return sites.drop(columns=_NOT_SHOWN).assign(
        from_km=from_km, to_km=to_km, span=spans, closed=sites["reason"].isin(CLOSED)
    )


def _describe_condition(condition: pd.DataFrame) -> dict[str, Any]:
    """`line.condition` as grids: for each rail and figure, a row of sections for each run."""
    sections = condition.drop_duplicates("start_m").sort_values("start_m")
    runs = condition["run"].unique().tolist()
    cells = pd.MultiIndex.from_product([runs, sections["start_m"]])
    rails = []
    for rail, own in condition.groupby("rail"):
        grid = own.set_index(["run", "start_m"])[_CONDITION_FIGURES].reindex(cells)
        rails.append({"rail": rail} | {name: grid[name].to_numpy(float) for name in grid})
    return {"runs": runs, "sections": sections[["from_km", "to_km"]], "rails": rails}
