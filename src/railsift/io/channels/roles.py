"""Which column is used for what: the one decision that every format shares."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, cast

from railsift.core.errors import RailsiftError
from railsift.core.recording import Channel, Quantity
from railsift.core.remedies import option
from railsift.io.channels.choices import Choices, Wheel
from railsift.io.channels.labels import label_of
from railsift.io.channels.picks import Pick, find, listed, pick, pick_named, stated_dimension
from railsift.io.channels.recognition import candidates, signal_candidates
from railsift.io.channels.time_arrays import find_time_array, measure_duration_s
from railsift.io.limits import MAX_SIGNALS
from railsift.io.source import Axis, Clock, Column, Source

NOT_USED = "none"
"""Given as the time, speed or distance, this leaves that channel out."""


@dataclass(frozen=True)
class Plan:
    signals: tuple[Pick, ...]
    channels: tuple[Channel, ...]
    base: Column
    """The signal whose rows the packets have."""
    time: Pick | Clock | None
    speed: Pick | None
    distance: Pick | None
    rulers: Mapping[Any, Pick | Clock]
    """What places the rows of each group, when the picks come from several."""
    notes: tuple[str, ...]

    @property
    def quantity(self) -> Quantity:
        return cast(Quantity, self.signals[0].unit.dimension)


def settle(source: Source, choices: Choices) -> Plan:
    """Give each role a column and a unit, or say which option is needed."""
    wheels = {find(source, name, "setup").label: w for name, w in choices.wheels.items()}
    signals, notes = _signals(source, choices, wheels)
    base = max((signal.column for signal in signals), key=lambda column: column.samples or 0)
    taken = {signal.column.label for signal in signals}
    free = replace(source, columns=tuple(c for c in source.columns if c.label not in taken))

    time: Pick | Clock | None
    if choices.time in (None, NOT_USED) and choices.rate_hz is not None:
        time = Clock(1 / choices.rate_hz)
    elif choices.time:
        time = _axis(free, "time", choices.time, base)
    else:
        time = own_time(free, base)
    if isinstance(time, Pick) and not (time.unit_given or label_of(time.column).units):
        notes += (f"{source.name}: {time.name} has no unit, and only seconds fit its steps.",)
    speed = _axis(free, "speed", choices.speed, base)
    distance = _axis(free, "distance", choices.distance, base)
    if distance is None and (time is None or speed is None):
        raise _unplaced(free, time is not None, speed is not None)
    if isinstance(time, Pick) and time.column.group != base.group:
        raise RailsiftError(
            f"{source.name}: {time.name} does not hold the times of {label_of(base).name}; "
            f"choose the channel that does for {option('time')}, "
            f"or use {option('rate_hz', 'HZ')}."
        )
    picks = [*signals, *(axis for axis in (speed, distance) if axis)]
    rulers = rulers_of(free, base, picks, time, counted=choices.time is None)
    channels = tuple(_channel(s, wheels.get(s.column.label, Wheel())) for s in signals)
    return Plan(signals, channels, base, time, speed, distance, rulers, notes)


def own_time(
    source: Source, column: Column, duration_s: float | None = None
) -> Pick | Clock | None:
    """The time that the file itself gives to the rows of `column`.

    `duration_s` is how long the signal lasts. It tells the unit of a time array that states none.
    """
    found = [c for c in candidates(source, "time") if c.group == column.group]
    with_units = list(filter(stated_dimension, found))
    if column.clock and not with_units:
        return column.clock
    if source.has_time_arrays and len(with_units) != 1 and not any(c.axis for c in found):
        array = find_time_array(source, column, duration_s)
        if array and (not with_units or array.column in with_units):
            return array
    # A relative time beside a time stamp says the same, and is the finer of the two.
    counted = [c for c in found if stated_dimension(c) == "time" and c.axis is None]
    masters = [c for c in found if c.axis == "time"]
    return _only(source, "time", counted if len(counted) == 1 else masters or found)


def _signals(
    source: Source, choices: Choices, wheels: Mapping[str, Wheel]
) -> tuple[tuple[Pick, ...], tuple[str, ...]]:
    def with_unit(column: Column) -> Pick:
        return pick(source, "signal", column, wheels.get(column.label, Wheel()).unit)

    notes: tuple[str, ...] = ()
    if choices.signals:
        with_units = {label: wheel.unit for label, wheel in wheels.items() if wheel.unit}
        signals = [pick_named(source, "signal", c, with_units) for c in choices.signals]
    else:
        named, unnamed = signal_candidates(source)
        signals = [with_unit(column) for column in source.columns if column.label in wheels]
        others = {"force", "acceleration"} - {signal.unit.dimension for signal in signals}
        signals += [
            with_unit(column)
            for column in named or (unnamed if len(unnamed) == 1 and not wheels else [])
            if column.label not in wheels and not (wheels and stated_dimension(column) in others)
        ]
        signals.sort(key=lambda signal: source.columns.index(signal.column))
        if not signals:
            raise RailsiftError(
                f"{source.name}: names and units do not tell which channels hold vertical wheel "
                f"force or acceleration; use {option('signal', 'NAME:UNIT')} for each, "
                f"choosing from {listed(unnamed or source.columns)}."
            )
        labels = ((column, label_of(column)) for column in source.columns)
        unitless = [
            c for c, label in labels if label.is_wheel and not (label.units or label.is_time)
        ]
        used = {signal.column for signal in signals}
        if left := [column for column in unnamed + unitless if column not in used]:
            notes = (
                f"{source.name}: {listed(left)} left out; name wheels with {option('signal')}.",
            )
    _check_signals(source, signals)
    return tuple(signals), notes


def _check_signals(source: Source, signals: list[Pick]) -> None:
    if len(signals) > MAX_SIGNALS:
        raise RailsiftError(
            f"{source.name} has {len(signals)} signals and the limit is {MAX_SIGNALS}; "
            f"choose fewer with {option('signal')}."
        )
    force = [signal.column for signal in signals if signal.unit.dimension == "force"]
    if 0 < len(force) < len(signals):
        others = [signal.column for signal in signals if signal.column not in force]
        raise RailsiftError(
            f"{source.name} has both force ({listed(force)}) and acceleration ({listed(others)}); "
            f"choose channels of one kind with {option('signal')}."
        )
    names = [signal.name for signal in signals]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise RailsiftError(
            f"{source.name}: {twice} is among the signals twice; "
            f"name each wheel once with {option('signal')}."
        )


def _channel(signal: Pick, wheel: Wheel) -> Channel:
    label = label_of(signal.column)
    own = label.tagged or Channel(label.name, label.rail)
    behind_m = own.behind_m if wheel.behind_m is None else wheel.behind_m
    return Channel(label.name, wheel.rail or own.rail, behind_m)


def _axis(source: Source, role: Axis, choice: str | None, base: Column) -> Pick | None:
    if choice:
        return None if choice == NOT_USED else pick_named(source, role, choice)
    found = candidates(source, role)
    masters = [column for column in found if column.axis and column.group == base.group]
    return _only(source, role, masters or [column for column in found if not column.axis])


def _only(source: Source, role: Axis, found: list[Column]) -> Pick | None:
    if len(found) > 1:
        example = option(role, label_of(found[0]).name)
        raise RailsiftError(
            f"{source.name} has several channels that may be the {role} ({listed(found)}); "
            f"choose one, as in {example}."
        )
    return pick(source, role, found[0]) if found else None


def _unplaced(source: Source, has_time: bool, has_speed: bool) -> RailsiftError:
    time_remedy = f"{option('time', 'NAME:UNIT')} (or {option('rate_hz', 'HZ')})"
    lacks = [] if has_time else [("time", time_remedy)]
    lacks += [] if has_speed else [("speed", option("speed", "NAME:UNIT"))]
    others = f", choosing from {listed(source.columns)}" if source.columns else ""
    return RailsiftError(
        f"{source.name} has no recognised {' or '.join(what for what, _ in lacks)} to place its "
        f"samples on the track; use {' and '.join(remedy for _, remedy in lacks)}, "
        f"or else {option('distance', 'NAME:UNIT')}{others}."
    )


def rulers_of(
    source: Source, base: Column, picks: list[Pick], time: Pick | Clock | None, counted: bool
) -> dict[Any, Pick | Clock]:
    others = {p.column.group: p.column for p in picks if p.column.group != base.group}
    if not others:
        return {}
    # Even when samples are counted, the groups still meet on the file's own time.
    own = own_time(source, base) if counted and isinstance(time, Clock) else None
    on_time = own or time
    duration_s = None
    if on_time and source.has_time_arrays:
        duration_s = measure_duration_s(source, base, on_time)

    def ruler(column: Column) -> Pick | Clock:
        masters = [c for c in source.columns if c.axis == "distance" and c.group == column.group]
        found = (
            own_time(source, column, duration_s) if on_time else _only(source, "distance", masters)
        )
        if found is None:
            one, other = (label_of(c).name for c in (base, next(iter(others.values()))))
            other = other if column is base else label_of(column).name
            raise RailsiftError(
                f"{source.name}: {one} and {other} share neither rows nor a time base, so they "
                "cannot be aligned; export both with their times, or choose other channels."
            )
        return found

    return {base.group: on_time or ruler(base)} | {g: ruler(c) for g, c in others.items()}
