"""A result as the JSON that the views draw, for the saved report and the app alike."""

from base64 import b64encode
from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd
from pydantic_core import to_json

from railsift.core.settings.severity import SEVERITIES
from railsift.diagnosis.coverage import shared_spans
from railsift.pipeline.evidence import worst_first
from railsift.pipeline.outlines import whole_run
from railsift.pipeline.result import Result


def described(result: Result) -> dict[str, Any]:
    """All but the excerpts. An event's `id` is its row in events.csv, counted from 0."""
    summary = result.summary
    behind_m = {channel["name"]: channel["behind_m"] for channel in summary.channels}
    direction = -1 if summary.end_m < summary.start_m else 1
    events = result.events.assign(
        raised_by=[event.raised_by for event in result.event_records],
        threshold=[event.threshold for event in result.event_records],
    )
    return {
        "summary": summary,
        "severities": SEVERITIES,
        "events": worst_first(events).reset_index(names="id"),
        "gaps": result.not_assessed,
        "unseen": unseen_rails(result),
        "outlines": whole_run(result.overview, behind_m, direction=direction),
        "huge_peak": result.model.calibration.huge_peak,
    }


def unseen_rails(result: Result) -> list[dict[str, Any]]:
    """For each rail, the track that none of its wheels assessed. A wheel whose rail is unknown
    counts as a rail of its own, which `wheel` then names."""
    gaps, wheels = result.not_assessed, defaultdict(list)
    for channel in result.summary.channels:
        own = gaps[gaps["channel"] == channel["name"]]
        wheel = channel["name"] if channel["rail"] == "unknown" else None
        wheels[channel["rail"], wheel].append(list(zip(own["start_m"], own["end_m"], strict=True)))
    return [
        {"rail": rail, "wheel": wheel, "spans_m": shared_spans(spans_m)}
        for (rail, wheel), spans_m in wheels.items()
    ]


def encoded(payload: object) -> bytes:
    """JSON in which NaN is null. `revived` in views/data.js unpacks its arrays and tables."""
    return to_json(payload, inf_nan_mode="null", fallback=_packed)


def _packed(value: object) -> object:
    if isinstance(value, np.ndarray):
        return {"$floats": b64encode(value.astype("<f4").tobytes()).decode()}
    if isinstance(value, pd.DataFrame):
        return {"$table": {name: column.tolist() for name, column in value.items()}}
    if isinstance(value, np.generic):
        return value.item()
    if value is pd.NA:
        return None
    raise TypeError(f"A page cannot show a {type(value).__name__}.")
