"""A simulated run, made block by block as it is read."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import fft

from railsift.core.arrays import Complexes, Floats
from railsift.core.kernels import map_on_cores
from railsift.core.recording import Channel, Packet, Recording
from railsift.simulation.arguments import resolve_settings
from railsift.simulation.scenario import Scenario
from railsift.simulation.streams import make_rng
from railsift.simulation.track.defects import Defect, parse_defects
from railsift.simulation.track.rail import Rail, Surface
from railsift.simulation.vehicle.contact import RollingWheel, count_steps_per_sample
from railsift.simulation.vehicle.motion import Motion, compute_load_transfer, plan_motion
from railsift.simulation.vehicle.ringing import RingingSource
from railsift.simulation.vehicle.sensor import compute_sensor_response
from railsift.simulation.vehicle.tread import draw_tread

# A block is long beside its margins, which are filtered twice, and is still only a few megabytes.
_BLOCK_S = 16.0
# The sensor's response dies away within this margin, and so does the vehicle's start. The car body
# bounces at about 1 Hz, so the floor needs far longer.
_MARGINS_S = {"wheelset": 1.0, "bogie": 1.0, "floor": 6.0}


def simulate(
    settings: Scenario | None = None, defects: pd.DataFrame | None = None, **changes: Any
) -> Recording:
    """Roll measuring wheels over simulated track, whose defects are part of the rail's geometry.

    Parameters
    ----------
    settings : Scenario, optional
        The vehicle, track, sensor and speed. By default, 10 km of one wheel's force.
    defects : pandas.DataFrame, optional
        The columns `position_m`, `kind`, `depth_mm` and `length_m`, and optionally `rail`, `shape`
        and `wavelength_m`, as `place_defects` gives them. A position is in the recording's own
        distance, at the middle of a short defect and at the start of corrugation.
    **changes
        Changes to the settings, such as ``km=2`` or ``sensor={"rate_hz": 2000}``.

    Returns
    -------
    Recording
        It is made block by block as it is read, and every reading gives the same samples.

    Examples
    --------
    >>> from railsift import simulate
    >>> run = simulate(km=0.1, sensor={"quantity": "acceleration"})
    >>> run.channels[0].name, run.rate_hz
    ('A1L', 5000.0)
    """
    scenario = resolve_settings(Scenario, settings, changes)
    motion = plan_motion(scenario)
    samples = int(motion.time_s[-1] * scenario.sensor.rate_hz) + 1
    rows = parse_defects(defects)
    return Recording(
        name=f"simulated run {scenario.seed}",
        quantity=scenario.sensor.quantity,
        channels=scenario.channels,
        packets=partial(_generate_packets, scenario, motion, rows, samples),
        rate_hz=scenario.sensor.rate_hz,
        samples=samples,
    )


class _Passage(NamedTuple):
    """Consecutive moments: where the leading axle was, how fast, and each rail's surface there."""

    time_s: Floats
    lead_m: Floats
    speed_mps: Floats
    surfaces: dict[str, Surface]


class _MeasuringWheel:
    """A wheel and its sensor, which filters and decimates each block by overlap-save."""

    def __init__(self, scenario: Scenario, motion: Motion, channel: Channel, steps: int) -> None:
        self._scenario, self._channel = scenario, channel
        make_wheel_rng = partial(
            make_rng, scenario.seed, f"{channel.rail} wheel at {channel.behind_m}"
        )
        self._wheel = RollingWheel(
            scenario, draw_tread(scenario, channel.name, make_wheel_rng(0)), steps
        )
        self._ringing = RingingSource(scenario, motion, make_wheel_rng(1))
        self._noise = make_wheel_rng(2)
        self._force_kn = np.empty((0, steps), np.float32)
        self._load_kn = np.empty(0)

    def roll(self, passage: _Passage) -> None:
        """Roll on, and append the force at every time step to what awaits the sensor."""
        scenario, (time_s, lead_m, speed_mps, surfaces) = self._scenario, passage
        line_m = lead_m - scenario.direction * (self._channel.behind_m or 0.0)
        transfer = compute_load_transfer(scenario, line_m, speed_mps)
        share = 1 + transfer if self._channel.rail == "left" else 1 - transfer
        load_kn = scenario.vehicle.static_load_kn * share
        force_kn = self._wheel.roll(line_m, load_kn * 1e3, surfaces[self._channel.rail])
        force_kn += self._ringing.draw_force_kn(time_s[:-1], speed_mps[:-1])[:, None]
        self._force_kn = np.concatenate([self._force_kn, force_kn])
        self._load_kn = np.concatenate([self._load_kn, load_kn[:-1]])

    def read(self, response: Complexes, margin: int) -> Floats:
        """Return the signal over all that has been rolled, but for a margin at each end.

        Cutting the spectrum at the response's length decimates from time steps to samples.
        """
        sensor = self._scenario.sensor
        spectrum = fft.rfft(self._force_kn.ravel(), norm="forward")[: len(response)]
        signal = fft.irfft(spectrum * response, norm="forward")[margin:-margin]
        signal += sensor.noise_rms * self._noise.standard_normal(len(signal), np.float32)
        if sensor.quantity == "force":
            signal += self._load_kn[margin:-margin]
        self._force_kn, self._load_kn = self._force_kn[-2 * margin :], self._load_kn[-2 * margin :]
        return np.asarray(signal)


def _generate_packets(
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

    def prepare_block(first: int) -> tuple[Packet, _Passage]:
        """Return an empty packet with its axes, and the passage that follows the last block's."""
        time_s = np.arange(first - margin, first - margin + block + 1) / rate_hz
        travel_m, speed_mps = motion.interpolate(time_s)
        new, core = slice(2 * margin if first else 0, None), slice(margin, block - margin)
        lead_m = scenario.start_m + scenario.direction * travel_m[new]
        span_m = (lead_m.min() - train_m, lead_m.max() + train_m)
        surfaces = {str(side): rail.build_surface(*span_m) for side, rail in rails.items()}
        recorded_mps = speed_mps[core] * (1 + scenario.sensor.odometer_error)
        axes = Packet(np.empty((len(wheels), hop), np.float32), time_s[core], recorded_mps)
        return axes, _Passage(time_s[new], lead_m, speed_mps[new], surfaces)

    def measure(passage: _Passage, wheel: _MeasuringWheel) -> Floats:
        wheel.roll(passage)
        return wheel.read(response, margin)

    # The rail of any block can be built ahead, but each wheel must roll its blocks in order.
    firsts = range(0, samples, hop)
    for first, (packet, passage) in zip(firsts, map_on_cores(prepare_block, firsts), strict=True):
        packet.values[:] = list(map_on_cores(partial(measure, passage), wheels))
        yield packet[: samples - first]
