"""The main job as a whole command: beside the baseline scripts, and on a long run."""

import sys
import tempfile
from pathlib import Path

from timing import RAILSIFT, command

PLAIN_FOREST = {"iforest.trees": 1000, "iforest.samples": 256, "iforest.range_weight": 0}
"""The paper's forest at scikit-learn's sample size, as the baseline has it."""
AXLES_M = ["0", "2.5", "19", "21.5"]


def run(data: Path | None) -> None:
    with tempfile.TemporaryDirectory() as name:
        against_baselines(Path(name))
        growth(Path(name))


def simulating(km: int, wheels: int, seed: int = 41) -> list[object]:
    """One wheel, or both wheels of some axles, with a defect for every 2 km."""
    axles = ["--set", f"vehicle.axles_behind_m={','.join(AXLES_M[: wheels // 2])}"]
    axles += ["--set", "vehicle.rails=left,right"]
    defects = ["--defects", -(-km // 2)]
    return ["simulate", "--km", km, "--seed", seed, *defects, *axles * (wheels > 1)]


def simulated(folder: Path, km: int, wheels: int = 1) -> Path:
    if not (path := folder / f"{km}km-{wheels}.parquet").exists():
        command(*RAILSIFT, *simulating(km, wheels), "-o", path)
    return path


def against_baselines(folder: Path) -> None:
    """Each method beside its own script. A script lists peaks, and railsift also checks the run,
    sets a threshold, measures the rail and writes a report."""
    path, here = simulated(folder, 113), Path(__file__).parent
    plain = [word for name, value in PLAIN_FOREST.items() for word in ("--set", f"{name}={value}")]
    methods = {
        "matched": ("matched_baseline.py", []),
        "the paper's forest": ("baseline.py", ["--detector", "iforest", *plain]),
    }
    print(f"--help: {command(*RAILSIFT, '--help', repeats=3).wall_s:.2f} s")
    print(f"{'113 km of one wheel':<20}{'script, s':>10}{'MB':>6}{'detect, s':>10}{'MB':>6}")
    for name, (script, options) in methods.items():
        theirs = command(sys.executable, here / script, path, repeats=2)
        ours = command(*RAILSIFT, "detect", path, *options, "-o", folder / "out", repeats=3)
        print(
            f"{name:<20}{theirs.wall_s:10.2f}{theirs.memory_mb:6.0f}{ours.wall_s:10.2f}"
            f"{ours.memory_mb:6.0f}{theirs.wall_s / ours.wall_s:6.1f}x",
            flush=True,
        )


def growth(folder: Path) -> None:
    (short_s, _, short_mb), (long_s, _, long_mb) = (
        command(*RAILSIFT, "detect", simulated(folder, km, 8), "-o", folder / "out")
        for km in (60, 600)
    )
    print(
        f"detect on eight wheels, 60 and 600 km: {short_s:.1f} s {short_mb:.0f} MB, {long_s:.1f} s "
        f"{long_mb:.0f} MB; {long_s / short_s:.1f} and {long_mb / short_mb:.2f} times"
    )
