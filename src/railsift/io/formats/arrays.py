"""What HDF5, MATLAB and arrays in memory share: named arrays, each with a length of its own."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from railsift.io.channels.time_arrays import pair_arrays
from railsift.io.source import BLOCK_ROWS, Block, Clock, Column, Source, distinct, seconds
from railsift.io.text.dates import from_unix_time, parse_moment

RATE_NAMES = ("fs", "rate_hz", "sample_rate", "samplerate", "sampling_rate", "sampling_frequency")
START_NAMES = ("start_time", "starttime", "started", "t0")
MAX_MATRIX_COLUMNS = 256
MAX_CELLS = 256


def array_source(name: str, format: str, arrays: Sequence[tuple[str, str, NDArray[Any]]]) -> Source:
    """A source of (folder, label, array). Arrays of one length share their rows."""
    clocks = {
        folder: clock_of(array)
        for folder, label, array in arrays
        if label.lower() in RATE_NAMES and array.size == 1
    }
    held: list[NDArray[Any]] = []
    columns = []
    for folder, label, array in arrays:
        if array.dtype.kind not in "fiuMm":
            continue
        timed = array.dtype.kind in "Mm"
        clock = clocks.get(folder, clocks.get(""))
        for suffix, index, samples in vectors(array.shape):
            columns.append(
                Column(
                    label + suffix, len(held), ("s",) if timed else (), samples,
                    (samples, clock), folder, clock, "time" if timed else None,
                )
            )  # fmt: skip
            held.append(array[index])

    def blocks(wanted: Sequence[Column]) -> Iterator[Block]:
        for start in range(0, wanted[0].samples or 0, BLOCK_ROWS):
            yield [seconds(held[column.key][start : start + BLOCK_ROWS]) for column in wanted]

    starts = (moment_of(array) for _, label, array in arrays if label.lower() in START_NAMES)
    found = distinct(name, one_rate_one_length(columns))
    return pair_arrays(
        Source(name, format, found, blocks, started=next(filter(None, starts), None))
    )


def vectors(shape: tuple[int, ...]) -> Iterator[tuple[str, tuple[int | slice, ...], int]]:
    """The suffix, index and length of each channel in a vector or a long, narrow matrix."""
    if len(shape) == 1 and shape[0] > 1:
        yield "", (slice(None),), shape[0]
    elif len(shape) == 2 and max(shape) > 1 and min(shape) <= MAX_MATRIX_COLUMNS:
        for place in range(min(shape)):
            index = (slice(None), place) if shape[0] >= shape[1] else (place, slice(None))
            yield f"_{place + 1}" if min(shape) > 1 else "", index, max(shape)


def clock_of(rate_hz: Any) -> Clock | None:
    rate = np.asarray(rate_hz)
    usable = rate.size == 1 and rate.dtype.kind in "fiu" and 0 < rate.item() < np.inf
    return Clock(1 / rate.item()) if usable else None


def moment_of(start: Any) -> datetime | None:
    """The moment that a scalar holds, as text, as a date or in Unix seconds."""
    array = np.asarray(start)
    if array.size != 1:
        return None
    if array.dtype.kind in "fiuM":
        return from_unix_time(float(seconds(array).item()))
    text = array.item()
    return parse_moment(text.decode(errors="replace") if isinstance(text, bytes) else str(text))


def one_rate_one_length(columns: Sequence[Column]) -> list[Column]:
    """Leave a rate shared by arrays of several lengths to the longest: a slower one has its own."""
    longest: dict[Clock | None, int] = {}
    for column in columns:
        longest[column.clock] = max(longest.get(column.clock, 0), column.samples or 0)
    return [
        column if column.samples == longest[column.clock] else replace(column, clock=None)
        for column in columns
    ]
