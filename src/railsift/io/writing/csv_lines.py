"""Columns as lines of CSV, for a file or for a live feed."""

import csv
import io
from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.csv as arrow_csv

from railsift.io.arrow import from_numbers
from railsift.io.channels.labels import parse_label, tag
from railsift.io.source import Block
from railsift.io.writing.columns import Field


def as_csv(fields: Sequence[Field], blocks: Iterator[Block]) -> Iterator[bytes]:
    """The header, then the lines of each block."""
    header = io.StringIO()
    csv.writer(header, lineterminator="\n").writerow(map(_heading, fields))
    yield header.getvalue().encode()
    options = arrow_csv.WriteOptions(include_header=False)
    for block in blocks:
        # Past the nanosecond and the nanometre, digits are only the noise of arithmetic.
        rounded = (values.round(9) if values.itemsize == 8 else values for values in block)
        arrays, lines = list(map(from_numbers, rounded)), io.BytesIO()
        arrow_csv.write_csv(pa.record_batch(arrays, [f.name for f in fields]), lines, options)
        yield lines.getvalue()


def _heading(field: Field) -> str:
    """The label, tagged with whatever its name does not say about the wheel."""
    channel, label = field.channel, parse_label(field.label)
    if channel is None or (
        label.is_wheel and (label.rail, None) == (channel.rail, channel.behind_m)
    ):
        return field.label
    return f"{field.label} {tag(channel)}"
