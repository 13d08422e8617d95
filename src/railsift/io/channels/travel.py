"""How the distance channel moves at the head of a run, judged by its ordinary steps.

A counter that wraps or is reset, a break in the chainage and a stray sample are all jumps. They
say nothing about the channel's direction or unit, so they are left out here.
"""

import numpy as np

from railsift.core.arrays import Floats
from railsift.core.recording import Packet
from railsift.io.channels.rates import change_rows

FAR_ENOUGH_M = 200.0
"""The movement that settles the direction: more than a train sets back before it departs."""

# Only so many changes of the distance are kept from a packet, which bounds the memory.
_CHECKPOINTS_PER_PACKET = 32
# With fewer spans, the two jumps of one stray sample could pass for ordinary steps.
_FEWEST_SPANS = 10
# Within a packet, the step at the highest speed is never this many times the usual one.
_JUMP_STEPS = 20.0


def steps_without_jumps(distance_m: Floats) -> Floats:
    """The differences of consecutive values, with each jump set to zero."""
    steps = np.diff(distance_m.clip(-1e15, 1e15))
    sizes = np.abs(steps)
    if not sizes.any():
        return steps
    usual = np.percentile(sizes[sizes > 0], 80, method="lower")
    # A jump is one large step, or two if it jumps back. Comparing with the steps two places away
    # spares a train that departs, whose steps all grow together.
    padded = np.pad(sizes, 2)
    neighbours = np.minimum(padded[:-4], padded[4:])
    return np.where(sizes > _JUMP_STEPS * np.maximum(usual, neighbours), 0.0, steps)


class Travel:
    """The start of the run, cut into spans between changes of the distance."""

    def __init__(self) -> None:
        self.samples = 0
        self.speed_sum = 0.0
        # Each checkpoint is a column: its row, the distance without jumps, and the running sum
        # and count of the speeds. A span lies between two checkpoints.
        self._checkpoints = np.empty((4, 0))
        self._speeds = 0
        self._latest_m = np.nan
        self._travelled_m = 0.0

    def add(self, packet: Packet) -> None:
        if packet.distance_m is not None:
            speed = np.full(len(packet), np.nan) if packet.speed_mps is None else packet.speed_mps
            sums = self.speed_sum + np.nancumsum(np.abs(speed).clip(max=1e6))
            counts = self._speeds + np.cumsum(np.isfinite(speed))
            self.speed_sum, self._speeds = float(sums[-1]), int(counts[-1])
            distance_m = np.concatenate([[self._latest_m], packet.distance_m])
            changed = change_rows(distance_m)
            if len(changed):
                steps = steps_without_jumps(distance_m[changed])
                travelled_m = self._travelled_m + np.concatenate([[0.0], np.cumsum(steps)])
                self._latest_m, self._travelled_m = distance_m[changed[-1]], travelled_m[-1]
                # The run's first value is no change, but a short run has nothing better.
                first = int(len(changed) > 2 or changed[0] == 0)
                kept = slice(first, None, len(changed) // _CHECKPOINTS_PER_PACKET + 1)
                rows = changed[kept] - 1
                checkpoints = [self.samples + rows, travelled_m[kept], sums[rows], counts[rows]]
                self._checkpoints = np.hstack([self._checkpoints, checkpoints])
        self.samples += len(packet)

    def spans(self) -> tuple[Floats, Floats]:
        """The metres a sample and the mean recorded speed of each span that moves."""
        rows, moves, sums, counts = np.diff(self._checkpoints)
        with np.errstate(invalid="ignore"):
            return (np.abs(moves) / rows)[moves != 0], (sums / counts)[moves != 0]

    def direction(self) -> int:
        """The sign of the first long movement, or else of the net movement; 0 if there is none."""
        path_m = self._path_m()
        far_m = path_m[np.abs(path_m) >= FAR_ENOUGH_M]
        return int(np.sign(far_m[0] if len(far_m) else path_m[-1:].sum()))

    def is_far(self, rate_hz: float | None) -> bool:
        """Whether the train has gone far enough to settle the direction and check the unit.

        Integrated speed counts too, since kilometres that are read as metres never seem far.
        """
        path_m = self._path_m()
        by_speed_m = self.speed_sum / rate_hz if rate_hz else 0.0
        return len(path_m) >= _FEWEST_SPANS and bool(
            np.abs(path_m).max() >= FAR_ENOUGH_M or by_speed_m >= 10 * FAR_ENOUGH_M
        )

    def _path_m(self) -> Floats:
        """The net movement after each span that moves.

        Spans are clipped to twice the usual one, because a packet may be too short for
        `steps_without_jumps` to have seen a jump in it.
        """
        moves: Floats = np.diff(self._checkpoints[1])
        moves = moves[moves != 0]
        if not len(moves):
            return np.empty(0)
        largest = 2 * np.percentile(np.abs(moves), 80, method="lower")
        return np.cumsum(moves.clip(-largest, largest))
