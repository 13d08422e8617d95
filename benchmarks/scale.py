"""Every command and public function on 1, 30 and 300 km of a wheel on each rail."""

import datetime
import subprocess
import tempfile
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from commands import simulating
from timing import RAILSIFT, Cost, command, once

LENGTHS_KM, WHEELS = (1, 30, 300), 2


def commands(folder: Path, km: int) -> dict[str, list[object]]:
    """In an order in which each finds the files that it needs."""
    run, later, store = folder / "run.parquet", folder / "later.parquet", folder / "line"
    out, model, truth = folder / "out", folder / "model", folder / "truth.csv"
    rail = ["--set", "track.seed=1"]
    return {
        "simulate": [*simulating(km, WHEELS), *rail, "--truth", truth, "-o", run],
        "simulate, the same rail again": [*simulating(km, WHEELS, seed=42), *rail, "-o", later],
        "info": ["info", run],
        "train": ["train", run, "-o", model],
        "detect": ["detect", run, "-o", out],
        "line add, first": ["line", "add", store, run, "--date", "2026-01-05"],
        "line add, later": ["line", "add", store, later, "--date", "2026-02-05"],
        "line work": ["line", "work", store, "grinding", "--date", "2026-01-20"],
        "line sites, to a page": ["line", "sites", store, "-o", folder / "sites.html"],
        "line sites, to a workbook": ["line", "sites", store, "-o", folder / "sites.xlsx"],
        "replay into watch": ["watch", "--model", model],
    }


def costs(folder: Path, km: int) -> Iterator[tuple[str, Cost]]:
    replay = [*RAILSIFT, "replay", folder / "run.parquet", "--pace", "inf"]
    for name, words in commands(folder, km).items():
        if words[0] != "watch":
            yield name, command(*RAILSIFT, *words)
            continue
        with subprocess.Popen(replay, stdout=subprocess.PIPE) as feed:
            yield name, command(*RAILSIFT, *words, stdin=feed.stdout)


def functions(folder: Path) -> dict[str, float]:
    """Seconds for each, in a process that has called them all before on 1 km."""
    import railsift
    from railsift import line

    def each(paths: list[Path], store: Path) -> dict[str, float]:
        (run, later), times = map(railsift.read, paths), {}
        times["read, to the end"] = once(lambda: deque(run.packets(), 0))[1]
        result, times["detect"] = once(lambda: railsift.detect(run))
        times["save"] = once(lambda: railsift.save(result, folder / "out"))[1]
        for month, (name, own) in enumerate({"first": run, "later": later}.items(), start=1):
            given = {"date": datetime.date(2026, month, 5)}
            times[f"line.add_run, {name}"] = once(lambda: line.add_run(store, own, **given))[1]  # noqa: B023
        times["line.sites"] = once(lambda: line.sites(store))[1]
        return times

    warm = [folder / f"warm{seed}.parquet" for seed in (1, 2)]
    for seed, path in enumerate(warm):
        railsift.write(railsift.simulate(km=1, seed=seed, track={"seed": 1}), path)
    each(warm, folder / "warm.line")
    return each([folder / "run.parquet", folder / "later.parquet"], folder / "python.line")


def run(data: Path | None) -> None:
    with tempfile.TemporaryDirectory() as name:
        deque(costs(Path(name), 1), 0)  # Compiles, if it must.
    whole, calls = [], []
    for km in LENGTHS_KM:
        # The functions run in another process: a command's peak memory starts from its parent's.
        with (
            tempfile.TemporaryDirectory() as name,
            ProcessPoolExecutor(1, get_context("spawn")) as other,
        ):
            whole.append(dict(costs(Path(name), km)))
            calls.append(other.submit(functions, Path(name)).result())
    heading = " | ".join(f"{km} km" for km in LENGTHS_KM)
    print(f"| Seconds (MB) | {heading} |")
    for name in whole[0]:
        cells = (f"{own[name].wall_s:.1f} ({own[name].memory_mb:.0f})" for own in whole)
        print(f"| `{name}` | {' | '.join(cells)} |")
    print(f"\n| Seconds | {heading} |")
    for name in calls[0]:
        print(f"| `{name}` | {' | '.join(f'{own[name]:.2f}' for own in calls)} |")
