"""Regroup the cells of a rail, from the tiles that they came in to stretches of whole sections."""

from dataclasses import fields, replace
from typing import Any, Generic, TypeVar

import numpy as np

from railsift.core.arrays import Floats

Cells = TypeVar("Cells", bound=Any)
"""A dataclass with `first_cell`, whose other fields have a row for each cell: each is an array,
or a dictionary of arrays."""


class CellQueue(Generic[Cells]):
    """Holds the records of consecutive tiles, only until their cells have been taken."""

    def __init__(self) -> None:
        self._records: list[Cells] = []

    def add(self, record: Cells) -> None:
        self._records.append(record)

    def take(self, first: int, stop: int) -> Cells:
        """One record of these cells, with NaN beyond the run. Earlier cells are dropped."""
        records = self._records
        offsets = [record.first_cell - first for record in records]
        joined = {
            field.name: _join([getattr(own, field.name) for own in records], offsets, stop - first)
            for field in fields(records[0])
            if field.name != "first_cell"
        }
        still_needed = [n for n, own in enumerate(records) if own.first_cell < stop]
        self._records = records[max(still_needed, default=0) :]
        taken: Cells = replace(records[0], first_cell=first, **joined)
        return taken


def _join(parts: list[Any], offsets: list[int], count: int) -> Floats | dict[str, Any]:
    if isinstance(parts[0], dict):
        return {name: _join([part[name] for part in parts], offsets, count) for name in parts[0]}
    joined = np.full((count, *parts[0].shape[1:]), np.nan, np.float32)
    for part, offset in zip(parts, offsets, strict=True):
        rows = part[max(-offset, 0) : max(count - offset, 0)]
        joined[max(offset, 0) :][: len(rows)] = rows
    return joined
