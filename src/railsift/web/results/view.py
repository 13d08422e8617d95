"""The JSON that the views draw, taken from a saved report. None of the report's script is used."""

import json
import re
from dataclasses import fields
from pathlib import Path
from typing import Any

import pandas as pd

from railsift.core.errors import RailsiftError
from railsift.core.events import STRETCH_KINDS, Event
from railsift.core.settings import Settings
from railsift.report.payload import encoded, unseen_rails
from railsift.report.reasons import explain_event, format_score, name_grading

_DATA = re.compile(rb'<script type="application/json" id="result">([^<]*)</script>')
_ONLY_IN_0_1 = re.compile(rb'[,{]"huge_peak":')


def read_view(report_file: Path) -> bytes:
    try:
        if not (found := _DATA.search(report_file.read_bytes())):
            raise ValueError("it holds no result")
        view = found[1]
        return encoded(_upgrade_from_0_1(json.loads(view))) if _ONLY_IN_0_1.search(view) else view
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise RailsiftError(
            f"{report_file} is damaged, or is no report of `detect`; scan the recording again."
        ) from error


def _upgrade_from_0_1(view: dict[str, Any]) -> dict[str, Any]:
    """Add what railsift 0.1 left to its own script to work out."""
    summary, table = view["summary"], pd.DataFrame(view["events"]["$table"])
    limits = Settings(severity=summary["settings"]["severity"]).severity
    thresholds = {"limit": limits.absolute(summary["quantity"]), "size": view["huge_peak"]}
    names = {field.name for field in fields(Event)}

    def as_event(row: dict[Any, Any]) -> Event:
        known = {name: value for name, value in row.items() if name in names and value is not None}
        end_m = row["position_m"] + (row["extent_m"] if row["kind"] in STRETCH_KINDS else 0)
        threshold = thresholds.get(row["raised_by"], row["threshold"])
        # Its stretches did not record the level that they had to pass.
        threshold = float("nan") if row["kind"] in STRETCH_KINDS else threshold
        channels = tuple(row["channels"].split(", "))
        changes = {"end_m": end_m, "threshold": threshold, "channels": channels}
        values: dict[str, Any] = {"speed_kmh": float("nan")} | known | changes
        return Event(**values)

    events = [as_event(row) for row in table.to_dict("records")]
    findings = (*summary["wheel_findings"], *summary["sensor_findings"])
    rate = summary["settings"]["false_alarms_per_100km"]
    return view | {
        "events": table.assign(
            end_m=[event.end_m for event in events],
            seen_by=table["channels"].str.split(", "),
            score_text=[format_score(event) for event in events],
            depth_text="",
            graded_by=[name_grading(event) for event in events],
            why=[explain_event(event, limits) for event in events],
            on_work_list=table["severity"] != "minor",
            is_impact=~table["kind"].isin(STRETCH_KINDS),
        ),
        "unseen": unseen_rails(pd.DataFrame(view["gaps"]["$table"]), summary["channels"]),
        "sound_wheels": [],
        "shapes": {},
        "doubts": [],
        "doubted": [],
        "faults": [
            {"kind": f["kind"], "channels": [f["channel"]]} for f in findings if f["channel"]
        ],
        "expected_false_alarms": rate * summary["rail_km_assessed"] / 100,
        "is_self_calibrated": summary["trained_on"] == [summary["input"]],
    }
