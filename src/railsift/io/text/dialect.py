"""How the lines of a text export split into cells."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass

from railsift.core.errors import RailsiftError
from railsift.io.text.cells import Kind, kind
from railsift.io.text.layout import Layout, Row, column_key, find_layout

SPACES = " "
_SEPARATORS = ("\t", ";", "|", ",", SPACES)
_DECLARED = re.compile(r'"?sep=(.)"?\W*', re.IGNORECASE)
# Between spaces, a quoted name is one cell, and so are a name and its unit, or a date and a time.
_SPACED_CELL = re.compile(r'"([^"]*)"|((?:\d[\d./-]{7,9} (?=\d\d?:))?\S+(?: [\[(]\S+[\])])?)')


@dataclass(frozen=True)
class Dialect:
    """A separator, and the layout that it gives."""

    separator: str
    layout: Layout
    rows: Sequence[Row]
    """The lines that it was found from, split."""


def split(line: str, separator: str) -> list[str]:
    """The cells of one line. A stray quote spoils that line only."""
    line = line.rstrip("\r\n")
    if separator == SPACES:
        return [quoted or bare for quoted, bare in _SPACED_CELL.findall(line.removeprefix("# "))]
    if '"' not in line:
        return line.split(separator)
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))


def find_dialect(name: str, lines: Sequence[str], expected: str | None = None) -> Dialect:
    """The separator that puts the most values under a name, and the layout that it gives."""
    declared = _DECLARED.fullmatch(lines[0].rstrip("\r\n")) if lines else None
    if declared:
        separators, lines = [declared[1]], ["", *lines[1:]]
    else:
        sample = "".join(lines[-200:])
        separators = [separator for separator in _SEPARATORS if separator in sample]
        # Unless some line of words has a comma, commas may be the decimal marks of one column.
        if not separators or not any(
            "," in line and re.search("[a-df-z]", line, re.I) for line in lines
        ):
            separators.insert(0, "\x1f")
    readings = []
    for separator in separators:
        rows = [split(line, separator) for line in lines]
        readings.append(Dialect(separator, find_layout(rows, expected), rows))

    def rank_reading(reading: Dialect) -> tuple[bool, bool, int, bool]:
        layout = reading.layout
        wide = len(layout.names) > 1 and reading.separator != SPACES
        named = any(column_key(name) == expected for name in layout.names)
        # Spaces split a tabbed header too, and then find numbers inside the notes.
        return named, named and wide, layout.values, wide

    best = max(readings, key=rank_reading)
    _check_width(name, best)
    return best


def _check_width(name: str, dialect: Dialect) -> None:
    """Refuse a table in which most rows have more numbers than the header has names."""
    layout = dialect.layout
    body = [row for row in dialect.rows[layout.body :] if any(row)]
    longer = sum(any(kind(c) == Kind.NUMBER for c in row[len(layout.names) :]) for row in body)
    if layout.header is not None and 2 * longer > len(body):
        raise RailsiftError(
            f"{name}: the rows have more values than line {layout.header + 1} has names; name "
            "every column, and do not use commas both between cells and as decimal marks."
        )
