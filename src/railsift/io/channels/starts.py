"""When the first sample of a file was taken."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np

from railsift.core.errors import RailsiftError
from railsift.io.channels.labels import label_of
from railsift.io.channels.picks import Pick, pick
from railsift.io.channels.recognition import axis_candidates
from railsift.io.packets.conversion import read_rows
from railsift.io.source import Clock, Column, Source
from railsift.io.text.dates import from_unix_time

# A time master that starts over a year from the header's date does not count from that date.
_LONGEST_OFFSET_S = 366 * 86_400.0
_UNIX_UNITS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
_LONGEST_STEP_S = 15.0
"""A unit is not believed if it puts the first two rows further apart than this."""


def find_start(
    source: Source, base: Column, used: Pick | Clock | None, start_s: float | None
) -> datetime | None:
    """The date and time of the first sample of the channel `base`, or None if the file has none.

    `used` is the time base that places the run, and `start_s` is its first value.

    A time channel that holds dates comes before the header, which a conversion may have rewritten.
    """
    first_times = [
        (time, start_s if time is used else first_time_s(source, time))
        for time in _time_bases(source, base, used)
    ]
    for time, time_s in first_times:
        # GPS time counts from 1980, and would pass for Unix time of ten years earlier.
        is_gps = isinstance(time, Pick) and not time.column.axis and _names_gps(time)
        if time_s is not None and not is_gps and (moment := from_unix_time(time_s)):
            return moment
    if source.time_zero is None:
        return source.started
    masters = (s for time, s in first_times if isinstance(time, Pick) and time.column.axis)
    offset_s = next(masters, None) or 0.0
    if abs(offset_s) > _LONGEST_OFFSET_S:
        return None
    return source.time_zero + timedelta(seconds=offset_s)


def with_unix_units(source: Source) -> Source:
    """Give a time that has no unit the one in which it is a date, as phones log it."""
    units = {}
    for column in axis_candidates(source, "time"):
        if not label_of(column).units:
            values = next(source.read([column]), [np.empty(0)])[0]
            first = next(map(float, values[np.isfinite(values)]), 0.0)
            for unit, factor in _UNIX_UNITS.items():
                # A logger's count of microseconds soon looks like a date too, but steps faster.
                if from_unix_time(first * factor) and np.ptp(values[:2]) * factor < _LONGEST_STEP_S:
                    units[column] = (unit,)
    columns = (replace(c, units=units[c]) if c in units else c for c in source.columns)
    return replace(source, columns=tuple(columns)) if units else source


def _names_gps(time: Pick) -> bool:
    """Whether the name says GPS time, and not UTC or Unix time from a GPS receiver."""
    words = label_of(time.column).words
    return bool(words & {"gps", "gnss"}) and not words & {"utc", "unix"}


def _time_bases(source: Source, base: Column, time: Pick | Clock | None) -> list[Pick | Clock]:
    """Everything that gives a time to the rows of the signal, whether the plan uses it or not."""
    bases = [own for own in (time, base.clock) if own]
    used = time.column if isinstance(time, Pick) else None
    for column in axis_candidates(source, "time"):
        if column.group == base.group and column != used and not column.time_of_day:
            with suppress(RailsiftError):  # A time without a unit tells no date.
                bases.append(pick(source, "time", column))
    return bases


def first_time_s(source: Source, time: Pick | Clock) -> float | None:
    if isinstance(time, Clock):
        return time.start_s
    rows = next(read_rows(source, [time]), None)
    time_s = rows.get(time) if rows else np.empty(0)
    return next(map(float, time_s[np.isfinite(time_s)]), None)
