"""The tables that users bring to a line: posts, routes, assets, verdicts and defect lists."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from railsift.core.arrays import Floats
from railsift.core.errors import RailsiftError
from railsift.io.channels.labels import parse_rail
from railsift.io.tables import read_lines, read_sheets
from railsift.io.text.cells import number
from railsift.io.text.layout import column_key
from railsift.line.store import File

Table = File | pd.DataFrame

_KM_PLUS_M = re.compile(r"(-?)(\d+)\s*\+\s*(\d+(?:[.,]\d+)?)")
_SYNONYMS = {
    "lat": "latitude",
    "latitude_deg": "latitude",
    "lon": "longitude",
    "lng": "longitude",
    "longitude_deg": "longitude",
    "chainage": "km",
    "chainage_km": "km",
    "start_km": "km",
    "start_m": "position_m",
}
_LARGEST = 1e8
"""No position in metres is as large as this, so a larger number is a mistake."""


def parse_km(cell: object) -> float:
    """Kilometres from `12.345` or `12+345`, or NaN.

    >>> parse_km("12+345"), parse_km("-0+250")
    (12.345, -0.25)
    """
    if not isinstance(cell, str):
        return float(cell) if isinstance(cell, int | float | np.number) else np.nan
    if match := _KM_PLUS_M.fullmatch(cell.strip()):
        km = int(match[2]) + float(match[3].replace(",", ".")) / 1000
        return -km if match[1] else km
    return number(cell.replace(",", "."), ".")


@dataclass(frozen=True)
class UserTable:
    """A table that a user brought. Its errors name the file and the line that is wrong."""

    name: str
    frame: pd.DataFrame

    @classmethod
    def read(cls, table: Table, expected: Sequence[str]) -> "UserTable":
        """Read a file or a DataFrame, which must have at least one of the `expected` columns."""
        if isinstance(table, pd.DataFrame):
            frame = table.rename(columns=lambda name: column_key(str(name)))
            return cls._from_frame("The table", frame.set_axis(range(1, len(frame) + 1)), expected)
        return cls._from_frame(str(table), read_lines(table, expected), expected)

    @classmethod
    def read_sheets(cls, table: Table, column: str) -> list["UserTable"]:
        """Every sheet that has this column. At least one must."""
        sheets = {} if isinstance(table, pd.DataFrame) else read_sheets(table, column)
        tables = [cls._from_frame(name, frame, [column]) for name, frame in sheets.items()]
        return tables or [cls.read(table, [column])]

    @classmethod
    def _from_frame(cls, name: str, frame: pd.DataFrame, expected: Sequence[str]) -> "UserTable":
        """Drop a closing row of totals, and give the columns their standard names."""
        if frame.size and str(frame.iloc[-1, 0]).lower() == "total":
            frame = frame[:-1]
        for synonym, key in _SYNONYMS.items():
            frame = frame if key in frame else frame.rename(columns={synonym: key})
        rows = cls(name, frame)
        rows.require(*expected)
        return rows

    def require(self, *either: str) -> str:
        """The first of these columns that the table has."""
        if (column := next((name for name in either if name in self.frame), None)) is None:
            raise RailsiftError(
                f"{self.name} has no {' or '.join(either)} column, "
                f"only {', '.join(self.frame.columns[:12])}; add or rename one."
            )
        return column

    def error(self, row: int, problem: str) -> RailsiftError:
        return RailsiftError(f"{self.name}, line {self.frame.index[row]}: {problem}")

    def texts(self, column: str) -> list[str]:
        """A column's cells as text; empty where a cell or the whole column is missing."""
        cells = self.frame[column].tolist() if column in self.frame else [None] * len(self.frame)
        return [
            ""
            if pd.isna(cell)
            else f"{cell:.15g}"
            if isinstance(cell, float)
            else str(cell).strip()
            for cell in cells
        ]

    def numbers(self, column: str, *, within: float = _LARGEST, blank: bool = False) -> Floats:
        """A column as numbers up to `within` in magnitude. With `blank`, an empty cell is NaN."""
        texts = self.texts(column if blank else self.require(column))
        values = np.array([parse_km(t) if "km" in column else number(t, ".") for t in texts], float)
        for row in np.flatnonzero(~(np.abs(values) <= within)):
            if texts[row] or not blank:
                wanted = "a number" if within == _LARGEST else f"degrees up to {within:g}"
                raise self.error(int(row), f"{column} is {texts[row]!r}; give {wanted}.")
        return values

    def rails(self) -> list[str]:
        texts = self.texts("rail")
        rails = ["unknown" if text.lower() == "both" else parse_rail(text) for text in texts]
        if None in rails:
            row = rails.index(None)
            raise self.error(row, f"rail is {texts[row]!r}; write left, right or both.")
        return list(map(str, rails))

    def places(self) -> dict[str, list[float]]:
        """Where each row starts and ends, as `km` or as `position_m`, whichever was given."""
        column = self.require("position_m", "km")
        starts = self.numbers(column)
        ends = self.numbers("end_km" if column == "km" else "end_m", blank=True)
        return {column: starts.tolist(), "end": np.where(np.isnan(ends), starts, ends).tolist()}
