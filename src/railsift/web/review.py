"""A scanned run kept open, to zoom into it and to try other false-alarm rates."""

from functools import lru_cache, partial
from typing import Any

from railsift.core.errors import RailsiftError
from railsift.core.progress import Progress, quietly
from railsift.core.recording import Recording
from railsift.pipeline.configuration import configure
from railsift.pipeline.detection import scan_and_calibrate
from railsift.pipeline.evidence import Excerpt, cut_excerpts
from railsift.pipeline.model import Model
from railsift.pipeline.result import Result, build_result
from railsift.pipeline.run_scan import RunScan
from railsift.web.zoom import Zoom


class Review:
    """It takes what `detect` takes. `result(rate)` is what `detect` gives at that rate."""

    def __init__(
        self,
        recording: Recording,
        model: Model | None = None,
        *,
        progress: Progress = quietly,
        **changes: Any,
    ) -> None:
        method = configure(model, None, changes)
        self._run_scan, self.model = scan_and_calibrate(recording, method, progress)
        progress(f"Preparing to zoom into {recording.name}", None)
        self.recording, self.zoom = recording, Zoom(self._run_scan)
        self.result = lru_cache(4)(partial(_apply_rate, self._run_scan, self.model))

    def excerpt(self, false_alarms_per_100km: float, row: int) -> Excerpt:
        events = self.result(false_alarms_per_100km).event_records
        if row not in range(len(events)):
            raise RailsiftError(f"There is no event {row} at this rate; reload the page.")
        return cut_excerpts([events[row]], self._run_scan)[0]


def _apply_rate(run_scan: RunScan, model: Model, rate: float) -> Result:
    return build_result(run_scan, model.changed({"false_alarms_per_100km": rate}))
