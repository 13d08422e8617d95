"""QGroundControl plans that follow the line, to one side of it, from site to site."""

import json
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic import Field

from railsift.core.arrays import Floats
from railsift.core.errors import RailsiftError
from railsift.core.outputs.kinds import text_kind
from railsift.core.remedies import option
from railsift.core.settings.options import Options
from railsift.line import WorkList
from railsift.line.location.route import steps_m

_WAYPOINT, _LAND, _TAKEOFF = 16, 21, 22  # MAV_CMD_NAV_*
_SET_ROI, _SET_ROI_LOCATION, _SET_ROI_NONE = 201, 195, 197  # MAV_CMD_DO_*: region of interest
_ROI_AT_LOCATION = 3  # MAV_ROI_LOCATION
_NO_PLACE, _ABOVE_HOME = 2, 3  # MAV_FRAME_MISSION, MAV_FRAME_GLOBAL_RELATIVE_ALT
_AUTOPILOTS = {"px4": 12, "ardupilot": 3}  # MAV_AUTOPILOT_PX4, MAV_AUTOPILOT_ARDUPILOTMEGA
_LEG_M = 50.0
"""Short enough that a leg keeps to its side of the track: on a 300 m curve it strays by 1 m."""
_NEAREST_M = 5.0
"""The drone takes off and lands at its side offset, which must therefore be clear of the track."""

# QGroundControl sorts the keys when it saves, so a plan that a pilot has edited does not match.
PLAN_KIND = text_kind(
    "a flight plan as railsift exports it",
    r'\{\n  "fileType": "Plan",\n  "version": 1,\n  "groundStation": "QGroundControl",\n',
)


class Flight(Options):
    """How a drone flies along the line, from site to site.

    Attributes
    ----------
    height_m : float
        The height above the take-off point, from 5 to 120 m.
    offset_m : float
        The distance to the right of the track, facing rising kilometres; negative for the left. At
        least 5 m, since the drone also takes off there.
    range_m : float
        The longest flight: up, out, back and down. Further sites go to another plan.
    hold_s : float
        How long the drone faces each site.
    firmware : {"px4", "ardupilot"}
        The drone's autopilot. QGroundControl warns of a plan that was made for another.

    Examples
    --------
    >>> from railsift.report.exports import Flight
    >>> Flight(height_m=30, offset_m=-10).range_m
    5000.0
    """

    height_m: float = Field(ge=5, le=120)
    offset_m: float = Field(ge=-500, le=500)
    range_m: float = Field(5000.0, ge=100, le=100_000)
    hold_s: float = Field(5.0, ge=0, le=600)
    firmware: Literal["px4", "ardupilot"] = "px4"

    @classmethod
    def of(cls, **choices: Any) -> "Flight":
        """Like the constructor, with one sentence for a bad value."""
        return cls(height_m=5, offset_m=0).changed({"height_m": None, "offset_m": None} | choices)


class _Item(NamedTuple):
    """One MAVLink command of a mission."""

    command: int
    params: list[float | None]
    """Four of the command's own, then latitude, longitude and height. None is no change."""
    frame: int = _ABOVE_HOME


def build_plans(work: WorkList, flight: Flight) -> list[str]:
    """One document for each flight. It starts beside its first site, and returns as it went."""
    if abs(flight.offset_m) < _NEAREST_M:
        raise RailsiftError(
            f"The drone takes off at its side offset, so give {option('offset_m')} at least "
            f"{_NEAREST_M:g} m to either side."
        )
    if 2 * flight.height_m > flight.range_m:
        raise RailsiftError(
            f"The range does not cover the climb and descent; raise {option('range_m')}."
        )
    stops_m = np.unique((work.sites["position_m"] + work.sites["length_m"] / 2).to_numpy(float))
    stops_m = stops_m[~np.isnan(_offset_from_track(work, flight, stops_m)[0])]
    if len(stops_m) == 0:
        raise RailsiftError("No site is chosen, so there is nothing to fly to; widen the choice.")
    flights: list[list[float]] = []
    range_left_m = 0.0
    for stop_m in stops_m.tolist():
        if flights:
            range_left_m -= (
                2
                * steps_m(
                    *_offset_from_track(work, flight, _split_leg(flights[-1][-1], stop_m))
                ).sum()
            )
        if (
            flights and range_left_m >= 0
        ):  # A hole in the route gives NaN, which also ends a flight.
            flights[-1].append(stop_m)
        else:
            flights.append([stop_m])
            range_left_m = flight.range_m - 2 * flight.height_m
    return [json.dumps(_build_plan(work, flight, stops), indent=2) for stops in flights]


def _split_leg(start_m: float, stop_m: float) -> Floats:
    return np.linspace(start_m, stop_m, 2 + int((stop_m - start_m) / _LEG_M))


def _offset_from_track(work: WorkList, flight: Flight, position_m: Floats) -> tuple[Floats, Floats]:
    """The drone's coordinates. The first place fixes the side, so no leg crosses the track."""
    left_m = -flight.offset_m * work.chainage.direction_at(position_m[:1])
    return work.route.beside(position_m, left_m)


def _build_plan(work: WorkList, flight: Flight, stops_m: list[float]) -> dict[str, Any]:
    legs = (_split_leg(a, b)[1:] for a, b in pairwise(stops_m))
    along_m = np.concatenate([stops_m[:1], *legs])
    points = np.column_stack(_offset_from_track(work, flight, along_m)).round(7).tolist()
    on_track = np.column_stack(work.route.at(along_m)).round(7).tolist()
    passing = [_Item(_WAYPOINT, [0, 0, 0, None, *point, flight.height_m]) for point in points]
    items = [_Item(_TAKEOFF, [0, 0, 0, None, *points[0], flight.height_m])]
    for n, position_m in enumerate(along_m):
        items += (
            _build_visit(flight, points[n], on_track[n]) if position_m in stops_m else [passing[n]]
        )
    items += [*passing[-2::-1], _Item(_LAND, [0, 0, 0, None, *points[0], 0])]
    return {
        "fileType": "Plan",
        "version": 1,
        "groundStation": "QGroundControl",
        "geoFence": {"circles": [], "polygons": [], "version": 2},
        "rallyPoints": {"points": [], "version": 2},
        "mission": {
            "version": 2,
            "firmwareType": _AUTOPILOTS[flight.firmware],
            "vehicleType": 2,  # MAV_TYPE_QUADROTOR
            "globalPlanAltitudeMode": 1,
            "cruiseSpeed": 15,
            "hoverSpeed": 5,
            "plannedHomePosition": [*points[0], 0],
            "items": [_as_simple_item(item, number) for number, item in enumerate(items, 1)],
        },
    }


def _build_visit(flight: Flight, point: list[float], site: list[float]) -> list[_Item]:
    """Hold at `point` and face `site`.

    PX4 turns to a waypoint's yaw, but ArduPilot ignores it. A region of interest turns an
    ArduPilot copter, and points a gimbal under either. It lasts until it is cleared.
    """
    north, east = site[0] - point[0], (site[1] - point[1]) * np.cos(np.radians(point[0]))
    yaw = round(np.degrees(np.arctan2(east, north))) % 360
    hold = _Item(_WAYPOINT, [flight.hold_s, 0, 0, yaw, *point, flight.height_m])
    if flight.firmware == "ardupilot":
        # Older ArduPilot knows only this command, and a place of all zeros clears it.
        look = _Item(_SET_ROI, [_ROI_AT_LOCATION, 0, 0, 0, *site, 0])
        return [look, hold, _Item(_SET_ROI, [0] * 7)]
    look = _Item(_SET_ROI_LOCATION, [0, 0, 0, 0, *site, 0])
    return [look, hold, _Item(_SET_ROI_NONE, [0] * 7, _NO_PLACE)]


def _as_simple_item(item: _Item, number: int) -> dict[str, Any]:
    height = {"Altitude": item.params[-1], "AltitudeMode": 1, "AMSLAltAboveTerrain": None}
    return {
        "type": "SimpleItem",
        **item._asdict(),
        **(height if item.frame == _ABOVE_HOME else {}),
        "autoContinue": True,
        "doJumpId": number,
    }
