"""The detector contract: all that the rest of railsift may know about a detector.

A detector must define `score`. Every other member has a default, which it overrides where it knows
better. No other code asks which detector it has, so a new difference between detectors goes here.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from numpy.typing import NDArray

from railsift.core.arrays import Floats, Mask
from railsift.core.distance_signal import DistanceSignal
from railsift.core.recording import Quantity
from railsift.core.settings import Settings
from railsift.detectors.tail_prior import DefaultLaw, Prior

if TYPE_CHECKING:
    import pandas as pd

TrainingTrack = Iterable[tuple[DistanceSignal, Mask]]
"""The training runs, a tile at a time. Each mask marks the samples to learn from.

It can be iterated more than once.
"""
Explainer = Callable[[DistanceSignal, int, int], tuple[float, "pd.DataFrame"]]
"""From a signal, a channel and a sample to ordinary track's score and the parts of this one."""

COARSE_STEP_MM = 25.0
"""The paper's grid."""
FINE_STEP_MM = 6.25
"""The contact patch smooths away wavelengths under about 15 mm, and this grid holds the rest."""


class Detector:
    """Gives each sample of a signal a score, which is higher where the track is worse.

    An object passed as `detector=` needs only `score`, and need not be a subclass. Gaps, threads
    and the scale of its score are then handled for it.

    Attributes
    ----------
    reach_m : tuple of float, default (10, 10)
        How far behind and ahead of a sample its score depends on the signal.
    tail_prior, default_law : Prior, DefaultLaw
        What is known of the score's tail on healthy track. The defaults suit a positive amplitude.
    setting_names : tuple of str
        The settings, or groups of them, that this detector reads and some others do not.
    search_grid : mapping
        The values of each setting that `tune` tries, unless it is given others.
    side_lobe_m : float, default 15
        From how far off a change of wheel load raises the score, through a high-pass filter.
    locates_impacts : bool, default True
        Whether the score peaks within a metre of an impact, and not anywhere in its ringing.
    subtracts_repeats : bool, default False
        Whether the score leaves out what repeats at a steady spacing, as a wheel's shape does.

    Examples
    --------
    >>> import numpy as np, railsift
    >>> class Steepness(Detector):
    ...     def score(self, signal):
    ...         return np.abs(np.gradient(signal.values, axis=1))
    >>> run = railsift.simulate(railsift.Scenario(km=0.5))
    >>> railsift.train(run, detector=Steepness()).settings.detector
    'Steepness'
    """

    reach_m: tuple[float, float] = (10.0, 10.0)
    tail_prior: Prior = Prior(shape_spread=0.1)
    default_law: DefaultLaw = DefaultLaw(location=1.1, scale=0.28, shape=0.01, relative=True)
    setting_names: tuple[str, ...] = ()
    search_grid: Mapping[str, Sequence[Any]] = {}
    side_lobe_m: float = 15.0
    locates_impacts: bool = True
    subtracts_repeats: bool = False

    @classmethod
    def from_settings(cls, settings: Settings) -> Self:
        """The detector before any fitting. This is called often, so it must be cheap."""
        return cls()

    def reads(self, path: str) -> bool:
        """Whether the setting at this dotted path is one of its own, and has an effect on it."""
        return path.partition(".")[0] in self.setting_names

    def check_settings(self, quantity: Quantity) -> None:
        """Raise a `RailsiftError` for settings that cannot work, before any run is read."""

    def score(self, signal: DistanceSignal) -> Floats:
        """float32 scores shaped like `signal.values`, with NaN where track cannot be assessed.

        Several threads call it at once, so it must not change the detector or the signal.
        """
        raise NotImplementedError

    def fit(self, track: TrainingTrack) -> Self:
        """Learn healthy track. The runs are read only if `track` is iterated."""
        return self

    @property
    def learns(self) -> bool:
        """Whether it is fitted to track, which then cannot also serve to set its threshold."""
        return type(self).fit is not Detector.fit

    def arrays(self) -> dict[str, NDArray[Any]]:
        """All that `fit` learnt, as plain numeric arrays for the model file."""
        return {}

    def load(self, arrays: Mapping[str, NDArray[Any]]) -> Self:
        """Take back what `arrays` gave, in place of fitting. Raises ValueError if it is damaged."""
        return self

    def make_explainer(self, track: TrainingTrack) -> Explainer:
        """A function that splits a score into its parts. `track` shows what is ordinary."""
        raise NotImplementedError

    @property
    def explains(self) -> bool:
        return type(self).make_explainer is not Detector.make_explainer

    def default_step_mm(self, quantity: Quantity) -> float:
        """The distance grid, unless the settings give one."""
        return FINE_STEP_MM if quantity == "acceleration" else COARSE_STEP_MM

    def stands_out(self, scores: Floats, is_sharp: Mask) -> Mask:
        """Which local maxima are worth the costly tests for ringing and for recurrence.

        `is_sharp` marks those whose peak is well above the signal just before. It serves a score
        that has no fixed scale.
        """
        return is_sharp
