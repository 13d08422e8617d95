"""Consecutive files of one run, read as one."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from itertools import pairwise

import numpy as np

from railsift.core.errors import RailsiftError
from railsift.core.recording import Packet
from railsift.io.head import Head
from railsift.io.packets import DAY_S
from railsift.io.picks import Pick
from railsift.io.roles import Plan

_SAME_START_S = 0.02
_OVERLAP_M = 50.0  # More than a train rolls back at a halt.
_ORDER = "give the files of one run, in the order in which they were recorded"


@dataclass(frozen=True)
class Part:
    name: str
    plan: Plan
    head: Head
    packets: Callable[[], Iterator[Packet]]
    started: datetime | None

    @property
    def notes(self) -> tuple[str, ...]:
        return self.plan.notes + self.head.notes


def in_order_of(first: Part, name: str, plan: Plan) -> Plan:
    """`plan` with its signals in the order of the first file, which must have the same."""
    ours, theirs = _contents(plan), _contents(first.plan)
    if ours != theirs:
        raise RailsiftError(
            f"{name} has {', '.join(ours)} but {first.name} has {', '.join(theirs)}; "
            "files read as one run need the same channels."
        )
    by_name = {signal.name: signal for signal in plan.signals}
    return replace(plan, signals=tuple(by_name[signal.name] for signal in first.plan.signals))


def joined(parts: Sequence[Part]) -> tuple[Callable[[], Iterator[Packet]], int, tuple[str, ...]]:
    """The packets of all parts, the direction of their distance, and what the user should know."""
    direction = next((part.head.direction for part in parts if part.head.direction), 1)
    if len(parts) == 1:
        return parts[0].packets, direction, ()
    starts_s = [part.head.start_s for part in parts if part.head.start_s is not None]
    time = parts[0].plan.time
    if isinstance(time, Pick) and time.column.time_of_day:
        starts_s = np.unwrap(starts_s, period=DAY_S).tolist()
    restarts = bool(starts_s) and max(starts_s) - min(starts_s) < _SAME_START_S
    for index, (before, after) in enumerate(pairwise(parts)):
        _check_pair(before, after, direction)
        if starts_s and not restarts and starts_s[index + 1] <= starts_s[index]:
            raise RailsiftError(f"{after.name} starts earlier than {before.name}; {_ORDER}.")
    notes: tuple[str, ...] = ()
    if restarts and parts[0].plan.distance is None:
        notes = ("Time starts again in each file, so they are joined as given, with no gap.",)
    return partial(_packets, parts, None if restarts else starts_s, direction), direction, notes


def _contents(plan: Plan) -> list[str]:
    axes = {"time": plan.time, "speed": plan.speed, "distance": plan.distance}
    signals = sorted(f"{signal.name} ({plan.quantity})" for signal in plan.signals)
    return signals + [axis for axis, pick in axes.items() if pick]


def _check_pair(before: Part, after: Part, direction: int) -> None:
    one, other = before.head, after.head
    if one.rate_hz and other.rate_hz and abs(other.rate_hz / one.rate_hz - 1) > 0.02:
        raise RailsiftError(
            f"{after.name} is sampled at {other.rate_hz:g} Hz but {before.name} at "
            f"{one.rate_hz:g} Hz; read them as separate runs."
        )
    if one.start_m is not None and other.start_m is not None and one.direction:
        advance_m = (other.start_m - one.start_m) * direction
        if advance_m <= 0:
            raise RailsiftError(
                f"{after.name} starts at {other.start_m:,.0f} m, no further on than "
                f"{before.name} at {one.start_m:,.0f} m; {_ORDER}."
            )


def _packets(
    parts: Sequence[Part], starts_s: list[float] | None, direction: int
) -> Iterator[Packet]:
    """`starts_s` is None when each part's time has to be moved to the end of the one before."""
    end_s = end_m = np.nan
    for index, part in enumerate(parts):
        head, shift_s = part.head, 0.0
        if head.start_s is not None and head.rate_hz:
            start_s = end_s + 1 / head.rate_hz if starts_s is None else starts_s[index]
            shift_s = start_s - head.start_s if index else 0.0
            if start_s < end_s - _SAME_START_S:
                raise _overlap(parts[index - 1], part, f"{end_s - start_s:.3g} s")
        if head.start_m is not None:
            overlap_m = (end_m - head.start_m) * direction
            if overlap_m > _OVERLAP_M:
                raise _overlap(parts[index - 1], part, f"{overlap_m:,.0f} m")
        for packet in part.packets():
            if packet.time_s is not None:
                time_s = packet.time_s + shift_s if shift_s else packet.time_s
                packet = replace(packet, time_s=time_s)
                end_s = next(iter(time_s[np.isfinite(time_s)][-1:]), end_s)
            if (distance_m := packet.distance_m) is not None:
                end_m = next(iter(distance_m[np.isfinite(distance_m)][-1:]), end_m)
            yield packet


def _overlap(before: Part, after: Part, amount: str) -> RailsiftError:
    return RailsiftError(f"{after.name} starts {amount} before {before.name} ends; {_ORDER}.")
