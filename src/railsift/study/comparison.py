"""The paper's comparison: every learner on every feature set, against injected defects."""

from collections.abc import Sequence
from dataclasses import dataclass
from time import perf_counter
from typing import Any, get_args

import pandas as pd

from railsift.core.detector_table import DETECTORS
from railsift.core.display import Card, shown_as_card
from railsift.core.errors import RailsiftError
from railsift.core.progress import Progress, as_step, quietly
from railsift.core.recording import Recording
from railsift.core.settings import FeatureSet, Settings
from railsift.pipeline.model import Model
from railsift.pipeline.run_scan import scan_run
from railsift.pipeline.training import suspects_m, train_model
from railsift.simulation import Injection, Injector
from railsift.simulation.streams import make_rng
from railsift.study import runs
from railsift.study.exhibits import Exhibits, exhibits_of
from railsift.study.metrics import Evaluation, best_threshold, evaluate, sweep

FEATURE_SETS = get_args(FeatureSet)
PAPER_SETS = ("space", "spectral", "mixed")
_MOST_SEEDS = 100


@dataclass(frozen=True)
class Scoring:
    """One detector on the first seed's injections."""

    maxima: pd.DataFrame
    """Every local maximum of the score; `false` marks those away from any injection."""
    sweep: pd.DataFrame
    best_case: float
    label_free: float


@shown_as_card
@dataclass(frozen=True)
class Comparison:
    names: tuple[str, str]
    """Of the training run and the validation run."""
    unit: str
    rail_km: float
    settings: Settings
    table: pd.DataFrame
    """A row for each detector, rule (`best case` or `label-free`) and seed."""
    summary: pd.DataFrame
    """Its means over the seeds, with the lowest and highest F1."""
    truth: pd.DataFrame
    """Every injection, and whether each detector found it at its best-case threshold."""
    misses: pd.DataFrame
    """How many of those each detector missed, by kind, gain and shift."""
    scorings: dict[str, Scoring]
    studied: str
    """The detector whose errors are shown: the best of the paper's, if any of them ran."""
    exhibits: Exhibits

    def _card(self) -> Card:
        facts = {"Trained on": self.names[0], "Judged on": self.names[1]}
        table = self.summary[["name", "rule", "f1", "precision", "recall"]]
        table = table.sort_values(["rule", "f1"], ascending=False)
        return Card(f"Comparison on {self.rail_km:,.1f} km of rail", facts, table)


def combinations(
    settings: Settings, detectors: Sequence[str], features: Sequence[str]
) -> dict[str, Settings]:
    """Each learner with each feature set, and each other detector once, by label."""
    chosen = [
        settings.changed({"detector": detector, "features": feature_set})
        for feature_set in features
        for detector in detectors
    ]
    if not chosen:
        raise RailsiftError("There is nothing to compare; name a detector and a feature set.")
    return {
        runs.label(own): own for own in sorted(chosen, key=lambda own: not runs.feature_set(own))
    }


def compare(
    training: Recording,
    validation: Recording,
    *,
    settings: Settings | None = None,
    injection: Injection | None = None,
    waveforms: pd.DataFrame | None = None,
    detectors: Sequence[str] | None = None,
    features: Sequence[str] = PAPER_SETS,
    seeds: int = 1,
    progress: Progress = quietly,
) -> Comparison:
    """Train each detector once, and score it on `seeds` sets of injections into `validation`."""
    settings, injection = settings or Settings(), injection or Injection()
    choices = combinations(settings, list(DETECTORS) if detectors is None else detectors, features)
    runs.check_study([training, validation], choices.values())
    if not 1 <= seeds <= _MOST_SEEDS:
        raise RailsiftError(f"The number of seeds must be 1 to {_MOST_SEEDS}, not {seeds}.")
    validation = runs.held(validation, progress)
    injector = Injector(validation, settings=injection, waveforms=waveforms)
    injected = {
        seed: injector.inject(injector.plan(make_rng(seed, "injection")))
        for seed in range(injection.seed, injection.seed + seeds)
    }
    training = runs.held(training, progress)

    rows: list[dict[str, Any]] = []
    scorings: dict[str, Scoring] = {}
    found: dict[str, list[bool]] = {name: [] for name in choices}
    screened = any(map(runs.is_screened, choices.values()))
    suspects = [suspects_m(training, settings, progress) if screened else []]
    for number, (name, own) in enumerate(choices.items()):
        report = as_step(progress, "Comparing detectors", number / len(choices))
        started = perf_counter()
        model = train_model([training], own, report, suspects)
        about = {"name": name, "detector": own.detector, "features": runs.feature_set(own)}
        train_s = perf_counter() - started
        for seed, (recording, truth) in injected.items():
            scored, scoring, hits, km = _score(model, recording, truth, report)
            rows += [about | {"seed": seed} | row | {"train_s": train_s} for row in scored]
            scorings.setdefault(name, scoring)
            found[name] += hits

    table = pd.DataFrame(rows)
    summary = _over_seeds(table)
    truths = [truth.assign(seed=seed) for seed, (_, truth) in injected.items()]
    every = pd.concat(truths, ignore_index=True)
    studied = _best_of_paper(summary)
    progress("Studying the errors", None)
    recording, truth = injected[injection.seed]
    scoring = scorings[studied]
    return Comparison(
        (training.name, validation.name),
        validation.unit,
        km,
        settings,
        table,
        summary,
        every.join(pd.DataFrame(found).add_prefix("found by ")),
        _misses(every, pd.DataFrame(found)),
        scorings,
        studied,
        exhibits_of(
            validation, recording, truth, choices[studied], scoring.maxima, scoring.best_case
        ),
    )


def figures_of(evaluation: Evaluation) -> dict[str, float]:
    """An evaluation as flat columns; `_low` and `_high` bound the 95% interval."""
    counts = ("true_positives", "false_positives", "false_negatives")
    row = {name: getattr(evaluation, name) for name in counts}
    for name in ("precision", "recall", "f1", "false_alarms_per_100km"):
        if estimate := getattr(evaluation, name):
            row |= dict(zip((name, f"{name}_low", f"{name}_high"), estimate, strict=True))
    return row


def _score(
    model: Model, recording: Recording, truth: pd.DataFrame, progress: Progress
) -> tuple[list[dict[str, Any]], Scoring, list[bool], float]:
    started = perf_counter()
    run_scan = scan_run(recording, model.settings, model.detector, progress)
    events = runs.events_of(run_scan, model)
    score_s = perf_counter() - started
    maxima, km = runs.maxima(run_scan), run_scan.rail_km
    best = best_threshold(maxima, truth, track_km=km)
    free = model.threshold(run_scan.scanner.arrangement.most_on_a_rail)
    rules = {"best case": best, "label-free": (free, evaluate(events, truth, track_km=km))}
    rows = [
        {"rule": rule, "threshold": threshold, **figures_of(evaluation), "score_s": score_s}
        for rule, (threshold, evaluation) in rules.items()
    ]
    maxima["false"] = evaluate(maxima, truth).is_false_alarm
    scoring = Scoring(maxima, sweep(maxima, truth), best.threshold, free)
    return rows, scoring, (best.evaluation.found_by >= 0).tolist(), km


def _over_seeds(table: pd.DataFrame) -> pd.DataFrame:
    groups = table.drop(columns="seed").groupby(
        ["name", "detector", "features", "rule"], sort=False
    )
    return groups.mean().assign(f1_min=groups["f1"].min(), f1_max=groups["f1"].max()).reset_index()


def _best_of_paper(summary: pd.DataFrame) -> str:
    best = summary[summary["rule"] == "best case"]
    paper = best[best["features"].isin(PAPER_SETS)]
    among = paper if len(paper) else best
    return str(among["name"].iloc[among["f1"].argmax()])


def _misses(truth: pd.DataFrame, found: pd.DataFrame) -> pd.DataFrame:
    missed = (~found).assign(injected=1)[["injected", *found]]
    factors = {
        name: missed.groupby(truth[name]).sum() for name in ("kind", "gain", "shift_octaves")
    }
    return pd.concat(factors, names=["factor", "level"]).reset_index()
