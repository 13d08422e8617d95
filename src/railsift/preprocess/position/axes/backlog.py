"""A first-in, first-out store for the samples that a check holds back."""

import numpy as np

from railsift.core.arrays import Floats


class Backlog:
    """Arrays whose last axis counts samples.

    A steady speed can be held back for minutes. The store keeps spare room, so that those samples
    are not copied again with every packet. It never writes over samples that it has handed out.
    """

    def __init__(self) -> None:
        self._room: Floats = np.empty(0)
        self._start = self._stop = 0

    def __len__(self) -> int:
        return self._stop - self._start

    @property
    def held(self) -> Floats:
        """The waiting samples, which may be changed in place."""
        return self._room[..., self._start : self._stop]

    def put(self, samples: Floats) -> None:
        """Add samples, which now belong to the store."""
        waiting, count = len(self), samples.shape[-1]
        if not waiting:
            self._room, self._start, self._stop = samples, 0, count
            return
        if self._stop + count > self._room.shape[-1]:
            room = np.empty((*samples.shape[:-1], 3 * waiting + count), samples.dtype)
            room[..., :waiting] = self.held
            self._room, self._start, self._stop = room, 0, waiting
        self._room[..., self._stop : self._stop + count] = samples
        self._stop += count

    def take(self, count: int) -> Floats:
        taken = self.held[..., :count]
        self._start += taken.shape[-1]
        return taken
