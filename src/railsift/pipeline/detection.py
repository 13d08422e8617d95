"""The main job: a recording in, a result out."""

from dataclasses import replace
from typing import Any

from railsift.core.progress import Progress, quietly
from railsift.core.recording import Recording
from railsift.core.settings import Settings
from railsift.pipeline.calibration import fit_baseline_levels
from railsift.pipeline.model import Model
from railsift.pipeline.result import Result, build_result
from railsift.pipeline.run_scan import RunScan, scan_run
from railsift.pipeline.training import build_model, fit_detector


def detect(
    recording: Recording,
    model: Model | None = None,
    *,
    progress: Progress = quietly,
    **changes: Any,
) -> Result:
    """Find the track defects in a run. Without a model, it calibrates on the run itself.

    Keywords change the settings.

    >>> import railsift
    >>> scenario = railsift.Scenario(km=1)
    >>> run = railsift.simulate(scenario, railsift.place_defects(scenario, 2, kinds=["joint"]))
    >>> len(railsift.detect(run, false_alarms_per_100km=1).events)
    2
    """
    return build_result(
        *scan_and_calibrate(recording, (model or Settings()).changed(changes), progress)
    )


def scan_and_calibrate(
    recording: Recording,
    how: Model | Settings,
    progress: Progress,
    *,
    traced: bool = False,
) -> tuple[RunScan, Model]:
    """The run's one scan, and the model to read it by: the given one, or the run's own."""
    if isinstance(how, Model):
        how.check_suits(recording)
        run_scan = scan_run(
            recording, how.settings, how.detector, progress, keep=True, traced=traced
        )
        if not how.calibration.usual_levels_db:
            # A learner's model from railsift 0.1 has no baseline levels, so the run's own stand in.
            levels_db = fit_baseline_levels([run_scan])
            how = replace(how, calibration=replace(how.calibration, usual_levels_db=levels_db))
        return run_scan, how
    detector = fit_detector([recording], how, progress)
    run_scan = scan_run(recording, how, detector, progress, keep=True, traced=traced)
    return run_scan, build_model([run_scan])
