"""A whole recording, scanned tile by tile on every core."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from railsift.core.distance_signal import Flag
from railsift.core.errors import RailsiftError
from railsift.core.kernels import map_on_cores
from railsift.core.progress import Progress, with_progress
from railsift.core.recording import Recording
from railsift.core.remedies import option
from railsift.core.settings import Settings
from railsift.core.spool import Spool
from railsift.detectors.contract import Detector
from railsift.diagnosis.impacts.candidates import Candidates
from railsift.pipeline.provenance import Origin, identify_origin
from railsift.pipeline.scan import Scanner, TileScan
from railsift.preprocess.arrangement import arrange
from railsift.preprocess.checks.cross_checks import CrossChecks
from railsift.preprocess.keeping import KeptSignal
from railsift.preprocess.passes import resample_run, tile_run
from railsift.preprocess.sensors.inspector import Inspector


@dataclass(frozen=True)
class RunScan:
    """All that one pass over a run saw. It knows no threshold, so any false-alarm rate can be
    read from it."""

    recording: Recording
    scanner: Scanner
    inspector: Inspector
    checks: CrossChecks
    tile_scans: Sequence[TileScan]
    signal: KeptSignal

    @cached_property
    def origin(self) -> Origin:
        return identify_origin(self.recording)

    @cached_property
    def span(self) -> range:
        """The run's grid samples."""
        return range(self.tile_scans[0].start, self.tile_scans[-1].stop)

    @cached_property
    def rail_km(self) -> float:
        """The length assessed, summed over the rails."""
        samples = sum(scan.coverage.rail_samples for scan in self.tile_scans)
        return samples * self.scanner.step_m / 1000

    def candidates(self, rail: int) -> Candidates:
        return np.concatenate([scan.impacts.candidates[rail] for scan in self.tile_scans])


def scan_run(
    recording: Recording,
    settings: Settings,
    detector: Detector,
    progress: Progress,
    *,
    keep: bool = False,
    traced: bool = False,
) -> RunScan:
    """Read, check, resample and scan a run. With `keep`, its resampled signal is stored too, so
    that showing it needs no second reading. `traced` adds what a line needs to compare runs."""
    read = partial(resample_run, recording, settings)
    arrangement = arrange(recording, settings.step_m(recording.quantity), read)
    scanner = Scanner(detector, settings, arrangement, recording.quantity, traced)
    inspector, signal = Inspector(recording, settings), KeptSignal(read)
    followed = with_progress(recording, f"Scanning {recording.name}", progress)
    checks = CrossChecks(recording, arrangement, scanner.step_m)
    blocks = resample_run(followed, settings, inspector, checks=checks)
    tiles = tile_run(recording, settings, scanner.halo, signal.keeping(blocks) if keep else blocks)
    tile_scans = Spool(map_on_cores(scanner.scan, tiles))
    if not any(tile_scan.coverage.rail_samples for tile_scan in tile_scans):
        raise _nothing_assessed(recording, settings, tile_scans, scanner.step_m)
    return RunScan(recording, scanner, inspector, checks, tile_scans, signal)


def _nothing_assessed(
    recording: Recording, settings: Settings, tile_scans: Sequence[TileScan], step_m: float
) -> RailsiftError:
    lengths = dict.fromkeys(Flag, 0)
    for tile_scan in tile_scans:
        for _, start, stop, cause in tile_scan.coverage.gaps:
            lengths[cause] += stop - start
    cause = max(lengths, key=lengths.__getitem__)
    run_m = (tile_scans[-1].stop - tile_scans[0].start) * step_m if tile_scans else 0.0
    if run_m < 1:
        why = f"the train never moves forward; check {option('speed')} or {option('distance')}"
    elif cause == Flag.EDGE:
        why = f"at {run_m:.1f} m the run is too short; give a longer one"
    elif cause >= Flag.LOW_SPEED:
        why = (
            f"the train stays under {settings.min_speed_kmh:g} km/h; "
            f"check the unit of {option('speed')}"
        )
    else:
        why = f"the main cause is '{cause.reason}'; check the channels and their units"
    return RailsiftError(f"No track in {recording.name} could be assessed: {why}.")
