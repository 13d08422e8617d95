"""How kernels (Numba-compiled loops) are built, and the thread pool that maps them over tiles."""

import os
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import register_jitable

from railsift.core.remedies import keep_wording

Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

THREADS_VARIABLE = "OMP_NUM_THREADS"
"""The customary limit on a process's threads, which Dask sets to 1 in its workers."""

# These are LLVM's fast-math flags without "nnan" and "ninf", because masked samples travel as NaN.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz", "afn"}
_OPTIONS = {"fastmath": _FAST_MATH, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function on first use: serial, releasing the GIL, and cached on disk.

    Numba's cache notices edits to the kernel's own file only, so it would keep running a stale copy
    of a routine from another file. A kernel that calls across files must be a `folder_kernel`.

    Write a kernel as plain loops. An array expression, an assignment of one array to another, or a
    call such as `np.sort` or `.max()` adds up to a second to the user's first run.
    """
    try:
        return cast(Function, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))
    except RuntimeError:  # No cache folder is writable, so every process must compile for itself.
        return cast(Function, numba.njit(nogil=True, **_OPTIONS)(function))


def subroutine(function: Function) -> Function:
    """Let kernels call this function. It compiles faster than a kernel, as Python cannot enter the
    compiled code: called from Python, it runs as plain Python."""
    return cast(Function, register_jitable(**_OPTIONS)(function))


def folder_kernel(function: Function) -> Function:
    """Like `kernel`, for one that calls subroutines in other files of its folder.

    Numba names a cache file after the function. So the name is given a checksum of the folder's
    source, and an edit to any file there makes it compile afresh.
    """
    function.__qualname__ += f"_{_checksum_source(Path(function.__code__.co_filename).parent):08x}"
    return kernel(function)


@cache
def _checksum_source(folder: Path) -> int:
    return zlib.crc32(b"".join(path.read_bytes() for path in sorted(folder.glob("*.py"))))


def on_first_compile(notify: Callable[[], None]) -> AbstractContextManager[object]:
    """Within this context, call `notify` once if a kernel is not in the cache."""

    class Once(event.Listener):  # type: ignore[misc]
        def on_start(self, _: object) -> None:
            nonlocal notify
            notify()
            notify = lambda: None  # noqa: E731

        def on_end(self, _: object) -> None: ...

    return cast(AbstractContextManager[object], event.install_listener("numba:compile", Once()))


def cores() -> int:
    """Count the cores that this process may use."""
    available = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    limit = os.environ.get(THREADS_VARIABLE, "")
    return min(available, int(limit) or available) if limit.isdecimal() else available


def map_on_cores(work: Callable[[Item], Outcome], items: Iterable[Item]) -> Iterator[Outcome]:
    """Map `work` over `items` on every core, and yield the outcomes in order.

    Only a few items are taken ahead, so that memory stays flat.
    """
    # With one core, even a pool of one would add a second thread beside the caller's.
    if (workers := cores()) == 1:
        yield from map(work, items)
        return
    pending: deque[Future[Outcome]] = deque()
    with ThreadPoolExecutor(workers) as pool:
        for item in items:
            pending.append(pool.submit(keep_wording(work), item))
            # At most one outcome leaves for each item that enters, so that the pool still has work
            # while a slow caller handles that outcome.
            if len(pending) > workers + 1 or pending[0].done():
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
