"""Every default of detection, once, for the API and the command line alike."""

from pkgutil import resolve_name
from typing import Any, Literal

from pydantic import Field, field_validator

from railsift.core.detector_table import DETECTORS
from railsift.core.recording import Quantity
from railsift.core.settings.learners import ForestSettings, LofSettings, SvmSettings, WindowSettings
from railsift.core.settings.options import Options
from railsift.core.settings.severity import SeverityLimits

FeatureSet = Literal["space", "spectral", "mixed", "wavelet", "emd"]


_STEPS_MM = (25.0, 12.5, 6.25, 3.125)


class Settings(Options):
    detector: str = "matched"
    features: FeatureSet = "mixed"
    false_alarms_per_100km: float = Field(5.0, ge=0.01, le=1000)
    """For each rail, and for the whole detector."""
    min_speed_kmh: float = Field(15.0, ge=1, le=300)
    """Slower track is not assessed."""
    step_mm: float | None = None
    """The distance grid. None is 25 mm, or 6.25 mm for acceleration outside the paper's method."""
    bandwidth_hz: float | None = Field(None, ge=10, le=100_000)
    """The sensor's band, for saying what it cannot see. None estimates it, for force only."""
    radius_m: float = Field(3.0, ge=0.5, le=20)
    """An event is the highest score within this distance."""
    tile_m: float = Field(5000.0, ge=10, le=20_000)
    """The track scanned at once. It sets memory and delay, never the result."""
    screen: bool = True
    """Whether a learner skips training track on which `matched` finds a defect."""
    seed: int = Field(0, ge=0, lt=2**32)
    severity: SeverityLimits = SeverityLimits()
    windows: WindowSettings = WindowSettings()
    ocsvm: SvmSettings = SvmSettings()
    iforest: ForestSettings = ForestSettings()
    lof: LofSettings = LofSettings()

    @field_validator("step_mm")
    @classmethod
    def _divides_the_blocks(cls, step_mm: float | None) -> float | None:
        if step_mm is not None and step_mm not in _STEPS_MM:
            raise ValueError(f"choose from {', '.join(f'{step:g}' for step in _STEPS_MM)}")
        return step_mm

    @field_validator("detector")
    @classmethod
    def _is_in_the_table(cls, name: str) -> str:
        if name not in DETECTORS:
            raise ValueError(f"choose from {', '.join(DETECTORS)}")
        return name

    @property
    def detector_class(self) -> Any:
        """The subclass of `railsift.detectors.Detector` that `detector` stands for."""
        return resolve_name(DETECTORS[self.detector].class_path)

    def step_m(self, quantity: Quantity) -> float:
        """The distance grid: `step_mm` if it is set, and otherwise the detector's choice."""
        step_mm = self.step_mm or self.detector_class.from_settings(self).default_step_mm(quantity)
        return step_mm / 1000
