"""How kernels are compiled, and the one thread pool that maps them over tiles."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from railsift.core.remedies import keep_wording

Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

THREADS_VARIABLE = "OMP_NUM_THREADS"
"""The customary limit on a process's threads, which Dask sets to 1 in its workers."""

# Everything but "nnan" and "ninf": masked samples travel as NaN.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz", "afn"}


def kernel(function: Function) -> Function:
    """Compile on first use: serial, free of the GIL, and cached on disk.

    The cache notices edits to the kernel's own file only, so keep its helpers in that file.
    """
    options = {"nogil": True, "fastmath": _FAST_MATH, "error_model": "numpy"}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # No folder is writable: compile in every process.
        return cast(Function, numba.njit(**options)(function))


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
    """The cores that this process may use."""
    own = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    limit = os.environ.get(THREADS_VARIABLE, "")
    return min(own, int(limit) or own) if limit.isdecimal() else own


def map_on_cores(work: Callable[[Item], Outcome], items: Iterable[Item]) -> Iterator[Outcome]:
    """`map` on every core, in order, taking only a few items ahead so that memory stays flat."""
    if (workers := cores()) == 1:  # A pool would be a second thread, beside the one that reads.
        yield from map(work, items)
        return
    pending: deque[Future[Outcome]] = deque()
    with ThreadPoolExecutor(workers) as pool:
        for item in items:
            pending.append(pool.submit(keep_wording(work), item))
            # One out for one in, so that a slow taker never leaves the pool idle.
            if len(pending) > workers + 1 or pending[0].done():
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
