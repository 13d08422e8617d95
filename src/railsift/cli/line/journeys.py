"""`line add`, `runs`, `date` and `remove`: commands that manage a line's runs."""

import sys
from datetime import datetime
from typing import Annotated

from typer import Argument, Option

import railsift
from railsift import line
from railsift.cli.console import progress_bar, show_table
from railsift.cli.line.arguments import Date, Run, Store
from railsift.cli.options import (
    FalseAlarms,
    Join,
    ModelFile,
    Reader,
    Runs,
    SettingOptions,
)
from railsift.core.errors import RailsiftError
from railsift.core.wording import counted

Coordinate = Annotated[
    str | None,
    Option(metavar="NAME", help="A GNSS channel, if its name is not recognised; or none."),
]


def add(
    settings: SettingOptions,
    reader: Reader,
    store: Store,
    runs: Runs,
    date: Date = None,
    model: ModelFile = None,
    false_alarms_per_100km: FalseAlarms = None,
    latitude: Coordinate = None,
    longitude: Coordinate = None,
    renewed: Annotated[
        bool, Option("--renewed", help="Track that does not match the line was relaid.")
    ] = False,
    join: Join = False,
) -> None:
    """Detect defects in runs, oldest first, and link them into the line's sites.

    Without --date, a run takes the day on which its file says that it began.
    """
    from railsift.io import read_fixes
    from railsift.pipeline.configuration import settings_of

    changes = settings.changes(false_alarms_per_100km=false_alarms_per_100km)
    trained = railsift.load_model(model) if model else None
    settings_of(trained, changes)  # Refuse bad settings once, and not for each run.
    jobs, failures = [runs] if join else [[run] for run in runs], 0
    if date and len(jobs) > 1:
        raise RailsiftError("--date is the date of one run; add dated runs one at a time.")
    for paths in jobs:
        try:
            with progress_bar() as progress:
                run = reader.read(paths)
                fixes = read_fixes(paths, latitude=latitude, longitude=longitude, **reader.keywords)
                added = line.add_run(
                    store, run, trained, date=date, fixes=fixes, renewed=renewed, progress=progress,
                    **changes,
                )  # fmt: skip
        except RailsiftError as error:
            if len(jobs) == 1:
                raise
            failures += 1
            print(f"Error: {error}", file=sys.stderr)
            continue
        if added.result is None:
            print(f"{run.name} is already run {added.run}; nothing changed.")
            continue
        summary = added.result.summary
        print(
            f"{run.name} is run {added.run}: {summary.km_assessed:,.2f} of {summary.km:,.2f} km "
            f"assessed, {counted(summary.events, 'defect')}, "
            f"{counted(added.new_sites, 'new site')}."
        )
        if added.doubts:
            print("This run has doubts, so it can raise sites but proves none sound:")
        for doubt in added.doubts:
            print(f"  {doubt}")
        findings = (*summary.wheel_findings, *summary.sensor_findings)
        for note in (*added.notes, *(finding.text for finding in findings), *summary.notes):
            if note not in added.doubts:
                print(note)
    if failures:
        raise RailsiftError(f"{failures} of {len(jobs)} runs were not added.")


def runs(store: Store) -> None:
    """List the line's runs."""
    show_table(line.runs(store))


def date(
    store: Store,
    run: Run,
    day: Annotated[
        datetime, Argument(formats=["%Y-%m-%d"], metavar="YYYY-MM-DD", help="When it took place.")
    ],
) -> None:
    """Give a run its date, or correct it."""
    line.set_date(store, run, day)
    print(f"Run {run} is dated {day:%Y-%m-%d}.")


def remove(store: Store, run: Run) -> None:
    """Take a run out, as if it had never been added. Sites keep their names and verdicts."""
    print(f"Removed run {run}.", *line.remove_run(store, run), sep="\n")
