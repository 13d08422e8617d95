"""How every benchmark measures: a function in this process, or a whole command."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from typing import IO, NamedTuple, TypeVar

Outcome = TypeVar("Outcome")

RAILSIFT = [sys.executable, "-m", "railsift"]


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    memory_mb: float


def once(work: Callable[[], Outcome]) -> tuple[Outcome, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def best(work: Callable[[], Outcome]) -> tuple[Outcome, float]:
    """The outcome, and the best time of as many tries as start within three seconds, up to 20."""
    times: list[float] = []
    while len(times) < 20 and sum(times) < 3:
        outcome, seconds = once(work)
        times.append(seconds)
    return outcome, min(times)


def command(
    *words: object, repeats: int = 1, stdin: IO[bytes] | None = None, **environment: str
) -> Cost:
    """The quickest of some runs, from start to exit."""
    costs = []
    for _ in range(repeats):
        start = time.perf_counter()
        with subprocess.Popen(
            list(map(str, words)),
            stdin=stdin,
            stdout=subprocess.DEVNULL,
            env=os.environ | environment,
        ) as process:
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"Failed: {words}")
        costs.append(Cost(time.perf_counter() - start, sum(usage[:2]), usage.ru_maxrss / 1024))
    return min(costs)
