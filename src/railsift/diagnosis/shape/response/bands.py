"""The frequency bands on which the response of vehicle, track and sensor is described."""

import numpy as np

from railsift.core.arrays import Floats, Ints

BANDS_AN_OCTAVE = 6
LOWEST_HZ = 2.0
CENTRES_HZ = LOWEST_HZ * 2 ** (np.arange(11 * BANDS_AN_OCTAVE + 1) / BANDS_AN_OCTAVE)
"""From 2 Hz to 4 kHz. Two bands or more lie across the sharpest resonance of a track."""

TRUE_SHARE = 0.35
"""The resampler passes wavelengths unchanged up to this share of the grid's or the data's rate."""


def band_of(frequency_hz: Floats) -> Ints:
    """The nearest band to each frequency."""
    band = np.rint(BANDS_AN_OCTAVE * np.log2(frequency_hz / LOWEST_HZ))
    return np.asarray(np.minimum(np.maximum(band, 0), len(CENTRES_HZ) - 1), np.intp)
