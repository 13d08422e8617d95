"""What HDF5, MATLAB and arrays in memory share: named arrays, each with a length of its own."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from railsift.io.channels.time_arrays import pair_arrays
from railsift.io.source import (
    BLOCK_ROWS,
    Block,
    Clock,
    Column,
    Source,
    make_labels_unique,
    to_seconds,
)
from railsift.io.text.dates import DAY_NUMBERS, day_number_to_unix_s, from_unix_time, parse_moment

RATE_NAMES = ("fs", "rate_hz", "sample_rate", "samplerate", "sampling_rate", "sampling_frequency")
START_NAMES = ("start_time", "starttime", "started", "t0")
MAX_MATRIX_COLUMNS = 256
MAX_CELLS = 256


def array_source(name: str, format: str, arrays: Sequence[tuple[str, str, NDArray[Any]]]) -> Source:
    """A source of (folder, label, array). Arrays of one length share their rows."""
    clocks = {
        folder: parse_clock(array)
        for folder, label, array in arrays
        if label.lower() in RATE_NAMES and array.size == 1
    }
    vectors: list[NDArray[Any]] = []
    columns = []
    for folder, label, array in arrays:
        if array.dtype.kind not in "fiuMm":
            continue
        is_time = array.dtype.kind in "Mm"
        clock = clocks.get(folder, clocks.get(""))
        for suffix, index, samples in channel_slices(array.shape):
            columns.append(
                Column(
                    label + suffix, len(vectors), ("s",) if is_time else (), samples,
                    (samples, clock), folder, clock, "time" if is_time else None,
                )
            )  # fmt: skip
            vectors.append(array[index])

    def blocks(wanted: Sequence[Column]) -> Iterator[Block]:
        for start in range(0, wanted[0].samples or 0, BLOCK_ROWS):
            yield [to_seconds(vectors[column.key][start : start + BLOCK_ROWS]) for column in wanted]

    starts = (parse_start(array) for _, label, array in arrays if label.lower() in START_NAMES)
    unique = make_labels_unique(name, keep_rate_for_longest(columns))
    return pair_arrays(
        Source(name, format, unique, blocks, started=next(filter(None, starts), None))
    )


def channel_slices(shape: tuple[int, ...]) -> Iterator[tuple[str, tuple[int | slice, ...], int]]:
    """The suffix, index and length of each channel in a vector or a long, narrow matrix."""
    if len(shape) == 1 and shape[0] > 1:
        yield "", (slice(None),), shape[0]
    elif len(shape) == 2 and max(shape) > 1 and min(shape) <= MAX_MATRIX_COLUMNS:
        for place in range(min(shape)):
            index = (slice(None), place) if shape[0] >= shape[1] else (place, slice(None))
            yield f"_{place + 1}" if min(shape) > 1 else "", index, max(shape)


def parse_clock(rate_hz: Any) -> Clock | None:
    """The sampling that a scalar states as a rate in hertz, or None if it is no such rate."""
    rate = np.asarray(rate_hz)
    usable = rate.size == 1 and rate.dtype.kind in "fiu" and 0 < rate.item() < np.inf
    return Clock(1 / rate.item()) if usable else None


def parse_start(start: Any) -> datetime | None:
    """The moment that a scalar holds, as text, as a date, in Unix seconds or MATLAB's days."""
    array = np.asarray(start)
    if array.size != 1:
        return None
    if array.dtype.kind == "f" and DAY_NUMBERS[0] <= array.item() < DAY_NUMBERS[1]:
        array = day_number_to_unix_s(array)
    if array.dtype.kind in "fiuM":
        return from_unix_time(float(to_seconds(array).item()))
    text = array.item()
    return parse_moment(text.decode(errors="replace") if isinstance(text, bytes) else str(text))


def keep_rate_for_longest(columns: Sequence[Column]) -> list[Column]:
    """Where arrays of several lengths share one stated rate, let only the longest keep it.

    The shorter ones cover the same time, so they were sampled more slowly.
    """
    longest: dict[Clock | None, int] = {}
    for column in columns:
        longest[column.clock] = max(longest.get(column.clock, 0), column.samples or 0)
    return [
        column if column.samples == longest[column.clock] else replace(column, clock=None)
        for column in columns
    ]
