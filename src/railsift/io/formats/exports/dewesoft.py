"""The exports of Dewesoft: text with an information block on top, and MATLAB arrays.

Each stretch that was stored has its own block, `Data1`, `Data2` and so on. In a MATLAB file the
channel NAME is `Data1_NAME`, and its times are `Data1_time_NAME`.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import timedelta

from railsift.io.source import Block, Column, Source
from railsift.io.text.dates import DAY_NUMBERS, day_number_to_unix_s
from railsift.io.text.dialect import Dialect, find_dialect, split

_FIRST_BLOCK = re.compile(r"\W*Data1\b", re.I)
_TIME_ARRAY = re.compile(r"Data\d+_time(_|$)")


def dewesoft_dialect(name: str, lines: Sequence[str]) -> Dialect | None:
    """The layout below the line `Data1`, or None without one.

    The table of events above that line has a header and numbers too, so it is kept out of sight.
    """
    marker = next((n for n, line in enumerate(lines) if _FIRST_BLOCK.match(line)), 0)
    if not any("data info" in line.lower() for line in lines[:marker]):
        return None
    dialect = find_dialect(name, [""] * (marker + 1) + list(lines[marker + 1 :]))
    titles = [split(line, dialect.separator) for line in lines[: marker + 1]]
    return replace(dialect, rows=[*titles, *dialect.rows[marker + 1 :]])


def with_dewesoft_times(source: Source) -> Source:
    """Read the time arrays of a MATLAB export in seconds, and prefer them to its `Sample_rate`.

    They start where the exported part does, and an absolute time axis counts in MATLAB's days.
    """
    times = [column for column in source.columns if _TIME_ARRAY.match(column.label)]
    if not times:
        return source
    first = float(next(source.read([max(times, key=lambda time: time.samples or 0)]))[0][0])
    is_absolute = DAY_NUMBERS[0] <= first < DAY_NUMBERS[1]
    keys, groups = {time.key for time in times}, {time.group for time in times}

    def blocks(wanted: Sequence[Column]) -> Iterator[Block]:
        for block in source.blocks(wanted):
            yield [
                day_number_to_unix_s(values) if is_absolute and column.key in keys else values
                for column, values in zip(wanted, block, strict=True)
            ]

    columns = tuple(
        replace(
            column,
            units=("s",) if column.key in keys else column.units,
            clock=None if column.group in groups else column.clock,
        )
        for column in source.columns
    )
    started, notes = source.started, source.notes
    if started and 0 < first < DAY_NUMBERS[0]:
        started += timedelta(seconds=first)
    if (stretches := len({time.label.partition("_")[0] for time in times})) > 1:
        notes += (
            f"{source.name} holds {stretches} stored stretches (Data1, Data2 and so on), and only "
            "the one whose channels you name is read.",
        )
    return replace(source, columns=columns, blocks=blocks, started=started, notes=notes)
