"""A scanned run kept in memory, to try other false-alarm rates and to explain its scores."""

from dataclasses import dataclass
from typing import Any, Self

from railsift.core.progress import Progress, quietly
from railsift.core.recording import Recording
from railsift.pipeline.configuration import configure
from railsift.pipeline.detection import scan_and_calibrate
from railsift.pipeline.model import Model
from railsift.pipeline.result import Result, build_result
from railsift.pipeline.run_scan import RunScan


@dataclass(frozen=True)
class Review:
    run_scan: RunScan
    model: Model

    @classmethod
    def scan(
        cls,
        recording: Recording,
        model: Model | None,
        changes: dict[str, Any],
        progress: Progress = quietly,
    ) -> Self:
        return cls(*scan_and_calibrate(recording, configure(model, None, changes), progress))

    def result(self, rate: float) -> Result:
        """What `detect` gives at this false-alarm rate."""
        return build_result(self.run_scan, self.model.changed({"false_alarms_per_100km": rate}))
