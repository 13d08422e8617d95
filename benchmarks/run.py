"""Print every figure in the docs: `uv run python benchmarks/run.py [--data DIR] [NAME...]`."""

import argparse
import importlib
import os
import platform
from pathlib import Path

NAMES = [
    "detection",
    "ablation",
    "commands",
    "scale",
    "kernels",
    "learners",
    "reading",
    "simulation",
    "study",
    "line",
    "live",
    "fleet",
    "app",
]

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
    for name in given.names or NAMES:
        print(f"\n== {name} ==", flush=True)
        importlib.import_module(name).run(given.data)
