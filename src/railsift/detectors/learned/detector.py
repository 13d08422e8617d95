"""A scaling and a learner, fitted to rows of features and applied to tiles."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from railsift.core.arrays import Floats, Mask
from railsift.core.distance_signal import DistanceSignal
from railsift.core.errors import RailsiftError
from railsift.core.settings import Settings
from railsift.detectors.contract import Response
from railsift.detectors.learned.forest import Forest
from railsift.detectors.learned.lof import Lof
from railsift.detectors.learned.scaling import Scaling
from railsift.detectors.learned.stored import Arrays
from railsift.detectors.learned.svm import Svm
from railsift.detectors.learned.training_range import TrainingRange
from railsift.detectors.learned.windows import Windows, feature_names, reach_m

Learner = Svm | Forest | Lof

_LEARNERS: dict[str, type[Learner]] = {"ocsvm": Svm, "iforest": Forest, "lof": Lof}
_FEWEST_ROWS = 50


def fitted_parts(rows: Floats, settings: Settings) -> tuple[Scaling, Learner]:
    kind, options = _LEARNERS[settings.detector], getattr(settings, settings.detector)
    scaling = Scaling.fit(rows, options.scaling)
    scaled = scaling.apply(rows)
    if kind is Forest:
        return scaling, Forest.fit(scaled, options, settings.seed)
    return scaling, kind.fit(scaled, options)


def _uses_range(settings: Settings) -> bool:
    return settings.detector == "iforest" and settings.iforest.range_weight > 0


@dataclass(frozen=True)
class Learned:
    settings: Settings
    scaling: Scaling
    learner: Learner
    training_range: TrainingRange | None = None
    """For the forest only, since the other learners' scores have no ceiling."""
    describe: Callable[[Windows, int], tuple[Floats, Mask]] | None = None
    """Stands in for `Windows.describe`, where several learners share their rows."""

    @classmethod
    def fit(cls, rows: Floats, settings: Settings) -> "Learned":
        """Learn healthy track from its rows of features, in the order of the run."""
        if len(rows) < _FEWEST_ROWS:
            raise RailsiftError(
                f"Only {len(rows)} windows are usable for training, and a learner needs "
                f"{_FEWEST_ROWS}; give a longer run."
            )
        if not np.isfinite(rows).all():
            raise ValueError("a training row is not finite")
        scaling, learner = fitted_parts(rows, settings)
        if not _uses_range(settings):
            return cls(settings, scaling, learner)
        extremes = scaling.apply(np.stack([rows.min(axis=0), rows.max(axis=0)]))
        return cls(settings, scaling, learner, TrainingRange.fit(extremes))

    @classmethod
    def from_arrays(cls, arrays: Arrays, settings: Settings) -> "Learned":
        """The inverse of `arrays`. Raises ValueError if they are damaged."""
        features = len(feature_names(settings))
        learner = _LEARNERS[settings.detector].from_arrays(arrays, features)
        scaling = Scaling.from_arrays(arrays, features)
        if not _uses_range(settings):
            return cls(settings, scaling, learner)
        return cls(settings, scaling, learner, TrainingRange.from_arrays(arrays, features))

    def arrays(self) -> dict[str, NDArray[Any]]:
        """All that was fitted, as plain numeric arrays."""
        parts = filter(None, (self.scaling, self.learner, self.training_range))
        return {field.name: getattr(part, field.name) for part in parts for field in fields(part)}

    def score_rows(self, rows: Floats) -> Floats:
        scaled = self.scaling.apply(rows)
        scores = self.learner.score(scaled)
        if self.training_range:
            scores += self.settings.iforest.range_weight * self.training_range.score(scaled)
        return scores

    @property
    def reach_m(self) -> tuple[float, float]:
        return reach_m(self.settings), reach_m(self.settings)

    def respond(self, tile: DistanceSignal) -> Response:
        windows = Windows.on(tile, self.settings)
        scores = np.empty(tile.values.shape, np.float32)
        for channel in range(len(scores)):
            rows, usable = (self.describe or Windows.describe)(windows, channel)
            scores[channel] = windows.spread(np.where(usable, self.score_rows(rows), np.nan))
        return Response(scores)
