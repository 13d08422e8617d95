"""The feature extractor and the three learners as scikit-learn estimators.

They keep scikit-learn's conventions, so here alone a higher score is more normal.
"""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, OutlierMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from railsift.core.arguments import checked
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


@checked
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

    Parameters
    ----------
    recording : Recording
        The run to cut up.
    channel : int
        The wheel's index in `recording.channels`.
    length_m : float
        The length of a piece.
    hop_m : float
        The distance from one piece to the next.
    step_mm : float
        The step of the distance grid.

    Returns
    -------
    rows : numpy.ndarray
        The signal, of shape (pieces, samples).
    position_m : numpy.ndarray
        The middle of each piece.

    Examples
    --------
    >>> import railsift
    >>> from railsift.study.estimators import segments
    >>> rows, position_m = segments(railsift.simulate(km=0.2), length_m=10, step_mm=25)
    >>> rows.shape == (len(position_m), 400)
    True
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

    Parameters
    ----------
    features : str
        The name of the feature set, as in `Settings`.
    length_m : float
        The length of the window.
    detrend : bool
        Whether the space features lose the static load and the longest waves.
    keep, drop : tuple of str
        The only features to give, or the features to leave out.
    step_mm : float
        The step of the distance grid, as it was given to `segments`.

    Examples
    --------
    >>> import railsift
    >>> from railsift.study.estimators import WindowFeatures, segments
    >>> rows, _ = segments(railsift.simulate(km=0.2), hop_m=20)
    >>> features = WindowFeatures("space").fit(rows)
    >>> features.transform(rows).shape == (len(rows), len(features.get_feature_names_out()))
    True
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
    """The one-class support vector machine of `ocsvm`, as a scikit-learn outlier estimator.

    Parameters
    ----------
    nu : float
        The largest share of training rows left outside the boundary.
    gamma : float
        The width parameter of the Gaussian kernel, exp(-gamma |x - y|^2), on the scaled features.
    scaling : {"robust", "standard", "none"}
        How each feature is centred and scaled before it is learned.
    contamination : float
        `predict` gives -1 to this share of rows like those that it was fitted to.

    Examples
    --------
    >>> import numpy as np
    >>> from railsift.study.estimators import OneClassSvm
    >>> healthy = np.random.default_rng(0).normal(size=(500, 2))
    >>> OneClassSvm().fit(healthy).predict([[0, 0], [9, 9]]).tolist()
    [1, -1]
    """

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
    """The isolation forest of `iforest`, as a scikit-learn outlier estimator.

    Parameters
    ----------
    trees : int
        The number of trees.
    samples : int
        The training rows that each tree sees.
    scaling : {"robust", "standard", "none"}
        How each feature is centred and scaled before it is learned.
    contamination : float
        `predict` gives -1 to this share of rows like those that it was fitted to.
    random_state : int
        The same seed gives the same trees.

    Examples
    --------
    >>> import numpy as np
    >>> from railsift.study.estimators import IsolationForest
    >>> healthy = np.random.default_rng(0).normal(size=(500, 2))
    >>> IsolationForest(contamination=0.05).fit(healthy).predict([[0, 0], [9, 9]]).tolist()
    [1, -1]
    """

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
    """The local outlier factor of `lof`, as a scikit-learn outlier estimator.

    Parameters
    ----------
    neighbours : int
        The size of a neighbourhood, counted among all the training rows, before thinning.
    thinning : int
        Keep one training row in this many, and as few of the neighbours. 1 is exact LOF.
    scaling : {"robust", "standard", "none"}
        How each feature is centred and scaled before it is learned.
    contamination : float
        `predict` gives -1 to this share of rows like those that it was fitted to.

    Examples
    --------
    >>> import numpy as np
    >>> from railsift.study.estimators import LocalOutlierFactor
    >>> healthy = np.random.default_rng(0).normal(size=(500, 2))
    >>> LocalOutlierFactor().fit(healthy).predict([[0, 0], [9, 9]]).tolist()
    [1, -1]
    """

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
