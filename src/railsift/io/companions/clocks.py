"""Put another file's times on the clock of the run: by time stamps, or by a shared zero."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from railsift.core.errors import RailsiftError
from railsift.core.remedies import option
from railsift.io.channels.picks import Pick, list_names, stated_dimension
from railsift.io.channels.recognition import axis_candidates
from railsift.io.channels.roles import Plan, find_own_time
from railsift.io.channels.starts import find_start, first_time_s, with_unix_units
from railsift.io.channels.time_arrays import measure_duration_s
from railsift.io.packets.conversion import DAY_S, read_rows
from railsift.io.source import Clock, Column, Source
from railsift.io.text.dates import from_unix_time, is_real_date

_HOUR_S = 3600.0
_EXCEL_DAYS = (36_892, 73_051)
"""The years 2001 to 2099."""
_LONGEST_PERIOD_S = 20.0
"""No receiver is slower, and none is faster than 50 Hz, so longer steps are in milliseconds."""


@dataclass(frozen=True)
class Companion:
    """Another file of the journey, and its clock."""

    source: Source
    times: Mapping[Any, Pick | Clock]
    """The time of each group of columns that has one."""
    first_s: float
    last_s: float
    """By its own clock. It is infinite while the file grows."""
    started: datetime | None
    is_stamped: bool
    """Whether its times are dates or times of day, rather than seconds since a start."""


def read_clock(source: Source) -> Companion:
    """Find the times of a file that is given with the run, and the span that they cover."""
    source = _with_time_units(with_unix_units(source))
    members = {column.group: column for column in source.columns}
    try:
        times = {g: time for g, c in members.items() if (time := find_own_time(source, c))}
    except RailsiftError:
        candidates = list_names(axis_candidates(source, "time"))
        raise RailsiftError(
            f"{source.name} does not say which of {candidates} is its time, or in what unit; "
            "keep one time column, with a name such as time_s."
        ) from None
    group, time = next(iter(times.items()), (None, None))
    if time is None or (first_s := first_time_s(source, time)) is None:
        raise RailsiftError(
            f"{source.name} has no time by which to join it to the run; it needs a column of time "
            f"stamps or one such as time_s, and has {list_names(source.columns)}."
        )
    if (
        _EXCEL_DAYS[0] < first_s < _EXCEL_DAYS[1]
        and _find_last_time_s(source, members[group], time) < first_s + 1
    ):
        raise RailsiftError(
            f"The times of {source.name} are a spreadsheet's day numbers, such as {first_s:.5f}; "
            "format that column as yyyy-mm-dd hh:mm:ss.000, and save it again."
        )
    started = find_start(source, members[group], time, first_s)
    last_s = _find_last_time_s(source, members[group], time)
    return Companion(source, times, first_s, last_s, started, _is_stamped(time, first_s))


def synchronise(source: Source, plan: Plan, companion: Companion, offset_s: float | None) -> Plan:
    """`plan` with the shift that turns the companion's times into those of the signal."""
    name, own_time = companion.source.name, plan.group_axes.get(plan.base.group)
    groups = [(name, group) for group in companion.times if (name, group) in plan.group_axes]
    if not groups or own_time is None:
        channels = list_names(c for c in source.columns if c.file == name and not c.axis)
        raise RailsiftError(
            f"No channel of {name} is used ({channels}); name one with {option('speed')}, "
            f"{option('latitude')} or {option('signal')}, or leave the file out."
        )
    start_s = first_time_s(source, own_time) or 0.0
    started = find_start(source, plan.base, own_time, start_s)
    is_stamped, doubts = _is_stamped(own_time, start_s), plan.doubts
    if started and companion.started:
        how, later_s = "by their time stamps", _measure_lead_s(started, companion)
    elif not is_stamped and not companion.is_stamped:
        how, later_s = "with their times counted from the same zero", companion.first_s - start_s
    else:
        how = "as if both began at the same moment"
        later_s = 0.0 if companion.is_stamped else companion.first_s
        if offset_s is None:
            doubts += (
                f"Only one of {Path(source.name).name} and {Path(name).name} has time stamps, so "
                f"they are joined {how}. Each second of error moves the defects by a second's "
                f"travel; state the offset, or 0, with {option('with_offset_s', 'SECONDS')}.",
            )
    lasting_s = math.inf if source.grows else measure_duration_s(source, plan.base, own_time)
    _check_overlap(source.name, companion, later_s, offset_s or 0.0, lasting_s)
    shift_s = start_s + later_s + (offset_s or 0.0) - companion.first_s
    added = f", after adding {offset_s:g} s to its clock" if offset_s else ""
    return replace(
        plan,
        shifts_s={**plan.shifts_s, **dict.fromkeys(groups, shift_s)},
        notes=(*plan.notes, f"{Path(name).name} is joined to the run {how}{added}."),
        doubts=doubts,
    )


def _measure_lead_s(started: datetime, companion: Companion) -> float:
    """How long after the run the companion began. Without dates, the nearest day is taken."""
    assert companion.started
    later_s = (companion.started - started).total_seconds()
    if is_real_date(started) and is_real_date(companion.started):
        return later_s
    earlier_s = -later_s % DAY_S
    covers_the_start = earlier_s < companion.last_s - companion.first_s < math.inf
    return -earlier_s if covers_the_start or earlier_s < DAY_S / 2 else DAY_S - earlier_s


def _check_overlap(
    name: str, companion: Companion, later_s: float, offset_s: float, lasting_s: float
) -> None:
    first_s = later_s + offset_s
    last_s = first_s + companion.last_s - companion.first_s
    if last_s > 0 and not first_s > lasting_s:
        return
    hours = round(later_s / _HOUR_S)
    if 0 < abs(hours) <= 14 and abs(later_s - hours * _HOUR_S) < _HOUR_S / 4:
        cause, suggested = "their clocks are in different time zones", f"{-hours * _HOUR_S:.0f}"
    else:
        cause, suggested = "they did begin together", f"{-later_s:.1f}"
    raise RailsiftError(
        f"{companion.source.name} begins {abs(first_s):,.0f} s "
        f"{'after' if first_s > 0 else 'before'} {name}, so they share no time; check that they "
        f"are of one journey, or use {option('with_offset_s', suggested)} if {cause}."
    )


def _is_stamped(time: Pick | Clock, first_s: float) -> bool:
    return (isinstance(time, Pick) and time.column.time_of_day) or bool(from_unix_time(first_s))


def _find_last_time_s(source: Source, column: Column, time: Pick | Clock) -> float:
    if isinstance(time, Clock):
        return time.start_s + measure_duration_s(source, column, time)
    latest = [np.fmax.reduce(rows.get(time)) for rows in read_rows(source, [time])]
    return float(np.fmax.reduce(latest))


def _with_time_units(source: Source) -> Source:
    """Give a sole time without a unit the one that its steps fit. No option could state it."""
    times = axis_candidates(source, "time")
    if len(times) != 1 or stated_dimension(times[0]) or any(times[0].units):
        return source
    steps = np.diff(next(source.read(times), [np.empty(0)])[0])
    if not (steps > 0).any():
        return source
    unit = "s" if np.median(steps[steps > 0]) < _LONGEST_PERIOD_S else "ms"
    columns = (replace(c, units=(unit,)) if c == times[0] else c for c in source.columns)
    return replace(source, columns=tuple(columns))
