"""Excel workbooks, through python-calamine."""

import zipfile
from collections.abc import Iterator, Sequence
from datetime import timedelta
from itertools import chain
from pathlib import Path
from typing import Any

from python_calamine import CalamineWorkbook

from railsift.core.errors import RailsiftError
from railsift.io.limits import MAX_LOADED_BYTES
from railsift.io.source import BLOCK_ROWS, Block, Column, Source
from railsift.io.text.cells import Cell
from railsift.io.text.layout import (
    HEAD_ROWS,
    Row,
    choose_decimal_marks,
    column_key,
    find_layout,
    layout_columns,
)
from railsift.io.text.rows import parse_rows
from railsift.io.text.titles import stated_clock, stated_start


def open_source(path: Path) -> Source:
    name = str(path)
    rows, notes = load_sheet(path, None)
    head = rows[:HEAD_ROWS]
    layout = find_layout(head)
    end = len(rows)
    while layout.values and end > layout.body and layout.is_footer(rows[end - 1]):
        end -= 1
    columns = layout_columns(
        name, layout, end - layout.body, stated_clock(head[: layout.header or 0])
    )
    marks = choose_decimal_marks(name, layout, head, "")

    def blocks(wanted: Sequence[Column]) -> Iterator[Block]:
        for start in range(layout.body, end, BLOCK_ROWS):
            yield parse_rows(
                name, rows[start : min(start + BLOCK_ROWS, end)], wanted, layout, marks
            )

    return Source(
        name, "Excel workbook", columns, blocks, notes, started=stated_start(layout, head)
    )


def load_sheet(path: Path, expected: str | None) -> tuple[list[Row], tuple[str, ...]]:
    """The sheet with a column `expected`, or else the longest; and a note if there are others."""
    sheets = _filled_sheets(path)
    named = [sheet for sheet in sheets if expected and _has_column(sheet, expected)]
    if len(named) > 1:
        raise RailsiftError(
            f"{path} has {expected} on several sheets ({', '.join(s.name for s in named)}); "
            "save the one to use as a file of its own."
        )
    chosen = max(named or sheets, key=lambda sheet: sheet.height)
    note = f"{path} has several sheets; only the longest, {chosen.name}, is read."
    return _read_rows(chosen), (note,) if len(sheets) > 1 else ()


def load_sheets(path: Path, expected: str) -> dict[str, list[Row]]:
    """The rows of every sheet that has a column `expected`, by the sheet's name."""
    sheets = _filled_sheets(path)
    return {sheet.name: _read_rows(sheet) for sheet in sheets if _has_column(sheet, expected)}


def _filled_sheets(path: Path) -> list[Any]:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_LOADED_BYTES:
                raise RailsiftError(
                    f"{path} unpacks to more than the limit of {MAX_LOADED_BYTES >> 30} GB; "
                    "save it as CSV."
                )
    with path.open("rb") as file:
        workbook = CalamineWorkbook.from_filelike(file)
    sheets = [
        workbook.get_sheet_by_name(name, load_merged_cells=False) for name in workbook.sheet_names
    ]
    sheets = [sheet for sheet in sheets if sheet.height]
    if not sheets:
        raise RailsiftError(f"{path} is empty; check that the export finished.")
    return sheets


def _has_column(sheet: Any, expected: str) -> bool:
    head = sheet.to_python(nrows=HEAD_ROWS)
    return any(isinstance(c, str) and column_key(c) == expected for row in head for c in row)


def _read_rows(sheet: Any) -> list[Row]:
    rows: list[Any] = sheet.to_python(skip_empty_area=False)
    if set(map(type, chain.from_iterable(rows))) - {float, str}:
        rows = [[_convert_cell(cell) for cell in row] for row in rows]
    return rows


def _convert_cell(value: Any) -> Cell:
    if isinstance(value, timedelta):
        minutes, seconds = divmod(value.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    return float(value) if type(value) in (int, float) else str(value)
