"""MATLAB files from v4 to v7, through SciPy. A v7.3 file is HDF5."""

import io
import math
import mmap
import struct
import warnings
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from scipy.io import loadmat
from scipy.io.matlab import MatlabOpaque

from railsift.core.errors import RailsiftError
from railsift.io.formats.arrays import MAX_CELLS, array_source
from railsift.io.formats.exports.catman import catman_arrays
from railsift.io.formats.exports.dewesoft import with_dewesoft_times
from railsift.io.limits import MAX_LOADED_BYTES
from railsift.io.source import Source

_HEADER_BYTES = 128
# The types of element, then the classes of matrix, as SciPy's `_mio5_params` numbers them.
_MATRIX, _COMPRESSED = 14, 15
_DATA_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
_SPARSE, _OPAQUE = 5, 17
_CONTAINERS = {1, 2, 3, 16, _OPAQUE}
_COMPLEX_FLAG = 0x800

Buffer = bytes | mmap.mmap


def open_source(path: Path) -> Source:
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        variables = loadmat(_check_and_unpack(path, file), simplify_cells=True)
    named = {name: value for name, value in variables.items() if not name.startswith("__")}
    arrays = catman_arrays(named) or list(_flatten_variables("", named))
    source = with_dewesoft_times(array_source(str(path), "MATLAB", arrays))
    if any(isinstance(value, MatlabOpaque) for value in named.values()):
        note = f"{path} holds a MATLAB table or object, which only MATLAB reads; save it as arrays."
        return replace(source, notes=(*source.notes, note))
    return source


def _flatten_variables(
    folder: str, fields: dict[str, Any]
) -> Iterator[tuple[str, str, NDArray[Any]]]:
    """Yield (folder, name, array) for every variable, struct field and cell."""
    for name, value in fields.items():
        if isinstance(value, dict):
            yield from _flatten_variables(f"{folder}/{name}".lstrip("/"), value)
        elif isinstance(value, list) or getattr(value, "dtype", None) == np.dtype(object):
            cells = list(value if isinstance(value, list) else value.flat)[:MAX_CELLS]
            yield from _flatten_variables(
                folder, {f"{name}_{i + 1}": cell for i, cell in enumerate(cells)}
            )
        elif isinstance(value, np.ndarray | int | float | str):
            yield folder, name, np.asarray(value)


def _check_and_unpack(path: Path, file: BinaryIO) -> BinaryIO:
    """The file, unpacked and with its tags checked: a damaged tag crashes SciPy's process."""
    spare_bytes = MAX_LOADED_BYTES - path.stat().st_size
    # Version 4 has no tags, and SciPy reads it in Python. Only it has a zero in its first 4 bytes.
    if not all(file.read(4)) and spare_bytes > 0:
        file.seek(0)
        return file
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        order = {b"IM": "<", b"MI": ">"}.get(content[_HEADER_BYTES - 2 : _HEADER_BYTES])
        if order is None:
            raise ValueError("it has no header")
        variables = list(_walk_elements(content, _HEADER_BYTES, len(content), order))
        if spare_bytes > 0 and all(type == _MATRIX for type, _, _ in variables):
            for _, start, stop in variables:
                _check_matrix(content, start, stop, order)
            return file
        parts = [content[:_HEADER_BYTES]]
        for type, start, stop in variables:
            if type == _COMPRESSED and spare_bytes > 0:
                parts.append(zlib.decompressobj().decompress(content[start:stop], spare_bytes))
                spare_bytes -= len(parts[-1])
            elif spare_bytes > 0:
                parts.append(content[start - 8 : stop])
    if spare_bytes <= 0:
        raise RailsiftError(
            f"{path} is over the limit of {MAX_LOADED_BYTES >> 30} GB for a MATLAB file that has "
            "to be loaded whole; save it with -v7.3."
        )
    for part in parts[1:]:
        for type, start, stop in _walk_elements(part, 0, len(part), order):
            if type != _MATRIX:
                raise ValueError("a variable is not a matrix")
            _check_matrix(part, start, stop, order)
    return io.BytesIO(b"".join(parts))


def _walk_elements(
    content: Buffer, start: int, stop: int, order: str
) -> Iterator[tuple[int, int, int]]:
    """The type, start and stop of each element's data."""
    while start < stop:
        type, size = struct.unpack_from(f"{order}II", content, start)
        data = start + 8
        start = data + size + (0 if type == _COMPRESSED else -size % 8)
        if type >> 16:  # Up to four bytes lie in the tag itself.
            type, size, data, start = type & 0xFFFF, type >> 16, data - 4, data
        if data + size > min(start, stop):
            raise ValueError("a part is missing")
        yield type, data, data + size


def _check_matrix(content: Buffer, start: int, stop: int, order: str) -> None:
    """Raise ValueError unless a matrix has the flags, shape and parts that its class needs."""
    elements = list(_walk_elements(content, start, stop, order))
    if not elements:
        return
    (_, flags_at, flags_end), (_, shape_at, shape_end), *_ = elements
    (flags,) = struct.unpack_from(f"{order}I", content, flags_at)
    matrix_class = flags & 0xFF
    nested = [element for element in elements if element[0] == _MATRIX]
    is_valid = flags_end - flags_at == 8 and all(e[0] in _DATA_TYPES | {_MATRIX} for e in elements)
    if matrix_class not in _CONTAINERS:
        arrays = (3 if matrix_class == _SPARSE else 1) + bool(flags & _COMPLEX_FLAG)
        is_valid = is_valid and not nested and len(elements) == 3 + arrays
    if is_valid and matrix_class not in (_SPARSE, _OPAQUE):
        shape = struct.unpack_from(f"{order}{(shape_end - shape_at) // 4}i", content, shape_at)
        is_valid = len(shape) >= 2 and 0 <= math.prod(shape) <= stop - start
    if not is_valid:
        raise ValueError("a variable is malformed")
    for _, nested_start, nested_stop in nested:
        _check_matrix(content, nested_start, nested_stop, order)
