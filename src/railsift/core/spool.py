"""A list that moves to a temporary file as it grows, so that a long run's memory stays flat."""

import pickle
import weakref
from collections.abc import Iterable, Sequence
from contextlib import suppress
from tempfile import SpooledTemporaryFile, gettempdir
from threading import Lock
from typing import IO, Any, TypeVar

from railsift.core.errors import RailsiftError

Item = TypeVar("Item")

_IN_MEMORY_BYTES = 16 * 2**20


class Spool(Sequence[Item]):
    """An append-only list whose items are pickled into a temporary file.

    The file has no name and belongs to this process, so nothing foreign is ever unpickled.
    """

    def __init__(self, items: Iterable[Item] = ()) -> None:
        self._file = SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        weakref.finalize(self, _close, self._file)
        self._offsets: list[int] = []
        self._lock = Lock()
        self.size_bytes = 0
        for item in items:
            self.append(item)

    def append(self, item: Item) -> int:
        """Add an item at the end, and return its index."""
        with self._lock:
            try:
                self._file.seek(self.size_bytes)
                pickle.dump(item, self._file, pickle.HIGHEST_PROTOCOL)
                self._file.flush()
            except OSError as error:
                raise RailsiftError(
                    f"Cannot write to {gettempdir()}: {error.strerror}; set TMPDIR elsewhere."
                ) from error
            self._offsets.append(self.size_bytes)
            self.size_bytes = self._file.tell()
            return len(self._offsets) - 1

    def __len__(self) -> int:
        return len(self._offsets)

    def __getitem__(self, index: Any) -> Any:
        with self._lock:
            self._file.seek(self._offsets[index])
            return pickle.load(self._file)

    def __reduce__(self) -> tuple[Any, ...]:
        """Send another process the items, which it puts in a spool of its own."""
        return Spool, (), None, iter(self)


def _close(file: IO[bytes]) -> None:
    with suppress(OSError):  # Closing flushes, which fails again after a failed write.
        file.close()
