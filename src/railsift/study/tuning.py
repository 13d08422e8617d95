"""A grid search that selects on one stretch of a run and reports on another."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from math import prod
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd

from railsift.core.arrays import Floats, Mask
from railsift.core.display import Card, shown_as_card
from railsift.core.errors import RailsiftError
from railsift.core.progress import Progress, quietly
from railsift.core.recording import Recording
from railsift.core.settings import Settings
from railsift.core.spool import Spool
from railsift.detectors import make_detector
from railsift.detectors.learned import Learned
from railsift.detectors.learned.windows import Windows, subset, without_subset
from railsift.pipeline.configuration import check_effect, readers_by_setting
from railsift.pipeline.model import Model
from railsift.pipeline.run_scan import scan_run
from railsift.pipeline.training import Suspects, fit_detector, healthy_rows, suspects_m, train_model
from railsift.simulation import Injection, inject
from railsift.study import runs
from railsift.study.comparison import figures_of
from railsift.study.metrics import Evaluation, evaluate, sweep

Grid = Mapping[str, Sequence[Any]]

MOST_CANDIDATES = 10_000
_DEFAULTS = Settings(detector="ocsvm")


@shown_as_card
@dataclass(frozen=True)
class Tuning:
    names: tuple[str, str]
    """Of the training run and the validation run."""
    varied: dict[str, list[str]]
    """The values that each setting took, as text."""
    split_m: float
    """Candidates are selected below this position, and reported on above it."""
    table: pd.DataFrame
    """A row for each candidate, the winner first.

    `select_f1` is the best on the first stretch, at `threshold`, and `select_ap` the average
    precision there, which breaks ties. The counts and `f1` are of that threshold on the second.
    """
    model: Model
    """The winner, with its threshold set without labels as `train` would set it."""
    label_free: Evaluation
    """Of that model on the second stretch."""

    def _card(self) -> Card:
        facts = {"Trained on": self.names[0], "Judged on": self.names[1]}
        facts["F1 of the winner without labels"] = f"{self.label_free.f1.value:.2f}"
        return Card(
            "Tuning, the winner first", facts, self.table[[*self.varied, "select_f1", "f1"]]
        )


@dataclass(frozen=True)
class _Task:
    """All that the candidates share."""

    training: Recording
    suspects: Suspects
    injected: Recording
    truth: pd.DataFrame
    split_m: float


class _Described:
    """One run's rows of a whole feature set, each tile's worked out when first asked for."""

    def __init__(self) -> None:
        self._spool: Spool[tuple[Floats, Mask]] = Spool()
        self._numbers: dict[tuple[int, int, int], int] = {}

    def __call__(self, windows: Windows, channel: int) -> tuple[Floats, Mask]:
        key = (windows.tile.start, windows.tile.stop, channel)
        if key in self._numbers:
            rows, usable = self._spool[self._numbers[key]]
        else:
            rows, usable = replace(windows, settings=without_subset(windows.settings)).describe(
                channel
            )
            self._numbers[key] = self._spool.append((rows, usable))
        return subset(rows, windows.settings), usable


def candidates(settings: Settings, grid: Grid) -> list[Settings]:
    if not grid:
        raise RailsiftError("The grid is empty; give a setting and the values to try.")
    for name, values in grid.items():
        if isinstance(values, str) or not isinstance(values, Sequence) or not values:
            raise RailsiftError(f"The grid needs a list of one or more values for {name}.")
    if (count := prod(map(len, grid.values()))) > MOST_CANDIDATES:
        raise RailsiftError(f"The grid has {count:,} candidates; the limit is {MOST_CANDIDATES:,}.")
    chosen = [
        settings.changed(dict(zip(grid, own, strict=True))) for own in product(*grid.values())
    ]
    check_effect(chosen, grid)
    return chosen


def tune(
    training: Recording,
    validation: Recording,
    grid: Grid | None = None,
    *,
    settings: Settings | None = None,
    injection: Injection | None = None,
    waveforms: pd.DataFrame | None = None,
    mapper: runs.Mapper = map,
    progress: Progress = quietly,
) -> Tuning:
    """Try every combination in `grid`, which maps dotted setting names to lists of values.

    Each half of `validation` gets `injection.count` defects. Each window setting is one job for
    `mapper`, which describes both runs once.
    """
    settings, injection = settings or _DEFAULTS, injection or Injection()
    grid = make_detector(settings).search_grid if grid is None else grid
    chosen = candidates(settings, grid)
    runs.check_study([training, validation], chosen)
    twice = injection.changed({"count": 2 * injection.count})
    injected, truth = inject(runs.held(validation, progress), settings=twice, waveforms=waveforms)
    training = runs.held(training, progress)
    screened = any(map(runs.is_screened, chosen))
    suspects = suspects_m(training, settings, progress) if screened else []
    task = _Task(training, suspects, injected, truth, float(truth["position_m"].median()))

    groups: dict[Settings, list[int]] = {}
    for number, own in enumerate(chosen):
        groups.setdefault(_shared_part(own), []).append(number)
    jobs = [[chosen[number] for number in numbers] for numbers in groups.values()]
    rows: dict[int, dict[str, float]] = {}

    def report(_: str, __: float | None) -> None:
        progress("Searching the grid", len(rows) / len(chosen))

    report("", None)
    work = partial(_try_all, task, report if mapper is map else quietly)
    for numbers, outcomes in zip(groups.values(), mapper(work, jobs), strict=True):
        rows |= zip(numbers, outcomes, strict=True)
        report("", None)
    values = pd.DataFrame([map(_shown, own) for own in product(*grid.values())], columns=list(grid))
    table = values.join(pd.DataFrame.from_dict(rows, orient="index"))
    table = table.sort_values(["select_f1", "select_ap"], ascending=False, kind="stable")

    model = train_model([training], chosen[table.index[0]], progress, [suspects])
    events = runs.events_of(scan_run(injected, model.settings, model.detector, progress), model)
    label_free = evaluate(_halves(events, task)[1], _halves(truth, task)[1])
    names = (training.name, validation.name)
    varied = {name: values[name].astype(str).unique().tolist() for name in grid}
    return Tuning(names, varied, task.split_m, table.reset_index(drop=True), model, label_free)


def _shown(value: Any) -> Any:
    if value is None or isinstance(value, list | tuple):
        return "+".join(map(str, value or ())) or "none"
    return value


def _shared_part(settings: Settings) -> Settings:
    """Settings that are equal for all candidates which have the same rows of features."""
    if not runs.feature_set(settings):
        return settings
    of_learners = {"detector", *readers_by_setting()} - set(Learned.setting_names)
    defaults = {name: getattr(_DEFAULTS, name) for name in of_learners}
    return without_subset(settings).model_copy(update=defaults)


def _halves(table: pd.DataFrame, task: _Task) -> tuple[pd.DataFrame, pd.DataFrame]:
    first = table["position_m"] < task.split_m
    return table[first], table[~first]


def _try_all(task: _Task, progress: Progress, job: list[Settings]) -> list[dict[str, float]]:
    shared, described, outcomes = _shared_part(job[0]), _Described(), []
    rows = None
    for settings in job:
        detector = make_detector(settings)
        # Detectors that learn from rows of features can share those rows, which saves most of the
        # time of a search.
        if isinstance(detector, Learned) and rows is None:
            rows = healthy_rows([task.training], shared, progress, [task.suspects])
        started = perf_counter()
        if isinstance(detector, Learned) and rows is not None:
            detector.fit_rows(subset(rows, settings)).describe = described
        else:
            detector = fit_detector([task.training], settings, progress, [task.suspects])
        maxima = runs.maxima(scan_run(task.injected, settings, detector, progress))
        outcomes.append(_judge(maxima, task) | {"seconds": perf_counter() - started})
    return outcomes


def _judge(maxima: pd.DataFrame, task: _Task) -> dict[str, float]:
    (selecting, reporting), (known, unseen) = _halves(maxima, task), _halves(task.truth, task)
    curve = sweep(selecting, known)
    best = curve.iloc[curve["f1"].argmax()]
    hits = curve["true_positives"].to_numpy()
    precision = hits / np.maximum(hits + curve["false_positives"].to_numpy(), 1)
    return {
        "select_f1": best["f1"],
        "select_ap": float(precision @ np.diff(hits, prepend=0)) / len(known),
        "threshold": best["threshold"],
        **figures_of(evaluate(reporting[reporting["score"] >= best["threshold"]], unseen)),
    }
