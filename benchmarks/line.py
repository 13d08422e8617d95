"""What a line store's age and size cost. All recordings here are simulated."""

import datetime
import shutil
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from timing import RAILSIFT, command

import railsift
from railsift import line
from railsift.line.store import Store, open_store
from railsift.line.store.cache import drop_cache
from railsift.line.worklist.states import update_states
from railsift.simulation import Scenario, place_defects, seen_from, simulate

FIRST_DAY = datetime.date(2020, 1, 1)
TABLES = ("sites", "since_last_run", "forecast", "grinding_plan", "condition", "unseen")


def cpu_s(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def write_runs(folder: Path, km: float, count: int) -> list[Path]:
    base, files = Scenario(km=km).changed({"track.seed": 1}), []
    for number in range(count):
        changes = {"seed": number, "start_m": 30 * number, "sensor.odometer_error": 0.002 * number}
        scenario = base.changed(changes)
        files.append(folder / f"{km} km {number}.parquet")
        railsift.write(simulate(scenario, seen_from(scenario, place_defects(base))), files[-1])
    return files


def repeat_run(store: Store, count: int) -> None:
    """Copy the last run's rows in every table, a day apart, until the store has so many runs."""
    (last,) = store.execute("SELECT max(run) FROM runs").fetchone()
    tables = ["runs", "run_samples", "envelopes", "sizes", "sensors", "events", "comparisons"]
    own = {
        "run": "n.value",
        "journey": "n.value",
        "step": "n.value - 1",
        "learned": "0",
        "date": f"date('{FIRST_DAY}', n.value || ' days')",
        "signal_key": "hex(randomblob(32))",
    }
    for table in tables:
        names = store.query(f"SELECT * FROM {table} LIMIT 0").columns
        store.execute(
            f"INSERT INTO {table} SELECT {', '.join(own.get(n, f't.{n}') for n in names)} "
            f"FROM {table} t, json_each(?) n WHERE t.run = ?",
            (str(list(range(last + 1, count + 1))), last),
        )
    drop_cache(store)
    update_states(store)


def crowd(store: Store, count: int, length_m: float) -> None:
    """Add sites that every run raised, with the figures of the first site."""
    (last,) = store.execute("SELECT max(site) FROM sites").fetchone()
    places = pd.DataFrame({"position_m": np.linspace(150, length_m - 150, count - last)})
    store.insert("sites", places.assign(rail="left", length_m=0))
    names = ", ".join(store.query("SELECT * FROM events LIMIT 0").columns[1:])
    query = f"INSERT INTO events SELECT s.site, {names} FROM sites s, events e "
    store.execute(f"{query} WHERE s.site > ? AND e.site = 1", (last,))


def scale(folder: Path, km: float = 20) -> None:
    """The cost of a store's age. Its older runs are copies, and the run that is added is not."""
    *files, newest = write_runs(folder, km, 3)
    for number, file in enumerate(files):
        date = FIRST_DAY + datetime.timedelta(days=number)
        line.add_run(young := folder / "young.line", railsift.read(file), date=date)
    add = partial(line.add_run, recording=railsift.read(newest), date=datetime.date(2024, 1, 1))
    for count in (10, 1000):
        with open_store(old := Path(shutil.copy(young, folder / "old.line")), "write") as store:
            repeat_run(store, count - 1)
        copies = (shutil.copy(old, folder / "tried.line") for _ in range(3))
        print(
            f"Adding run {count:,} of {km} km: {min(cpu_s(partial(add, c)) for c in copies):.2f} s"
        )
    with open_store(old := Path(shutil.copy(young, folder / "old.line")), "write") as store:
        crowd(store, 10_000, 1000 * km)
        repeat_run(store, 500)
    for name in TABLES:
        print(
            f"{name}, 10,000 sites and 500 runs: {cpu_s(partial(getattr(line, name), old)):.2f} s"
        )
    print(f"Adding a run to that: {cpu_s(partial(add, old)):.2f} s")
    print(f"A verdict on it: {cpu_s(partial(line.record_verdict, old, 'S0001', 'repaired')):.2f} s")
    print(f"line sites on it: {command(*RAILSIFT, 'line', 'sites', old).cpu_s:.2f} s")


def run(data: Path | None) -> None:
    with tempfile.TemporaryDirectory() as name:
        scale(Path(name))
