"""What all learners share: from a signal to rows of features, and from their scores back."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from railsift.core.arrays import Floats, Mask
from railsift.core.distance_signal import DistanceSignal
from railsift.core.errors import RailsiftError
from railsift.core.recording import Quantity
from railsift.core.settings import Settings
from railsift.detectors.contract import COARSE_STEP_MM, Detector, TrainingTrack
from railsift.detectors.learned.windows import (
    Windows,
    collect_rows,
    feature_names,
    reach_m,
    window_samples,
)

_FEWEST_ROWS = 50


class Learned(Detector):
    """Scores short windows by their features. A subclass defines `_learn` and `score_rows`."""

    setting_names: tuple[str, ...] = ("features", "windows", "screen")
    search_grid: Mapping[str, Sequence[Any]] = {"windows.length_m": (0.625, 1.25, 2.5)}
    locates_impacts = False

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.reach_m = (reach_m(settings), reach_m(settings))
        self.describe: Callable[[Windows, int], tuple[Floats, Mask]] = Windows.describe
        """A grid search replaces this with a cache, so that its candidates share their rows."""

    @classmethod
    def from_settings(cls, settings: Settings) -> Self:
        return cls(settings)

    def default_step_mm(self, quantity: Quantity) -> float:
        return COARSE_STEP_MM

    def check_settings(self, quantity: Quantity) -> None:
        feature_names(self.settings)
        window_samples(self.settings, self.settings.step_m(quantity))

    def fit(self, track: TrainingTrack) -> Self:
        return self.fit_rows(collect_rows(track, self.settings))

    def fit_rows(self, rows: Floats) -> Self:
        """Learn healthy track from its rows of features, in the order of the run."""
        if len(rows) < _FEWEST_ROWS:
            raise RailsiftError(
                f"Only {len(rows)} windows are usable for training, and a learner needs "
                f"{_FEWEST_ROWS}; give a longer run."
            )
        if not np.isfinite(rows).all():
            raise ValueError("a training row is not finite")
        self._learn(rows)
        return self

    def score(self, signal: DistanceSignal) -> Floats:
        windows = Windows.on(signal, self.settings)
        scores = np.empty(signal.values.shape, np.float32)
        for channel in range(len(scores)):
            rows, usable = self.describe(windows, channel)
            scores[channel] = windows.spread(np.where(usable, self.score_rows(rows), np.nan))
        return scores

    def score_rows(self, rows: Floats) -> Floats:
        """A score for each row of features, higher where it is less like the training rows."""
        raise NotImplementedError

    def _learn(self, rows: Floats) -> None:
        raise NotImplementedError
