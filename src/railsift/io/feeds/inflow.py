"""Bytes as they arrive, from standard input or from a file that is still growing."""

import os
import stat
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from threading import Condition, Event, Thread

from railsift.core.errors import RailsiftError
from railsift.io.source import explained

_POLL_S = 0.005
"""The pause after a read of less than `_TRICKLE_BYTES`, so that a slow feed keeps no core busy."""
_GATHER_S = 0.04
"""The least time between chunks, each of which has a fixed cost."""
_READ_BYTES = 2**20
_MAX_BUFFER_BYTES = 2**23
"""With this much waiting, reading pauses, so memory stays flat."""
_TRICKLE_BYTES = 2**12


class Inflow:
    """Reads in a thread of its own, so that a writer is not held up while a tile is scanned.

    Each chunk holds all that has arrived since the last. The chunks end with the input, when
    `stop` is set, or after `idle_s` without a byte.
    """

    def __init__(self, path: Path | None, stop: Event, idle_s: float | None) -> None:
        self.name = str(path or "standard input")
        self._path, self._stop, self._idle_s = path, stop, idle_s or float("inf")
        self._buffer = bytearray()
        self._changed = Condition()
        self._ended = False
        self._has_backlog = path is not None and path.is_file()
        """Until a file has been read to its end, a pause is a slow disk and not an idle writer."""
        self._failure: RailsiftError | None = None

    @property
    def has_ended(self) -> bool:
        """Whether nothing more will arrive, although some bytes may still be waiting."""
        return self._ended or self._stop.is_set()

    def chunks(self) -> Iterator[bytes]:
        Thread(target=self._fill_buffer, daemon=True).start()
        try:
            yield from self._take_chunks()
        finally:
            with self._changed:
                self._ended = True
                self._changed.notify()
        if self._failure:
            raise self._failure

    def _take_chunks(self) -> Iterator[bytes]:
        latest_s, last = time.monotonic(), False
        while not last:
            with self._changed:
                self._changed.wait_for(lambda: self._buffer or self._ended, timeout=0.1)
                chunk, last = bytes(self._buffer), self._ended or self._stop.is_set()
                idle = not self._has_backlog and time.monotonic() - latest_s > self._idle_s
                self._buffer.clear()
                self._changed.notify()
            if chunk:
                latest_s = time.monotonic()
                yield chunk
                time.sleep(max(latest_s + _GATHER_S - time.monotonic(), 0))
            elif idle:
                return

    def _fill_buffer(self) -> None:
        try:
            with explained(self.name, "a feed"):
                for chunk in self._read_input():
                    with self._changed:
                        self._buffer += chunk
                        self._has_backlog &= bool(chunk)
                        self._changed.notify()
                        self._changed.wait_for(
                            lambda: len(self._buffer) < _MAX_BUFFER_BYTES or self._ended
                        )
                    if self._ended:
                        return
                    if len(chunk) < _TRICKLE_BYTES:
                        time.sleep(_POLL_S)
        except RailsiftError as error:
            self._failure = error
        finally:
            with self._changed:
                self._ended = True
                self._changed.notify()

    def _read_input(self) -> Iterator[bytes]:
        """Yield each read. An empty one means that a growing file has nothing new yet."""
        path = self._path
        # Unbuffered: a thread that waits in a buffered read would block the interpreter's exit.
        with open(path or sys.stdin.fileno(), "rb", buffering=0, closefd=bool(path)) as file:
            opened = os.fstat(file.fileno())
            while True:
                if chunk := file.read(_READ_BYTES):
                    yield chunk
                    continue
                if path is None or not stat.S_ISREG(opened.st_mode):
                    return
                now = path.stat()
                if not os.path.samestat(opened, now) or now.st_size < file.tell():
                    raise RailsiftError(
                        f"{path} was cut or replaced while it was being read; "
                        "start again to follow the new file."
                    )
                yield b""
