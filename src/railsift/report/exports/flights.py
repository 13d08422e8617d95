"""QGroundControl plans that follow the line, to one side of it, from site to site."""

import json
from itertools import pairwise
from typing import Any

import numpy as np
from pydantic import Field

from railsift.core.arrays import Floats
from railsift.core.errors import RailsiftError
from railsift.core.options import Options
from railsift.core.output_kinds import text_kind
from railsift.line import WorkList
from railsift.line.route import steps_m

_WAYPOINT, _LAND, _TAKEOFF = 16, 21, 22  # MAV_CMD_NAV_*
_ABOVE_HOME = 3  # MAV_FRAME_GLOBAL_RELATIVE_ALT
_LEG_M = 50.0
"""Short enough that a leg keeps to its side of the track: on a 300 m curve it strays by 1 m."""
_NEAREST_M = 5.0

# QGroundControl sorts the keys when it saves, so a plan that a pilot has edited does not match.
PLAN_KIND = text_kind(
    "a flight plan as railsift exports it",
    r'\{\n  "fileType": "Plan",\n  "version": 1,\n  "groundStation": "QGroundControl",\n',
)


class Flight(Options):
    height_m: float = Field(ge=5, le=120)
    """Above the take-off point."""
    offset_m: float = Field(ge=-500, le=500)
    """To the right of the track, facing rising kilometres; negative to the left."""
    range_m: float = Field(5000.0, ge=100, le=100_000)
    """The longest flight: up, out, back and down."""
    hold_s: float = Field(5.0, ge=0, le=600)

    @classmethod
    def of(cls, **choices: Any) -> "Flight":
        """Like the constructor, with one sentence for a bad value."""
        return cls(height_m=5, offset_m=0).changed({"height_m": None, "offset_m": None} | choices)


def plans(work: WorkList, flight: Flight) -> list[str]:
    """One document for each flight. It starts beside its first site, and returns as it went."""
    if abs(flight.offset_m) < _NEAREST_M:
        raise RailsiftError(
            f"The drone takes off at its side offset, so give an --offset-m of at least "
            f"{_NEAREST_M:g} m to either side."
        )
    if 2 * flight.height_m > flight.range_m:
        raise RailsiftError("The range does not cover the climb and descent; raise --range-m.")
    stops_m = np.unique((work.sites["position_m"] + work.sites["length_m"] / 2).to_numpy(float))
    stops_m = stops_m[~np.isnan(_beside(work, flight, stops_m)[0])]
    if len(stops_m) == 0:
        raise RailsiftError("No site is chosen, so there is nothing to fly to; widen the choice.")
    flights: list[list[float]] = []
    left_m = 0.0
    for stop_m in stops_m.tolist():
        if flights:
            left_m -= 2 * steps_m(*_beside(work, flight, _between(flights[-1][-1], stop_m))).sum()
        if flights and left_m >= 0:  # A hole in the route gives NaN, which also ends a flight.
            flights[-1].append(stop_m)
        else:
            flights.append([stop_m])
            left_m = flight.range_m - 2 * flight.height_m
    return [json.dumps(_plan(work, flight, stops), indent=2) for stops in flights]


def _between(start_m: float, stop_m: float) -> Floats:
    return np.linspace(start_m, stop_m, 2 + int((stop_m - start_m) / _LEG_M))


def _beside(work: WorkList, flight: Flight, position_m: Floats) -> tuple[Floats, Floats]:
    """The side is taken at the first place, so that no leg crosses the track."""
    left_m = -flight.offset_m * work.chainage.direction_at(position_m[:1])
    return work.route.beside(position_m, left_m)


def _plan(work: WorkList, flight: Flight, stops_m: list[float]) -> dict[str, Any]:
    legs = (_between(a, b)[1:] for a, b in pairwise(stops_m))
    along_m = np.concatenate([stops_m[:1], *legs])
    points = np.column_stack(_beside(work, flight, along_m)).round(7).tolist()
    latitude, longitude = work.route.at(along_m)
    steps: list[tuple[int, list[float | None], float]] = []
    steps.append((_TAKEOFF, [0, 0, 0, None, *points[0]], flight.height_m))
    for n, point in enumerate(points):
        north, east = latitude[n] - point[0], longitude[n] - point[1]
        towards = round(np.degrees(np.arctan2(east * np.cos(np.radians(point[0])), north)) % 360)
        hold, yaw = (flight.hold_s, towards) if along_m[n] in stops_m else (0, None)
        steps.append((_WAYPOINT, [hold, 0, 0, yaw, *point], flight.height_m))
    steps += [(_WAYPOINT, [0, 0, 0, None, *point], flight.height_m) for point in points[-2::-1]]
    steps.append((_LAND, [0, 0, 0, None, *points[0]], 0))
    items = [
        {
            "type": "SimpleItem",
            "command": command,
            "frame": _ABOVE_HOME,
            "params": [*params, height_m],
            "Altitude": height_m,
            "AltitudeMode": 1,
            "AMSLAltAboveTerrain": None,
            "autoContinue": True,
            "doJumpId": number,
        }
        for number, (command, params, height_m) in enumerate(steps, 1)
    ]
    return {
        "fileType": "Plan",
        "version": 1,
        "groundStation": "QGroundControl",
        "geoFence": {"circles": [], "polygons": [], "version": 2},
        "rallyPoints": {"points": [], "version": 2},
        "mission": {
            "version": 2,
            "firmwareType": 0,  # MAV_AUTOPILOT_GENERIC
            "vehicleType": 2,  # MAV_TYPE_QUADROTOR
            "globalPlanAltitudeMode": 1,
            "cruiseSpeed": 15,
            "hoverSpeed": 5,
            "plannedHomePosition": [*points[0], 0],
            "items": items,
        },
    }
