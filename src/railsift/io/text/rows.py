"""The slow path from rows of cells to columns of numbers, which copes with any cell."""

from collections.abc import Sequence

import numpy as np

from railsift.core.errors import RailsiftError
from railsift.io.source import Block, Column
from railsift.io.text.cells import Kind, kind, number
from railsift.io.text.layout import Layout, Row


def parse_rows(
    name: str,
    rows: Sequence[Row],
    columns: Sequence[Column],
    layout: Layout,
    decimals: Sequence[str],
) -> Block:
    """One sample for each row that is a record. A row with too many values has none to trust."""
    width = len(layout.names)
    blank = [""] * width
    records = [
        row for row in rows if (row and type(row[0]) is float) or _is_sample(name, row, layout)
    ]
    for index, row in enumerate(records):
        if len(row) < width:
            records[index] = [*row, *blank]
        elif len(row) > width and Kind.NUMBER in map(kind, row[width:]):
            records[index] = blank
    block: Block = []
    for column in columns:
        cells = [row[column.key] for row in records]
        if column.time_of_day:
            import pyarrow as pa

            from railsift.io.text.stamps import seconds_of_day

            block.append(seconds_of_day(pa.array(map(str, cells), pa.string())))
        else:
            decimal = decimals[column.key]
            values = [cell if type(cell) is float else number(cell, decimal) for cell in cells]
            block.append(np.array(values, dtype=np.float64))
    return block


def _is_sample(name: str, row: Row, layout: Layout) -> bool:
    if layout.is_other_header(row):
        shown = "".join(filter(str.isprintable, ", ".join(map(str, row))))[:120]
        raise RailsiftError(
            f"{name} has a second header with other columns, units or order ({shown}); "
            "split the file there, and give the parts as one run."
        )
    marker = len(row) == 1 < len(layout.names) and layout.is_labelled(row)
    return not (marker or layout.is_aside(row))
