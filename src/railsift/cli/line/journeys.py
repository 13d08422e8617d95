"""`line add`, `runs`, `date` and `remove`: commands that manage a line's runs."""

import sys
from datetime import datetime
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from railsift import line
from railsift.cli.console import progress_bar, show_table
from railsift.cli.line.arguments import Date, Run, Store
from railsift.cli.options import (
    FalseAlarms,
    Join,
    ModelFile,
    Reader,
    Scheduler,
    SettingOptions,
)
from railsift.core.errors import RailsiftError
from railsift.core.wording import counted


def add(
    settings: SettingOptions,
    reader: Reader,
    store: Store,
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="Recordings, or folders of them.")],
    date: Date = None,
    model: ModelFile = None,
    false_alarms_per_100km: FalseAlarms = None,
    renewed: Annotated[
        bool, Option("--renewed", help="Track that does not match the line was relaid.")
    ] = False,
    start_with: Annotated[
        int | None, Option(metavar="N", help="The journey of a day's file that starts a new line.")
    ] = None,
    join: Join = False,
    scheduler: Scheduler = None,
) -> None:
    """Detect defects and changes in runs, oldest first, and link them into the line's sites.

    Without --date, a run takes the day on which its file says that it began, or that its name has.
    Of a file in which the train reverses, the journeys that lie on the line are added.
    """
    from railsift.fleet.archive import Order
    from railsift.fleet.lines import add_runs

    changes = settings.changes(false_alarms_per_100km=false_alarms_per_100km)
    is_single = join or (len(runs) == 1 and not runs[0].is_dir())
    count, left, errors = 0, 0, []
    told: set[str] = set()
    with progress_bar() as progress:
        for outcome in add_runs(
            store, runs, Order(model, changes, reader.keywords), join=join, date=date,
            renewed=renewed, start_with=start_with, scheduler=scheduler, progress=progress,
        ):  # fmt: skip
            count += 1
            if outcome.added:
                _show_added(outcome.name, outcome.added, told)
            elif outcome.is_left:
                left += 1
                print(outcome.error)
            else:
                errors.append(outcome.error)
    if is_single and len(errors) == count == 1:
        raise RailsiftError(errors[0])
    for error in errors:
        print(f"Error: {error}", file=sys.stderr)
    if errors:
        raise RailsiftError(f"{len(errors)} of {count} runs were not added.")
    if left == count:
        raise RailsiftError(
            f"No journey lies on the line in {store}; check that it is the right one."
        )
    if left:
        print(
            "To start another track's store from a journey that was left out, use --start-with N."
        )


def _show_added(name: str, added: "line.Added", told: set[str]) -> None:
    """A routine note that was `told` of an earlier run is not repeated."""
    if added.result is None:
        print(f"{name} is already run {added.run}; nothing changed.")
        return
    summary = added.result.summary
    print(
        f"{name} is run {added.run}: {summary.km_assessed:,.2f} of {summary.km:,.2f} km "
        f"assessed, {counted(summary.events, 'defect')}, {counted(added.new_sites, 'new site')}."
    )
    if added.older_sites:
        older = counted(added.older_sites, "site")
        print(f"It also opened {older} where earlier runs show the same, under the threshold.")
    if added.doubts:
        print("This run has doubts, so it can raise sites but proves none sound:")
    for doubt in added.doubts:
        print(f"  {doubt}")
    findings = (*summary.wheel_findings, *summary.sensor_findings)
    for note in (*added.notes, *(finding.text for finding in findings), *summary.notes):
        if note not in added.doubts and note not in told:
            print(note)
    told.update(summary.notes)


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
