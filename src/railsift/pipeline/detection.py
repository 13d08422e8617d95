"""The main job: a recording in, a result out."""

from typing import Any

from railsift.core.progress import Progress, quietly
from railsift.core.recording import Recording
from railsift.core.settings import Settings
from railsift.pipeline.model import Model
from railsift.pipeline.result import Result, result_of
from railsift.pipeline.survey import Survey, survey
from railsift.pipeline.training import calibrated, fitted_detector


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
    return result_of(*surveyed(recording, (model or Settings()).changed(changes), progress))


def surveyed(
    recording: Recording,
    how: Model | Settings,
    progress: Progress,
    *,
    traced: bool = False,
) -> tuple[Survey, Model]:
    """The run's one scan, and the model to read it by: the given one, or the run's own."""
    if isinstance(how, Model):
        how.check_suits(recording)
        done = survey(recording, how.settings, how.detector, progress, keep=True, traced=traced)
        return done, how
    detector = fitted_detector([recording], how, progress)
    done = survey(recording, how, detector, progress, keep=True, traced=traced)
    return done, calibrated([done])
