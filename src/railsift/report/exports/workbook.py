"""The line report as a workbook, with columns in which a crew enters its verdicts."""

from collections.abc import Mapping
from io import BytesIO
from pathlib import Path
from typing import Any

import pandas as pd

from railsift.line import VERDICTS
from railsift.line.worklist.reasons import CLOSED
from railsift.report.exports.maps import COLOURS, list_records

_FOUND_KINDS = ["squat", "weld", "joint", "corrugation", "other"]
_CREW_COLUMNS = {"verdict": 15, "found_kind": 13, "note": 32, "verdict_date": 13}
"""Columns for the crew, and their widths."""
_NUMBER_FORMATS = {
    "0%": ("kind_confidence", "assessed", "match"),
    "0.00%": ("odometer_error",),
    "0": ("kmh",),
    "0.0": ("peak", "kn", "pct", "db", "position_m", "length_m", "start_m", "end_m"),
    "0.000": ("km", "mm", "km_assessed", "wavelength_m"),
    "0.000000": ("latitude", "longitude"),
}
"""Each format's columns, by their whole name or else by their unit, which is its last word."""
_WIDEST = 40


def read_headings(path: Path) -> list[set[str]]:
    """The column names on each sheet that is not empty."""
    from python_calamine import CalamineWorkbook

    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
        sheets = (book.get_sheet_by_name(n, load_merged_cells=False) for n in book.sheet_names)
        tops = (sheet.to_python(nrows=1) for sheet in sheets)
        return [set(map(str, rows[0])) for rows in tops if rows]


def write_workbook(sites: pd.DataFrame, sheets: Mapping[str, pd.DataFrame], path: Path) -> None:
    """The sites come first, since a program that reads one sheet takes the first."""
    from xlsxwriter import Workbook

    # On a full disk XlsxWriter raises errors of its own and leaves files open, so it gets no disk.
    with Workbook(content := BytesIO(), {"in_memory": True}) as book:
        crew_style = book.add_format({"bg_color": "#EAF3FB", "num_format": "@", "border": 4})
        sheet = _write_sheet(book, "Sites", sites, dict.fromkeys(_CREW_COLUMNS, crew_style))
        place = sites.columns.tolist().index
        for name, width in _CREW_COLUMNS.items():
            sheet.set_column(place(name), place(name), width)
        for name, choices in {"verdict": list(VERDICTS), "found_kind": _FOUND_KINDS}.items():
            rule = {"validate": "list", "source": choices, "show_error": name == "verdict"}
            sheet.data_validation(1, place(name), max(len(sites), 1), place(name), rule)
        sheet.print_area(0, 0, len(sites), place("note"))
        for title, table in sheets.items():
            _write_sheet(book, title, table, {})
    path.write_bytes(content.getbuffer())


def _write_sheet(book: Any, title: str, table: pd.DataFrame, own_styles: dict[str, Any]) -> Any:
    sheet, names, rows = book.add_worksheet(title), list(table.columns), list_records(table)
    formats = {
        word: book.add_format({"num_format": pattern})
        for pattern, words in _NUMBER_FORMATS.items()
        for word in words
    }
    styles = {n: formats.get(n) or formats.get(n.rpartition("_")[2]) for n in names} | own_styles
    levels = {name: book.add_format({"bg_color": f"#{rgb}"}) for name, rgb in COLOURS.items()}
    closed = book.add_format({"font_color": "#6C7888", "font_strikeout": True})
    sheet.write_row(0, 0, names, book.add_format({"bold": True, "bottom": 1}))
    for column, name in enumerate(names):
        texts = (row[name] for row in rows if isinstance(row[name], str))
        sheet.set_column(
            column, column, min(max([len(name) + 2, 8, *map(len, texts)]) + 2, _WIDEST)
        )
    for row_number, row in enumerate(rows, 1):
        styles["severity"] = (
            closed if row.get("reason") in CLOSED else levels.get(row.get("severity", ""))
        )
        for column, (name, value) in enumerate(row.items()):
            # `write` would take some text for a formula or a link.
            write = sheet.write_string if value and isinstance(value, str) else sheet.write
            write(row_number, column, value, styles[name])
    sheet.autofilter(0, 0, len(rows), len(names) - 1)
    sheet.freeze_panes(1, 1)
    sheet.set_landscape()
    sheet.repeat_rows(0)
    sheet.fit_to_pages(1, 0)
    return sheet
