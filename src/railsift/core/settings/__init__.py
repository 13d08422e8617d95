"""Every default of detection, once, for the API and the command line alike."""

from pkgutil import resolve_name
from typing import Any

from pydantic import Field, field_validator

from railsift.core.detector_table import DETECTORS, USER_DETECTOR, USER_ESTIMATOR
from railsift.core.recording import Quantity, Recording
from railsift.core.settings.learners import ForestSettings, LofSettings, SvmSettings, WindowSettings
from railsift.core.settings.options import PublicOptions
from railsift.core.settings.severity import SeverityLimits
from railsift.core.settings.user_supplied import UserSupplied, is_detector, is_estimator
from railsift.core.settings.vehicle import Vehicle

FEATURE_SETS = ("space", "spectral", "mixed", "wavelet", "emd")

_STEPS_MM = (25.0, 12.5, 6.25, 3.125)
"""The paper's grid, and its halves. Each divides the blocks that the scan works in."""


class Settings(PublicOptions):
    """All that can be chosen about detection. It is frozen, so `changed` returns a copy.

    Every function that detects takes it as `settings=`, and then keywords that change it. A value
    that the chosen detector would not read is refused there.

    Parameters
    ----------
    detector : str, estimator or object, default "matched"
        "matched", "ocsvm", "iforest", "lof" or "peak"; or your own scikit-learn or PyOD outlier
        estimator, or an object with the `score` method of `railsift.detectors.Detector`.
    features : str or callable, default "mixed"
        What a learner sees of each window: "space", "spectral", "mixed", "wavelet" or "emd"; or a
        function from an array shaped (windows, samples) to one shaped (windows, features).
    false_alarms_per_100km : float, default 5
        The false events allowed on each rail. This sets the threshold.
    min_speed_kmh : float, default 15
        Slower track is not assessed.
    step_mm : float, optional
        The distance grid: 25, 12.5, 6.25 or 3.125. By default the detector chooses it.
    bandwidth_hz : float, optional
        The sensor's band, for saying what it cannot see and for recovering the rail's shape. By
        default it is estimated.
    radius_m : float, default 3
        An event is the highest score within this distance.
    section_m : float, default 100
        The length of the sections of `Result.sections`: a multiple of 5, from 20 to 2,000.
    tile_m : float, default 5000
        The track scanned at once. It sets memory and delay, and never the result.
    screen : bool, default True
        Whether training skips the track on which `matched` finds a defect.
    seed : int, default 0
        The seed of all that is random in fitting.
    vehicle : dict
        The measuring vehicle's `name`, and its `unsprung_kg` for one wheel, which turns force into
        millimetres. They override those of a setup file.
    severity : dict
        The limits of each level of severity. A group keeps the defaults of what it leaves out.
    windows : dict
        How a learner's windows are cut and described.
    ocsvm, iforest, lof : dict
        The parameters of each learner.

    Examples
    --------
    >>> from railsift import Settings
    >>> settings = Settings(detector="iforest", iforest={"trees": 50})
    >>> settings.changed({"severity.force_kn.alert": 160}).severity.force_kn.alert
    160.0
    """

    detector: str = "matched"
    features: str = "mixed"
    false_alarms_per_100km: float = Field(5.0, ge=0.01, le=1000)
    min_speed_kmh: float = Field(15.0, ge=1, le=300)
    step_mm: float | None = None
    bandwidth_hz: float | None = Field(None, ge=10, le=100_000)
    radius_m: float = Field(3.0, ge=0.5, le=20)
    section_m: float = Field(100.0, ge=20, le=2000, multiple_of=5)
    tile_m: float = Field(5000.0, ge=10, le=20_000)
    screen: bool = True
    seed: int = Field(0, ge=0, lt=2**32)
    vehicle: Vehicle = Vehicle()
    severity: SeverityLimits = SeverityLimits()
    windows: WindowSettings = WindowSettings()
    ocsvm: SvmSettings = SvmSettings()
    iforest: ForestSettings = ForestSettings()
    lof: LofSettings = LofSettings()

    @field_validator("step_mm")
    @classmethod
    def _check_step(cls, step_mm: float | None) -> float | None:
        if step_mm is not None and step_mm not in _STEPS_MM:
            raise ValueError(f"choose from {', '.join(f'{step:g}' for step in _STEPS_MM)}")
        return step_mm

    @field_validator("detector", mode="plain")
    @classmethod
    def _check_detector(cls, value: Any) -> str:
        if isinstance(value, str):
            return _check_name(value, tuple(DETECTORS))
        if isinstance(value, type):
            raise ValueError(f"that is a class, so give an instance, as in {value.__name__}()")
        if not (is_estimator(value) or is_detector(value)):
            raise ValueError(
                "give a detector's name, an outlier estimator that has score_samples or "
                "decision_function, or an object that has score(signal)"
            )
        return UserSupplied.wrap(value, DETECTORS)

    @field_validator("features", mode="plain")
    @classmethod
    def _check_features(cls, value: Any) -> str:
        if callable(value):
            return UserSupplied.wrap(value, FEATURE_SETS)
        return _check_name(value, FEATURE_SETS)

    @property
    def detector_class(self) -> Any:
        """The subclass of `railsift.detectors.Detector` that `detector` stands for."""
        if not isinstance(self.detector, UserSupplied):
            return resolve_name(DETECTORS[self.detector].class_path)
        return resolve_name(USER_ESTIMATOR if is_estimator(self.detector.source) else USER_DETECTOR)

    def for_run(self, recording: Recording) -> "Settings":
        """These settings, completed by what the run's setup file says of its vehicle."""
        return self.changed({"vehicle": {**recording.vehicle, **self.vehicle.given}})

    def step_m(self, quantity: Quantity) -> float:
        """The distance grid: `step_mm` if it is set, and otherwise the detector's choice."""
        step_mm = self.step_mm or self.detector_class.from_settings(self).default_step_mm(quantity)
        return step_mm / 1000


def _check_name(name: Any, choices: tuple[str, ...]) -> str:
    if not (isinstance(name, str) and (isinstance(name, UserSupplied) or name in choices)):
        raise ValueError(f"choose from {', '.join(choices)}")
    return name
