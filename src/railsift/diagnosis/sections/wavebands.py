"""A section's roughness in third octaves, and in the wider bands by which grinding is judged."""

import numpy as np

from railsift.core.arrays import Floats
from railsift.diagnosis import shape
from railsift.diagnosis.shape.ringing import LOUDEST_UM2

_BANDS_A_DECADE = 10
_CONTACT_HALF_LENGTH_M = 0.006
"""The contact patch of a loaded wheel is about 12 mm long."""
_LEAST_SHARE = 0.01
"""A third octave with less than this inside a waveband only touches it by rounding."""
_RIGID_UP_TO_HZ = 250.0
"""Above this a wheelset bends. On varied simulated runs under half of such levels were within 3 dB,
and nearly all the others were too high."""


def drop_flexing(levels_db: Floats, speed_mps: Floats) -> Floats:
    """Blank the levels of waves that passed at a frequency at which the wheelset bends.

    A level that is too high to come from bending is kept, since it must be the rail's.
    """
    is_fast = speed_mps[:, None] / shape.WAVELENGTHS_M > _RIGID_UP_TO_HZ
    return np.where(is_fast & (levels_db < 10 * np.log10(LOUDEST_UM2)), np.nan, levels_db)


def measure_levels_db(power_um2: Floats, cells_a_section: int) -> Floats:
    """The rail's level in dB re 1 um, by section and third octave; NaN where it is not known.

    The contact patch averages out waves as short as itself. For wavenumber k and half length a it
    passes about 1 / (1 + pi / 4 (k a)^3) of the power, which is made up for here: by 0.2 dB at
    100 mm, and by 8 dB at 20 mm.
    """
    wavenumber = 2 * np.pi / shape.WAVELENGTHS_M
    contact_db = 10 * np.log10(1 + np.pi / 4 * (wavenumber * _CONTACT_HALF_LENGTH_M) ** 3)
    return np.asarray(shape.section_levels_db(power_um2, cells_a_section) + contact_db)


def waveband_rms_um(levels_db: Floats, shortest_m: float, longest_m: float) -> Floats:
    """The rms height of each section between two wavelengths; NaN unless all of them were seen.

    Third octave n is centred on 10^(-n/10) m. One on an edge counts by its share inside.
    """
    low, high = -_BANDS_A_DECADE * np.log10([longest_m, shortest_m])
    bands = np.arange(levels_db.shape[1])
    shares = np.minimum(high, bands + 0.5) - np.maximum(low, bands - 0.5)
    inside = shares > _LEAST_SHARE
    if shares[inside].sum() < high - low - _LEAST_SHARE:
        return np.full(len(levels_db), np.nan)
    return np.asarray(np.sqrt((10 ** (levels_db[:, inside] / 10) * shares[inside]).sum(axis=1)))
