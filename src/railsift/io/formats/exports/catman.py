"""The exports of HBM catman: ASCII, whose body is ordinary text, and MATLAB.

Below an ASCII file's own lines come a row of names, a row of units, and many rows about each
channel, among them its start (`T0 =`) and its interval (`dt =`). An empty line ends the header.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from railsift.core.errors import RailsiftError
from railsift.core.units import parse_unit
from railsift.io.channels.labels import parse_label
from railsift.io.channels.rates import rounded_clock
from railsift.io.source import Clock, Column
from railsift.io.text.cells import Kind, kind, number
from railsift.io.text.dates import parse_moment
from railsift.io.text.dialect import Dialect, split
from railsift.io.text.layout import Row, find_layout

FIRST_LINE = "HBM_CATMAN_DATAFILE"

_INTERVAL = re.compile(r"\s*dt\s*=\s*([\d.,]+(?:[eE][-+]?\d+)?)\s*(\S+)\s*")


def catman_dialect(name: str, lines: Sequence[str]) -> Dialect:
    last_fact = next((i for i, line in enumerate(lines) if "MAXLINES" in line.upper()), len(lines))
    filled = [i for i in range(last_fact + 1, len(lines)) if re.search(r"\w", lines[i])]
    if len(filled) < 2:
        raise RailsiftError(f"{name} has no channel names below a MAXLINES line; export it again.")
    # The names and the units come just before the starts, whatever a user has put above them.
    starts = next((n for n, i in enumerate(filled) if re.match(r"\W*T0\s*=", lines[i])), 2)
    header, units_row = filled[starts - 2 : starts] if starts >= 2 else (filled[0], filled[0] + 1)
    # The units tell the separator, since a spreadsheet that changes it leaves `SEPARATOR:` alone.
    separator = max("\t;,|", key=lines[units_row].count)
    rows = [split(line, separator) for line in lines]
    kinds = [max(map(kind, row), default=Kind.BLANK) for row in rows]
    records = [
        index
        for index in range(units_row + 1, len(rows))
        if kinds[index] == Kind.NUMBER and kind(rows[index][0]) != Kind.WORD
    ]
    # A row of the header may hold only numbers too, but no run of records follows it.
    body = next(
        (first for first, fifth in zip(records, records[4:], strict=False) if fifth == first + 4),
        records[0] if records else len(rows),
    )
    layout = find_layout([rows[header], *rows[body:]])
    width = len(layout.names)
    units = tuple(cell.strip() for cell in [*rows[units_row], *[""] * width][:width])
    return Dialect(separator, replace(layout, units=units, header=header, body=body), rows)


def catman_start(titles: Sequence[Row]) -> datetime | None:
    """The channels' `T0`. The date on the file's third line is that of the export."""
    cells = (str(cell) for row in titles for cell in row)
    return next((parse_moment(cell) for cell in cells if cell.lstrip().startswith("T0")), None)


def with_intervals(columns: Sequence[Column], titles: Sequence[Row]) -> tuple[Column, ...]:
    """The columns, grouped by their `dt`: a slower channel fills only the first rows."""
    row = next((row for row in titles if any(_INTERVAL.match(str(cell)) for cell in row)), ())
    clocks = [_parse_interval(str(row[c.key])) if c.key < len(row) else None for c in columns]
    shortest_s = min((clock.period_s for clock in clocks if clock), default=0.0)
    fastest = next((clock for clock in clocks if clock and clock.period_s == shortest_s), None)
    grouped = []
    for column, stated in zip(columns, clocks, strict=True):
        clock = stated or fastest
        share = shortest_s / clock.period_s if clock else 1.0
        samples = round((column.samples or 0) * share)
        grouped.append(replace(column, clock=clock, group=clock, samples=samples))
    return tuple(grouped)


def catman_arrays(variables: Mapping[str, Any]) -> list[tuple[str, str, NDArray[Any]]]:
    """The (folder, label, array) of each channel of a MATLAB export; none for any other file.

    `Channel_1_Data` has its name and unit in `Channel_1_Header`, as also in B&K PULSE's export.
    Numbers in the headers are text, with the computer's decimal mark. The `Date` of `File_Header`
    is when the recording ended or was exported, so it gives no start.
    """
    header = variables.get("File_Header")
    channels = [name[:-5] for name in variables if re.fullmatch(r"Channel_\d+_Data", name)]
    if not (isinstance(header, dict) and channels):
        return []
    if len(channels) < number(_text(header, "NumberOfChannels"), "."):
        raise ValueError(f"it has {len(channels)} of {header['NumberOfChannels']} channels")
    rate = _text(header, "SampleFrequency").replace(",", ".")
    arrays = [("", "fs", np.asarray(number(rate, ".")))]
    for channel in channels:
        facts = variables.get(f"{channel}_Header")
        name, unit = _text(facts, "SignalName") or f"{channel}_Data", _text(facts, "Unit")
        # The French for its time channel, "Temps 1 - Vitesse de mesure", would name a speed.
        name = re.sub(r"[\s_]+-[\s_].*", "", name) if parse_label(name).is_time else name
        values = np.asarray(variables[f"{channel}_Data"])
        arrays.append((f"{channel}_Data", f"{name} [{unit}]" if unit else name, values))
    return arrays


def _text(struct: Any, field: str) -> str:
    value = struct.get(field) if isinstance(struct, dict) else None
    return str(value).strip() if isinstance(value, str | int | float) else ""


def _parse_interval(cell: str) -> Clock | None:
    match = _INTERVAL.fullmatch(cell)
    unit = match and parse_unit(match[2])
    return rounded_clock(match[1], unit.factor) if match and unit else None
