"""What a sensor makes of the contact force."""

import numpy as np

from railsift.core.arrays import Complexes, Floats
from railsift.simulation.scenario import LowPass, Scenario
from railsift.simulation.structures import vehicle_modes


def band_response(
    band: LowPass, frequency_hz: Floats, *, bandwidth_hz: float, rate_hz: float
) -> Complexes:
    """The sensor's low-pass, and a recorder's anti-alias filter over the top fifth of its range."""
    poles = np.exp(1j * np.pi * (0.5 + (np.arange(band.order) + 0.5) / band.order))
    response = 1 / np.prod(1j * frequency_hz[:, None] / bandwidth_hz - poles, axis=1)
    passed = np.sin(np.pi / 2 * np.clip((0.5 - frequency_hz / rate_hz) / 0.1, 0, 1)) ** 2
    return np.asarray(passed * (response if band.causal else np.abs(response)), complex)


def sensor_response(scenario: Scenario, frequency_hz: Floats) -> Complexes:
    """The signal, in kN or in m/s2 upward, for each kN of dynamic contact force."""
    sensor, ringing = scenario.sensor, scenario.ringing
    ratio = frequency_hz[:, None] / np.array(ringing.modes_hz)
    flexing = (-(ratio**2) / (1 - ratio**2 + 2j * ringing.damping * ratio)).sum(axis=1)
    response = band_response(
        sensor, frequency_hz, bandwidth_hz=sensor.bandwidth_hz, rate_hz=sensor.rate_hz
    ) * (1 + ringing.coupling * flexing)
    if sensor.quantity == "acceleration":
        moving_hz = np.maximum(frequency_hz, 1e-6)  # The vehicle floats: it has a pole at 0 Hz.
        receptance = vehicle_modes(scenario.vehicle).receptance(moving_hz)
        response *= -1e3 * (2 * np.pi * moving_hz) ** 2 * receptance
    return np.asarray(response)
