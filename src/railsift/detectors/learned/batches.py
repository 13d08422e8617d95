"""Rows cut into batches, for the parts of fitting that use every core."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from railsift.core.arrays import Floats
from railsift.core.kernels import map_on_cores

Outcome = TypeVar("Outcome")

_BATCH_ROWS = 8192


def map_batches(work: Callable[[Floats], Outcome], rows: Floats) -> Iterator[Outcome]:
    """Apply `work` to consecutive batches of `rows` on every core, and yield outcomes in order."""
    starts = range(0, len(rows), _BATCH_ROWS)
    return map_on_cores(work, (rows[start : start + _BATCH_ROWS] for start in starts))
