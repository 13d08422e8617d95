"""Each format that a recording can be written in, with the mark that says what made the file.

The mark is how a simulated run is told from a measured one, which nothing may replace.
"""

import codecs
import io
import re
import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import redirect_stdout
from datetime import datetime, timedelta
from itertools import chain
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from railsift.core.outputs.kinds import read_opening
from railsift.io.channels.labels import tag
from railsift.io.source import Block
from railsift.io.text.dates import UNIX_EPOCH
from railsift.io.writing.columns import Field

Maker = Literal["write", "simulate", "inject"]
"""The function or command that wrote a recording."""

_MAKERS: tuple[Maker, ...] = get_args(Maker)
_MARK = "Made by railsift {}."
_MDF_SYNC_TIME, _MDF_SYNC_DISTANCE = 1, 3
_MDF_COMMENT_LINK = 128
"""Where MDF 4 links to the file's comment: the sixth link of the header block at byte 64."""
_MDF_COMMENT_BYTES = 512


class FileHeader(NamedTuple):
    """What a file says of itself, as far as its format has a place for it."""

    maker: Maker
    started: datetime | None


class Writer(NamedTuple):
    """How to write a format, and how to read back what made a file of it."""

    write: Callable[[Path, Sequence[Field], Iterator[Block], FileHeader], None]
    read_maker: Callable[[Path], Maker | None]


def _find_mark(text: bytes) -> Maker | None:
    return next((maker for maker in _MAKERS if _MARK.format(maker).encode() in text), None)


def _write_parquet(
    path: Path, fields: Sequence[Field], blocks: Iterator[Block], facts: FileHeader
) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    from railsift.io.arrow import from_numbers

    first = next(blocks)
    columns = (
        pa.field(
            field.label,
            pa.from_numpy_dtype(values.dtype),
            metadata={"unit": field.unit}
            | ({"railsift": tag(field.channel)} if field.channel else {}),
        )
        for field, values in zip(fields, first, strict=True)
    )
    schema = pa.schema(columns, metadata={"railsift": _MARK.format(facts.maker)})
    options = {"compression": "zstd", "use_dictionary": False, "use_byte_stream_split": True}
    with path.open("wb") as file, pq.ParquetWriter(file, schema, **options) as writer:
        for block in chain([first], blocks):
            writer.write_batch(pa.record_batch(list(map(from_numbers, block)), schema=schema))


def _read_parquet_maker(path: Path) -> Maker | None:
    import pyarrow.parquet as pq

    with path.open("rb") as file:
        schema = pq.read_schema(file)
    if mark := (schema.metadata or {}).get(b"railsift"):
        return _find_mark(mark)
    # Release 0.1 tagged only the wheels. Such a file may be a converted measurement.
    return "write" if any(b"railsift" in (field.metadata or {}) for field in schema) else None


def _write_csv(
    path: Path, fields: Sequence[Field], blocks: Iterator[Block], facts: FileHeader
) -> None:
    """CSV has no comment that Excel and pandas would skip, so the mark is a number's spelling.

    The first value gets an exponent of minus zero, which changes no value and which no logger
    writes. Its count of zeros names the maker: 12.5e-00 is from `simulate`.
    """
    from railsift.io.writing.csv_lines import as_csv

    exponent = b"e-" + b"0" * (_MAKERS.index(facts.maker) + 1)
    lines = as_csv(fields, blocks)
    with path.open("wb") as file:
        header = next(lines)
        # Excel reads a file as UTF-8 only if it starts with a byte-order mark.
        file.write(header if header.isascii() else codecs.BOM_UTF8 + header)
        file.write(re.sub(rb"\A[-\d.]+(?=,)", rb"\g<0>" + exponent, next(lines), count=1))
        file.writelines(lines)


def _read_csv_maker(path: Path) -> Maker | None:
    opening = read_opening(path)
    marked = re.match(r"(?:time_s|distance_m),.*\n[-\d.]+e-(0{1,3}),", opening)
    is_only_one = len(re.findall(r"e-0+\b", opening)) == 1
    return _MAKERS[len(marked[1]) - 1] if marked and is_only_one else None


def _write_mdf(
    path: Path, fields: Sequence[Field], blocks: Iterator[Block], facts: FileHeader
) -> None:
    from asammdf import MDF, Signal

    master = next((i for i, field in enumerate(fields) if field.name == "distance_m"), 0)
    master = 0 if fields[0].name == "time_s" else master
    others = [index for index in range(len(fields)) if index != master]
    sync = _MDF_SYNC_TIME if fields[master].unit == "s" else _MDF_SYNC_DISTANCE
    with path.open("w+b") as file, MDF(version="4.10", temporary_folder=path.parent) as mdf:
        mdf.header.description = _MARK.format(facts.maker)
        first = next(blocks)
        first_s = float(first[master][0]) if sync == _MDF_SYNC_TIME else 0.0
        mdf.header.start_time = _time_zero(facts.started, first_s)
        signals = [
            Signal(
                first[index],
                first[master],
                unit=fields[index].unit,
                name=fields[index].name,
                comment=tag(channel) if (channel := fields[index].channel) else "",
                master_metadata=(fields[master].name, sync),
            )
            for index in others
        ]
        mdf.append(signals, common_timebase=True)
        for block in blocks:
            mdf.extend(0, [(block[index], None) for index in (master, *others)])
        with redirect_stdout(io.StringIO()):  # It prints its speed when a save takes long.
            mdf.save(file)


def _time_zero(started: datetime | None, first_s: float) -> datetime:
    """The moment that MDF counts time from. Left alone, asammdf would date the run by today."""
    unset = UNIX_EPOCH.replace(tzinfo=None)
    if started is None or not abs(first_s) <= (started - unset).total_seconds():
        return unset
    return started - timedelta(seconds=first_s)


def _read_mdf_maker(path: Path) -> Maker | None:
    """Reads the comment alone, since asammdf would first walk, or even repair, the whole file."""
    with path.open("rb") as file:
        file.seek(_MDF_COMMENT_LINK)
        file.seek(struct.unpack("<Q", file.read(8))[0])
        return _find_mark(file.read(_MDF_COMMENT_BYTES))


WRITERS = {
    ".parquet": Writer(_write_parquet, _read_parquet_maker),
    ".csv": Writer(_write_csv, _read_csv_maker),
    ".mf4": Writer(_write_mdf, _read_mdf_maker),
}
