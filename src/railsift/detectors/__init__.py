"""Detectors turn a signal into a score for each sample. Higher is worse; none knows a threshold.

`contract.py` says what a detector offers, and `core/detector_table.py` names the built-in ones.
"""

from railsift.core.settings import Settings
from railsift.detectors.contract import Detector

__all__ = ["Detector", "make_detector"]


def make_detector(settings: Settings) -> Detector:
    """A new detector of the kind that the settings choose, not yet fitted."""
    detector: Detector = settings.detector_class.from_settings(settings)
    return detector
