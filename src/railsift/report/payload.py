"""A result as the JSON that the views draw, for the saved report and the app alike."""

from base64 import b64encode
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from pydantic_core import to_json

from railsift.core.events import STRETCH_KINDS
from railsift.core.settings.severity import SEVERITIES
from railsift.diagnosis.coverage import shared_spans
from railsift.diagnosis.shape import CHORD_M, SHAPE_M
from railsift.pipeline.evidence import worst_first
from railsift.pipeline.outlines import outline_run
from railsift.pipeline.result import Result, Summary
from railsift.report.condition import Rounded, describe_condition
from railsift.report.reasons import (
    explain_event,
    format_depth,
    format_millimetres,
    format_score,
    name_grading,
)
from railsift.report.wheels import describe_sound_wheels

_REPAIRED = ("spikes",)
"""The kinds of finding that leave nothing for the reader to do."""
_MOST_SHAPES, _SHAPE_STEPS = 1000, 160
"""These keep the shapes to about half a megabyte of the page."""


def describe_result(result: Result) -> dict[str, Any]:
    """All that the views show but the excerpts. Every rule is applied here, and none in them."""
    summary = result.summary
    behind_m = {channel["name"]: channel["behind_m"] for channel in summary.channels}
    direction = -1 if summary.end_m < summary.start_m else 1
    rate = summary.settings.false_alarms_per_100km
    return {
        "summary": summary,
        "severities": SEVERITIES,
        "events": _describe_events(result),
        "gaps": result.not_assessed,
        "unseen": unseen_rails(result.not_assessed, summary.channels),
        "doubts": summary.doubts,
        "doubted": doubted_track(summary),
        "faults": _group_faults(summary),
        "sound_wheels": describe_sound_wheels(result),
        "expected_false_alarms": rate * summary.rail_km_assessed / 100,
        "is_self_calibrated": summary.trained_on == (summary.input,),
        "condition": describe_condition(result),
        "grinding": _describe_grinding(result.grinding),
        "shapes": _describe_shapes(result),
        "outlines": outline_run(result.overview, behind_m, direction=direction),
    }


def _describe_events(result: Result) -> pd.DataFrame:
    """The worst first. An event's `id` is its row in events.csv, counted from 0."""
    table, limits = worst_first(result.events), result.summary.settings.severity
    events = [result.event_records[row] for row in table.index]
    return table.assign(
        end_m=table["position_m"] + [round(event.length_m, 3) for event in events],
        seen_by=[event.channels for event in events],
        score_text=[format_score(event) for event in events],
        depth_text=[format_depth(event) for event in events],
        graded_by=[name_grading(event) for event in events],
        why=[explain_event(event, limits) for event in events],
        on_work_list=table["severity"] != "minor",
        is_impact=~table["kind"].isin(STRETCH_KINDS),
    ).reset_index(names="id")


def _describe_grinding(plan: pd.DataFrame) -> pd.DataFrame:
    texts = map(format_millimetres, plan["depth_mm"], plan["depth_at_least"])
    return plan.assign(depth_text=list(texts))


def _describe_shapes(result: Result) -> dict[int, dict[str, Any]]:
    """The rail's shape at the worst events that have one, by their row."""
    events = ((row, result.event_records[row]) for row in worst_first(result.events).index)
    shaped = islice(((row, event) for row, event in events if event.shape_mm), _MOST_SHAPES)
    return {row: describe_shape(event.shape_mm, event.shape_middle_m) for row, event in shaped}


def describe_shape(shape_mm: Sequence[float], middle_m: float) -> dict[str, Any]:
    """An `Event.shape_mm` as views/straightedge.js draws it, with the chord that it lies under."""
    heights_mm, steps = np.array(shape_mm), len(shape_mm) - 1
    spare = round(steps * (SHAPE_M - CHORD_M) / SHAPE_M / 2)
    under_chord, thin = heights_mm[spare : steps + 1 - spare], max(steps // _SHAPE_STEPS, 1)
    return {
        "outline": {
            "start_m": round(middle_m - SHAPE_M / 2, 4),
            "step_m": thin * SHAPE_M / steps,
            "low": Rounded(heights_mm[::thin], 3),
        },
        "chord_m": np.round([middle_m - CHORD_M / 2, middle_m + CHORD_M / 2], 4).tolist(),
        "range_mm": np.round([under_chord.min(), under_chord.max()], 3).tolist(),
    }


def doubted_track(summary: Summary) -> list[dict[str, Any]]:
    """The track on which a wheel's finding may in truth be a series of defects in the rail."""
    rails = {channel["name"]: channel["rail"] for channel in summary.channels}
    return [
        {
            "channel": finding.channel,
            "rail": rails[finding.channel],
            "spans_m": [(finding.figures["start_m"], finding.figures["end_m"])],
        }
        for finding in summary.wheel_findings
        if finding.doubt and "end_m" in finding.figures
    ]


def _group_faults(summary: Summary) -> list[dict[str, Any]]:
    """Each kind of fault that someone should look into, with the channels that have it."""
    channels = defaultdict(list)
    for finding in (*summary.wheel_findings, *summary.sensor_findings):
        if finding.channel and not finding.doubt and finding.kind not in _REPAIRED:
            channels[finding.kind].append(finding.channel)
    return [{"kind": kind, "channels": names} for kind, names in channels.items()]


def unseen_rails(gaps: pd.DataFrame, channels: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """For each rail, the track that none of its wheels assessed. A wheel whose rail is unknown
    counts as a rail of its own, which `wheel` then names."""
    wheels = defaultdict(list)
    for channel in channels:
        wheel_gaps = gaps[gaps["channel"] == channel["name"]]
        wheel = channel["name"] if channel["rail"] == "unknown" else None
        wheels[channel["rail"], wheel].append(
            list(zip(wheel_gaps["start_m"], wheel_gaps["end_m"], strict=True))
        )
    return [
        {"rail": rail, "wheel": wheel, "spans_m": shared_spans(spans_m)}
        for (rail, wheel), spans_m in wheels.items()
    ]


def encoded(payload: object) -> bytes:
    """JSON in which NaN is null. views/common/data.js unpacks its arrays and tables."""
    return to_json(payload, inf_nan_mode="null", fallback=_pack)


def _pack(value: object) -> object:
    if isinstance(value, np.ndarray):
        return {"$floats": b64encode(value.astype("<f4").tobytes()).decode()}
    if isinstance(value, Rounded):
        return {"$shorts": b64encode(value.shorts.tobytes()).decode(), "decimals": value.decimals}
    if isinstance(value, pd.DataFrame):
        return {"$table": {name: column.tolist() for name, column in value.items()}}
    if isinstance(value, np.generic):
        return value.item()
    if value is pd.NA:
        return None
    raise TypeError(f"A page cannot show a {type(value).__name__}.")
