"""What the wheels of one rail, taken together, show of impacts that come once a turn."""

from collections.abc import Sequence

import numpy as np

from railsift.core.arrays import Floats, Mask
from railsift.preprocess.periodic.averaging import Turns
from railsift.preprocess.periodic.periods import BLOCK_M
from railsift.preprocess.tiles import Tile

_OFFSET_SLACK_M = 0.1
_LEAST_CORRELATION = 0.7


def core_blocks(tile: Tile) -> tuple[range, slice]:
    """The blocks that start in the core: their numbers on the run, and their rows in `Turns`."""
    block = tile.signal.samples(BLOCK_M)
    first, stop = -(-tile.start // block), -(-tile.stop // block)
    origin = tile.signal.start // block
    return range(first, stop), slice(first - origin, stop - origin)


def measure_periodic_impacts(
    turns: Sequence[Turns], subtracted: Sequence[Floats], tile: Tile
) -> Floats:
    """A row for each of `core_blocks` the tile, from the `turns` of one rail's wheels.

    The columns are the impact's peak, its spacing, its steepness, whether two wheels felt it at the
    same places, and the speed. A defect strikes every wheel of its rail, so the least of the wheels
    counts. The peak is zero where no impact came, and NaN where every wheel was masked.
    `subtracted` holds each wheel's impacts, moved to where the wheel was on the track.
    """
    (blocks, rows), gridded = core_blocks(tile), tile.signal
    by_wheel = [
        [np.nan_to_num(own.flat[rows]), own.circumference_m[rows], own.steepness[rows]]
        for own in turns
    ]
    columns = np.where(_able(turns, rows)[:, None], by_wheel, np.nan)
    peak, spacing_m, steepness = np.fmin.reduce(columns)
    size, together = gridded.samples(BLOCK_M), np.zeros(len(blocks))
    starts = np.array(blocks, int) * size - gridded.start
    for row in np.flatnonzero(peak > 0):
        # The block itself reaches past the core, where the subtraction is not yet settled.
        before = [own[starts[row] - size : starts[row]] for own in subtracted]
        together[row] = _coincide(before, gridded.samples(_OFFSET_SLACK_M))
    return np.column_stack([peak, spacing_m, steepness, together, gridded.speed_mps[starts]])


def may_be_the_rail(turns: Sequence[Turns], impacts: Floats, tile: Tile) -> Mask:
    """For the same blocks, whether no second wheel shows that a wheel's impacts are its own."""
    alone = _able(turns, core_blocks(tile)[1]).sum(axis=0) < 2
    return np.asarray(alone | (impacts[:, 3] > 0))


def _able(turns: Sequence[Turns], rows: slice) -> Mask:
    return ~np.isnan([own.power[rows, 0] for own in turns])


def _coincide(signals: Sequence[Floats], slack: int) -> bool:
    """Whether the slopes of all the wheels with impacts correlate, within `slack` samples."""
    slopes = [np.diff(signal) for signal in signals if signal.any()]
    return len(slopes) > 1 and all(
        np.correlate(slopes[0], other[slack:-slack]).max()
        > _LEAST_CORRELATION * np.linalg.norm(slopes[0]) * np.linalg.norm(other)
        for other in slopes[1:]
    )
