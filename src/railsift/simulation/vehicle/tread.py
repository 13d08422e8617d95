"""The shape of a wheel's tread: out-of-roundness, polygonal wear and a flat."""

import numpy as np

from railsift.core.arrays import Floats
from railsift.simulation.scenario import Scenario
from railsift.simulation.track.shapes import draw_hump, trace_wheel_centre

# The points lie about 1.4 mm apart, which resolves the shortest flat.
_POINTS = 2048
_ORDERS = 60
# The amplitude falls as this power of the order. It is a plausible slope, not a measured one.
_ORDER_SLOPE = 1.3


def draw_tread(scenario: Scenario, name: str, rng: np.random.Generator) -> Floats:
    """Return how far the radius of channel `name`'s wheel strays, in m, at even steps around it."""
    wheels, radius_m = scenario.wheels, scenario.vehicle.wheel_radius_m
    orders = np.arange(1, _ORDERS + 1)
    sizes = rng.rayleigh(size=_ORDERS) / orders**_ORDER_SLOPE
    sizes_um = sizes * wheels.out_of_round_um / np.sqrt(np.sum(sizes**2) / 2)
    sizes_um[wheels.polygon_order - 1] = max(sizes_um[wheels.polygon_order - 1], wheels.polygon_um)
    angle = 2 * np.pi * np.arange(_POINTS) / _POINTS
    phases = rng.uniform(0, 2 * np.pi, _ORDERS)
    shape_m = 1e-6 * np.cos(angle[:, None] * orders + phases) @ sizes_um
    if name in wheels.flat_on:
        length_m = wheels.flat_length_mm / 1e3
        # A fresh flat is a chord, L^2 / (8 R) deep. A rounded one is taken as half as deep.
        flat_m = -(length_m**2) / (16 * radius_m) * draw_hump((angle - np.pi) * radius_m, length_m)
        path_m = trace_wheel_centre(flat_m, angle[1] * radius_m, radius_m)
        shape_m += np.roll(path_m, rng.integers(_POINTS))
    return np.asarray(shape_m, np.float32)
