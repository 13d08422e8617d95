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
from railsift.core.recording import KMH_PER_MPS
from railsift.core.wording import counted
from railsift.diagnosis.roughness.baseline import usual_at
from railsift.diagnosis.roughness.levels import bands_per_m
from railsift.diagnosis.roughness.sight import blind_finding
from railsift.pipeline.calibration import Calibration, calibrate
from railsift.pipeline.merge import build_criteria, merge_events
from railsift.pipeline.model import Model
from railsift.pipeline.run_scan import RunScan

# One vehicle on other simulated track of the same build, at like speeds, stays within these limits.
_LEVELS_APART_DB = 6.0
_PEAKS_APART_RATIO = 1.6
_RARE_PER_100KM = 1500.0
"""A model expects a tenth of the maxima to reach the score of this rate, and not half of them."""

# An event that the model leaves out is beyond doubt if it is this rare, or this far above usual.
_CLEAR_PER_100KM = 0.5
_CLEAR_DB = 12.0


def model_findings(
    run_scan: RunScan, model: Model, events: Sequence[Event], speed_mps: float
) -> list[Finding]:
    """A doubt if the model does not suit the run, and then what the run cannot show at that speed.

    `events` are those that the model gave.
    """
    own = _calibrate_on_run(run_scan, model)
    doubts = _check_suitability(run_scan, model, own, events)
    recording, roughness = run_scan.recording, (scan.roughness for scan in run_scan.tile_scans)
    criteria = build_criteria(run_scan.scanner, own, direction=recording.direction)
    return [*doubts, blind_finding(recording, criteria, roughness, events, speed_mps)]


def _calibrate_on_run(run_scan: RunScan, model: Model) -> Model:
    """The model's detector with the calibration that this run gives it."""
    # The very object, since runs made in memory can have equal origins.
    if len(model.trained_on) == 1 and model.trained_on[0] is run_scan.origin:
        return model
    return replace(model, calibration=calibrate([run_scan], is_unseen=True))


def _check_suitability(
    run_scan: RunScan, model: Model, own: Model, events: Sequence[Event]
) -> list[Finding]:
    """A doubt if `model`, which gave `events`, does not suit the run; `own` is the run's model."""
    if own is model:
        return []
    scores_differ = _scores_differ(run_scan, model.calibration, own.calibration)
    if not (scores_differ or model.calibration.usual_levels_db):
        return []
    own_events = merge_events(run_scan, own, direction=run_scan.recording.direction)[0]
    added = [
        event
        for event in _unconfirmed(_corrugation(events), _corrugation(own_events))
        if _is_rough_throughout(event, run_scan, model, own)
    ]
    hidden = [
        event
        for event in _unconfirmed(_corrugation(own_events), _corrugation(events))
        if _is_hidden_by_model(event, run_scan, model, own)
    ]
    if scores_differ:
        unconfirmed = _unconfirmed(_points(events), own_events)
        added += unconfirmed if len(unconfirmed) > 1 else []  # One may just be marginal.
        clear = own.calibration.threshold(1, _CLEAR_PER_100KM)
        hidden += _unconfirmed([e for e in _points(own_events) if e.score > clear], events)
    return [_doubt(added, hidden)] if added or hidden else []


def _scores_differ(run_scan: RunScan, trained: Calibration, own: Calibration) -> bool:
    """Whether ordinary track scores as the model thinks rare, or has peaks of another size."""
    scores = np.concatenate([scan.impacts.wheel_maxima[:, 1] for scan in run_scan.tile_scans])
    ratio = own.huge_peak / trained.huge_peak
    is_unfamiliar = np.median(scores) > trained.threshold(1, _RARE_PER_100KM)
    return bool(is_unfamiliar or max(ratio, 1 / ratio) > _PEAKS_APART_RATIO)


def _is_rough_throughout(event: Event, run_scan: RunScan, model: Model, own: Model) -> bool:
    """Whether most of the run, and not just this stretch, is above the model's usual level."""
    gap_db = _level_gap_db(event, run_scan, model, own)
    if np.isnan(gap_db):  # Too little was run at this speed to know the run's usual level.
        return event.extent_m > 0.5 * len(run_scan.span) * run_scan.scanner.step_m
    return gap_db >= _LEVELS_APART_DB


def _is_hidden_by_model(event: Event, run_scan: RunScan, model: Model, own: Model) -> bool:
    """Whether corrugation that only the run's own levels show is more than a marginal case."""
    gap_db = _level_gap_db(event, run_scan, model, own)
    if np.isnan(gap_db):  # The model does not know this speed, and a note says so.
        return False
    return gap_db <= -_LEVELS_APART_DB or event.level_db >= _CLEAR_DB


def _level_gap_db(event: Event, run_scan: RunScan, model: Model, own: Model) -> float:
    """How far the run's usual level lies above the model's, near the event's wavelength and speed.

    Of the event's wheels and the three nearest bands, the widest gap counts. NaN if none is known.
    """
    octaves_off = np.abs(np.log2(bands_per_m(run_scan.scanner.step_m) * event.wavelength_m))
    bands, speed_mps = np.argsort(octaves_off)[:3], np.array([event.speed_kmh / KMH_PER_MPS])
    gaps_db = np.ravel(
        [
            usual_at(own.calibration.usual_for(channel.name), speed_mps)[0, bands]
            - usual_at(model.calibration.usual_for(channel.name), speed_mps)[0, bands]
            for channel in run_scan.recording.channels
            if channel.name in event.channels
        ]
    )
    return float(max(gaps_db[~np.isnan(gaps_db)], key=abs, default=np.nan))


def _corrugation(events: Sequence[Event]) -> list[Event]:
    return [event for event in events if event.kind == "corrugation"]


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
