"""An injection campaign: how large a defect must be for a detector to find it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import product

import numpy as np
import pandas as pd

from railsift.core.arrays import Floats
from railsift.core.display import Card, shown_as_card
from railsift.core.errors import RailsiftError
from railsift.core.progress import Progress, quietly
from railsift.core.recording import Recording
from railsift.core.settings import Settings
from railsift.detectors import make_detector
from railsift.diagnosis.impacts.points import ECHO_M
from railsift.pipeline.model import Model
from railsift.pipeline.run_scan import RunScan, scan_run
from railsift.pipeline.training import build_model
from railsift.simulation import Injector
from railsift.simulation.streams import make_rng
from railsift.study import runs
from railsift.study.curves import summaries
from railsift.study.design import Design, planned
from railsift.study.metrics import TOLERANCE_M

_ROUNDS_A_JOB = 10
_BEYOND_DOUBT = {"false_alarms_per_100km": 0.05}
_SIZES_OVER_USUAL_PEAK = (0.05, 15.0)


@shown_as_card
@dataclass(frozen=True)
class Campaign:
    name: str
    unit: str
    design: Design
    rounds: int
    rail_km: float
    events: int
    """What each detector's threshold lets it raise on the untouched run."""
    size_range: tuple[float, float]
    background: dict[str, Floats]
    """Each detector's local maxima on the untouched run, highest first; with a rate in the
    design, less those at the run's own clear defects."""
    scores: pd.DataFrame
    """A row for each injection and detector, with the `score` there and the `untouched_score`."""

    def with_events(self, events: int) -> "Campaign":
        """The same campaign at other thresholds, without another scan."""
        _check_room(events, self.background)
        return replace(self, events=events)

    @property
    def thresholds(self) -> dict[str, float]:
        return {name: float(own[self.events]) for name, own in self.background.items()}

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
        return summaries(self.trials, self.size_range)

    def _card(self) -> Card:
        facts = {"Rail": f"{self.rail_km:,.1f} km", "Events allowed when untouched": self.events}
        return Card(f"Campaign on {self.name}, with sizes in {self.unit}", facts, self.sizes)


def _check_room(events: int, background: dict[str, Floats]) -> None:
    if not 0 <= events < min(map(len, background.values())):
        raise RailsiftError(f"The untouched run has no room for {events:,} events; allow fewer.")


def campaign(
    recording: Recording,
    detectors: Sequence[Model | Settings] = (),
    *,
    training: Recording | None = None,
    design: Design | None = None,
    waveforms: pd.DataFrame | None = None,
    mapper: runs.Mapper = map,
    progress: Progress = quietly,
) -> Campaign:
    """Give each detector the same injections, and the same number of events without them.

    Settings are trained on `training`, or else on the untouched run.
    One detector on up to ten rounds of injections is one job for `mapper`.
    """
    design, detectors = design or Design(), detectors or [Settings()]
    runs.check_study([recording, training or recording], detectors)
    recording = runs.held(recording, progress)
    injection, plan, waveforms = planned(recording, design, waveforms)
    training = runs.held(training, progress) if training else recording
    models: dict[str, Model] = {}
    for model in runs.as_models(detectors, training, progress):
        name = runs.label(model.settings)
        models[name + f" ({len(models) + 1})" * (name in models)] = model

    untouched, km, matched = {}, np.inf, None
    for name, model in models.items():
        run_scan = scan_run(recording, model.settings, model.detector, progress)
        matched = run_scan if model.settings == Settings() else matched
        maxima = runs.maxima(run_scan)
        untouched[name] = maxima[runs.within(maxima["position_m"], injection)]
        km = min(km, run_scan.rail_km * len(untouched[name]) / len(maxima))
    events, healthy = design.events, untouched
    if events is None:
        events = int(design.false_alarms_per_100km * km / 100)
        defects = _clear_defects(recording, matched, progress)
        healthy = {name: _away_from(defects, own) for name, own in untouched.items()}
    background = {name: np.sort(own["score"])[::-1] for name, own in healthy.items()}
    _check_room(events, background)

    usual = float(next(iter(untouched.values()))["peak"].median())
    low = design.smallest or _SIZES_OVER_USUAL_PEAK[0] * usual
    high = design.largest or _SIZES_OVER_USUAL_PEAK[1] * usual
    plan["size"] = low * (high / low) ** make_rng(design.seed, "sizes").random(len(plan))
    injector = Injector(recording, settings=injection.changed({"peak": high}), waveforms=waveforms)
    scores = _all_scores(injector, plan.assign(gain=plan["size"] / high), models, mapper, progress)
    plan = plan.drop(columns=["gain", "kind"]).rename(columns={"family": "kind"})
    parts = [
        plan.assign(name=name, score=own, untouched_score=_highest_near(untouched[name], plan))
        for name, own in zip(models, scores, strict=True)
    ]
    about = recording.name, recording.unit, design, int(plan["round"].max()), km, events
    return Campaign(*about, (low, high), background, pd.concat(parts, ignore_index=True))


def _clear_defects(
    recording: Recording, run_scan: RunScan | None, progress: Progress
) -> pd.DataFrame:
    """The run's own defects, which are no false alarms. `done` is any scan of it by `matched`."""
    settings = Settings()
    run_scan = run_scan or scan_run(recording, settings, make_detector(settings), progress)
    return runs.events_of(run_scan, build_model([run_scan]).changed(_BEYOND_DOUBT))


def _away_from(defects: pd.DataFrame, maxima: pd.DataFrame) -> pd.DataFrame:
    position_m, rail = maxima["position_m"].to_numpy(), maxima["rail"].to_numpy()
    near = np.zeros(len(maxima), bool)
    for own_rail, own in defects.groupby("rail"):
        starts_m = np.sort(own["position_m"] - ECHO_M)
        ends_m = np.sort(own["position_m"] + own["extent_m"] + ECHO_M)
        inside = np.searchsorted(starts_m, position_m) > np.searchsorted(ends_m, position_m)
        near |= inside & (rail == own_rail)
    return maxima[~near]


def _all_scores(
    injector: Injector,
    plan: pd.DataFrame,
    models: dict[str, Model],
    mapper: runs.Mapper,
    progress: Progress,
) -> Floats:
    """A row for each model, with its score at each injection."""
    batches = [own for _, own in plan.groupby(plan["round"] // _ROUNDS_A_JOB)]
    jobs = list(product(models.values(), batches))
    run_scan: list[Floats] = []

    def report(*_: object) -> None:
        progress("Injecting", len(run_scan) / len(jobs))

    report()
    for scores in mapper(partial(_scores, injector, report if mapper is map else quietly), jobs):
        run_scan.append(scores)
        report()
    return np.concatenate(run_scan).reshape(len(models), -1)


def _scores(injector: Injector, progress: Progress, job: tuple[Model, pd.DataFrame]) -> Floats:
    model, scores = job[0], []
    for _, plan in job[1].groupby("round"):
        run_scan = scan_run(injector.inject(plan)[0], model.settings, model.detector, progress)
        scores.append(_highest_near(runs.maxima(run_scan), plan))
    return np.concatenate(scores)


def _highest_near(maxima: pd.DataFrame, plan: pd.DataFrame) -> Floats:
    """The top score on each injection's rail within the tolerance; minus infinity for none."""
    highest = np.full(len(plan), -np.inf)
    for rail, own in maxima.sort_values("position_m").groupby("rail"):
        rows, scores = np.flatnonzero(plan["rail"] == rail), own["score"].to_numpy()
        spans_m = plan["position_m"].to_numpy()[rows, None] + [-TOLERANCE_M, TOLERANCE_M]
        spans = np.searchsorted(own["position_m"], spans_m)
        highest[rows] = [scores[start:stop].max(initial=-np.inf) for start, stop in spans]
    return highest
