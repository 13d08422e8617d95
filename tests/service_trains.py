"""Simulated service trains, with the poor speeds and satellite fixes that their loggers have."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

import railsift
from railsift.core.recording import Packet, join_packets

METRO = {
    "sensor": {"quantity": "acceleration", "rate_hz": 2000, "bandwidth_hz": 600},
    "speed": {"min_kmh": 20, "max_kmh": 80, "acceleration_mps2": 0.9, "change_every_m": 400},
    "track.seed": 1,
}
_CURVE_M, _SWING = 900.0, 0.8
"""The line winds by this many radians to either side, once in this length: a radius of 180 m."""


def metro(km=2.0, **changes):
    return railsift.Scenario(km=km).changed(METRO).changed(changes)


def list_joints(*places_m, rail="left"):
    joint = {"kind": "joint", "depth_mm": 2.0, "length_m": 0.6, "rail": rail}
    return pd.DataFrame({"position_m": places_m, **joint})


@dataclass(frozen=True)
class Ride:
    """A run's samples with its true speed, from which the poorer sources are made."""

    run: railsift.Recording
    samples: Packet
    line_m: np.ndarray

    @classmethod
    def simulate(cls, scenario, defects=None):
        """The defects are given along the line, with the rails named facing rising positions."""
        if defects is not None:
            sides = {"left": "right", "right": "left"} if scenario.reverse else {}
            run_m = scenario.convert_to_run_m(defects["position_m"])
            defects = defects.assign(position_m=run_m, rail=defects["rail"].replace(sides))
        run = railsift.simulate(scenario, defects)
        samples = join_packets(list(run.packets()))
        travel_m = np.cumsum(samples.speed_mps, dtype=float) / run.rate_hz
        return cls(run, samples, scenario.convert_to_line_m(travel_m))

    @cached_property
    def travel_m(self):
        return np.append(0, np.cumsum(np.abs(np.diff(self.line_m))))

    @cached_property
    def seconds(self):
        return np.arange(0, self.samples.time_s[-1], 1.0)

    def at(self, seconds, values):
        return np.interp(seconds, self.samples.time_s, values)

    def logger(self, **others):
        """The logger's table: time and wheels, and any other columns."""
        wheels = zip(self.run.channels, self.samples.values, strict=True)
        signals = {f"{wheel.name} [m/s2]": values for wheel, values in wheels}
        return pd.DataFrame({"time_s": self.samples.time_s, **signals, **others})

    def setup(self):
        wheels = self.run.channels
        return {"channels": {c.name: {"rail": c.rail, "behind_m": c.behind_m} for c in wheels}}

    def fixes(self, rng, *, noise_m=1.0, late_s=0.0, tunnel_m=(0, 0)):
        """A receiver's table of coordinates at 1 Hz, which has no rows in the tunnel."""
        line_m, grid_m = self.at(self.seconds - late_s, self.line_m), np.arange(-100, 2e4, 0.5)
        path = np.cumsum(0.5 * np.exp(1j * _SWING * np.sin(2 * np.pi * grid_m / _CURVE_M)))
        east, north = (
            np.interp(line_m, grid_m, part) + rng.normal(0, noise_m, len(line_m))
            for part in (path.real, path.imag)
        )
        # These are the metres in a degree at 48 degrees north.
        degrees = {"latitude": 48 + north / 111_190.3, "longitude": 11 + east / 74_625.4}
        table = pd.DataFrame({"time_s": self.seconds, **degrees})
        return table[(line_m <= tunnel_m[0]) | (line_m >= tunnel_m[1])]

    def speeds(self, rng, *, noise_mps=0.15, late_s=0.5):
        """A receiver's table of speeds at 1 Hz."""
        speed_mps = self.at(self.seconds - late_s, self.samples.speed_mps)
        speed_mps = np.abs(speed_mps + rng.normal(0, noise_mps, len(speed_mps)))
        return pd.DataFrame({"time_s": self.seconds, "speed_kmh": 3.6 * speed_mps})

    def pulses(self, each_m=0.05):
        return 5.0 * (self.travel_m % each_m < each_m / 2)

    def read(self, receiver=None, folder=None, columns=None, **reading):
        """Read the logger's table with a receiver's, which is saved in `folder`."""
        if receiver is not None:
            receiver.to_csv(path := folder / "receiver.csv", index=False)
            reading["with_files"] = path
        return railsift.read(self.logger(**columns or {}), setup=self.setup(), **reading)


def join_rides(rides, *, turns=False):
    """One day of rides, each the other way than the last.

    A train that reverses has its rails and axles in the other order. One that `turns` on a loop
    keeps them.
    """
    parts, start_s = [], 0.0
    for index, ride in enumerate(rides):
        values = ride.samples.values[:: 1 if turns or index % 2 == 0 else -1]
        parts.append(replace(ride.samples, values=values, time_s=ride.samples.time_s + start_s))
        start_s = parts[-1].time_s[-1] + 1 / ride.run.rate_hz
    return Ride(rides[0].run, join_packets(parts), np.concatenate([r.line_m for r in rides]))
