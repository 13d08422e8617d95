"""The figures of a section: the columns of sections.csv, and how each comes from the cells.

To add one, name it in `FIGURES` and give its values in `measure_sections`. The files, the report
and the plots then show it. If it is a percentile of a signal, add that to `signals` in stage.py.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from railsift.core.arrays import Floats
from railsift.core.recording import KMH_PER_MPS
from railsift.diagnosis import shape
from railsift.diagnosis.sections.percentiles import upper_percentile
from railsift.diagnosis.sections.stage import RunningCells
from railsift.diagnosis.sections.wavebands import drop_flexing, measure_levels_db, waveband_rms_um


class Figure(NamedTuple):
    title: str
    unit: str
    decimals: int


FIGURES = {
    "assessed_m": Figure("Assessed", "m", 1),
    "speed_kmh": Figure("Speed", "km/h", 1),
    "rms_10_30mm_um": Figure("Roughness at 10 to 30 mm", "µm rms", 2),
    "rms_30_100mm_um": Figure("Roughness at 30 to 100 mm", "µm rms", 2),
    "rms_100_300mm_um": Figure("Roughness at 100 to 300 mm", "µm rms", 1),
    "rms_300_1000mm_um": Figure("Roughness at 300 to 1,000 mm", "µm rms", 1),
    "level_1_3m_mm": Figure("Level at 1 to 3 m", "mm rms", 3),
    "level_3_25m_mm": Figure("Level at 3 to 25 m", "mm rms", 2),
    "resonance_hz": Figure("Track resonance", "Hz", 1),
    "q_low_kn": Figure("Q below 20 Hz, 0.15 percentile", "kN", 1),
    "q_high_kn": Figure("Q below 20 Hz, 99.85 percentile", "kN", 1),
    "y_over_q": Figure("Y/Q over 2 m, 99.85 percentile", "", 2),
}
"""The columns of sections.csv after `rail`, `start_m` and `end_m`. Every run has all of them."""


def measure_sections(
    running: RunningCells, roughness: shape.Roughness, level: shape.Level, cells_a_section: int
) -> tuple[dict[str, Floats], Floats]:
    """The figures of a stretch of whole sections, and their third-octave levels in dB re 1 um.

    A figure needs more than half of its section, and is otherwise NaN or left out.
    """
    unassessed = ~(running.assessed_m > shape.CELL_M / 2)

    def blank(cells: Floats) -> Floats:
        return np.where(unassessed, np.nan, cells.T).T

    def percentile(signal: str) -> Floats:
        return upper_percentile(running.largest[signal], cells_a_section)

    levels_db = measure_levels_db(blank(shape.mask_ringing(roughness).power_um2), cells_a_section)
    speed_mps = _average(running.speed_mps, cells_a_section)
    levels_db = drop_flexing(levels_db, speed_mps)
    level = replace(level, versines_mm=blank(level.versines_mm))
    short_level_mm, long_level_mm = shape.section_level_mm(level, cells_a_section).T
    figures = {
        "assessed_m": np.nansum(running.assessed_m.reshape(-1, cells_a_section), axis=1),
        "speed_kmh": KMH_PER_MPS * speed_mps,
        "rms_10_30mm_um": waveband_rms_um(levels_db, 0.01, 0.03),
        "rms_30_100mm_um": waveband_rms_um(levels_db, 0.03, 0.1),
        "rms_100_300mm_um": waveband_rms_um(levels_db, 0.1, 0.3),
        "rms_300_1000mm_um": waveband_rms_um(levels_db, 0.3, 1.0),
        "level_1_3m_mm": short_level_mm,
        "level_3_25m_mm": long_level_mm,
        "resonance_hz": _average(blank(level.resonance_hz), cells_a_section),
    }
    if "force" in running.largest:
        figures |= {"q_low_kn": -percentile("negated force"), "q_high_kn": percentile("force")}
    if "y_over_q" in running.largest:
        figures["y_over_q"] = percentile("y_over_q")
    return figures, levels_db


def _average(cells: Floats, cells_a_section: int) -> Floats:
    """The mean of each section's known cells; NaN unless more than half are known."""
    sections = cells.reshape(-1, cells_a_section)
    count = np.count_nonzero(~np.isnan(sections), axis=1)
    total = np.nansum(sections, axis=1, dtype=float)
    return np.asarray(total / np.where(2 * count > cells_a_section, count, np.nan))
