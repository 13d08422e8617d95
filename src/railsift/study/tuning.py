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

from railsift.core.arguments import checked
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
from railsift.pipeline.configuration import change_settings, check_effect, drop_unread
from railsift.pipeline.model import Model
from railsift.pipeline.run_scan import scan_run
from railsift.pipeline.training import (
    Suspects,
    find_suspects,
    fit_detector,
    healthy_rows,
    train_model,
)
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
    """The outcome of a grid search. `tune` makes one.

    Attributes
    ----------
    names : tuple of str
        The names of the training run and the validation run.
    varied : dict
        The values that each setting took, as text.
    split_m : float
        Candidates are selected below this position, and reported on above it.
    table : pandas.DataFrame
        A row for each candidate, the winner first. `select_f1` is the best F1 on the first stretch,
        at `threshold`, and `select_ap` the average precision there, which breaks ties. The counts
        and `f1` are of that threshold on the second stretch.
    model : Model
        The winner, with its threshold set without labels as `train` would set it.
    label_free : Evaluation
        That model's figures on the second stretch.
    """

    names: tuple[str, str]
    varied: dict[str, list[str]]
    split_m: float
    table: pd.DataFrame
    model: Model
    label_free: Evaluation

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


class _RowCache:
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


def list_candidates(settings: Settings, grid: Grid) -> list[Settings]:
    if not grid:
        raise RailsiftError("The grid is empty; give a setting and the values to try.")
    for name, values in grid.items():
        if isinstance(values, str) or not isinstance(values, Sequence) or not values:
            raise RailsiftError(f"The grid needs a list of one or more values for {name}.")
    if (count := prod(map(len, grid.values()))) > MOST_CANDIDATES:
        raise RailsiftError(f"The grid has {count:,} candidates; the limit is {MOST_CANDIDATES:,}.")
    chosen = [
        settings.changed(dict(zip(grid, values, strict=True))) for values in product(*grid.values())
    ]
    check_effect(chosen, grid)
    return chosen


@checked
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
    **changes: Any,
) -> Tuning:
    """Search a grid of settings, selecting on one half of a run and reporting on the other.

    Parameters
    ----------
    training, validation : Recording
        Two runs of one vehicle. A real defect in `validation` counts as a false alarm.
    grid : mapping, optional
        The values to try for each setting, by its dotted name. By default, the detector's own grid.
    settings : Settings, optional
        Those that the candidates share. By default the detector is "ocsvm".
    injection : Injection, optional
        The defects to add. Each half of `validation` gets `injection.count` of them.
    waveforms : pandas.DataFrame, optional
        Your own waveforms, in place of the built-in ones.
    mapper : callable, default map
        Runs the jobs, perhaps on a cluster. The candidates that share their features are one job.
    progress : callable, optional
        Called with the name of a step and the share done, or None. It may raise to cancel.
    **changes
        Changes to the settings, such as `detector="lof"`.

    Returns
    -------
    Tuning
        Every candidate's figures, and the winner as a model.

    Examples
    --------
    >>> import railsift
    >>> runs = [railsift.simulate(railsift.Scenario(km=0.6, seed=seed)) for seed in (0, 1)]
    >>> few = railsift.Injection(count=2)
    >>> len(railsift.tune(*runs, {"ocsvm.gamma": [0.003, 0.01]}, injection=few).table)
    2
    """
    settings, injection = change_settings(settings or _DEFAULTS, changes), injection or Injection()
    grid = make_detector(settings).search_grid if grid is None else grid
    chosen = list_candidates(settings, grid)
    runs.check_study([training, validation], chosen)
    twice = injection.changed({"count": 2 * injection.count})
    injected, truth = inject(runs.held(validation, progress), settings=twice, waveforms=waveforms)
    training = runs.held(training, progress)
    screened = any(map(runs.is_screened, chosen))
    suspects = find_suspects(training, settings, progress) if screened else []
    task = _Task(training, suspects, injected, truth, float(truth["position_m"].median()))

    groups: dict[Settings, list[int]] = {}
    for number, candidate in enumerate(chosen):
        groups.setdefault(_shared_part(candidate), []).append(number)
    jobs = [[chosen[number] for number in numbers] for numbers in groups.values()]
    rows: dict[int, dict[str, float]] = {}

    def report(_: str, __: float | None) -> None:
        progress("Searching the grid", len(rows) / len(chosen))

    report("", None)
    work = partial(_try_all, task, report if mapper is map else quietly)
    for numbers, outcomes in zip(groups.values(), mapper(work, jobs), strict=True):
        rows |= zip(numbers, outcomes, strict=True)
        report("", None)
    values = pd.DataFrame(
        [map(_format_value, row) for row in product(*grid.values())], columns=list(grid)
    )
    table = values.join(pd.DataFrame.from_dict(rows, orient="index"))
    table = table.sort_values(["select_f1", "select_ap"], ascending=False, kind="stable")

    model = train_model([training], chosen[table.index[0]], progress, [suspects])
    events = runs.events_of(scan_run(injected, model.settings, model.detector, progress), model)
    label_free = evaluate(_halves(events, task)[1], _halves(truth, task)[1])
    names = (training.name, validation.name)
    varied = {name: values[name].astype(str).unique().tolist() for name in grid}
    return Tuning(names, varied, task.split_m, table.reset_index(drop=True), model, label_free)


def _format_value(value: Any) -> Any:
    if value is None or isinstance(value, list | tuple):
        return "+".join(map(str, value or ())) or "none"
    return value


def _shared_part(settings: Settings) -> Settings:
    """Settings that are equal for all candidates which have the same rows of features."""
    if not runs.feature_set(settings):
        return settings
    detector = make_detector(settings)
    changes = drop_unread(settings).differences(Settings())
    of_the_learner = {"detector", "seed", *detector.setting_names} - set(Learned.setting_names)
    of_the_rows = {
        path: changes[path] for path in changes if path.partition(".")[0] not in of_the_learner
    }
    return without_subset(_DEFAULTS.changed(of_the_rows))


def _halves(table: pd.DataFrame, task: _Task) -> tuple[pd.DataFrame, pd.DataFrame]:
    first = table["position_m"] < task.split_m
    return table[first], table[~first]


def _try_all(task: _Task, progress: Progress, job: list[Settings]) -> list[dict[str, float]]:
    shared, row_cache, outcomes = _shared_part(job[0]), _RowCache(), []
    rows = None
    for settings in job:
        detector = make_detector(settings)
        # Detectors that learn from rows of features can share those rows, which saves most of the
        # time of a search.
        if isinstance(detector, Learned) and rows is None:
            rows = healthy_rows([task.training], shared, progress, [task.suspects])
        started = perf_counter()
        if isinstance(detector, Learned) and rows is not None:
            detector.fit_rows(subset(rows, settings)).describe = row_cache
        else:
            detector = fit_detector([task.training], settings, progress, [task.suspects])
        maxima = runs.maxima(scan_run(task.injected, settings, detector, progress))
        outcomes.append(_judge(maxima, task) | {"seconds": perf_counter() - started})
    return outcomes


def _judge(maxima: pd.DataFrame, task: _Task) -> dict[str, float]:
    """Average precision is the sum over thresholds of precision times the gain in recall."""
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
