"""The waveforms that injection adds: the simulator's own, or the user's."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from railsift.core.arrays import Floats
from railsift.core.errors import RailsiftError
from railsift.core.recording import KMH_PER_MPS, Quantity
from railsift.simulation.arguments import require_columns
from railsift.simulation.run import simulate
from railsift.simulation.scenario import Scenario

# These are large defects, of sizes that a wheelset's band still passes at high speed.
_BUILT_IN = (
    {"kind": "squat", "shape": "v", "depth_mm": 0.5, "length_m": 0.2},
    {"kind": "weld", "shape": "peaked hump", "depth_mm": 0.6, "length_m": 0.5},
    {"kind": "joint", "shape": "cusp", "depth_mm": 1.0, "length_m": 1.0},
)
# A response is cut from half the longest defect and a little time before its middle, to the same
# distance and two periods of the P2 resonance after it.
_LEAD_M, _LEAD_S, _RING_S = 0.5, 0.01, 0.05
_LONGEST = {"time_s": 2.0, "distance_m": 50.0}
_MOST_ROWS = 100_000


@dataclass(frozen=True)
class Waveform:
    """Evenly spaced values, `step` seconds or metres apart."""

    values: Floats
    step: float
    in_time: bool

    def compute_step_s(self, speed_mps: float) -> float:
        return self.step if self.in_time else self.step / speed_mps


def simulate_waveforms(quantity: Quantity, speed_kmh: float) -> pd.DataFrame:
    """Simulate the default vehicle's response to a squat, a weld and a dipped joint."""
    # The band is left wide open, since injection applies the sensor's own after the shift.
    sensor = {"quantity": quantity, "rate_hz": 20_000, "bandwidth_hz": 20_000, "causal": False}
    scenario = Scenario(km=0.02).changed({"sensor": sensor}).quiet()
    scenario = scenario.at_speed(float(np.clip(speed_kmh, 15, 400)))
    speed_mps, place_m = scenario.speed.max_kmh / KMH_PER_MPS, 5.0
    columns = {}
    for defect in _BUILT_IN:
        run = simulate(scenario, pd.DataFrame([defect | {"position_m": place_m}]))
        packet = next(run.packets())
        time_s = np.arange(len(packet)) / scenario.sensor.rate_hz - place_m / speed_mps
        rows = (time_s > -_LEAD_M / speed_mps - _LEAD_S) & (time_s < _LEAD_M / speed_mps + _RING_S)
        columns["time_s"] = time_s[rows]
        columns[str(defect["kind"])] = packet.values[0, rows] - packet.values[0, 0]
    return pd.DataFrame(columns)


def parse_waveforms(table: pd.DataFrame) -> dict[str, Waveform]:
    """Check a table with a `time_s` or `distance_m` column, and one column for each waveform."""
    require_columns(table, [], "The table of waveforms")
    axes = [name for name in _LONGEST if name in table]
    if len(axes) != 1 or table.shape[1] < 2 or not table.columns.is_unique:
        raise RailsiftError(
            "The waveforms need one column named time_s or distance_m, "
            "and a column with a name of its own for each waveform."
        )
    if not 3 <= len(table) <= _MOST_ROWS:
        raise RailsiftError(f"The waveforms need 3 to {_MOST_ROWS:,} rows, not {len(table):,}.")
    table = table.copy()
    axis = pd.to_numeric(table.pop(axes[0]), errors="coerce").to_numpy(float)
    if not (np.all(np.diff(axis) > 0) and 1e-4 <= axis[-1] - axis[0] <= _LONGEST[axes[0]]):
        raise RailsiftError(
            f"The waveforms' {axes[0]} must rise in every row, "
            f"and by 0.0001 to {_LONGEST[axes[0]]:g} in all."
        )
    step = max(float(np.median(np.diff(axis))), (axis[-1] - axis[0]) / _MOST_ROWS)
    waveforms = {}
    for name, column in table.items():
        # Waveforms of different lengths share a table by leaving cells empty at its ends.
        filled = slice(np.argmax(column.notna()), len(column) - np.argmax(column.notna()[::-1]))
        values = pd.to_numeric(column, errors="coerce").to_numpy(float)[filled]
        if not (np.all(np.abs(values) < 1e6) and np.ptp(values) > 0):
            raise RailsiftError(
                f"Waveform {name} must hold numbers below a million, not all alike, with no gap."
            )
        even = np.arange(axis[filled][0], axis[filled][-1] + step / 2, step)
        waveforms[str(name)] = Waveform(
            np.interp(even, axis[filled], values), step, "time_s" in axes
        )
    return waveforms
