"""Each channel's range and a small plot of it, in the file's own units."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from railsift.core.arrays import Floats
from railsift.io.source import Column, Source
from railsift.pipeline.outlines import Outline

_COLUMNS = 60
_MOST_VALUES = 100_000_000
"""About a second of reading, which covers 100 km of four wheels at 2 kHz. The rest is not shown."""


@dataclass(frozen=True)
class Preview:
    """NaN marks a range, or a column of the plot, that has no valid sample."""

    lowest: float
    highest: float
    low: Floats
    high: Floats
    """Each column's extremes, from 0 at `lowest` to 1 at `highest`."""
    is_whole: bool
    """False if the file is so long that only its start was read."""


def preview_columns(source: Source, columns: Sequence[Column]) -> dict[Column, Preview]:
    groups = defaultdict(list)
    for column in columns:
        groups[column.group].append(column)
    previews: dict[Column, Preview] = {}
    for group in groups.values():
        previews |= _preview_group(source, group, _MOST_VALUES // len(columns))
    return previews


def _preview_group(source: Source, group: list[Column], most_rows: int) -> dict[Column, Preview]:
    # Cells are far finer than the plot's columns, so an estimated length does no harm.
    cell = max(min(group[0].samples or most_rows, most_rows) // (20 * _COLUMNS), 1)
    cells: list[list[Outline]] = [[] for _ in group]
    rows, is_whole = 0, True
    for block in source.read(group):
        if rows >= most_rows:
            is_whole = False
            break
        rows += len(block[0])
        for own, values in zip(cells, block, strict=True):
            finite = np.where(np.isfinite(values), values, np.nan)
            own.append(Outline(0, 1, finite, finite).coarser(cell))
    return {column: _summarise(own, is_whole) for column, own in zip(group, cells, strict=True)}


def _summarise(cells: list[Outline], is_whole: bool) -> Preview:
    lows = np.concatenate([[], *(part.low for part in cells)])
    highs = np.concatenate([[], *(part.high for part in cells if part.high is not None)])
    plot = Outline(0, 1, lows, highs).coarser(max(-(-len(lows) // _COLUMNS), 1))
    assert plot.high is not None
    lowest, highest = np.fmin.reduce(lows, initial=np.nan), np.fmax.reduce(highs, initial=np.nan)
    if not highest > lowest:
        return Preview(lowest, highest, plot.low * 0 + 0.5, plot.high * 0 + 0.5, is_whole)
    low, high = ((ends - lowest) / (highest - lowest) for ends in (plot.low, plot.high))
    return Preview(lowest, highest, low, high, is_whole)
