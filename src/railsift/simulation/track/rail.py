"""One rail as its wheels meet it: roughness, sleepers and defects, on the line's own grid."""

from dataclasses import dataclass

import numpy as np

from railsift.core.arrays import Floats
from railsift.core.recording import OTHER_RAIL
from railsift.simulation.scenario import Scenario
from railsift.simulation.track.defects import Defect
from railsift.simulation.track.roughness import GRID_M, Roughness
from railsift.simulation.track.shapes import SHAPES, centre_path_m, corrugation, hanging_softness

# Defects are drawn this many times finer than the grid, then averaged onto it.
_FINE = 5
_SURFACE_MARGIN_M = 0.15
_SUPPORT_MARGIN_M = 6.0


@dataclass(frozen=True)
class Surface:
    start_m: float
    height_m: Floats
    give: Floats
    """The root of the track's compliance over its usual one. It scales force and sag alike."""


class Rail:
    def __init__(self, scenario: Scenario, side: str, defects: list[Defect]) -> None:
        self._scenario = scenario
        line_side = OTHER_RAIL[side] if scenario.reverse else side
        self._roughness = Roughness(scenario.track, scenario.track_seed, line_side)
        pitch = round(scenario.track.sleeper_pitch_m / GRID_M)
        ripple = scenario.track.sleeper_ripple * np.cos(2 * np.pi * np.arange(pitch) / pitch)
        self._bay = np.sqrt(1 - ripple).astype(np.float32)
        self._defects = [defect for defect in defects if defect.rail in (side, "unknown")]
        self._middles_m = np.array([self._middle_m(defect) for defect in self._defects])
        self._reaches_m = np.array([_reach_m(defect) for defect in self._defects])

    def surface(self, low_m: float, high_m: float) -> Surface:
        start, stop = int(low_m // GRID_M) - 1, int(high_m // GRID_M) + 3
        height_m = self._roughness.height_m(start, stop)
        bays = (stop - start) // len(self._bay) + 1
        give = np.tile(np.roll(self._bay, -start), bays)[: stop - start]
        apart_m = np.abs(self._middles_m - (low_m + high_m) / 2)
        for index in np.flatnonzero(apart_m < self._reaches_m + (high_m - low_m) / 2):
            defect, middle_m = self._defects[index], self._middles_m[index]
            reach_m = self._reaches_m[index]
            points = np.arange((middle_m - reach_m) // GRID_M, (middle_m + reach_m) // GRID_M)
            held = (points >= start) & (points < stop)
            rows = points[held].astype(int) - start
            if defect.kind == "hanging_sleeper":
                give[rows] *= self._give(defect, points[held] * GRID_M - middle_m)
            else:
                height_m[rows] += self._path_m(defect, points * GRID_M - middle_m)[held]
        return Surface(start * GRID_M, height_m, give)

    def _middle_m(self, defect: Defect) -> float:
        travel_m = defect.position_m / (1 + self._scenario.sensor.odometer_error)
        if defect.kind == "corrugation":
            travel_m += defect.length_m / 2
        return self._scenario.start_m + self._scenario.direction * travel_m

    def _give(self, defect: Defect, x_m: Floats) -> Floats:
        track, load_n = self._scenario.track, self._scenario.vehicle.static_load_kn * 1e3
        return np.sqrt(hanging_softness(x_m, defect.length_m, defect.depth_mm / 1e3, track, load_n))

    def _path_m(self, defect: Defect, x_m: Floats) -> Floats:
        fine_m = (x_m[:, None] + (np.arange(_FINE) - _FINE // 2) * GRID_M / _FINE).ravel()
        if defect.kind == "corrugation":
            shape = corrugation(fine_m, defect.length_m, defect.wavelength_m)
        else:
            shapes = SHAPES[defect.kind]
            shape = shapes[defect.shape or next(iter(shapes))](fine_m, defect.length_m)
        radius_m = self._scenario.vehicle.wheel_radius_m
        path_m = centre_path_m(shape * defect.depth_mm / 1e3, GRID_M / _FINE, radius_m)
        return np.asarray(path_m.reshape(-1, _FINE).mean(axis=1))


def _reach_m(defect: Defect) -> float:
    margin_m = _SUPPORT_MARGIN_M if defect.kind == "hanging_sleeper" else _SURFACE_MARGIN_M
    return defect.length_m / 2 + margin_m
