"""Validation of the arrays in a model file.

Kernels do not check their indices, so a damaged file must be refused before it reaches one.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Arrays = Mapping[str, NDArray[Any]]

LARGEST = 1e15
"""The bound on scaled features and stored numbers: their squares still add up in float32."""


def take(
    arrays: Arrays,
    name: str,
    dtype: DTypeLike,
    shape: tuple[int | None, ...],
    low: float = -LARGEST,
    high: float = LARGEST,
) -> NDArray[Any]:
    """Return a copy of the array `name`, or raise `ValueError` if its type, shape or range is
    wrong.

    In `shape`, None stands for any size but 0.
    """
    if name not in arrays:
        raise ValueError(f"array {name} is missing")
    array = arrays[name]
    if array.dtype != dtype:
        raise ValueError(f"array {name} has the wrong type")
    if (
        array.size == 0
        or array.ndim != len(shape)
        or any(wanted not in (None, size) for wanted, size in zip(shape, array.shape, strict=True))
    ):
        raise ValueError(f"array {name} has the wrong shape")
    if not (array.min() >= low and array.max() <= high):
        raise ValueError(f"array {name} has a value out of range")
    return np.array(array, order="C")
