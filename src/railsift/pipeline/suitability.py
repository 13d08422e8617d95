"""Whether a model suits the run that it is used on.

A model of another vehicle or sensor has the wrong idea of healthy track. So the run is calibrated
on itself too, and there is a doubt only if both of these hold: the two calibrations are far apart,
and they list different events. Other track under the same vehicle moves a calibration a little, and
a marginal event can fall on either side of any threshold, so neither alone is enough.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from railsift.core.events import STRETCH_KINDS, Event
from railsift.core.findings import Finding
from railsift.core.wording import counted
from railsift.pipeline.calibration import Calibration, calibrate
from railsift.pipeline.merge import merge_events
from railsift.pipeline.model import Model
from railsift.pipeline.run_scan import RunScan

# One vehicle on other simulated track of the same build, at like speeds, stays within this ratio.
_PEAKS_APART_RATIO = 1.6
_RARE_PER_100KM = 1500.0
"""A model expects a tenth of the maxima to reach the score of this rate, and not half of them."""

# An event that the model leaves out counts only if it passes the threshold for this low rate.
_CLEAR_PER_100KM = 0.5


def check_suitability(run_scan: RunScan, model: Model, events: Sequence[Event]) -> list[Finding]:
    """A doubt if `model`, which gave `events`, does not suit the run."""
    # The very object, since runs made in memory can have equal origins.
    if len(model.trained_on) == 1 and model.trained_on[0] is run_scan.origin:
        return []
    own = replace(model, calibration=calibrate([run_scan], is_unseen=True))
    if not _scores_differ(run_scan, model.calibration, own.calibration):
        return []
    own_events = merge_events(run_scan, own, direction=run_scan.recording.direction)[0]
    added = _unconfirmed(_points(events), own_events)
    added = added if len(added) > 1 else []  # One may just be marginal.
    clear = own.calibration.threshold(1, _CLEAR_PER_100KM)
    hidden = _unconfirmed([event for event in _points(own_events) if event.score > clear], events)
    return [_doubt(added, hidden)] if added or hidden else []


def _scores_differ(run_scan: RunScan, trained: Calibration, own: Calibration) -> bool:
    """Whether ordinary track scores as the model thinks rare, or has peaks of another size."""
    scores = np.concatenate([scan.impacts.wheel_maxima[:, 1] for scan in run_scan.tile_scans])
    ratio = own.huge_peak / trained.huge_peak
    is_unfamiliar = np.median(scores) > trained.threshold(1, _RARE_PER_100KM)
    return bool(is_unfamiliar or max(ratio, 1 / ratio) > _PEAKS_APART_RATIO)


def _points(events: Sequence[Event]) -> list[Event]:
    return [event for event in events if event.kind not in STRETCH_KINDS]


def _unconfirmed(events: Sequence[Event], others: Sequence[Event]) -> list[Event]:
    """The events of which less than half the length lies in `others` on the same rail."""
    rails = np.array([other.rail for other in others], object)
    starts_m, stops_m = np.array([_span_m(other) for other in others]).reshape(-1, 2).T

    def covered_share(event: Event) -> float:
        start_m, stop_m = _span_m(event)
        overlaps_m = np.minimum(stops_m, stop_m) - np.maximum(starts_m, start_m)
        return float(overlaps_m[rails == event.rail].clip(0).sum() / (stop_m - start_m))

    return [event for event in events if covered_share(event) < 0.5]


def _span_m(event: Event) -> tuple[float, float]:
    """A metre is added at each end, so that a point event has a length too."""
    return event.position_m - 1, event.end_m + 1


def _doubt(added: list[Event], hidden: list[Event]) -> Finding:
    def describe(events: list[Event]) -> str:
        largest = max(events, key=lambda event: event.peak)
        return f"{counted(len(events), 'event')} (the largest at {largest.position_m:,.0f} m)"

    effects = [f"{describe(added)} in the list may be false"] if added else []
    if hidden:
        effects.append(f"it leaves out {describe(hidden)} that the run's own levels show")
    text = (
        f"The model's healthy track is unlike most of this run, so {', and '.join(effects)}. "
        "If the model is of another vehicle, sensor or speed, train one for this, or use none."
    )
    figures: dict[str, float | None] = {"doubted": len(added), "left_out": len(hidden)}
    return Finding("unsuited model", text, None, figures, doubt=True)
