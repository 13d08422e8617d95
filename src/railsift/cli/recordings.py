"""`info`, `simulate` and `inject`: commands that describe or make recordings."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

import railsift
from railsift.cli.console import progress_bar
from railsift.cli.options import (
    Changes,
    Reader,
    Run,
    Seed,
    SettingsFile,
    Waveforms,
    gathered,
    reads_runs,
    waveforms_in,
)
from railsift.core.errors import RailsiftError
from railsift.core.outputs import staged

if TYPE_CHECKING:
    import pandas as pd

    from railsift.core.progress import Progress
    from railsift.core.recording import Recording

Out = Annotated[Path, Option("--out", "-o", metavar="RUN", help="A .parquet, .csv or .mf4 file.")]
_TRUTH = Option(metavar="CSV", help="Where to list the defects that were put in.")


@reads_runs
def info(
    reader: Reader,
    run: Run,
    write_setup: Annotated[
        Path | None, Option(metavar="FILE.toml", help="Write a setup file to start from.")
    ] = None,
) -> None:
    """Show a recording's channels, and what each would be used for."""
    from railsift.io import info_text, setup_text

    found = railsift.info(run, **reader.keywords)
    if write_setup:
        if write_setup.exists():
            raise RailsiftError(f"{write_setup} exists and may hold your edits; choose a new name.")
        with staged(write_setup) as (draft,):
            draft.write_text(setup_text(found), encoding="utf-8")
    print(info_text(found))


def simulate(
    out: Out,
    km: Annotated[float | None, Option(metavar="N", help="The length (default 10).")] = None,
    seed: Seed = None,
    defects: Annotated[
        int, Option(metavar="N", min=0, help="Put this many squats, welds and joints in the rail.")
    ] = 0,
    defects_from: Annotated[
        Path | None, Option(metavar="CSV", help="Or put in the defects listed here.")
    ] = None,
    truth: Annotated[Path | None, _TRUTH] = None,
    settings: SettingsFile = None,
    changes: Changes = None,
) -> None:
    """Simulate a measuring wheel on track."""
    from railsift.io import read_events

    scenario = railsift.Scenario().changed(gathered(settings, changes, km=km, seed=seed))
    if defects and defects_from:
        raise RailsiftError("Give --defects or --defects-from, not both.")
    table = read_events(defects_from) if defects_from else railsift.place_defects(scenario, defects)
    inputs = [*filter(None, [settings, defects_from])]
    with progress_bar() as progress:
        write_run(railsift.simulate(scenario, table), out, table, truth, inputs, progress)
    print(f"Wrote {out}: {scenario.km:g} simulated km with {len(table)} defects.")


@reads_runs
def inject(
    reader: Reader,
    run: Run,
    out: Out,
    truth: Annotated[Path, _TRUTH],
    count: Annotated[int | None, Option(metavar="N", help="How many (default 81).")] = None,
    seed: Seed = None,
    waveforms: Waveforms = None,
    settings: SettingsFile = None,
    changes: Changes = None,
) -> None:
    """Add known defect waveforms to a recording."""
    chosen = railsift.Injection().changed(gathered(settings, changes, count=count, seed=seed))
    own = waveforms_in(waveforms)
    inputs = [run, *reader.files, *filter(None, [settings, waveforms])]
    with progress_bar() as progress:
        injected, table = railsift.inject(reader.read([run]), settings=chosen, waveforms=own)
        write_run(injected, out, table, truth, inputs, progress)
    print(f"Wrote {out} with {len(table)} injected defects, listed in {truth}.")


def write_run(
    recording: "Recording",
    out: Path,
    table: "pd.DataFrame",
    truth: Path | None,
    inputs: list[Path],
    progress: "Progress",
) -> None:
    from railsift.core.progress import with_progress
    from railsift.io import write_table

    with staged(out, *filter(None, [truth]), inputs=inputs) as drafts:
        railsift.write(with_progress(recording, f"Writing {out.name}", progress), drafts[0])
        if truth:
            write_table(table, drafts[1])
