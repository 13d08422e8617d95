"""What an engineer needs to defend an event: the signal around it, and the rule that raised it."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from railsift.core.events import LOAD_KINDS, STRETCH_KINDS
from railsift.core.settings.severity import SEVERITIES
from railsift.pipeline.model import Model
from railsift.pipeline.outlines import Outline
from railsift.pipeline.run_scan import RunScan
from railsift.preprocess.arrangement import Arrangement

MOST_EXCERPTS = 200
_EXCERPT_M = 12.8
_MOST_SAMPLES = 1024
_SHARE_BEHIND = 0.4
"""A defect rings after the wheel has passed it, so more is shown ahead."""
_FEWEST_WHEELS = 4

Excerpt = dict[int, Outline]
"""By channel, the wheels on the event's rail first."""


def worst_first(events: pd.DataFrame) -> pd.DataFrame:
    urgency = events["severity"].map(SEVERITIES.index).to_numpy(int)
    return events.iloc[np.argsort(-urgency, kind="stable")]


def worst_excerpts(events: pd.DataFrame, run_scan: RunScan) -> dict[int, Excerpt]:
    return excerpts(worst_first(events).head(MOST_EXCERPTS), run_scan)


def excerpts(events: pd.DataFrame, run_scan: RunScan) -> dict[int, Excerpt]:
    """Each wheel's signal as it passed each event, by the event's row."""
    if events.empty:
        return {}
    scanner, arrangement = run_scan.scanner, run_scan.scanner.arrangement
    signed_m = run_scan.recording.direction * scanner.step_m
    length = min(scanner.samples(_EXCERPT_M), _MOST_SAMPLES)
    middle_m = events["position_m"] + events["extent_m"] / 2 * events["kind"].isin(STRETCH_KINDS)
    starts = np.round(middle_m.to_numpy() / signed_m - _SHARE_BEHIND * length).astype(int)
    reach = length + max(arrangement.behind)
    shown = [_wheels_shown(arrangement, names) for names in events["channels"]]
    found = [
        {
            wheel: Outline(start * signed_m, signed_m, np.full(length, np.nan, "f4"))
            for wheel in wheels
        }
        for start, wheels in zip(starts, shown, strict=True)
    ]
    for block in run_scan.signal.blocks(starts, reach):
        for n in np.flatnonzero((starts < block.stop) & (starts + reach > block.start)):
            for wheel, outline in found[n].items():
                first = starts[n] + arrangement.behind[wheel]
                part = block.between(first, first + length)
                np.copyto(outline.low, part.values[wheel], where=part.valid[wheel])
    return dict(zip(events.index, found, strict=True))


def _wheels_shown(arrangement: Arrangement, seen_by: str) -> list[int]:
    """All on the event's rail, and a few of the others for comparison."""
    names = [channel.name for channel in arrangement.channels]
    own = max(arrangement.rails, key=lambda rail: _count([names[w] for w in rail], seen_by))
    others = [wheel for wheel in range(len(names)) if wheel not in own]
    return [*own, *others][: max(len(own), _FEWEST_WHEELS)]


def _count(names: Iterable[str], listed: str) -> int:
    return sum(f", {name}, " in f", {listed}, " for name in names)


def with_reasons(events: pd.DataFrame, model: Model, rails: Mapping[str, str]) -> pd.DataFrame:
    """Add the `threshold` that applied to each event, and which rule it was `raised_by`."""
    places = list(zip(events["rail"], events["blind_channels"], strict=True))
    thresholds = {}
    for rail, blind in set(places):
        own = [name for name, side in rails.items() if side == rail != "unknown"]
        able = len(own) - _count(own, blind)
        thresholds[rail, blind] = model.threshold(able)
    threshold = np.array([thresholds[place] for place in places])
    size = events["force_kn" if model.quantity == "force" else "peak"]
    rules = {
        "roughness": events["kind"] == "corrugation",
        "series": events["kind"] == "repeating",
        "load": events["kind"].isin(LOAD_KINDS),
        "score": events["score"] >= threshold.round(4),
        "limit": size >= model.settings.severity.absolute(model.quantity),
    }
    raised_by = np.select([rule.to_numpy(bool) for rule in rules.values()], list(rules), "size")
    return events.assign(threshold=threshold, raised_by=raised_by)
