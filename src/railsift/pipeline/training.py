"""From recordings without labels to a model."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from railsift.core.arrays import Floats
from railsift.core.errors import RailsiftError
from railsift.core.kernels import map_on_cores
from railsift.core.progress import Progress, quietly, with_progress
from railsift.core.recording import Recording
from railsift.core.settings import Settings
from railsift.detectors.contract import Detector
from railsift.detectors.learned import Learned, feature_names, reach_m, training_rows
from railsift.pipeline.calibration import calibrate, held_out
from railsift.pipeline.merge import merged
from railsift.pipeline.model import Model, unfitted_detector
from railsift.pipeline.provenance import railsift_version
from railsift.pipeline.survey import Survey, survey
from railsift.preprocess.passes import tiles_of
from railsift.preprocess.tiles import Tile

Suspects = list[Floats]
"""For each channel, spans of the leading axle's travel in metres."""

_MOST_ROWS = 1_000_000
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
    return trained(runs, (settings or Settings()).changed(changes), progress)


def trained(
    recordings: Sequence[Recording],
    settings: Settings,
    progress: Progress,
    suspects: Sequence[Suspects] | None = None,
) -> Model:
    """`suspects` has `suspects_m` of each recording, where several learners share one screening."""
    if len({recording.quantity for recording in recordings}) != 1:
        raise RailsiftError("Training needs at least one run, and all of force or of acceleration.")
    detector = fitted_detector(recordings, settings, progress, suspects)
    return calibrated([survey(own, settings, detector, progress) for own in recordings])


def fitted_detector(
    recordings: Sequence[Recording],
    settings: Settings,
    progress: Progress,
    suspects: Sequence[Suspects] | None = None,
) -> Detector:
    if not settings.learns:
        return unfitted_detector(settings)
    rows = healthy_rows(recordings, settings, progress, suspects)
    progress(f"Fitting {settings.detector}", None)
    return Learned.fit(rows, settings)


def calibrated(surveys: Sequence[Survey]) -> Model:
    """The model of the detector that made these surveys."""
    scanner, origins = surveys[0].scanner, tuple(done.origin for done in surveys)
    fitted = scanner.settings, scanner.quantity, scanner.detector
    return Model(*fitted, calibrate(surveys), origins, railsift_version())


def healthy_rows(
    recordings: Sequence[Recording],
    settings: Settings,
    progress: Progress,
    suspects: Sequence[Suspects] | None = None,
) -> Floats:
    """The rows of features that a learner is fitted to."""
    feature_names(settings)  # Refuses an unknown feature before the screening.
    if not settings.screen:
        suspects = [[] for _ in recordings]
    elif suspects is None:
        suspects = [suspects_m(recording, settings, progress) for recording in recordings]
    step_m = settings.step_m(recordings[0].quantity)
    reach = round(reach_m(settings) / step_m) + 1
    kept: list[Floats] = []
    stride, seen = 1, 0
    for recording, skipped in zip(recordings, suspects, strict=True):
        followed = with_progress(recording, f"Describing {recording.name}", progress)
        tiles = tiles_of(followed, settings, (reach, reach))
        if (first := next(tiles, None)) is None:
            continue

        def rows_of(tile: Tile, skipped: Suspects = skipped, start: int = first.start) -> Floats:
            index = np.arange(tile.start, tile.stop)
            wanted = np.zeros(tile.profile.values.shape, bool)
            wanted[:, tile.core] = ~held_out(index, start, step_m)
            for channel, spans_m in enumerate(skipped):
                spans = np.round(spans_m / step_m).astype(int) - tile.profile.start
                for low, high in spans[(spans[:, 1] > 0) & (spans[:, 0] < len(tile.profile))]:
                    wanted[channel, max(low, 0) : high] = False
            return training_rows(tile.profile, settings, wanted)

        for rows in map_on_cores(rows_of, chain([first], tiles)):
            kept.append(rows[-seen % stride :: stride].copy(order="K"))
            seen += len(rows)
            if seen > _MOST_ROWS * stride:  # Halve evenly, so that memory stays flat.
                kept, stride = [np.concatenate(kept)[::2].copy(order="K")], 2 * stride
    return np.concatenate(kept or [np.empty((0, 0))])


def suspects_m(recording: Recording, settings: Settings, progress: Progress) -> Suspects:
    """Where `matched` finds a defect, which a learner must not call healthy."""
    screening = Settings(
        false_alarms_per_100km=_SUSPECTS_PER_100KM, min_speed_kmh=settings.min_speed_kmh
    )
    done = survey(recording, screening, unfitted_detector(screening), progress)
    events = merged(done, calibrated([done]), direction=1)[0]
    arrangement, step_m = done.scanner.arrangement, done.scanner.step_m
    run_m = len(done.span) * step_m
    assessed_m = 1000 * done.rail_km / len(arrangement.rails)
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
