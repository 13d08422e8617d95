"""Change detection: what it finds, its false new sites, and its cost. All runs are simulated."""

import datetime
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import railsift
from railsift import line
from railsift.simulation import Scenario, place_defects, seen_from, simulate, varied

HELD_OUT = range(1700, 1712)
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


def count_finds(folder: Path, seed: int, unrepeated: float) -> list[dict[str, object]]:
    """54 defects appear after 1, 3 or 10 runs without them."""
    base, rows = draw_line(seed, 4, unrepeated), []
    store, trial = folder / f"{seed} {unrepeated}.line", folder / "trial.line"
    for earlier in range(1, 11):
        add(store, draw_run(base, earlier - 1), None, earlier)
        for share in (4, 8) if earlier in (1, 3, 10) else ():
            truth = place_defects(base, 54, scale=1 / share)
            shutil.copy(store, trial)
            # Half of the lines meet their defects in the other direction.
            add(trial, draw_run(base, 13 + seed // 2 % 4), truth, 20)
            new = list_new_sites(trial, set(line.sites(store)["site"]))
            score = railsift.evaluate(new[["position_m"]], truth[["position_m"]])
            counts = {"true": score.true_positives, "false": score.false_positives}
            rows.append(
                {
                    "seed": seed,
                    "unrepeated": unrepeated,
                    "earlier": earlier,
                    "share": share,
                    **counts,
                    "missed": score.false_negatives,
                }
            )
    return rows


def report_finds(table: pd.DataFrame, by: list[str]) -> None:
    sums = table.groupby(by)[["true", "false", "missed"]].sum()
    f1 = 2 * sums["true"] / (2 * sums["true"] + sums["false"] + sums["missed"])
    print(sums.assign(f1=f1.round(3)).to_string())


def run(data: Path | None) -> None:
    with tempfile.TemporaryDirectory() as name:
        rows = [row for s in HELD_OUT for u in (0.1, 0.3) for row in count_finds(Path(name), s, u)]
        report_finds(pd.DataFrame(rows), ["unrepeated", "share", "earlier"])
