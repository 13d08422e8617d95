"""Where a table lies among the rows of an export: titles, header, units, body and footer."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest

from railsift.core.errors import RailsiftError
from railsift.core.units import parse_unit
from railsift.io.channels.labels import fold_text, parse_label
from railsift.io.limits import MAX_HEADER_LINES
from railsift.io.source import Clock, Column, make_labels_unique
from railsift.io.text.cells import Cell, Kind, decimal_marks, kind

Row = Sequence[Cell]

HEAD_ROWS = MAX_HEADER_LINES + 100
"""As many rows as `find_layout` needs to see."""


@dataclass(frozen=True)
class Layout:
    """Where the header and the body lie, and what each column holds."""

    names: tuple[str, ...]
    units: tuple[str, ...]
    kinds: tuple[Kind, ...]
    """What each column mostly holds."""
    header: int | None
    """The row of names, if there is one."""
    body: int
    """The first row after the names and units."""
    values: int
    """How many values lie under a name: the measure of a good reading."""

    def is_labelled(self, row: Row) -> bool:
        """Whether the row opens with a word where the body has none, as a total does."""
        cells = zip_longest(map(kind, row), self.kinds, fillvalue=Kind.BLANK)
        cell_kind, usual = next((pair for pair in cells if pair[0]), (Kind.BLANK, Kind.BLANK))
        return cell_kind == Kind.WORD and usual != Kind.WORD

    def is_aside(self, row: Row) -> bool:
        """Whether a row inside the body is no record: empty, a comment, or the header again."""
        if row and kind(row[0]) >= Kind.NUMBER:
            return False
        filled = [text for cell in row if (text := str(cell).strip())]
        if not filled or _normalise_header(row) in map(_normalise_header, (self.names, self.units)):
            return True
        remark = filled[0].startswith("#") and not filled[0].endswith(("!", "?"))
        return remark and self.is_labelled(row)

    def is_other_header(self, row: Row) -> bool:
        """Whether a row inside the body gives the columns other names, places or units."""
        if self.header is None or not row or kind(row[0]) >= Kind.NUMBER:
            return False
        kinds = [kind(cell) for cell in row]
        cells, names = _normalise_header(row), _normalise_header(self.names)
        # A remark such as "# stop, speed" names a column too, but is not as wide as a header.
        if max(kinds) != Kind.WORD or kinds.count(Kind.WORD) < max(
            2, len(names) - names.count("") - 1
        ):
            return False
        if any(self.units) and _is_units(row, kinds):
            return cells != _normalise_header(self.units)
        return cells != names and bool(set(cells) & set(names) - {""})

    def is_footer(self, row: Row) -> bool:
        """Whether a row at the very end is no record."""
        kinds = [kind(cell) for cell in row]
        only_words = Kind.WORD in kinds and max(kinds) == Kind.WORD and max(self.kinds) > Kind.WORD
        return only_words or self.is_aside(row) or self.is_labelled(row)


def find_layout(rows: Sequence[Row], expected: str | None = None) -> Layout:
    """The layout of the first rows of a file. A row with a cell named `expected` is the header."""
    kinds = [[kind(cell) for cell in row] for row in rows]
    header = _find_row_naming(rows, expected) if expected else None
    if header is None:
        header = _find_header(rows, kinds)
    body = 0 if header is None else header + 1
    units: Row = ()
    below = next((index for index in range(body, len(rows)) if any(kinds[index])), None)
    if header is not None and below is not None and _is_units(rows[below], kinds[below]):
        units, body = rows[below], below + 1
    if header is None:
        usual_kinds = _usual_kinds(kinds)
        names = [f"column{index + 1}" for index in range(len(usual_kinds))]
        body = next((i for i, row in enumerate(kinds) if _is_record(row, usual_kinds)), 0)
    else:
        names = [str(cell).strip() for cell in rows[header]]
        names[0] = names[0].lstrip("#% ") or names[0]
    while names and not names[-1]:
        names.pop()
    width = len(names)
    return Layout(
        names=tuple(names),
        units=tuple(str(cell).strip() for cell in [*units, *[""] * width][:width]),
        kinds=tuple([*_usual_kinds(kinds[body:]), *[Kind.BLANK] * width][:width]),
        header=header,
        body=body,
        values=sum(cell_kind >= Kind.NUMBER for row in kinds[body:] for cell_kind in row[:width]),
    )


def choose_decimal_marks(
    name: str, layout: Layout, rows: Sequence[Row], separator: str
) -> tuple[str, ...]:
    """Choose the decimal mark of each column.

    It is the mark that the column's own numbers prove, or else those of the file, or else the one
    that is customary with this separator. A number that still reads two ways is refused.
    """
    body = rows[layout.body :]
    evidence = [
        decimal_marks(row[index] for row in body if index < len(row))
        if usual != Kind.WORD
        else (set(), None)
        for index, usual in enumerate(layout.kinds)
    ]
    proven = set().union(*(marks for marks, _ in evidence))
    customary = "," if separator == ";" else "."
    chosen = []
    for column, (marks, doubtful) in zip(layout.names, evidence, strict=True):
        marks = marks or proven
        if len(marks) != 1 and doubtful and (marks or customary not in doubtful):
            line = next(i for i, row in enumerate(body) if doubtful in str(row)) + layout.body + 1
            raise RailsiftError(
                f"{name}, line {line}: {doubtful} under {column} may hold a decimal mark or a "
                "thousands separator; save the numbers with one decimal mark and no grouping."
            )
        chosen.append(next(iter(marks)) if len(marks) == 1 else customary)
    return tuple(chosen)


def layout_columns(
    name: str, layout: Layout, samples: int, clock: Clock | None
) -> tuple[Column, ...]:
    """The channels of a recording that is laid out so, keyed by their place in a row."""
    if not layout.values:
        raise RailsiftError(
            f"{name} has no rows of numbers in its first {MAX_HEADER_LINES:,} lines; "
            "check that it is a recording and that the export finished."
        )
    columns = []
    for index, label in enumerate(layout.names):
        if layout.kinds[index] == Kind.STAMP:
            label = parse_label(label or "time").name
            columns.append(Column(label, index, ("s",), samples, axis="time", time_of_day=True))
        elif label:
            unit = layout.units[index].strip("[]() ")
            columns.append(Column(label, index, (unit,), samples, clock=clock))
    return make_labels_unique(name, columns)


def column_key(name: str) -> str:
    """A small table's column name in one spelling: `Position (m)` is `position_m`."""
    return re.sub(r"[\s\[\]()_-]+", "_", fold_text(name)).strip("_")


def _normalise_header(row: Row) -> list[str]:
    """The cells as a header is compared: without case, a comment mark or empty cells at the end."""
    cells = [fold_text(str(cell)).lstrip("#%\ufeff ").strip('"') for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _find_row_naming(rows: Sequence[Row], expected: str) -> int | None:
    named = (i for i, row in enumerate(rows) if any(column_key(str(c)) == expected for c in row))
    return next(named, None)


def _usual_kinds(kinds: Sequence[Sequence[Kind]]) -> list[Kind]:
    """What each column mostly holds, judged by the last rows, which are past any titles."""
    last = [row for row in kinds if any(row)][-200:]
    counts = [sum(cell_kind >= Kind.NUMBER for cell_kind in row) for row in last]
    most = max(counts, default=0)
    rich = [row for row, count in zip(last, counts, strict=True) if 2 * count >= most]
    usual_kinds = []
    for column in zip_longest(*rich, fillvalue=Kind.BLANK):
        tally = Counter(cell_kind for cell_kind in column if cell_kind >= Kind.WORD)
        usual_kinds.append(
            max(tally, key=lambda cell_kind: (tally[cell_kind], cell_kind), default=Kind.BLANK)
        )
    while usual_kinds and not usual_kinds[-1]:
        usual_kinds.pop()
    return usual_kinds


def _kinds_in_value_columns(row: Sequence[Kind], usual_kinds: Sequence[Kind]) -> list[Kind]:
    padded = zip_longest(row, usual_kinds, fillvalue=Kind.BLANK)
    return [cell_kind for cell_kind, usual in padded if usual >= Kind.NUMBER]


def _is_record(row: Sequence[Kind], usual_kinds: Sequence[Kind]) -> bool:
    """Whether a row has numbers where the body has them."""
    cells = _kinds_in_value_columns(row, usual_kinds)
    values = sum(cell_kind >= Kind.NUMBER for cell_kind in cells)
    return values >= max(min(2, len(cells)), 1) and cells[0] != Kind.WORD


def _is_units(row: Row, kinds: Sequence[Kind]) -> bool:
    """Whether at least half of a row's words are units, or stand in brackets."""
    texts = [
        str(cell).strip()
        for cell, cell_kind in zip(row, kinds, strict=True)
        if cell_kind > Kind.MISSING
    ]
    units = sum(bool(parse_unit(text)) or text[0] + text[-1] in ("[]", "()") for text in texts)
    return max(kinds) == Kind.WORD and 2 * units >= len(texts)


def _find_header(rows: Sequence[Row], kinds: Sequence[Sequence[Kind]]) -> int | None:
    """The first row of words that has a run of records under it."""
    usual_kinds = _usual_kinds(kinds)
    # No values: the first of the widest rows.
    if max(usual_kinds, default=Kind.BLANK) < Kind.NUMBER:
        widths = [row.count(Kind.WORD) for row in kinds]
        return widths.index(max(widths)) if any(widths) else None
    worded = [
        index
        for index, row in enumerate(kinds)
        if 2 * (cells := _kinds_in_value_columns(row, usual_kinds)).count(Kind.WORD) >= len(cells)
        and cells.count(Kind.WORD) + cells.count(Kind.NUMBER) >= min(2, len(cells) - 1)
    ]
    records = [_is_record(row, usual_kinds) for row in kinds]
    runs = [sum(records[a + 1 : b]) for a, b in pairwise([-1, *worded, len(rows)])]
    chosen = next(place for place, run in enumerate(runs) if run >= min(5, max(runs)))
    if chosen == 0:
        return None
    # Between the names and the records may lie units, or a row of error codes.
    stack = worded[:chosen]
    header = stack.pop()
    while stack and not any(map(any, kinds[stack[-1] + 1 : header])):
        alike = len(set(rows[header])) == 1 < len(rows[header])
        above = sum(map(bool, kinds[stack[-1]])) >= sum(map(bool, kinds[header]))
        if not (above and (alike or _is_units(rows[header], kinds[header]))):
            break
        header = stack.pop()
    return header
