"""What UFF and imc files share: each channel is a series with an abscissa of its own."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from railsift.core.arrays import Floats
from railsift.core.units import parse_unit
from railsift.io.source import BLOCK_ROWS, Block, Clock, Column, Source, make_labels_unique


@dataclass(frozen=True)
class Series:
    """A channel as the file describes it. Its abscissa is `x`, and its values are `y`."""

    name: str
    unit: str
    samples: int
    x_unit: str
    x_start: float
    x_step: float | None
    """None where the file stores the `x` of each sample."""
    read: Callable[[str], Iterator[Floats]]
    """Reads "x" or "y" from the start, in blocks of `BLOCK_ROWS`."""
    origin_s: float = 0.0
    """The Unix time from which `x` counts, if the file gives one."""


def series_source(name: str, format: str, series: Sequence[Series], others: int) -> Source:
    """A source of the series that run over time or distance.

    `others` counts what the file holds besides `series`, such as spectra.
    """
    columns: list[Column] = []
    masters: dict[Any, Column] = {}
    for index, one in enumerate(series):
        x_unit = parse_unit(one.x_unit)
        if x_unit is None or x_unit.dimension not in ("time", "distance") or one.samples < 2:
            others += 1
            continue
        if one.x_step is not None and not 0 < one.x_step < np.inf:
            raise ValueError(f"{one.name} has a step of {one.x_step}")
        clock = None
        if x_unit.dimension == "time" and one.x_step:
            clock = Clock(one.x_step * x_unit.factor, one.origin_s + one.x_start * x_unit.factor)
        # Channels share their rows if they are equally long and their abscissas begin alike.
        head = next(_read_abscissa(one))[:64].tobytes()
        group = (one.samples, clock or (one.x_unit, head))
        columns.append(Column(one.name, (index, "y"), (one.unit,), one.samples, group, clock=clock))
        if clock is None and group not in masters:
            masters[group] = Column(
                x_unit.dimension, (index, "x"), (one.x_unit,), one.samples, group, one.name,
                axis="time" if x_unit.dimension == "time" else "distance",
            )  # fmt: skip

    def blocks(wanted: Sequence[Column]) -> Iterator[Block]:
        streams = [
            series[index].read("y") if part == "y" else _read_abscissa(series[index])
            for index, part in (column.key for column in wanted)
        ]
        return map(list, zip(*streams, strict=True))

    note = f"{name}: {others} of its records left out, being no signals over time or distance."
    unique = make_labels_unique(name, [*masters.values(), *columns])
    return Source(name, format, unique, blocks, (note,) if others else ())


def _read_abscissa(series: Series) -> Iterator[Floats]:
    """In the file's unit. Times are counted from 1970 where the file gives their origin."""
    unit = parse_unit(series.x_unit)
    origin = series.origin_s / unit.factor if unit and unit.dimension == "time" else 0.0
    if series.x_step is None:
        yield from (origin + block.astype(float) for block in series.read("x"))
        return
    for start in range(0, series.samples, BLOCK_ROWS):
        rows = np.arange(start, min(start + BLOCK_ROWS, series.samples))
        yield origin + series.x_start + series.x_step * rows
