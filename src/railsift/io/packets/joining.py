"""Consecutive files of one run, read as one."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from itertools import pairwise

import numpy as np

from railsift.core.errors import RailsiftError
from railsift.core.recording import Packet
from railsift.core.remedies import option
from railsift.io.channels.head import Head
from railsift.io.channels.picks import Pick
from railsift.io.channels.roles import Plan
from railsift.io.packets.conversion import DAY_S
from railsift.io.text.dates import is_real_date

_SAME_START_S = 0.02  # One sample at the lowest rate, 50 Hz: closer starts count as equal.
_HEADER_ROUNDING_S = 1.0  # Many headers give their start to the second only.
_HEADER_LAG_S = 0.1  # A finer start comes from the computer's clock, which lags the sampling.
_OVERLAP_M = 50.0  # A train rolls back less than this at a halt.
_ORDER_REMEDY = "give the files of one run, in the order in which they were recorded"


@dataclass(frozen=True)
class Part:
    """One file of a run, ready to be read."""

    name: str
    plan: Plan
    head: Head
    packets: Callable[[], Iterator[Packet]]
    started: datetime | None

    @property
    def notes(self) -> tuple[str, ...]:
        return self.plan.notes + self.head.notes

    @property
    def is_counted(self) -> bool:
        """Whether its distance is a count of pulses, which starts at zero in every file."""
        return bool(self.plan.distance and self.plan.distance.counts_pulses)


@dataclass(frozen=True)
class Joined:
    """The packets of a whole run, and what the user should know about how they were joined."""

    packets: Callable[[], Iterator[Packet]]
    direction: int
    notes: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Timeline:
    """When each part starts, on any common clock."""

    starts_s: list[float]
    rounding_s: float = 0.0
    """A gap or an overlap up to this long is only the rounding of the starts, and is closed."""


def match_signal_order(first: Part, name: str, plan: Plan) -> Plan:
    """`plan` with its signals in the order of the first file, which must have the same."""
    contents, first_contents = _list_contents(plan), _list_contents(first.plan)
    if contents != first_contents:
        raise RailsiftError(
            f"{name} has {', '.join(contents)} but {first.name} has {', '.join(first_contents)}; "
            "files read as one run need the same channels."
        )
    by_name = {signal.name: signal for signal in plan.signals}
    return replace(plan, signals=tuple(by_name[signal.name] for signal in first.plan.signals))


def join_parts(parts: Sequence[Part], *, counted: bool) -> Joined:
    """One run of `parts`. `counted` says that the user gave a rate in place of the files' clock."""
    direction = next((part.head.direction for part in parts if part.head.direction), 1)
    if len(parts) == 1:
        return Joined(parts[0].packets, direction)
    timeline = _own_timeline(parts)
    if timeline is None or not _is_continuous(parts, timeline):
        timeline = _dated_timeline(parts) or timeline
    doubts = []
    for index, (before, after) in enumerate(pairwise(parts)):
        _check_rates(before, after)
        if timeline is None:
            _check_untimed(before, after, direction)
        elif timeline.starts_s[index + 1] <= timeline.starts_s[index]:
            cause = f"{after.name} starts earlier than {before.name}"
            if not counted:
                raise RailsiftError(f"{cause}; {_ORDER_REMEDY}.")
            doubts.append(f"{cause} by the files' clock, but they are joined as given.")
    notes: tuple[str, ...] = ()
    if (timeline is None or doubts) and parts[0].plan.distance is None:
        notes = ("Time starts again in each file, so they are joined as given, with no gap.",)
    packets = partial(_join_packets, parts, None if doubts else timeline, direction, counted)
    return Joined(packets, direction, notes, tuple(doubts))


def _own_timeline(parts: Sequence[Part]) -> _Timeline | None:
    """The starts that the time channels give, unless they are all the same."""
    starts_s = [part.head.start_s for part in parts if part.head.start_s is not None]
    time = parts[0].plan.time
    if isinstance(time, Pick) and time.column.time_of_day:
        dated = _dated_timeline(parts)
        starts_s = dated.starts_s if dated else np.unwrap(starts_s, period=DAY_S).tolist()
    return _Timeline(starts_s) if starts_s and np.ptp(starts_s) >= _SAME_START_S else None


def _is_continuous(parts: Sequence[Part], timeline: _Timeline) -> bool:
    """Whether each file's time starts past the middle of the one before, rather than anew."""
    lasting_s = [(part.plan.base.samples or 0) / (part.head.rate_hz or np.inf) for part in parts]
    return bool((np.diff(timeline.starts_s) > np.array(lasting_s[:-1]) / 2).all())


def _dated_timeline(parts: Sequence[Part]) -> _Timeline | None:
    """The starts that the headers give, if every file has one and they differ."""
    moments = [part.started for part in parts if part.started]
    if len(moments) < len(parts):
        return None
    starts_s = [(moment - moments[0]).total_seconds() for moment in moments]
    if not all(map(is_real_date, moments)):  # Only the time of day can be trusted.
        starts_s = np.unwrap(starts_s, period=DAY_S).tolist()
    if np.ptp(starts_s) < _SAME_START_S:
        return None
    is_coarse = all(_is_whole_second(part) for part in parts)
    return _Timeline(starts_s, _HEADER_ROUNDING_S if is_coarse else _HEADER_LAG_S)


def _is_whole_second(part: Part) -> bool:
    """Whether the header gave whole seconds, to which the first row's time may have been added."""
    fraction_s = part.started.microsecond / 1e6 if part.started else 0.0
    return fraction_s == 0 or abs(fraction_s - (part.head.start_s or 0.0)) < 1e-6


def _list_contents(plan: Plan) -> list[str]:
    axes = {"time": plan.time, "speed": plan.speed, "distance": plan.distance}
    axes |= {"coordinates": plan.coordinates[0] if plan.coordinates else None}
    signals = sorted(f"{signal.name} ({plan.quantity})" for signal in plan.signals)
    signals += sorted(f"{pick.name} (lateral)" for pick in plan.laterals.by_wheel.values())
    return signals + [axis for axis, pick in axes.items() if pick]


def _check_rates(before: Part, after: Part) -> None:
    one, other = before.head.rate_hz, after.head.rate_hz
    if one and other and abs(other / one - 1) > 0.02:
        raise RailsiftError(
            f"{after.name} is sampled at {other:g} Hz but {before.name} at {one:g} Hz; "
            "read them as separate runs."
        )


def _check_untimed(before: Part, after: Part, direction: int) -> None:
    """Check files whose times do not tell their order. Their distances may show it."""
    if after.plan.shifts_s:
        raise RailsiftError(
            f"Time starts again in {after.name}, so it cannot be matched with the file given by "
            f"{option('with_files')}; export the run with time stamps, or as one file."
        )
    one, other = before.head, after.head
    if (
        one.start_m is not None
        and other.start_m is not None
        and one.direction
        and not after.is_counted
    ):
        advance_m = (other.start_m - one.start_m) * direction
        if advance_m <= 0:
            raise RailsiftError(
                f"{after.name} starts at {other.start_m:,.0f} m, no further on than "
                f"{before.name} at {one.start_m:,.0f} m; {_ORDER_REMEDY}."
            )


def _join_packets(
    parts: Sequence[Part], timeline: _Timeline | None, direction: int, counted: bool
) -> Iterator[Packet]:
    """Yield the packets of every part, with their times shifted onto one clock.

    Without a timeline, each part starts one sample after the end of the one before.
    """
    end_s = end_m = np.nan
    origin_s = parts[0].head.start_s or 0.0
    for index, part in enumerate(parts):
        head, shift_s, follows_on = part.head, 0.0, False
        if index and head.start_s is not None and head.rate_hz:
            start_s = end_s + 1 / head.rate_hz
            if timeline:
                # Each gap is taken from the file before, so that clocks cannot drift apart.
                stated_s = origin_s + (timeline.starts_s[index] - timeline.starts_s[index - 1])
                gap_s = stated_s - start_s
                if gap_s < -max(timeline.rounding_s, _SAME_START_S) and not counted:
                    remedy = f", or use {option('rate_hz', 'HZ')} if only their clocks are wrong"
                    raise _overlap_error(
                        parts[index - 1], part, f"{end_s - stated_s:.3g} s", remedy
                    )
                if gap_s > timeline.rounding_s or not (timeline.rounding_s or counted):
                    start_s = stated_s
                follows_on = start_s - end_s <= _HEADER_ROUNDING_S
            origin_s, shift_s = start_s, start_s - head.start_s
        # Where time runs on without a break, a distance that steps back is the odometer's fault.
        counted_m = end_m if index and part.is_counted else 0.0
        if head.start_m is not None and not follows_on and not part.is_counted:
            overlap_m = (end_m - head.start_m) * direction
            if overlap_m > _OVERLAP_M:
                raise _overlap_error(parts[index - 1], part, f"{overlap_m:,.0f} m")
        for packet in part.packets():
            if packet.time_s is not None:
                time_s = packet.time_s + shift_s if shift_s else packet.time_s
                packet = replace(packet, time_s=time_s)
                end_s = next(iter(time_s[np.isfinite(time_s)][-1:]), end_s)
            if (distance_m := packet.distance_m) is not None:
                if counted_m:
                    packet = replace(packet, distance_m=(distance_m := distance_m + counted_m))
                end_m = next(iter(distance_m[np.isfinite(distance_m)][-1:]), end_m)
            yield packet


def _overlap_error(before: Part, after: Part, amount: str, remedy: str = "") -> RailsiftError:
    return RailsiftError(
        f"{after.name} starts {amount} before {before.name} ends; {_ORDER_REMEDY}{remedy}."
    )
