"""Service trains: positions from a receiver or pulses, poor speeds on a line, and a day's file."""

import datetime
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import railsift
from railsift import line
from railsift.fleet.archive import Order
from railsift.fleet.lines import add_runs
from railsift.line.alignment.projection import project_detections
from railsift.line.store import open_store
from railsift.line.store.strips import CONTRAST, FOREIGN, load_envelopes

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from service_trains import Ride, join_rides, list_joints, metro

# None of these seeds was used for tuning.
SEEDS = range(9100, 9110)
JOINTS_M = np.arange(130.0, 1950, 190)
TUNNEL_M = (250, 750)
STRICT = {"false_alarms_per_100km": 0.1}
VEHICLES = {
    "one axle box": {},
    "round wheel": {"wheels.out_of_round_um": 0},
    "two axles": {"vehicle.axles_behind_m": [0, 2.5]},
}


def run(data: Path | None) -> None:
    with TemporaryDirectory() as name:
        for vehicle, changes in VEHICLES.items():
            scenario = metro(**changes, **{"track.seed": 91, "speed.halts_m": [0, 1000, 2000]})
            rides = [
                Ride.simulate(scenario.changed({"seed": seed}), list_joints(*JOINTS_M))
                for seed in SEEDS
            ]
            print(f"{vehicle}:")
            sources(rides, Path(name))
            late_speeds(rides, Path(name, f"{vehicle}.line"))
        for axles, source in (([0, 2.5], "fixes"), ([0], "speed")):
            day(axles, source, Path(name, f"{len(axles)} {source}"))


def sources(rides: list[Ride], folder: Path) -> None:
    """How far from their places the joints are found, and what each source costs."""
    rng = np.random.default_rng(0)
    readers = {
        "good speed": lambda r: r.read(columns={"speed_kmh": 3.6 * r.samples.speed_mps}),
        "pulses": lambda r: r.read(columns={"tacho": r.pulses()}, pulses="tacho:0.05m"),
        "fixes": lambda r: r.read(r.fixes(rng), folder),
        "fixes, tunnel": lambda r: r.read(r.fixes(rng, tunnel_m=TUNNEL_M), folder),
    }
    for name, read in readers.items():
        errors_m, covered, missed, cpu_s = [], 0, 0, []
        for ride in rides:
            recording, start_s = read(ride), time.process_time()
            result = railsift.detect(recording, **STRICT)
            cpu_s.append(time.process_time() - start_s)
            off_m = np.abs(result.events["position_m"].to_numpy() - JOINTS_M[:, None]).min(axis=1)
            missed += int((off_m > 90).sum())
            errors_m.append(off_m.max())
            stated_m = [
                finding.figures["error_m" if kind == "position estimate" else "length_m"]
                for finding in result.summary.sensor_findings
                if (kind := finding.kind) in ("position estimate", "gap crossed")
            ]
            covered += off_m.max() <= max(stated_m, default=np.inf)
        print(
            f"  {name}: {missed} joints missed; a run's worst is {np.median(errors_m):.1f} m off, "
            f"at most {max(errors_m):.1f} m; within the stated error in {covered} of {len(rides)} "
            f"runs; {np.median(cpu_s):.2f} s"
        )


def late_speeds(rides: list[Ride], store: Path) -> None:
    """Runs whose 1 Hz speed is half a second late, with 0.15 m/s of noise, on one line."""
    rng, shares, places_m = np.random.default_rng(0), [], []
    for number, ride in enumerate(rides, 1):
        recording = ride.read(ride.speeds(rng), store.parent)
        added = line.add_run(store, recording, date=datetime.date(2026, 3, number), **STRICT)
        with open_store(store) as own:
            found_m = project_detections(own, added.run)["position_m"].to_numpy()
            values = load_envelopes(own, added.run)["left"].values
        places_m.append(found_m[np.abs(found_m - JOINTS_M[:, None]).argmin(axis=1)])
        matched = (np.isfinite(values[CONTRAST]) & (values[-1] != FOREIGN)).sum()
        shares.append(min(matched / 1000 / added.result.summary.km_assessed, 1))
    kinds = line.sites(store)["kind"].value_counts().to_dict()
    print(
        f"  late speeds: {np.mean(shares[1:]):.1%} matched, at least {min(shares[1:]):.1%}; "
        f"sites {kinds} for {len(JOINTS_M)} joints, each run within "
        f"{np.abs(places_m - places_m[0]).max():.2f} m of them"
    )


def day(axles: list[float], source: str, folder: Path) -> None:
    """Six journeys of 4 km, out on one track and back on the other, into two stores."""
    tracks = [
        pd.concat([list_joints(350, 1620, 3300), list_joints(800, 2400, rail="right")]),
        pd.concat([list_joints(700, 2550), list_joints(1300, 1620, 3650, rail="right")]),
    ]
    rides = []
    for index, seed in enumerate(SEEDS[:6]):
        changes = {"track.seed": 92 + index % 2, "speed.halts_m": list(range(0, 4001, 1000))}
        changes |= {"vehicle": {"rails": "left,right", "axles_behind_m": axles}, "seed": seed}
        scenario = metro(4, reverse=index % 2, start_m=4000 * (index % 2), **changes)
        rides.append(Ride.simulate(scenario, tracks[index % 2]))
    whole, rng = join_rides(rides), np.random.default_rng(0)
    folder.mkdir()
    whole.logger().to_parquet(path := folder / "2026-03-02.parquet")
    receiver = whole.fixes(rng) if source == "fixes" else whole.speeds(rng)
    receiver.to_csv(folder / "receiver.csv", index=False)
    reading = {"with_files": folder / "receiver.csv", "setup": whole.setup()}
    for track, truth in enumerate(tracks):
        store = folder / f"{track}.line"
        outcomes = list(add_runs(store, [path], Order(None, STRICT, reading), start_with=1 + track))
        sites = line.sites(store)
        # The second line counts, and names its rails, along the way back.
        places_m = np.abs(4000 * track - truth["position_m"].to_numpy())
        same_rail = (sites["rail"].to_numpy() == truth["rail"].to_numpy()[:, None]) != track
        near = same_rail & (np.abs(sites["position_m"].to_numpy() - places_m[:, None]) < 25)
        print(
            f"day, {len(axles)} axles, {source}, track {track + 1}: "
            f"{sum(bool(own.added) for own in outcomes)} journeys added, "
            f"{sum(own.is_left for own in outcomes)} left; {len(sites)} sites, and "
            f"{(near.sum(axis=1) == 1).sum()} of {len(truth)} defects have one on their rail"
        )
