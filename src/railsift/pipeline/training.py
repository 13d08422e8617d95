"""From recordings without labels to a model."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from railsift.core.arrays import Floats, Mask
from railsift.core.distance_signal import DistanceSignal
from railsift.core.errors import RailsiftError
from railsift.core.progress import Progress, quietly, with_progress
from railsift.core.recording import Recording
from railsift.core.settings import Settings
from railsift.detectors import Detector, make_detector
from railsift.detectors.learned.windows import collect_rows, reach_m
from railsift.pipeline.calibration import calibrate, held_out
from railsift.pipeline.merge import merge_events
from railsift.pipeline.model import Model
from railsift.pipeline.provenance import railsift_version
from railsift.pipeline.run_scan import RunScan, scan_run
from railsift.preprocess.passes import tile_run

Suspects = list[Floats]
"""For each channel, spans of the leading axle's travel in metres."""

_SUSPECTS_PER_100KM = 5.0
_CLEARANCE_M = (2.5, 7.0)
"""Before a suspected defect, and after it, where it rings."""
_MOST_SUSPECT_SHARE = 0.5
_SHORT_RUN_SUSPECT_M = 100.0
_LEAST_TRAINING_M = 12.0
"""A few joints cover most of a short run. So up to 100 m may always be skipped, if 12 m remain,
which hold about 80 windows."""


def train(
    recordings: Recording | Sequence[Recording],
    settings: Settings | None = None,
    *,
    progress: Progress = quietly,
    **changes: Any,
) -> Model:
    """Learn healthy track from runs that may hold defects of their own.

    Keywords change the settings: `train(runs, detector="ocsvm", features="mixed")`.
    """
    runs = [recordings] if isinstance(recordings, Recording) else recordings
    return train_model(runs, (settings or Settings()).changed(changes), progress)


def train_model(
    recordings: Sequence[Recording],
    settings: Settings,
    progress: Progress,
    suspects: Sequence[Suspects] | None = None,
) -> Model:
    """`suspects` has `suspects_m` of each recording, where several learners share one screening."""
    if len({recording.quantity for recording in recordings}) != 1:
        raise RailsiftError("Training needs at least one run, and all of force or of acceleration.")
    detector = fit_detector(recordings, settings, progress, suspects)
    return build_model([scan_run(own, settings, detector, progress) for own in recordings])


def fit_detector(
    recordings: Sequence[Recording],
    settings: Settings,
    progress: Progress,
    suspects: Sequence[Suspects] | None = None,
) -> Detector:
    detector = make_detector(settings)
    detector.check_settings(recordings[0].quantity)
    return detector.fit(healthy_track(recordings, settings, detector.reach_m, progress, suspects))


def build_model(run_scans: Sequence[RunScan]) -> Model:
    """The model of the detector that made these surveys."""
    scanner, origins = run_scans[0].scanner, tuple(run_scan.origin for run_scan in run_scans)
    fitted = scanner.settings, scanner.quantity, scanner.detector
    return Model(*fitted, calibrate(run_scans), origins, railsift_version())


def healthy_rows(
    recordings: Sequence[Recording],
    settings: Settings,
    progress: Progress,
    suspects: Sequence[Suspects] | None = None,
) -> Floats:
    """The rows of features that a learner is fitted to."""
    reach = (reach_m(settings), reach_m(settings))
    return collect_rows(healthy_track(recordings, settings, reach, progress, suspects), settings)


def healthy_track(
    recordings: Sequence[Recording],
    settings: Settings,
    reach_m: tuple[float, float],
    progress: Progress,
    suspects: Sequence[Suspects] | None = None,
) -> Iterator[tuple[DistanceSignal, Mask]]:
    """Each tile with its halo, and which of its samples are neither held out nor suspect."""
    if not settings.screen:
        suspects = [[] for _ in recordings]
    elif suspects is None:
        suspects = [suspects_m(recording, settings, progress) for recording in recordings]
    step_m = settings.step_m(recordings[0].quantity)
    behind, ahead = (round(metres / step_m) + 1 for metres in reach_m)
    for recording, skipped in zip(recordings, suspects, strict=True):
        followed = with_progress(recording, f"Describing {recording.name}", progress)
        run_start = None
        for tile in tile_run(followed, settings, (behind, ahead)):
            run_start = tile.start if run_start is None else run_start
            healthy = np.zeros(tile.signal.values.shape, bool)
            healthy[:, tile.core] = ~held_out(np.arange(tile.start, tile.stop), run_start, step_m)
            for channel, spans_m in enumerate(skipped):
                spans = np.round(spans_m / step_m).astype(int) - tile.signal.start
                for low, high in spans[(spans[:, 1] > 0) & (spans[:, 0] < len(tile.signal))]:
                    healthy[channel, max(low, 0) : high] = False
            yield tile.signal, healthy & tile.signal.valid
    progress(f"Fitting {settings.detector}", None)


def suspects_m(recording: Recording, settings: Settings, progress: Progress) -> Suspects:
    """Where `matched` finds a defect, which a learner must not call healthy."""
    screening = Settings(
        false_alarms_per_100km=_SUSPECTS_PER_100KM, min_speed_kmh=settings.min_speed_kmh
    )
    run_scan = scan_run(recording, screening, make_detector(screening), progress)
    events = merge_events(run_scan, build_model([run_scan]), direction=1)[0]
    arrangement, step_m = run_scan.scanner.arrangement, run_scan.scanner.step_m
    run_m = len(run_scan.span) * step_m
    assessed_m = 1000 * run_scan.rail_km / len(arrangement.rails)
    most_m = max(
        _MOST_SUSPECT_SHARE * run_m, min(_SHORT_RUN_SUSPECT_M, assessed_m - _LEAST_TRAINING_M)
    )
    spans = []
    for channel, behind in zip(arrangement.channels, arrangement.behind, strict=True):
        own = sorted((e for e in events if e.rail == channel.rail), key=lambda e: -e.peak)
        spans_m = np.array([(e.position_m, e.position_m + e.extent_m) for e in own]).reshape(-1, 2)
        spans_m += behind * step_m + np.array([-_CLEARANCE_M[0], _CLEARANCE_M[1]])
        # Real rail is full of small impacts; if they cover it, only the largest are skipped.
        spans.append(spans_m[np.cumsum(np.diff(spans_m)) < most_m])
    return spans
