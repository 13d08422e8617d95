"""Change detection: what it finds, its false new sites, and its cost. All runs are simulated."""

import datetime
import shutil
import tempfile
import tracemalloc
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from line import FIRST_DAY, cpu_s, repeat_run
from timing import RAILSIFT, command

import railsift
from railsift import line
from railsift.line.store import open_store
from railsift.simulation import Scenario, place_defects, seen_from, simulate, varied

HELD_OUT = range(1700, 1708)
"""No constant was tuned on these seeds."""


def draw_line(seed: int, km: float, unrepeated: float = 0.1) -> Scenario:
    """A furnished line. Every fourth is measured by axle-box acceleration."""
    base = varied(seed, km=km, quantity="force" if seed % 4 else "acceleration", furnished=True)
    return base.changed({"track.seed": seed, "track.unrepeated_share": unrepeated})


def draw_run(base: Scenario, number: int) -> Scenario:
    """Each run has its own speeds, wheel and odometer. Every third goes the other way, on the same
    rail, and every second is by another vehicle with another sensor."""
    if number == 0:
        return base
    seed = 1000 * base.seed + number
    rng, reverse = np.random.default_rng(seed), number % 3 == 2
    changes = {
        "seed": seed,
        "reverse": reverse,
        "vehicle.rails": "right" if reverse else "left",
        "start_m": 1000 * base.km * reverse + rng.uniform(-20, 20),
        "sensor.odometer_error": rng.uniform(-0.005, 0.005),
    }
    if number % 2:
        changes |= {
            "vehicle.unsprung_kg": 0.75 * base.vehicle.unsprung_kg,
            "vehicle.wheel_radius_m": 0.93 * base.vehicle.wheel_radius_m,
            "sensor.bandwidth_hz": 0.8 * base.sensor.bandwidth_hz,
        }
    return base.changed(changes)


def add(store: Path, scenario: Scenario, defects: pd.DataFrame | None, day: int) -> line.Added:
    run = simulate(scenario, None if defects is None else seen_from(scenario, defects))
    return line.add_run(store, run, date=datetime.date(2020, 1, 1) + datetime.timedelta(day))


def list_new_sites(store: Path, known: set[str]) -> pd.DataFrame:
    sites = line.sites(store)
    return sites[(sites["trend"] == "new") & ~sites["site"].isin(known)]


def score(found: pd.DataFrame, truth: pd.DataFrame) -> dict[str, int]:
    counts = railsift.evaluate(found[["position_m"]], truth[["position_m"]])
    return {
        "true": counts.true_positives,
        "false": counts.false_positives,
        "missed": counts.false_negatives,
    }


def follow_line(folder: Path, seed: int, unrepeated: float) -> Iterator[dict[str, object]]:
    """Ten runs over an unchanged line. After 1, 3 and 10 of them, a copy meets 54 new defects."""
    base, known = draw_line(seed, 4, unrepeated), pd.DataFrame({"site": [], "position_m": []})
    store, trial = folder / f"{seed} {unrepeated}.line", folder / "trial.line"
    for earlier in range(1, 11):
        add(store, draw_run(base, earlier - 1), None, 14 * earlier)
        if earlier > 1:
            # A weld beyond the first run's ends is rightly new, so the ends are left out.
            new = list_new_sites(store, set(known["site"]))
            false = int(new["position_m"].between(25, 3975).sum())
            yield {"unrepeated": unrepeated, "km": 3.95, "false": false}
        known = line.sites(store)
        for share in (4, 8) if earlier in (1, 3, 10) else ():
            truth = place_defects(base, 54, scale=1 / share)
            shutil.copy(store, trial)
            # A quarter of the lines meet their defects in the other direction.
            add(trial, draw_run(base, 13 + seed // 2 % 4), truth, 200)
            new = list_new_sites(trial, set(known["site"])).query("25 < position_m < 3975")
            case = {"unrepeated": unrepeated, "share": share}
            yield case | {"earlier": earlier} | score(new, truth)
            if earlier == 3:
                # The sites that the run raised by itself, and that the line did not have.
                faint = line.changes(trial).query("faint")["site"]
                sites = line.sites(trial).query("25 < position_m < 3975")
                own = sites[~sites["site"].isin([*known["site"], *faint])]
                yield case | {"earlier": 0} | score(own, truth)


def report_finds(table: pd.DataFrame) -> None:
    print("New defects at 1/share of full size; 0 earlier runs means without change detection")
    sums = table.groupby(["unrepeated", "share", "earlier"])[["true", "false", "missed"]].sum()
    f1 = 2 * sums["true"] / (2 * sums["true"] + sums["false"] + sums["missed"])
    print(sums.astype(int).assign(f1=f1.round(2)).to_string())
    sums = table.dropna(subset="km").groupby("unrepeated")[["km", "false"]].sum()
    print("\nFalse new sites on unchanged lines, where 5 in 100 km were asked for")
    print(sums.assign(per_100km=100 * sums["false"] / sums["km"]).round(1).to_string())


def outside(data: Path, folder: Path) -> None:
    truth, last = pd.read_csv(data / "early.truth.csv"), railsift.read(data / "early_4.parquet")
    store, trial = folder / "early.line", folder / "trial.line"
    for earlier in (1, 2, 3):
        line.add_run(store, railsift.read(data / f"early_{earlier}.parquet"))
        line.add_run(shutil.copy(store, trial), last)
        counts = score(list_new_sites(trial, set()), truth)
        f1 = 2 * counts["true"] / (2 * counts["true"] + counts["false"] + counts["missed"])
        print(f"Independent simulator, {earlier} earlier runs: {counts}, F1 {f1:.3f}")


def measure_cost(folder: Path, km: float) -> None:
    """The third run of a long line, as a whole command and within Python."""
    base = Scenario(km=km).changed({"track.seed": 1, "track.unrepeated_share": 0.1})
    store, trial, sizes = folder / f"{km}.line", folder / "trial.line", [0]
    for number in range(3):
        scenario = base.changed({"seed": number, "sensor.odometer_error": 0.002 * number})
        run = simulate(scenario, seen_from(scenario, place_defects(base)))
        railsift.write(run, file := folder / f"long_{number}.parquet")
        if number:
            shutil.copy(store, trial)
        added = command(*RAILSIFT, "line", "add", store, file)
        sizes.append(store.stat().st_size)
    detected = command(*RAILSIFT, "detect", file, "-o", folder / "out", repeats=2)
    print(f"\nOn {km:g} km: line add {added.cpu_s:.2f} s of CPU, detect {detected.cpu_s:.2f} s")
    detect_s = min(cpu_s(lambda: railsift.detect(railsift.read(file))) for _ in range(2))
    add_s = min(
        cpu_s(lambda: line.add_run(shutil.copy(trial, folder / "copy.line"), railsift.read(file)))
        for _ in range(2)
    )
    print(f"In Python: add_run {add_s:.2f} s of CPU, detect {detect_s:.2f} s")
    tracemalloc.start()
    line.add_run(trial, railsift.read(file))
    print(f"add_run allocates at most {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")
    tracemalloc.stop()
    run_kb, whole_kb = (sizes[3] - sizes[2]) / 1000 / km, sizes[3] / 1000 / km
    print(f"Store, for a km of rail: {run_kb:.0f} kB a run, {whole_kb - 3 * run_kb:.0f} kB once")


def measure_ageing(folder: Path) -> None:
    """The cost of adding a run to a line of 300 m, around its 10th run and its 1,000th."""
    base = Scenario(km=0.3).changed({"track.seed": 1, "track.unrepeated_share": 0.1})
    joint, store = place_defects(base, 1, kinds=["joint"], scale=3), folder / "old.line"

    def add_each(numbers: range) -> float:
        costs_s = []
        for number in numbers:
            railsift.write(simulate(base, joint, seed=number), file := folder / "short.parquet")
            date = FIRST_DAY + datetime.timedelta(number)
            costs_s.append(cpu_s(partial(line.add_run, store, railsift.read(file), date=date)))
        return float(np.median(costs_s[-7:]))

    early_s = add_each(range(1, 14))
    with open_store(store, "write") as rows:
        repeat_run(rows, 993)
    late_s = add_each(range(994, 1004))
    print(f"A run of 300 m: {early_s:.3f} s of CPU as the 10th, {late_s:.3f} s as the 1,000th")


def run(data: Path | None) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rows = [row for s in HELD_OUT for u in (0.1, 0.3) for row in follow_line(folder, s, u)]
        report_finds(pd.DataFrame(rows))
        if data:
            outside(data / "line", folder)
        for km in (25, 100):
            measure_cost(folder, km)
        measure_ageing(folder)
