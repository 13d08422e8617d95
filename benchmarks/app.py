"""The report and the app on 113 km of four simulated wheels: size, writing, opening and zooming."""

import shutil
import tempfile
import time
from pathlib import Path
from threading import Thread

import httpx
import numpy as np
from playwright.sync_api import sync_playwright
from timing import once

import railsift
from railsift.web.app import create_server
from railsift.web.settings import ServeSettings

KM, DEFECTS, ZOOMS = 113, 300, 60
FOUR_WHEELS = {"vehicle.axles_behind_m": [0, 2.5], "vehicle.rails": ["left", "right"]}


def run(data: Path | None) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, scenario = Path(name), railsift.Scenario().changed({"km": KM, **FOUR_WHEELS})
        simulated = railsift.simulate(scenario, railsift.place_defects(scenario, DEFECTS))
        railsift.write(simulated, folder / "run.parquet")
        report(folder)
        app(folder)


def report(folder: Path) -> None:
    result, file = railsift.detect(railsift.read(folder / "run.parquet")), folder / "report.html"
    write_s = once(lambda: railsift.save(result, folder))[1]
    print(f"Report of {len(result.events)} events: {file.stat().st_size / 1e6:.1f} MB")
    print(f"Writing: {write_s:.2f} s")
    if (chromium := shutil.which("chromium")) is None:
        print("Opening is not measured: chromium is not on PATH")
        return
    with sync_playwright() as driver:
        options = {"executable_path": chromium, "args": ["--disable-background-networking"]}
        page = driver.chromium.launch(**options).new_page()
        open_s = once(lambda: (page.goto(file.as_uri()), page.locator("canvas").wait_for()))[1]
    print(f"Opening, until the first evidence is drawn: {open_s:.2f} s")


def app(folder: Path) -> None:
    server, listener, address = create_server(folder, ServeSettings(port=0))
    (thread := Thread(target=server.run, args=([listener],))).start()
    try:
        with httpx.Client(base_url=f"{address}api", timeout=300, trust_env=False) as client:
            job = client.post("runs", json={"reading": {"path": "run.parquet"}}).json()["id"]
            while client.get(f"jobs/{job}").json()["state"] == "running":
                time.sleep(0.1)

            def answer_ms(path: str, **query: float) -> float:
                return (
                    1000
                    * once(
                        lambda: client.get(f"runs/{job}{path}", params=query).raise_for_status()
                    )[1]
                )

            lengths_m = np.geomspace(1000 * KM, 1, ZOOMS)
            starts_m = np.random.default_rng(0).uniform(0, 1000 * KM - lengths_m)
            zooms = [
                answer_ms("/zoom", start_m=start_m, end_m=start_m + length_m)
                for start_m, length_m in zip(starts_m, lengths_m, strict=True)
            ]
            rates = [answer_ms("", rate=rate) for rate in (1, 5, 20, 100)]
    finally:
        server.should_exit = True
        thread.join()
    print(f"{ZOOMS} zooms: median {np.median(zooms):.0f} ms, slowest {max(zooms):.0f} ms")
    print(f"A new false-alarm rate: median {np.median(rates):.0f} ms")
