"""The main job as a whole command: its start, beside the baseline script, and in each format."""

import sys
import tempfile
from pathlib import Path

from timing import RAILSIFT, command

BASELINE = [sys.executable, str(Path(__file__).with_name("baseline.py"))]
AXLES_M = ["0", "2.5", "19", "21.5"]
CONVERT = "import sys, railsift; railsift.write(railsift.read(sys.argv[1]), sys.argv[2])"


def run(data: Path | None) -> None:
    with tempfile.TemporaryDirectory() as name:
        start_up(Path(name))
        formats(Path(name))


def simulating(km: int, wheels: int, seed: int = 41) -> list[object]:
    """One wheel, or both wheels of some axles, with a defect for every 2 km."""
    axles = ["--set", f"vehicle.axles_behind_m={','.join(AXLES_M[: wheels // 2])}"]
    axles += ["--set", "vehicle.rails=left,right"]
    defects = ["--defects", -(-km // 2)]
    return ["simulate", "--km", km, "--seed", seed, *defects, *axles * (wheels > 1)]


def simulated(folder: Path, km: int, wheels: int = 1, suffix: str = ".parquet") -> Path:
    path = folder / f"{km}km-{wheels}{suffix}"
    if not path.exists() and suffix == ".parquet":
        command(*RAILSIFT, *simulating(km, wheels), "-o", path)
    elif not path.exists():
        command(sys.executable, "-c", CONVERT, simulated(folder, km, wheels), path)
    return path


def start_up(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as cache:
        first = command(*RAILSIFT, "demo", "-o", folder / "out", NUMBA_CACHE_DIR=cache)
    short, long = simulated(folder, 1), simulated(folder, 113)
    detect = [*RAILSIFT, "detect", "-o", folder / "out"]
    ours, theirs = command(*detect, long, repeats=3), command(*BASELINE, long, repeats=3)
    costs = {
        "demo, compiling everything": first,
        "--help": command(*RAILSIFT, "--help", repeats=3),
        "detect, 1 km": command(*detect, short, repeats=3),
        "detect, 113 km of one wheel": ours,
        "baseline, the mixed forest": theirs,
    }
    for name, cost in costs.items():
        print(f"{name:<29}{cost.wall_s:6.2f} s {cost.memory_mb:5.0f} MB")
    print(f"The baseline takes {theirs.wall_s / ours.wall_s:.1f} times as long.", flush=True)


def formats(folder: Path) -> None:
    print("detect on four wheels: 113 km, 1,130 km, and their ratios")
    for suffix in (".parquet", ".mf4", ".csv"):
        (short_s, _, short_mb), (long_s, _, long_mb) = (
            command(*RAILSIFT, "detect", simulated(folder, km, 4, suffix), "-o", folder / "out")
            for km in (113, 1130)
        )
        print(
            f"  {suffix:9}{short_s:5.1f} s {short_mb:4.0f} MB  {long_s:5.1f} s {long_mb:4.0f} MB  "
            f"{long_s / short_s:4.1f}x {long_mb / short_mb:.2f}x",
            flush=True,
        )
