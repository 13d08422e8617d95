"""The header of a LabVIEW measurement file (.lvm), whose body is ordinary text."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime

import numpy as np

from railsift.core.errors import RailsiftError
from railsift.io.channels.rates import rounded_clock
from railsift.io.source import Clock
from railsift.io.text.cells import Kind, kind, number
from railsift.io.text.dates import parse_moment
from railsift.io.text.dialect import Dialect, split
from railsift.io.text.layout import Row, find_layout

FIRST_LINE = "LabVIEW Measurement"

_SEGMENT_FACTS = ("X_Value", "Y_Unit_Label", "Delta_X")
_TIMING_LINE = re.compile(rb"\n(Samples|Date|Time|X0|Delta_X)([\t,])([^\r\n]*)")
_LONGEST_LAG_S = 1.0  # A segment's time comes from the computer's clock, which lags the sampling.


def lvm_dialect(name: str, lines: Sequence[str]) -> tuple[Dialect, Clock | None]:
    """The layout of the first lines, and the sampling that their `Delta_X` states."""
    separator = "," if any(re.match(r"Separator\WComma", line) for line in lines) else "\t"
    rows = [[cell.strip() for cell in split(line, separator)] for line in lines]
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
    # The headers of later segments put words in the first column, so only a record tells its kind.
    first = next((kind(row[0]) for row in rows[layout.body :] if any(row)), Kind.BLANK)
    x_kind = Kind.NUMBER if first == Kind.NUMBER else Kind.BLANK
    if x_kind == Kind.NUMBER:
        names[0], units[0] = ("time", "s") if on_time else ("X_Value", "")
    step = steps.pop() if steps and on_time else 0.0
    # LabVIEW writes a step of 1 for data that have no timing.
    clock = rounded_clock(intervals[0]) if 0 < step != 1 else None
    layout = replace(
        layout, names=tuple(names), units=tuple(units), kinds=(x_kind, *layout.kinds[1:])
    )
    return Dialect(separator, layout, rows), clock


def check_segments(name: str, rows: Sequence[Row], titles: Sequence[Row]) -> None:
    """Refuse a later segment whose channels, units or interval differ from those in `titles`."""
    first = {row[0]: _filled_cells(row) for row in titles if row[0] in _SEGMENT_FACTS}
    for row in rows:
        if row[0] in first and _filled_cells(row) != first[row[0]]:
            raise RailsiftError(
                f"{name}: the {row[0]} line of a later segment differs from that of the first; "
                "save the segments as separate files."
            )


def _filled_cells(row: Row) -> Row:
    return [text for cell in row if (text := str(cell).strip()) not in ("", "Comment")]


def without_pauses(name: str, chunks: Iterable[bytes], period_s: float) -> Iterator[bytes]:
    """The chunks of a file whose rows have no times, unless logging paused between two segments."""
    facts: dict[bytes, str] = {}
    expected_start_s = None
    for chunk in chunks:
        for key, separator, cells in _TIMING_LINE.findall(b"\n" + chunk):
            facts[key] = cells.split(separator)[0].decode(errors="replace")
            if key != b"Delta_X":  # This is the last timing line of a segment's header.
                continue
            moment = parse_moment(f"{facts.get(b'Date', '')} {facts.get(b'Time', '')}")
            offset_s = number(facts.get(b"X0", "0").replace(",", "."), ".")
            # Writers advance either the date and time or X0 from one segment to the next.
            start_s = np.array([moment.timestamp() if moment else 0.0, offset_s])
            if (
                expected_start_s is not None
                and (pause_s := np.fmax(*(start_s - expected_start_s))) > _LONGEST_LAG_S
            ):
                raise RailsiftError(
                    f"{name}: logging pauses for {pause_s:,.0f} s before the segment of "
                    f"{facts.get(b'Time', '')[:8]!r}; log with an X column, or save the segments "
                    "as separate files and give those as one run."
                )
            expected_start_s = start_s + number(facts.get(b"Samples", ""), ".") * period_s
        yield chunk


def lvm_start(titles: Sequence[Row]) -> datetime | None:
    """The date and time of the first segment, whose header follows that of the file."""
    facts = {row[0]: row[1] for row in titles if len(row) > 1}
    return parse_moment(f"{facts.get('Date', '')} {facts.get('Time', '')}")
