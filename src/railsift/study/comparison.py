"""The paper's comparison: every learner on every feature set, against injected defects."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd

from railsift.core.arguments import checked
from railsift.core.detector_table import DETECTORS
from railsift.core.display import Card, shown_as_card
from railsift.core.errors import RailsiftError
from railsift.core.progress import Progress, as_step, quietly
from railsift.core.recording import Recording
from railsift.core.settings import Settings
from railsift.core.settings.user_supplied import UserSupplied
from railsift.pipeline.configuration import change_settings, check_effect, drop_unread
from railsift.pipeline.model import Model
from railsift.pipeline.run_scan import scan_run
from railsift.pipeline.training import find_suspects, train_model
from railsift.simulation import Injection, Injector
from railsift.simulation.streams import make_rng
from railsift.study import runs
from railsift.study.exhibits import Exhibits, exhibits_of
from railsift.study.metrics import TOLERANCE_M, Evaluation, best_threshold, evaluate, sweep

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
    """How well each detector found the same injected defects. `compare` makes one.

    Attributes
    ----------
    names : tuple of str
        The names of the training run and the validation run.
    unit : str
        The unit of the signal.
    rail_km : float
        The length of rail on which false alarms were counted.
    settings : Settings
        Those that the detectors shared.
    table : pandas.DataFrame
        A row for each detector, threshold rule ("best case" or "label-free") and seed.
    summary : pandas.DataFrame
        Its means over the seeds, with the lowest and highest F1.
    truth : pandas.DataFrame
        Every injection, and whether each detector found it at its best-case threshold.
    misses : pandas.DataFrame
        How many of those each detector missed, by kind, gain and shift.
    scorings : dict
        Each detector's local maxima and threshold sweep, for the first seed.
    studied : str
        The detector whose errors are shown: the best of the paper's, if any of them ran.
    exhibits : Exhibits
        The signals that the saved page draws.
    own_defects : pandas.DataFrame
        The validation run's own clear defects. They count neither for a detector nor against it.
    conclusion : str
        Which detector did best at the label-free threshold, and whether that may be chance.
    """

    names: tuple[str, str]
    unit: str
    rail_km: float
    settings: Settings
    table: pd.DataFrame
    summary: pd.DataFrame
    truth: pd.DataFrame
    misses: pd.DataFrame
    scorings: dict[str, Scoring]
    studied: str
    exhibits: Exhibits
    own_defects: pd.DataFrame

    @property
    def conclusion(self) -> str:
        rows = self.summary[self.summary["rule"] == "label-free"]
        best, *others = rows.sort_values("f1", ascending=False, kind="stable").to_dict("records")
        if not best["f1"] > 0:
            return "No detector found any of the injected defects."
        tied = [row["name"] for row in others if row["f1"] == best["f1"]]
        close = [row["name"] for row in others if best["f1"] > row["f1"] >= best["f1_low"]]
        verb = "tied for best" if tied else "did best" if others else "was scored alone"
        return (
            f"{_list_names([best['name'], *tied])} {verb}, with an F1 of {best['f1']:.2f} at the "
            "label-free threshold."
            + f" The lead over {_list_names(close)} may be chance."
            * bool(close)
        )

    def _card(self) -> Card:
        facts = {"Trained on": self.names[0], "Judged on": self.names[1]}
        facts["Conclusion"] = self.conclusion
        table = self.summary[["name", "rule", "f1", "precision", "recall"]]
        table = table.sort_values(["rule", "f1"], ascending=False)
        return Card(f"Comparison on {self.rail_km:,.1f} km of rail", facts, table)


def list_combinations(
    settings: Settings, detectors: Sequence[Any], features: Sequence[Any]
) -> dict[str, Settings]:
    """Each learner with each feature set, and then each other detector once, by label."""
    pairs = [
        settings.changed({"detector": detector, "features": feature_set})
        for feature_set in features
        for detector in detectors
    ]
    if not pairs:
        raise RailsiftError("There is nothing to compare; name a detector and a feature set.")
    distinct = dict.fromkeys(map(drop_unread, pairs))
    chosen = sorted(distinct, key=lambda choice: not runs.feature_set(choice))
    return dict(zip(runs.label_each(chosen), chosen, strict=True))


@checked
def compare(
    training: Recording,
    validation: Recording,
    *,
    settings: Settings | None = None,
    injection: Injection | None = None,
    waveforms: pd.DataFrame | None = None,
    detectors: Any = None,
    features: Any = None,
    seeds: int = 1,
    progress: Progress = quietly,
    **changes: Any,
) -> Comparison:
    """Train each detector once, and score them all on the same injected defects.

    Parameters
    ----------
    training, validation : Recording
        Two runs of one vehicle. The clear defects of `validation` are left out of the scoring.
    settings : Settings, optional
        Those that the detectors share.
    injection : Injection, optional
        The defects to add. By default they are the paper's 81, or as many as a short run holds.
    waveforms : pandas.DataFrame, optional
        Your own waveforms, in place of the built-in ones.
    detectors : sequence, optional
        Names, or your own estimators or objects. By default, all the built-in detectors.
    features : str, callable or a sequence of them, optional
        The feature sets that each learner is tried with. By default, the paper's three.
    seeds : int, default 1
        The number of sets of injections.
    progress : callable, optional
        Called with the name of a step and the share done, or None. It may raise to cancel.
    **changes
        Changes to the settings. `detector=` sets that one detector beside `detectors`, or else
        beside `matched`.

    Returns
    -------
    Comparison
        Counts, precision, recall and F1, at the best threshold and at the label-free one.

    Examples
    --------
    >>> import railsift
    >>> runs = [railsift.simulate(railsift.Scenario(km=0.6, seed=seed)) for seed in (0, 1)]
    >>> few = railsift.Injection(count=4)
    >>> list(railsift.compare(*runs, detector="peak", injection=few).scorings)
    ['peak', 'matched']
    """
    settings, injection = change_settings(settings, changes), injection or Injection()
    choices = _choose(settings, detectors, features, adds_detector="detector" in changes)
    runs.check_study([training, validation], choices.values())
    if not 1 <= seeds <= _MOST_SEEDS:
        raise RailsiftError(f"The number of seeds must be 1 to {_MOST_SEEDS}, not {seeds}.")
    validation = runs.held(validation, progress)
    injector = Injector(validation, settings=injection, waveforms=waveforms)
    own_defects = runs.find_clear_defects(validation, progress)
    plan = partial(
        injector.plan,
        # Corrugation may cover the whole run, and a defect must be found on top of it too.
        avoid_m=runs.surroundings_m(own_defects[own_defects["kind"] != "corrugation"]),
        at_most="count" not in injection.model_fields_set,
    )
    injected = {
        seed: injector.inject(plan(make_rng(seed, "injection")))
        for seed in range(injection.seed, injection.seed + seeds)
    }
    training = runs.held(training, progress)

    rows: list[dict[str, Any]] = []
    scorings: dict[str, Scoring] = {}
    is_found: dict[str, list[bool]] = {name: [] for name in choices}
    screened = any(map(runs.is_screened, choices.values()))
    suspects = [find_suspects(training, settings, progress)] if screened else None
    for number, (name, choice) in enumerate(choices.items()):
        report = as_step(progress, "Comparing detectors", number / len(choices))
        started = perf_counter()
        model = train_model([training], choice, report, suspects)
        feature_set = runs.feature_set(choice)
        # The label may end in a number, which tells two estimators of one class apart.
        detector_name = choice.detector + name.removeprefix(runs.label(choice))
        identity = {"name": name, "detector": detector_name, "features": feature_set}
        train_s = perf_counter() - started
        for seed, (recording, truth) in injected.items():
            scored, scoring, hits, km = _score(model, recording, truth, own_defects, report)
            rows += [identity | {"seed": seed} | row | {"train_s": train_s} for row in scored]
            scorings.setdefault(name, scoring)
            is_found[name] += hits

    table = pd.DataFrame(rows)
    summary = _over_seeds(table)
    truths = [truth.assign(seed=seed) for seed, (_, truth) in injected.items()]
    combined = pd.concat(truths, ignore_index=True)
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
        combined.join(pd.DataFrame(is_found).add_prefix("found by ")),
        _misses(combined, pd.DataFrame(is_found)),
        scorings,
        studied,
        exhibits_of(
            validation, recording, truth, choices[studied], scoring.maxima, scoring.best_case
        ),
        own_defects,
    )


def _choose(
    settings: Settings, detectors: Any, features: Any, *, adds_detector: bool
) -> dict[str, Settings]:
    """The combinations that the arguments of `compare` ask for."""
    if adds_detector or isinstance(settings.detector, UserSupplied):
        beside = [Settings().detector] if detectors is None else runs.as_list(detectors)
        detectors = [settings.detector, *beside]
    elif detectors is None:
        detectors = list(DETECTORS)
    if features is None:
        features = PAPER_SETS if settings.features == Settings().features else settings.features
    choices = list_combinations(settings, runs.as_list(detectors), runs.as_list(features))
    # The app always sends feature sets with its list of detectors, and they may all ignore them.
    asked = ["features"] if adds_detector and features is not PAPER_SETS else []
    check_effect(list(choices.values()), [*asked, *settings.differences(Settings())])
    return choices


def figures_of(evaluation: Evaluation) -> dict[str, float]:
    """An evaluation as flat columns; `_low` and `_high` bound the 95% interval."""
    counts = ("true_positives", "false_positives", "false_negatives")
    row = {name: getattr(evaluation, name) for name in counts}
    for name in ("precision", "recall", "f1", "false_alarms_per_100km"):
        if estimate := getattr(evaluation, name):
            row |= dict(zip((name, f"{name}_low", f"{name}_high"), estimate, strict=True))
    return row


def _keep_counted(
    places: pd.DataFrame, own_defects: pd.DataFrame, truth: pd.DataFrame
) -> pd.DataFrame:
    """The places that count: those at an injection, and those away from the run's own defects."""
    is_counted = places.index.isin(runs.away_from(own_defects, places).index)
    for position_m, rail in zip(truth["position_m"], truth["rail"], strict=True):
        is_near = np.abs(places["position_m"].to_numpy(float) - position_m) <= TOLERANCE_M
        is_counted[is_near] |= (places["rail"][is_near] == rail).to_numpy(bool)
    return places[is_counted]


def _list_names(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _score(
    model: Model,
    recording: Recording,
    truth: pd.DataFrame,
    own_defects: pd.DataFrame,
    progress: Progress,
) -> tuple[list[dict[str, Any]], Scoring, list[bool], float]:
    started = perf_counter()
    run_scan = scan_run(recording, model.settings, model.detector, progress)
    events = _keep_counted(runs.events_of(run_scan, model), own_defects, truth)
    score_s = perf_counter() - started
    maxima, km = _keep_counted(runs.maxima(run_scan), own_defects, truth), run_scan.rail_km
    best = best_threshold(maxima, truth, track_km=km)
    label_free = model.threshold(run_scan.scanner.arrangement.most_on_a_rail)
    rules = {"best case": best, "label-free": (label_free, evaluate(events, truth, track_km=km))}
    rows = [
        {"rule": rule, "threshold": threshold, **figures_of(evaluation), "score_s": score_s}
        for rule, (threshold, evaluation) in rules.items()
    ]
    maxima["false"] = evaluate(maxima, truth).is_false_alarm
    scoring = Scoring(maxima, sweep(maxima, truth), best.threshold, label_free)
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


def _misses(truth: pd.DataFrame, is_found: pd.DataFrame) -> pd.DataFrame:
    missed = (~is_found).assign(injected=1)[["injected", *is_found]]
    factors = {
        name: missed.groupby(truth[name]).sum() for name in ("kind", "gain", "shift_octaves")
    }
    return pd.concat(factors, names=["factor", "level"]).reset_index()
