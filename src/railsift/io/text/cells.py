"""The cells of a table as people save them: numbers, times of day, blanks and words."""

import re
import unicodedata
from collections.abc import Iterable
from enum import IntEnum

Cell = str | float
"""Text, or a number that a workbook has already parsed."""

MISSING = ("", "nan", "NaN", "NAN", "NA", "N/A", "n/a", "#N/A", "null", "NULL", "None", "-", "--")
TIME_OF_DAY = (
    r"(?P<h>\d{1,3}):(?P<m>\d\d):(?P<s>\d\d(?:[.,]\d+)?)\s*(?P<half>[AaPp][Mm])?"
    r"\s*(?:Z|UTC|(?P<zone_h>[-+]\d\d):?(?P<zone_m>\d\d)?)?\s*$"
)
NAMED_DATE = r"(?:\d\d?\.?[ -][A-Za-z]{3,9}\.?[ -]|[A-Za-z]{3,9}\.? \d\d?,? )\d{4}"
"""A date that spells its month: 21-Feb-2026, 21 February 2026 or Feb 21, 2026."""

_MISSING = {text.lower() for text in MISSING} | {"inf", "-inf", "+inf", "-nan", "nat"}
_STAMP = re.compile(r"(?:(?:\d[\w./-]{5,10}|" + NAMED_DATE + r"),?[ T_]+)?" + TIME_OF_DAY)
_PLAIN = re.compile(r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?", re.ASCII)
# 1,234 or 1.234 may have a decimal mark or a thousands separator.
_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}", re.ASCII)
_GROUPED = re.compile(
    r"([-+]?[1-9]\d{0,2}(?P<by>[.,' \u2019])\d{3}(?:(?P=by)\d{3})*)"
    r"(?:(?!(?P=by))([.,])(\d*))?",
    re.ASCII,
)


class Kind(IntEnum):
    """What a cell holds. The order matters: `>= NUMBER` means that it has a value."""

    BLANK = 0
    MISSING = 1
    WORD = 2
    NUMBER = 3
    STAMP = 4


def kind(cell: Cell) -> Kind:
    """Classify a cell."""
    if not isinstance(cell, str):
        return Kind.NUMBER
    text = _trim_cell(cell)
    if not text:
        return Kind.BLANK
    if _PLAIN.fullmatch(text) or _GROUPED.fullmatch(text):
        return Kind.NUMBER
    if text.lower() in _MISSING:
        return Kind.MISSING
    return Kind.STAMP if _STAMP.match(text) else Kind.WORD


def number(cell: Cell, decimal: str) -> float:
    """The cell's value, or NaN. `decimal` decides only what reads two ways, such as 1,234."""
    if not isinstance(cell, str):
        return cell
    text = _trim_cell(cell)
    if _PLAIN.fullmatch(text) and (decimal in text or not _AMBIGUOUS.fullmatch(text)):
        return float(text.replace(",", "."))
    if grouped := _GROUPED.fullmatch(text):
        return float(f"{grouped[1].replace(grouped['by'], '')}.{grouped[4] or ''}")
    return float("nan")


def decimal_marks(cells: Iterable[Cell]) -> tuple[set[str], str | None]:
    """The decimal marks that the cells prove, and the first cell that reads two ways."""
    marks: set[str] = set()
    doubtful = None
    for text in (_trim_cell(cell) for cell in cells if isinstance(cell, str)):
        if _AMBIGUOUS.fullmatch(text):
            doubtful = doubtful or text
        elif _PLAIN.fullmatch(text):
            marks.update(mark for mark in ".," if mark in text)
        elif grouped := _GROUPED.fullmatch(text):
            marks.update(grouped[3] or {".": ",", ",": "."}.get(grouped["by"], ""))
    return marks, doubtful


def _trim_cell(cell: str) -> str:
    cell = cell if cell.isascii() else unicodedata.normalize("NFKC", cell)
    # A spreadsheet marks a number kept as text with a leading apostrophe.
    return cell.strip().removeprefix("'").replace("\N{MINUS SIGN}", "-")
