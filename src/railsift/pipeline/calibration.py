"""What healthy track looks like to a detector, learnt from its scans without labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from railsift.core.arrays import Floats, Ints, Mask
from railsift.core.errors import RailsiftError
from railsift.core.recording import KMH_PER_MPS
from railsift.pipeline.candidates import able_wheels
from railsift.pipeline.survey import Survey
from railsift.pipeline.tail import Prior, Tail, fit_tail
from railsift.pipeline.usual_roughness import usual_levels_db

_BLOCK_M = 50.0
_HELD_OUT_ONE_IN = 4
_FEWEST_MAXIMA = 24
_FEWEST_JOINT_MAXIMA = 100
_HUGE_OVER_HEALTHY = 2.0

# Power over its mean has an exponential tail of scale one, a little wider as the mean is estimated
# and a little heavier from bursts of ringing. Knowing this steadies `matched` on a short run, or on
# one that is dense with defects. The shapes are those seen on simulated healthy track: the forest's
# score has a ceiling, while the SVM and LOF follow heavy-tailed features.
_PRIORS = {
    "matched": Prior(shape_spread=0.01, shape=0.04, scale=1.15, scale_spread=0.06),
    "peak": Prior(shape_spread=0.1),
    "ocsvm": Prior(shape_spread=0.08, shape=0.38),
    "iforest": Prior(shape_spread=0.1, shape=-0.3),
    "lof": Prior(shape_spread=0.08, shape=0.24),
}
_JOINT_SCALE_SPREAD = 0.2
_EXPONENTIAL = Prior(shape_spread=0.01)


@dataclass(frozen=True)
class Calibration:
    tails: dict[int, Tail]
    """For the score of one wheel, and for that of two or more on a rail where they were seen."""
    huge_peak: float
    """A score can saturate, so an impact above this peak is an event whatever the threshold."""
    speeds_kmh: tuple[float, float] | None
    usual_levels_db: dict[str, Floats]
    """By channel name; empty unless the detector looks for corrugation."""

    def threshold(self, wheels: int, false_alarms_per_100km: float) -> float:
        """Fewer wheels give a wider tail, so theirs is a safe stand-in."""
        known = max(count for count in self.tails if count <= max(wheels, 1))
        return self.tails[known].threshold(false_alarms_per_100km)

    def usual_for(self, channel: str) -> Floats:
        """A channel that the model has not met is held against the loudest that it has."""
        tables = self.usual_levels_db
        return tables[channel] if channel in tables else np.fmax.reduce(list(tables.values()))


def held_out(index: Ints | Floats, step_m: float) -> Mask:
    """The track that a learner is not fitted to, spread evenly along the run."""
    return np.asarray(index // round(_BLOCK_M / step_m) % _HELD_OUT_ONE_IN == 0)


def calibrate(surveys: Sequence[Survey]) -> Calibration:
    settings, step_m = surveys[0].scanner.settings, surveys[0].scanner.step_m
    most_channels = max(len(done.recording.channels) for done in surveys)
    maxima, wheel_maxima, samples = [], [], np.zeros(most_channels + 1)
    for sighting in (sighting for done in surveys for sighting in done.sightings):
        for rail in sighting.candidates:
            columns = [rail[field] for field in ("index", "score", "peak", "speed_mps")]
            maxima.append(np.array([*columns, able_wheels(rail)], np.float32))
        wheel_maxima.append(sighting.wheel_maxima)
        samples[: len(sighting.samples_by_wheels)] += sighting.samples_by_wheels
    index, score, peak, speed, wheels = np.concatenate(maxima, axis=1)
    km = np.trim_zeros(samples, "b") * step_m / 1000

    def tail(
        index: Ints | Floats, values: Floats, km: float, fewest: int, prior: Prior
    ) -> Tail | None:
        used = values[held_out(index, step_m)] if settings.learns else values
        if len(used) < fewest:
            return None
        return fit_tail(used, km=float(km * len(used) / len(values)), prior=prior)

    prior = _PRIORS[settings.detector]
    single = np.concatenate(wheel_maxima)
    wheel_km = float(km @ np.arange(len(km)))
    one_wheel = tail(single[:, 0], single[:, 1], wheel_km, _FEWEST_MAXIMA, prior)
    if one_wheel is None:
        raise _too_short(surveys, km[1:].sum() * 1000, learns=settings.learns)
    tails = {1: one_wheel}
    for count in range(2, len(km)):
        own = wheels == count
        if joint := tail(
            index[own],
            score[own],
            km[count],
            _FEWEST_JOINT_MAXIMA,
            replace(prior, scale_spread=_JOINT_SCALE_SPREAD),
        ):
            tails[count] = joint
    peaks = fit_tail(peak, km=km[1:].sum(), prior=_EXPONENTIAL)
    huge_peak = _HUGE_OVER_HEALTHY * peaks.threshold(1.0)
    speeds_kmh = None
    if not np.isnan(speed).all():
        low, high = KMH_PER_MPS * np.nanquantile(speed, [0.005, 0.995])
        speeds_kmh = (float(low), float(high))
    return Calibration(tails, huge_peak, speeds_kmh, _usual_levels_db(surveys))


def _too_short(surveys: Sequence[Survey], assessed_m: float, *, learns: bool) -> RailsiftError:
    name = ", ".join(done.recording.name for done in surveys)
    needed_m = 200 * (_HELD_OUT_ONE_IN if learns else 1)
    return RailsiftError(
        f"Only {assessed_m:,.0f} m of rail in {name} could be assessed, and setting a threshold "
        f"needs about {needed_m} m; give a longer run, or pass a --model trained on one."
    )


def _usual_levels_db(surveys: Sequence[Survey]) -> dict[str, Floats]:
    """A channel at a time, since all of a long run's levels together are large."""
    tables = {}
    for name in dict.fromkeys(c.name for done in surveys for c in done.recording.channels):
        pieces = [
            (sighting.band_levels_db[row].copy(), sighting.cell_speeds_mps)
            for done in surveys
            for row, channel in enumerate(done.recording.channels)
            if channel.name == name
            for sighting in done.sightings
            if sighting.band_levels_db is not None
        ]
        if pieces:
            tables[name] = usual_levels_db(*map(np.concatenate, zip(*pieces, strict=True)))
    return tables
