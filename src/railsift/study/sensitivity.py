"""An injection campaign: how large a defect must be for a detector to find it."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from railsift.core.arguments import checked
from railsift.core.arrays import Floats
from railsift.core.display import Card, shown_as_card
from railsift.core.errors import RailsiftError
from railsift.core.progress import Progress, quietly
from railsift.core.recording import Recording
from railsift.core.settings import Settings
from railsift.pipeline.configuration import change_settings, check_effect, drop_unread
from railsift.pipeline.model import Model
from railsift.pipeline.run_scan import scan_run
from railsift.simulation import Injector
from railsift.simulation.streams import make_rng
from railsift.study import runs
from railsift.study.curves import summarise_trials
from railsift.study.design import Design, planned
from railsift.study.metrics import TOLERANCE_M

_ROUNDS_A_JOB = 10
_SIZES_OVER_USUAL_PEAK = (0.05, 15.0)
"""The default range of sizes, in multiples of the median peak at the run's local maxima."""


@shown_as_card
@dataclass(frozen=True)
class Campaign:
    """Each detector's score at each injected defect. `campaign` makes one.

    Attributes
    ----------
    name, unit : str
        The name of the run, and the unit of its signal.
    design : Design
        What was injected.
    rounds : int
        How many times the run was reused, to hold all the injections.
    rail_km : float
        The length of rail on which events were counted.
    events : int
        How many events each detector's threshold lets it raise on the untouched run.
    size_range : tuple of float
        The smallest and the largest peak that could be drawn.
    background : dict
        Each detector's local maxima on the untouched run, highest first. With a rate in the design,
        those at the run's own clear defects are left out.
    scores : pandas.DataFrame
        A row for each injection and detector, with the `score` there and the `untouched_score`.
    thresholds : dict
        Each detector's threshold.
    trials, curves, sizes : pandas.DataFrame
        Whether each injection was found; the share found by size; the sizes found 50% and 90% of
        the time.
    """

    name: str
    unit: str
    design: Design
    rounds: int
    rail_km: float
    events: int
    size_range: tuple[float, float]
    background: dict[str, Floats]
    scores: pd.DataFrame

    def with_events(self, events: int) -> "Campaign":
        """The same campaign at other thresholds, without another scan."""
        _check_room(events, self.background)
        return replace(self, events=events)

    @property
    def thresholds(self) -> dict[str, float]:
        return {name: float(scores[self.events]) for name, scores in self.background.items()}

    @cached_property
    def trials(self) -> pd.DataFrame:
        """`scores`, with `found`. A row counts neither way if its place is `already_shown`."""
        level = self.scores["name"].map(self.thresholds)
        # The maximum that sets the threshold counts as shown: it would cross it at any touch.
        shown = self.scores["untouched_score"] >= level
        return self.scores.assign(
            already_shown=shown, found=(self.scores["score"] > level) & ~shown
        )

    @property
    def curves(self) -> pd.DataFrame:
        """The share found against size, for each detector and `group` of trials."""
        return self._summaries[0]

    @property
    def sizes(self) -> pd.DataFrame:
        """The sizes found half of the time and 90% of the time, for the same."""
        return self._summaries[1]

    @cached_property
    def _summaries(self) -> tuple[pd.DataFrame, ...]:
        return summarise_trials(self.trials, self.size_range)

    def _card(self) -> Card:
        facts = {"Rail": f"{self.rail_km:,.1f} km", "Events allowed when untouched": self.events}
        return Card(f"Campaign on {self.name}, with sizes in {self.unit}", facts, self.sizes)


def _check_room(events: int, background: dict[str, Floats]) -> None:
    if not 0 <= events < min(map(len, background.values())):
        raise RailsiftError(f"The untouched run has no room for {events:,} events; allow fewer.")


@checked
def campaign(
    recording: Recording,
    detectors: Any = (),
    *,
    settings: Settings | None = None,
    training: Recording | None = None,
    design: Design | None = None,
    waveforms: pd.DataFrame | None = None,
    mapper: runs.Mapper = map,
    progress: Progress = quietly,
    **changes: Any,
) -> Campaign:
    """Measure each detector's chance of finding a defect against the defect's size.

    All get the same injections, and thresholds that raise the same number of events without them.

    Parameters
    ----------
    recording : Recording
        The run to inject into.
    detectors : sequence, optional
        Names, your own estimators or objects, `Settings` or `Model`s. By default, `matched`.
    settings : Settings, optional
        For those of `detectors` that are names, estimators or objects.
    training : Recording, optional
        The run to train on. By default it is `recording`, before any injection.
    design : Design, optional
        What to inject, and how many events to allow.
    waveforms : pandas.DataFrame, optional
        Your own waveforms, in place of the built-in ones.
    mapper : callable, default map
        Runs the jobs, perhaps on a cluster. A job is one detector on up to ten rounds.
    progress : callable, optional
        Called with the name of a step and the share done, or None. It may raise to cancel.
    **changes
        Changes to `settings`. `detector=` sets that one detector beside `detectors`, or else
        beside `matched`.

    Returns
    -------
    Campaign
        Every trial, the curves of chance against size, and the sizes found 50% and 90% of the time.

    Examples
    --------
    >>> import railsift
    >>> run = railsift.simulate(railsift.Scenario(km=1))
    >>> design = railsift.Design(count=12, kinds=["joint"])
    >>> list(railsift.campaign(run, detector="peak", design=design).thresholds)
    ['peak', 'matched']
    """
    design, methods = design or Design(), _choose(runs.as_list(detectors), settings, changes)
    runs.check_study([recording, training or recording], methods)
    recording = runs.held(recording, progress)
    injection, plan, waveforms = planned(recording, design, waveforms)
    training = runs.held(training, progress) if training else recording
    trained = list(runs.as_models(methods, training, progress))
    models = dict(zip(runs.label_each([model.settings for model in trained]), trained, strict=True))

    untouched, km, default_scan = {}, np.inf, None
    for name, model in models.items():
        run_scan = scan_run(recording, model.settings, model.detector, progress)
        default_scan = run_scan if model.settings == Settings() else default_scan
        maxima = runs.maxima(run_scan)
        untouched[name] = maxima[runs.within(maxima["position_m"], injection)]
        km = min(km, run_scan.rail_km * len(untouched[name]) / len(maxima))
    events, healthy = design.events, untouched
    if events is None:
        events = int(design.false_alarms_per_100km * km / 100)
        defects = runs.find_clear_defects(recording, progress, default_scan)
        healthy = {name: runs.away_from(defects, table) for name, table in untouched.items()}
    background = {name: np.sort(table["score"])[::-1] for name, table in healthy.items()}
    _check_room(events, background)

    usual_peak = float(next(iter(untouched.values()))["peak"].median())
    low = design.smallest or _SIZES_OVER_USUAL_PEAK[0] * usual_peak
    high = design.largest or _SIZES_OVER_USUAL_PEAK[1] * usual_peak
    plan["size"] = low * (high / low) ** make_rng(design.seed, "sizes").random(len(plan))
    injector = Injector(recording, settings=injection.changed({"peak": high}), waveforms=waveforms)
    scores = _all_scores(injector, plan.assign(gain=plan["size"] / high), models, mapper, progress)
    plan = plan.drop(columns=["gain", "kind"]).rename(columns={"family": "kind"})
    parts = [
        plan.assign(name=name, score=row, untouched_score=_highest_near(untouched[name], plan))
        for name, row in zip(models, scores, strict=True)
    ]
    about = recording.name, recording.unit, design, int(plan["round"].max()), km, events
    return Campaign(*about, (low, high), background, pd.concat(parts, ignore_index=True))


def _choose(
    detectors: list[Any], settings: Settings | None, changes: dict[str, Any]
) -> list[Model | Settings]:
    """The models and settings that the arguments of `campaign` ask for."""
    shared = change_settings(settings, changes)
    if "false_alarms_per_100km" in changes:
        raise RailsiftError(
            "A campaign sets its own thresholds; give the rate as "
            "`design=Design(false_alarms_per_100km=...)`."
        )
    if "detector" in changes:
        detectors = [shared.detector, *(detectors or [Settings().detector])]
    elif (
        detectors
        and shared != Settings()
        and all(isinstance(d, Model | Settings) for d in detectors)
    ):
        raise RailsiftError(
            "Each of these detectors brings its own settings, so the others would have no effect; "
            "change those of the detector itself."
        )
    methods = [
        detector
        if isinstance(detector, Model | Settings)
        else shared.changed({"detector": detector})
        for detector in detectors or [shared]
    ]
    check_effect([method for method in methods if isinstance(method, Settings)])
    return [drop_unread(method) if isinstance(method, Settings) else method for method in methods]


def _all_scores(
    injector: Injector,
    plan: pd.DataFrame,
    models: dict[str, Model],
    mapper: runs.Mapper,
    progress: Progress,
) -> Floats:
    """A row for each model, with its score at each injection."""
    batches = [batch for _, batch in plan.groupby(plan["round"] // _ROUNDS_A_JOB)]
    jobs = list(product(models.values(), batches))
    finished: list[Floats] = []

    def report(*_: object) -> None:
        progress("Injecting", len(finished) / len(jobs))

    report()
    for scores in mapper(partial(_scores, injector, report if mapper is map else quietly), jobs):
        finished.append(scores)
        report()
    return np.concatenate(finished).reshape(len(models), -1)


def _scores(injector: Injector, progress: Progress, job: tuple[Model, pd.DataFrame]) -> Floats:
    model, scores = job[0], []
    for _, plan in job[1].groupby("round"):
        run_scan = scan_run(injector.inject(plan)[0], model.settings, model.detector, progress)
        scores.append(_highest_near(runs.maxima(run_scan), plan))
    return np.concatenate(scores)


def _highest_near(maxima: pd.DataFrame, plan: pd.DataFrame) -> Floats:
    """The top score on each injection's rail within the tolerance; minus infinity for none."""
    highest = np.full(len(plan), -np.inf)
    for rail, on_rail in maxima.sort_values("position_m").groupby("rail"):
        rows, scores = np.flatnonzero(plan["rail"] == rail), on_rail["score"].to_numpy()
        spans_m = plan["position_m"].to_numpy()[rows, None] + [-TOLERANCE_M, TOLERANCE_M]
        spans = np.searchsorted(on_rail["position_m"], spans_m)
        highest[rows] = [scores[start:stop].max(initial=-np.inf) for start, stop in spans]
    return highest
