"""What healthy track looks like to a detector, learnt from its scans without labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from railsift.core.arrays import Floats, Ints, Mask
from railsift.core.recording import KMH_PER_MPS
from railsift.detectors.tail_prior import DefaultLaw, Prior
from railsift.diagnosis.impacts.candidates import able_wheels
from railsift.pipeline.calibration.tail import Tail, estimate_tail, fit_tail
from railsift.pipeline.run_scan import RunScan

_BLOCK_M = 50.0
_HELD_OUT_ONE_IN = 4
"""A learner is kept from one block of track in four, on which its threshold is then set. Short
blocks spread that track over all of the run's speeds."""
_NEVER_HELD_OUT_M = 200.0
_FEWEST_JOINT_MAXIMA = 100
"""The combined score of several wheels gets a tail of its own from this many local maxima."""
_HUGE_OVER_HEALTHY = 2.0
"""A peak is huge at this multiple of what healthy track reaches once in 100 km."""

# The peaks of the median simulated vehicle. `_HUGE_OVER_HEALTHY` gives the margin for the others.
_DEFAULT_PEAKS = DefaultLaw(location=1.05, scale=0.16, shape=0.01, relative=True)
_JOINT_SCALE_SPREAD = 0.2
"""Combining wheels narrows the score's tail by an unknown amount, so its scale is left freer."""
_EXPONENTIAL = Prior(shape_spread=0.01)


@dataclass(frozen=True)
class Calibration:
    tails: dict[int, Tail]
    """For the score of one wheel, and for that of two or more on a rail where they were seen."""
    huge_peak: float
    """A score can saturate, so an impact above this peak is an event whatever the threshold."""
    speeds_kmh: tuple[float, float] | None

    def threshold(self, wheels: int, false_alarms_per_100km: float) -> float:
        """The score that healthy track passes at this rate, on a rail with so many wheels.

        If that number has no tail, the next lower one's is used, which raises no more false alarms.
        """
        known = max(count for count in self.tails if count <= max(wheels, 1))
        return self.tails[known].threshold(false_alarms_per_100km)


def held_out(index: Ints | Floats, first_index: int, step_m: float) -> Mask:
    """The track that a learner is not fitted to, spread evenly along the run.

    The run starts at `first_index`. Its first metres are never held out, so that even the shortest
    run leaves a learner something to fit.
    """
    in_turn = index // round(_BLOCK_M / step_m) % _HELD_OUT_ONE_IN == 0
    return np.asarray(in_turn & ((index - first_index) * step_m >= _NEVER_HELD_OUT_M))


def calibrate(run_scans: Sequence[RunScan], *, is_unseen: bool = False) -> Calibration:
    """Fit extreme-value tails to the local maxima of the runs' scores and peaks.

    `is_unseen` says that the detector was not fitted to any of this track, so all of it is used.
    """
    detector, step_m = run_scans[0].scanner.detector, run_scans[0].scanner.step_m
    most_channels = max(len(run_scan.recording.channels) for run_scan in run_scans)
    maxima, wheel_maxima, samples = [], [], np.zeros(most_channels + 1)

    def is_for_tail(index: Ints | Floats, run_scan: RunScan) -> Mask:
        """A learner scores its own training track too low, so the tail is fitted to the rest."""
        return held_out(index, run_scan.span.start, step_m) | (is_unseen or not detector.learns)

    for run_scan in run_scans:
        for tile_scan in run_scan.tile_scans:
            for rail in tile_scan.impacts.candidates:
                columns = [rail[field] for field in ("score", "peak", "speed_mps")]
                columns += [able_wheels(rail), is_for_tail(rail["index"], run_scan)]
                maxima.append(np.array(columns, np.float32))
            index, score = tile_scan.impacts.wheel_maxima.T
            wheel_maxima.append(np.array([score, is_for_tail(index, run_scan)], np.float32))
            by_wheels = tile_scan.coverage.samples_by_wheels
            samples[: len(by_wheels)] += by_wheels
    score, peak, speed, wheels, fitted = np.concatenate(maxima, axis=1)
    wheel_score, wheel_fitted = np.concatenate(wheel_maxima, axis=1)
    km = np.trim_zeros(samples, "b") * step_m / 1000

    prior, default = detector.tail_prior, detector.default_law
    wheel_km = float(km @ np.arange(len(km)))
    tails = {
        1: estimate_tail(
            wheel_score, km=wheel_km, prior=prior, default=default, fitted_on=wheel_fitted > 0
        )
    }
    joint_prior = replace(prior, scale_spread=_JOINT_SCALE_SPREAD)
    for count in range(2, len(km)):
        used = score[(wheels == count) & (fitted > 0)]
        # With fewer, the wider tail of one wheel stands in.
        if len(used) >= _FEWEST_JOINT_MAXIMA:
            used_km = float(km[count] * len(used) / np.sum(wheels == count))
            tails[count] = fit_tail(used, km=used_km, prior=joint_prior)
    peaks = estimate_tail(peak, km=km[1:].sum(), prior=_EXPONENTIAL, default=_DEFAULT_PEAKS)
    huge_peak = _HUGE_OVER_HEALTHY * peaks.threshold(1.0)
    speeds_kmh = None
    if not np.isnan(speed).all():
        low, high = KMH_PER_MPS * np.nanquantile(speed, [0.005, 0.995])
        speeds_kmh = (float(low), float(high))
    return Calibration(tails, huge_peak, speeds_kmh)
