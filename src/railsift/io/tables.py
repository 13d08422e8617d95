"""Small tables that people keep: truth, events and waveforms."""

import re
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from railsift.core.arguments import checked
from railsift.core.errors import RailsiftError
from railsift.io.channels.labels import parse_rail
from railsift.io.formats import format_of
from railsift.io.limits import MAX_TABLE_BYTES
from railsift.io.source import explained
from railsift.io.text.cells import Cell, Kind, kind, number
from railsift.io.text.decoding import read_text
from railsift.io.text.dialect import find_dialect, split
from railsift.io.text.layout import (
    HEAD_ROWS,
    Layout,
    Row,
    choose_decimal_marks,
    column_key,
    find_layout,
)

if TYPE_CHECKING:
    import pandas as pd

_Sheet = tuple[Sequence[Row], Sequence[int], Layout, str]
"""Every row, its line number, their layout and the separator."""

_FORMULA = re.compile(r"'*[=+\-@\t\r]")
# A line ends at a line feed outside a quoted cell.
_LINE = re.compile(r'(?:(?<![^\n,;\t|])"(?:[^"]|"")*+"(?![^\n,;\t|])|[^\n])*+\n')


@checked
def read_table(path: str | PathLike[str]) -> "pd.DataFrame":
    """A CSV file or workbook, with lower-case column names and its numbers parsed.

    Of several sheets, it takes the one with a column `position_m`, or else the longest.
    """
    return _read_with_cells(Path(path), "position_m")[0].reset_index(drop=True)


def read_lines(path: str | PathLike[str], expected: Sequence[str]) -> "pd.DataFrame":
    """`read_table`, indexed by line, with its header found by one of the `expected` names."""
    for name in expected:
        if name in (frame := _read_with_cells(Path(path), name)[0]):
            break
    return frame


def read_sheets(path: str | PathLike[str], expected: str) -> dict[str, "pd.DataFrame"]:
    """Every sheet that has this column, indexed by line, under a name fit for messages.

    A CSV file is one sheet.
    """
    return {
        name: _build_table(name, *sheet)[0]
        for name, sheet in _read_named_sheets(Path(path), expected).items()
    }


def has_column(path: str | PathLike[str], name: str) -> bool:
    """Whether the file is a table with this column on some sheet, even if a row of it is broken."""
    try:
        return bool(_read_named_sheets(Path(path), name))
    except RailsiftError:
        return False


@checked
def read_events(path: str | PathLike[str]) -> "pd.DataFrame":
    """A table with a number in `position_m`, and left, right or unknown in `rail` if it has one."""
    frame, spellings = _read_with_cells(Path(path), "position_m")
    if "position_m" not in frame:
        raise RailsiftError(
            f"{path} has no position_m column, only {', '.join(map(str, frame.columns[:12]))}; "
            "give that name to the column of positions in metres."
        )
    for line, cell in zip(frame.index, spellings, strict=True):
        if kind(cell) != Kind.NUMBER or not np.isfinite(number(cell, ".")):
            raise RailsiftError(
                f"{path}, line {line}: position_m is {cell!r}; give a number of metres."
            )
    frame["position_m"] = frame["position_m"].astype(float)
    if "rail" in frame:
        rails = []
        for line, cell in frame["rail"].astype(object).fillna("").astype(str).items():
            either = cell.lower() == "both" or kind(cell) == Kind.MISSING
            rails.append("unknown" if either else parse_rail(cell))
            if rails[-1] is None:
                raise RailsiftError(
                    f"{path}, line {line}: rail is {cell!r}; write left, right or unknown."
                )
        frame["rail"] = np.array(rails, dtype=str)
    return frame.reset_index(drop=True)


def write_table(frame: "pd.DataFrame", path: str | PathLike[str]) -> None:
    """Write CSV in which text that a spreadsheet would take for a formula has an apostrophe.

    Excel takes a file for UTF-8 only if it has a byte order mark, so one with accents gets that.
    """

    def as_text(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell

    safe = frame.rename(columns=as_text)
    for name in safe.select_dtypes(exclude=["number", "bool"]):
        safe[name] = safe[name].astype(object).map(as_text)
    text = safe.to_csv(index=False, lineterminator="\n")
    Path(path).write_bytes(text.encode("ascii" if text.isascii() else "utf-8-sig"))


def _read_with_cells(path: Path, expected: str | None) -> tuple["pd.DataFrame", list[Cell]]:
    """The table, indexed by line, and the cells of the column `expected` as they were written."""
    with explained(str(path), "a table"):
        sheet = _read_rows(path, expected)
    frame, cells = _build_table(str(path), *sheet)
    return frame, cells.get(expected or "", [])


def _read_named_sheets(path: Path, expected: str) -> dict[str, _Sheet]:
    with explained(str(path), "a table"):
        if format_of(path)[0] != "workbook":
            sheet = _read_rows(path, expected)
            return {str(path): sheet} if expected in map(column_key, sheet[2].names) else {}
        from railsift.io.formats.workbook import load_sheets

        sheets = load_sheets(path, expected)
        return {
            f"{path}, sheet {name}" if len(sheets) > 1 else str(path): _lay_out(rows, expected)
            for name, rows in sheets.items()
        }


def _lay_out(rows: Sequence[Row], expected: str | None) -> _Sheet:
    return rows, range(1, len(rows) + 1), find_layout(rows[:HEAD_ROWS], expected), ""


def _build_table(
    path: str, rows: Sequence[Row], lines: Sequence[int], layout: Layout, separator: str
) -> tuple["pd.DataFrame", dict[str, list[Cell]]]:
    """The table, and the cells of each column as they were written."""
    import pandas as pd

    if not layout.names:
        raise RailsiftError(f"{path} is empty; it needs at least a row of column names.")
    keys = [column_key(name) for name in layout.names]
    if twice := next((key for key in keys if key and keys.count(key) > 1), None):
        raise RailsiftError(f"{path} has two columns called {twice}; rename or remove one.")
    end = len(rows)
    while end > layout.body and _is_footer(layout, rows[end - 1], rows[end - 2]):
        end -= 1
    kept = [index for index in range(layout.body, end) if not layout.is_aside(rows[index])]
    for index in kept:
        if any(kind(cell) == Kind.NUMBER for cell in rows[index][len(keys) :]):
            raise RailsiftError(
                f"{path}, line {lines[index]} has more values than there are column names; "
                "put quotes around a cell that holds the separator."
            )
    marks = choose_decimal_marks(path, layout, rows[:end], separator)
    cells = {
        key: [rows[index][place] if place < len(rows[index]) else "" for index in kept]
        for place, key in enumerate(keys)
        if key
    }
    columns = {key: _parse_column(column, marks[keys.index(key)]) for key, column in cells.items()}
    frame = pd.DataFrame(columns, index=[lines[index] for index in kept])
    return frame, cells


def _read_rows(path: Path, expected: str | None) -> _Sheet:
    module, format = format_of(path)
    if module == "workbook":
        from railsift.io.formats.workbook import load_sheet

        return _lay_out(load_sheet(path, expected)[0], expected)
    if module != "text":
        raise RailsiftError(f"{path} is {format}, not a table; save the table as CSV or xlsx.")
    texts = _LINE.findall(read_text(path, MAX_TABLE_BYTES) + "\n")
    lines = np.cumsum([1, *(text.count("\n") for text in texts)]).tolist()
    dialect = find_dialect(str(path), texts[:HEAD_ROWS], expected)
    rest = [split(text, dialect.separator) for text in texts[HEAD_ROWS:]]
    return [*dialect.rows, *rest], lines, dialect.layout, dialect.separator


def _is_footer(layout: Layout, row: Row, above: Row) -> bool:
    """Whether a last row is a footer and not a record.

    A mistyped record must not be dropped, so a footer has to be a total or to stand apart.
    """
    if layout.is_aside(row):
        return True
    filled = [str(cell).strip().lower() for cell in row if kind(cell)]
    is_total = filled[0].startswith(("total", "sum", "count", "mean", "average", "gesamt"))
    stands_apart = not any(map(kind, above)) or len(filled) == 1 < len(layout.names)
    return layout.is_footer(row) and (is_total or stands_apart) and not filled[0][0].isdigit()


def _parse_column(cells: list[Cell], decimal: str) -> Sequence[object] | np.ndarray:
    """Parse a column as integers or floats if every cell allows it, and else as text."""
    kinds = {kind(cell) for cell in cells}
    if kinds <= {Kind.BLANK, Kind.MISSING, Kind.NUMBER}:
        values = np.array([number(cell, decimal) for cell in cells], dtype=float)
        written = "".join(cell for cell in cells if isinstance(cell, str))
        whole = len(values) and np.all(np.abs(values) < 2**53) and np.all(values % 1 == 0)
        return values.astype(int) if whole and decimal not in written else values
    texts = (cell.strip() if isinstance(cell, str) else f"{cell:.15g}" for cell in cells)
    # The apostrophe that `write_table` adds comes off again.
    return [
        text[1:] if text[:1] == "'" and _FORMULA.match(text) else text or None for text in texts
    ]
