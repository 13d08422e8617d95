"""Blocks of profile become tiles: a core to report on, with the halos that its scan needs."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from railsift.core.distance_signal import DistanceSignal, Flag


@dataclass(frozen=True)
class Tile:
    """The core is the grid samples `start` to `stop`. Cores cover a run once, in order."""

    signal: DistanceSignal
    start: int
    stop: int
    after_halt: bool
    """Whether it opens a later segment, where trailing wheels meet track behind its core."""

    @property
    def core(self) -> slice:
        return slice(self.start - self.signal.start, self.stop - self.signal.start)


def tiles(
    blocks: Iterable[DistanceSignal],
    *,
    core: int,
    behind: int,
    ahead: int,
    seams: tuple[int, int] | None = None,
) -> Iterator[Tile]:
    """Cut tiles, all lengths in samples. No halo reaches across the place where the train slows
    to a halt, so the track before it can be reported without waiting for the restart.

    With `seams`, a place and a stride, a tile does not wait for a whole `core`: it ends at the
    last such place that the blocks so far allow.
    """
    held: list[DistanceSignal] = []
    start, after_halt = 0, False
    for block, ends_segment in _segments(blocks):
        if not held:
            start = block.start
        held.append(block)
        seam, stride = seams or (start, core)
        ready = block.stop
        if not ends_segment:
            ready -= ahead + (ready - ahead - seam) % stride
        if ready > start:
            whole = _join(held)
            while start < ready:
                stop = start + max(core, stride)
                stop = min(stop - (stop - seam) % stride, ready)
                yield Tile(whole.between(start - behind, stop + ahead), start, stop, after_halt)
                start, after_halt = stop, False
            held = [whole.between(max(start - behind, whole.start), whole.stop)]
        if ends_segment:
            held, after_halt = [], True


def _segments(blocks: Iterable[DistanceSignal]) -> Iterator[tuple[DistanceSignal, bool]]:
    """The blocks, split where the train turns slow, each with whether it ends a segment."""
    was_slow, block = True, None
    for block in blocks:
        slow = (block.flags[0] >= Flag.LOW_SPEED.value) & (block.flags[0] != Flag.EDGE.value)
        start = block.start
        for cut in block.start + np.flatnonzero(slow & ~np.append(was_slow, slow[:-1])):
            yield block.between(start, int(cut)), True
            start = int(cut)
        yield block.between(start, block.stop), False
        was_slow = slow[-1]
    if block is not None:
        yield block.between(block.stop, block.stop), True


def _join(blocks: list[DistanceSignal]) -> DistanceSignal:
    return DistanceSignal(
        blocks[0].start,
        blocks[0].step_m,
        np.concatenate([block.values for block in blocks], axis=1),
        np.concatenate([block.flags for block in blocks], axis=1),
        np.concatenate([block.speed_mps for block in blocks]),
        np.concatenate([block.spacing_m for block in blocks]),
    )
