"""The time of each array, in formats that keep arrays apart and need not state their units."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from railsift.core.arrays import Floats
from railsift.core.units import Unit, parse_unit
from railsift.io.channels.labels import label_of
from railsift.io.channels.picks import Pick, stated_dimension
from railsift.io.channels.rates import measure_clock
from railsift.io.source import Clock, Column, Source

# A time array that gives one of these rates in seconds would give over 100 kHz in milliseconds,
# and under 1 kHz in minutes. Rails are measured at neither.
_RATES_IN_SECONDS_HZ = (100.0, 60_000.0)
# Channels of one run last about as long as each other, and units of time are 60 or more apart.
_DURATION_RATIO = 3.0


def pair_arrays(source: Source) -> Source:
    """Split arrays of one length that have different times, by their names or their folders."""
    time_of: dict[Column, Column] = {}
    for group in {column.group for column in source.columns}:
        members = [column for column in source.columns if column.group == group]
        if sum(map(_is_named_as_time, members)) < 2:
            continue
        times = _rising_times(source, members)
        if len(times) > 1 and not _are_equal(source, times):
            paired = {c: time for c in members if (time := _find_time_of(c, times))}
            time_of |= paired if len(paired) == len(members) else {}
    columns = (
        replace(column, group=time_of[column].label) if column in time_of else column
        for column in source.columns
    )
    return replace(source, columns=tuple(columns), has_time_arrays=True)


def find_time_array(source: Source, column: Column, duration_s: float | None) -> Pick | None:
    """The one time array of the length of `column`, if its unit is stated or beyond doubt.

    `duration_s` is how long the signal lasts, when `column` has to be aligned with it.
    """
    times = _rising_times(source, [c for c in source.columns if c.group == column.group])
    if not times or not _are_equal(source, times):
        return None
    time = max(times, key=lambda time: bool(label_of(time).units))
    for text in label_of(time).units:
        if unit := parse_unit(text):
            return Pick(time, unit, text, False)
    period = _measure_period(source, time)
    if duration_s is None:
        lowest_hz, highest_hz = _RATES_IN_SECONDS_HZ
        # A program that hands over arrays knows their unit, and is asked for it.
        certain = source.format != "arrays" and 1 / highest_hz <= period <= 1 / lowest_hz
        return Pick(time, Unit("time", 1.0), "s", False) if certain else None
    for text, factor in (("s", 1.0), ("ms", 1e-3), ("us", 1e-6), ("ns", 1e-9)):
        ratio = period * factor * (time.samples or 0) / duration_s
        if 1 / _DURATION_RATIO < ratio < _DURATION_RATIO:
            return Pick(time, Unit("time", factor), text, False)
    return None


def measure_duration_s(source: Source, column: Column, time: Pick | Clock) -> float:
    """About how long `column` lasts, from the rate at its head."""
    if isinstance(time, Clock):
        return time.period_s * (column.samples or 1)
    return _measure_period(source, time.column) * time.unit.factor * (column.samples or 1)


def _is_named_as_time(column: Column) -> bool:
    label = label_of(column)
    measures_time = stated_dimension(column) == "time" or not label.units
    return measures_time and (label.is_time or "t" in label.words)


def _rising_times(source: Source, columns: Sequence[Column]) -> list[Column]:
    """The columns named as a time whose values mostly rise, which those of a temperature do not."""
    with np.errstate(all="ignore"):
        return [
            column
            for column in filter(_is_named_as_time, columns)
            if np.mean(np.diff(_read_first_block(source, column)) > 0) > 0.9
        ]


def _are_equal(source: Source, times: Sequence[Column]) -> bool:
    first = _read_first_block(source, times[0])
    return all(
        np.array_equal(first, _read_first_block(source, time), equal_nan=True) for time in times[1:]
    )


def _find_time_of(column: Column, times: Sequence[Column]) -> Column | None:
    """The time of `column`: `time_Q1` for `Q1`, or the only time in its folder."""
    if column in times:
        return column
    beside = [time for time in times if time.folder == column.folder]
    named = [time for time in beside if _name_parts(column) <= _name_parts(time)]
    return next((times_found[0] for times_found in (named, beside) if len(times_found) == 1), None)


def _name_parts(column: Column) -> set[str]:
    return set(re.findall(r"[^\W_]+", label_of(column).stem.lower()))


def _read_first_block(source: Source, column: Column) -> Floats:
    return np.asarray(next(source.read([column]))[0], np.float64)


def _measure_period(source: Source, time: Column) -> float:
    """The step of a time array, in its own unit; NaN if it has none."""
    clock = measure_clock(_read_first_block(source, time))
    return clock.period_s if clock else np.nan
