"""`detect` over 20 simulated runs on one Dask worker, then two."""

import os
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

from distributed import Client, LocalCluster
from timing import RAILSIFT, command

import railsift

RUNS, RUN_KM, WHEELS = 20, 15, 8
NETWORK_KM, PASSES_A_YEAR, YEARS = 5000, 26, 10


def detect(runs: list[Path], model: Path, out: Path, *options: str) -> float:
    """The wall time of the whole command."""
    return command(*RAILSIFT, "detect", *runs, "--model", model, "-o", out, *options).wall_s


def on_workers(count: int, runs: list[Path], model: Path, out: Path) -> tuple[float, float]:
    """Wall time, and the workers' CPU time, once each has loaded railsift."""
    with (
        patch.dict(os.environ, MALLOC_TOP_PAD_="268435456"),  # As the docs start a worker.
        LocalCluster(
            n_workers=count,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            silence_logs=50,
        ) as cluster,
        Client(cluster) as client,
    ):
        option = "--scheduler", cluster.scheduler_address
        detect(runs[:2], model, out.with_suffix(".warm"), *option)
        before_s = sum(client.run(time.process_time).values())
        wall_s = detect(runs, model, out, *option)
        return wall_s, sum(client.run(time.process_time).values()) - before_s


def run(data: Path | None) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        runs, model = [folder / f"run{n}.parquet" for n in range(RUNS)], folder / "model"
        vehicle = {"axles_behind_m": [0, 2.5, 19, 21.5], "rails": ["left", "right"]}
        scenario = railsift.Scenario().changed({"km": RUN_KM, "vehicle": vehicle})
        railsift.write(railsift.simulate(scenario), runs[0])
        for copy in runs[1:]:
            os.link(runs[0], copy)
        railsift.train(railsift.read(runs[0])).save(model)

        print(f"Simulated: {RUNS} runs of {RUN_KM} km, {WHEELS} wheels at 5 kHz, Parquet")
        (one_s, cpu_s), (two_s, both_cpu_s) = (
            on_workers(count, runs, model, folder / f"on{count}") for count in (1, 2)
        )
        print(f"one worker: {one_s:.1f} s ({cpu_s:.1f} s of CPU)")
        print(f"two workers: {two_s:.1f} s ({both_cpu_s:.1f} s of CPU), {one_s / two_s:.2f}x")
        print(f"again, all unchanged: {detect(runs, model, folder / 'on2'):.1f} s")

        cpu_s_a_km, mb_a_km = cpu_s / (RUNS * RUN_KM), runs[0].stat().st_size / 1e6 / RUN_KM
        print(f"a km costs {1000 * cpu_s_a_km:.0f} ms of CPU and {mb_a_km:.2f} MB")
        for span, passes in (
            ("pass", 1),
            ("year", PASSES_A_YEAR),
            ("archive", YEARS * PASSES_A_YEAR),
        ):
            km = passes * NETWORK_KM
            print(
                f"estimate for one {span}: {km:,} km, {km * mb_a_km / 1000:,.0f} GB, "
                f"{km * cpu_s_a_km / 3600:.2f} core-hours"
            )
