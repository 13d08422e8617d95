"""What all learners share: from a signal to rows of features, and from their scores back."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from railsift.core.arrays import Floats, Mask
from railsift.core.distance_signal import DistanceSignal
from railsift.core.errors import RailsiftError
from railsift.core.extras import require
from railsift.core.recording import Quantity
from railsift.core.settings import Settings
from railsift.detectors.contract import COARSE_STEP_MM, Detector, Explainer, TrainingTrack
from railsift.detectors.learned.attribution import BACKGROUND_ROWS, compute_shap_values
from railsift.detectors.learned.windows import (
    Windows,
    collect_rows,
    feature_names,
    reach_m,
    reads_window_setting,
    window_samples,
)

_FEWEST_ROWS = 50
"""About 7 m of track with the default windows."""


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

    def reads(self, path: str) -> bool:
        group, _, name = path.partition(".")
        if group == "windows" and name:
            return reads_window_setting(self.settings, name)
        return super().reads(path)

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
            scores[channel] = windows.spread(self._score_windows(windows, rows, usable))
        return scores

    def score_rows(self, rows: Floats) -> Floats:
        """A score for each row of features, higher where it is less like the training rows."""
        raise NotImplementedError

    def make_explainer(self, track: TrainingTrack) -> Explainer:
        require("study", "shap")
        rows = collect_rows(track, self.settings)
        background = rows[np.linspace(0, len(rows) - 1, BACKGROUND_ROWS + 2).astype(int)[1:-1]]

        def explain(signal: DistanceSignal, channel: int, index: int) -> tuple[float, pd.DataFrame]:
            windows = Windows.on(signal, self.settings)
            window = (index - windows.centres.start + windows.hop // 2) // windows.hop
            row, seed = windows.describe(channel)[0][window], self.settings.seed
            base, shares = compute_shap_values(self.score_rows, background, row, seed=seed)
            columns = {"value": row, "usual": np.median(background, axis=0), "shap": shares}
            parts = pd.DataFrame({"part": feature_names(self.settings), **columns})
            return base, parts.sort_values("shap", ascending=False, ignore_index=True)

        return explain

    def _score_windows(self, windows: Windows, rows: Floats, usable: Mask) -> Floats:
        """Scoring the zeros of the unusable rows costs less than picking out the others."""
        return np.where(usable, self.score_rows(rows), np.nan)

    def _learn(self, rows: Floats) -> None:
        raise NotImplementedError
