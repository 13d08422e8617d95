"""`line`: follow one line's sites over its runs."""

import sys
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import railsift
from railsift import line
from railsift.cli.console import progress_bar
from railsift.cli.options import (
    Changes,
    FalseAlarms,
    Join,
    ModelFile,
    Reader,
    Runs,
    SettingsFile,
    gather_settings,
    given,
    reads_runs,
)
from railsift.core.errors import RailsiftError
from railsift.core.wording import counted

if TYPE_CHECKING:
    import pandas as pd

Store = Annotated[Path, Argument(metavar="STORE", help="The line's file.")]
Site = Annotated[str, Argument(metavar="SITE", help="A name such as S0012.")]
Date = Annotated[
    datetime | None, Option(formats=["%Y-%m-%d"], metavar="YYYY-MM-DD", help="When it took place.")
]
Run = Annotated[str, Argument(metavar="RUN", help="Its number or name.")]
Coordinate = Annotated[
    str | None, Option(metavar="NAME", help="A GNSS channel, if its name does not tell; or none.")
]

_SHOWN_ROWS = 20


@reads_runs
def add(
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
    settings: SettingsFile = None,
    changes: Changes = None,
) -> None:
    """Detect defects in runs, oldest first, and link them into the line's sites.

    Without --date, a run takes the day on which its file says that it began.
    """
    from railsift.io import read_fixes
    from railsift.pipeline.model import settings_of

    changed = gather_settings(settings, changes, false_alarms_per_100km=false_alarms_per_100km)
    loaded = railsift.load_model(model) if model else None
    settings_of(loaded, changed)  # What every run would refuse is refused once.
    jobs, failures = [runs] if join else [[run] for run in runs], 0
    if date and len(jobs) > 1:
        raise RailsiftError("--date is the date of one run; add dated runs one at a time.")
    for paths in jobs:
        try:
            with progress_bar() as progress:
                run = reader.read(paths)
                fixes = read_fixes(paths, latitude=latitude, longitude=longitude, **reader.keywords)
                added = line.add_run(
                    store, run, loaded, date=date, fixes=fixes, renewed=renewed, progress=progress,
                    **changed,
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


def place(
    store: Store,
    name: Annotated[str | None, Option(metavar="TEXT", help="The line's name.")] = None,
    track: Annotated[str | None, Option(metavar="TEXT", help="Which of its tracks.")] = None,
    start_km: Annotated[
        str | None, Option(metavar="KM", help="Where the first run began: 12.345 or 12+345.")
    ] = None,
    falling: Annotated[bool, Option("--falling", help="The km fell from there.")] = False,
    posts: Annotated[Path | None, Option(metavar="FILE", help="position_m and km.")] = None,
    route: Annotated[
        Path | None, Option(metavar="FILE", help="km, latitude and longitude; or GeoJSON.")
    ] = None,
    assets: Annotated[
        Path | None, Option(metavar="FILE", help="name and km; perhaps end_km, type and rail.")
    ] = None,
) -> None:
    """Give the line its name, chainage, route and assets."""

    if (name, track, start_km, posts, route, assets) == (None,) * 6:
        raise RailsiftError("Nothing to set; `railsift line place --help` lists the options.")
    tables = {"posts": posts, "route": route, "assets": assets}
    line.set_place(store, name=name, track=track, start_km=start_km, falling=falling, **tables)
    print(f"Updated {store}.")


def sites(
    store: Store,
    out: Annotated[
        Path | None, Option("--out", "-o", metavar="FILE", help=".csv .xlsx .geojson .kml .plan")
    ] = None,
    at_least: Annotated[
        str, Option(metavar="LEVEL", help="minor, alert, intervention or immediate.")
    ] = "minor",
    site: Annotated[
        list[str] | None, Option(metavar="NAME", help="Only this site; repeatable.")
    ] = None,
    open_only: Annotated[
        bool | None,
        Option("--open/--all", help="Only the work list (a .plan's default), or every site."),
    ] = None,
    height_m: Annotated[
        float | None, Option(metavar="M", help="Fly this far above take-off.")
    ] = None,
    offset_m: Annotated[
        float | None,
        Option(metavar="M", help="Fly this far right of the track; negative for left."),
    ] = None,
    range_m: Annotated[
        float | None, Option(metavar="M", help="The longest flight, out and back (default 5000).")
    ] = None,
    firmware: Annotated[
        str | None,
        Option(metavar="NAME", help="The drone's autopilot: px4 (default) or ardupilot."),
    ] = None,
) -> None:
    """List the sites by urgency, or export them."""

    if open_only is None:
        open_only = out is not None and out.suffix.lower() == ".plan" and not site
    work = line.work_list(store, at_least=at_least, only=site or (), open_only=open_only)
    tally = (
        f"{counted(len(work.sites), 'site')}, {work.sites['on_work_list'].sum():,} on the work list"
    )
    if out is None:
        print(f"{work.name}: {tally}.", *work.doubts, sep="\n")
        shown = ["site", "address", "rail", "severity", "trend", "kind", "peak", "unit"]
        _show(work.sites[[*shown, "verdict", "reason", "asset"]], _SHOWN_ROWS)
        print(_coverage(store))
        return
    from railsift.report.exports import Flight, export, export_notes

    flight = None
    if height_m is not None and offset_m is not None:
        flight = Flight.of(
            **given(height_m=height_m, offset_m=offset_m, range_m=range_m, firmware=firmware)
        )
    print(f"Wrote {', '.join(map(str, export(work, out, flight)))}: {tally}.")
    for note in (*work.doubts, *export_notes(work, out, flight), _coverage(store)):
        print(note)


def _coverage(store: Path) -> str:
    """Track without sites is sound only where a run has assessed it."""
    table = line.runs(store)
    if table.empty:
        return "The line has no run, so no track is assessed."
    newest, line_km = table.iloc[-1], (table["end_m"].max() - table["start_m"].min()) / 1000
    return (
        f"The newest run, {newest['name']}, assessed {newest['km_assessed']:,.2f} "
        f"of the line's {line_km:,.2f} km."
    )


def history(store: Store, site: Site) -> None:
    """Show one site in every run."""
    _show(line.history(store, site))


def runs(store: Store) -> None:
    """List the line's runs."""
    _show(line.runs(store))


def remove(store: Store, run: Run) -> None:
    """Take a run out, as if it had never been added. Sites keep their names and verdicts."""

    print(f"Removed run {run}.", *line.remove_run(store, run), sep="\n")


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


def verdict(
    store: Store,
    site: Site,
    verdict: Annotated[str, Argument(help="confirmed, nothing-found or repaired.")],
    kind: Annotated[str, Option(metavar="NAME", help="What was found, such as squat.")] = "",
    note: Annotated[str, Option(metavar="TEXT", help="Anything else to keep.")] = "",
    date: Date = None,
) -> None:
    """Record what a crew found at a site."""

    line.record_verdict(store, site, verdict, kind=kind, note=note, date=date)
    print(f"Recorded for {site}: {verdict}.", *_standing(store, site))


def withdraw(
    store: Store,
    site: Site,
    date: Annotated[
        datetime | None,
        Option(formats=["%Y-%m-%d"], metavar="YYYY-MM-DD", help="The day of an earlier verdict."),
    ] = None,
) -> None:
    """Take back the verdict that was entered last for a site."""

    gone = line.withdraw_verdict(store, site, date=date)
    withdrawn = f"Withdrew from {site}: {gone['verdict']}, {gone['verdict_date']}."
    print(withdrawn, *_standing(store, site))


def _standing(store: Path, site: str) -> list[str]:
    """Nothing for a site whose runs were all removed."""
    return [
        f"It is {'on' if row['on_work_list'] else 'off'} the work list: {row['reason']}."
        for row in line.work_list(store, only=[site]).sites.to_dict("records")
    ]


def verdicts(
    store: Store,
    file: Annotated[Path | None, Argument(help="The exported workbook, filled in.")] = None,
) -> None:
    """Import verdicts, if a file is given, and show the precision that they imply."""

    if file:
        print(f"Imported {counted(line.import_verdicts(store, file), 'new verdict')}.")
        table = line.sites(store)
        if len(reopened := table[table["reason"] == line.Reason.UNANSWERED]):
            print("These sites stay on the work list, as their verdicts do not answer every run:")
            _show(reopened[["site", "address", "severity", "last_seen", "verdict", "verdict_date"]])
    _show(line.precision(store).round(2))


def inspection(
    store: Store,
    file: Annotated[Path | None, Argument(help="km or position_m; perhaps rail and kind.")] = None,
    tolerance_m: Annotated[
        float | None, Option(metavar="M", help="How near a site must be (default 10).")
    ] = None,
) -> None:
    """Import another system's defect list, if a file is given, and show what was missed."""

    if file is None and tolerance_m is not None:
        raise RailsiftError("--tolerance-m is kept with the defect list; give its file again.")
    within = given(tolerance_m=tolerance_m)
    found = line.import_inspection(store, file, **within) if file else line.recall(store)
    if found is None:
        raise RailsiftError(f"{store} has no defect list from another system yet; give its file.")
    outcomes = found.defects["outcome"]
    counts = (f"{(outcomes == name).sum():,} {name}" for name in ("found", "missed", "not covered"))
    share = f"{found.recall:.2f} (95%: {found.low:.2f} to {found.high:.2f})"
    print(f"Recall {'undefined' if share.startswith('nan') else share}: {', '.join(counts)}.")
    _show(found.defects[outcomes != "found"].drop(columns="site"))


def refit(store: Store) -> None:
    """Refit this line's kinds to the verdicts from the field."""

    print(f"Refitted the kinds to the verdicts at {line.refit_kinds(store):,} sites.")


def _show(table: "pd.DataFrame", most: int | None = None) -> None:
    if len(table):
        head = table[:most].astype(object)
        print(head.where(head.notna(), "").to_string(index=False))
    if most and len(table) > most:
        print(f"... and {len(table) - most:,} more; -o FILE exports them all.")
