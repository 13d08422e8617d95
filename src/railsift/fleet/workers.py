"""Run independent jobs on local cores or a Dask cluster. A job whose worker dies runs again."""

import logging
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, suppress
from queue import SimpleQueue
from threading import Event
from typing import Any, NoReturn, TypeVar, cast

from railsift.core.errors import RailsiftError
from railsift.core.extras import require
from railsift.core.kernels import THREADS_VARIABLE, cores
from railsift.core.remedies import keep_wording

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")

_ATTEMPTS = 3
"""A job that has killed this many local workers is given up."""
_CONNECT_S = 10
_FIRST_WORKER_S = 60
_NEXT_WORKER_S = 600
"""Once work has begun, there is more to lose by giving up, so a new worker has time to start."""
_POLL_S = 1.0
_RESTART_S = 5.0
"""Dask restarts a worker that died within a few seconds, which is worth no notice."""
_IDLE_S = 60
"""A local worker exits after this long without a job, so that none outlives a killed parent."""


def _give_up(job: object) -> NoReturn:
    raise RailsiftError("A job killed every worker that tried it; check the workers' memory.")


def map_jobs(
    work: Callable[[Job], Outcome],
    jobs: Iterable[Job],
    *,
    scheduler: str | None = None,
    lost: Callable[[Job], Outcome] = _give_up,
) -> Iterator[Outcome]:
    """Apply a function to each job, in a process for each core or on a Dask cluster.

    The function, the jobs and the outcomes are pickled. An error in the function is raised here.

    Parameters
    ----------
    work : callable
        The function, which takes one job.
    jobs : iterable
        The jobs, which must not depend on each other.
    scheduler : str, optional
        The address of a Dask scheduler. By default the local cores are used.
    lost : callable, optional
        Gives the outcome of a job that kills every worker that tries it. By default such a job
        raises `RailsiftError`.

    Returns
    -------
    iterator
        The outcomes, in the order of the jobs.

    Examples
    --------
    >>> from railsift.fleet.workers import map_jobs
    >>> list(map_jobs(abs, [-1, 2, -3]))
    [1, 2, 3]
    """
    pending, work = list(jobs), keep_wording(work)
    if scheduler and pending:
        return _on_cluster(work, pending, lost, scheduler)
    return _on_cores(work, pending, lost)


def _on_cores(
    work: Callable[[Job], Outcome], jobs: list[Job], lost: Callable[[Job], Outcome]
) -> Iterator[Outcome]:
    if len(jobs) < 2:
        yield from map(work, jobs)
        return
    # Unlike the standard library's pool, this one needs no main guard in the caller's script.
    from joblib.externals.loky import ProcessPoolExecutor  # type: ignore[import-untyped]

    count, is_stopping = min(cores(), len(jobs)), Event()
    threads = {THREADS_VARIABLE: str(cores() // count)}
    # A death breaks a whole pool, so each worker is a pool of its own.
    idle: SimpleQueue[Any] = SimpleQueue()

    def new_worker() -> Any:
        worker = ProcessPoolExecutor(1, timeout=_IDLE_S, env=threads)
        stack.callback(worker.shutdown, kill_workers=True)
        return worker

    def run(job: Job) -> Outcome:
        worker = idle.get()
        try:
            for _ in range(_ATTEMPTS):
                try:
                    return cast(Outcome, worker.submit(work, job).result())
                except BrokenProcessPool:
                    if is_stopping.is_set():
                        raise
                    worker = new_worker()
            return lost(job)
        finally:
            idle.put(worker)

    with ThreadPoolExecutor(count) as pool, ExitStack() as stack:
        for _ in range(count):
            idle.put(new_worker())
        try:
            yield from pool.map(run, jobs)
        finally:
            is_stopping.set()


def _on_cluster(
    work: Callable[[Job], Outcome], jobs: list[Job], lost: Callable[[Job], Outcome], address: str
) -> Iterator[Outcome]:
    require("cluster", "distributed")
    from distributed import Client, KilledWorker
    from distributed.client import FutureCancelledError

    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # Failures are raised below.
    try:
        client = Client(address, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise RailsiftError(
            f"No Dask scheduler answers at {address}; check the address and that it is running."
        ) from error
    with client:
        _wait_for_worker(client, address, _FIRST_WORKER_S)

        def submit(job: Job) -> Any:
            # Wrapped, because Dask would look inside a job that is a tuple, list or dataclass.
            return client.submit(lambda: work(job), pure=False)

        def retry_alone(job: Job) -> Outcome:
            """Try again after all other jobs, since Dask blames each that a dead worker held."""
            for future in futures:
                _wait_for_result(future, address)
            try:
                return cast(Outcome, _wait_for_result(submit(job), address).result())
            except KilledWorker:
                return lost(job)

        futures = deque(map(submit, jobs))
        for job in jobs:
            try:
                future = _wait_for_result(futures.popleft(), address)
                yield (
                    retry_alone(job)
                    if isinstance(future.exception(), KilledWorker)
                    else future.result()
                )
            except FutureCancelledError as error:
                raise _scheduler_lost(address) from error


def _wait_for_result(future: Any, address: str) -> Any:
    """Return the future once it is done. With no worker left, Dask would wait in silence."""
    while True:
        with suppress(TimeoutError):
            future.exception(timeout=_POLL_S)
            return future
        _wait_for_worker(future.client, address, _NEXT_WORKER_S)


def _wait_for_worker(client: Any, address: str, patience_s: float) -> None:
    began_s, has_warned = time.monotonic(), False
    while not _has_worker(client, address):
        waited_s = time.monotonic() - began_s
        idle = f"The Dask scheduler at {address} has no workers; start some with `dask worker`"
        if waited_s > patience_s:
            raise RailsiftError(f"{idle}, and run this again.")
        if waited_s >= _RESTART_S and not has_warned:
            print(f"{idle}. Waiting up to {patience_s:g} s.", file=sys.stderr, flush=True)
            has_warned = True
        time.sleep(_POLL_S)


def _has_worker(client: Any, address: str) -> bool:
    try:
        return bool(client.nthreads())
    except (OSError, AttributeError) as error:  # A client that has lost its scheduler holds None.
        raise _scheduler_lost(address) from error


def _scheduler_lost(address: str) -> RailsiftError:
    return RailsiftError(
        f"The Dask scheduler at {address} went away; restart it and run this again."
    )
