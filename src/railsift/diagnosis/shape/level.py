"""The track's longitudinal level, which tamping mends, and the resonance of its support."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from railsift.core.arrays import Floats
from railsift.diagnosis.shape.recovery import WheelShape
from railsift.diagnosis.shape.response.fitting import Fit
from railsift.diagnosis.shape.roughness import CELL_M, cell_middles
from railsift.diagnosis.shape.straightedge import versines_mm
from railsift.dsp.missing import mean_of_known

WAVEBANDS_M = ((1.0, 3.0), (3.0, 25.0))

_STEP_M = 0.25
_LOWEST_HZ = {"force": 10.0, "acceleration": 0.7}
"""Below these, force depends on the suspension, and many accelerometers do not respond."""
_MOST_NOISE = 0.5
_MOST_UNKNOWN = 0.25


@dataclass(frozen=True)
class Level:
    """A row for each of the roughness's cells, from `first_cell` on; NaN where it is not known.

    A long wave spans many cells, so they keep the shape itself, and sections are measured later.
    """

    first_cell: int
    versines_mm: Floats
    """The rail's height over the middle of a chord of 0.5 m, every 0.25 m."""
    noise: Floats
    """The spectral density of the noise in the curvature, in 1/m2 for each cycle/m."""
    longest_m: Floats
    """The longest wave that passed fast enough for the sensor."""
    resonance_hz: Floats
    """Of the wheel on the track. It rises with the stiffness of the support."""


def measure_level(wheels: Sequence[WheelShape], first_cell: int, stop_cell: int) -> Level:
    """The mean over the wheels of one rail."""
    parts = []
    for wheel in wheels:
        signal, middles = wheel.signal, cell_middles(wheel, first_cell, stop_cell)
        step, points = signal.samples(_STEP_M), round(CELL_M / _STEP_M)
        start, count = first_cell * points * step, (stop_cell - first_cell) * points
        versines = versines_mm(wheel, start, count, stride=step, half=step).reshape(-1, points)
        block, speed_mps = wheel.block_at(middles), np.fmax(signal.speed_mps[middles], 0.1)
        figures = np.column_stack(
            [
                wheel.response.noise[block] / speed_mps**3,
                speed_mps / _LOWEST_HZ[wheel.sensing.quantity],
                wheel.response.resonance_hz[block],
            ]
        )
        figures[wheel.response.fit[block] != Fit.GOOD] = np.nan
        parts.append(np.column_stack([versines, figures]))
    mean = mean_of_known(np.array(parts), axis=0).astype(np.float32)
    return Level(first_cell, mean[:, :-3], *mean[:, -3:].T)


def section_level_mm(level: Level, cells_a_section: int) -> Floats:
    """The rms height of each run of so many cells, in each of `WAVEBANDS_M`; NaN where unknown.

    A versine of half-chord a has the gain 1 - cos(2 pi k a), which is divided out in the spectrum.
    """
    versines = level.versines_mm.reshape(-1, cells_a_section * level.versines_mm.shape[1])
    length, unknown = versines.shape[1], np.isnan(versines).mean(axis=1)
    per_m = np.fft.rfftfreq(length, _STEP_M)[1:]
    # A sine window keeps the level of longer waves out; it and the gaps are then made up for.
    window = np.sin(np.pi * (np.arange(length) + 0.5) / length) * ~np.isnan(versines)
    spectra = np.fft.rfft(np.nan_to_num(versines) * window, norm="forward")[:, 1:]
    power = 2 * np.abs(spectra) ** 2 / ((window**2).mean(axis=1, keepdims=True) + 1e-30)
    power /= (1 - np.cos(2 * np.pi * per_m * _STEP_M)) ** 2
    noise, longest_m = (
        mean_of_known(row.reshape(-1, cells_a_section), axis=1)
        for row in (level.noise, level.longest_m)
    )
    columns = []
    for short_m, long_m in WAVEBANDS_M:
        # A bin on the edge of the band is shared.
        inside = np.minimum(per_m - 1 / long_m, 1 / short_m - per_m) / per_m[0]
        shares = np.clip(inside + 0.5, 0, 1)
        total = power @ shares
        noise_mm2 = 1e6 * noise * per_m[0] * (shares / (2 * np.pi * per_m) ** 4).sum()
        seen = (longest_m >= long_m) & (noise_mm2 <= _MOST_NOISE * total)
        seen &= (unknown <= _MOST_UNKNOWN) & (2 * long_m <= length * _STEP_M)
        columns.append(np.sqrt(np.where(seen, total - noise_mm2, np.nan)))
    return np.column_stack(columns)
