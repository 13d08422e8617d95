"""One short, eventful run that the live and the fleet tests share, and its models."""

from functools import cache

import numpy as np
import pandas as pd
from runs import FOUR_WHEELS, choose, from_samples, joints, rows_between, samples_of, simulated

import railsift

DETECTORS = ["matched", "peak", "ocsvm", "iforest", "lof"]
JOINTS_M = (300.0, 760.0, 1700.0)
HALT_M = 1000.0


@cache
def day():
    corrugation = {"kind": "corrugation", "depth_mm": 0.15, "length_m": 70, "wavelength_m": 0.3}
    rough = pd.DataFrame([{"position_m": 1800.0, "rail": "right", **corrugation}])
    run = simulated(
        pd.concat([joints(*JOINTS_M, depth_mm=3.5), rough]),
        km=2.2,
        **FOUR_WHEELS,
        **{"speed.halts_m": [HALT_M], "speed.acceleration_mps2": 5, "wheels.flat_on": "Q2R_kN"},
    )
    packet = samples_of(run)
    packet.values[0, rows_between(run, 440, 445)] = np.nan
    packet.values[1, rows_between(run, 140, 200)] = 70
    return from_samples(run, packet)


@cache
def model_of(detector="matched"):
    return railsift.train(day(), **choose(detector))


@cache
def whole(detector="matched"):
    return railsift.detect(day(), model_of(detector))


def of_type(messages, type):
    return [message for message in messages if message["type"] == type]


def assert_same_rows(messages, type, table):
    """The messages of this type hold the table's rows and columns, up to the last printed digit."""
    told = pd.DataFrame(of_type(messages, type)).drop(columns=["type", "time"])
    order = [name for name in ("position_m", "start_m", "rail", "channel") if name in table]
    told, table = (
        frame.astype(table.dtypes).sort_values(order, ignore_index=True) for frame in (told, table)
    )
    pd.testing.assert_frame_equal(told, table, rtol=1e-4)
    np.testing.assert_array_equal(told[order[0]], table[order[0]])
