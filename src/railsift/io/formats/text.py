"""CSV and other text exports. Arrow parses the tidy stretches, and `parse_rows` the rest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv as arrow_csv

from railsift.core.errors import RailsiftError
from railsift.io.arrow import to_numbers
from railsift.io.formats.exports import catman, lvm
from railsift.io.formats.exports.dewesoft import dewesoft_dialect
from railsift.io.limits import MAX_HEADER_BYTES
from railsift.io.source import BLOCK_ROWS, Block, Column, Source
from railsift.io.text.cells import MISSING, Kind
from railsift.io.text.decoding import encoding_of, to_utf8
from railsift.io.text.dialect import SPACES, find_dialect, split
from railsift.io.text.layout import HEAD_ROWS, Layout, Row, choose_decimal_marks, layout_columns
from railsift.io.text.rows import parse_rows
from railsift.io.text.titles import stated_clock, stated_start

ENCODING_BYTES = 2**14
_MAX_CHUNK_BYTES = 2**24
_PIECE_BYTES = 2**16
_TITLE_BYTES = 2**10
"""Users put this much of their own above the first line of an export."""


def open_source(path: Path, encoding: str | None = None) -> Source:
    with path.open("rb") as file:
        codec = encoding or encoding_of(path, file.read(ENCODING_BYTES))
    head = next(_read_chunks(path, codec, MAX_HEADER_BYTES), b"")
    size = path.stat().st_size // (len("00".encode(codec)) - len("0".encode(codec)))
    columns, body = describe(str(path), head, size)
    chunk_bytes = min(max(int(BLOCK_ROWS * body.line_bytes), MAX_HEADER_BYTES), _MAX_CHUNK_BYTES)

    def blocks(wanted: Sequence[Column]) -> Iterator[Block]:
        chunks = _read_chunks(path, codec, chunk_bytes)
        if body.segmented and body.layout.kinds[0] != Kind.NUMBER and (clock := wanted[0].clock):
            chunks = lvm.without_pauses(str(path), chunks, clock.period_s)
        chunk = next(chunks, b"")[body.header_bytes :]
        for following in chunks:
            yield body.parse(chunk, wanted)
            chunk = following
        yield body.parse(body.without_footer(chunk), wanted)

    format = "LabVIEW text" if body.segmented else "text"
    return Source(str(path), format, columns, blocks, estimated=True, started=body.started)


def describe(name: str, head: bytes, size: int) -> tuple[tuple[Column, ...], "TextBody"]:
    """The columns of a text of `size` bytes that begins with `head`, and how to parse its rows."""
    raw = head.splitlines(keepends=True)[:HEAD_ROWS]
    lines = [line.decode(errors="replace") for line in raw]
    is_catman = catman.FIRST_LINE.encode() in head[:_TITLE_BYTES]
    is_lvm = head.startswith(lvm.FIRST_LINE.encode())
    if is_lvm:
        dialect, clock = lvm.lvm_dialect(name, lines)
        started = lvm.lvm_start(dialect.rows[: dialect.layout.body])
    elif is_catman:
        dialect, clock = catman.catman_dialect(name, lines), None
        started = catman.catman_start(dialect.rows[: dialect.layout.body])
    else:
        dialect = dewesoft_dialect(name, lines) or find_dialect(name, lines)
        clock = stated_clock(dialect.rows[: dialect.layout.header or dialect.layout.body])
        started = stated_start(dialect.layout, dialect.rows)
    layout = dialect.layout
    header_bytes = sum(map(len, raw[: layout.body]))
    line_bytes = max(sum(map(len, raw[layout.body :])) / max(len(raw) - layout.body, 1), 1)
    columns = layout_columns(name, layout, round((size - header_bytes) / line_bytes), clock)
    titles = dialect.rows[: layout.body]
    if is_catman:
        columns = catman.with_intervals(columns, titles)
    widths = [len(row) for row in dialect.rows[layout.body :]]
    return columns, TextBody(
        name=name,
        titles=titles,
        header_bytes=header_bytes,
        line_bytes=line_bytes,
        separator=dialect.separator,
        width=max(set(widths), key=widths.count),
        layout=layout,
        decimals=choose_decimal_marks(name, layout, dialect.rows, dialect.separator),
        segmented=is_lvm,
        started=started,
    )


def _read_chunks(path: Path, encoding: str, size: int) -> Iterator[bytes]:
    """The file as UTF-8, cut at the ends of lines."""
    with path.open("rb") as file:
        total, rest = path.stat().st_size, b""

        def read() -> bytes:
            # The last chunk takes in a short remainder, so that it holds the whole of any footer.
            return file.read(size if total - file.tell() > size + _PIECE_BYTES else -1)

        for chunk in to_utf8(iter(read, b""), encoding):
            end = len(chunk) if file.tell() >= total else line_end(chunk, len(chunk))
            if not end and chunk:
                raise RailsiftError(
                    f"{path} has a line longer than the limit of {MAX_HEADER_BYTES >> 20} MB; "
                    "save it with one sample a line."
                )
            yield rest + memoryview(chunk)[:end]
            rest = chunk[end:]


def line_end(chunk: bytes, before: int) -> int:
    """Just past the last end of a line that lies before `before`, or 0."""
    return chunk.rfind(b"\n", 0, before) + 1 or chunk.rfind(b"\r", 0, before) + 1


@dataclass(frozen=True)
class TextBody:
    """The rows below the header of a text, and how to parse them."""

    name: str
    titles: Sequence[Row]
    """The rows above the body."""
    header_bytes: int
    line_bytes: float
    separator: str
    width: int
    """Cells in a usual row, which may end in a separator or leave out a last column."""
    layout: Layout
    decimals: tuple[str, ...]
    segmented: bool
    """Whether headers with numbers in them recur inside the body."""
    started: datetime | None

    def without_footer(self, chunk: bytes) -> bytes:
        """The last chunk without its footer, and without a final line that was cut short."""
        end = len(chunk)
        for line in reversed(chunk[line_end(chunk, max(end - _PIECE_BYTES, 0)) :].splitlines(True)):
            row = split(line.decode(errors="replace"), self.separator)
            # A logger that stopped in mid-line may have stopped in mid-number.
            cut = len(row) < self.width and (len(row) == 1 or not line.endswith((b"\n", b"\r")))
            if not (cut or self.layout.is_footer(row)):
                break
            end -= len(line)
        return chunk[:end]

    def parse(self, chunk: bytes, columns: Sequence[Column]) -> Block:
        """Parse whole lines: quickly where they are regular, and cell by cell elsewhere."""
        if (block := self._parse_with_arrow(chunk, columns)) is not None:
            return block
        middle = line_end(chunk, len(chunk) // 2)
        if len(chunk) > _PIECE_BYTES and middle:  # Bisect, so that few rows go slowly.
            halves = self.parse(chunk[:middle], columns), self.parse(chunk[middle:], columns)
            return [np.concatenate(pair) for pair in zip(*halves, strict=True)]
        rows = [split(line.decode(errors="replace"), self.separator) for line in chunk.splitlines()]
        if self.segmented:
            lvm.check_segments(self.name, rows, self.titles)
            rows = [row for row in rows if not self.layout.is_labelled(row)]
        return parse_rows(self.name, rows, columns, self.layout, self.decimals)

    def _parse_with_arrow(self, chunk: bytes, columns: Sequence[Column]) -> Block | None:
        """The fast path. It gives None unless every row is a full record of plain numbers."""
        marks = {self.decimals[column.key] for column in columns if not column.time_of_day}
        if len(marks) > 1 or max(column.key for column in columns) >= self.width:
            return None
        if self.separator == SPACES:
            chunk = b"\n".join(b" ".join(line.split()) for line in chunk.splitlines())
        types = {str(c.key): pa.string() if c.time_of_day else pa.float64() for c in columns}
        if self.segmented or self.layout.kinds[0] == Kind.NUMBER:
            types.setdefault("0", pa.float64())  # A comment or a header shows in the first column.
        try:
            table = arrow_csv.read_csv(
                pa.BufferReader(chunk),
                arrow_csv.ReadOptions(column_names=[str(i) for i in range(self.width)]),
                arrow_csv.ParseOptions(delimiter=self.separator),
                arrow_csv.ConvertOptions(
                    column_types=types,
                    include_columns=list(types),
                    null_values=list(MISSING),
                    strings_can_be_null=True,
                    decimal_point=marks.pop() if marks else ".",
                ),
            )
        except pa.ArrowInvalid:
            return None
        # A stray quote swallows the lines that follow it.
        if b'"' in chunk and table.num_rows != sum(map(bool, chunk.splitlines())):
            return None
        block: Block = []
        for column in columns:
            if column.time_of_day:
                from railsift.io.text.stamps import seconds_of_day

                block.append(seconds_of_day(table[str(column.key)]))
            else:
                block.append(to_numbers(table[str(column.key)]))
        # A row with none of these values may be an empty row, which is not a sample.
        maybe_empty = all(table[name].null_count for name in types)
        return None if maybe_empty and np.isnan(block).all(axis=0).any() else block
