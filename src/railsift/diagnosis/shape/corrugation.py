"""Find corrugation from the rail's own roughness, with no better track to compare it with."""

from dataclasses import dataclass

import numpy as np

from railsift.core.arrays import Floats
from railsift.diagnosis.shape.healthy_rail import iso_3095_limit_db
from railsift.diagnosis.shape.ringing import Origin, judge_origin
from railsift.diagnosis.shape.roughness import CELL_M, WAVELENGTHS_M, Roughness, ignore_defects
from railsift.dsp.peaks import bridged_spans

_OVER_LIMIT_DB = 4.0
"""For two bands together, so rail that just meets ISO 3095 in each stays below it."""
_SHALLOWEST_MM = 0.012
"""Corrugation is commonly taken to begin at about 0.01 mm."""
_SHALLOWEST_LONG_MM, _LONG_M = 0.25, 0.48
"""Longer waves must be deeper, since the sleepers put a shallow one there on sound track."""
_PROMINENCE_DB = (7.0, 12.0)
"""Over the adjoining bands, and over the next. Sound simulated rail seldom has 4 and 8 dB."""
_HOLDING_DB = 3.0
"""Once begun, a stretch lasts while it is within this of the limits."""
_FAINT_DB = 10.0
"""It ends, too, where it has fallen this far below its strongest place."""
_ECHO_CELLS = 11
"""The average over the wheel's turns leaves a faint echo of corrugation for two blocks around."""
_LONGEST_BREAK_CELLS = 2
_FEWEST_CELLS = 3
_TONE_ERROR = 0.15
"""A single frequency meets detail of the response that averages out over a defect's many."""
_LEARNING_CELLS = 16
"""After a start or a gap, the wheel's own shape is not yet known for this long."""

_PAIRS_M = np.sqrt(WAVELENGTHS_M[:-1] * WAVELENGTHS_M[1:])
_LIMITS_DB = np.maximum(
    iso_3095_limit_db(_PAIRS_M) + _OVER_LIMIT_DB,
    20
    * np.log10(1000 * np.where(_PAIRS_M > _LONG_M, _SHALLOWEST_LONG_MM, _SHALLOWEST_MM) / 8**0.5),
)


@dataclass(frozen=True)
class Corrugation:
    start_m: float
    end_m: float
    wavelength_m: float
    depth_mm: float
    """Peak to peak, of the sine wave that has the stretch's power."""
    error_mm: float
    """Half of the 95% interval of the depth."""
    may_be_ringing: bool
    """Whether a wheelset that rings all along a run at one speed would look the same."""


def find_corrugation(roughness: Roughness) -> list[Corrugation]:
    """The stretches where one wavelength stands far above both a limit and its neighbours.

    Bands are taken in pairs, so that a wave on the edge of a band keeps all of its power. Rough
    rail is high in every band and so lacks the prominence. Give the whole run, or some
    kilometres of it, as it was measured: ringing is recognised by its lasting.
    """
    if len(roughness.least_um2) == 0:
        return []
    steady_um2 = ignore_defects(roughness.least_um2)
    margins_db = _margins_db(steady_um2)
    over_db = 10 * np.log10(_pair_sums(steady_um2) + 1e-12) - _LIMITS_DB
    known = np.isfinite(margins_db).any(axis=1)
    learned = np.pad(known, (_LEARNING_CELLS, 0))[: len(known), None]
    margins_db = np.where(learned, margins_db, np.minimum(margins_db, 0))

    # The strongest wave is taken first, so that a faint one all along the run cannot swallow it.
    found = []
    seeds = np.argwhere(margins_db > 0)
    for cell, pair in seeds[np.argsort(-over_db[tuple(seeds.T)], kind="stable")].tolist():
        if margins_db[cell, pair] <= 0:
            continue
        pairs, faint_db = slice(max(pair - 1, 0), pair + 2), over_db[cell, pair] - _FAINT_DB
        holds = (margins_db[:, pairs] > -_HOLDING_DB) & (over_db[:, pairs] > faint_db)
        spans = bridged_spans(holds.any(axis=1), _LONGEST_BREAK_CELLS)
        cells = slice(*spans[np.searchsorted(spans[:, 1], cell, side="right")].tolist())
        sure = np.count_nonzero((margins_db[cells, pairs] > 0).any(axis=1))
        margins_db[cells, pairs] = -np.inf
        if sure < _FEWEST_CELLS:
            continue
        origin = judge_origin(roughness, cells, slice(pair, pair + 2))
        if origin is not Origin.WHEELSET:
            found.append(_describe(roughness, cells, slice(pair, pair + 2), origin))
            around = slice(max(cells.start - _ECHO_CELLS, 0), cells.stop + _ECHO_CELLS)
            margins_db[around][over_db[around] <= faint_db] = margins_db[cells] = -np.inf
    return sorted(found, key=lambda stretch: stretch.start_m)


def _pair_sums(power: Floats) -> Floats:
    return np.asarray(np.nan_to_num(power[:, :-1]) + np.nan_to_num(power[:, 1:]))


def _margins_db(power: Floats) -> Floats:
    """By how much each pair of bands passes both tests, or minus infinity if it cannot be told.

    A pair is prominent if it stands above the two bands that adjoin it or, for a wave whose length
    wanders, far above the next two. A neighbour beyond the sensor's band is taken to be as high as
    its opposite.
    """
    levels_db = 10 * np.log10(_pair_sums(power) + 1e-12)
    padded, pairs = np.pad(power, ((0, 0), (2, 2)), constant_values=np.nan), levels_db.shape[1]
    prominence_db = np.full_like(levels_db, -np.inf)
    for apart, needed_db in enumerate(_PROMINENCE_DB):
        longer, shorter = padded[:, 1 - apart :][:, :pairs], padded[:, 4 + apart :][:, :pairs]
        around_db = 10 * np.log10(longer + np.where(np.isnan(shorter), longer, shorter) + 1e-12)
        prominence_db = np.fmax(prominence_db, levels_db - around_db - needed_db)
    return np.asarray(np.minimum(levels_db - _LIMITS_DB, prominence_db))


def _describe(roughness: Roughness, cells: slice, bands: slice, origin: Origin) -> Corrugation:
    power = np.nan_to_num(roughness.least_um2[cells, bands])
    total = power.sum(axis=1)
    depth_mm = float(np.sqrt(8 * np.median(total)) / 1000)
    error = np.nansum(power * roughness.error[cells, bands]) / total.sum()
    return Corrugation(
        start_m=(roughness.first_cell + cells.start + _inset(total)) * CELL_M,
        end_m=(roughness.first_cell + cells.stop - _inset(total[::-1])) * CELL_M,
        wavelength_m=float(total.sum() / np.nansum(power * roughness.mean_per_m[cells, bands])),
        depth_mm=depth_mm,
        error_mm=1.96 * depth_mm * float(np.hypot(error, _TONE_ERROR)),
        may_be_ringing=origin is Origin.EITHER,
    )


def _inset(power: Floats) -> float:
    """How many cells' worth of power the first two lack, against the cells that follow them."""
    if len(power) < 5:
        return 0.0
    full = np.median(power[2:5]) + 1e-12
    return float(np.clip(1 - power[:2] / full, 0, 1).sum())
