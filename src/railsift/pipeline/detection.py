"""The main job: a recording in, a result out."""

from typing import Any

from railsift.core.arguments import checked
from railsift.core.progress import Progress, quietly
from railsift.core.recording import Recording
from railsift.core.settings import Settings
from railsift.pipeline.configuration import configure
from railsift.pipeline.model import Model
from railsift.pipeline.result import Result, build_result
from railsift.pipeline.run_scan import RunScan, scan_run
from railsift.pipeline.training import build_model, fit_detector


@checked
def detect(
    recording: Recording,
    model: "Model | None" = None,  # Quoted, since `configure` checks it.
    *,
    settings: Settings | None = None,
    progress: Progress = quietly,
    **changes: Any,
) -> Result:
    """Find the track defects in a run.

    Parameters
    ----------
    recording : Recording
        The run, from `read` or `simulate`.
    model : Model, optional
        From `train` or `load_model`. Without one, the detector is trained on the run itself.
    settings : Settings, optional
        With a model, only the values that it was given count, and only those that training does
        not fix: the false-alarm rate, the lowest speed, the tile, the section, the bandwidth, the
        severity and the vehicle.
    progress : callable, optional
        Called with the name of a step and the share done, or None. It may raise to cancel.
    **changes
        Changes to the settings, such as `detector="ocsvm"` or `false_alarms_per_100km=1`.

    Returns
    -------
    Result
        The events, largest first, with the track that could not be assessed and a summary.

    Examples
    --------
    >>> import railsift
    >>> scenario = railsift.Scenario(km=1)
    >>> run = railsift.simulate(scenario, railsift.place_defects(scenario, 2, kinds=["joint"]))
    >>> len(railsift.detect(run, false_alarms_per_100km=1).events)
    2
    """
    method = configure(model, settings, changes)
    return build_result(*scan_and_calibrate(recording, method, progress))


def scan_and_calibrate(
    recording: Recording,
    method: Model | Settings,
    progress: Progress,
    *,
    traced: bool = False,
) -> tuple[RunScan, Model]:
    """Scan the run once. Return the scan with the given model, or with one trained on the run."""
    if isinstance(method, Settings):
        method = method.for_run(recording)
        detector = fit_detector([recording], method, progress)
        run_scan = scan_run(recording, method, detector, progress, keep=True, traced=traced)
        return run_scan, build_model([run_scan])
    model = method.for_run(recording)
    run_scan = scan_run(
        recording, model.settings, model.detector, progress, keep=True, traced=traced
    )
    return run_scan, model
