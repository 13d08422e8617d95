"""The channel table of the form, and its translation from and to the contents of a setup file."""

from collections import Counter
from contextlib import suppress
from typing import Any, Literal

from pydantic import Field

from railsift.core.errors import BadValueError, RailsiftError
from railsift.core.recording import COORDINATES, KMH_PER_MPS, MAX_BEHIND_M, Channel, Rail
from railsift.core.settings.options import Options
from railsift.core.settings.vehicle import Vehicle
from railsift.io.channels.choices import NOT_USED, Choices
from railsift.io.channels.labels import label_of
from railsift.io.channels.laterals import lateral_candidates
from railsift.io.channels.odometers import list_coordinates, parse_constant_speed
from railsift.io.channels.picks import Pick, match_columns, split_choice
from railsift.io.channels.recognition import axis_candidates
from railsift.io.channels.roles import find_own_time, plan_reading
from railsift.io.inventory import Use, describe_channels
from railsift.io.limits import MAX_RATE_HZ, MAX_SPEED_MPS, MIN_RATE_HZ
from railsift.io.source import Column, Source

_SINGLE_ROLES: tuple[Use, ...] = ("time", "speed", "distance", "pulses", "latitude", "longitude")
"""Each of these has one channel at most, and a key of its own name in a setup file."""


class Row(Options, defer_build=False):
    """What one channel is used for."""

    role: Use | Literal[""] = ""
    unit: str = ""
    """Empty for the file's own. One that is given is trusted, even where it seems implausible."""
    rail: Rail = "unknown"
    behind_m: float | None = Field(None, ge=0, le=MAX_BEHIND_M)
    wheel: str = ""
    """The channel whose lateral force this is; empty to pair them by their names."""


class Table(Options, defer_build=False):
    rows: dict[str, Row] = Field(default_factory=dict)
    """By the names of `name_columns`."""
    rate_hz: float | None = Field(None, ge=MIN_RATE_HZ, le=MAX_RATE_HZ)
    speed_kmh: float | None = Field(None, gt=0, le=MAX_SPEED_MPS * KMH_PER_MPS)
    with_offset_s: float | None = None
    vehicle: Vehicle = Vehicle()


def name_columns(source: Source) -> dict[Column, str]:
    """A name for each column that a setup file can use: without its unit, if that is unique."""
    counts = Counter(label_of(column).name for column in source.columns)
    return {c: c.label if counts[name := label_of(c).name] > 1 else name for c in source.columns}


def state_wheel(column: Column) -> Channel:
    """The wheel's place as the file itself gives it, by a tag or by its name."""
    label = label_of(column)
    return label.tagged or Channel(label.name, label.rail)


def list_named_channels(source: Source, choices: Choices) -> list[tuple[str, Use, str]]:
    """The name, role and unit of each channel that the choices mention."""
    named: list[tuple[str, Use]] = [(choice, "signal") for choice in choices.signals]
    named += [(wheel.lateral or NOT_USED, "lateral") for wheel in choices.wheels.values()]
    named += [(getattr(choices, role) or NOT_USED, role) for role in _SINGLE_ROLES]
    channels: list[tuple[str, Use, str]] = []
    if not choices.signals:
        channels += [(name, "signal", "") for name in choices.wheels]
    for choice, role in named:
        if choice != NOT_USED and not (role == "speed" and parse_constant_speed(source, choice)):
            name, unit = split_choice(source, choice)
            channels.append((name, role, unit))
    return channels


def fill_table(source: Source, choices: Choices) -> Table:
    """All that the choices state, and a guess for the rest. One open question undoes no choice."""
    names, rows = name_columns(source), _guess_rows(source, choices)

    def find(name: str) -> list[Column]:
        columns = match_columns(source, name)
        return columns if len(columns) == 1 else []

    constant_mps = parse_constant_speed(source, choices.speed)
    decided = {role for role in _SINGLE_ROLES if getattr(choices, role)}
    decided |= {"signal"} if choices.signals else set()
    decided |= {"distance"} if choices.pulses else set()
    decided |= {"time"} if choices.rate_hz else set()
    for row in rows.values():
        row["role"] = "" if row["role"] in decided else row["role"]
    for name, role, unit in list_named_channels(source, choices):
        for column in find(name):
            if (role, rows[column]["role"]) != ("signal", "lateral"):
                rows[column]["role"] = role
            rows[column]["unit"] = unit
    for name, wheel in choices.wheels.items():
        for column in find(name):
            row = rows[column]
            row |= {"unit": row.get("unit") or wheel.unit or "", "behind_m": wheel.behind_m}
            row["rail"] = wheel.rail or row["rail"]
            row["role"] = "signal" if wheel.vertical and row["role"] else row["role"]
            for lateral in find(split_choice(source, wheel.lateral or "")[0]):
                is_used = row["role"] == "signal"
                rows[lateral] |= {"wheel": names[column], "role": "lateral" if is_used else ""}
    signals = [column for column, row in rows.items() if row["role"] == "signal"]
    for column in _list_other_clocks(source, signals):
        if any(row["role"] for other, row in rows.items() if other.group == column.group):
            rows[column]["role"] = "time"
    if choices.wheels and all(wheel.lateral for wheel in choices.wheels.values()):
        for row in rows.values():
            row["role"] = "" if row["role"] == "lateral" and not row["wheel"] else row["role"]
    return Table.model_construct(
        rows={names[column]: Row(**row) for column, row in rows.items()},
        rate_hz=choices.rate_hz,
        speed_kmh=constant_mps and round(constant_mps * KMH_PER_MPS, 6),
        with_offset_s=choices.with_offset_s,
        vehicle=Vehicle().changed(choices.vehicle),
    )


def _find_base(signals: list[Column]) -> Column:
    """The signal onto whose rows the other channels are put."""
    return max(signals, key=lambda column: column.samples or 0)


def _list_other_clocks(source: Source, signals: list[Column]) -> list[Column]:
    """The times of other groups of channels. Each places its own group, and needs no choice."""
    group = _find_base(signals).group if signals else None
    return [c for c in source.columns if signals and c.axis == "time" and c.group != group]


def _guess_rows(source: Source, choices: Choices) -> dict[Column, dict[str, Any]]:
    """The roles that `read` would give or, if it would refuse, those that the names suggest."""
    plan = None
    with suppress(RailsiftError):
        plan = plan_reading(source, choices)
    rows = {
        column: {
            "role": channel.role or "",
            "rail": state_wheel(column).rail,
            "wheel": channel.wheel.name if channel.wheel and channel.role == "lateral" else "",
        }
        for column, channel in zip(
            source.columns, describe_channels(source, plan, None, None), strict=True
        )
    }
    # A lateral force that fits no wheel stays in view, so that the doubt about it is not silenced.
    for column in lateral_candidates(source) if plan and plan.laterals.doubts else ():
        rows[column]["role"] = rows[column]["role"] or "lateral"
    return rows


def write_setup(source: Source, table: Table) -> dict[str, Any]:
    """The contents of a setup file that reads the source as the table says."""
    columns = {name: column for column, name in name_columns(source).items()}
    used = {name: row for name, row in table.rows.items() if row.role}
    if missing := [name for name in used if name not in columns]:
        raise RailsiftError(f"{source.name} has no channel {missing[0]} any more; reload the page.")
    signals = [name for name in columns if name in used and used[name].role == "signal"]
    if not signals:
        raise RailsiftError("No channel is used as a wheel signal; choose at least one.")
    setup: dict[str, Any] = {"signal": [_write_choice(name, used[name]) for name in signals]}
    signal_columns = [columns[name] for name in signals]
    clocks = _list_other_clocks(source, signal_columns)
    for role in _SINGLE_ROLES:
        chosen = [n for n, row in used.items() if row.role == role and columns[n] not in clocks]
        if chosen[1:]:
            raise _refuse(chosen[1], "role", f"{chosen[0]} is used as the {role} too; keep one")
        recognised = _recognise(source, role, _find_base(signal_columns))
        if not chosen:
            setup[role] = NOT_USED if recognised else None
        # The file's own time and coordinates are read with more care than a name can ask for.
        elif (
            role not in ("time", *COORDINATES)
            or used[chosen[0]].unit
            or (recognised != [columns[chosen[0]]])
        ):
            setup[role] = _write_choice(chosen[0], used[chosen[0]])
        if role == "pulses" and chosen and not used[chosen[0]].unit.strip():
            raise _refuse(chosen[0], "unit", "give the travel for each pulse, such as 0.05 m")
    if table.speed_kmh:
        if setup.get("speed") not in (None, NOT_USED):
            reason = f"{setup['speed']} is used as the speed; leave this empty, or that unused"
            raise BadValueError(f"Constant speed: {reason}.", "speed_kmh", reason)
        setup["speed"] = f"{table.speed_kmh:g}km/h"
    if table.rate_hz and setup.get("time") == NOT_USED:
        del setup["time"]
    wheels = {name: _write_wheel(columns[name], used[name]) for name in signals}
    _pair_laterals(source, columns, used, wheels)
    setup |= {"rate_hz": table.rate_hz, "with_offset_s": table.with_offset_s}
    setup |= {"vehicle": table.vehicle.given}
    setup |= {"channels": {name: wheel for name, wheel in wheels.items() if wheel}}
    return {key: value for key, value in setup.items() if value not in (None, {})}


def _write_choice(name: str, row: Row) -> str:
    unit = "" if row.role in COORDINATES else row.unit.strip().replace(",", ".")
    return f"{name}:{unit}" if unit else name


def _recognise(source: Source, role: Use, signal: Column) -> list[Column]:
    """The columns that would be taken for a role of which the setup says nothing."""
    if role == "time":
        with suppress(RailsiftError):
            time = find_own_time(source, signal)
            return [time.column] if isinstance(time, Pick) else []
        return list(source.columns)  # The file has no one time, so the setup must say which.
    if role in ("speed", "distance"):
        return axis_candidates(source, role)
    return list_coordinates(source, role) if role in COORDINATES else []


def _write_wheel(column: Column, row: Row) -> dict[str, Any]:
    """What the file itself says is left out, so that the next file may say otherwise."""
    wheel = {
        "rail": None if row.rail == state_wheel(column).rail else row.rail,
        "behind_m": row.behind_m,
        "vertical": label_of(column).is_lateral or None,
    }
    return {key: value for key, value in wheel.items() if value is not None}


def _pair_laterals(
    source: Source,
    columns: dict[str, Column],
    used: dict[str, Row],
    wheels: dict[str, dict[str, Any]],
) -> None:
    """Write each wheel's lateral force into its table."""
    laterals = {name: row for name, row in used.items() if row.role == "lateral"}
    candidates = lateral_candidates(source)
    for name, row in laterals.items():
        if row.wheel in wheels:
            if other := wheels[row.wheel].get("lateral"):
                raise _refuse(name, "wheel", f"{other} is that wheel's lateral force already")
            wheels[row.wheel]["lateral"] = _write_choice(name, row)
        elif not row.wheel and (row.unit or columns[name] not in candidates):
            raise _refuse(name, "wheel", "choose the wheel whose lateral force it is")
    if all(row.wheel for row in laterals.values()):
        for name, wheel in wheels.items():
            if candidates or state_wheel(columns[name]).lateral:
                wheel.setdefault("lateral", NOT_USED)


def _refuse(name: str, field: str, reason: str) -> BadValueError:
    return BadValueError(f"{name}: {reason}.", f"rows.{name}.{field}", reason)
