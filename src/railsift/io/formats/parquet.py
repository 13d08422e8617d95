"""Apache Parquet, through pyarrow."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from railsift.io.arrow import is_time, to_numbers
from railsift.io.source import BLOCK_ROWS, Block, Column, Source, make_labels_unique


def open_source(path: Path) -> Source:
    with _open_parquet(path) as file:
        fields, samples = list(file.schema_arrow), file.metadata.num_rows
    columns = []
    for field in fields:
        type = field.type
        metadata = {
            k.lower(): v.decode(errors="replace") for k, v in (field.metadata or {}).items()
        }
        if is_time(type):
            is_time_of_day = pa.types.is_time(type)
            label = "time" if field.name.startswith("__index_level_") else field.name
            columns.append(
                Column(label, field.name, ("s",), samples, axis="time", time_of_day=is_time_of_day)
            )
        elif _is_number(type):
            units = tuple(metadata[key] for key in (b"unit", b"units") if key in metadata)
            comment = metadata.get(b"railsift", "")
            columns.append(Column(field.name, field.name, units, samples, comment=comment))
    return Source(
        str(path), "Parquet", make_labels_unique(str(path), columns), partial(_read_blocks, path)
    )


def _is_number(type: Any) -> bool:
    tests = (pa.types.is_floating, pa.types.is_integer, pa.types.is_decimal, pa.types.is_null)
    return any(test(type) for test in tests)


def _open_parquet(path: Path) -> Any:
    # Pre-buffering keeps all that it has read, and no buffer at all loads a row group whole.
    return pq.ParquetFile(
        pa.OSFile(str(path)), pre_buffer=False, buffer_size=2**20, page_checksum_verification=True
    )


def _read_blocks(path: Path, columns: Sequence[Column]) -> Iterator[Block]:
    names = [column.key for column in columns]
    with _open_parquet(path) as file:
        for batch in file.iter_batches(BLOCK_ROWS, columns=names):
            yield [to_numbers(batch.column(name)) for name in names]
