"""`simulate` and `inject`: commands that make recordings with known defects."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

import railsift
from railsift.cli.console import progress_bar
from railsift.cli.options import (
    Reader,
    Run,
    Seed,
    SettingOptions,
    Waveforms,
    read_waveforms,
)
from railsift.core.errors import RailsiftError
from railsift.core.outputs import Output, check_targets, staged
from railsift.core.outputs.kinds import table_kind, text_kind

if TYPE_CHECKING:
    import pandas as pd

    from railsift.core.progress import Progress
    from railsift.core.recording import Recording
    from railsift.io.writing.writers import Maker

Out = Annotated[
    Path, Option("--out", "-o", metavar="RUN", help="The .parquet, .csv or .mf4 file to write.")
]
_TRUTH = Option(metavar="CSV", help="Where to list the defects that were put in.")
_TRUTH_KIND = table_kind(
    "a truth table from `simulate` or `inject`",
    "position_m,kind,rail,depth_mm,length_m,shape,wavelength_m",
    "position_m,rail,kind,gain,shift_octaves,peak,unit",
)
# A real line's assets file may have the same columns, so the items' names tell the two apart.
_ASSETS_KIND = text_kind(
    "an assets file from `simulate`", r"name,type,position_m,end_m,rail\n(simulated 1,|\Z)"
)


def simulate(
    settings: SettingOptions,
    out: Out,
    km: Annotated[
        float | None, Option(metavar="N", help="The length of the run (default 10).")
    ] = None,
    seed: Seed = None,
    defects: Annotated[
        int, Option(metavar="N", min=0, help="Put this many squats, welds and joints in the rail.")
    ] = 0,
    defects_from: Annotated[
        Path | None, Option(metavar="CSV", help="Or put in the defects listed here.")
    ] = None,
    truth: Annotated[Path | None, _TRUTH] = None,
    assets: Annotated[
        Path | None,
        Option(metavar="CSV", help="Where to list the line's bridges, turnouts, joints and welds."),
    ] = None,
) -> None:
    """Simulate a measuring wheel on track."""
    from railsift.io import read_events
    from railsift.simulation import list_furniture
    from railsift.simulation.track.defects import Defect

    scenario = railsift.Scenario().changed(settings.changes(km=km, seed=seed))
    if defects and defects_from:
        raise RailsiftError("Give --defects or --defects-from, not both.")
    table = read_events(defects_from) if defects_from else railsift.place_defects(scenario, defects)
    inputs = [*settings.files, *filter(None, [defects_from])]
    outputs = check_run_outputs("simulate", out, truth, inputs)
    furniture = {_ASSETS_KIND.at(assets): list_furniture(scenario)} if assets else {}
    check_targets([*outputs, *furniture], inputs)
    # A truth table is known by its columns, so it has them all even if the user's list did not.
    truth_table = table.reindex(columns=list(dict.fromkeys([*table.columns, *Defect._fields])))
    with progress_bar() as progress:
        write_run(
            "simulate",
            railsift.simulate(scenario, table),
            truth_table,
            outputs,
            progress,
            furniture,
        )
    print(f"Wrote {out}: {scenario.km:g} simulated km with {len(table)} defects.")


def inject(
    settings: SettingOptions,
    reader: Reader,
    run: Run,
    out: Out,
    truth: Annotated[Path, _TRUTH],
    count: Annotated[int | None, Option(metavar="N", help="How many defects (default 81).")] = None,
    seed: Seed = None,
    waveforms: Waveforms = None,
) -> None:
    """Add known defect waveforms to a recording."""
    injection = railsift.Injection().changed(settings.changes(count=count, seed=seed))
    own_waveforms = read_waveforms(waveforms)
    inputs = [run, *reader.files, *settings.files, *filter(None, [waveforms])]
    outputs = check_run_outputs("inject", out, truth, inputs)
    with progress_bar() as progress:
        injected, table = railsift.inject(
            reader.read([run]), settings=injection, waveforms=own_waveforms
        )
        write_run("inject", injected, table, outputs, progress)
    print(f"Wrote {out} with {len(table)} injected defects, listed in {truth}.")


def check_run_outputs(
    maker: "Maker", out: Path, truth: Path | None, inputs: list[Path]
) -> list[Output]:
    """The run and any truth table to write, once it is clear that they can be written."""
    from railsift.io.writing import recording_kind, writer_for

    writer_for(out)
    outputs = [recording_kind(maker).at(out), *([_TRUTH_KIND.at(truth)] if truth else [])]
    check_targets(outputs, inputs)
    return outputs


def write_run(
    maker: "Maker",
    recording: "Recording",
    truth: "pd.DataFrame",
    outputs: list[Output],
    progress: "Progress",
    other_tables: "dict[Output, pd.DataFrame] | None" = None,
) -> None:
    from railsift.core.progress import with_progress
    from railsift.io import write_table
    from railsift.io.writing import write_draft

    tables = dict.fromkeys(outputs[1:], truth) | (other_tables or {})
    with staged(outputs[0], *tables) as (run, *drafts):
        write_draft(with_progress(recording, f"Writing {run.name}", progress), run, maker)
        for table, draft in zip(tables.values(), drafts, strict=True):
            write_table(table, draft)
