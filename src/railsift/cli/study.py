"""`compare`, `tune`, `campaign` and `explain`: the paper's study, on any recordings."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import railsift
from railsift.cli.console import point_to, progress_bar
from railsift.cli.options import (
    DetectorName,
    Features,
    ModelFile,
    OutFolder,
    Reader,
    Run,
    Scheduler,
    SettingOptions,
    read_waveforms,
)
from railsift.cli.trials import Trial
from railsift.core.errors import RailsiftError
from railsift.core.remedies import option

if TYPE_CHECKING:
    from railsift.report.study.folders import StudyFolder
    from railsift.study.runs import Mapper


RunPair = Annotated[
    list[Path] | None,
    Argument(metavar="[TRAINING VALIDATION]", help="Two runs; without them, both are simulated."),
]


def compare(
    trial: Trial,
    settings: SettingOptions,
    reader: Reader,
    out: OutFolder,
    runs: RunPair = None,
    detector: Annotated[
        list[str] | None, Option(metavar="NAME", help="Only these detectors; repeatable.")
    ] = None,
    features: Annotated[
        list[str] | None,
        Option(
            metavar="SET",
            help="Only these feature sets, or all; by default space, spectral and mixed.",
        ),
    ] = None,
    seeds: Annotated[int, Option(metavar="N", help="Sets of injections to average over.")] = 1,
) -> None:
    """Compare detectors and feature sets on injected defects."""
    from railsift.core.settings import FEATURE_SETS
    from railsift.report.study import folders, save_comparison
    from railsift.study import comparison

    feature_sets = _split_commas(features) or None
    run_settings = railsift.Settings().changed(settings.changes(seed=trial.seed))
    injection = railsift.Injection().changed(trial.injection_changes())
    inputs = _check_study(
        folders.COMPARISON, out, reader, runs or [], *settings.files, *trial.files
    )
    with progress_bar() as progress:
        result = comparison.compare(
            *trial.open_runs(reader, runs, run_settings.seed),
            settings=run_settings,
            injection=injection,
            waveforms=read_waveforms(trial.waveforms),
            detectors=_split_commas(detector) or None,
            features=FEATURE_SETS if feature_sets == ["all"] else feature_sets,
            seeds=seeds,
            progress=progress,
        )
        progress("Drawing the figures", None)
        save_comparison(result, out, inputs=inputs)
    print(result.conclusion)
    print(f"{result.names[1]}, {len(result.truth) // seeds} injections: found / false, and F1")
    print(f"{'':<18}{'best case':>20}{'label-free':>20}")
    for name, rows in result.summary.groupby("name", sort=False):
        counts = rows[["true_positives", "false_positives", "f1"]].to_numpy()
        cells = (f"{true:.4g} / {false:<5.4g}{f1:5.2f}" for true, false, f1 in counts)
        print(f"{name:<18}" + "".join(f"{cell:>20}" for cell in cells))
    point_to(out)


def tune(
    trial: Trial,
    settings: SettingOptions,
    reader: Reader,
    out: OutFolder,
    runs: RunPair = None,
    grid: Annotated[
        list[str] | None,
        Option(metavar="NAME=A,B", help="A setting and the values to try; repeatable."),
    ] = None,
    detector: Annotated[
        str | None, Option(metavar="NAME", help="The detector: ocsvm (default), iforest or lof.")
    ] = None,
    features: Features = None,
    scheduler: Scheduler = None,
) -> None:
    """Search a grid of settings, and save the winning model."""
    from railsift.report.study import folders, save_tuning
    from railsift.study import tuning

    changes = settings.changes(detector=detector, features=features, seed=trial.seed)
    run_settings = railsift.Settings(detector="ocsvm").changed(changes)
    injection = railsift.Injection().changed(trial.injection_changes())
    values = _parse_grid(grid) if grid else None
    inputs = _check_study(folders.TUNING, out, reader, runs or [], *settings.files, *trial.files)
    with progress_bar() as progress:
        result = tuning.tune(
            *trial.open_runs(reader, runs, run_settings.seed),
            values,
            settings=run_settings,
            injection=injection,
            waveforms=read_waveforms(trial.waveforms),
            mapper=_choose_mapper(scheduler),
            progress=progress,
        )
        save_tuning(result, out, inputs=inputs)
    shown = result.table[[*result.varied, "select_f1", "f1"]].head(10)
    shown = shown.round({"select_f1": 3, "f1": 3}).rename(columns={"f1": "report_f1"})
    print(shown.to_string(index=False))
    print(
        f"The best of {len(result.table)} is saved as {out / folders.MODEL_FILE}. With its "
        f"label-free threshold, it has F1 {result.label_free.f1.value:.2f} on the reporting "
        "stretch."
    )
    point_to(out)


def campaign(
    trial: Trial,
    settings: SettingOptions,
    reader: Reader,
    out: OutFolder,
    run: Annotated[
        Path | None, Argument(metavar="[RUN]", help="A recording; without one, it is simulated.")
    ] = None,
    count: Annotated[
        int | None, Option(metavar="N", help="How many defects to inject (default 2000).")
    ] = None,
    detector: Annotated[
        list[str] | None,
        Option(
            metavar="NAME[:SET]",
            help="A detector, such as matched (default) or lof:space; repeatable.",
        ),
    ] = None,
    model: Annotated[
        list[Path] | None, Option(metavar="FILE", help="A model from `train`; repeatable.")
    ] = None,
    training: Annotated[
        Path | None,
        Option(metavar="RUN", help="The run to train on, in place of the untouched one."),
    ] = None,
    false_alarms_per_100km: Annotated[
        float | None,
        Option(metavar="N", help="The events allowed on the untouched run (default 5)."),
    ] = None,
    scheduler: Scheduler = None,
) -> None:
    """Measure the probability of detection against the size of a defect."""
    from railsift.report.study import folders, save_campaign
    from railsift.study import sensitivity
    from railsift.study.design import Design

    run_settings = railsift.Settings().changed(settings.changes(seed=trial.seed))
    design = Design().changed(
        trial.injection_changes(count=count, false_alarms_per_100km=false_alarms_per_100km)
    )
    detectors: list[Any] = [
        run_settings.changed(dict(zip(("detector", "features"), name.split(":", 1), strict=False)))
        for name in _split_commas(detector)
    ]
    detectors += map(railsift.load_model, model or [])
    runs = [*filter(None, [run, training])]
    inputs = _check_study(
        folders.CAMPAIGN, out, reader, runs, *model or [], *settings.files, *trial.files
    )
    healthy, recording = trial.open_runs(
        reader, [training or run, run] if run else None, run_settings.seed
    )
    if training and not run:
        healthy = reader.read([training])
    with progress_bar() as progress:
        result = sensitivity.campaign(
            recording,
            detectors or [run_settings],
            training=None if run and not training else healthy,
            design=design,
            waveforms=read_waveforms(trial.waveforms),
            mapper=_choose_mapper(scheduler),
            progress=progress,
        )
        save_campaign(result, out, inputs=inputs)
    print(
        f"{result.name}: the peak in {result.unit} that is found 90% of the time, with "
        f"{result.events} events on the untouched run."
    )
    sizes = result.sizes[result.sizes["by"].isin(["all", "kind"])]
    table = sizes.pivot(index="name", columns="group", values="size_90")[sizes["group"].unique()]
    print(table.rename_axis(index=None, columns=None).round(1).to_string(na_rep="n/a"))
    point_to(out)


def explain(
    settings: SettingOptions,
    reader: Reader,
    run: Run,
    out: OutFolder,
    model: ModelFile = None,
    at: Annotated[
        list[float] | None, Option(metavar="M", help="A position to explain; repeatable.")
    ] = None,
    events: Annotated[int, Option(metavar="N", help="Without --at, the N largest events.")] = 5,
    detector: DetectorName = None,
    features: Features = None,
) -> None:
    """Show which features or bands raised events, and rank the features."""
    from railsift.pipeline.configuration import check_effect, drop_unread
    from railsift.report.study.explanation import cause_text, save_explanation
    from railsift.report.study.folders import EXPLANATION, REDUCED_FILE
    from railsift.study import explanation
    from railsift.study.ranking import rank_features, settings_for_ranking
    from railsift.study.runs import held

    changes = settings.changes(detector=detector, features=features)
    trained = railsift.load_model(model).changed(changes) if model else None
    run_settings = trained.settings if trained else railsift.Settings().changed(changes)
    if not trained:
        # The ranking reads the features and the windows, whichever detector is explained.
        check_effect([run_settings, settings_for_ranking(run_settings)])
    inputs = _check_study(EXPLANATION, out, reader, [run], model, *settings.files)
    with progress_bar() as progress:
        recording = held(reader.read([run]), progress)
        result = explanation.explain(
            recording,
            trained or drop_unread(run_settings),
            at_m=at or (),
            events=events,
            progress=progress,
        )
        ranking = rank_features(recording, run_settings, progress=progress)
        save_explanation(result, ranking, out, inputs=inputs)
    for cause in result.causes:
        print(f"{cause.position_m:,.1f} m, {cause.channel}: {cause_text(cause)}")
    kept = ranking.settings.windows.keep
    print(f"{out / REDUCED_FILE} keeps {len(kept)} of {len(ranking.table)} features for `train`.")
    point_to(out)


def _check_study(
    study: "StudyFolder", out: Path, reader: Reader, runs: list[Path], *other_inputs: Path | None
) -> list[Path]:
    """Refuse before any long work what would fail after it, and return the input files."""
    from railsift.core.extras import require
    from railsift.core.outputs import check_targets

    require("study", "matplotlib")
    if not runs and reader.keywords:
        flags = " and ".join(map(option, reader.keywords))
        raise RailsiftError(f"Simulated runs are not read from a file; leave out {flags}.")
    inputs = [*runs, *reader.files, *filter(None, other_inputs)]
    check_targets(study.outputs(out), inputs)
    return inputs


def _parse_grid(texts: list[str]) -> dict[str, list[str | None]]:
    grid: dict[str, list[str | None]] = {}
    for text in texts:
        name, equals, values = text.partition("=")
        if not equals:
            raise RailsiftError(f"--grid takes NAME=A,B,..., not {text!r}.")
        choices = [None if value.lower() == "none" else value for value in _split_commas([values])]
        grid.setdefault(name.strip(), []).extend(choices)
    return grid


def _split_commas(texts: list[str] | None) -> list[str]:
    return [part.strip() for text in texts or [] for part in text.split(",") if part.strip()]


def _choose_mapper(scheduler: str | None) -> "Mapper":
    """Without a cluster, jobs run in turn, since each already uses every core."""
    if scheduler is None:
        return map
    from railsift.fleet.workers import map_jobs

    return partial(map_jobs, scheduler=scheduler)
