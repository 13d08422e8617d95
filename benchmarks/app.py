"""The report and the app on 113 km of four simulated wheels: size, opening, zooming and listing."""

import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from threading import Thread

import httpx
import numpy as np
import psutil
from playwright.sync_api import Page, sync_playwright
from timing import once

import railsift
from railsift.web.app import create_server
from railsift.web.settings import ServeSettings

KM, DEFECTS, ZOOMS, RESULTS = 113, 300, 60, 200
FOUR_WHEELS = {"vehicle.axles_behind_m": [0, 2.5], "vehicle.rails": ["left", "right"]}


def run(data: Path | None) -> None:
    if (chromium := shutil.which("chromium")) is None:
        print("Skipped: chromium is not on PATH")
        return
    with tempfile.TemporaryDirectory() as name, sync_playwright() as driver:
        folder, scenario = Path(name), railsift.Scenario().changed({"km": KM, **FOUR_WHEELS})
        simulated = railsift.simulate(scenario, railsift.place_defects(scenario, DEFECTS))
        railsift.write(simulated, folder / "run.parquet")
        options = {"executable_path": chromium, "args": ["--disable-background-networking"]}
        page = driver.chromium.launch(**options).new_page(bypass_csp=True)
        with serving(folder) as (client, _):
            id = time_scan(client, folder)
        for number in range(1, RESULTS):
            shutil.copytree(folder / id, folder / f"{id}-{number}", copy_function=os.link)
        report = (folder / id / "report.html").as_uri()
        show("Opening the report", time_page(page, report, ".evidence canvas"))
        with serving(folder) as (client, address):
            time_pages(page, address, id)
            time_zooms(client, id)
            show("The first new rate after a restart", time_rate(client, id, 5))


@contextmanager
def serving(folder: Path) -> Iterator[tuple[httpx.Client, str]]:
    server, listener, address = create_server(folder, ServeSettings(port=0))
    (thread := Thread(target=server.run, args=([listener],))).start()
    try:
        with httpx.Client(base_url=f"{address}api", timeout=300, trust_env=False) as client:
            yield client, address
    finally:
        server.should_exit = True
        thread.join()


def finish(client: httpx.Client, job: dict) -> dict:
    while job["state"] == "running":
        time.sleep(0.02)
        job = client.get(f"jobs/{job['id']}").json()
    assert job["state"] == "done", job
    return job


def time_scan(client: httpx.Client, folder: Path) -> str:
    sheet = client.post("sheet", json={"paths": ["run.parquet"]}).json()
    (job,) = client.post("runs", json={key: sheet[key] for key in ("files", "table")}).json()
    id = finish(client, job)["result"]
    sizes = {file.name: file.stat().st_size / 1e6 for file in (folder / id).iterdir()}
    events = client.get("result", params={"id": id}).json()["events"]
    print(f"Report of {events} events: {sizes['report.html']:.1f} MB")
    recording_mb = (folder / "run.parquet").stat().st_size / 1e6
    print(f"Stored result: {sum(sizes.values()):.0f} MB, of a recording of {recording_mb:.0f} MB")
    show("A new false-alarm rate", *(time_rate(client, id, rate) for rate in (1, 20, 100, 10)))
    return id


def measure(work: Callable[[], object]) -> np.ndarray:
    """Seconds by the clock, and of CPU in the server and the browser together."""

    def read_cpu_s() -> float:
        processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
        return sum(sum(process.cpu_times()[:4]) for process in processes)

    before_s, wall_s = read_cpu_s(), once(work)[1]
    return np.array([wall_s, read_cpu_s() - before_s])


def show(name: str, *costs: np.ndarray) -> None:
    wall_s, cpu_s = np.median(costs, axis=0)
    print(f"{name}: {wall_s:.2f} s, {cpu_s:.2f} s of CPU")


def time_rate(client: httpx.Client, id: str, rate: float) -> np.ndarray:
    asking = partial(client.post, "result/rate", params={"id": id}, json={"rate": rate})
    return measure(lambda: finish(client, asking().json()))


def time_page(page: Page, address: str, drawn: str) -> np.ndarray:
    page.wait_for_timeout(1000)  # The page before may still be drawing.
    is_drawn = "selector => document.querySelector(selector)"
    return measure(lambda: (page.goto(address), page.wait_for_function(is_drawn, arg=drawn)))


def time_pages(page: Page, address: str, id: str) -> None:
    """Each page is reached from another, as by a link, three times."""
    listed, opening = f".listing tr:nth-child({RESULTS})", "open?path=run.parquet"
    show("Loading the app from a server that has just started", time_page(page, address, listed))
    for name, path, drawn in (
        (f"The list of {RESULTS} results", "", listed),
        ("The form of a comparison", "compare", "form"),
        ("A result", f"run?id={id}", ".evidence canvas"),
        ("The channel table", opening, ".channels"),
        ("The same, with its plots and the run's length", opening, "form:has(.spark path) .extent"),
    ):
        costs = []
        for _ in range(3):
            time_page(page, f"{address}#/lines", "section > .empty")
            costs.append(time_page(page, f"{address}#/{path}", drawn))
        show(name, *costs)


def time_zooms(client: httpx.Client, id: str) -> None:
    lengths_m = np.geomspace(1000 * KM, 1, ZOOMS)
    starts_m = np.random.default_rng(0).uniform(0, 1000 * KM - lengths_m)
    zooms_ms = []
    for start_m, end_m in zip(starts_m, starts_m + lengths_m, strict=True):
        query = {"id": id, "start_m": start_m, "end_m": end_m}
        answer, seconds = once(partial(client.get, "result/zoom", params=query))
        answer.raise_for_status()
        zooms_ms.append(1000 * seconds)
    print(f"{ZOOMS} zooms: median {np.median(zooms_ms):.0f} ms, slowest {max(zooms_ms):.0f} ms")
