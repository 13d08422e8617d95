"""The feature extractor and the three learners as scikit-learn estimators.

They keep scikit-learn's conventions, so here alone a higher score is more normal.
"""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, OutlierMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from railsift.core.arrays import Floats, Ints
from railsift.core.distance_signal import DistanceSignal
from railsift.core.errors import RailsiftError
from railsift.core.recording import Recording
from railsift.core.settings import Settings
from railsift.detectors.learned import feature_names, reach_m
from railsift.detectors.learned.forest import Forest
from railsift.detectors.learned.lof import Lof
from railsift.detectors.learned.scaling import Scaling
from railsift.detectors.learned.svm import Svm
from railsift.detectors.learned.windows import Windows, window_samples
from railsift.preprocess.passes import tile_run

_DEFAULTS = Settings(detector="ocsvm")
_STEP_MM = 1000 * _DEFAULTS.step_m("force")
_CONTAMINATION = 0.001


def segments(
    recording: Recording,
    *,
    channel: int = 0,
    length_m: float = 15.0,
    hop_m: float = 0.5,
    step_mm: float = _STEP_MM,
) -> tuple[Floats, Floats]:
    """Overlapping pieces of one channel as rows, and the leading axle's position at each middle.

    Pieces with a masked sample are left out. All are held in memory.
    """
    settings = _DEFAULTS.changed({"step_mm": step_mm})
    step_m = settings.step_m(recording.quantity)
    half, hop = round(length_m / step_m / 2), round(hop_m / step_m)
    if min(half, hop) < 1 or not 0 <= channel < len(recording.channels):
        raise RailsiftError(
            "Segments need a channel of the run, and a length and hop above a step."
        )
    rows, middles = [], []
    for tile in tile_run(recording, settings, (half, half)):
        own = slice(-tile.start % hop, tile.stop - tile.start, hop)
        whole = sliding_window_view(tile.signal.valid[channel], 2 * half)[own].all(axis=1)
        rows.append(sliding_window_view(tile.signal.values[channel], 2 * half)[own][whole])
        middles.append(np.arange(tile.start, tile.stop)[own][whole])
    return np.concatenate(rows), recording.direction * step_m * np.concatenate(middles)


class WindowFeatures(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """From rows of signal on the distance grid to the features of the window in each middle.

    The rest of a row feeds the filters, and is mirrored where they need more.
    """

    def __init__(
        self,
        features: str = _DEFAULTS.features,
        *,
        length_m: float = _DEFAULTS.windows.length_m,
        detrend: bool = _DEFAULTS.windows.detrend,
        keep: tuple[str, ...] = (),
        drop: tuple[str, ...] = (),
        step_mm: float = _STEP_MM,
    ) -> None:
        self.features, self.length_m, self.detrend = features, length_m, detrend
        self.keep, self.drop, self.step_mm = keep, drop, step_mm

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        windows = self.get_params()
        general = {name: windows.pop(name) for name in ("features", "step_mm")}
        self.settings_ = _DEFAULTS.changed(general | {"windows": windows})
        feature_names(self.settings_)
        validate_data(self, X, ensure_min_features=self._length())
        return self

    def transform(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        pieces = validate_data(self, X, dtype=np.float32, reset=False)
        step_m, length = self.step_mm / 1000, self._length()
        reach = round(reach_m(self.settings_) / step_m) + 1
        first = reach + (pieces.shape[1] - length) // 2
        size = pieces.shape[1] + 2 * reach
        flags, unknown = np.zeros((1, size), np.uint8), np.full(size, np.nan, np.float32)
        rows = []
        for piece in pieces:
            # With the window at the grid's origin and one hop beyond the end, it is the only one.
            tile = DistanceSignal(
                -first, step_m, np.pad(piece, reach, "reflect")[None], flags, unknown, unknown
            )
            rows.append(Windows(tile, self.settings_, length, size).describe(0)[0][0])
        return np.array(rows)

    def get_feature_names_out(self, input_features: object = None) -> NDArray[Any]:
        check_is_fitted(self)
        return np.array(feature_names(self.settings_), object)

    def _length(self) -> int:
        return window_samples(self.settings_, self.step_mm / 1000)


class _Novelty(OutlierMixin, BaseEstimator):  # type: ignore[misc]
    """`predict` gives -1 to the share `contamination` of rows like those it was fitted to."""

    _group: ClassVar[str]
    """The group of settings that checks the parameters."""

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        options = self.get_params()
        contamination, seed = options.pop("contamination"), options.pop("random_state", None)
        if not 0 < contamination <= 0.5:
            raise ValueError(f"contamination must be above 0 and at most 0.5, not {contamination}")
        settings = _DEFAULTS.changed({self._group: options, "seed": seed or 0})
        rows = validate_data(self, X, dtype=np.float32, ensure_min_samples=3)
        self.scaling_ = Scaling.fit(rows, options["scaling"])
        self.learner_ = self._fit_learner(self.scaling_.apply(rows), settings)
        self.offset_ = float(np.quantile(self._normality(rows), contamination))
        return self

    def score_samples(self, X: ArrayLike) -> Floats:
        """Minus railsift's own score; the forest's is without the term for its training range."""
        check_is_fitted(self)
        return self._normality(validate_data(self, X, dtype=np.float32, reset=False))

    def decision_function(self, X: ArrayLike) -> Floats:
        return self.score_samples(X) - self.offset_

    def predict(self, X: ArrayLike) -> Ints:
        return np.where(self.decision_function(X) < 0, -1, 1)

    def _fit_learner(self, scaled: Floats, settings: Settings) -> Svm | Forest | Lof:
        raise NotImplementedError

    def _normality(self, rows: Floats) -> Floats:
        return -self.learner_.score(self.scaling_.apply(rows)).astype(float)


class OneClassSvm(_Novelty):
    _group = "ocsvm"

    def __init__(
        self,
        *,
        nu: float = _DEFAULTS.ocsvm.nu,
        gamma: float = _DEFAULTS.ocsvm.gamma,
        scaling: str = _DEFAULTS.ocsvm.scaling,
        contamination: float = _CONTAMINATION,
    ) -> None:
        self.nu, self.gamma, self.scaling, self.contamination = nu, gamma, scaling, contamination

    def _fit_learner(self, scaled: Floats, settings: Settings) -> Svm:
        return Svm.fit(scaled, settings.ocsvm)


class IsolationForest(_Novelty):
    _group = "iforest"

    def __init__(
        self,
        *,
        trees: int = _DEFAULTS.iforest.trees,
        samples: int = _DEFAULTS.iforest.samples,
        scaling: str = _DEFAULTS.iforest.scaling,
        contamination: float = _CONTAMINATION,
        random_state: int = _DEFAULTS.seed,
    ) -> None:
        self.trees, self.samples, self.scaling = trees, samples, scaling
        self.contamination, self.random_state = contamination, random_state

    def _fit_learner(self, scaled: Floats, settings: Settings) -> Forest:
        return Forest.fit(scaled, settings.iforest, settings.seed)


class LocalOutlierFactor(_Novelty):
    _group = "lof"

    def __init__(
        self,
        *,
        neighbours: int = _DEFAULTS.lof.neighbours,
        thinning: int = _DEFAULTS.lof.thinning,
        scaling: str = _DEFAULTS.lof.scaling,
        contamination: float = _CONTAMINATION,
    ) -> None:
        self.neighbours, self.thinning = neighbours, thinning
        self.scaling, self.contamination = scaling, contamination

    def _fit_learner(self, scaled: Floats, settings: Settings) -> Lof:
        return Lof.fit(scaled, settings.lof)
