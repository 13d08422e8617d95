"""Where the line lies on the earth: from a route file, or from its runs' own GNSS."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from railsift.core.arrays import Floats
from railsift.core.errors import RailsiftError
from railsift.io.limits import MAX_TABLE_BYTES
from railsift.io.source import explained
from railsift.io.text.decoding import read_text
from railsift.line.location.chainage import Chainage
from railsift.line.store import Store
from railsift.line.tables import Table, UserTable

_EQUATOR_M, _ECCENTRICITY2 = 6_378_137.0, 0.00669438  # WGS 84
_BEYOND_M = 15.0
"""A route is extrapolated this far past its last point, and its heading is taken over as much."""
_LONGEST_HOLE_M = 250.0
"""Without a fix for longer than this, as in a tunnel, a straight line is no guide to the track."""
FIX_COLUMNS = ["position_m", "latitude", "longitude"]


def metres_per_degree(latitude: Floats) -> tuple[Floats, Floats]:
    """The length of one degree northward and eastward, on the WGS 84 ellipsoid.

    With W^2 = 1 - e^2 sin^2(latitude), the radius of curvature is N = a / W in the prime vertical
    and M = N (1 - e^2) / W^2 along the meridian. A radian spans M northward, and N cos(latitude)
    eastward.
    """
    angle = np.radians(latitude)
    w_squared = 1 - _ECCENTRICITY2 * np.sin(angle) ** 2
    normal_m = np.radians(_EQUATOR_M) / np.sqrt(w_squared)
    return normal_m * (1 - _ECCENTRICITY2) / w_squared, normal_m * np.cos(angle)


def steps_m(latitude: Floats, longitude: Floats) -> Floats:
    """The length of each leg of a path."""
    north, east = metres_per_degree((latitude[1:] + latitude[:-1]) / 2)
    return np.asarray(np.hypot(north * np.diff(latitude), east * np.diff(longitude)))


@dataclass(frozen=True)
class Route:
    """Coordinates at known positions on the line, joined by straight legs."""

    position_m: Floats
    latitude: Floats
    longitude: Floats
    longest_hole_m: float = np.inf

    @classmethod
    def load(cls, store: Store) -> "Route":
        """The route that the user gave or, failing that, the one from the runs' GNSS fixes."""
        if given := store.get_fact("route"):
            points = Chainage.load(store).place_table(given, "the route").sort_values("position_m")
            return cls(*points[FIX_COLUMNS].to_numpy().T)
        return cls.load_fixes(store)

    @classmethod
    def load_fixes(cls, store: Store) -> "Route":
        position_m, latitude, longitude = np.array(store.get_fact("fixes", [[], [], []]))
        return cls(position_m, latitude, longitude, _LONGEST_HOLE_M)

    def at(self, position_m: Floats) -> tuple[Floats, Floats]:
        """Latitude and longitude; NaN off the known route."""
        known_m = self.position_m
        if len(known_m) < 2:
            return np.full(len(position_m), np.nan), np.full(len(position_m), np.nan)
        after = np.clip(np.searchsorted(known_m, position_m), 1, len(known_m) - 1)
        past_m, leg_m = (
            position_m - known_m[after - 1],
            np.maximum(np.diff(known_m)[after - 1], 1e-6),
        )
        outside_m = np.maximum(-past_m, past_m - leg_m)
        is_off_route = (outside_m > _BEYOND_M) | (
            (leg_m > self.longest_hole_m) & (outside_m < -_BEYOND_M)
        )
        share = np.where(is_off_route, np.nan, past_m / leg_m)
        latitude, longitude = (
            row[after - 1] + share * np.diff(row)[after - 1]
            for row in (self.latitude, self.longitude)
        )
        return latitude, longitude

    def beside(self, position_m: Floats, left_m: Floats) -> tuple[Floats, Floats]:
        """The coordinates this far to the left of the track, facing rising positions."""
        latitude, longitude = self.at(position_m)
        ends = (np.array(self.at(position_m + way * _BEYOND_M)) for way in (1, -1))
        ahead, behind = (np.where(np.isnan(end), [latitude, longitude], end) for end in ends)
        scales = np.array(metres_per_degree(latitude))
        north, east = (ahead - behind) * scales
        with np.errstate(invalid="ignore"):
            shift = left_m * np.array([east, -north]) / np.hypot(north, east) / scales
        return latitude + shift[0], longitude + shift[1]


def add_fixes(store: Store, fixes: pd.DataFrame) -> None:
    """Store only the fixes that fill a hole in the route, so that no site's coordinates move."""
    old = Route.load_fixes(store)
    new = fixes[np.isnan(old.at(fixes["position_m"].to_numpy(float))[0])]
    points = np.hstack(
        [[old.position_m, old.latitude, old.longitude], new[FIX_COLUMNS].to_numpy().T]
    )
    store.set_fact("fixes", points[:, np.argsort(points[0])].round(7).tolist())


def parse_route(table: Table, first_run: dict[str, float]) -> tuple[dict[str, Any], bool]:
    """Read a route, and tell whether its start had to be assumed.

    If its points have no km or position, it is taken to start where the first run did.
    """
    if not isinstance(table, pd.DataFrame) and Path(table).suffix.lower() in (".geojson", ".json"):
        rows = UserTable(str(table), _read_line_string(Path(table)))
    else:
        rows = UserTable.read(table, ["latitude", "lat"])
    latitude, longitude = rows.numbers("latitude", within=90), rows.numbers("longitude", within=180)
    if len(latitude) < 2:
        raise RailsiftError(f"{rows.name} needs at least two points to be a route.")
    points = {"latitude": latitude.tolist(), "longitude": longitude.tolist()}
    if "km" in rows.frame or "position_m" in rows.frame:
        return points | rows.places(), False
    along_m = np.append(0, np.cumsum(steps_m(latitude, longitude)))
    position_m = (first_run["start_m"] + first_run["direction"] * along_m).tolist()
    return points | {"position_m": position_m, "end": position_m}, True


def _read_line_string(path: Path) -> pd.DataFrame:
    with explained(str(path), "GeoJSON"):
        document = json.loads(read_text(path, MAX_TABLE_BYTES))
        shapes = [item.get("geometry", item) or {} for item in document.get("features", [document])]
        lines = [shape["coordinates"] for shape in shapes if shape.get("type") == "LineString"]
        # A GIS often saves a single line as a MultiLineString of one part.
        for shape in shapes:
            lines += shape["coordinates"] if shape.get("type") == "MultiLineString" else []
        if len(lines) != 1:
            raise RailsiftError(
                f"{path} has {len(lines)} lines; a route is one, so merge its parts."
            )
        points = [point[:2] for point in lines[0]]
        return pd.DataFrame(points, range(1, len(points) + 1), ["longitude", "latitude"])
