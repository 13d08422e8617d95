"""`line work`, `accept` and `limits`: commands that say how a line is kept."""

from typing import Annotated

from typer import Argument, Option

from railsift import line
from railsift.cli.console import show_table
from railsift.cli.line.arguments import Date, Store
from railsift.cli.options import given
from railsift.core.errors import RailsiftError
from railsift.core.remedies import option
from railsift.core.wording import counted

Kilometre = Annotated[str | None, Option(metavar="KM", help="One end: 12.345 or 12+345.")]
Note = Annotated[str | None, Option(metavar="TEXT", help="Anything else to keep.")]
AssetType = Annotated[
    str | None, Option("--type", metavar="TYPE", help="A type of asset, such as turnout.")
]
Levels = Annotated[
    str | None, Option(metavar="A,B,C", help="The type's alert, intervention and immediate limits.")
]


def work(
    store: Store,
    kind: Annotated[str | None, Argument(help="grinding, tamping or renewal.")] = None,
    date: Date = None,
    from_km: Kilometre = None,
    to_km: Kilometre = None,
    rail: Annotated[
        str | None, Option(metavar="SIDE", help="left, right or both (the default).")
    ] = None,
    note: Note = None,
    withdraw: Annotated[int | None, Option(metavar="N", help="Take back this record.")] = None,
) -> None:
    """Record work on the track, or list the work so far with what it achieved.

    Without --from-km and --to-km, the work covers the whole line. Trends start afresh where it was.
    """
    details = given(date=date, from_km=from_km, to_km=to_km, rail=rail, note=note)
    if withdraw is not None and (kind or details):
        raise RailsiftError("--withdraw takes nothing but the number of a record.")
    if details and not kind:
        raise RailsiftError(f"Say what the work was: {', '.join(line.WORK_KINDS)}.")
    if kind and not date:
        raise RailsiftError("Give the day of the work with --date YYYY-MM-DD.")
    if withdraw is not None:
        line.withdraw_work(store, withdraw)
        print(f"Withdrew work {withdraw}.")
        return
    number = line.record_work(store, kind, **details) if kind else None
    table = line.work(store)
    for row in (table if number is None else table[table["work"] == number]).to_dict("records"):
        title = f"Work {row['work']}" if row["recorded"] else "Recognised"
        when = f"{'on' if row['recorded'] else 'before'} {row['date'] or 'an undated run'}"
        rails = {"both": "both rails", "unknown": "the rail"}.get(
            row["rail"], f"{row['rail']} rail"
        )
        print(f"{title}: {row['kind']} {when}, km {row['span']}, {rails}. {row['note']}".strip())
        print(f"  {row['outcome']}")
    if table.empty:
        print("No work is recorded, and the runs show no grinding.")


def accept(
    store: Store,
    names: Annotated[
        list[str] | None, Argument(metavar="[NAME]...", help="Assets such as T1, or sites.")
    ] = None,
    asset_type: AssetType = None,
    note: Note = None,
    withdraw: Annotated[bool, Option("--withdraw", help="Take back the acceptance.")] = False,
) -> None:
    """Accept assets as they are, so that only a change puts them on the work list again."""
    if withdraw and note is not None:
        raise RailsiftError("--withdraw keeps no note.")
    if withdraw:
        rows = line.withdraw_acceptance(store, *names or (), asset_type=asset_type)
    else:
        rows = line.accept(store, *names or (), asset_type=asset_type, note=note or "")
    print(
        f"{'Withdrew the acceptance of' if withdraw else 'Accepted'} {counted(len(rows), 'row')}."
    )
    shown = ["site", "address", "asset", "severity", "depth_mm", "on_work_list", "reason"]
    show_table(line.work_list(store, only=rows).sites[shown], 20)


def limits(
    store: Store,
    asset_type: AssetType = None,
    depth_mm: Levels = None,
    force_kn: Levels = None,
    acceleration_mps2: Levels = None,
    reset: Annotated[bool, Option("--reset", help="Drop the type's own limits.")] = False,
    horizon_days: Annotated[
        int | None,
        Option(metavar="DAYS", help="List a site so long before its limit date (at first 90)."),
    ] = None,
) -> None:
    """Show the line's limits, or set those of a type of asset and the forecast's horizon."""
    texts = given(depth_mm=depth_mm, force_kn=force_kn, acceleration_mps2=acceleration_mps2)
    if bool(texts) + reset != (asset_type is not None):
        raise RailsiftError(
            "Give --type with either its limits, as in --depth-mm 2,3,4, or --reset."
        )
    if asset_type is not None and horizon_days is not None:
        raise RailsiftError("The horizon holds for the whole line; set it without --type.")
    if asset_type is not None:
        line.set_limits(store, asset_type, **{n: _parse_levels(n, t) for n, t in texts.items()})
    if horizon_days is not None:
        line.set_horizon(store, horizon_days)
    show_table(line.limits(store).replace({"asset_type": {"": "(any other)"}}))
    horizon = counted(line.horizon_days(store), "day")
    print(f"A site comes on to the work list {horizon} before it is forecast to reach a limit.")


def _parse_levels(quantity: str, text: str) -> list[float]:
    try:
        return [*map(float, text.split(","))]
    except ValueError:
        raise RailsiftError(f"Write {option(quantity)} as three numbers, as in 1.5,2,3.") from None
