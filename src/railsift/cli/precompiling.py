"""Shorten the very first run, by compiling the scan's kernels on the other cores meanwhile.

Numba compiles one kernel at a time, when it is first called. The command begins with the kernels
that read a run, so helper processes take those that it will need later, and leave them in Numba's
cache. `kernels.txt` lists these with their argument types. A stale line only wastes time.

After changing a kernel's arguments, run `python -m railsift.cli.precompiling` to write the list.
"""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from pkgutil import resolve_name

from numba import types
from numba.core.dispatcher import Dispatcher

import railsift
from railsift.core.kernels import cores

KERNEL_LIST = Path(__file__).with_name("kernels.txt")
_MAX_HELPERS = 3
"""Each takes about 300 MB, and with this many the command's own kernels take the longest."""
_SCAN_PACKAGES = ("detectors", "diagnosis", "dsp", "preprocess.periodic")


@contextmanager
def run_helpers() -> Iterator[None]:
    """Compile the listed kernels in other processes, for as long as this context lasts."""
    count, quiet = min(cores() - 1, _MAX_HELPERS), subprocess.DEVNULL
    # The option -P keeps the user's folder out of the path from which a helper imports.
    commands = ([sys.executable, "-P", "-m", __name__, str(n), str(count)] for n in range(count))
    helpers = [subprocess.Popen(c, stdin=quiet, stdout=quiet, stderr=quiet) for c in commands]
    try:
        yield
    finally:
        for helper in helpers:
            helper.kill()  # Numba writes each cache file whole or not at all.
            helper.wait()


def compile_share(share: int, shares: int) -> None:
    """Compile one of so many consecutive parts of the list."""
    lines = KERNEL_LIST.read_text("utf-8").splitlines()
    for line in lines[share * len(lines) // shares : (share + 1) * len(lines) // shares]:
        name, signature = line.split(" ", 1)
        resolve_name(name).compile(signature)


def list_kernels() -> str:
    """Scan a short run, and list the scan's kernels that this process has then used."""
    railsift.detect(railsift.simulate(railsift.Scenario(km=1)))
    prefixes = tuple(f"railsift.{package}." for package in _SCAN_PACKAGES)
    lines = [
        f"{module}:{name} {signature!r}\n"
        for module in sorted(sys.modules)
        if module.startswith(prefixes)
        for name, kernel in vars(sys.modules[module]).items()
        if isinstance(kernel, Dispatcher) and kernel.__module__ == module
        # Numba cannot read a named tuple from text, and its cache is not safe from two processes
        # that add different signatures to one kernel at once.
        for signature in kernel.signatures * (len(kernel.signatures) == 1)
        if not any(isinstance(kind, types.BaseNamedTuple) for kind in signature)
    ]
    return "".join(lines)


if __name__ == "__main__":
    if sys.argv[1:]:
        compile_share(*map(int, sys.argv[1:]))
    else:
        KERNEL_LIST.write_text(list_kernels(), "utf-8", newline="\n")
