"""Waveforms for a campaign: the simulated response to each kind of defect, at many lengths."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from railsift.core.recording import KMH_PER_MPS, Quantity, join_packets
from railsift.simulation import Scenario, simulate
from railsift.simulation.track.defects import SIZES
from railsift.simulation.track.shapes import SHAPES

HELD_OUT_KINDS = ("step", "spall", "burn")
"""Families that played no part in the choice of the template bank."""

_LENGTHS = 10
_APART_S, _BEFORE_S, _AFTER_S = 1.0, 0.01, 0.05


def shape_library(
    kinds: Sequence[str], quantity: Quantity, speed_kmh: float
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A table of waveforms for injection, and the `kind` and `length_m` behind each of them."""
    speed_kmh = float(np.clip(speed_kmh, 15, 400))
    speed_mps = speed_kmh / KMH_PER_MPS
    rows = [
        (kind, shape, SIZES[kind].depths_mm[1], round(length_m, 4))
        for kind in kinds
        for shape, length_m in zip(
            np.resize(list(SHAPES[kind]), _LENGTHS),
            np.geomspace(SIZES[kind].lengths_m[0], SIZES[kind].lengths_m[-1], _LENGTHS),
            strict=True,
        )
    ]
    defects = pd.DataFrame(rows, columns=["kind", "shape", "depth_mm", "length_m"])
    defects.index = pd.Index(f"{kind} {length_m} m" for kind, _, _, length_m in rows)
    moments_s = _APART_S * (1 + np.arange(len(defects)))
    sensor = {"quantity": quantity, "rate_hz": 10_000, "bandwidth_hz": 10_000, "causal": False}
    km = (moments_s[-1] + _APART_S) * speed_mps / 1000
    scenario = Scenario().changed({"km": km, "sensor": sensor}).quiet().at_speed(speed_kmh)
    run = simulate(scenario, defects.assign(position_m=moments_s * speed_mps))
    signal, rate_hz = join_packets(list(run.packets())).values[0], scenario.sensor.rate_hz
    half_s = defects["length_m"].max() / 2 / speed_mps
    lags = np.arange(-int((half_s + _BEFORE_S) * rate_hz), int((half_s + _AFTER_S) * rate_hz))
    cuts = signal[np.round(moments_s * rate_hz).astype(int) + lags[:, None]]
    waveforms = pd.DataFrame(cuts - cuts[0], columns=defects.index).assign(time_s=lags / rate_hz)
    return waveforms, defects[["kind", "length_m"]]
