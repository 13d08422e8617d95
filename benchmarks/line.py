"""Trends and the line store's cost. All recordings here are simulated."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from timing import RAILSIFT, command, once

import railsift
from railsift import line
from railsift.line.store import open_store
from railsift.line.worklist.states import update_states
from railsift.simulation import Scenario, place_defects, seen_from, simulate, varied



def confusion(title: str, table: pd.DataFrame, true: str, said: str) -> None:
    right = table[true] == table[said]
    print(f"\n{title}: {right.sum()} of {len(table)} right, {right.mean():.1%}")
    print(pd.crosstab(table[true].to_numpy(), table[said].to_numpy()).to_string())


def outside(data: Path) -> None:


def timed(title: str, *arguments: object) -> None:
    cost = command(*RAILSIFT, *arguments)
    print(f"{title}: {cost.wall_s:.2f} s, {cost.cpu_s:.2f} s of CPU")


def speed(folder: Path) -> None:
    base, store = Scenario(km=113).changed({"track.seed": 1}), folder / "long.line"
    later = base.changed({"seed": 1, "start_m": 60, "sensor.odometer_error": 0.004})
    for name, scenario in {"first": base, "later": later}.items():
        run = simulate(scenario, seen_from(scenario, place_defects(base)))
        railsift.write(run, folder / f"{name}.parquet")
    print()
    timed("line add, first 113 km", "line", "add", store, folder / "first.parquet")
    size = store.stat().st_size
    timed("detect, 113 km", "detect", folder / "later.parquet", "-o", folder / "out")
    timed("line add, later 113 km", "line", "add", store, folder / "later.parquet")
    print(f"Store: {size / 1e6:.2f} MB, and {(store.stat().st_size - size) / 1e6:.2f} MB a run")

    crowd(Path(shutil.copy(store, crowded := folder / "crowded.line")))
    sites, wall_s = once(lambda: line.sites(crowded))
    print(f"sites(), {len(sites):,} sites and 100 runs: {wall_s:.2f} s")
    timed("line sites", "line", "sites", crowded)
    timed("line sites -o CSV", "line", "sites", crowded, "-o", folder / "sites.csv")


def crowd(store: Path) -> None:
    """Copy rows until the store has 100 runs that each saw the same 10,000 sites."""
    with open_store(store, "write") as rows:
        run, event = (rows.table(f"SELECT * FROM {name} LIMIT 1") for name in ("runs", "events"))
        rows.insert("runs", run.loc[[0] * 98].assign(run=range(3, 101), journey=range(3, 101)))
        rows.execute(
            "INSERT INTO envelopes SELECT r.run, rail, first_m, levels, agreement "
            "FROM runs r, envelopes e WHERE r.run > 2 AND e.run = 1"
        )
        for name in ("states", "events", "sites"):
            rows.execute(f"DELETE FROM {name}")
        places = pd.DataFrame({"position_m": np.linspace(50, 112_900, 10_000)})
        rows.insert("sites", places.assign(rail="left", length_m=0))
        values = (
            event.iloc[0, 2:].astype(object).map(lambda v: v.item() if hasattr(v, "item") else v)
        )
        marks = ", ".join("?" * len(values))
        rows.execute(f"INSERT INTO events SELECT site, run, {marks} FROM sites, runs", list(values))
        wall_s = once(lambda: update_states(rows))[1]
    print(f"Trends of that many, on each add: {wall_s:.2f} s")


def run(data: Path | None) -> None:
    with tempfile.TemporaryDirectory() as name:
        if data:
            outside(data / "yardstick")
        else:
            print("\nSkipped the independent simulator's trends: no data folder given.")
        speed(Path(name))
