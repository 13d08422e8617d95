"""Resample checked samples from the time axis onto the run's even distance grid."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from railsift.core.arrays import Floats, Ints
from railsift.core.distance_signal import DistanceSignal, Flag
from railsift.core.kernels import kernel
from railsift.dsp.resample import HALF_WIDTH, RESPONSE, resample
from railsift.preprocess.position.odometry import MAX_SPACING_M
from railsift.preprocess.sensors.inspector import Samples

_LARGEST_BLOCK = 2**18
"""In grid samples. A long jump in position is filled in pieces of this size."""


def to_grid(stream: Iterable[Samples], step_m: float) -> Iterator[DistanceSignal]:
    """Yield consecutive blocks that cover the run once, from its first position to its furthest.

    A grid point is emitted once every sample within the filter's reach has arrived. The samples
    that later points still need stay pending, so the packet size changes nothing.
    """
    widest_steps = MAX_SPACING_M / step_m
    pending: Samples | None = None
    carried = np.empty(0, np.uint8)
    point = 0
    for samples in stream:
        if pending is None:
            pending, carried = samples[:0], np.zeros(len(samples.values), np.uint8)
        furthest_m = pending.position_m[-1] if len(pending) else -np.inf
        kept = _select_advancing(samples.position_m, samples.flags, carried, furthest_m, step_m)
        if len(kept) == 0:
            continue
        if len(pending) == 0:
            point = math.ceil(samples.position_m[kept[0]] / step_m)
        pending += samples if len(kept) == len(samples) else samples[kept]
        for block in _fill_blocks(pending, point, step_m, widest_steps):
            point = block.stop
            yield block
        oldest_m = (point - HALF_WIDTH * widest_steps) * step_m
        pending = pending[max(int(np.searchsorted(pending.position_m, oldest_m)) - 2, 0) :]
    if pending is not None and len(pending):
        # One masked sample beyond reach settles the points that were waiting for more.
        last = pending[-1:]
        beyond = last.position_m + (HALF_WIDTH * widest_steps + 2) * step_m
        edge = replace(last, position_m=beyond, flags=np.full_like(last.flags, Flag.EDGE))
        stop = math.floor(last.position_m[0] / step_m) + 1
        for block in _fill_blocks(pending + edge, point, step_m, widest_steps):
            if block.start < stop:
                yield block.between(block.start, min(block.stop, stop))


def _fill_blocks(
    pending: Samples, point: int, step_m: float, widest_steps: float
) -> Iterator[DistanceSignal]:
    """Yield the grid from `point` on, as far as the pending samples settle it."""
    positions = pending.position_m / step_m
    values, flags = np.ascontiguousarray(pending.values), np.ascontiguousarray(pending.flags)
    while (room := min(math.floor(positions[-1]) - point, _LARGEST_BLOCK)) > 0:
        shape = (len(values), room)
        speed, spacing = np.empty((2, room), np.float32)
        grid = np.empty(shape, np.float32), np.empty(shape, np.uint8), speed, spacing
        lateral_kn = None
        if len(pending.lateral_kn):  # The filter passes a missing lateral sample on as NaN.
            lateral_kn = np.empty(shape, np.float32)
            lateral = positions, np.ascontiguousarray(pending.lateral_kn), flags, pending.speed_mps
            resample(lateral, (lateral_kn, *grid[1:]), point, widest_steps, RESPONSE)
        filled = resample(
            (positions, values, flags, pending.speed_mps), grid, point, widest_steps, RESPONSE
        )
        spacing[:filled] *= step_m
        if filled:
            yield DistanceSignal(point, step_m, *grid, lateral_kn).between(point, point + filled)
        if filled < room:
            return
        point += filled


@kernel
def _select_advancing(
    position_m: Floats, flags: Ints, carried: Ints, furthest_m: float, step_m: float
) -> Ints:
    """Select the samples that reach new track. Each inherits the flags of those dropped before it.

    A crawling train's samples are thinned, so that a long halt costs no memory.
    """
    kept = np.empty(len(position_m), np.int64)
    count, carrying = 0, True
    for i in range(len(position_m)):
        slow = flags[0, i] >= Flag.LOW_SPEED.value
        if position_m[i] > furthest_m + (step_m / 2 if slow else 0.0):
            furthest_m, kept[count] = position_m[i], i
            count += 1
            if carrying:
                for channel in range(len(carried)):
                    # A halt that ends in lost position was no halt, or not for all of the gap.
                    if flags[channel, i] != Flag.NO_POSITION.value:
                        flags[channel, i] = max(flags[channel, i], carried[channel])
                    carried[channel] = 0
                carrying = False
        else:
            for channel in range(len(carried)):
                carried[channel] = max(flags[channel, i], carried[channel])
            carrying = True
    return kept[:count]
