"""Kinds of output that are recognised by how their text begins."""

import re
from collections.abc import Iterable
from pathlib import Path

from railsift.core.outputs import OutputKind

_OPENING_BYTES = 2**14


def read_opening(path: Path) -> str:
    """The start of a file as text, with no byte-order mark, and the same on every system."""
    with path.open("rb") as file:
        return file.read(_OPENING_BYTES).decode("utf-8-sig", "replace").replace("\r\n", "\n")


def read_columns(path: Path) -> set[str]:
    """The column names of a CSV file, which Excel may have saved again with semicolons."""
    return set(re.split("[,;]", read_opening(path).partition("\n")[0]))


def text_kind(name: str, pattern: str) -> OutputKind:
    """Files whose start matches a regular expression, in which a dot also matches a line's end."""
    return OutputKind(name, lambda path: bool(re.match(pattern, read_opening(path), re.DOTALL)))


def table_kind(name: str, *headings: str) -> OutputKind:
    """CSV files that have all the columns of one of the headings, such as "start_m,end_m".

    A heading lists only the columns that set the table apart, so that it holds for every release.
    """

    def recognises(path: Path) -> bool:
        columns = read_columns(path)
        return any(columns >= set(heading.split(",")) for heading in headings)

    return OutputKind(name, recognises)


def without_added_columns(kind: OutputKind, columns: Iterable[str]) -> OutputKind:
    """Tables of this kind with none but these columns, since any other holds the user's work."""
    known = {"", *columns}
    return OutputKind(
        f"{kind.name} with no column added",
        lambda path: kind.recognises(path) and read_columns(path) <= known,
    )
