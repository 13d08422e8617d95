"""Arrow arrays to NumPy and back.

This works on their buffers, because Arrow's own conversions import pandas, which is slow to load.
"""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

_TICKS_PER_S = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


def is_time(type: Any) -> bool:
    return bool(pa.types.is_timestamp(type) or pa.types.is_duration(type) or pa.types.is_time(type))


def to_numbers(array: Any) -> NDArray[Any]:
    """An array of numbers, or of times as seconds, with NaN for its nulls."""
    if isinstance(array, pa.ChunkedArray):
        return np.concatenate([to_numbers(chunk) for chunk in array.chunks] or [np.empty(0)])
    if pa.types.is_decimal(array.type) or pa.types.is_null(array.type):
        array = array.cast(pa.float64())
    if not len(array):
        return np.empty(0)
    type = array.type
    letter = (
        "f" if pa.types.is_floating(type) else "u" if pa.types.is_unsigned_integer(type) else "i"
    )
    validity, data = array.buffers()
    rows = slice(array.offset, array.offset + len(array))
    values = np.frombuffer(data, f"{letter}{type.byte_width}", rows.stop)[rows]
    if is_time(type):
        values = values / _TICKS_PER_S[type.unit]
    if array.null_count:
        valid = np.unpackbits(np.frombuffer(validity, np.uint8), bitorder="little")[rows]
        values = np.where(valid, values, np.nan)
    return values


def from_numbers(values: NDArray[Any]) -> Any:
    values = np.ascontiguousarray(values)
    type = pa.from_numpy_dtype(values.dtype)
    return pa.Array.from_buffers(type, len(values), [None, pa.py_buffer(values)])
