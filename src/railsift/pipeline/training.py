"""From recordings without labels to a model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from railsift.core.arguments import checked
from railsift.core.arrays import Floats, Mask
from railsift.core.distance_signal import DistanceSignal
from railsift.core.errors import RailsiftError
from railsift.core.progress import Progress, quietly, with_progress
from railsift.core.recording import Recording
from railsift.core.settings import Settings
from railsift.detectors import Detector, make_detector
from railsift.detectors.learned.windows import collect_rows, reach_m
from railsift.pipeline.calibration import calibrate, held_out
from railsift.pipeline.configuration import configure_settings
from railsift.pipeline.merge import merge_events
from railsift.pipeline.model import Model
from railsift.pipeline.provenance import railsift_version
from railsift.pipeline.run_scan import RunScan, scan_run
from railsift.preprocess.passes import tile_run

Suspects = list[Floats]
"""For each channel, spans of the leading axle's travel in metres."""

_SUSPECTS_PER_100KM = 5.0
"""The default false-alarm rate, whatever rate the model itself is for."""
_CLEARANCE_M = (2.5, 7.0)
"""The track skipped before a suspected defect, and after it, where the wheel still rings."""
# Screening skips at most half of a run. A few joints can cover more than half of a short one, so
# up to 100 m may always be skipped if 12 m remain, which hold about 80 windows.
_MOST_SUSPECT_SHARE = 0.5
_SHORT_RUN_SUSPECT_M = 100.0
_LEAST_TRAINING_M = 12.0


@checked
def train(
    recordings: Recording | Sequence[Recording],
    settings: Settings | None = None,
    *,
    progress: Progress = quietly,
    **changes: Any,
) -> Model:
    """Learn healthy track from runs that need no labels, and may hold defects of their own.

    Parameters
    ----------
    recordings : Recording or sequence of Recording
        Runs of one vehicle, all of force or all of acceleration.
    settings : Settings, optional
        The detector and its parameters. By default it is `matched`.
    progress : callable, optional
        Called with the name of a step and the share done, or None. It may raise to cancel.
    **changes
        Changes to the settings, such as `detector="ocsvm", features="space"`. The detector may be
        your own estimator or object, of which a copy is fitted, and the features a function.

    Returns
    -------
    Model
        The fitted detector, with a threshold for any false-alarm rate.

    Examples
    --------
    >>> import railsift
    >>> healthy = railsift.simulate(railsift.Scenario(km=0.5))
    >>> railsift.train(healthy, detector="lof", features="space").quantity
    'force'
    """
    runs = [recordings] if isinstance(recordings, Recording) else recordings
    return train_model(runs, configure_settings(settings, changes), progress)


def train_model(
    recordings: Sequence[Recording],
    settings: Settings,
    progress: Progress,
    suspects: Sequence[Suspects] | None = None,
) -> Model:
    """`suspects` holds `find_suspects` of each recording, so that learners can share it."""
    if len({recording.quantity for recording in recordings}) != 1:
        raise RailsiftError("Training needs at least one run, and all of force or of acceleration.")
    settings = settings.for_run(recordings[0])
    detector = fit_detector(recordings, settings, progress, suspects)
    return build_model([scan_run(run, settings, detector, progress) for run in recordings])


def fit_detector(
    recordings: Sequence[Recording],
    settings: Settings,
    progress: Progress,
    suspects: Sequence[Suspects] | None = None,
) -> Detector:
    detector = make_detector(settings)
    detector.check_settings(recordings[0].quantity)
    return detector.fit(HealthyTrack(recordings, settings, detector.reach_m, progress, suspects))


def build_model(run_scans: Sequence[RunScan]) -> Model:
    """The model of the detector that made these scans."""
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
    return collect_rows(HealthyTrack(recordings, settings, reach, progress, suspects), settings)


@dataclass(frozen=True)
class HealthyTrack:
    """The runs' tiles, each with a mask of the samples that are neither held out nor suspect."""

    recordings: Sequence[Recording]
    settings: Settings
    reach_m: tuple[float, float]
    progress: Progress
    suspects: Sequence[Suspects] | None = None

    @cached_property
    def _skipped(self) -> Sequence[Suspects]:
        if not self.settings.screen:
            return [[] for _ in self.recordings]
        return self.suspects or [
            find_suspects(recording, self.settings, self.progress) for recording in self.recordings
        ]

    def __iter__(self) -> Iterator[tuple[DistanceSignal, Mask]]:
        step_m = self.settings.step_m(self.recordings[0].quantity)
        behind, ahead = (round(metres / step_m) + 1 for metres in self.reach_m)
        for recording, skipped in zip(self.recordings, self._skipped, strict=True):
            followed = with_progress(recording, f"Describing {recording.name}", self.progress)
            run_start = None
            for tile in tile_run(followed, self.settings, (behind, ahead)):
                run_start = tile.start if run_start is None else run_start
                signal, core_index = tile.signal, np.arange(tile.start, tile.stop)
                healthy = np.zeros(signal.values.shape, bool)
                healthy[:, tile.core] = ~held_out(core_index, run_start, step_m)
                for channel, spans_m in enumerate(skipped):
                    spans = np.round(spans_m / step_m).astype(int) - signal.start
                    for low, high in spans[(spans[:, 1] > 0) & (spans[:, 0] < len(signal))]:
                        healthy[channel, max(low, 0) : high] = False
                yield signal, healthy & signal.valid
        self.progress(f"Fitting {self.settings.detector}", None)


def find_suspects(recording: Recording, settings: Settings, progress: Progress) -> Suspects:
    """Screen a run: find the defects with `matched`, so that no learner takes them as healthy."""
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
        on_rail = sorted((e for e in events if e.rail == channel.rail), key=lambda e: -e.peak)
        ends_m = [(event.position_m, event.position_m + event.extent_m) for event in on_rail]
        spans_m = np.array(ends_m).reshape(-1, 2)
        spans_m += behind * step_m + np.array([-_CLEARANCE_M[0], _CLEARANCE_M[1]])
        # Real rail is full of small impacts; if they cover it, only the largest are skipped.
        spans.append(spans_m[np.cumsum(np.diff(spans_m)) < most_m])
    return spans
