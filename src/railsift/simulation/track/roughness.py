"""The height of a healthy rail: a random process that is the same at a place in every run."""

import numpy as np
from scipy import fft

from railsift.core.arrays import Complexes, Floats
from railsift.simulation.scenario import Track
from railsift.simulation.streams import make_rng

GRID_M = 0.005
"""The step of the line's grid: half the shortest wavelength in the roughness tables."""

# Blocks start this many grid points, or 41 m, apart. Each is twice as long.
_HOP = 8192
# A block's spectrum reaches waves of 1 m at this index.
_FIRST_GROUND_WAVE = round(2 * _HOP * GRID_M)
# This is about half the length of a loaded wheel's contact patch.
_CONTACT_HALF_LENGTH_M = 0.006
# A third octave is this wide, as a share of its centre.
_THIRD_OCTAVE = 2 ** (1 / 6) - 2 ** (-1 / 6)
_BANDS_MM = (2000, 1000, 630, 400, 315, 250, 200, 160, 125, 100, 80, 63, 50, 40, 31.5, 25, 20, 10)
# The third-octave levels, in dB re 1 um, of the average network and of the ISO 3095 limit, both as
# CNOSSOS table G-1 gives them.
_LEVELS_DB = {
    "average": (35, 25, 20, 13.5, 10.5, 9, 6.5, 5.5, 5, 3.5, 2, 0.1, -0.2, -0.3, -0.8, -3, -5, -9),
    "iso3095": (*(17.1,) * 4, 15, 13, 11, 9, 7, 4.9, 2.9, 0.9, -1.1, -3.2, -5, -5.6, -6.2, -8),
}


def compute_height_spectrum(track: Track, cycles_per_m: Floats) -> Floats:
    """Return the one-sided power spectral density of the rail's height, in m2 per cycle/m.

    Waves longer than 2 m follow the German spectrum, with W, Wc = 0.8246 and Wr = 0.0206 in rad/m:

        S(W) = Av Wc^2 / ((W^2 + Wr^2) (W^2 + Wc^2))

    Waves shorter than 1 m follow the third-octave table. The octave between blends the two.
    """
    omega2, corner2, floor2 = (2 * np.pi * cycles_per_m) ** 2, 0.8246**2, 0.0206**2
    long = 2 * np.pi * track.irregularity_m_rad * corner2 / (omega2 + floor2) / (omega2 + corner2)
    short = np.zeros_like(long)
    if track.roughness != "none":
        bands = np.log(1000 / np.array(_BANDS_MM))
        level_db = np.interp(np.log(cycles_per_m), bands, _LEVELS_DB[track.roughness])
        short = 1e-12 * 10 ** ((level_db + track.roughness_db) / 10) / _THIRD_OCTAVE / cycles_per_m
    share = np.clip(np.log2(cycles_per_m) + 1, 0, 1)
    return np.asarray((1 - share) * long + share * short)


class Roughness:
    """One rail's roughness, made by overlap-add of blocks of coloured Gaussian noise.

    Each block has its own seed, so any range can be drawn alone and gives the same heights. Only
    the track's `unrepeated_share` depends on `run_seed`.
    """

    def __init__(
        self, track: Track, seed: int, side: str, *, contact_filter: bool = True, run_seed: int = 0
    ) -> None:
        self._track, self._run_seed = track, run_seed
        self._seed, self._side, self._wander_db = seed, side, track.wander_db
        cycles_per_m = fft.rfftfreq(2 * _HOP, GRID_M)[1:]
        # Where a wheel runs on the rail head changes the surface that it meets, but not the track's
        # geometry, which is the rest of the spectrum.
        geometry = compute_height_spectrum(track.changed({"roughness": "none"}), cycles_per_m)
        surface = 1 - geometry / np.maximum(compute_height_spectrum(track, cycles_per_m), 1e-40)
        self._surface_share = np.append(0, surface).clip(0, 1).astype(np.float32)
        # The contact patch averages out waves as short as itself. Its filter passes the share
        # 1 / (1 + pi / 4 (k a)^3) of the power, for wavenumber k and half length a.
        passed = 1 / (1 + np.pi / 4 * (2 * np.pi * cycles_per_m * _CONTACT_HALF_LENGTH_M) ** 3)
        density = compute_height_spectrum(track, cycles_per_m) * (passed if contact_filter else 1)
        self._amplitude = np.append(0, np.sqrt(density * _HOP / (2 * GRID_M))).astype(np.float32)
        # The level also wanders at a knot every two octaves, so that the spectrum changes shape.
        self._knot = np.log2(np.maximum(np.arange(_HOP + 1), 1)) / 2
        # The squares of overlapping windows add up to one, which keeps the power even. The window
        # starts too smoothly to leak long waves into short ones.
        ramp = np.sin(np.pi * (np.arange(2 * _HOP) + 0.5) / (2 * _HOP)) ** 2
        self._window = np.sin(np.pi / 2 * ramp).astype(np.float32)
        # Sixteen sines, 150 m to 10 km long, make the slow wander that all wavelengths share.
        rng = make_rng(seed, "wander")
        self._swell_rad = 2 * np.pi * _HOP * GRID_M / np.geomspace(150, 10_000, 16)
        self._swell_phase = rng.uniform(0, 2 * np.pi, 16)

    def draw_height_m(self, start: int, stop: int) -> Floats:
        """Return the height at the grid points from `start` up to `stop`."""
        first = start // _HOP
        spectra = [self._draw_spectrum(block) for block in range(first, (stop - 1) // _HOP + 2)]
        blocks = fft.irfft(np.array(spectra)) * self._window
        height = (blocks[:-1, _HOP:] + blocks[1:, :_HOP]).ravel()
        return np.asarray(height[start - first * _HOP : stop - first * _HOP])

    def _draw_spectrum(self, block: int) -> Floats:
        rng = make_rng(self._seed, f"{self._side} rail", block)
        swell = np.sin(block * self._swell_rad + self._swell_phase).sum() / np.sqrt(8)
        # Both parts have unit variance, and so has their sum, since 0.8^2 + 0.6^2 = 1.
        level_db = self._wander_db * (0.8 * swell + 0.6 * rng.standard_normal(8))
        # A log-normal gain would raise the mean power, and this takes that rise away.
        level_db -= self._wander_db**2 * np.log(10) / 20
        gain = np.interp(self._knot, np.arange(8), 10 ** (level_db / 20)).astype(np.float32)
        waves = _draw_waves(rng)
        if times := self._track.times_ground:
            ground = _draw_waves(make_rng(self._seed, f"{self._side} rail ground {times}", block))
            waves[_FIRST_GROUND_WAVE:] = ground[_FIRST_GROUND_WAVE:]
        if self._track.unrepeated_share:
            share = self._track.unrepeated_share * self._surface_share
            own = _draw_waves(make_rng(self._run_seed, f"{self._side} wheel path", block))
            waves = (1 - share) ** 0.5 * waves + share**0.5 * own
        return np.asarray(waves * (self._amplitude * gain))


def _draw_waves(rng: np.random.Generator) -> Complexes:
    return rng.standard_normal(2 * _HOP + 2, np.float32).view(np.complex64)
