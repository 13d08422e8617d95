"""The work list as a workbook, with columns in which a crew enters its verdicts."""

from io import BytesIO
from pathlib import Path

from railsift.line import VERDICTS, WorkList
from railsift.report.exports.maps import COLOURS, list_records

_FOUND_KINDS = ["squat", "weld", "joint", "corrugation", "other"]
_CREW_COLUMNS = {"verdict": 15, "found_kind": 13, "note": 32, "verdict_date": 13}
"""Columns for the crew, and their widths."""
_NUMBER_FORMATS = {
    "0%": ["kind_confidence"],
    "0": ["speed_kmh"],
    "0.0": ["peak", "force_kn", "growth_pct", "growth_error_pct", "position_m", "length_m"],
    "0.000": ["km"],
    "0.000000": ["latitude", "longitude"],
}
_WIDEST = 40


def read_headings(path: Path) -> list[set[str]]:
    """The column names on each sheet that is not empty."""
    from python_calamine import CalamineWorkbook

    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
        sheets = (book.get_sheet_by_name(n, load_merged_cells=False) for n in book.sheet_names)
        tops = (sheet.to_python(nrows=1) for sheet in sheets)
        return [set(map(str, rows[0])) for rows in tops if rows]


def write_workbook(work: WorkList, path: Path) -> None:
    from xlsxwriter import Workbook

    names, rows = list(work.sites.columns), list_records(work)
    # On a full disk XlsxWriter raises errors of its own and leaves files open, so it gets no disk.
    with Workbook(content := BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet("Sites")
        numbers = {
            n: book.add_format({"num_format": f})
            for f, columns in _NUMBER_FORMATS.items()
            for n in columns
        }
        crew_style = book.add_format({"bg_color": "#EAF3FB", "num_format": "@", "border": 4})
        levels = {name: book.add_format({"bg_color": f"#{rgb}"}) for name, rgb in COLOURS.items()}
        sheet.write_row(0, 0, names, book.add_format({"bold": True, "bottom": 1}))
        for column, name in enumerate(names):
            longest = max([len(name) + 2, *(len(str(row[name])) for row in rows)])
            sheet.set_column(column, column, _CREW_COLUMNS.get(name, min(longest + 2, _WIDEST)))
        for row_number, row in enumerate(rows, 1):
            styles = (
                numbers
                | dict.fromkeys(_CREW_COLUMNS, crew_style)
                | {"severity": levels[row["severity"]]}
            )
            for column, (name, value) in enumerate(row.items()):
                # `write` would take some text for a formula or a link.
                write = sheet.write_string if value and isinstance(value, str) else sheet.write
                write(row_number, column, value, styles.get(name))
        for name, choices in {"verdict": list(VERDICTS), "found_kind": _FOUND_KINDS}.items():
            rule = {"validate": "list", "source": choices, "show_error": name == "verdict"}
            sheet.data_validation(1, names.index(name), max(len(rows), 1), names.index(name), rule)
        sheet.autofilter(0, 0, len(rows), len(names) - 1)
        sheet.freeze_panes(1, 1)
        sheet.set_landscape()
        sheet.repeat_rows(0)
        sheet.print_area(0, 0, len(rows), names.index("note"))
        sheet.fit_to_pages(1, 0)
    path.write_bytes(content.getbuffer())
