"""Small simulated runs, held in memory so that a test can spoil them."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

import railsift
from railsift.core.recording import join_packets
from railsift.preprocess.position.odometry import locate
from railsift.simulation import Scenario

STEADY = Scenario().changed(
    {"speed": {"min_kmh": 150, "max_kmh": 170}, "ringing.bursts_per_km": 0, "km": 3}
)
FOUR_WHEELS = {"vehicle.axles_behind_m": [0, 2.5], "vehicle.rails": ["left", "right"]}


def squats(*positions_m, depth_mm=0.35, rail="left"):
    return pd.DataFrame(
        {
            "position_m": np.array(positions_m, float),
            "kind": "squat",
            "rail": rail,
            "depth_mm": depth_mm,
            "length_m": 0.1,
        }
    )


def joints(*positions_m, depth_mm=1.0):
    return squats(*positions_m, depth_mm=depth_mm).assign(kind="joint", length_m=1.0)


def samples_of(recording):
    """All samples as one packet, which the caller may change."""
    return join_packets(list(recording.packets()))


def from_samples(recording, packet, size=50_000, **fields):
    def packets():
        return (packet[start : start + size] for start in range(0, len(packet), size))

    return replace(recording, packets=packets, samples=len(packet), **fields)


def simulated(defects=None, scenario=STEADY, **changes):
    recording = railsift.simulate(scenario.changed(changes), defects)
    return from_samples(recording, samples_of(recording))


def choose(detector, trees=50):
    """The settings for a detector by name, with a forest that is small enough to be quick."""
    return {"detector": detector} | ({"iforest.trees": trees} if detector == "iforest" else {})


def travel_m(recording):
    return np.concatenate([located.position_m for located in locate(recording)])


def rows_between(recording, start_m, end_m):
    return slice(*np.searchsorted(travel_m(recording), [start_m, end_m]))


def with_lateral(recording, pushes=()):
    """Give each wheel a Y that sways by a few kN.

    A push is (position_m, length_m, Y/Q), and acts on the wheels of the left rail.
    """
    packet, lead_m = samples_of(recording), travel_m(recording)
    lateral_kn = np.empty_like(packet.values)
    for wheel, y_kn, q_kn in zip(recording.channels, lateral_kn, packet.values, strict=True):
        along_m = lead_m - wheel.behind_m
        y_kn[:] = 2 + 4 * np.sin(2 * np.pi * along_m / 17)
        for position_m, length_m, ratio in pushes if wheel.rail == "left" else ():
            np.copyto(y_kn, ratio * q_kn, where=np.abs(along_m - position_m) < length_m / 2)
    channels = tuple(replace(wheel, lateral=f"Y{wheel.name[1:]}") for wheel in recording.channels)
    return from_samples(recording, replace(packet, lateral_kn=lateral_kn), channels=channels)


PLACES_M = (400.0, 1000.0, 1900.0, 2600.0)


@cache
def four_squats():
    return simulated(squats(*PLACES_M))


def found_m(result):
    return sorted(result.events["position_m"])


def gaps(result, reason):
    table = result.not_assessed
    return table[table["reason"] == reason]
