"""An object of the user's own as a detector, with the hard parts of the contract done for it."""

from copy import deepcopy
from dataclasses import replace
from typing import Self

import numpy as np
from scipy.ndimage import distance_transform_edt, maximum_filter1d

from railsift.core.arrays import Floats
from railsift.core.distance_signal import DistanceSignal
from railsift.core.errors import RailsiftError
from railsift.core.recording import Quantity
from railsift.core.settings import Settings
from railsift.core.settings.user_supplied import UserSupplied
from railsift.detectors.contract import Detector, TrainingTrack
from railsift.detectors.user.calls import calling
from railsift.detectors.user.standardisation import STANDARD_PRIOR, Standardisation

_STANDARDISING_SAMPLES = 200_000
"""Enough for a 99th percentile. Scoring stops there, and does not go on through all the runs."""


class UserDetector(Detector):
    """Fits a copy of the object, hides masked samples from it, and standardises its score.

    An object that declares a `default_law` knows the scale of its score, which is then left alone.
    """

    setting_names = ("screen",)

    def __init__(self, given: UserSupplied) -> None:
        self._name, self.source = given, given.source
        behind_m, ahead_m = np.broadcast_to(getattr(self.source, "reach_m", Detector.reach_m), 2)
        self._source_reach_m = float(max(behind_m, ahead_m))
        # A masked sample within reach takes the value of a valid one, which can be as far again.
        self.reach_m = (2 * float(behind_m), 2 * float(ahead_m))
        self.side_lobe_m = getattr(self.source, "side_lobe_m", Detector.side_lobe_m)
        self.locates_impacts = getattr(self.source, "locates_impacts", False)
        self._standardisation: Standardisation | None = None

    @classmethod
    def from_settings(cls, settings: Settings) -> Self:
        assert isinstance(settings.detector, UserSupplied)
        return cls(settings.detector)

    @property
    def learns(self) -> bool:
        return bool(getattr(self.source, "learns", hasattr(self.source, "fit")))

    def default_step_mm(self, quantity: Quantity) -> float:
        return float(getattr(self.source, "default_step_mm", super().default_step_mm)(quantity))

    def fit(self, track: TrainingTrack) -> Self:
        with calling(self._name, "fit"):
            self.source = deepcopy(self.source)
            if self.learns:
                self.source.fit(track)
        self.default_law = getattr(self.source, "default_law", Detector.default_law)
        self.tail_prior = getattr(self.source, "tail_prior", Detector.tail_prior)
        if self.default_law is Detector.default_law:
            self._standardisation = Standardisation.fit(self._score_healthy_track(track))
            self.default_law, self.tail_prior = self._standardisation.default_law, STANDARD_PRIOR
        return self

    def score(self, signal: DistanceSignal) -> Floats:
        scores = self._raw_scores(signal)
        return self._standardisation.apply(scores) if self._standardisation else scores.astype("f4")

    def _score_healthy_track(self, track: TrainingTrack) -> Floats:
        scores = np.empty(0)
        for signal, healthy in track:
            tile_scores = self._raw_scores(signal)[healthy]
            scores = np.append(scores, tile_scores[~np.isnan(tile_scores)])
            if len(scores) >= _STANDARDISING_SAMPLES:
                break
        if len(scores) == 0:
            raise RailsiftError(f"{self._name} scored none of the track; give a longer run.")
        return scores[:_STANDARDISING_SAMPLES]

    def _raw_scores(self, signal: DistanceSignal) -> Floats:
        # A masked value means nothing, and a step to it would score as a defect.
        values, masked = signal.values.copy(), ~signal.valid
        for row, is_masked in zip(values, masked, strict=True):
            if is_masked.any() and not is_masked.all():
                row[:] = row[distance_transform_edt(is_masked, return_indices=True)[1][0]]
        with calling(self._name, "score a signal shaped (channels, samples)"):
            score = getattr(self.source, "score", self.source)
            scores = np.array(score(replace(signal, values=values)), np.float64, ndmin=2)
        if scores.shape != values.shape:
            raise RailsiftError(
                f"{self._name} gave scores shaped {scores.shape} for a signal shaped "
                f"{values.shape}; make it return one for each sample of each channel."
            )
        width = 2 * signal.samples(self._source_reach_m) + 1
        near_a_gap = maximum_filter1d(masked, width, mode="constant", cval=True)
        if np.isnan(scores[~near_a_gap]).any():
            raise RailsiftError(
                f"{self._name} gave NaN more than its reach of {self._source_reach_m:g} m from any "
                "gap; make it return a number there, or give it a longer reach_m."
            )
        return np.where(masked, np.nan, scores)
