"""One wheel rolling on one rail, through a Hertz spring that cannot pull."""

import numpy as np

from railsift.core.arrays import Floats
from railsift.core.kernels import kernel
from railsift.simulation.scenario import Scenario
from railsift.simulation.structures import track_modes, vehicle_modes
from railsift.simulation.track.rail import Surface
from railsift.simulation.track.roughness import GRID_M

_LEAST_STEP_RATE_HZ = 15_000


def steps_per_sample(scenario: Scenario) -> int:
    return int(np.ceil(_LEAST_STEP_RATE_HZ / scenario.sensor.rate_hz))


class RollingWheel:
    """Each step's force acts as an impulse, and the modes carry it on exactly."""

    def __init__(self, scenario: Scenario, tread_m: Floats) -> None:
        self._steps = steps_per_sample(scenario)
        step_s = 1 / (scenario.sensor.rate_hz * self._steps)
        wheel, track = vehicle_modes(scenario.vehicle), track_modes(scenario.track)
        self._wheel_modes = len(wheel.poles)
        self._turn = np.exp(np.concatenate([wheel.poles, track.poles]) * step_s)
        self._kick = np.concatenate([wheel.residues, track.residues]) * step_s * self._turn
        self._state = np.zeros_like(self._turn)
        self._hertz = scenario.vehicle.hertz_n_per_m1_5
        self._circumference_m = 2 * np.pi * scenario.vehicle.wheel_radius_m
        self._tread_m = np.append(tread_m, tread_m[:2])
        self._standing = False

    def roll(self, line_m: Floats, load_n: Floats, rail: Surface) -> Floats:
        """The contact force less the load, in kN, at every step from `line_m[0]` to `[-1]`."""
        on_rail = (line_m - rail.start_m) / GRID_M
        turns = line_m / self._circumference_m
        if not self._standing:
            self._stand(load_n[0], rail.height_m[int(on_rail[0])])
        force_kn = np.empty((len(line_m) - 1, self._steps), np.float32)
        modes = (self._state, self._turn, self._kick, self._wheel_modes)
        surfaces = (rail.height_m, rail.give, self._tread_m)
        _roll(modes, surfaces, on_rail, turns, load_n, self._hertz, force_kn)
        return force_kn

    def _stand(self, load_n: float, height_m: float) -> None:
        """Put the wheel at rest on the rail, by the mode in which the whole vehicle floats."""
        track = slice(self._wheel_modes, None)
        self._state[track] = self._kick[track] * load_n / (1 - self._turn[track])
        floating = np.argmin(np.abs(self._turn[: self._wheel_modes] - 1))
        squeeze_m = (load_n / self._hertz) ** (2 / 3)
        self._state[floating] = height_m - self._state[track].real.sum() - squeeze_m
        self._standing = True


@kernel
def _between(table: Floats, index: float) -> float:
    whole = np.uint64(index)
    return float(table[whole] + (index - whole) * (table[whole + np.uint64(1)] - table[whole]))


@kernel
def _roll(
    modes: tuple[Floats, Floats, Floats, int],
    surfaces: tuple[Floats, Floats, Floats],
    on_rail: Floats,
    turns: Floats,
    load_n: Floats,
    hertz: float,
    force_kn: Floats,
) -> None:
    state, turn, kick, wheel_modes = modes
    height_m, give, tread_m = surfaces
    samples, steps = force_kn.shape
    lift_m, sag_m = 0.0, 0.0
    for mode in range(len(state)):
        if mode < wheel_modes:
            lift_m += state[mode].real
        else:
            sag_m += state[mode].real
    for sample in range(samples):
        for step in range(steps):
            share = step / steps
            here = on_rail[sample] + share * (on_rail[sample + 1] - on_rail[sample])
            angle = turns[sample] + share * (turns[sample + 1] - turns[sample])
            surface_m = _between(height_m, here)
            surface_m += _between(tread_m, (angle - np.floor(angle)) * (len(tread_m) - 2))
            soft = _between(give, here)
            squeeze_m = max(surface_m - lift_m - soft * sag_m, 0.0)
            force_n = hertz * squeeze_m * np.sqrt(squeeze_m)
            on_wheel, on_track = force_n - load_n[sample], force_n * soft
            force_kn[sample, step] = on_wheel * 1e-3
            lift_m, sag_m = 0.0, 0.0
            for mode in range(wheel_modes):
                state[mode] = state[mode] * turn[mode] + kick[mode] * on_wheel
                lift_m += state[mode].real
            for mode in range(np.uint64(wheel_modes), np.uint64(len(state))):
                state[mode] = state[mode] * turn[mode] + kick[mode] * on_track
                sag_m += state[mode].real
