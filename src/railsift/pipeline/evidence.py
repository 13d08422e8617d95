"""What an engineer needs to defend an event: the signal around it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from railsift.core.events import Event
from railsift.core.settings.severity import SEVERITIES
from railsift.pipeline.outlines import Outline
from railsift.pipeline.run_scan import RunScan
from railsift.preprocess.arrangement import Arrangement

MOST_EXCERPTS = 200
_EXCERPT_M = 12.8
_MOST_SAMPLES = 1024
_SHARE_BEHIND = 0.4
"""A defect rings after the wheel has passed it, so more is shown ahead."""
_FEWEST_WHEELS = 4
"""An excerpt holds at least this many wheels, where the run has them."""

Excerpt = dict[int, Outline]
"""By channel, the wheels on the event's rail first."""


def worst_first(events: pd.DataFrame) -> pd.DataFrame:
    """A table of events with the most severe first. Equals keep their order."""
    urgency = events["severity"].map(SEVERITIES.index).to_numpy(int)
    return events.iloc[np.argsort(-urgency, kind="stable")]


def cut_excerpts(events: Sequence[Event], run_scan: RunScan) -> list[Excerpt]:
    """Each wheel's signal as it passed the middle of each event."""
    if not events:
        return []
    scanner, arrangement = run_scan.scanner, run_scan.scanner.arrangement
    signed_m = run_scan.recording.direction * scanner.step_m
    starts, lengths = np.transpose([locate_excerpt(event.middle_m, signed_m) for event in events])
    length = lengths[0]
    reach = length + max(arrangement.behind)
    shown = [_choose_wheels(arrangement, event) for event in events]
    excerpts = [
        {
            wheel: Outline(start * signed_m, signed_m, np.full(length, np.nan, "f4"))
            for wheel in wheels
        }
        for start, wheels in zip(starts, shown, strict=True)
    ]
    for block in run_scan.signal.blocks(starts, reach):
        for n in np.flatnonzero((starts < block.stop) & (starts + reach > block.start)):
            for wheel, outline in excerpts[n].items():
                first = starts[n] + arrangement.behind[wheel]
                part = block.between(first, first + length)
                np.copyto(outline.low, part.values[wheel], where=part.valid[wheel])
    return excerpts


def locate_excerpt(middle_m: float, signed_step_m: float) -> tuple[int, int]:
    """The first sample and the length of the excerpt around a place."""
    length = min(round(_EXCERPT_M / abs(signed_step_m)), _MOST_SAMPLES)
    return round(middle_m / signed_step_m - _SHARE_BEHIND * length), length


def _choose_wheels(arrangement: Arrangement, event: Event) -> list[int]:
    names = [channel.name for channel in arrangement.channels]
    on_rail = next(rail for rail in arrangement.rails if names.index(event.channels[0]) in rail)
    return add_other_wheels(on_rail, len(names))


def add_other_wheels(on_rail: Sequence[int], wheels: int) -> list[int]:
    """All the wheels on an event's rail, and a few of the others for comparison."""
    others = [wheel for wheel in range(wheels) if wheel not in on_rail]
    return [*on_rail, *others][: max(len(on_rail), _FEWEST_WHEELS)]
