"""Keep a run's resampled signal as it is scanned, so that showing it needs no second reading."""

import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import takewhile

import numpy as np
from numpy.typing import ArrayLike

from railsift.core.distance_signal import DistanceSignal
from railsift.core.errors import RailsiftError
from railsift.core.spool import Spool

_MOST_OF_FREE_DISK = 0.25


class KeptSignal:
    """A run's blocks in a temporary file. If they did not all fit, the run is read again."""

    def __init__(self, read_again: Callable[[], Iterable[DistanceSignal]]) -> None:
        self._read_again = read_again
        self._spool: Spool[DistanceSignal] | None = None
        self._spans: list[tuple[int, int]] = []

    def keeping(self, blocks: Iterable[DistanceSignal]) -> Iterator[DistanceSignal]:
        """Pass the blocks on. They are dropped if they would crowd the temporary folder."""
        spool: Spool[DistanceSignal] | None = Spool()
        for block in blocks:
            if spool is not None and not _try_append(block, spool):
                spool = None
            self._spans.append((block.start, block.stop))
            yield block
        self._spool = spool

    def blocks(self, starts: ArrayLike, length: int) -> Iterator[DistanceSignal]:
        """In order, the blocks that hold any of the `length` samples from any of `starts`."""
        firsts = np.asarray(starts)

        def is_wanted(start: int, stop: int) -> bool:
            return bool(((firsts < stop) & (firsts + length > start)).any())

        if self._spool is not None:
            return (self._spool[n] for n, span in enumerate(self._spans) if is_wanted(*span))
        again = takewhile(lambda block: block.start < firsts.max() + length, self._read_again())
        return (block for block in again if is_wanted(block.start, block.stop))


def _try_append(block: DistanceSignal, spool: Spool[DistanceSignal]) -> bool:
    if spool.size_bytes + block.values.nbytes < _room_bytes():
        with suppress(RailsiftError):  # A quota does not show in the free space.
            spool.append(block)
            return True
    return False


def _room_bytes() -> float:
    try:
        return _MOST_OF_FREE_DISK * shutil.disk_usage(tempfile.gettempdir()).free
    except OSError:  # No folder can be written.
        return 0
