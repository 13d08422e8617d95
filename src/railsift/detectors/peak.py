"""The plainest detector: how far the signal strays from its local mean."""

import numpy as np

from railsift.core.arrays import Floats
from railsift.core.distance_signal import DistanceSignal
from railsift.detectors.contract import Detector
from railsift.detectors.tail_prior import DefaultLaw, Prior
from railsift.dsp.bandpass import high_pass, high_pass_reach_m

_LOW_PER_M = 0.05
"""Wavelengths above 20 m count as the local mean: the static load, and its shift in curves."""


class Peak(Detector):
    reach_m = (high_pass_reach_m(_LOW_PER_M), high_pass_reach_m(_LOW_PER_M))
    # Both laws were set on simulated healthy track, from varied vehicles.
    tail_prior = Prior(shape_spread=0.1)
    default_law = DefaultLaw(location=1.1, scale=0.28, shape=0.01, relative=True)

    def score(self, signal: DistanceSignal) -> Floats:
        dynamic = [
            high_pass(channel, start=signal.start, step_m=signal.step_m, low_per_m=_LOW_PER_M)
            for channel in np.where(signal.valid, signal.values, np.float32(np.nan))
        ]
        return np.abs(dynamic)
