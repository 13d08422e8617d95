"""Tell a ringing wheelset from a wave in the rail: one keeps its frequency, the other its length.

A wheelset has lightly damped modes above about 130 Hz, which the fitted response leaves out. Each
shows as a narrow peak of roughness, all along the run, at a wavelength that follows the speed.
"""

from dataclasses import replace

import numpy as np

from railsift.core.arrays import Floats, Ints
from railsift.diagnosis.shape.response.bands import CENTRES_HZ, band_of
from railsift.diagnosis.shape.response.healthy_rail import iso_3095_limit_db
from railsift.diagnosis.shape.roughness import BANDS_PER_M, WAVELENGTHS_M, Roughness, ignore_defects

LOWEST_MODE_HZ = 125.0
_LASTING_DB = 2.5
"""A peak is a lasting one if half of the cells at its frequency have this prominence."""
_FEWEST_CELLS = 20
_CLEAR_DB = 2.0
"""By how much more a peak must last at one frequency than at one wavelength, or the reverse."""
OWN_DB = 9.0
"""A peak this far above the lasting one at its frequency is the rail's."""
LOUDEST_UM2 = 50.0**2 / 8
"""Few simulated wheelsets ring so loudly that they seem to be a wave 0.05 mm deep."""


def mask_ringing(roughness: Roughness) -> Roughness:
    """The roughness of a run, or of a long part of one, with NaN where it is the wheelset's.

    At one speed the two cannot be told apart, and a lasting peak above 125 Hz is then kept only if
    it is too high for ringing.
    """
    steady_um2 = ignore_defects(roughness.least_um2)
    excess_db = 10 * np.log10(steady_um2 + 1e-12) - iso_3095_limit_db(WAVELENGTHS_M)
    padded_db = np.pad(excess_db, ((0, 0), (3, 3)), constant_values=np.nan)
    longer_db = np.fmin(padded_db[:, :-6], padded_db[:, 1:-5])
    shorter_db = np.fmin(padded_db[:, 5:-1], padded_db[:, 6:])
    prominence_db = excess_db - np.fmax(longer_db, shorter_db)

    frequency_hz = np.fmax(roughness.speed_mps[:, None], 0.1) * BANDS_PER_M
    by_frequency_db = _lasting_db(prominence_db, band_of(frequency_hz), len(CENTRES_HZ))
    bands = np.broadcast_to(np.arange(len(BANDS_PER_M)), excess_db.shape)
    by_wavelength_db = _lasting_db(prominence_db, bands, len(BANDS_PER_M))
    lead_db = by_frequency_db - by_wavelength_db
    ringing = (
        (frequency_hz > LOWEST_MODE_HZ)
        & (by_frequency_db > _LASTING_DB)
        & (lead_db > -_CLEAR_DB)
        & (~(steady_um2 > LOUDEST_UM2) | (lead_db > _CLEAR_DB))
        & ~(prominence_db > by_frequency_db + OWN_DB)
    )
    return replace(
        roughness,
        power_um2=np.where(ringing, np.float32(np.nan), roughness.power_um2),
        least_um2=np.where(ringing, np.float32(np.nan), roughness.least_um2),
    )


def _lasting_db(prominence_db: Floats, groups: Ints, count: int) -> Floats:
    """For each value, the median of its group; zero for a group with too few."""
    medians, known = np.zeros(count), ~np.isnan(prominence_db)
    values, members = prominence_db[known], groups[known]
    for group in np.flatnonzero(np.bincount(members) >= _FEWEST_CELLS):
        medians[group] = np.median(values[members == group])
    return medians[groups]
