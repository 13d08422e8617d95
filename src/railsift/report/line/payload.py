"""Lines as the JSON that views/line draws, for the saved report and the app alike."""

import datetime
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from railsift import line
from railsift.core.settings.severity import SEVERITIES
from railsift.line import WorkList
from railsift.line.location.chainage import format_address
from railsift.line.worklist.reasons import CLOSED
from railsift.report.line.tables import collect_tables, label_stores, roll_up_sites

_ROUTE_POINTS = 2000
_OVERLAID_RUNS = 6
_AROUND_M = 25
_NOT_SHOWN = ["line", "track", "kind_confidence", "force_kn", "runs_seen"]
"""The views do without these columns of the sites, and a long line's page loads sooner."""


def describe_lines(works: Sequence[WorkList]) -> dict[str, Any]:
    """All that the views show but each site's evidence. Every rule is applied here."""
    tables, labels = collect_tables(works), label_stores(works)
    names = [work.name for work in works]
    lines = []
    for work, label in zip(works, labels, strict=True):
        own = {
            name: table[table["store"] == label] if "store" in table else table
            for name, table in tables.items()
        }
        name = work.name if names.count(work.name) == 1 else label
        lines.append({"store": label, "name": name, **_describe_line(work, own)})
    return {
        "today": datetime.date.today(),
        "severities": SEVERITIES,
        "lines": lines,
        "sites": describe_sites(roll_up_sites(works)),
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
    return sites.drop(columns=[*_NOT_SHOWN, "km", "end_km"]).assign(
        from_km=from_km, to_km=to_km, span=spans, closed=sites["reason"].isin(CLOSED)
    )


def _describe_line(work: WorkList, tables: dict[str, pd.DataFrame]) -> dict[str, Any]:
    runs = tables["runs"]
    ends_m = runs[["start_m", "end_m"]].to_numpy(float)
    along_m = np.linspace(ends_m.min(), ends_m.max(), _ROUTE_POINTS) if len(runs) else np.empty(0)
    latitude, longitude = np.round(work.route.at(along_m), 6)
    return {
        "notes": work.doubts,
        "length_km": np.ptp(ends_m) / 1000 if len(runs) else 0,
        "route": pd.DataFrame({"latitude": latitude, "longitude": longitude}),
    }


def describe_evidence(work: WorkList) -> dict[str, dict[str, Any]]:
    """For each of the sites by name: what each run measured there, and what crews found."""
    names = work.sites["site"].tolist()
    verdicts = line.verdict_history(work.store, names[0] if len(names) == 1 else None)
    evidence = {}
    for site in work.sites.to_dict("records"):
        cells = line.envelopes(work.store, site["site"], around_m=_AROUND_M)
        evidence[site["site"]] = {
            "history": line.history(work.store, site["site"]),
            "verdicts": verdicts[verdicts["site"] == site["site"]],
            "envelopes": _outline_runs(work, site["position_m"], cells),
        }
    return evidence


def _outline_runs(work: WorkList, site_m: float, cells: pd.DataFrame) -> list[dict[str, Any]]:
    """The latest runs' envelopes, in metres from the site towards rising kilometres."""
    (direction,) = work.chainage.direction_at(np.array([site_m]))
    return [
        {
            "run": run,
            "start_m": direction * (own["position_m"].iloc[0] - site_m),
            "step_m": direction,
            "low": own["envelope"].to_numpy(),
        }
        for run, own in cells.groupby("run", sort=False)
    ][-_OVERLAID_RUNS:]
