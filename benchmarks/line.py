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

DEPTHS = {
    "stable": (1, 1, 1, 1),
    "growing": (0.7, 0.9, 1.15, 1.5),
    "new": (0, 0, 0, 1),
    "repaired": (1, 1, 1, 0),
}


def confusion(title: str, table: pd.DataFrame, true: str, said: str) -> None:
    right = table[true] == table[said]
    print(f"\n{title}: {right.sum()} of {len(table)} right, {right.mean():.1%}")
    print(pd.crosstab(table[true].to_numpy(), table[said].to_numpy()).to_string())


def against(store: Path, truth: pd.DataFrame) -> pd.DataFrame:
    """Each defect with its nearest site's trend and error, and the number of sites near it."""
    sites = line.sites(store)
    apart = np.abs(truth["position_m"].to_numpy()[:, None] - sites["position_m"].to_numpy())
    if "rail" in truth:
        apart[truth["rail"].to_numpy()[:, None] != sites["rail"].to_numpy()] = np.inf
    said = sites["trend"].to_numpy()[apart.argmin(axis=1)]
    return truth.assign(said=said, error_m=apart.min(axis=1), sites=(apart < 5).sum(axis=1))


def report_sites(title: str, table: pd.DataFrame) -> None:
    found = table[table["sites"] > 0]
    confusion(title, found, "trend", "said")
    print(
        f"{len(found)} of {len(table)} defects have a site, {(found['sites'] > 1).sum()} have two; "
        f"the largest error is {found['error_m'].max():.2f} m"
    )


def classify_trends(folder: Path) -> None:
    """Four runs a line, the third backwards, each with its own start, odometer and speeds."""
    tables = []
    for seed in range(600, 608):
        base = varied(seed, km=2.5, quantity="force" if seed % 4 else "acceleration")
        base = base.changed({"track.seed": seed, "vehicle.rails": "left,right"})
        rng, truth = np.random.default_rng(seed), place_defects(base, 36)
        truth["trend"] = rng.choice(list(DEPTHS), len(truth), p=[0.5, 0.25, 0.125, 0.125])
        for run in range(4):
            changes = {"seed": 10 * seed + run, "reverse": run == 2}
            if run:
                changes["start_m"] = 2500 * (run == 2) + rng.uniform(-90, 90)
                changes["sensor.odometer_error"] = rng.uniform(-0.01, 0.01)
            scale = [DEPTHS[trend][run] for trend in truth["trend"]]
            scenario, defects = (
                base.changed(changes),
                truth.assign(depth_mm=truth["depth_mm"] * scale),
            )
            line.add_run(folder / f"{seed}.line", simulate(scenario, seen_from(scenario, defects)))
        tables.append(against(folder / f"{seed}.line", truth))
    report_sites("Trends, 8 random lines", table := pd.concat(tables))
    growing = table.query("trend == 'growing' and sites > 0")
    print((growing["said"] == "growing").groupby(growing["kind"]).agg(["sum", "size"]))


def outside(data: Path, folder: Path) -> None:
    for run in range(1, 5):
        line.add_run(folder / "repeat.line", railsift.read(data / f"repeat_{run}.parquet"))
    table = against(folder / "repeat.line", pd.read_csv(data / "repeat.truth.csv"))
    report_sites("Trends, independent simulator", table)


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
        classify_trends(Path(name))
        if data:
            outside(data / "yardstick", Path(name))
        else:
            print("\nSkipped the independent simulator's trends: no data folder given.")
        speed(Path(name))
