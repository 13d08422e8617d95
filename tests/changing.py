"""A short line whose rail changes by too little for one run to see."""

import sqlite3
from contextlib import closing
from functools import cache

from lines import day
from runs import STEADY, simulated, squats

from railsift import line
from railsift.simulation import seen_from

QUIET = STEADY.changed(
    {"km": 0.6, "track.seed": 21, "track.unrepeated_share": 0.1, "sensor.rate_hz": 2500}
    | {"sensor.bandwidth_hz": 400, "furniture.weld_every_m": 108}
)
DIP_M, FAINT_MM = 330.0, 0.045
VARIANTS = {
    "same": {},
    "turned": {"reverse": True, "start_m": 610, "vehicle.rails": "right"},
    "other vehicle": {"vehicle.unsprung_kg": 600, "vehicle.wheel_radius_m": 0.42}
    | {"speed.min_kmh": 100, "speed.max_kmh": 110, "sensor.odometer_error": 0.005},
    "acceleration": {"sensor.quantity": "acceleration", "sensor.bandwidth_hz": 900},
    "two axles": {"vehicle.axles_behind_m": [0, 2.5]},
    "ground": {"track.times_ground": 1, "track.roughness_db": -3},
    "unrepeatable": {"track.unrepeated_share": 1},
    "dull": {"sensor.bandwidth_hz": 60},
}


@cache
def ride(seed, depth_mm=0.0, variant="same"):
    scenario = QUIET.changed({"seed": seed, **VARIANTS[variant]})
    dip = squats(DIP_M, depth_mm=depth_mm).assign(length_m=0.2)
    return simulated(seen_from(scenario, dip) if depth_mm else None, scenario)


def add(store, seed, *how, on=None):
    """Run `seed` takes place on day 30 `seed`, unless another is given."""
    return line.add_run(store, ride(seed, *how), date=day(30 * seed if on is None else on))


def sites_at_dip(store):
    sites = line.sites(store)
    return sites[(sites["position_m"] - DIP_M).abs() < 1]


def remembered(store):
    """All that change detection keeps, but for the numbers of the runs and sites."""
    queries = [
        "SELECT rail, piece, signal, challenger FROM memory",
        "SELECT step, work, threshold, coherence FROM comparisons",
        "SELECT step, position_m, outcome, score, next_step, evidence FROM changes",
    ]
    with closing(sqlite3.connect(store)) as connection:
        return [connection.execute(query).fetchall() for query in queries]
