"""Checked samples in time become blocks of profile on the run's distance grid."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from railsift.core.arrays import Floats, Ints
from railsift.core.distance_signal import DistanceSignal, Flag
from railsift.core.kernels import kernel
from railsift.dsp.resample import HALF_WIDTH, RESPONSE, resample
from railsift.preprocess.position.odometry import MAX_SPACING_M
from railsift.preprocess.sensors.inspector import Samples

_LARGEST_BLOCK = 2**18


def to_grid(stream: Iterable[Samples], step_m: float) -> Iterator[DistanceSignal]:
    """Consecutive blocks that cover the run once, from its first position to its furthest."""
    widest = MAX_SPACING_M / step_m
    held: Samples | None = None
    carried = np.empty(0, np.uint8)
    point = 0
    for samples in stream:
        if held is None:
            held, carried = samples[:0], np.zeros(len(samples.values), np.uint8)
        furthest_m = held.position_m[-1] if len(held) else -np.inf
        kept = _advancing(samples.position_m, samples.flags, carried, furthest_m, step_m)
        if len(kept) == 0:
            continue
        if len(held) == 0:
            point = math.ceil(samples.position_m[kept[0]] / step_m)
        held += samples if len(kept) == len(samples) else samples[kept]
        for block in _blocks(held, point, step_m, widest):
            point = block.stop
            yield block
        oldest_m = (point - HALF_WIDTH * widest) * step_m
        held = held[max(int(np.searchsorted(held.position_m, oldest_m)) - 2, 0) :]
    if held is not None and len(held):
        # One masked sample beyond reach settles the points that were waiting for more.
        last = held[-1:]
        beyond = last.position_m + (HALF_WIDTH * widest + 2) * step_m
        edge = Samples(beyond, last.values, np.full_like(last.flags, Flag.EDGE), last.speed_mps)
        stop = math.floor(last.position_m[0] / step_m) + 1
        for block in _blocks(held + edge, point, step_m, widest):
            if block.start < stop:
                yield block.between(block.start, min(block.stop, stop))


def _blocks(held: Samples, point: int, step_m: float, widest: float) -> Iterator[DistanceSignal]:
    positions = held.position_m / step_m
    values, flags = np.ascontiguousarray(held.values), np.ascontiguousarray(held.flags)
    while (room := min(math.floor(positions[-1]) - point, _LARGEST_BLOCK)) > 0:
        shape = (len(values), room)
        speed, spacing = np.empty((2, room), np.float32)
        grid = np.empty(shape, np.float32), np.empty(shape, np.uint8), speed, spacing
        filled = resample((positions, values, flags, held.speed_mps), grid, point, widest, RESPONSE)
        spacing[:filled] *= step_m
        if filled:
            yield DistanceSignal(point, step_m, *grid).between(point, point + filled)
        if filled < room:
            return
        point += filled


@kernel
def _advancing(
    position_m: Floats, flags: Ints, carried: Ints, furthest_m: float, step_m: float
) -> Ints:
    """The samples that reach new track. Each takes on the flags of those dropped before it.

    A crawling train's samples are thinned, so that a long halt costs no memory.
    """
    kept = np.empty(len(position_m), np.int64)
    count, carrying = 0, carried.max() > 0
    for i in range(len(position_m)):
        slow = flags[0, i] >= Flag.LOW_SPEED.value
        if position_m[i] > furthest_m + (step_m / 2 if slow else 0.0):
            furthest_m, kept[count] = position_m[i], i
            count += 1
            if carrying:
                for channel in range(len(carried)):
                    flags[channel, i] = max(flags[channel, i], carried[channel])
                    carried[channel] = 0
                carrying = False
        else:
            for channel in range(len(carried)):
                carried[channel] = max(flags[channel, i], carried[channel])
            carrying = True
    return kept[:count]
