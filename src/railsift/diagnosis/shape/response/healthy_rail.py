"""What is known of a rail's roughness before it is measured: its usual level, and its spread."""

from functools import cache

import numpy as np

from railsift.core.arrays import Floats
from railsift.diagnosis.shape.response.bands import CENTRES_HZ

_THIRD_OCTAVE = 2 ** (1 / 6) - 2 ** (-1 / 6)
# Third-octave levels in dB re 1 um, from table G-1 of CNOSSOS-EU.
_WAVELENGTHS_MM = (2000, 1000, 630, 400, 315, 250, 200, 160, 125, 100, 80, 63, 50, 40, 31.5, 25)
_AVERAGE_DB = (35, 25, 20, 13.5, 10.5, 9, 6.5, 5.5, 5, 3.5, 2, 0.1, -0.2, -0.3, -0.8, -3)
_ISO_3095_DB = (17.1, 17.1, 17.1, 17.1, 15, 13, 11, 9, 7, 4.9, 2.9, 0.9, -1.1, -3.2, -5, -5.6)
_OCTAVES = np.log2(1000 / np.array(_WAVELENGTHS_MM))

_SHORT_DB, _LONG_DB, _SHAPE = 4.0, 4.0, 0.5
_COMMON_DB, _SLOPE_DB, _SWELL_DB, _RIPPLE_DB = 5.0, 0.7, 2.0, 0.6

SHORTEST_M = _WAVELENGTHS_MM[-1] / 1000
"""The contact patch hides shorter waves from the wheel."""


def iso_3095_limit_db(wavelength_m: Floats) -> Floats:
    """The limit for a reference track in noise tests, which is a well kept rail."""
    return np.asarray(np.interp(-np.log2(wavelength_m), _OCTAVES, _ISO_3095_DB))


def curvature_density(per_m: Floats) -> Floats:
    """The usual one-sided spectral density of a rail's curvature, in 1/m2 for each cycle/m."""
    return np.asarray(np.add(*_height_densities(per_m)) * (2 * np.pi * per_m) ** 4)


def spread_patterns(speed_mps: Floats) -> Floats:
    """The ways in which rails differ by wavelength, in dB, by speed, pattern and band.

    Each is one standard deviation: of the short waves, which grinding sets; of the long ones,
    which tamping sets; and of the shape between the two tables.
    """
    per_m = CENTRES_HZ / speed_mps[:, None]
    short, long = _height_densities(per_m)
    share = short / (short + long)
    apart_db = np.interp(np.log2(per_m), _OCTAVES, np.subtract(_ISO_3095_DB, _AVERAGE_DB))
    patterns = [_SHORT_DB * share, _LONG_DB * (1 - share), _SHAPE * apart_db * share]
    return np.stack(patterns, axis=1).astype(np.float32)


@cache
def spread_covariance() -> Floats:
    """The covariance between bands, in dB2, of what may differ at any wavelength.

    It is a common level, a slope, and swells about an octave wide. Their sizes were chosen on
    simulated rails, and then widened because real ones follow no table.
    """
    octaves = np.log2(CENTRES_HZ / 60)
    apart = octaves[:, None] - octaves
    swells = _SWELL_DB**2 * np.exp(-0.5 * (apart / 1.2) ** 2)
    swells += _RIPPLE_DB**2 * np.exp(-0.5 * (apart / 0.4) ** 2)
    return np.asarray(
        _COMMON_DB**2 + _SLOPE_DB**2 * np.outer(octaves, octaves) + swells, np.float32
    )


def _height_densities(per_m: Floats) -> tuple[Floats, Floats]:
    """The rail's roughness, which holds below 1 m, and the track's level, which holds above 2 m.

    The first lies a little under the middle of the two tables. The second is the German spectrum,
    Av Wc^2 / (W^2 (W^2 + Wc^2)) for W in rad/m, between its low and its high level.
    """
    octaves, squared = np.log2(per_m), (2 * np.pi * per_m) ** 2
    level_db = np.interp(octaves, _OCTAVES, np.add(_AVERAGE_DB, _ISO_3095_DB) / 2) - 2
    short = 1e-12 * 10 ** (level_db / 10) / (_THIRD_OCTAVE * per_m)
    long = 2 * np.pi * 5e-7 * 0.68 / (squared * (squared + 0.68))
    share = np.clip(octaves + 1, 0, 1)
    return share * short, (1 - share) * long
