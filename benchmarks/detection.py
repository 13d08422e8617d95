"""What the default detector finds, and how often it is wrong, with no labels and no model."""

from pathlib import Path

import numpy as np
import pandas as pd

import railsift
from railsift.simulation import place_defects, simulate, varied
from railsift.study.metrics import best_threshold

# None of these seeds was used for tuning.
HEALTHY_SEEDS = range(5200, 5225)
REPEATING_SEEDS = range(6000, 6020)
REAL = {"distance": "Meter:km", "speed": "Speed:km/h", "signal": ["Left:m/s2", "Right:m/s2"]}
REAL_IMPACTS_M = [1013.7, 1022.2, 1026.5, 1044.0, 1090.6, 1108.0, 1136.8, 1149.8, 1157.8]


def run(data: Path | None) -> None:
    false_alarms()
    flats()
    repeating()
    if data is None:
        print("Skipped without --data: the yardstick, the paper's nine on it, the real recording.")
        return
    yardstick(data / "yardstick")
    nine(data / "yardstick")
    real(data / "real")


def false_alarms() -> None:
    print("False alarms per 100 km, on 25 varied healthy simulations of 40 km")
    events: dict[int, list[pd.DataFrame]] = {5: [], 50: []}
    speeds = []
    for seed in HEALTHY_SEEDS:
        run = simulate(varied(seed, km=40))
        for rate, found in events.items():
            result = railsift.detect(run, false_alarms_per_100km=rate)
            found.append(result.events)
        speeds.append(result.overview["speed_kmh"])
    speed = pd.concat(speeds)
    thirds = np.linspace(speed.min() - 1e-3, speed.max(), 4)
    km = np.histogram(speed, thirds)[0] / 100
    for rate, found in events.items():
        table = pd.concat(found)
        by_third = 100 * np.histogram(table["speed_kmh"], thirds)[0] / km
        print(
            f"  asked {rate:>2}: {100 * len(table) / km.sum():.1f}; by thirds of "
            f"{thirds[0]:.0f}-{thirds[-1]:.0f} km/h: {by_third.round(1)}"
        )


def flats() -> None:
    print("One simulated wheel with a flat, 8 runs of 8 km with a halt and 27 defects each")
    for length_mm in (0, 25, 60):
        totals = np.zeros(3, int)
        for seed in range(3000, 3008):
            scenario = varied(seed, km=8).changed({"speed.halts_m": [4000]})
            if length_mm:
                scenario = scenario.changed(
                    {"wheels": {"flat_on": "Q1L_kN", "flat_length_mm": length_mm}}
                )
            truth = place_defects(scenario, 27, scale=0.6)
            result = railsift.detect(simulate(scenario, truth))
            scored = railsift.evaluate(result.events, truth)
            told = sum(finding.kind == "wheel flat" for finding in result.summary.wheel_findings)
            totals += [scored.true_positives, scored.false_positives, told]
        print("  {:>2} mm: {} found, {} false, flat reported in {}".format(length_mm, *totals))


def repeating() -> None:
    errors_m, blamed = [], 0
    for seed in REPEATING_SEEDS:
        rng = np.random.default_rng(seed)
        places_m = np.arange(1200, 1200 + rng.uniform(200, 1000), rng.uniform(2.4, 3.6))
        squats = {"position_m": places_m, "kind": "squat", "depth_mm": 0.3, "length_m": 0.1}
        result = railsift.detect(simulate(varied(seed, km=4), pd.DataFrame(squats)))
        blamed += any(finding.kind == "wheel flat" for finding in result.summary.wheel_findings)
        for row in result.events.query("kind == 'repeating'").head(1).itertuples():
            ends_m = np.array([row.position_m, row.position_m + row.extent_m])
            errors_m.append(np.abs(ends_m - places_m[[0, -1]]).max())
    print(
        f"Squats every 2.4 to 3.6 m for 200 to 1,000 m, in {len(REPEATING_SEEDS)} varied runs: "
        f"{len(errors_m)} are a stretch, with ends within {max(errors_m):.0f} m; "
        f"{blamed} are taken for a flat"
    )


def yardstick(folder: Path) -> None:
    healthy = railsift.detect(railsift.read(folder / "healthy.parquet"))
    print(f"Yardstick (simulated elsewhere)\n  healthy: {len(healthy.events)} events")
    for name in ("full_size", "half_size", "bad_day"):
        setup = folder / "bad_day.toml" if name == "bad_day" else None
        result = railsift.detect(railsift.read(folder / f"{name}.parquet", setup=setup))
        scored = railsift.evaluate(result.events, pd.read_csv(folder / f"{name}.truth.csv"))
        print(
            f"  {name}: F1 {scored.f1.value:.3f}, {scored.true_positives} found, "
            f"{scored.false_positives} false, {scored.false_negatives} missed"
        )
    print(f"  bad_day wheels: {[finding.text for finding in result.summary.wheel_findings]}")
    print(result.not_assessed.query("reason != 'edge'").to_string(index=False))


def nine(folder: Path) -> None:
    print("The paper's nine, trained on the healthy run: best-case F1 (and without labels)")
    for detector in ("ocsvm", "iforest", "lof"):
        for features in ("space", "spectral", "mixed"):
            healthy = railsift.read(folder / "healthy.parquet")
            model, cells = railsift.train(healthy, detector=detector, features=features), []
            for name in ("full_size", "half_size"):
                run = railsift.read(folder / f"{name}.parquet")
                truth = pd.read_csv(folder / f"{name}.truth.csv")
                many = railsift.detect(run, model, false_alarms_per_100km=1000).events
                own = railsift.evaluate(railsift.detect(run, model).events, truth)
                cells.append(
                    f"{name} {best_threshold(many, truth)[1].f1.value:.3f} ({own.f1.value:.2f})"
                )
            print(f"  {detector:8}{features:10}{'   '.join(cells)}", flush=True)


def real(folder: Path) -> None:
    events = railsift.detect(railsift.read(folder / "impacts_km1-2.csv", **REAL)).events
    largest_m = events["position_m"].head(30).to_numpy()
    found = sum(np.abs(largest_m - place).min() <= 1 for place in REAL_IMPACTS_M)
    print(
        f"Real recording: {found} of 9 listed impacts among the 30 largest of {len(events)} events"
    )
