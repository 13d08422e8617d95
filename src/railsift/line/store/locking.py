"""One user of a store at a time, also where SQLite's own locks fail, as on a network share.

Creating a file is atomic on the file server, so a lock file works where byte-range locks do not.
Readers take the lock too. Without it, a reader could see a writer's journal, take it for the
remains of a crash, and roll it back.
"""

import errno
import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from railsift.core.errors import RailsiftError

WAIT_S = 120.0
_RETRY_S = 0.02
_RELEASE_TRIES = 50


@contextmanager
def hold_lock(store: Path, *, writing: bool) -> Iterator[None]:
    """Wait for the store's lock file, and hold it."""
    lock = Path(f"{store.resolve()}.lock")
    acquired = _acquire(lock, writing=writing)
    try:
        yield
    finally:
        if acquired:
            _release(lock)


def _acquire(lock: Path, *, writing: bool) -> bool:
    """Take the lock. Returns False for a reader in a read-only folder, which needs none."""
    deadline, host, denials = time.monotonic() + WAIT_S, socket.gethostname(), 0
    while True:
        try:
            with lock.open("x", encoding="utf-8") as file:
                file.write(f"{host} {os.getpid()}\n")
            return True
        except FileExistsError:
            pass
        except OSError as error:
            if error.errno == errno.ENOSPC:
                _release(lock)  # A full disk leaves the file without its text.
            if error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS):
                raise
            # Windows also denies access for a moment while the last holder's file is deleted.
            denials += 1
            if denials > 2 and not os.path.exists(lock):  # noqa: PTH110
                if writing:
                    raise
                return False
        holder_host, process = _read_holder(lock)
        if holder_host == host and not psutil.pid_exists(process):
            # Two local commands may both clear a dead holder's lock. That is safe, since SQLite's
            # own locks work between the processes of one computer.
            with suppress(OSError):
                lock.unlink()
        if time.monotonic() > deadline:
            raise RailsiftError(
                f"{lock.with_suffix('')} is in use on {holder_host or 'another computer'}; try "
                f"again later, or delete {lock.name} if railsift no longer runs there."
            )
        time.sleep(_RETRY_S)


def _read_holder(lock: Path) -> tuple[str, int]:
    """The holder's computer and process id; an empty name while the file is still empty or gone."""
    try:
        host, process = lock.read_text(encoding="utf-8").rsplit(maxsplit=1)
        return host, int(process)
    except (OSError, ValueError):
        return "", 0


def _release(lock: Path) -> None:
    for _ in range(_RELEASE_TRIES):
        try:
            lock.unlink(missing_ok=True)
            return
        except PermissionError:  # Windows refuses while a waiting command reads the file.
            time.sleep(_RETRY_S)
