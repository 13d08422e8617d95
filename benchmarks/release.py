"""`detect` beside the last release, which is taken from git. The two take turns."""

import io
import subprocess
import tarfile
import tempfile
from pathlib import Path

from commands import simulated
from timing import RAILSIFT, Cost, command

RELEASE = "9a121a2"
ROOT = Path(__file__).parents[1]
AXLE_BOXES = {
    "vehicle.rails": "left,right",
    "sensor.quantity": "acceleration",
    "sensor.rate_hz": 10_000,
    "sensor.bandwidth_hz": 2000,
    "speed.min_kmh": 60,
    "speed.max_kmh": 140,
}


def run(data: Path | None) -> None:
    archive = subprocess.run(["git", "archive", RELEASE, "src"], cwd=ROOT, capture_output=True)
    if archive.returncode:
        print(f"Skipped: git does not hold the release, {RELEASE}.")
        return
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
            files.extractall(folder, filter="data")
        compare(folder)


def compare(folder: Path) -> None:
    boxes = folder / "boxes.parquet"
    changes = [word for name, value in AXLE_BOXES.items() for word in ("--set", f"{name}={value}")]
    command(*RAILSIFT, "simulate", "--km", 40, "--seed", 41, "--defects", 20, *changes, "-o", boxes)
    jobs = {
        "1 km, the very first run": (simulated(folder, 1), 1),
        "1 km": (simulated(folder, 1), 7),
        "113 km of one wheel": (simulated(folder, 113), 3),
        "113 km of eight wheels": (simulated(folder, 113, 8), 4),
        "40 km of two axle boxes": (boxes, 4),
    }

    def detect(name: str, source: Path, path: Path) -> Cost:
        places = {"PYTHONPATH": str(source), "NUMBA_CACHE_DIR": str(folder / f"{name}-cache")}
        return command(*RAILSIFT, "detect", path, "-o", folder / name, **places)

    command(RAILSIFT[0], "-m", "compileall", "-q", folder / "src", ROOT / "src")
    print(f"{'Simulated':<26}{'release, s':>11}{'MB':>6}{'now, s':>8}{'MB':>6}{'ratio':>7}")
    for job, (path, tries) in jobs.items():
        pairs = [
            (detect("release", folder / "src", path), detect("now", ROOT / "src", path))
            for _ in range(tries)
        ]
        old, new = map(min, zip(*pairs, strict=True))
        print(
            f"{job:<26}{old.wall_s:11.2f}{old.memory_mb:6.0f}{new.wall_s:8.2f}{new.memory_mb:6.0f}"
            f"{old.wall_s / new.wall_s:6.2f}x",
            flush=True,
        )
