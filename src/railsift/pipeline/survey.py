"""A whole recording, scanned tile by tile on every core."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from railsift.core.errors import RailsiftError
from railsift.core.kernels import map_on_cores
from railsift.core.profile import Flag
from railsift.core.progress import Progress, with_progress
from railsift.core.recording import Recording
from railsift.core.settings import Settings
from railsift.core.spool import Spool
from railsift.detectors.contract import Detector
from railsift.diagnosis.impacts.candidates import Candidates
from railsift.pipeline.provenance import Origin, origin_of
from railsift.pipeline.scan import Scanner, Sighting
from railsift.preprocess.arrangement import arrange
from railsift.preprocess.checks.cross_checks import CrossChecks
from railsift.preprocess.keeping import KeptProfile
from railsift.preprocess.passes import profile_of, tiles_of
from railsift.preprocess.sensors.inspector import Inspector


@dataclass(frozen=True)
class Survey:
    """It knows no threshold, so any false-alarm rate can be read from it."""

    recording: Recording
    scanner: Scanner
    inspector: Inspector
    checks: CrossChecks
    sightings: Sequence[Sighting]
    profile: KeptProfile

    @cached_property
    def origin(self) -> Origin:
        return origin_of(self.recording)

    @cached_property
    def span(self) -> range:
        """The run's grid samples."""
        return range(self.sightings[0].start, self.sightings[-1].stop)

    @cached_property
    def rail_km(self) -> float:
        """The length assessed, summed over the rails."""
        return sum(own.rail_samples for own in self.sightings) * self.scanner.step_m / 1000

    def candidates(self, rail: int) -> Candidates:
        return np.concatenate([sighting.candidates[rail] for sighting in self.sightings])


def survey(
    recording: Recording,
    settings: Settings,
    detector: Detector,
    progress: Progress,
    *,
    keep: bool = False,
    traced: bool = False,
) -> Survey:
    """With `keep`, the survey's `profile` does not have to read the run again."""
    read = partial(profile_of, recording, settings)
    arrangement = arrange(recording, settings.step_m(recording.quantity), read)
    scanner = Scanner(detector, settings, arrangement, recording.quantity, traced)
    inspector, profile = Inspector(recording, settings), KeptProfile(read)
    followed = with_progress(recording, f"Scanning {recording.name}", progress)
    checks = CrossChecks(recording, arrangement, scanner.step_m)
    blocks = profile_of(followed, settings, inspector, checks=checks)
    tiles = tiles_of(recording, settings, scanner.halo, profile.keeping(blocks) if keep else blocks)
    sightings = Spool(map_on_cores(scanner.scan, tiles))
    if not any(sighting.rail_samples for sighting in sightings):
        raise _nothing_assessed(recording, settings, sightings, scanner.step_m)
    return Survey(recording, scanner, inspector, checks, sightings, profile)


def _nothing_assessed(
    recording: Recording, settings: Settings, sightings: Sequence[Sighting], step_m: float
) -> RailsiftError:
    lengths = dict.fromkeys(Flag, 0)
    for sighting in sightings:
        for _, start, stop, cause in sighting.gaps:
            lengths[cause] += stop - start
    cause = max(lengths, key=lengths.__getitem__)
    run_m = (sightings[-1].stop - sightings[0].start) * step_m if sightings else 0.0
    if run_m < 1:
        why = "the train never moves forward; check --speed or --distance"
    elif cause == Flag.EDGE:
        why = f"at {run_m:.1f} m the run is too short; give a longer one"
    elif cause >= Flag.LOW_SPEED:
        why = f"the train stays under {settings.min_speed_kmh:g} km/h; check the unit of --speed"
    else:
        why = f"the main cause is '{cause.reason}'; check the channels and their units"
    return RailsiftError(f"No track in {recording.name} could be assessed: {why}.")
