"""A DataFrame, or NumPy arrays by name."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from railsift.core.errors import RailsiftError
from railsift.core.recording import Channel
from railsift.io.channels.labels import tag
from railsift.io.formats.arrays import (
    array_source,
    parse_start,
)
from railsift.io.source import Source


def open_memory(data: Any) -> Source:
    if isinstance(data, Mapping):
        name, items = "the arrays", list(data.items())
    elif isinstance(data, np.ndarray) and data.dtype.names:
        name, items = "the array", [(field, data[field]) for field in data.dtype.names]
    elif hasattr(data, "columns") and hasattr(data, "index"):
        name, items = "the DataFrame", list(data.items())
        if data.index.name is not None or data.index.dtype.kind in "Mm":
            items.append((data.index.name or "time", data.index))
    else:
        raise RailsiftError(
            f"Cannot read this {type(data).__name__}; give a path, a list of paths, a DataFrame, "
            "or a dict of arrays by name."
        )
    source = array_source(
        name, "arrays", [("", str(key), _to_numeric_array(key, item)) for key, item in items]
    )
    if not source.columns:
        raise RailsiftError(f"There are no samples in {name}; give columns of numbers.")
    return _with_attributes(source, getattr(data, "attrs", {}).get("railsift", {}))


def _with_attributes(source: Source, attributes: Mapping[str, Any]) -> Source:
    """Take back the wheels' places and the start, which `Recording.to_pandas` keeps in `attrs`."""
    tags = {label: tag(Channel(**wheel)) for label, wheel in attributes.get("channels", {}).items()}
    columns = tuple(
        replace(column, comment=tags.get(column.label, "")) for column in source.columns
    )
    return replace(
        source,
        columns=columns,
        started=source.started or parse_start(attributes.get("started", "")),
    )


def _to_numeric_array(key: object, item: Any) -> NDArray[Any]:
    """Plain numbers or dates from an array, a list, a masked array or any kind of Series."""
    if np.ma.isMaskedArray(item):
        return np.asarray(np.ma.filled(item.astype(float), np.nan))
    if getattr(getattr(item, "dtype", None), "tz", None):
        return np.asarray(item.to_numpy(dtype="datetime64[ns]"))
    try:
        array = np.asarray(item)
    except ValueError:
        raise RailsiftError(
            f"The rows of {key} differ in length; give each channel as one list of numbers."
        ) from None
    if array.dtype.kind in "OUT" and array.ndim == 1:
        import pandas as pd

        numbers = pd.to_numeric(pd.Series(array), errors="coerce")
        return numbers.to_numpy(dtype=float, na_value=np.nan)
    return array
