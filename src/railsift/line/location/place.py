"""What the operator knows of a line: its name, chainage, route and assets."""

import numpy as np
import pandas as pd

from railsift.core.errors import RailsiftError
from railsift.core.remedies import command, option
from railsift.line.location.chainage import Chainage, address, checked_posts
from railsift.line.location.route import Route, checked_route
from railsift.line.store import File, Store, opened
from railsift.line.tables import Rows, Table, parse_km
from railsift.line.worklist.linking import near_pairs

_AT_ASSET_M = 5.0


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
) -> None:
    """Replace whatever is given. Sites keep their names, and take their addresses from it.

    `start_km` is where the first run began, and `falling` says that the kilometres fell from there.
    """
    if (posts is not None and start_km is not None) or (falling and start_km is None):
        raise RailsiftError(
            f"Give either {option('posts')}, or {option('start_km')} "
            f"with or without {option('falling')}."
        )
    with opened(store, "write") as line:
        if (first_run := line.fact("first_run")) is None:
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
            line.set_fact("posts", checked_posts(Rows.of(posts, ["position_m"])))
        if route is not None:
            line.set_fact("route", checked_route(route, first_run))
        if assets is not None:
            line.set_fact("assets", _checked_assets(Rows.of(assets, ["name", "asset"])))
        # Every table that is placed by km must still fit the chainage.
        for fact in ("route", "assets", "inspection"):
            if table := line.fact(fact):
                Chainage.of(line).placed(table, f"the {fact}")


def _checked_assets(rows: Rows) -> dict[str, object]:
    names, types = rows.texts(rows.require("name", "asset")), rows.texts("type")
    labels = [
        f"{name} ({sort})" if name and sort else name or sort or "unnamed"
        for name, sort in zip(names, types, strict=True)
    ]
    return {"asset": labels, "rail": rows.rails(), **rows.places()}


def addressed(store: Store, places: pd.DataFrame) -> pd.DataFrame:
    """Add the line's own address and assets, and name the rails facing rising kilometres."""
    chainage, position_m = Chainage.of(store), places["position_m"].to_numpy(float)
    labels: list[list[str]] = [[] for _ in position_m]
    if known := store.fact("assets"):
        assets = chainage.placed(known, "the assets")
        for row, asset in near_pairs(places, assets, _AT_ASSET_M):
            labels[row].append(known["asset"][asset])
    km = chainage.km_at(position_m)
    latitude, longitude = np.round(Route.of(store).at(position_m), 7)
    return chainage.turned(places).assign(
        line=store.fact("name", store.path.stem),
        track=store.fact("track", ""),
        address=[address(own) for own in km.tolist()],
        km=km.round(4),
        latitude=latitude,
        longitude=longitude,
        asset=["; ".join(own) for own in labels],
    )
