"""`detect` and `train`: commands that find defects, and that learn what healthy track is like."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

import railsift
from railsift.cli.console import point_to, progress_bar, show_doubts, show_result
from railsift.cli.options import (
    DetectorName,
    FalseAlarms,
    Features,
    Join,
    ModelFile,
    OutFolder,
    Reader,
    Runs,
    Scheduler,
    Seed,
    SettingOptions,
)
from railsift.core.errors import RailsiftError
from railsift.core.wording import counted

if TYPE_CHECKING:
    import pandas as pd


def detect(
    settings: SettingOptions,
    reader: Reader,
    runs: Runs,
    out: OutFolder,
    model: ModelFile = None,
    false_alarms_per_100km: FalseAlarms = None,
    detector: DetectorName = None,
    features: Features = None,
    line: Annotated[
        Path | None, Option(metavar="STORE", help="Also give places in this line's km posts.")
    ] = None,
    join: Join = False,
    scheduler: Scheduler = None,
) -> None:
    """Find the track defects in recordings. With several, each gets a folder in DIR."""
    from railsift.core.outputs import check_targets
    from railsift.fleet.archive import Order, detect_runs
    from railsift.fleet.workers import map_jobs
    from railsift.report import result_outputs

    changes = settings.changes(
        false_alarms_per_100km=false_alarms_per_100km,
        detector=detector,
        features=features,
    )
    order = Order(model, changes, reader.keywords, line)
    inputs = [*runs, *order.files, *settings.files]
    check_targets(result_outputs(out), inputs)
    if join or len(runs) == 1:
        with progress_bar() as progress:
            if scheduler:
                paths = [run.absolute() for run in runs]
                (result,) = map_jobs(order.absolute().detect, [paths], scheduler=scheduler)
            else:
                result = order.detect(runs, progress)
            railsift.save(result, out)
        show_result(result)
        point_to(out)
        return
    with progress_bar() as progress:
        table = detect_runs(runs, out, order, scheduler=scheduler, progress=progress)
    _show_runs(table, out)


def _show_runs(table: "pd.DataFrame", out: Path) -> None:
    for row in table.to_dict("records"):
        if row["status"] == "failed":
            print(f"Error: {row['error']}", file=sys.stderr)
        elif row["status"] == "done":
            defects = counted(row["events"], "defect")
            assessed = f"{row['km_assessed']:,.2f} of {row['km']:,.2f} km assessed"
            print(f"{row['run']}: {defects}; {assessed}.")
        elif row["doubts"]:
            print(f"{row['run']}: unchanged.")
        show_doubts(filter(None, [row["doubts"]]))
    counts = table["status"].value_counts()
    tally = ", ".join(f"{count:,} {status}" for status, count in counts.items())
    print(
        f"{len(table):,} runs: {tally}. Results are in {out}; start with runs.csv and events.csv."
    )
    if failed := counts.get("failed", 0):
        raise RailsiftError(
            f"{failed:,} of {len(table):,} runs failed; {out / 'runs.csv'} says why."
        )


def train(
    settings: SettingOptions,
    reader: Reader,
    runs: Runs,
    out: Annotated[Path, Option("--out", "-o", metavar="FILE", help="The model file to write.")],
    detector: DetectorName = None,
    features: Features = None,
    false_alarms_per_100km: FalseAlarms = None,
    seed: Seed = None,
    join: Join = False,
) -> None:
    """Learn healthy track from recordings, which need no labels."""
    from railsift.core.outputs import check_targets
    from railsift.pipeline.model import MODEL_KIND

    changes = settings.changes(
        detector=detector,
        features=features,
        false_alarms_per_100km=false_alarms_per_100km,
        seed=seed,
    )
    train_settings = railsift.Settings().changed(changes)
    check_targets([MODEL_KIND.at(out)], [*runs, *reader.files, *settings.files])
    with progress_bar() as progress:
        recordings = [reader.read(runs)] if join else [reader.read([run]) for run in runs]
        model = railsift.train(recordings, train_settings, progress=progress)
        model.save(out)
    rate = train_settings.false_alarms_per_100km
    print(
        f"Wrote {out}: {train_settings.detector}, with a threshold of "
        f"{model.threshold(1):.4g} for {rate:g} false alarms per 100 km."
    )
    if note := model.extrapolation:
        print(note)
