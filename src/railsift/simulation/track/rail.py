"""One rail on the line's own grid: its roughness, sleepers, furniture and defects together."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from railsift.core.arrays import Floats, Ints
from railsift.core.recording import OTHER_RAIL
from railsift.simulation.scenario import Scenario
from railsift.simulation.track.defects import Defect
from railsift.simulation.track.furniture import STRUCTURES, Item, find_furniture
from railsift.simulation.track.roughness import GRID_M, Roughness
from railsift.simulation.track.shapes import SHAPES, draw_corrugation, trace_wheel_centre
from railsift.simulation.track.support import compute_void_softening

# A shape is drawn this many times finer than the grid and then averaged, so that it does not alias.
_OVERSAMPLING = 5
# A wheel touches a shape from at most 0.1 m beyond its end.
_SURFACE_MARGIN_M = 0.15
# The rail spreads a load over a few metres, so a void is no longer felt this far from it.
_SUPPORT_MARGIN_M = 6.0
# No furniture is felt further than this beyond its ends and its transition.
_FURNITURE_MARGIN_M = 7.0


class StructureSupport(NamedTuple):
    """Which of `STRUCTURES` carries the rail at each grid point, and its weight there."""

    number: Ints
    weight: Floats


@dataclass(frozen=True)
class Surface:
    """A stretch of rail as a wheel meets it, at every grid point from `start_m` on.

    A support's weight multiplies both the force that it takes and the deflection that it gives. So
    the rail's receptance is the sum of weight^2 times receptance over the supports, and a change of
    weight along the track makes no energy.
    """

    start_m: float
    height_m: Floats
    support_weight: Floats
    """The weight of the plain track: about 1, more over a void, and 0 on a structure."""
    structure: StructureSupport | None
    """None where the stretch has no bridge, level crossing or turnout."""


class Rail:
    """The rail on one `side` of a run, with `defects` given in that run's distance and sides.

    As a wheel meets it, the contact patch has filtered its roughness and each shape is the path of
    the wheel's centre. Otherwise it is the steel itself, as a straightedge would find it.
    """

    def __init__(
        self, scenario: Scenario, side: str, defects: list[Defect], *, as_wheel_meets: bool = True
    ) -> None:
        self._scenario, self._as_wheel_meets = scenario, as_wheel_meets
        self._line_side = OTHER_RAIL[side] if scenario.reverse else side
        self._roughness = Roughness(
            scenario.track,
            scenario.track_seed,
            self._line_side,
            contact_filter=as_wheel_meets,
            run_seed=scenario.seed,
        )
        pitch = round(scenario.track.sleeper_pitch_m / GRID_M)
        ripple = scenario.track.sleeper_ripple * np.cos(2 * np.pi * np.arange(pitch) / pitch)
        self._sleeper_bay = np.sqrt(1 - ripple).astype(np.float32)
        self._defects = [defect for defect in defects if defect.rail in (side, "unknown")]
        self._middles_m = np.array([locate_middle(scenario, defect) for defect in self._defects])
        self._reaches_m = np.array([_compute_reach_m(defect) for defect in self._defects])

    def build_surface(self, low_m: float, high_m: float) -> Surface:
        """Return a range of the line, with a few grid points to spare at each end."""
        start, stop = int(low_m // GRID_M) - 1, int(high_m // GRID_M) + 3
        height_m = self._roughness.draw_height_m(start, stop)
        bays = (stop - start) // len(self._sleeper_bay) + 1
        weight = np.tile(np.roll(self._sleeper_bay, -start), bays)[: stop - start]
        margin_m = _FURNITURE_MARGIN_M + self._scenario.furniture.transition_m
        furniture = find_furniture(self._scenario, low_m - margin_m, high_m + margin_m)
        for defect, middle_m in self._find_shapes(low_m, high_m, furniture):
            reach_m = _compute_reach_m(defect)
            points = np.arange((middle_m - reach_m) // GRID_M, (middle_m + reach_m) // GRID_M)
            inside = (points >= start) & (points < stop)
            rows = points[inside].astype(int) - start
            if defect.kind == "hanging_sleeper":
                weight[rows] *= self._weigh_void(defect, points[inside] * GRID_M - middle_m)
            else:
                height_m[rows] += self._draw_shape_m(defect, points * GRID_M - middle_m)[inside]
        structures = [item for item in furniture if item.type in STRUCTURES]
        structure = self._hand_over_support(structures, start, weight) if structures else None
        return Surface(start * GRID_M, height_m, weight, structure)

    def _find_shapes(
        self, low_m: float, high_m: float, furniture: list[Item]
    ) -> Iterator[tuple[Defect, float]]:
        """Yield the defects and the furniture's shapes in a range, each with its middle."""
        apart_m = np.abs(self._middles_m - (low_m + high_m) / 2)
        for index in np.flatnonzero(apart_m < self._reaches_m + (high_m - low_m) / 2):
            yield self._defects[index], self._middles_m[index]
        for item in furniture:
            if item.geometry and item.rail in (self._line_side, "both"):
                yield item.geometry, item.geometry.position_m

    def _hand_over_support(
        self, structures: list[Item], start: int, weight: Floats
    ) -> StructureSupport:
        """Move `weight`, in place, from the plain track to each structure.

        The structure's share of the compliance rises as a raised cosine over the transition, which
        lies outside its ends. The wheel then climbs without a kink.
        """
        transition_m = self._scenario.furniture.transition_m
        support = StructureSupport(np.zeros(len(weight), np.uint8), np.zeros_like(weight))
        for item in structures:
            ends_m = np.array([item.start_m - transition_m, item.end_m + transition_m])
            # The spare points give the structure's number to every step that feels its weight.
            rows = np.arange(
                *np.clip(ends_m // GRID_M - start + [-1, 2], 0, len(weight)), dtype=int
            )
            line_m = (start + rows) * GRID_M
            inward_m = np.minimum(line_m - ends_m[0], ends_m[1] - line_m)
            angle = np.pi / 2 * np.clip(inward_m / transition_m, 0, 1)
            support.number[rows] = STRUCTURES.index(item.type)
            support.weight[rows] = weight[rows] * np.sin(angle)
            weight[rows] *= np.cos(angle)
        return support

    def _weigh_void(self, defect: Defect, x_m: Floats) -> Floats:
        track, load_n = self._scenario.track, self._scenario.vehicle.static_load_kn * 1e3
        void_m = defect.depth_mm / 1e3
        return np.sqrt(compute_void_softening(x_m, defect.length_m, void_m, track, load_n))

    def _draw_shape_m(self, defect: Defect, x_m: Floats) -> Floats:
        offsets_m = (np.arange(_OVERSAMPLING) - _OVERSAMPLING // 2) * GRID_M / _OVERSAMPLING
        fine_m = (x_m[:, None] + offsets_m).ravel()
        if defect.kind == "corrugation":
            shape = draw_corrugation(fine_m, defect.length_m, defect.wavelength_m)
        else:
            shapes = SHAPES[defect.kind]
            shape = shapes[defect.shape or next(iter(shapes))](fine_m, defect.length_m)
        height_m = shape * defect.depth_mm / 1e3
        if self._as_wheel_meets:
            radius_m = self._scenario.vehicle.wheel_radius_m
            height_m = trace_wheel_centre(height_m, GRID_M / _OVERSAMPLING, radius_m)
        return np.asarray(height_m.reshape(-1, _OVERSAMPLING).mean(axis=1))


def locate_middle(scenario: Scenario, defect: Defect) -> float:
    """Return where on the line a defect's middle lies. Corrugation is placed by its start."""
    travel_m = defect.position_m / (1 + scenario.sensor.odometer_error)
    if defect.kind == "corrugation":
        travel_m += defect.length_m / 2
    return scenario.start_m + scenario.direction * travel_m


def _compute_reach_m(defect: Defect) -> float:
    margin_m = _SUPPORT_MARGIN_M if defect.kind == "hanging_sleeper" else _SURFACE_MARGIN_M
    return defect.length_m / 2 + margin_m
