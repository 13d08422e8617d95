"""A simulated run, made block by block as it is read."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import fft

from railsift.core.arrays import Complexes, Floats
from railsift.core.kernels import map_on_cores
from railsift.core.recording import Channel, Packet, Recording
from railsift.simulation.scenario import Scenario
from railsift.simulation.streams import make_rng
from railsift.simulation.track.defects import Defect, parse_defects
from railsift.simulation.track.rail import Rail, Surface
from railsift.simulation.vehicle.contact import RollingWheel, count_steps_per_sample
from railsift.simulation.vehicle.motion import Motion, load_moved_left, plan_motion
from railsift.simulation.vehicle.ringing import Ringer
from railsift.simulation.vehicle.sensor import compute_sensor_response
from railsift.simulation.vehicle.tread import tread_m

_BLOCK_S = 16.0
# The sensor's response dies away within this margin, and so does the vehicle's start. The car body
# bounces at about 1 Hz, so the floor needs far longer.
_MARGINS_S = {"wheelset": 1.0, "bogie": 1.0, "floor": 6.0}


def simulate(scenario: Scenario | None = None, defects: pd.DataFrame | None = None) -> Recording:
    """A lazy, seeded recording, over rails that hold `defects` as geometry.

    `defects` has the columns `position_m`, `kind`, `depth_mm` and `length_m`, and may have `rail`,
    `shape` and `wavelength_m`. A position is the recording's own distance, at the middle of a
    short defect and at the start of corrugation.
    """
    scenario = scenario or Scenario()
    motion = plan_motion(scenario)
    samples = int(motion.time_s[-1] * scenario.sensor.rate_hz) + 1
    rows = parse_defects(defects)
    return Recording(
        name=f"simulated run {scenario.seed}",
        quantity=scenario.sensor.quantity,
        channels=scenario.channels,
        packets=partial(_packets, scenario, motion, rows, samples),
        rate_hz=scenario.sensor.rate_hz,
        samples=samples,
    )


class _Ride(NamedTuple):
    """Consecutive moments: where the leading axle was, how fast, and each rail's surface there."""

    time_s: Floats
    lead_m: Floats
    speed_mps: Floats
    surfaces: dict[str, Surface]


class _MeasuringWheel:
    """A wheel and its sensor, which filters and thins each block by overlap-save."""

    def __init__(self, scenario: Scenario, motion: Motion, channel: Channel, steps: int) -> None:
        self._scenario, self._channel = scenario, channel
        draws = partial(make_rng, scenario.seed, f"{channel.rail} wheel at {channel.behind_m}")
        self._wheel = RollingWheel(scenario, tread_m(scenario, channel.name, draws(0)), steps)
        self._ringer = Ringer(scenario, motion, draws(1))
        self._noise = draws(2)
        self._force_kn = np.empty((0, steps), np.float32)
        self._load_kn = np.empty(0)

    def roll(self, ride: _Ride) -> None:
        scenario, (time_s, lead_m, speed_mps, surfaces) = self._scenario, ride
        line_m = lead_m - scenario.direction * (self._channel.behind_m or 0.0)
        moved = load_moved_left(scenario, line_m, speed_mps)
        share = 1 + moved if self._channel.rail == "left" else 1 - moved
        load_kn = scenario.vehicle.static_load_kn * share
        force_kn = self._wheel.roll(line_m, load_kn * 1e3, surfaces[self._channel.rail])
        force_kn += self._ringer.force_kn(time_s[:-1], speed_mps[:-1])[:, None]
        self._force_kn = np.concatenate([self._force_kn, force_kn])
        self._load_kn = np.concatenate([self._load_kn, load_kn[:-1]])

    def read(self, response: Complexes, margin: int) -> Floats:
        """The signal over all that has been rolled, but for a margin at each end."""
        sensor = self._scenario.sensor
        spectrum = fft.rfft(self._force_kn.ravel(), norm="forward")[: len(response)]
        signal = fft.irfft(spectrum * response, norm="forward")[margin:-margin]
        signal += sensor.noise_rms * self._noise.standard_normal(len(signal), np.float32)
        if sensor.quantity == "force":
            signal += self._load_kn[margin:-margin]
        self._force_kn, self._load_kn = self._force_kn[-2 * margin :], self._load_kn[-2 * margin :]
        return np.asarray(signal)


def _packets(
    scenario: Scenario, motion: Motion, defects: list[Defect], samples: int
) -> Iterator[Packet]:
    rate_hz, channels = scenario.sensor.rate_hz, scenario.channels
    margin = int(_MARGINS_S[scenario.sensor.mount] * rate_hz)
    block = 2 * fft.next_fast_len(min(int(_BLOCK_S * rate_hz), samples) // 2 + margin + 1, True)
    response = compute_sensor_response(scenario, fft.rfftfreq(block, 1 / rate_hz)).astype(
        np.complex64
    )
    rails = {side: Rail(scenario, side, defects) for side in scenario.vehicle.rails}
    steps = count_steps_per_sample(scenario, defects)
    wheels = [_MeasuringWheel(scenario, motion, channel, steps) for channel in channels]
    train_m, hop = max(scenario.vehicle.axles_behind_m), block - 2 * margin

    def track_under(first: int) -> tuple[Packet, _Ride]:
        """The axes of one packet, and the track that it needs beyond the last one's."""
        time_s = np.arange(first - margin, first - margin + block + 1) / rate_hz
        travel_m, speed_mps = motion.at(time_s)
        new, core = slice(2 * margin if first else 0, None), slice(margin, block - margin)
        lead_m = scenario.start_m + scenario.direction * travel_m[new]
        span_m = (lead_m.min() - train_m, lead_m.max() + train_m)
        surfaces = {str(side): rail.build_surface(*span_m) for side, rail in rails.items()}
        shown_mps = speed_mps[core] * (1 + scenario.sensor.odometer_error)
        axes = Packet(np.empty((len(wheels), hop), np.float32), time_s[core], shown_mps)
        return axes, _Ride(time_s[new], lead_m, speed_mps[new], surfaces)

    def measure(ride: _Ride, wheel: _MeasuringWheel) -> Floats:
        wheel.roll(ride)
        return wheel.read(response, margin)

    firsts = range(0, samples, hop)
    for first, (packet, ride) in zip(firsts, map_on_cores(track_under, firsts), strict=True):
        packet.values[:] = list(map_on_cores(partial(measure, ride), wheels))
        yield packet[: samples - first]
