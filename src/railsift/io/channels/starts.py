"""When the first sample of a file was taken."""

from contextlib import suppress
from datetime import datetime, timedelta

import numpy as np

from railsift.core.errors import RailsiftError
from railsift.io.channels.labels import label_of
from railsift.io.channels.picks import Pick, pick
from railsift.io.channels.recognition import axis_candidates
from railsift.io.channels.roles import Plan
from railsift.io.packets.conversion import read_rows
from railsift.io.source import Clock, Source
from railsift.io.text.dates import from_unix_time

# A time master that starts over a year from the header's date does not count from that date.
_LONGEST_OFFSET_S = 366 * 86_400.0


def find_start(source: Source, plan: Plan, start_s: float | None) -> datetime | None:
    """The moment of the first sample, which the plan's time puts at `start_s`.

    A time channel that holds dates comes before the header, which a conversion may have rewritten.
    """
    first_times = [
        (time, start_s if time is plan.time else _first_time_s(source, time))
        for time in _time_bases(source, plan)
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


def _names_gps(time: Pick) -> bool:
    """Whether the name says GPS time, and not UTC or Unix time from a GPS receiver."""
    words = label_of(time.column).words
    return bool(words & {"gps", "gnss"}) and not words & {"utc", "unix"}


def _time_bases(source: Source, plan: Plan) -> list[Pick | Clock]:
    """Everything that gives a time to the rows of the signal, whether the plan uses it or not."""
    bases = [time for time in (plan.time, plan.base.clock) if time]
    used = plan.time.column if isinstance(plan.time, Pick) else None
    for column in axis_candidates(source, "time"):
        if column.group == plan.base.group and column != used and not column.time_of_day:
            with suppress(RailsiftError):  # A time without a unit tells no date.
                bases.append(pick(source, "time", column))
    return bases


def _first_time_s(source: Source, time: Pick | Clock) -> float | None:
    if isinstance(time, Clock):
        return time.start_s
    rows = next(read_rows(source, [time]), None)
    time_s = rows.get(time) if rows else np.empty(0)
    return next(map(float, time_s[np.isfinite(time_s)]), None)
