"""Two small simulated lines: one with four runs in a store, and one with faulty runs to add."""

import datetime
import shutil
import tempfile
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from runs import STEADY, from_samples, joints, rows_between, samples_of, simulated, travel_m

from railsift import line
from railsift.line.journeys.measuring import measure
from railsift.simulation import seen_from

LINE = STEADY.changed({"km": 2, "track.seed": 7, "vehicle.rails": ["left", "right"]})
TRUTH = pd.DataFrame(
    [
        (300.0, "left", "joint", 1.0, "growing", (0.8, 1.1, 1.5, 2.1)),
        (600.0, "right", "squat", 0.1, "stable", (0.4, 0.4, 0.4, 0.4)),
        (900.0, "left", "joint", 1.0, "repaired", (2.0, 2.0, 2.0, 0.0)),
        (1200.0, "right", "joint", 1.0, "new", (0.0, 0.0, 0.0, 2.5)),
        (1500.0, "left", "weld", 0.5, "stable", (0.8, 0.8, 0.8, 0.8)),
        (1700.0, "right", "weld", 0.6, "stable", (0.7, 0.7, 0.7, 0.7)),
    ],
    columns=["position_m", "rail", "kind", "length_m", "trend", "depths_mm"],
)
_RUNS = (
    {},
    {"start_m": 83, "sensor.odometer_error": 0.005, "speed.min_kmh": 120, "speed.max_kmh": 130},
    {"start_m": 1960, "reverse": True, "sensor.odometer_error": -0.01},
    {"start_m": -70, "sensor.odometer_error": 0.02},
)
add_run = partial(line.add_run, false_alarms_per_100km=0.05)
"""The defects here are large, and the tests count sites."""
_FOLDER = tempfile.TemporaryDirectory()


@cache
def run(number):
    scenario = LINE.changed({"seed": number + 1, **_RUNS[number]})
    defects = TRUTH.assign(depth_mm=[depths[number] for depths in TRUTH["depths_mm"]])
    return simulated(seen_from(scenario, defects), scenario)


@cache
def _built(runs):
    path = Path(_FOLDER.name, f"{runs}.line")
    if runs > 1:
        shutil.copy(_built(runs - 1), path)
    add_run(path, run(runs - 1))
    return path


def store_in(folder, runs=4):
    return Path(shutil.copy(_built(runs), folder / "main.line"))


def site_at(store, position_m):
    sites = line.sites(store)
    (row,) = np.flatnonzero((sites["position_m"] - position_m).abs() < 1.5)
    return sites.iloc[row]


SHORT = LINE.changed({"km": 0.9, "vehicle.rails": ["left"], "sensor.rate_hz": 2500})
KEPT_M, MENDED_M = 450.0, 750.0
"""Two joints on the short line. Only the second is ever repaired."""
_LOOP_M = (400, 500)


@cache
def passage(fault="none", seed=0, *, mended=False, depth_mm=2.0):
    """A run over the short line with a fault that hides or shrinks the joint at `KEPT_M`."""
    changes = {
        "slow": {"speed.min_kmh": 50, "speed.max_kmh": 55},
        "dull": {"sensor.bandwidth_hz": 60},
    }
    other = {"track.seed": 8}
    scenario = SHORT.changed({"seed": 100 + seed, **changes.get(fault, {})})
    defects = joints(KEPT_M, *[MENDED_M] * (not mended), depth_mm=depth_mm)
    made = (
        simulated(None, scenario, **other)
        if fault == "other track"
        else simulated(defects, scenario)
    )
    packet, loop = samples_of(made), rows_between(made, *_LOOP_M)
    if fault == "loop":
        packet.values[:, loop] = samples_of(simulated(None, scenario, **other)).values[:, loop]
    elif fault == "hum":
        packet.values[:, loop] = 76 + 2 * np.sin(2 * np.pi * 50 * packet.time_s[loop])
    elif fault == "gain":
        packet.values[:] = 76 + 0.35 * (packet.values - 76)
    elif fault == "stall":
        distance_m = travel_m(made)
        distance_m[loop] = _LOOP_M[0]
        packet = replace(packet, distance_m=distance_m)
    return from_samples(made, packet, name=f"{fault} {seed}")


_MEASURED = {}


def measure_once(recording, how, progress, fixes):
    """Stands in for `measure`, so that a cached recording is scanned only once."""
    if (key := (recording.packets, recording.doubts)) not in _MEASURED:
        _MEASURED[key] = measure(recording, how, progress)
    return replace(_MEASURED[key], fixes=fixes, started=recording.started)


def day(number):
    return datetime.date(2025, 1, 1) + datetime.timedelta(days=int(number))


def northward():
    """A route along the meridian 9 E, where a degree of latitude is 111,132 m."""
    return pd.DataFrame({"position_m": [0, 2000], "lat": [45, 45 + 2000 / 111_132], "lon": 9.0})


@cache
def _dated():
    path = Path(shutil.copy(_built(4), Path(_FOLDER.name, "dated.line")))
    for number in range(4):
        line.set_date(path, number + 1, day(30 * number))
    return path


def dated_store_in(folder):
    """The four runs, 30 days apart."""
    return Path(shutil.copy(_dated(), folder / "main.line"))
