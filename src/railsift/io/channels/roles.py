"""Which column is used for what: the one decision that every format shares."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, cast

from railsift.core.errors import RailsiftError
from railsift.core.recording import Channel, Quantity
from railsift.core.remedies import option
from railsift.io.channels.choices import NOT_USED, Choices, Wheel
from railsift.io.channels.labels import label_of
from railsift.io.channels.laterals import (
    Laterals,
    pair_laterals,
    split_off_laterals,
    without_stated_laterals,
)
from railsift.io.channels.odometers import (
    parse_constant_speed,
    pick_coordinates,
    pick_pulses,
    prefer_own_file,
)
from railsift.io.channels.picks import (
    Pick,
    find_column,
    list_names,
    pick,
    pick_by_name,
    stated_dimension,
)
from railsift.io.channels.recognition import axis_candidates, signal_candidates
from railsift.io.channels.time_arrays import find_time_array, measure_duration_s
from railsift.io.limits import MAX_SIGNALS
from railsift.io.source import AXES, Axis, Clock, Column, Source


@dataclass(frozen=True)
class Plan:
    """The column and unit of each role, from which packets can be read."""

    signals: tuple[Pick, ...]
    channels: tuple[Channel, ...]
    base: Column
    """The signal with the most samples, onto whose rows the others are interpolated."""
    time: Pick | Clock | None
    speed: Pick | None
    distance: Pick | None
    group_axes: Mapping[Any, Pick | Clock]
    """By group, the time or distance to align it on. Empty if all picks share their rows."""
    notes: tuple[str, ...]
    laterals: Laterals = field(default_factory=Laterals)
    coordinates: tuple[Pick, ...] = ()
    """The latitude and the longitude, or neither."""
    constant_mps: float | None = None
    """The one speed that the user gave in place of a channel."""
    shifts_s: Mapping[Any, float] = field(default_factory=dict)
    """By group, what is added to the times of another file to put them on the signal's clock."""
    doubts: tuple[str, ...] = ()

    @property
    def quantity(self) -> Quantity:
        return cast(Quantity, self.signals[0].unit.dimension)


def plan_reading(source: Source, choices: Choices) -> Plan:
    """Give each role a column and a unit, or say which option is needed."""
    wheels = {find_column(source, name, "setup").label: w for name, w in choices.wheels.items()}
    chosen, notes = _choose_signals(without_stated_laterals(source, wheels), choices, wheels)
    signals, named_laterals = split_off_laterals(source, chosen, wheels)
    _check_signals(source, signals)
    own_signals = [signal.column for signal in signals if not signal.column.file]
    if not own_signals:
        raise RailsiftError(
            f"{source.name} holds no wheel's signal; give {signals[0].column.file} as the run, "
            f"and the other file with {option('with_files')}."
        )
    base = max(own_signals, key=lambda column: column.samples or 0)
    signal_labels = {signal.column.label for signal in signals}
    remaining = replace(
        source, columns=tuple(c for c in source.columns if c.label not in signal_labels)
    )

    time: Pick | Clock | None
    if choices.time in (None, NOT_USED) and choices.rate_hz is not None:
        time = Clock(1 / choices.rate_hz)
    elif choices.time:
        time = _choose_axis(remaining, "time", choices.time, base)
    else:
        time = find_own_time(remaining, base)
    if isinstance(time, Pick) and not (time.unit_given or label_of(time.column).units):
        notes += (f"{source.name}: {time.name} has no unit, and only seconds fit its steps.",)
    constant_mps = parse_constant_speed(remaining, choices.speed)
    speed = None if constant_mps else _choose_axis(remaining, "speed", choices.speed, base)
    distance = pick_pulses(remaining, choices.pulses) if choices.pulses else None
    if not distance and (choices.distance or not constant_mps):
        distance = _choose_axis(remaining, "distance", choices.distance, base)
    if distance and speed and speed.column.file and not choices.speed:
        speed = None  # An odometer gives a better speed than a receiver does.
    needed = not (speed or constant_mps or distance)
    coordinates = pick_coordinates(remaining, choices, needed=needed)
    has_speed = bool(speed or constant_mps or coordinates)
    if distance is None and (time is None or not has_speed):
        raise _no_position_error(remaining, time is not None, has_speed)
    if isinstance(time, Pick) and time.column.group != base.group:
        raise RailsiftError(
            f"{source.name}: {time.name} does not hold the times of {label_of(base).name}; "
            f"choose the channel that does for {option('time')}, "
            f"or use {option('rate_hz', 'HZ')}."
        )
    for role, axis in zip(AXES, (time, speed, distance), strict=True):
        if isinstance(axis, Pick) and axis.column.label in wheels:
            raise RailsiftError(
                f"{source.name}: {axis.name} is the {role}, but the setup file describes it as a "
                f'wheel; remove that table, and write {role} = "{axis.name}:UNIT" for its unit.'
            )
    picks = [*signals, *(axis for axis in (speed, distance) if axis)]
    group_axes = find_group_axes(remaining, base, picks, time, counted=choices.time is None)
    try:
        if coordinates:
            with_them = [*picks, *coordinates]
            group_axes = find_group_axes(remaining, base, with_them, time, choices.time is None)
            picks = with_them
    except RailsiftError:
        if needed or choices.latitude or choices.longitude:
            raise
        coordinates = ()
    laterals = pair_laterals(remaining, signals, named_laterals, wheels)
    try:
        picks += laterals.by_wheel.values()
        if laterals.by_wheel:
            group_axes = find_group_axes(remaining, base, picks, time, counted=choices.time is None)
    except RailsiftError as error:  # The vertical forces can be assessed all the same.
        laterals = Laterals(doubts=(f"{error} Until then, Y/Q is not assessed.",))
    channels = tuple(
        _describe_wheel(s, wheels.get(s.column.label, Wheel()), laterals.by_wheel.get(s.name))
        for s in signals
    )
    notes += laterals.notes
    return Plan(
        tuple(signals), channels, base, time, speed, distance, group_axes, notes, laterals,
        coordinates, constant_mps,
    )  # fmt: skip


def find_own_time(
    source: Source, column: Column, duration_s: float | None = None
) -> Pick | Clock | None:
    """The time that the file itself gives to the rows of `column`.

    `duration_s` is how long the signal lasts. It tells the unit of a time array that states none.
    """
    times = [c for c in axis_candidates(source, "time") if c.group == column.group]
    with_units = list(filter(stated_dimension, times))
    if column.clock and not with_units:
        return column.clock
    if source.has_time_arrays and len(with_units) != 1 and not any(c.axis for c in times):
        array = find_time_array(source, column, duration_s)
        if array and (not with_units or array.column in with_units):
            return array
    # Elapsed time is preferred to a time stamp beside it, because it is the finer of the two.
    elapsed = [c for c in times if stated_dimension(c) == "time" and c.axis is None]
    masters = [c for c in times if c.axis == "time"]
    return _pick_sole(source, "time", elapsed if len(elapsed) == 1 else masters or times)


def _choose_signals(
    source: Source, choices: Choices, wheels: Mapping[str, Wheel]
) -> tuple[tuple[Pick, ...], tuple[str, ...]]:
    """The wheels' signals, and a note if others that may be wheels are left out."""

    def with_unit(column: Column) -> Pick:
        return pick(source, "signal", column, wheels.get(column.label, Wheel()).unit)

    notes: tuple[str, ...] = ()
    if choices.signals:
        with_units = {label: wheel.unit for label, wheel in wheels.items() if wheel.unit}
        signals = [pick_by_name(source, "signal", c, with_units) for c in choices.signals]
    else:
        named, unnamed = signal_candidates(source)
        signals = [with_unit(column) for column in source.columns if column.label in wheels]
        other_quantities = {"force", "acceleration"} - {signal.unit.dimension for signal in signals}
        signals += [
            with_unit(column)
            for column in named or (unnamed if len(unnamed) == 1 and not wheels else [])
            if column.label not in wheels
            and not (wheels and stated_dimension(column) in other_quantities)
        ]
        signals.sort(key=lambda signal: source.columns.index(signal.column))
        if not signals:
            raise RailsiftError(
                f"{source.name}: names and units do not tell which channels hold vertical wheel "
                f"force or acceleration; use {option('signal', 'NAME:UNIT')} for each, "
                f"choosing from {list_names(unnamed or source.columns)}."
            )
        labels = ((column, label_of(column)) for column in source.columns)
        unitless = [
            c for c, label in labels if label.is_wheel and not (label.units or label.is_time)
        ]
        used = {signal.column for signal in signals}
        if unused := [column for column in unnamed + unitless if column not in used]:
            notes = (
                f"{source.name}: {list_names(unused)} left out; "
                f"name wheels with {option('signal')}.",
            )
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
            f"{source.name} has both force ({list_names(force)}) "
            f"and acceleration ({list_names(others)}); "
            f"choose channels of one kind with {option('signal')}."
        )
    names = [signal.name for signal in signals]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise RailsiftError(
            f"{source.name}: {twice} is among the signals twice; "
            f"name each wheel once with {option('signal')}."
        )


def _describe_wheel(signal: Pick, wheel: Wheel, lateral: Pick | None) -> Channel:
    label = label_of(signal.column)
    stated = label.tagged or Channel(label.name, label.rail)
    behind_m = stated.behind_m if wheel.behind_m is None else wheel.behind_m
    return Channel(
        label.name, wheel.rail or stated.rail, behind_m, lateral.name if lateral else None
    )


def _choose_axis(source: Source, role: Axis, choice: str | None, base: Column) -> Pick | None:
    if choice:
        return None if choice == NOT_USED else pick_by_name(source, role, choice)
    columns = prefer_own_file(source, axis_candidates(source, role))
    masters = [column for column in columns if column.axis and column.group == base.group]
    return _pick_sole(source, role, masters or [column for column in columns if not column.axis])


def _pick_sole(source: Source, role: Axis, columns: list[Column]) -> Pick | None:
    """Pick the only candidate for a role. Several are refused, since a guess could be wrong."""
    if len(columns) > 1:
        example = option(role, label_of(columns[0]).name)
        raise RailsiftError(
            f"{source.name} has several channels that may be the {role} ({list_names(columns)}); "
            f"choose one, as in {example}."
        )
    return pick(source, role, columns[0]) if columns else None


def _no_position_error(source: Source, has_time: bool, has_speed: bool) -> RailsiftError:
    time_remedy = f"{option('time', 'NAME:UNIT')} (or {option('rate_hz', 'HZ')})"
    missing = [] if has_time else [("time", time_remedy)]
    missing += [] if has_speed else [("speed", option("speed", "NAME:UNIT"))]
    choices_text = f", choosing from {list_names(source.columns)}" if source.columns else ""
    others = (
        f" A receiver's file ({option('with_files')}), a toothed wheel "
        f"({option('pulses', 'NAME:LENGTH')}) or one speed ({option('speed', '60km/h')}) will do."
    ) * (not has_speed)
    return RailsiftError(
        f"{source.name} has no recognised {' or '.join(what for what, _ in missing)} to place its "
        f"samples on the track; use {' and '.join(remedy for _, remedy in missing)}, "
        f"or else {option('distance', 'NAME:UNIT')}{choices_text}.{others}"
    )


def find_group_axes(
    source: Source, base: Column, picks: list[Pick], time: Pick | Clock | None, counted: bool
) -> dict[Any, Pick | Clock]:
    """Find the axis on which each group of columns is aligned with `base`.

    That is time, or distance in a file without time. `counted` says that the user named no time
    channel, so `time` may be only a count of samples.
    """
    others = {p.column.group: p.column for p in picks if p.column.group != base.group}
    if not others:
        return {}
    # Even when the user gave a rate, the groups are aligned on the file's own time.
    file_time = find_own_time(source, base) if counted and isinstance(time, Clock) else None
    base_time = file_time or time
    duration_s = None
    if base_time and source.has_time_arrays:
        duration_s = measure_duration_s(source, base, base_time)

    def axis_of_group(column: Column) -> Pick | Clock:
        masters = [c for c in source.columns if c.axis == "distance" and c.group == column.group]
        axis = (
            find_own_time(source, column, duration_s)
            if base_time
            else _pick_sole(source, "distance", masters)
        )
        if axis is None:
            one, other = (label_of(c).name for c in (base, next(iter(others.values()))))
            other = other if column is base else label_of(column).name
            raise RailsiftError(
                f"{source.name}: {one} and {other} share neither rows nor a time base, so they "
                "cannot be aligned; export both with their times, or choose other channels."
            )
        return axis

    return {base.group: base_time or axis_of_group(base)} | {
        g: axis_of_group(c) for g, c in others.items()
    }
