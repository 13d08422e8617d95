"""The vehicle as a linear system: a wheel, its share of the bogie, and the car body above."""

from typing import Literal

import numpy as np

from railsift.core.arrays import Complexes, Floats
from railsift.simulation.modes import Modes
from railsift.simulation.scenario import Vehicle

# These are assumed for a passenger coach, and were not measured or taken from a source.
_BOUNCE_HZ, _BOUNCE_DAMPING = 1.0, 0.25
_BENDING_HZ, _BENDING_DAMPING = 10.0, 0.03


def compute_vehicle_modes(vehicle: Vehicle, at: Literal["wheel", "bogie"] = "wheel") -> Modes:
    """Return how the wheel or the bogie moves under a force on the wheel.

    The primary spring and damper join the two masses. The car body is too heavy to follow them,
    so the secondary suspension is a damper to a fixed point. With no spring to that point, the
    vehicle follows the track's long waves freely, and one pole lies at 0 Hz.
    """
    masses = np.array([[vehicle.unsprung_kg], [vehicle.bogie_kg]])
    between = np.array([[1, -1], [-1, 1]])
    springs = 1e6 * vehicle.primary_mn_per_m * between
    dampers = 1e3 * (
        vehicle.primary_kns_per_m * between + np.diag([0, vehicle.secondary_kns_per_m])
    )
    # The state is the wheel's and the bogie's height, and then their velocities.
    system = np.vstack([np.eye(2, 4, k=2), -np.hstack([springs, dampers]) / masses])
    poles, vectors = np.linalg.eig(system)
    excitation = np.linalg.solve(vectors, [0, 0, 1 / vehicle.unsprung_kg, 0])
    residues = vectors[0 if at == "wheel" else 1] * excitation
    kept = poles.imag >= 0
    residues = residues * np.where(poles.imag > 0, 2, 1)
    return Modes(poles[kept].astype(complex), residues[kept].astype(complex))


def compute_floor_transmissibility(frequency_hz: Floats) -> Complexes:
    """Return the car floor's motion for each unit of the bogie's.

    The body bounces on the secondary suspension as a mass on a moving base does,
    T = (1 + 2j z r) / (1 - r^2 + 2j z r), where r is the frequency over the natural one and z the
    damping ratio. Its first bending mode adds a resonance.
    """
    bounce, bending = frequency_hz / _BOUNCE_HZ, frequency_hz / _BENDING_HZ
    damper = 2j * _BOUNCE_DAMPING * bounce
    flexure = -(bending**2) / (1 - bending**2 + 2j * _BENDING_DAMPING * bending)
    return np.asarray((1 + damper) / (1 - bounce**2 + damper) * (1 + flexure))
