"""What each run says of the line as a whole, section by section, in a few bytes for each."""

from dataclasses import dataclass

import numpy as np

from railsift.core.arrays import Floats
from railsift.diagnosis.shape import WAVELENGTHS_M
from railsift.diagnosis.sizes import CELL_M, LEVEL_ROW
from railsift.dsp.missing import median_of_known
from railsift.line.store import Store
from railsift.line.store.sizes import load_sizes
from railsift.line.store.strips import (
    CONTRAST,
    FOREIGN,
    Strip,
    load_envelopes,
    pack_levels,
    unpack_levels,
)

SECTION_M = 50
DEEPEST_ROW = LEVEL_ROW + 1
GROUND_BANDS = np.flatnonzero((WAVELENGTHS_M <= 0.5) & (WAVELENGTHS_M >= 0.03))
"""The rows of the wavelengths that a grinding stone removes."""
_DEEPEST_UNIT_UM = 10


@dataclass(frozen=True)
class Survey:
    """One rail of one run. Section `n` spans `n` to `n + 1` times `SECTION_M` of the line."""

    sections: Strip
    """In um: the median of each row of `Sizes.cells_um`, and then the deepest metre."""
    assessed: Strip
    """For each cell of `CELL_M`, the share of its metres that were assessed on the line's rail."""


def update_surveys(store: Store) -> None:
    """Survey each run that has not been."""
    query = "SELECT run FROM runs WHERE NOT EXISTS (SELECT 1 FROM surveys WHERE run = runs.run)"
    for (run,) in store.execute(query).fetchall():
        sizes = load_sizes(store, run)
        for rail, envelope in load_envelopes(store, run).items():
            first, stop = envelope.first // SECTION_M, -(-envelope.stop // SECTION_M)
            metres = np.arange(first * SECTION_M, stop * SECTION_M).reshape(-1, SECTION_M)
            contrast, agreement = Strip(envelope.first, envelope.values[[CONTRAST, -1]]).at(metres)
            assessed = ~np.isnan(contrast) & (agreement != FOREIGN)
            levels = np.full((DEEPEST_ROW + 1, stop - first), np.nan, np.float32)
            if rail in sizes:
                middles = np.s_[:, CELL_M // 2 :: CELL_M]
                cells = np.where(
                    assessed[middles], sizes[rail].cells_um(metres[middles] + 0.5), np.nan
                )
                levels[:DEEPEST_ROW] = median_of_known(cells, axis=2)
                depth_mm = np.where(assessed, sizes[rail].depth_mm(metres + 0.5), np.nan)
                levels[DEEPEST_ROW] = np.fmax.reduce(depth_mm, axis=1) * 1000 / _DEEPEST_UNIT_UM
            counts = assessed.reshape(-1, CELL_M).sum(axis=1)
            row = run, rail, first, pack_levels(levels), pack_levels(counts + 1.0)
            store.execute("INSERT INTO surveys VALUES (?, ?, ?, ?, ?)", row)


def load_surveys(store: Store, run: int) -> dict[str, Survey]:
    """By the line's name for the rail."""
    query = "SELECT rail, first_section, levels FROM surveys WHERE run = ? ORDER BY rail"
    surveys, assessed = {}, load_assessed(store, run)
    for rail, first, packed in store.execute(query, (int(run),)):
        levels = unpack_levels(packed).reshape(DEEPEST_ROW + 1, -1)
        levels[DEEPEST_ROW] *= _DEEPEST_UNIT_UM
        surveys[rail] = Survey(Strip(first, levels), assessed[rail])
    return surveys


def load_assessed(store: Store, run: int) -> dict[str, Strip]:
    """`Survey.assessed` alone, by rail."""
    query = "SELECT rail, first_section, assessed FROM surveys WHERE run = ?"
    return {
        rail: Strip(first * SECTION_M // CELL_M, (unpack_levels(counts).round() - 1) / CELL_M)
        for rail, first, counts in store.execute(query, (int(run),))
    }


def to_decibels(height_um: Floats) -> Floats:
    """The level re 1 um."""
    return np.asarray(20 * np.log10(height_um))
