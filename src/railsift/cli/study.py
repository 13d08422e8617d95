"""`compare`, `tune`, `campaign` and `explain`: the paper's study, on any recordings."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import railsift
from railsift.cli.console import point_to, progress_bar
from railsift.cli.options import (
    Changes,
    DetectorName,
    Features,
    ModelFile,
    OutFolder,
    Reader,
    Run,
    Scheduler,
    Seed,
    SettingsFile,
    Waveforms,
    gather_settings,
    reads_runs,
    waveforms_in,
)
from railsift.core.errors import RailsiftError

if TYPE_CHECKING:
    from railsift.core.recording import Recording
    from railsift.report.study.folders import StudyFolder
    from railsift.study.runs import Mapper

_PAPER_KM = 113.0

Pair = Annotated[
    list[Path] | None,
    Argument(metavar="[TRAINING VALIDATION]", help="Two runs; without them, both are simulated."),
]
Km = Annotated[
    float | None, Option(metavar="N", help="The length of simulated runs (default 113).")
]
Injecting = Annotated[
    list[str] | None,
    Option("--inject", metavar="NAME=VALUE", help="Change a setting of the injection; repeatable."),
]


@reads_runs
def compare(
    reader: Reader,
    out: OutFolder,
    runs: Pair = None,
    detector: Annotated[
        list[str] | None, Option(metavar="NAME", help="Only these detectors; repeatable.")
    ] = None,
    features: Annotated[
        list[str] | None,
        Option(metavar="SET", help="The paper's three by default; wavelet, emd or all."),
    ] = None,
    seeds: Annotated[int, Option(metavar="N", help="Sets of injections to average over.")] = 1,
    km: Km = None,
    seed: Seed = None,
    inject: Injecting = None,
    waveforms: Waveforms = None,
    settings: SettingsFile = None,
    changes: Changes = None,
) -> None:
    """Compare detectors and feature sets on injected defects."""
    from railsift.report.study import folders, save_comparison
    from railsift.study import comparison

    sets = _listed(features) or comparison.PAPER_SETS
    chosen = railsift.Settings().changed(gather_settings(settings, changes, seed=seed))
    injection = railsift.Injection().changed(gather_settings(None, inject, seed=seed))
    inputs = _ready(folders.COMPARISON, out, reader, *runs or [], settings, waveforms)
    with progress_bar() as progress:
        result = comparison.compare(
            *_pair(reader, runs, km, chosen.seed),
            settings=chosen,
            injection=injection,
            waveforms=waveforms_in(waveforms),
            detectors=_listed(detector) or None,
            features=comparison.FEATURE_SETS if sets == ["all"] else sets,
            seeds=seeds,
            progress=progress,
        )
        progress("Drawing the figures", None)
        save_comparison(result, out, inputs=inputs)
    print(f"{result.names[1]}, {len(result.truth) // seeds} injections: found / false, and F1")
    print(f"{'':<18}{'best case':>20}{'label-free':>20}")
    for name, own in result.summary.groupby("name", sort=False):
        counts = own[["true_positives", "false_positives", "f1"]].to_numpy()
        cells = (f"{found:.4g} / {false:<5.4g}{f1:5.2f}" for found, false, f1 in counts)
        print(f"{name:<18}" + "".join(f"{cell:>20}" for cell in cells))
    point_to(out)


@reads_runs
def tune(
    reader: Reader,
    out: OutFolder,
    runs: Pair = None,
    grid: Annotated[
        list[str] | None,
        Option(metavar="NAME=A,B", help="A setting and the values to try; repeatable."),
    ] = None,
    detector: Annotated[
        str | None, Option(metavar="NAME", help="ocsvm (the default), iforest or lof.")
    ] = None,
    features: Features = None,
    km: Km = None,
    seed: Seed = None,
    inject: Injecting = None,
    waveforms: Waveforms = None,
    scheduler: Scheduler = None,
    settings: SettingsFile = None,
    changes: Changes = None,
) -> None:
    """Search a grid of settings, and save the winning model."""
    from railsift.report.study import folders, save_tuning
    from railsift.study import tuning

    changed = gather_settings(settings, changes, detector=detector, features=features, seed=seed)
    chosen = railsift.Settings(detector="ocsvm").changed(changed)
    injection = railsift.Injection().changed(gather_settings(None, inject, seed=seed))
    values = _grid(grid) if grid else None
    inputs = _ready(folders.TUNING, out, reader, *runs or [], settings, waveforms)
    with progress_bar() as progress:
        result = tuning.tune(
            *_pair(reader, runs, km, chosen.seed),
            values,
            settings=chosen,
            injection=injection,
            waveforms=waveforms_in(waveforms),
            mapper=_mapper(scheduler),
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


@reads_runs
def campaign(
    reader: Reader,
    out: OutFolder,
    run: Annotated[
        Path | None, Argument(metavar="[RUN]", help="A recording; without one, it is simulated.")
    ] = None,
    count: Annotated[int | None, Option(metavar="N", help="Injections (default 2000).")] = None,
    detector: Annotated[
        list[str] | None,
        Option(
            metavar="NAME[:SET]", help="Such as matched (the default) or lof:space; repeatable."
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
    km: Km = None,
    seed: Seed = None,
    inject: Injecting = None,
    waveforms: Waveforms = None,
    scheduler: Scheduler = None,
    settings: SettingsFile = None,
    changes: Changes = None,
) -> None:
    """Measure the chance of detection against the size of a defect."""
    from railsift.report.study import folders, save_campaign
    from railsift.study import sensitivity
    from railsift.study.design import Design

    chosen = railsift.Settings().changed(gather_settings(settings, changes, seed=seed))
    named = {"count": count, "seed": seed, "false_alarms_per_100km": false_alarms_per_100km}
    design = Design().changed(gather_settings(None, inject, **named))
    detectors: list[Any] = [
        chosen.changed(dict(zip(("detector", "features"), name.split(":", 1), strict=False)))
        for name in _listed(detector)
    ]
    detectors += map(railsift.load_model, model or [])
    inputs = _ready(folders.CAMPAIGN, out, reader, run, training, *model or [], settings, waveforms)
    healthy, recording = _pair(reader, [training or run, run] if run else None, km, chosen.seed)
    if training and not run:
        healthy = reader.read([training])
    with progress_bar() as progress:
        result = sensitivity.campaign(
            recording,
            detectors or [chosen],
            training=None if run and not training else healthy,
            design=design,
            waveforms=waveforms_in(waveforms),
            mapper=_mapper(scheduler),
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


@reads_runs
def explain(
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
    settings: SettingsFile = None,
    changes: Changes = None,
) -> None:
    """Tell which features or bands raised events, and rank the features."""
    from railsift.report.study.explanation import cause_text, save_explanation
    from railsift.report.study.folders import EXPLANATION, REDUCED_FILE
    from railsift.study import explanation
    from railsift.study.ranking import rank_features
    from railsift.study.runs import held

    changed = gather_settings(settings, changes, detector=detector, features=features)
    loaded = railsift.load_model(model).changed(changed) if model else None
    chosen = loaded.settings if loaded else railsift.Settings().changed(changed)
    inputs = _ready(EXPLANATION, out, reader, run, model, settings)
    with progress_bar() as progress:
        recording = held(reader.read([run]), progress)
        result = explanation.explain(
            recording, loaded or chosen, at_m=at or (), events=events, progress=progress
        )
        ranking = rank_features(recording, chosen, progress=progress)
        save_explanation(result, ranking, out, inputs=inputs)
    for cause in result.causes:
        print(f"{cause.position_m:,.1f} m, {cause.channel}: {cause_text(cause)}")
    kept = ranking.settings.windows.keep
    print(f"{out / REDUCED_FILE} keeps {len(kept)} of {len(ranking.table)} features for `train`.")
    point_to(out)


def _ready(study: "StudyFolder", out: Path, reader: Reader, *paths: Path | None) -> list[Path]:
    """The inputs, once it is clear that the results can be drawn and written."""
    from railsift.core.extras import require
    from railsift.core.outputs import check_targets

    require("study", "matplotlib")
    inputs = [*reader.files, *filter(None, paths)]
    check_targets(study.outputs(out), inputs)
    return inputs


def _pair(
    reader: Reader, runs: list[Path] | None, km: float | None, seed: int
) -> "tuple[Recording, Recording]":
    from railsift.study.runs import simulated_pair

    if not runs:
        return simulated_pair(_PAPER_KM if km is None else km, seed)
    if km is not None:
        raise RailsiftError("--km is the length of simulated runs; leave it out with your own.")
    if len(runs) != 2:
        raise RailsiftError("Give a training run and a validation run, or none to simulate both.")
    return reader.read(runs[:1]), reader.read(runs[1:])


def _grid(options: list[str]) -> dict[str, list[str | None]]:
    grid: dict[str, list[str | None]] = {}
    for option in options:
        name, equals, values = option.partition("=")
        if not equals:
            raise RailsiftError(f"--grid takes NAME=A,B,..., not {option!r}.")
        own = [None if value.lower() == "none" else value for value in _listed([values])]
        grid.setdefault(name.strip(), []).extend(own)
    return grid


def _listed(options: list[str] | None) -> list[str]:
    return [part.strip() for option in options or [] for part in option.split(",") if part.strip()]


def _mapper(scheduler: str | None) -> "Mapper":
    """Here one job at a time already fills the cores, and needs no copy of the runs."""
    if scheduler is None:
        return map
    from railsift.fleet.workers import map_jobs

    return partial(map_jobs, scheduler=scheduler)
