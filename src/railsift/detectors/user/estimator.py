"""A scikit-learn or PyOD outlier estimator as a learner."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from operator import attrgetter
from typing import Any

import numpy as np

from railsift.core.arrays import Floats, Mask
from railsift.core.errors import RailsiftError
from railsift.core.settings import Settings
from railsift.core.settings.user_supplied import UserSupplied, final_step
from railsift.detectors.learned.detector import Learned
from railsift.detectors.learned.scaling import Scaling
from railsift.detectors.learned.windows import Windows
from railsift.detectors.user.calls import calling
from railsift.detectors.user.standardisation import STANDARD_PRIOR, Standardisation

_MOST_FITTED_ROWS = 20_000
"""Many estimators take time that grows with the square of their training rows."""
_BLOCKS, _SET_ASIDE_ONE_IN = 25, 5
_MOST_STANDARDISING_ROWS = 5000
_TRIAL_ROWS = 64
_FAR_DEVIATIONS = 20.0
_BATCH_M = 100.0
_ORIGIN = attrgetter("filename", "lineno")


class UserEstimator(Learned):
    """Fits a copy of the estimator to rows of features, and standardises its score."""

    tail_prior = STANDARD_PRIOR

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        assert isinstance(settings.detector, UserSupplied)
        self._given = settings.detector

    def _learn(self, rows: Floats) -> None:
        # A Pipeline brings its own preprocessing, which may need the features in their own units.
        is_pipeline = final_step(self._given.source) is not self._given.source
        self._scaling = Scaling.fit(rows, "none" if is_pipeline else "standard")
        # A row is its own nearest neighbour, so only rows that were not fitted score as new track
        # will. Overlapping windows are nearly copies, so whole blocks of them are set aside.
        is_aside = np.arange(len(rows)) * _BLOCKS // len(rows) % _SET_ASIDE_ONE_IN == 2
        with calling(self._given, "fit"), _warning_once_a_line():
            self.estimator = _clone_for_new_rows(self._given.source, self.settings.seed)
            self.estimator.fit(self._prepare(_thin(rows[~is_aside], _MOST_FITTED_ROWS)))
        unseen_rows = _thin(rows[is_aside], _MOST_STANDARDISING_ROWS)
        self._standardisation = Standardisation.fit(self._raw_scores(unseen_rows))
        self.default_law = self._standardisation.default_law

        trial = _thin(unseen_rows, _TRIAL_ROWS)
        far = trial + _FAR_DEVIATIONS * rows.std(axis=0, dtype=np.float64)
        usual_scores = self.score_rows(trial)
        if np.median(self.score_rows(far)) < np.quantile(usual_scores, 0.1):
            raise RailsiftError(
                f"{self._given} scores gross outliers as more normal than healthy track; give it a "
                "score_samples that is lower for outliers, as in scikit-learn."
            )
        beside_outliers = self.score_rows(np.vstack([trial, far]))[: len(trial)]
        self._depends_on_batch = not np.allclose(usual_scores, beside_outliers, atol=1e-4)
        if self._depends_on_batch:
            self.reach_m = (self.reach_m[0] + _BATCH_M, self.reach_m[1] + _BATCH_M)

    def score_rows(self, rows: Floats) -> Floats:
        return self._standardisation.apply(self._raw_scores(rows))

    def _score_windows(self, windows: Windows, rows: Floats, usable: Mask) -> Floats:
        # Some estimators, such as PyOD's ECOD, score each row against the others in the same call.
        # Their batches are fixed on the run's grid, so that the size of a tile changes no score.
        batch = np.zeros(len(rows), int)
        if self._depends_on_batch:
            starts = windows.tile.start + windows.first + windows.hop * np.arange(len(rows))
            batch = starts // windows.tile.samples(_BATCH_M)
        scores = np.full(len(rows), np.nan, np.float32)
        for number in np.unique(batch[usable]):
            chosen = usable & (batch == number)
            scores[chosen] = self.score_rows(rows[chosen])
        return scores

    def _raw_scores(self, rows: Floats) -> Floats:
        """The estimator's own scores, with the sign that makes an outlier's higher."""
        estimator, prepared = self.estimator, self._prepare(rows)
        with calling(self._given, "score"):
            if hasattr(final_step(estimator), "decision_scores_"):  # Only PyOD's have this.
                scores = np.asarray(estimator.decision_function(prepared), np.float64)
            elif hasattr(estimator, "score_samples"):
                scores = -np.asarray(estimator.score_samples(prepared), np.float64)
            else:
                scores = -np.asarray(estimator.decision_function(prepared), np.float64)
        if scores.size != len(rows) or np.isnan(scores).any():
            raise RailsiftError(
                f"{self._given} did not give one number for each window; check its parameters, "
                "or try other features."
            )
        return scores.ravel()

    def _prepare(self, rows: Floats) -> Floats:
        return np.ascontiguousarray(self._scaling.apply(rows), np.float64)


def _clone_for_new_rows(estimator: Any, seed: int) -> Any:
    """An unfitted copy that is seeded, and that can score rows which it was not fitted to."""
    from sklearn.base import clone

    copy = clone(estimator, safe=False)
    for path, value in getattr(copy, "get_params", dict)().items():
        name = path.rpartition("__")[2]
        if name == "novelty":
            copy.set_params(**{path: True})
        elif name == "random_state" and value is None:
            copy.set_params(**{path: seed})
    return copy


@contextmanager
def _warning_once_a_line() -> Iterator[None]:
    """Show only the first warning from each line of code.

    Several features are nearly collinear, so EllipticEnvelope warns in each of its trials. The
    figures in the text differ, which defeats Python's own filter for repeats.
    """
    with warnings.catch_warnings(record=True) as caught:
        yield
    for (file, line), (first, *_) in groupby(sorted(caught, key=_ORIGIN), _ORIGIN):
        warnings.warn_explicit(first.message, first.category, file, line)


def _thin(rows: Floats, most: int) -> Floats:
    """At most so many rows, spread evenly."""
    return rows.take(np.linspace(0, len(rows) - 1, min(most, len(rows)), dtype=int), axis=0)
