"""The paper's three learners as detectors: one-class SVM, isolation forest and LOF.

Their priors are the tails seen on simulated healthy track. Their default laws were set on varied
simulated vehicles, force and acceleration, trained on 40 m to 1.2 km: each gives a threshold that
4 km of other healthy track typically stays below.
"""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from railsift.core.arrays import Floats
from railsift.detectors.learned.detector import Learned
from railsift.detectors.learned.forest import Forest
from railsift.detectors.learned.lof import Lof
from railsift.detectors.learned.scaling import Scaling
from railsift.detectors.learned.svm import Svm
from railsift.detectors.learned.training_range import TrainingRange
from railsift.detectors.learned.windows import feature_names
from railsift.detectors.tail_prior import DefaultLaw, Prior


class PaperLearner(Learned):
    """A scaling of the features, then a learner. Both are dataclasses of plain arrays."""

    learner_type: type[Svm | Forest | Lof]
    scaling: Scaling
    learner: Svm | Forest | Lof

    def score_rows(self, rows: Floats) -> Floats:
        return self.learner.score(self.scaling.apply(rows))

    def arrays(self) -> dict[str, NDArray[Any]]:
        return _arrays_of(self.scaling) | _arrays_of(self.learner)

    def load(self, arrays: Mapping[str, NDArray[Any]]) -> Self:
        features = len(feature_names(self.settings))
        self.learner = self.learner_type.from_arrays(arrays, features)
        self.scaling = Scaling.from_arrays(arrays, features)
        return self


class SvmDetector(PaperLearner):
    learner_type = Svm
    setting_names = (*Learned.setting_names, "ocsvm")
    search_grid: Mapping[str, Sequence[Any]] = {
        **Learned.search_grid,
        "ocsvm.gamma": (0.003, 0.01, 0.03),
        "ocsvm.scaling": ("robust", "standard"),
    }
    # The score follows the features, whose tails are heavy.
    tail_prior = Prior(shape_spread=0.08, shape=0.38)
    default_law = DefaultLaw(location=0.0, scale=0.12, shape=0.38)

    def _learn(self, rows: Floats) -> None:
        self.scaling = Scaling.fit(rows, self.settings.ocsvm.scaling)
        self.learner = Svm.fit(self.scaling.apply(rows), self.settings.ocsvm)


class LofDetector(PaperLearner):
    learner_type = Lof
    setting_names = (*Learned.setting_names, "lof")
    search_grid: Mapping[str, Sequence[Any]] = {
        **Learned.search_grid,
        "lof.neighbours": (100, 200, 400),
        "lof.scaling": ("robust", "standard"),
    }
    # The score follows the features, whose tails are heavy.
    tail_prior = Prior(shape_spread=0.08, shape=0.24)
    default_law = DefaultLaw(location=0.35, scale=0.19, shape=0.01)

    def _learn(self, rows: Floats) -> None:
        self.scaling = Scaling.fit(rows, self.settings.lof.scaling)
        self.learner = Lof.fit(self.scaling.apply(rows), self.settings.lof)


class ForestDetector(PaperLearner):
    """The forest's own score has a ceiling, so a term for the training range is added to it."""

    learner_type = Forest
    setting_names = (*Learned.setting_names, "iforest")
    search_grid: Mapping[str, Sequence[Any]] = {
        **Learned.search_grid,
        "iforest.samples": (1024, 4096, 16_384),
    }
    # The score measures how rare a window is, so its tail has about the same scale on any vehicle.
    # With the scale left free, the fit takes that tail for defects.
    tail_prior = Prior(shape_spread=0.02, shape=-0.03, scale=0.3, scale_spread=0.08)
    # New track often leaves the range of a forest trained on under 15 km, so this law fades slowly.
    default_law = DefaultLaw(location=1.2, scale=0.5, shape=-0.02, enough_maxima=600)
    training_range: TrainingRange | None = None
    """None for the plain forest, whose `range_weight` is zero."""

    def _learn(self, rows: Floats) -> None:
        options = self.settings.iforest
        self.scaling = Scaling.fit(rows, options.scaling)
        self.learner = Forest.fit(self.scaling.apply(rows), options, self.settings.seed)
        if options.range_weight:
            extremes = np.stack([rows.min(axis=0), rows.max(axis=0)])
            self.training_range = TrainingRange.fit(self.scaling.apply(extremes))

    def score_rows(self, rows: Floats) -> Floats:
        scaled = self.scaling.apply(rows)
        scores = self.learner.score(scaled)
        if self.training_range:
            scores += self.settings.iforest.range_weight * self.training_range.score(scaled)
        return scores

    def arrays(self) -> dict[str, NDArray[Any]]:
        return super().arrays() | (_arrays_of(self.training_range) if self.training_range else {})

    def load(self, arrays: Mapping[str, NDArray[Any]]) -> Self:
        if self.settings.iforest.range_weight:
            features = len(feature_names(self.settings))
            self.training_range = TrainingRange.from_arrays(arrays, features)
        return super().load(arrays)


def _arrays_of(part: Any) -> dict[str, NDArray[Any]]:
    return {field.name: getattr(part, field.name) for field in fields(part)}
