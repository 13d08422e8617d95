"""The frequency response from the contact force to a sensor's signal."""

import numpy as np

from railsift.core.arrays import Complexes, Floats
from railsift.simulation.scenario import LowPass, Scenario
from railsift.simulation.vehicle.suspension import (
    compute_floor_transmissibility,
    compute_vehicle_modes,
)


def compute_filter_response(
    band: LowPass, frequency_hz: Floats, *, bandwidth_hz: float, rate_hz: float
) -> Complexes:
    """Return the sensor's Butterworth low-pass, times the recorder's anti-alias filter.

    The latter has no phase, and falls as a raised cosine from 0.4 to 0.5 of the sample rate.
    """
    poles = np.exp(1j * np.pi * (0.5 + (np.arange(band.order) + 0.5) / band.order))
    response = 1 / np.prod(1j * frequency_hz[:, None] / bandwidth_hz - poles, axis=1)
    anti_alias = np.sin(np.pi / 2 * np.clip((0.5 - frequency_hz / rate_hz) / 0.1, 0, 1)) ** 2
    return np.asarray(anti_alias * (response if band.causal else np.abs(response)), complex)


def compute_sensor_response(scenario: Scenario, frequency_hz: Floats) -> Complexes:
    """Return the signal, in kN or in m/s2 upward, for each kN of dynamic contact force."""
    sensor, ringing = scenario.sensor, scenario.ringing
    # Each wheelset mode adds -r^2 / (1 - r^2 + 2j z r), with r the frequency over its own.
    ratio = frequency_hz[:, None] / np.array(ringing.modes_hz)
    flexure = (-(ratio**2) / (1 - ratio**2 + 2j * ringing.damping * ratio)).sum(axis=1)
    response = compute_filter_response(
        sensor, frequency_hz, bandwidth_hz=sensor.bandwidth_hz, rate_hz=sensor.rate_hz
    ) * (1 + ringing.coupling * flexure)
    if sensor.quantity == "acceleration":
        nonzero_hz = np.maximum(frequency_hz, 1e-6)  # The vehicle has a pole at 0 Hz.
        modes = compute_vehicle_modes(
            scenario.vehicle, at="wheel" if sensor.mount == "wheelset" else "bogie"
        )
        response *= -1e3 * (2 * np.pi * nonzero_hz) ** 2 * modes.receptance(nonzero_hz)
    if sensor.mount == "floor":
        response *= compute_floor_transmissibility(frequency_hz)
    return np.asarray(response)
