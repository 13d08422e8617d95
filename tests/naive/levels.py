"""Twins of the third-octave levels and the kurtosis that corrugation is found by."""

import numpy as np

from naive.dsp import frame_power

CELL_M = 3.2


def band_level_db(signal, step_m, cell, centre_per_m):
    """The median over seven cells of one triangular third-octave band. Masked samples are NaN."""
    hop = round(CELL_M / step_m)
    per_m = np.fft.rfftfreq(2 * hop, step_m)[1:]
    weights = np.maximum(1 - 3 * np.abs(np.log2(per_m / centre_per_m)), 0)
    frames = [signal[(n - 1) * hop : (n + 1) * hop] for n in range(cell - 3, cell + 4)]
    return 10 * np.log10(np.median([frame_power(x, 2 * hop)[0, 1:] @ weights for x in frames]))


def slope_kurtosis(signal, step_m, cell):
    hop = round(CELL_M / step_m)
    slopes = np.diff(signal[(cell - 1) * hop : (cell + 1) * hop + 1].astype(float))
    return np.mean(slopes**4) / np.mean(slopes**2) ** 2
