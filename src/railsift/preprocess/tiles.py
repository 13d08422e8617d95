"""Cut a run into overlapping tiles: a core to report on, and the halos that its scan needs."""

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
    """Whether it is the first after a halt. Trailing wheels then start behind its core."""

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
    """Cut tiles with cores of `core` samples, and halos of `behind` and `ahead` samples.

    The place where the train slows to a halt ends a segment. No halo reaches across it, so the
    track before it can be reported without waiting for the restart.

    A live feed passes `seams`, a grid index and a stride. A core may then end at any whole number
    of strides from that index, so a tile need not wait until a whole `core` has arrived.
    """
    pending: list[DistanceSignal] = []
    start, after_halt = 0, False
    for block, ends_segment in _split_at_halts(blocks):
        if not pending:
            start = block.start
        pending.append(block)
        seam, stride = seams or (start, core)
        ready = block.stop
        if not ends_segment:
            ready -= ahead + (ready - ahead - seam) % stride
        if ready > start:
            joined = _join(pending)
            while start < ready:
                stop = start + max(core, stride)
                stop = min(stop - (stop - seam) % stride, ready)
                yield Tile(joined.between(start - behind, stop + ahead), start, stop, after_halt)
                start, after_halt = stop, False
            pending = [joined.between(max(start - behind, joined.start), joined.stop)]
        if ends_segment:
            pending, after_halt = [], True


def _split_at_halts(blocks: Iterable[DistanceSignal]) -> Iterator[tuple[DistanceSignal, bool]]:
    """Split the blocks where the train turns slow, and say of each whether it ends a segment."""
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
    laterals = [block.lateral_kn for block in blocks if block.lateral_kn is not None]
    return DistanceSignal(
        blocks[0].start,
        blocks[0].step_m,
        np.concatenate([block.values for block in blocks], axis=1),
        np.concatenate([block.flags for block in blocks], axis=1),
        np.concatenate([block.speed_mps for block in blocks]),
        np.concatenate([block.spacing_m for block in blocks]),
        np.concatenate(laterals, axis=1) if laterals else None,
    )
