"""What every format gives: named columns in the file's own units, read in blocks."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from railsift.core.errors import RailsiftError
from railsift.io.limits import MAX_COLUMNS

BLOCK_ROWS = 2**17
"""The rows that are read at a time. A column of float64 then takes 1 MB."""

Axis = Literal["time", "speed", "distance"]
AXES: tuple[Axis, ...] = get_args(Axis)
Block = list[NDArray[Any]]
"""The same rows of several columns: real numbers of any type, NaN where there is none."""


@dataclass(frozen=True)
class Clock:
    """Even sampling that a file states instead of storing each time, or that its times follow."""

    period_s: float
    start_s: float = 0.0
    uncertainty: float = 0.0
    """The relative error that the period may have."""

    @property
    def rate_hz(self) -> float:
        """The rate to six figures, beyond which a measured one is noise."""
        return float(f"{1 / self.period_s:.6g}")


@dataclass(frozen=True)
class Column:
    """One channel as the file describes it, before it has a role or a settled unit."""

    label: str
    """As the file has it, perhaps with a unit in it."""
    key: Any
    """Whatever the format needs to find the column again."""
    units: tuple[str, ...] = ()
    """Every unit that the file states outside the label."""
    samples: int | None = None
    group: Any = 0
    """Columns of one group share their rows."""
    folder: str = ""
    """Where the file keeps it, to tell equal labels apart."""
    clock: Clock | None = None
    axis: Axis | None = None
    """Set when the format or the data type says that this is its group's time or distance."""
    time_of_day: bool = False
    """Whether its seconds start again at midnight."""
    comment: str = ""
    is_fraction: bool = False
    """Whether its values are fractions of a full scale that the file does not state."""
    file: str = ""
    """The other file of the journey that holds it; empty for the run's own."""


@dataclass(frozen=True)
class Source:
    """An opened file or set of arrays: its columns, and a way to read them."""

    name: str
    format: str
    columns: tuple[Column, ...]
    blocks: Callable[[Sequence[Column]], Iterator[Block]]
    """Reads some columns of one group from the start, about `BLOCK_ROWS` rows at a time."""
    notes: tuple[str, ...] = ()
    estimated: bool = False
    """Whether the numbers of samples are estimates."""
    started: datetime | None = None
    """When the first sample was taken, by the file's header or its first time stamp."""
    time_zero: datetime | None = None
    """The moment from which the file's time masters count, in a format that defines one."""
    has_time_arrays: bool = False
    """Whether it is a set of arrays, among which those of each length may have their own time."""
    grows: bool = False
    """Whether it is a live feed, which cannot be read to its end beforehand."""

    def read(self, columns: Sequence[Column]) -> Iterator[Block]:
        """`blocks`, without empty ones and with every failure explained."""
        with explained(self.name, self.format):
            yield from (block for block in self.blocks(columns) if len(block[0]))


def make_labels_unique(name: str, columns: Iterable[Column]) -> tuple[Column, ...]:
    """The columns of the file `name`, with equal labels told apart by folder or by number."""
    unique = list(columns)
    if len(unique) > MAX_COLUMNS:
        raise RailsiftError(
            f"{name} has {len(unique):,} channels and the limit is {MAX_COLUMNS:,}; "
            "export only those of the run."
        )
    labels = Counter(column.label for column in unique)
    places = Counter((column.folder, column.label) for column in unique)
    seen: Counter[str] = Counter()
    for index, column in enumerate(unique):
        if labels[column.label] > 1:
            seen[column.label] += 1
            alone = column.folder and places[column.folder, column.label] == 1
            prefix = column.folder if alone else seen[column.label]
            unique[index] = replace(column, label=f"{prefix}/{column.label}")
    return tuple(unique)


def to_seconds(values: NDArray[Any]) -> NDArray[Any]:
    """NumPy's dates and durations as seconds; other arrays as they are."""
    if values.dtype.kind == "M":
        values = values - np.datetime64(0, "s")
    return values / np.timedelta64(1, "s") if values.dtype.kind == "m" else values


@contextmanager
def explained(name: str, format: str) -> Iterator[None]:
    """Turn whatever a library raises on a bad file into one sentence."""
    try:
        yield
    except (RailsiftError, ImportError, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError, NotADirectoryError) as error:
        raise RailsiftError(f"Cannot read {name}: {error.strerror}; check the path.") from error
    except BaseException as error:  # A panic in a Rust library is not an Exception.
        detail = " ".join(str(error).split())[:120].rstrip(".") or type(error).__name__
        detail = "".join(filter(str.isprintable, detail))
        raise RailsiftError(
            f"{name} is cut short, damaged or not {format} ({detail}); copy or export it again."
        ) from error
