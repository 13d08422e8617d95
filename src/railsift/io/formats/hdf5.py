"""HDF5, and MATLAB v7.3 which is built on it, through h5py."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from railsift.io.channels.time_arrays import pair_arrays
from railsift.io.formats.arrays import (
    MAX_CELLS,
    RATE_NAMES,
    START_NAMES,
    channel_slices,
    keep_rate_for_longest,
    parse_clock,
    parse_start,
)
from railsift.io.formats.exports.dewesoft import with_dewesoft_times
from railsift.io.source import BLOCK_ROWS, Block, Clock, Column, Source, make_labels_unique


def open_source(path: Path) -> Source:
    with path.open("rb") as stream:
        format = "MATLAB v7.3" if stream.read(6) == b"MATLAB" else "HDF5"
    datasets: dict[str, Any] = {}

    def collect(name: str, item: Any) -> None:
        if name.startswith("#") or not _is_own_data(item):  # MATLAB keeps cells in #refs#.
            return
        if h5py.check_ref_dtype(item.dtype) is h5py.Reference and item.size <= MAX_CELLS:
            # A MATLAB cell array, or one field of a struct array.
            for place, reference in enumerate(np.ravel(item[()])):
                if reference and _is_own_data(target := item.file[reference]):
                    datasets[f"{name}_{place + 1}"] = target
        else:
            datasets[name] = item

    with _open_hdf5(path) as file:
        file.visititems(collect)  # This follows no link that leaves the file.
        clocks = {
            name.rpartition("/")[0]: parse_clock(dataset[()])
            for name, dataset in datasets.items()
            if name.rpartition("/")[2].lower() in RATE_NAMES and dataset.size == 1
        }
        columns = [c for name, item in datasets.items() for c in _list_columns(name, item, clocks)]
        started = _start_time(file, datasets)
    unique = make_labels_unique(str(path), keep_rate_for_longest(columns))
    source = Source(str(path), format, unique, partial(_read_blocks, path), started=started)
    return with_dewesoft_times(pair_arrays(source))


def _start_time(file: Any, datasets: dict[str, Any]) -> datetime | None:
    """The start that an attribute or a scalar states, in the file or beside any dataset."""
    owners = [file, *(owner for item in datasets.values() for owner in (item.parent, item))]
    stated = [v for owner in owners for k, v in _read_attributes(owner).items() if k in START_NAMES]
    stated += [
        dataset[()]
        for name, dataset in datasets.items()
        if name.rpartition("/")[2].lower() in START_NAMES and dataset.size == 1
    ]
    return next(filter(None, map(parse_start, stated)), None)


def _open_hdf5(path: Path) -> Any:
    return h5py.File(path, "r", locking=False)


def _is_own_data(dataset: Any) -> bool:
    """Whether it is a dataset that holds neither MATLAB's text nor parts of other files."""
    if not isinstance(dataset, h5py.Dataset):
        return False
    if dataset.external or dataset.is_virtual or dataset.shape is None:
        return False
    attributes = _read_attributes(dataset)
    matlab_class = _to_text(attributes.get("matlab_class", "double"))
    numeric = matlab_class.startswith(("double", "single", "int", "uint", "cell"))
    return numeric and "matlab_empty" not in attributes


def _read_attributes(item: Any) -> dict[str, Any]:
    """The attributes that matter here, by lower-case name."""
    known = {*RATE_NAMES, "unit", "units", "columns", "scale_factor", "scale", "add_offset"}
    known |= {"offset", "_fillvalue", "matlab_class", "matlab_empty", *START_NAMES}
    return {name.lower(): item.attrs[name] for name in item.attrs if name.lower() in known}


def _to_text(value: Any) -> str:
    value = np.ravel(value)[0] if np.size(value) == 1 else ""
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _list_columns(name: str, dataset: Any, clocks: dict[str, Clock | None]) -> Iterator[Column]:
    folder, _, leaf = name.rpartition("/")
    attributes = _read_attributes(dataset)
    nearest = (attributes, _read_attributes(dataset.parent), _read_attributes(dataset.file))
    rates = [parse_clock(stated[key]) for stated in nearest for key in RATE_NAMES if key in stated]
    clock = next(iter(rates), clocks.get(folder, clocks.get("")))
    fields = dataset.dtype.names
    parts = [
        (field or leaf + suffix, field, index, samples)
        for suffix, index, samples in channel_slices(dataset.shape)
        for field in fields or [None]
        if (dataset.dtype[field] if field else dataset.dtype).kind in "fiu"
        and fields != ("real", "imag")
    ]

    def per_channel(*keys: str) -> list[str] | None:
        """An attribute that gives one text for each channel, or one for all."""
        texts = next((list(np.ravel(attributes[key])) for key in keys if key in attributes), [])
        texts = texts * len(parts) if len(texts) == 1 and keys != ("columns",) else texts
        return [_to_text(text) for text in texts] if len(texts) == len(parts) else None

    labels, units = per_channel("columns"), per_channel("unit", "units")
    for place, (label, field, index, samples) in enumerate(parts):
        # Slices cannot be hashed before Python 3.12.
        key = (dataset.name, field, tuple(None if isinstance(i, slice) else i for i in index))
        yield Column(
            labels[place] if labels else label, key, (units[place],) if units else (), samples,
            (samples, clock), name if fields else folder, clock,
        )  # fmt: skip


def _read_blocks(path: Path, columns: Sequence[Column]) -> Iterator[Block]:
    with _open_hdf5(path) as file:
        datasets = {column.key[0]: file[column.key[0]] for column in columns}
        attributes = {name: _read_attributes(dataset) for name, dataset in datasets.items()}
        for name, dataset in datasets.items():
            if not dataset.id.get_storage_size():
                raise ValueError(f"{name} was never written")
        for start in range(0, columns[0].samples or 0, BLOCK_ROWS):
            rows = slice(start, start + BLOCK_ROWS)
            slabs: dict[str, NDArray[Any]] = {}
            block = []
            for name, field, index in (column.key for column in columns):
                if name not in slabs:  # The channels of one matrix come from one read.
                    slabs[name] = datasets[name][
                        tuple(rows if i is None else np.s_[:] for i in index)
                    ]
                values = slabs[name][tuple(np.s_[:] if i is None else i for i in index)]
                block.append(_to_physical(values[field] if field else values, attributes[name]))
            yield block


def _to_physical(raw: NDArray[Any], attributes: dict[str, Any]) -> NDArray[Any]:
    """Apply the scale, offset and fill value of the netCDF conventions."""
    scale = attributes.get("scale_factor", attributes.get("scale"))
    offset = attributes.get("add_offset", attributes.get("offset"))
    values = raw
    with np.errstate(all="ignore"):
        if scale is not None:
            values = values * np.asarray(scale, dtype=float).item()
        if offset is not None:
            values = values + np.float64(np.asarray(offset, dtype=float).item())
        if "_fillvalue" in attributes:
            values = np.where(raw == attributes["_fillvalue"], np.nan, values)
    return values
