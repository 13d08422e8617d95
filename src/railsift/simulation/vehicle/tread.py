"""The shape of a wheel."""

import numpy as np

from railsift.core.arrays import Floats
from railsift.simulation.scenario import Scenario
from railsift.simulation.track.shapes import hump, trace_wheel_centre

_POINTS = 2048
_ORDERS = 60


def tread_m(scenario: Scenario, name: str, rng: np.random.Generator) -> Floats:
    """How far the wheel's radius strays, at even steps around it."""
    wheels, radius_m = scenario.wheels, scenario.vehicle.wheel_radius_m
    orders = np.arange(1, _ORDERS + 1)
    sizes = rng.rayleigh(size=_ORDERS) / orders**1.3
    sizes_um = sizes * wheels.out_of_round_um / np.sqrt(np.sum(sizes**2) / 2)
    sizes_um[wheels.polygon_order - 1] = max(sizes_um[wheels.polygon_order - 1], wheels.polygon_um)
    angle = 2 * np.pi * np.arange(_POINTS) / _POINTS
    phases = rng.uniform(0, 2 * np.pi, _ORDERS)
    shape_m = 1e-6 * np.cos(angle[:, None] * orders + phases) @ sizes_um
    if name in wheels.flat_on:
        length_m = wheels.flat_length_mm / 1e3
        flat_m = -(length_m**2) / (16 * radius_m) * hump((angle - np.pi) * radius_m, length_m)
        path_m = trace_wheel_centre(flat_m, angle[1] * radius_m, radius_m)
        shape_m += np.roll(path_m, rng.integers(_POINTS))
    return np.asarray(shape_m, np.float32)
