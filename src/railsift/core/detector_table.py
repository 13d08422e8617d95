"""The one table of detectors. Settings, the command line and the app take their choices from it.

To add a detector, subclass `railsift.detectors.contract.Detector` in a new module and add a row.
A row names its class in text, as an entry point does, so that `--help` imports no numerical code.
"""

from typing import NamedTuple


class DetectorEntry(NamedTuple):
    class_path: str
    """`module:Class`, as `pkgutil.resolve_name` reads it."""
    description: str


DETECTORS = {
    "matched": DetectorEntry(
        "railsift.detectors.matched:Matched", "filters for dips, with no training"
    ),
    "ocsvm": DetectorEntry("railsift.detectors.learned.paper:SvmDetector", "one-class SVM"),
    "iforest": DetectorEntry("railsift.detectors.learned.paper:ForestDetector", "isolation forest"),
    "lof": DetectorEntry("railsift.detectors.learned.paper:LofDetector", "local outlier factor"),
    "peak": DetectorEntry("railsift.detectors.peak:Peak", "the largest deviation"),
}

# These two classes bring an object of the user's own under the contract.
USER_ESTIMATOR = "railsift.detectors.user.estimator:UserEstimator"
USER_DETECTOR = "railsift.detectors.user.detector:UserDetector"
