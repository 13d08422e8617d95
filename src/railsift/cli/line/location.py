"""`line place`: the command that says where a line lies."""

from pathlib import Path
from typing import Annotated

from typer import Option

from railsift import line
from railsift.cli.line.arguments import Store
from railsift.core.errors import RailsiftError


def place(
    store: Store,
    name: Annotated[str | None, Option(metavar="TEXT", help="The line's name.")] = None,
    track: Annotated[str | None, Option(metavar="TEXT", help="Which of its tracks.")] = None,
    start_km: Annotated[
        str | None, Option(metavar="KM", help="Where the first run began: 12.345 or 12+345.")
    ] = None,
    falling: Annotated[
        bool, Option("--falling", help="The kilometres fall along the first run.")
    ] = False,
    posts: Annotated[
        Path | None, Option(metavar="FILE", help="Kilometre posts: a table of position_m and km.")
    ] = None,
    route: Annotated[
        Path | None,
        Option(metavar="FILE", help="A table of km, latitude and longitude; or GeoJSON."),
    ] = None,
    assets: Annotated[
        Path | None,
        Option(metavar="FILE", help="A table of name and km, optionally end_km, type and rail."),
    ] = None,
) -> None:
    """Give the line its name, chainage, route and assets."""
    if (name, track, start_km, posts, route, assets) == (None,) * 6 and not falling:
        raise RailsiftError("Nothing to set; `railsift line place --help` lists the options.")
    tables = {"posts": posts, "route": route, "assets": assets}
    notes = line.set_place(
        store, name=name, track=track, start_km=start_km, falling=falling, **tables
    )
    print(f"Updated {store}.", *notes or (), sep="\n")
