"""The line report and its pages, on 20 km of simulated line with 10,000 sites and 500 runs."""

import datetime
import shutil
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from app import measure, serving, show, time_page
from line import FIRST_DAY, crowd, repeat_run, write_runs
from playwright.sync_api import Page, sync_playwright

import railsift
from railsift import line
from railsift.line.store import open_store
from railsift.report.exports import export

KM, SITES, RUNS, TRIES = 20, 10_000, 500, 3
STORE = "long.line"


def run(data: Path | None) -> None:
    if shutil.which("chromium") is None:
        print("Skipped: chromium is not on PATH")
        return
    with tempfile.TemporaryDirectory() as name:
        build_store(Path(name))
        time_report(Path(name))


def build_store(folder: Path) -> None:
    """Every run raises every site, which is the worst case."""
    for number, file in enumerate(write_runs(folder, KM, 2)):
        date = FIRST_DAY + datetime.timedelta(days=number)
        line.add_run(folder / STORE, railsift.read(file), date=date)
    with open_store(folder / STORE, "write") as store:
        crowd(store, SITES, 1000 * KM)
        repeat_run(store, RUNS)


def time_report(folder: Path) -> None:
    with sync_playwright() as driver, serving(folder) as (client, address):
        options = {"args": ["--disable-background-networking"]}
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), **options)
        page = browser.new_page(bypass_csp=True)

        def ask(path: str, body: dict | None = None) -> None:
            method = "GET" if body is None else "POST"
            client.request(method, path, params={"store": STORE}, json=body).raise_for_status()

        for title, *request in (
            ("The answer for the list of lines", "line/summary"),
            ("The answer for the line's page", "line"),
            ("The answer for a site", "line/sites/S0500"),
            ("Saving a verdict", "line/verdicts", {"site": "S0500", "verdict": "confirmed"}),
        ):
            show(title, *(measure(partial(ask, *request)) for _ in range(TRIES)))
        pages = (time_line_page(page, address) for _ in range(TRIES))
        show("The line's page, from the click until it is drawn", *pages)
        work = line.work_list(folder / STORE)
        for path in (folder / "line.xlsx", folder / "line.html"):
            cost = measure(partial(export, work, path))
            show(f"Writing {path.name}, of {path.stat().st_size / 1e6:.1f} MB", cost)
        show("Opening the saved report", time_page(page, path.as_uri(), ".findings figure"))


def time_line_page(page: Page, address: str) -> np.ndarray:
    time_page(page, f"{address}#/lines", ".lines .badge")
    return time_page(page, f"{address}#/line?store={STORE}", ".sites tbody tr")
