"""A wheel on a track as a linear system, and the range of tracks that a train may meet.

A wheel of unsprung mass m follows a rail of height r through the receptance `at` of track and
contact. With Z the dynamic stiffness of the vehicle at the wheel, which is about -m w^2, its
height is

    z = r / (1 + Z at).

The *inverse response* G = 1 + Z at therefore turns the wheel's path into the rail's shape. It is
one at low frequencies and least at the resonance of the wheel on the track, known as P2. At speed
v the axle box accelerates by v^2 z'', so the rail's curvature is r'' = G a / v^2.
"""

from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from railsift.core.arrays import Complexes, Floats
from railsift.diagnosis.shape.response.bands import CENTRES_HZ
from railsift.diagnosis.shape.response.posterior import Candidates, compress

DEFAULT_UNSPRUNG_KG = 850.0
"""The geometric middle of 600 to 1,200 kg: half a trailer's wheelset to half a motored one."""

_TRACKS = 2048
"""More gain nothing on simulated runs. With half as many, too few fit a sharp spectrum."""
_COMPONENTS = 12

_RAIL_KG_PER_M, _BENDING_N_M2, _SLEEPER_PITCH_M = 60.0, 6.4e6, 0.6
_FITTED_HZ = (8.0, 420.0)
FITTED = (_FITTED_HZ[0] <= CENTRES_HZ) & (_FITTED_HZ[1] >= CENTRES_HZ)
"""The bands that tell one track from another. Above them the wheelset is no rigid mass."""


@dataclass(frozen=True)
class Tracks:
    """A fixed random sample of plausible tracks, which serves as the prior of the fit."""

    gains: Candidates
    """The gain from rail to wheel, 1 / G, in dB."""
    properties: Floats
    """A row for each track: the real part, the imaginary part and the squared size of G in each
    band, and last the logarithm of the resonance in Hz."""


def beam_receptance(seat_n_per_m: Complexes, frequency_hz: Floats) -> Complexes:
    """The deflection of an endless rail under a point force, in m/N.

    For an Euler beam on a bed of dynamic stiffness k for each metre, it is b / (2 k), with
    b = (k / 4 EI)^(1/4) (Hetenyi, Beams on Elastic Foundation).
    """
    bed = seat_n_per_m / _SLEEPER_PITCH_M - _RAIL_KG_PER_M * (2 * np.pi * frequency_hz) ** 2
    return np.asarray(np.sqrt(np.sqrt(bed / (4 * _BENDING_N_M2))) / (2 * bed))


@cache
def mass_share() -> tuple[Complexes, Floats]:
    """The share -m w^2 / Z of the contact force that accelerates the wheel, and its relative error.

    The rest goes into the primary suspension, which matters only below about 20 Hz.
    """
    shares = _draw_vehicles(np.random.default_rng(0))[1]
    mean = shares.mean(axis=0)
    return mean, np.abs(shares).std(axis=0) / np.abs(mean)


@cache
def plausible_tracks() -> Tracks:
    """Tracks from soft ballast to a slab or a bridge deck.

    Each is a beam on pads, one mass and a bed, in series with the Hertz spring of the contact and
    with a damped oscillator that stands for the ground.
    """
    rng = np.random.default_rng(0)
    between = partial(_draw, rng)
    s = (2j * np.pi * CENTRES_HZ).astype(np.complex64)
    # The ranges reach beyond the soft and the stiff tracks of the literature. The mass is half a
    # sleeper and some of the ballast, and each damper is given as a time constant of its spring.
    pad = between(50e6, 900e6) * (1 + between(1e-4, 1e-3) * s)
    bed = between(20e6, 350e6) * (1 + between(2e-4, 2e-3) * s)
    seat = np.asarray(1 / (1 / pad + 1 / (bed + between(100, 400) * s**2)), np.complex64)
    ratio = s / (2 * np.pi * between(25, 80))
    ground = between(60e6, 3000e6) * (1 + 2 * between(0.1, 1) * ratio + ratio**2)
    contact = between(0.9e9, 1.5e9)
    receptance = beam_receptance(seat, CENTRES_HZ.astype(np.float32)) + 1 / ground + 1 / contact
    unsprung_kg, shares = _draw_vehicles(rng)
    inverse = 1 + unsprung_kg * s**2 / shares * receptance

    gains_db = -20 * np.log10(np.abs(inverse))
    properties = [inverse.real, inverse.imag, np.abs(inverse) ** 2, np.log(_resonance_hz(inverse))]
    return Tracks(
        compress(gains_db, FITTED, _COMPONENTS), np.column_stack(properties).astype(np.float32)
    )


def _draw(rng: np.random.Generator, low: float, high: float) -> Floats:
    """A column of values, even on a logarithmic scale."""
    return np.asarray(low * (high / low) ** rng.random((_TRACKS, 1)), np.float32)


def _draw_vehicles(rng: np.random.Generator) -> tuple[Floats, Complexes]:
    """The unsprung mass and the `mass_share` of wheels under their share of a bogie."""
    s, between = (2j * np.pi * CENTRES_HZ).astype(np.complex64), partial(_draw, rng)
    unsprung_kg = between(550, 1300)
    primary = between(0.7e6, 2e6) + between(4e3, 20e3) * s
    bogie = between(600, 1400) * s**2 + between(5e3, 20e3) * s
    wheel = unsprung_kg * s**2
    return unsprung_kg, wheel / (wheel + primary * bogie / (primary + bogie))


def _resonance_hz(inverse: Complexes) -> Floats:
    """The middle of each track's peak of gain, which unlike its top is steady on a double hump."""
    weights = np.abs(inverse[:, FITTED]) ** -8
    return np.asarray(
        np.exp((weights * np.log(CENTRES_HZ[FITTED])).sum(axis=1) / weights.sum(axis=1))
    )
