"""`line sites` and `history`: commands that list and export a line's sites."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from railsift import line
from railsift.cli.console import show_table
from railsift.cli.line.arguments import Site, Store
from railsift.cli.options import (
    given,
)
from railsift.core.errors import RailsiftError
from railsift.core.remedies import option
from railsift.core.wording import counted

_SHOWN_ROWS = 20


def sites(
    stores: Annotated[
        list[Path],
        Argument(metavar="STORE...", help="The line store; or several, such as both tracks."),
    ],
    out: Annotated[
        Path | None,
        Option(
            "--out",
            "-o",
            metavar="FILE",
            help="Export to a .html report, or to a .csv, .xlsx, .geojson, .kml or .plan file.",
        ),
    ] = None,
    at_least: Annotated[
        str,
        Option(
            metavar="LEVEL", help="The least severity: minor, alert, intervention or immediate."
        ),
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
    is_plan = out is not None and out.suffix.lower() == ".plan"
    flight_options = given(height_m=height_m, offset_m=offset_m, range_m=range_m, firmware=firmware)
    if flight_options and not is_plan:
        flags = " and ".join(map(option, flight_options))
        raise RailsiftError(f"Only a flight plan uses {flags}; export one with -o FILE.plan.")
    if open_only is None:
        open_only = is_plan and not site
    if site and stores[1:]:
        raise RailsiftError("Each store has its own site names, so --site takes a single store.")
    works = [
        line.work_list(store, at_least=at_least, only=site or (), open_only=open_only)
        for store in stores
    ]
    if out is None:
        for work in works:
            _show_sites(work)
        return
    from railsift.report.exports import Flight, export, export_notes

    flight = None
    if height_m is not None and offset_m is not None:
        flight = Flight.of(**flight_options)
    print(f"Wrote {', '.join(map(str, export(works, out, flight)))}: {_tally(works)}.")
    for note in export_notes(works, out, flight):
        print(note)
    for work in works:
        for note in (*work.doubts, _describe_coverage(work.store)):
            print(f"{work.name}: {note}" if works[1:] else note)


def _tally(works: "list[line.WorkList]") -> str:
    listed = [is_open for work in works for is_open in work.sites["on_work_list"]]
    return f"{counted(len(listed), 'site')}, {sum(listed):,} on the work list"


def _show_sites(work: "line.WorkList") -> None:
    print(f"{work.name}: {_tally([work])}.", *work.doubts, sep="\n")
    shown = ["site", "address", "rail", "severity", "trend", "kind", "depth_mm", "peak", "unit"]
    if (work.sites["limit_date"] != "").any():
        shown.append("limit_date")
    show_table(work.sites[[*shown, "verdict", "reason", "asset"]], _SHOWN_ROWS)
    print(_describe_coverage(work.store))


def _describe_coverage(store: Path) -> str:
    """Say how much the newest run assessed, since track with no site is sound only if assessed."""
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
    show_table(line.history(store, site))
