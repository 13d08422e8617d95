"""Check a route against the line, since a wrong one sends crews and drones to the wrong place."""

from typing import Any

import numpy as np

from railsift.core.arrays import Floats
from railsift.core.errors import RailsiftError
from railsift.core.remedies import option
from railsift.line.location.chainage import Chainage, format_address
from railsift.line.location.route import Route, metres_per_degree, parse_route, steps_m
from railsift.line.store import Store
from railsift.line.tables import Table

_MOST_APART_M = 100.0
"""A route may lie this far from the runs' GNSS, whose antenna may be a vehicle from the wheel."""
_MOST_MISFIT = 0.2
"""A route's length on the ground may differ from its kilometres by this share, as posts may."""
_LEAST_COVERED = 0.98
"""Runs start and end a little apart, so a route that covers this share covers the line."""
_PROBES = 200
"""Each check looks at this many places along the line."""


def set_route(store: Store, table: Table) -> list[str]:
    """Store a route. Returns a note if its start had to be assumed, and no GNSS can check that."""
    route, is_assumed = parse_route(table, store.get_fact("first_run"))
    fixes = Route.load_fixes(store)
    has_fixes = len(fixes.position_m) > 1
    store.set_fact("route", _align_to_fixes(route, fixes) if is_assumed and has_fixes else route)
    if has_fixes or not is_assumed:
        return []
    (start_km,) = Chainage.load(store).km_at(np.array(route["position_m"][:1]))
    return [
        f"The route has no kilometres, so its first point, {route['latitude'][0]:.5f}, "
        f"{route['longitude'][0]:.5f}, is taken for km {format_address(start_km)}, where the first "
        "run began. If it starts elsewhere, give it as a table with a km column."
    ]


def check_route(store: Store, *, is_new: bool) -> list[str]:
    """Notes on how the stored route fits the line. A new one that cannot be its own is refused.

    An earlier route is never refused, or a wrong one would keep the chainage from being corrected.
    """
    if not store.get_fact("route"):
        return []
    route, fixes, chainage = Route.load(store), Route.load_fixes(store), Chainage.load(store)
    ends_m = store.read_runs()[["start_m", "end_m"]].to_numpy(float)
    probes_m = np.linspace(ends_m.min(), ends_m.max(), _PROBES)
    route_span, line_span = (
        " to ".join(map(format_address, sorted(chainage.km_at(position_m[[0, -1]]))))
        for position_m in (route.position_m, probes_m)
    )
    spans = f"The route runs from km {route_span}, and the line from km {line_span}"
    remedy = f"check the route's kilometres, and {option('start_km')}."
    offset_m, fault = _measure_offset(route, fixes), ""
    if route.position_m[0] >= probes_m[-1] or route.position_m[-1] <= probes_m[0]:
        fault = f"{spans}, so they do not meet; {remedy}"
    elif offset_m > _MOST_APART_M and len(_match_fixes(route, fixes)[0]) < 2:
        fault = (
            f"The route lies {offset_m / 1000:,.1f} km from where the runs' GNSS puts the line; "
            "check that it is this line's, and that latitude and longitude are not swapped."
        )
    if fault and is_new:
        raise RailsiftError(fault)
    if fault:
        return [fault]
    notes = []
    if offset_m > _MOST_APART_M:
        notes.append(f"The route puts sites {offset_m:,.0f} m from the runs' own GNSS; {remedy}")
    if np.mean(~np.isnan(route.at(probes_m)[0])) < _LEAST_COVERED:
        notes.append(f"{spans}; sites beyond the route have no coordinates.")
    ground_m, track_m = steps_m(route.latitude, route.longitude).sum(), np.ptp(route.position_m)
    if abs(ground_m - track_m) > _MOST_MISFIT * track_m:
        notes.append(
            f"The route measures {ground_m:,.0f} m on the ground for {track_m:,.0f} m of track; "
            "check its kilometres, and that it has enough points to follow the curves."
        )
    return notes


def _align_to_fixes(points: dict[str, Any], fixes: Route) -> dict[str, Any]:
    """Give the points of a route that has no kilometres the positions that the GNSS shows."""
    latitude, longitude = np.array(points["latitude"]), np.array(points["longitude"])
    along_m = np.append(0, np.cumsum(steps_m(latitude, longitude)))
    on_route_m, on_line_m = _match_fixes(Route(along_m, latitude, longitude), fixes)
    if len(on_route_m) < 2:
        return points
    direction, order = np.sign(on_route_m[-1] - on_route_m[0]), np.argsort(on_route_m)
    # The shift is interpolated, since the line's metres drift with the first run's odometer.
    shift_m = np.interp(along_m, on_route_m[order], (on_line_m - direction * on_route_m)[order])
    position_m = (direction * along_m + shift_m).tolist()
    return points | {"position_m": position_m, "end": position_m}


def _match_fixes(route: Route, fixes: Route) -> Floats:
    """Where some fixes lie on the route, and where on the line; only those that are beside it."""
    pairs = []
    for fix in np.unique(np.linspace(0, len(fixes.position_m) - 1, _PROBES).astype(int)):
        degrees = [route.latitude - fixes.latitude[fix], route.longitude - fixes.longitude[fix]]
        points_m = np.transpose(degrees) * metres_per_degree(fixes.latitude[fix])
        starts, legs = points_m[:-1], np.diff(points_m, axis=0)
        # The fix is at the origin. Each share says how far along a leg its nearest point lies.
        shares = np.clip(-np.sum(starts * legs, 1) / np.maximum(np.sum(legs**2, 1), 1e-9), 0, 1)
        apart_m = np.linalg.norm(starts + shares[:, None] * legs, axis=1)
        leg = apart_m.argmin()
        if apart_m[leg] < _MOST_APART_M and 0 < leg + shares[leg] < len(legs):
            on_route_m = np.interp(shares[leg], [0, 1], route.position_m[leg : leg + 2])
            pairs.append((on_route_m, fixes.position_m[fix]))
    return np.reshape(pairs, (-1, 2)).T


def _measure_offset(route: Route, fixes: Route) -> float:
    """The median distance from a fix to the route's point of its position; 0 if there is none."""
    degrees = np.array(route.at(fixes.position_m)) - [fixes.latitude, fixes.longitude]
    apart_m = np.hypot(*(degrees * metres_per_degree(fixes.latitude)))
    return 0.0 if np.isnan(apart_m).all() else float(np.nanmedian(apart_m))
