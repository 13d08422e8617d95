"""One wheel rolling on one rail, through a Hertz spring that cannot pull.

The contact force is F = C d^1.5 while the compression d is positive, and 0 otherwise, as in railFE.
The compression is the height of rail and tread, less the wheel's lift and the track's deflection.
"""

import numpy as np

from railsift.core.arrays import Complexes, Floats, Ints
from railsift.core.kernels import kernel
from railsift.simulation.modes import Modes
from railsift.simulation.scenario import Scenario
from railsift.simulation.track.defects import Defect
from railsift.simulation.track.furniture import build_structure_tracks, list_largest_voids
from railsift.simulation.track.rail import Surface
from railsift.simulation.track.roughness import GRID_M
from railsift.simulation.track.support import compute_void_softening, fit_track_modes
from railsift.simulation.vehicle.suspension import compute_vehicle_modes

# The rail bounces on the Hertz spring at about 1 kHz, and this gives that period some 15 steps.
_LEAST_STEP_RATE_HZ = 15_000


def count_steps_per_sample(scenario: Scenario, defects: list[Defect]) -> int:
    """Return how many time steps make a sample: more than usual only where they would diverge.

    The force lags the deflection by a step, so it oscillates at half the step rate once the Hertz
    stiffness times the track's receptance there reaches 1. A void multiplies that receptance, and
    on very stiff track it does so many times over.
    """
    steps = int(np.ceil(_LEAST_STEP_RATE_HZ / scenario.sensor.rate_hz))
    voids = [defect for defect in defects if defect.kind == "hanging_sleeper"]
    voids += list_largest_voids(scenario)
    if not voids:
        return steps
    load_n, track = scenario.vehicle.static_load_kn * 1e3, fit_track_modes(scenario.track)
    length_m, void_m = max(v.length_m for v in voids), max(v.depth_mm for v in voids) / 1e3
    softening = compute_void_softening(np.zeros(1), length_m, void_m, scenario.track, load_n)[0]
    # The stiffness dF/dd is taken at twice the static load, which the far edge of a void can reach.
    hertz_n_per_m = 1.5 * scenario.vehicle.hertz_n_per_m1_5 ** (2 / 3) * (2 * load_n) ** (1 / 3)
    while True:
        step_s = 1 / (scenario.sensor.rate_hz * steps)
        decay = np.exp(track.poles * step_s)
        receptance = np.sum(track.residues * step_s * decay / (1 + decay)).real
        if hertz_n_per_m * softening * receptance < 1:
            return steps
        steps += 1


class RollingWheel:
    """A wheel and the track under it, stepped through time by impulse invariance.

    Each step's force acts as an impulse, and each mode carries it on exactly:
    state = state * decay + gain * force, with decay = exp(pole * step).
    """

    def __init__(self, scenario: Scenario, tread_m: Floats, steps_per_sample: int) -> None:
        self._steps = steps_per_sample
        step_s = 1 / (scenario.sensor.rate_hz * self._steps)
        wheel, track = compute_vehicle_modes(scenario.vehicle), fit_track_modes(scenario.track)
        self._wheel_modes = len(wheel.poles)
        self._decay = np.exp(np.concatenate([wheel.poles, track.poles]) * step_s)
        self._gain = np.concatenate([wheel.residues, track.residues]) * step_s * self._decay
        self._state = np.zeros_like(self._decay)
        tracks = [] if scenario.furniture.is_empty else build_structure_tracks(scenario)
        self._structure_modes = _stack_modes([fit_track_modes(each) for each in tracks], step_s)
        self._hertz = scenario.vehicle.hertz_n_per_m1_5
        self._circumference_m = 2 * np.pi * scenario.vehicle.wheel_radius_m
        # The first points are repeated, so that interpolation can run round the wheel.
        self._tread_m = np.append(tread_m, tread_m[:2])
        self._is_placed = False

    def roll(self, line_m: Floats, load_n: Floats, rail: Surface) -> Floats:
        """Return the contact force less the load, in kN, with the shape (samples, steps).

        The wheel rolls from the first of `line_m` to the last, where the next call must start.
        """
        grid_index = (line_m - rail.start_m) / GRID_M
        turns = line_m / self._circumference_m
        if not self._is_placed:
            self._place_at_rest(load_n[0], rail.height_m[int(grid_index[0])])
        force_kn = np.empty((len(line_m) - 1, self._steps), np.float32)
        modes = (self._state, self._decay, self._gain, self._wheel_modes)
        surfaces = (rail.height_m, rail.support_weight, self._tread_m)
        structures = None if rail.structure is None else (*self._structure_modes, *rail.structure)
        _roll(modes, surfaces, structures, grid_index, turns, load_n, self._hertz, force_kn)
        return force_kn

    def _place_at_rest(self, load_n: float, height_m: float) -> None:
        """Put the wheel in balance on plain track, by the vehicle's mode at 0 Hz."""
        track = slice(self._wheel_modes, None)
        self._state[track] = self._gain[track] * load_n / (1 - self._decay[track])
        rigid_body = np.argmin(np.abs(self._decay[: self._wheel_modes] - 1))
        compression_m = (load_n / self._hertz) ** (2 / 3)
        self._state[rigid_body] = height_m - self._state[track].real.sum() - compression_m
        self._is_placed = True


def _stack_modes(systems: list[Modes], step_s: float) -> tuple[Complexes, Complexes, Complexes]:
    """Return state, decay and gain with a row for each system, padded with modes of no gain."""
    shape = (len(systems), max((len(system.poles) for system in systems), default=0))
    decay, gain = np.zeros(shape, complex), np.zeros(shape, complex)
    for row, system in enumerate(systems):
        count = len(system.poles)
        decay[row, :count] = np.exp(system.poles * step_s)
        gain[row, :count] = system.residues * step_s * decay[row, :count]
    return np.zeros(shape, complex), decay, gain


@kernel
def _interpolate(table: Floats, index: float) -> float:
    # An unsigned index spares Numba its check for negative ones.
    whole = np.uint64(index)
    return float(table[whole] + (index - whole) * (table[whole + np.uint64(1)] - table[whole]))


@kernel
def _roll(
    modes: tuple[Floats, Floats, Floats, int],
    surfaces: tuple[Floats, Floats, Floats],
    structures: tuple[Complexes, Complexes, Complexes, Ints, Floats] | None,
    grid_index: Floats,
    turns: Floats,
    load_n: Floats,
    hertz: float,
    force_kn: Floats,
) -> None:
    """Fill `force_kn`. Numba compiles the structures' branches away when there are none."""
    state, decay, gain, wheel_modes = modes
    height_m, support_weight, tread_m = surfaces
    samples, steps = force_kn.shape
    lift_m, deflection_m, structure_deflection_m = 0.0, 0.0, 0.0
    for mode in range(len(state)):
        if mode < wheel_modes:
            lift_m += state[mode].real
        else:
            deflection_m += state[mode].real
    if structures is not None:
        structure_state, structure_decay, structure_gain, numbers, structure_weight = structures
        structure_deflection_m = structure_state[numbers[int(grid_index[0])]].real.sum()
    for sample in range(samples):
        for step in range(steps):
            share = step / steps
            here = grid_index[sample] + share * (grid_index[sample + 1] - grid_index[sample])
            angle = turns[sample] + share * (turns[sample + 1] - turns[sample])
            surface_m = _interpolate(height_m, here)
            surface_m += _interpolate(tread_m, (angle - np.floor(angle)) * (len(tread_m) - 2))
            if structures is not None:
                on_structure = _interpolate(structure_weight, here)
                surface_m -= on_structure * structure_deflection_m
            weight = _interpolate(support_weight, here)
            compression_m = max(surface_m - lift_m - weight * deflection_m, 0.0)
            force_n = hertz * compression_m * np.sqrt(compression_m)
            on_wheel_n, on_track_n = force_n - load_n[sample], force_n * weight
            force_kn[sample, step] = on_wheel_n * 1e-3
            lift_m, deflection_m = 0.0, 0.0
            for mode in range(wheel_modes):
                state[mode] = state[mode] * decay[mode] + gain[mode] * on_wheel_n
                lift_m += state[mode].real
            for mode in range(np.uint64(wheel_modes), np.uint64(len(state))):
                state[mode] = state[mode] * decay[mode] + gain[mode] * on_track_n
                deflection_m += state[mode].real
            # Away from a structure its modes have no weight, so they need no stepping.
            if structures is not None:  # noqa: SIM102 (Numba prunes only a test that stands alone.)
                if on_structure > 0:
                    row, structure_deflection_m = numbers[np.uint64(here)], 0.0
                    for mode in range(structure_state.shape[1]):
                        structure_state[row, mode] = (
                            structure_state[row, mode] * structure_decay[row, mode]
                            + structure_gain[row, mode] * force_n * on_structure
                        )
                        structure_deflection_m += structure_state[row, mode].real
