"""The header of a LabVIEW measurement file (.lvm), whose body is ordinary text."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from railsift.core.errors import RailsiftError
from railsift.io.cells import Kind, number
from railsift.io.dates import parse_moment
from railsift.io.dialect import Dialect, split
from railsift.io.layout import Row, find_layout
from railsift.io.rates import rounded_clock
from railsift.io.source import Clock

FIRST_LINE = "LabVIEW Measurement"

_SEGMENT_FACTS = ("X_Value", "Y_Unit_Label", "Delta_X")


def lvm_dialect(name: str, lines: Sequence[str]) -> tuple[Dialect, Clock | None]:
    separator = "," if any(re.match(r"Separator\WComma", line) for line in lines) else "\t"
    rows = [split(line, separator) for line in lines]
    header = next((index for index, row in enumerate(rows) if row[0] == "X_Value"), None)
    if header is None:
        raise RailsiftError(f"{name} has no X_Value line of channel names; export it again.")
    facts = {row[0]: row for row in rows[:header]}
    layout = find_layout(rows, "x_value")
    names = list(layout.names)
    stated = facts.get("Y_Unit_Label", []) + [""] * len(names)
    channels = [i for i, label in enumerate(names) if label not in ("X_Value", "Comment")]
    intervals = [cell for cell in facts.get("Delta_X", [])[1:] if cell]
    steps = {number(cell, "," if "," in cell else ".") for cell in intervals}
    starts = {cell for cell in facts.get("X0", [])[1:] if cell}
    if len(steps) > 1 or len(starts) > 1:
        raise RailsiftError(
            f"{name} has channels with different rates or starts; log them to TDMS instead, "
            "or resample them to one rate."
        )
    on_time = set(facts.get("X_Dimension", [])[1:]) <= {"Time", ""}
    units = [stated[index] if index in channels else "" for index in range(len(names))]
    names = [label if index in channels else "" for index, label in enumerate(names)]
    if layout.kinds[0] == Kind.NUMBER:
        names[0], units[0] = ("time", "s") if on_time else ("X_Value", "")
    step = steps.pop() if steps and on_time else 0.0
    # LabVIEW writes a step of 1 for data that have no timing.
    clock = rounded_clock(intervals[0]) if 0 < step != 1 else None
    layout = replace(layout, names=tuple(names), units=tuple(units))
    return Dialect(separator, layout, rows), clock


def check_segments(name: str, rows: Sequence[Row], titles: Sequence[Row]) -> None:
    """Refuse a later segment whose channels, units or interval differ from those in `titles`."""
    first = {row[0]: _filled(row) for row in titles if row[0] in _SEGMENT_FACTS}
    for row in rows:
        if row[0] in first and _filled(row) != first[row[0]]:
            raise RailsiftError(
                f"{name}: the {row[0]} line of a later segment differs from that of the first; "
                "save the segments as separate files."
            )


def _filled(row: Row) -> Row:
    return [cell for cell in row if cell not in ("", "Comment")]


def lvm_start(titles: Sequence[Row]) -> datetime | None:
    """The date and time of the first segment, whose header follows that of the file."""
    facts = {row[0]: row[1] for row in titles if len(row) > 1}
    return parse_moment(f"{facts.get('Date', '')} {facts.get('Time', '')}")
