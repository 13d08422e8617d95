"""What the operator knows of a line: its name, chainage, route and assets."""

import numpy as np
import pandas as pd

from railsift.core.arguments import checked
from railsift.core.errors import RailsiftError
from railsift.core.remedies import command, option
from railsift.line.inventory.register import AT_ASSET_M
from railsift.line.location.chainage import Chainage, format_address, parse_posts
from railsift.line.location.checking import check_route, set_route
from railsift.line.location.route import Route
from railsift.line.store import File, Store, open_store
from railsift.line.tables import Table, UserTable, parse_km
from railsift.line.worklist.linking import find_near_pairs
from railsift.line.worklist.states import update_states


@checked
def set_place(
    store: File,
    *,
    name: str | None = None,
    track: str | None = None,
    start_km: float | str | None = None,
    falling: bool = False,
    posts: Table | None = None,
    route: Table | None = None,
    assets: Table | None = None,
) -> tuple[str, ...] | None:
    """Set a line's name, chainage, route or assets. What is not given stays as it was.

    Sites keep their names, and take their new addresses. Each table is a CSV file, a workbook or a
    DataFrame.

    Parameters
    ----------
    store : str or path
        The line store.
    name, track : str, optional
        What the line and its track are called in lists and exports.
    start_km : float or str, optional
        The km at which the first run began, such as `12.5` or `"12+500"`.
    falling : bool
        Whether the kilometres fall from `start_km` along the first run.
    posts : table, optional
        `position_m` and `km` of two or more posts, in place of `start_km`.
    route : table or GeoJSON file, optional
        `latitude` and `longitude`, with `km` or `position_m`. Without either, the runs' GNSS places
        it or, failing that, it starts where the first run did. One that misses the line is refused.
    assets : table, optional
        `name`, with `km` or `position_m`; optionally `type`, `rail`, and `end_km` or `end_m`.

    Returns
    -------
    tuple of str or None
        What the user should check, if anything, such as that the route covers part of the line.

    Examples
    --------
    >>> from railsift import line
    >>> line.set_place("north.line", name="North", start_km="12+000")
    >>> set(line.sites("north.line")["address"].str[:3])
    {'12+'}
    """
    if (posts is not None and start_km is not None) or (falling and start_km is None):
        raise RailsiftError(
            f"Give either {option('posts')}, or {option('start_km')} "
            f"with or without {option('falling')}."
        )
    with open_store(store, "write") as line:
        if (first_run := line.get_fact("first_run")) is None:
            raise RailsiftError(f"{store} holds no run; add one with {command('line add')} first.")
        for fact, text in {"name": name, "track": track}.items():
            if text is not None:
                line.set_fact(fact, text)
        if start_km is not None:
            if not abs(km := parse_km(start_km)) < 1e5:
                raise RailsiftError(
                    f"The start is at km {start_km!r}; "
                    f"write {option('start_km')} as 12.345 or 12+345."
                )
            step, start_m = first_run["direction"] * (-1 if falling else 1), first_run["start_m"]
            line.set_fact("posts", [[start_m, start_m + 1000], [km, km + step]])
        if posts is not None:
            line.set_fact("posts", parse_posts(UserTable.read(posts, ["position_m"])))
        notes = [] if route is None else set_route(line, route)
        if assets is not None:
            line.set_fact("assets", _parse_assets(UserTable.read(assets, ["name", "asset"])))
        # Every table that is placed by km must still fit the chainage.
        for fact in ("route", "assets", "inspection"):
            if table := line.get_fact(fact):
                Chainage.load(line).place_table(table, f"the {fact}")
        if not (route is None and start_km is None and posts is None):
            notes += check_route(line, is_new=route is not None)
        if line.get_fact("assets"):
            update_states(line)
    return tuple(notes) or None


def describe_place(store: Store) -> dict[str, object]:
    """What `set_place` has been given: its words, and the number of rows in each of its tables."""
    chainage, first_run = Chainage.load(store), store.get_fact("first_run")
    start_m = np.array([first_run["start_m"] if first_run else 0.0])
    direction = first_run["direction"] if first_run else 1
    is_from_start = np.array_equal(chainage.position_m, start_m + np.array([0, 1000]))
    return {
        "name": store.get_fact("name", store.path.stem),
        "track": store.get_fact("track", ""),
        "start_km": format_address(chainage.km_at(start_m)[0]),
        "falling": bool(direction * chainage.direction_at(start_m)[0] < 0),
        "posts": len(chainage.km) if store.get_fact("posts") and not is_from_start else 0,
        "route": len(store.get_fact("route", {}).get("latitude", ())),
        "assets": len(store.get_fact("assets", {}).get("asset", ())),
    }


def _parse_assets(rows: UserTable) -> dict[str, object]:
    names, types = rows.texts(rows.require("name", "asset")), rows.texts("type")
    labels = [
        f"{name} ({asset_type})" if name and asset_type else name or asset_type or "unnamed"
        for name, asset_type in zip(names, types, strict=True)
    ]
    return {"asset": labels, "type": types, "rail": rows.rails(), **rows.places()}


def add_addresses(store: Store, places: pd.DataFrame) -> pd.DataFrame:
    """Add the line's own address and assets, and name the rails facing rising kilometres."""
    chainage, position_m = Chainage.load(store), places["position_m"].to_numpy(float)
    labels: list[list[str]] = [[] for _ in position_m]
    if stored_assets := store.get_fact("assets"):
        assets = chainage.place_table(stored_assets, "the assets")
        for row, asset in find_near_pairs(places, assets, AT_ASSET_M):
            labels[row].append(stored_assets["asset"][asset])
    km = chainage.km_at(position_m)
    latitude, longitude = np.round(Route.load(store).at(position_m), 7)
    return chainage.orient_rails(places).assign(
        line=store.get_fact("name", store.path.stem),
        track=store.get_fact("track", ""),
        address=[format_address(value) for value in km.tolist()],
        km=km.round(4),
        end_km=chainage.km_at(position_m + places["length_m"].to_numpy(float)).round(4),
        latitude=latitude,
        longitude=longitude,
        asset=["; ".join(names) for names in labels],
    )
