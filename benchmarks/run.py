"""Print every figure in the docs: `uv run python benchmarks/run.py`."""

import argparse
import importlib
import os
import platform
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

NAMES = sorted(
    path.stem
    for path in Path(__file__).parent.glob("*.py")
    if "\ndef run(" in path.read_text("utf-8")
)
"""Every file here that defines `run` is a part."""


def run_part(name: str, data: Path | None) -> None:
    importlib.import_module(name).run(data)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(NAMES)}")
    parser.add_argument("--data", type=Path, help="the folder of outside recordings")
    given = parser.parse_args()
    if unknown := set(given.names) - set(NAMES):
        parser.error(f"there is no benchmark {min(unknown)}")
    if given.data and not (given.data / "yardstick").is_dir():
        parser.error(f"{given.data} has no folder yardstick")
    print(f"Python {platform.python_version()}, {os.cpu_count()} cores, {platform.machine()}")
    for name in given.names or [name for name in NAMES if name != "headline"]:
        print(f"\n== {name} ==", flush=True)
        start = time.monotonic()
        # A process for each, so that no part's memory shows in the next one's figures.
        with ProcessPoolExecutor(1, get_context("spawn")) as own:
            own.submit(run_part, name, given.data).result()
        print(f"({(time.monotonic() - start) / 60:.1f} minutes)", flush=True)
