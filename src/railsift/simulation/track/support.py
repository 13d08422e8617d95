"""The track as a linear system: a rail on pads, sleepers, ballast and subgrade.

The rail is an infinite Euler-Bernoulli beam of bending stiffness EI, on a continuous foundation of
stiffness k for each metre. With b = (k / (4 EI))^(1/4), a unit load deflects it at a distance x by

    w(x) = b / (2 k) exp(-b |x|) (cos b |x| + sin b |x|).

The same holds at each frequency, where k is the complex dynamic stiffness of all that moves.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from railsift.core.arrays import Complexes, Floats
from railsift.simulation.modes import Modes
from railsift.simulation.scenario import Track

# So few frequencies keep BLAS on one thread. On busy cores its pool took seconds over this fit.
_FITTED_HZ = np.geomspace(10, 8000, 60)
# With this many poles and passes, the modes are within 5% of the beam up to 3 kHz on varied track.
_TRACK_POLES, _FITTING_PASSES = 16, 10
# The voids' reactions are found by fixed-point iteration, and settle well within this many passes.
_VOID_PASSES = 100


def compute_track_receptance(track: Track, frequency_hz: Floats) -> Complexes:
    """Return the rail's displacement under a point force, w(0), in m/N."""
    s = 2j * np.pi * frequency_hz
    # The dynamic stiffness of one rail seat is built from the ground up, layer by layer.
    seat = 1e6 * track.subgrade_mn_per_m + 1e3 * track.subgrade_kns_per_m * s
    for mass_kg, mn_per_m, kns_per_m in (
        (track.ballast_kg, track.ballast_mn_per_m, track.ballast_kns_per_m),
        (track.sleeper_kg, track.pad_mn_per_m, track.pad_kns_per_m),
    ):
        seat = 1 / (1 / (seat + mass_kg * s * s) + 1 / (1e6 * mn_per_m + 1e3 * kns_per_m * s))
    foundation = seat / track.sleeper_pitch_m + track.rail_kg_per_m * s * s
    return np.asarray((foundation / (4e6 * track.bending_mn_m2)) ** 0.25 / (2 * foundation))


@lru_cache(maxsize=16)
def fit_track_modes(track: Track) -> Modes:
    """Fit a few modes to the beam's receptance by vector fitting, in relative error.

    Modes can be stepped through time beside a contact that is not linear, which a beam cannot.
    """
    s = 2j * np.pi * _FITTED_HZ[:, None]
    exact = compute_track_receptance(track, _FITTED_HZ)[:, None]
    both_s, both_exact = np.vstack([s, s.conj()]), np.vstack([exact, exact.conj()])
    poles = (-0.3 + 1j) * 2 * np.pi * np.geomspace(40, 5000, _TRACK_POLES // 2)
    poles = np.concatenate([poles, poles.conj()])
    # Each pass moves the poles to the zeros of a fitted weighting function, and keeps them stable.
    for _ in range(_FITTING_PASSES):
        fractions = 1 / (both_s - poles)
        columns = np.hstack([fractions / both_exact, -fractions])
        weights = _solve_least_squares(columns, np.ones(len(both_s)))
        moved = np.linalg.eigvals(np.diag(poles) - weights[_TRACK_POLES:])
        poles = -np.abs(moved.real) + 1j * moved.imag
    poles = np.where(np.abs(poles.imag) < 1e-3 * np.abs(poles), poles.real, poles)
    poles = poles[poles.imag >= 0]

    # With the poles fixed, the residues' real and imaginary parts are a linear fit.
    upper, lower = 0.5 / (s - poles) / exact, 0.5 / (s - poles.conj()) / exact
    terms = np.hstack([upper + lower, 1j * (upper - lower)])
    # A rail has mass, so an impulse cannot move it at once: the real parts add up to zero.
    terms = np.delete(terms - terms[:, :1] * (np.arange(terms.shape[1]) < len(poles)), 0, axis=1)
    target = np.repeat([1.0, 0.0], len(s))
    parts = _solve_least_squares(np.vstack([terms.real, terms.imag]), target).real
    real, imaginary = parts[: len(poles) - 1], parts[len(poles) - 1 :]
    return Modes(poles, np.append(-real.sum(), real) + 1j * imaginary)


def stiffen_support(track: Track, factor: float, *, mass_factor: float = 1.0) -> Track:
    """Return the same rail on a support whose every spring is `factor` times as stiff.

    The dampers grow by the root of the factor, which keeps each layer's damping ratio. By w(0), the
    stiffness that a wheel feels grows by factor^(3/4). `mass_factor` multiplies the sleepers' mass.
    """
    changes = {"sleeper_kg": track.sleeper_kg * mass_factor}
    for layer in ("pad", "ballast", "subgrade"):
        spring, damper = f"{layer}_mn_per_m", f"{layer}_kns_per_m"
        changes[spring] = getattr(track, spring) * factor
        changes[damper] = getattr(track, damper) * factor**0.5
    return track.model_copy(update=changes)


def compute_void_softening(
    x_m: Floats, length_m: float, void_m: float, track: Track, load_n: float
) -> Floats:
    """Return how many times further the rail sinks under a wheel at `x_m` from hanging sleepers."""
    sleepers = max(round(length_m / track.sleeper_pitch_m), 1)
    seats_m = (np.arange(sleepers) - (sleepers - 1) / 2) * track.sleeper_pitch_m
    to_wheel = _compute_static_deflection(track, seats_m[:, None] - x_m)
    to_seats = _compute_static_deflection(track, seats_m[:, None] - seats_m)
    # A seat withholds its reaction until its void closes, which acts as a further load there.
    withheld_n = np.zeros_like(to_wheel)
    for _ in range(_VOID_PASSES):
        deflection_m = load_n * to_wheel + to_seats @ withheld_n
        withheld_n = _compute_seat_stiffness(track) * np.clip(deflection_m, 0, void_m)
    sound_m = load_n * _compute_static_deflection(track, np.zeros(1))
    return np.asarray(1 + (to_wheel * withheld_n).sum(axis=0) / sound_m)


def _compute_seat_stiffness(track: Track) -> float:
    """Return the static stiffness under one rail seat, of three springs in series, in N/m."""
    return 1e6 / (1 / track.pad_mn_per_m + 1 / track.ballast_mn_per_m + 1 / track.subgrade_mn_per_m)


def _compute_static_deflection(track: Track, distance_m: Floats) -> Floats:
    """Return w(x) under a standing load, in m/N."""
    foundation = _compute_seat_stiffness(track) / track.sleeper_pitch_m
    decay = (foundation / (4e6 * track.bending_mn_m2)) ** 0.25
    angle = decay * np.abs(distance_m)
    return np.asarray(decay / (2 * foundation) * np.exp(-angle) * (np.cos(angle) + np.sin(angle)))


def _solve_least_squares(columns: NDArray[np.inexact], target: Floats) -> Complexes:
    """Solve with every column scaled to unit length, since their sizes span many decades."""
    sizes = np.linalg.norm(columns, axis=0)
    sizes[sizes == 0] = 1  # A real pole has no imaginary residue, so its column is empty.
    return np.asarray(np.linalg.lstsq(columns / sizes, target)[0] / sizes, complex)
