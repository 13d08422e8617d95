"""The force on each wheel, cell by cell along the track, for finding sustained loads."""

from dataclasses import dataclass

import numpy as np

from railsift.core.arrays import Floats
from railsift.core.distance_signal import DistanceSignal
from railsift.dsp.peaks import summarise_spans

CELL_M = 0.4
AHEAD_M = 38.4
"""The cells run this far ahead of the core, so only a point near an excursion waits for more."""


@dataclass(frozen=True)
class LoadCells:
    """Consecutive cells of one rail. Cell `n` starts at `n * CELL_M`."""

    first: int
    force_kn: Floats
    """The mean, the lowest and the highest force, by wheel and cell; NaN where it is masked."""
    speed_mps: Floats


def measure_loads(track: DistanceSignal, wheels: list[int], core: slice) -> LoadCells:
    """The whole cells from the start of the `core` to `AHEAD_M` beyond it."""
    size = track.samples(CELL_M)
    first = -(-(track.start + core.start) // size)
    stop = (track.start + core.stop + track.samples(AHEAD_M)) // size
    part = track.between(first * size, stop * size)
    starts = np.arange(0, len(part), size)
    cells = [summarise_spans(part.values[w], part.valid[w], starts, size) for w in wheels]
    counts, force_kn = np.split(np.stack(cells, axis=1), [1])
    force_kn[0] /= size
    force_kn[:, counts[0] < size] = np.nan
    return LoadCells(first, force_kn, part.speed_mps[::size].copy())
