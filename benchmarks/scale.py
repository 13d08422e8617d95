"""Every command, public function and web job, on 1, 113 and 1,130 km of one wheel and of eight."""

import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from commands import simulating
from timing import RAILSIFT, Cost, command, once

SIZES = [(km, wheels) for wheels in (1, 8) for km in (1, 113, 1130)]
TOO_LONG = {(1130, 8): ("detect --detector", "explain", "campaign", "tune", "compare")}
"""Together these would take over an hour."""


def commands(folder: Path, km: int, wheels: int) -> dict[str, list[object]]:
    """In an order in which each finds the files that it needs."""
    run, later, store = folder / "run.parquet", folder / "later.parquet", folder / "line"
    out, model, truth = folder / "out", folder / "model", folder / "truth.csv"
    count = 9 if km == 1 else 81
    injecting = ["--inject", f"count={count}"]
    return {
        "simulate": [*simulating(km, wheels), "--truth", truth, "-o", run],
        "info": ["info", run],
        "inject": ["inject", run, "--count", count, "--truth", folder / "more.csv", "-o", later],
        "train": ["train", run, "-o", model],
        "detect": ["detect", run, "-o", out],
        "evaluate": ["evaluate", out / "events.csv", truth],
        "line add, first": ["line", "add", store, run],
        "line add, later": ["line", "add", store, later],
        "line sites": ["line", "sites", store, "-o", folder / "sites.xlsx"],
        "replay": ["replay", run, "--pace", "inf"],
        "replay | watch": ["watch", "--model", model],
        **{
            f"detect --detector {name}": ["detect", run, "--detector", name, "-o", out]
            for name in ("ocsvm", "iforest", "lof")
        },
        "explain": ["explain", run, "-o", folder / "explanation"],
        "campaign": ["campaign", run, "-o", folder / "campaign"],
        "tune": ["tune", run, run, *injecting, "-o", folder / "tuning"],
        "compare": ["compare", run, run, *injecting, "-o", folder / "comparison"],
    }


def costs(folder: Path, km: int, wheels: int, *, cold: bool = False) -> Iterator[tuple[str, Cost]]:
    listed = commands(folder, km, wheels)
    for name, words in listed.items():
        if name.startswith(TOO_LONG.get((km, wheels), ())):
            continue
        cache = {"NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=folder)} if cold else {}
        if words[0] != "watch":
            yield name, command(*RAILSIFT, *words, **cache)
            continue
        with subprocess.Popen([*RAILSIFT, *listed["replay"]], stdout=subprocess.PIPE) as feed:
            yield name, command(*RAILSIFT, *words, stdin=feed.stdout, **cache)


def functions(folder: Path, km: int) -> dict[str, float]:
    """Seconds for each, in a process that has called them all before on 1 km."""
    import pandas as pd

    import railsift

    def each(path: Path, km: int) -> dict[str, float]:
        run, truth = railsift.read(path), pd.read_csv(folder / "truth.csv")
        injection, times = railsift.Injection(count=9 if km == 1 else 81), {}
        times["read, to the end"] = once(lambda: deque(railsift.read(path).packets(), 0))[1]
        times["write"] = once(lambda: railsift.write(run, folder / "copy.parquet"))[1]
        result, times["detect"] = once(lambda: railsift.detect(run))
        times["save"] = once(lambda: railsift.save(result, folder / "out"))[1]
        times["Model.save"] = once(lambda: result.model.save(folder / "model"))[1]
        model, times["load_model"] = once(lambda: railsift.load_model(folder / "model"))
        times["evaluate"] = once(lambda: railsift.evaluate(result.events, truth))[1]
        times["inject"] = once(lambda: railsift.inject(run, settings=injection))[1]
        times["watch"] = once(lambda: deque(railsift.watch(run, model), 0))[1]
        return times

    railsift.write(railsift.simulate(railsift.Scenario(km=1)), folder / "warm.parquet")
    each(folder / "warm.parquet", 1)
    return each(folder / "run.parquet", km)


def in_the_app(folder: Path) -> dict[str, float]:
    """Seconds for a running server to scan the run, give its result, and zoom into 1 km."""
    import httpx

    words = [*RAILSIFT, "serve", folder, "--port", "0"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as server:
        address = server.stdout.readline().rpartition(" at ")[2].partition(";")[0]
        try:
            with httpx.Client(base_url=f"{address}api", timeout=300, trust_env=False) as client:

                def scan(path: str) -> str:
                    job = client.post("runs", json={"reading": {"path": path}}).json()["id"]
                    while client.get(f"jobs/{job}").json()["state"] == "running":
                        time.sleep(0.02)
                    return job

                scan("warm.parquet")
                job, scan_s = once(lambda: scan("run.parquet"))
                asked = {"result": f"runs/{job}", "zoom": f"runs/{job}/zoom?start_m=0&end_m=1000"}
                return {"app: scan": scan_s} | {
                    f"app: {name}": once(lambda own=own: client.get(own).raise_for_status())[1]
                    for name, own in asked.items()
                }
        finally:
            server.terminate()


def run(data: Path | None) -> None:
    with tempfile.TemporaryDirectory() as name:
        first = dict(costs(Path(name), 1, 1, cold=True))
    with tempfile.TemporaryDirectory() as name:
        deque(costs(Path(name), 1, 8), 0)  # Compiles, if it must.
    whole: dict[tuple[int, int], dict[str, Cost]] = {}
    calls: dict[tuple[int, int], dict[str, float]] = {}
    for size in SIZES:
        print(f"Timing {size[0]:,} km of {size[1]} wheel(s)", file=sys.stderr, flush=True)
        # The functions run in another process: a command's peak memory starts from its parent's.
        with (
            tempfile.TemporaryDirectory() as name,
            ProcessPoolExecutor(1, get_context("spawn")) as other,
        ):
            whole[size] = dict(costs(Path(name), *size))
            calls[size] = other.submit(functions, Path(name), size[0]).result()
            calls[size] |= in_the_app(Path(name))

    heading = " | ".join(f"{km:,} km, {wheels}" for km, wheels in SIZES)
    print(f"| Seconds (MB) | First call | {heading} | 1,130 over 113 km |")
    for name, cold in first.items():
        row = [whole[size].get(name) for size in SIZES]
        cells = [f"{cost.wall_s:.1f} ({cost.memory_mb:.0f})" if cost else "skipped" for cost in row]
        growth = [f"{b.wall_s / a.wall_s:.1f}" for a, b in (row[1:3], row[4:6]) if b]
        print(f"| `{name}` | {cold.wall_s:.1f} | {' | '.join(cells)} | {', '.join(growth)} |")
    print(f"\n| Seconds | {heading} |")
    for name in calls[SIZES[0]]:
        print(f"| {name} | {' | '.join(f'{calls[size][name]:.3g}' for size in SIZES)} |")
