"""Join the cells that pass for corrugation, or for a cluster of impacts, into stretches."""

from dataclasses import dataclass

import numpy as np

from railsift.core.arrays import Floats, Mask
from railsift.diagnosis.roughness.cells import Cells
from railsift.diagnosis.roughness.margins import SHALLOWEST_MM, Margins
from railsift.diagnosis.roughness.origin import DEEPEST_RESONANCE_MM, Origin, judge_origin
from railsift.diagnosis.shape.roughness import CELL_M
from railsift.dsp.peaks import bridged_spans

_HOLDING_DB = 4.0
"""Once begun, a stretch lasts while it is within this of the limits."""
_FAINT_DB = 12.0
"""It ends, too, where it has fallen this far below its strongest place."""
_LONGEST_BREAK_CELLS = 3
_ENOUGH_DB, _MOST_DB = 20.0, 7.0
"""The margins of a stretch's cells must add up to the first, each counting for at most the second.
A strong wave then needs three cells, and a faint one must go on for longer."""
_RESONANT_M = 0.33
"""At speed, longer waves meet the track's second resonance, so they must be too deep for that."""
_ECHO_CELLS = 11
"""The average over the wheel's turns leaves a faint echo of corrugation for two blocks around."""
_BEFORE_CELLS, _AFTER_CELLS = 17, 8
"""How far a stretch can reach beyond the cells that pass. Those at the start of a run cannot."""
_LONGEST_CELLS = 800
"""A stretch is cut after 4 km, which keeps memory flat and tells a live watch of it."""


@dataclass(frozen=True)
class Stretch:
    start_m: float
    stop_m: float
    is_of_impacts: bool
    wavelength_m: float
    depth_mm: float
    """Peak to peak, of the sine wave that has the stretch's median power; NaN if not a height."""
    error: float
    """The standard error of the depth, as a share of it; NaN if the sensor is blind to the wave."""
    rms: float
    """Of the signal in its own unit: at this wavelength, or for impacts at all of them."""
    peak: float
    level_db: float
    """Above the ISO 3095 curve. It and `threshold_db` are NaN if the power is not a height."""
    threshold_db: float
    score_db: float
    """`level_db` or, without one, the margin by which the stretch passed."""
    speed_mps: float
    wheels_able: Mask
    clipped: bool
    origin: Origin


class StretchFinder:
    """Follows one rail, and gives each stretch as soon as it has ended."""

    def __init__(self) -> None:
        self._held: tuple[Cells, Margins] | None = None

    @property
    def settled_m(self) -> float:
        """No stretch that is still to come can start before this."""
        return self._held[0].first * CELL_M if self._held else -np.inf

    def feed(self, cells: Cells, margins: Margins, *, ends_segment: bool) -> list[Stretch]:
        if self._held:
            cells, margins = self._held[0] + cells, self._held[1] + margins
        self._held = cells, margins
        return self._release(cells, margins, is_last=ends_segment)

    def finish(self) -> list[Stretch]:
        return self._release(*self._held, is_last=True) if self._held else []

    def _release(self, cells: Cells, margins: Margins, *, is_last: bool) -> list[Stretch]:
        """Search each span of passing cells that has ended, and hold the cells of the rest."""
        passing = np.flatnonzero(np.maximum(margins.wave_db, margins.cluster_db).max(axis=1) > 0)
        found, done, count = [], 0, len(cells)
        while len(passing := passing[passing >= done]):
            start = max(int(passing[0]) - _BEFORE_CELLS, done)
            gaps = np.diff(passing, append=np.iinfo(passing.dtype).max)
            last = int(passing[np.argmax(gaps > 2 * _AFTER_CELLS)])
            stop = min(last + 1 + _AFTER_CELLS, start + _LONGEST_CELLS)
            if not is_last and count < min(last + 1 + 2 * _AFTER_CELLS, start + _LONGEST_CELLS):
                done = start
                break
            found += _find_stretches(cells.between(start, stop), margins.between(start, stop))
            done = min(stop, count)
        else:
            done = count if is_last else max(count - _BEFORE_CELLS, done)
        self._held = cells.between(done, count), margins.between(done, count)
        return found


def _find_stretches(cells: Cells, margins: Margins) -> list[Stretch]:
    """The highest wave is taken first, so that its harmonics and its echoes join it."""
    margin_db, found = np.maximum(margins.wave_db, margins.cluster_db), []
    power = np.nan_to_num(margins.power)
    heights = power[:, :-1] + power[:, 1:]
    while np.maximum(margin_db, 0).max(axis=1).sum() >= _ENOUGH_DB:
        cell, pair = divmod(int(np.where(margin_db > 0, heights, -1).argmax()), heights.shape[1])
        pairs = slice(max(pair - 1, 0), pair + 2)
        is_faint = margins.level_db < margins.level_db[cell, pair] - _FAINT_DB
        holds = ((margin_db[:, pairs] > -_HOLDING_DB) & ~is_faint[:, pairs]).any(axis=1)
        spans = bridged_spans(holds, _LONGEST_BREAK_CELLS)
        start, stop = spans[np.searchsorted(spans[:, 1], cell, side="right")].tolist()
        evidence_db = margin_db[start:stop, pairs].max(axis=1).clip(0, _MOST_DB).sum()
        margin_db[start:stop, pairs] = -np.inf
        if evidence_db < _ENOUGH_DB:
            continue
        if stretch := _measure(cells.between(start, stop), margins.between(start, stop), pairs):
            found.append(stretch)
            around = slice(max(start - _ECHO_CELLS, 0), stop + _ECHO_CELLS)
            is_echo = heights[around] < heights[cell, pair] * 10 ** (-_FAINT_DB / 10)
            margin_db[around][is_echo] = np.minimum(margin_db[around][is_echo], 0)
            margin_db[start:stop] = -np.inf
    return sorted(found, key=lambda stretch: stretch.start_m)


def _measure(cells: Cells, margins: Margins, pairs: slice) -> Stretch | None:
    """Describe the wave in the strongest of these pairs; None if the vehicle's, or too faint."""
    power = np.nan_to_num(margins.power)
    pair = pairs.start + int((power[:, :-1] + power[:, 1:])[:, pairs].sum(axis=0).argmax())
    bands = slice(pairs.start, pairs.stop + 1)
    cluster_db, wave_db = (
        _middle(rows[:, pairs].max(axis=1)) for rows in (margins.cluster_db, margins.wave_db)
    )
    is_of_impacts = cluster_db > max(wave_db, -_HOLDING_DB)
    # A cell that lies under a fitted response and one that does not are on different scales.
    is_height = bool(2 * np.count_nonzero(cells.is_height) > len(cells))
    own = power[:, pair : pair + 2] * (cells.is_height == is_height)[:, None]
    total = own.sum(axis=1)
    strong = total >= _middle(total[total > 0]) / 2
    if not strong.any():
        return None
    top = bands.start + power[strong, bands].argmax(axis=1)
    depth_mm = (8 * _middle(total[strong])) ** 0.5 / 1000 if is_height else np.nan
    origin = Origin.RAIL
    if not is_of_impacts:
        origin = judge_origin(
            cells.per_m[strong, top],
            cells.speed_mps[strong],
            depth_mm=depth_mm,
            has_lasted=bool(margins.may_be_vehicle[strong, pair].mean() > 0.5),
        )

    def weighed(rows: Floats) -> Floats:
        return np.asarray(np.where(own > 0, own * rows[:, pair : pair + 2], 0).sum(axis=1))

    wavelength_m = 1 / _middle(weighed(cells.per_m)[strong] / total[strong])
    least_mm = DEEPEST_RESONANCE_MM if wavelength_m > _RESONANT_M else SHALLOWEST_MM
    if origin is Origin.VEHICLE or (depth_mm < least_mm and not is_of_impacts):
        return None
    signal_power = weighed(cells.to_signal)
    if is_of_impacts:
        signal_power = np.nansum(power * cells.to_signal, axis=1)
    level_db = _middle(margins.level_db[strong, pair])
    return Stretch(
        start_m=(cells.first + _inset(total)) * CELL_M,
        stop_m=(cells.first + len(cells) - _inset(total[::-1])) * CELL_M,
        is_of_impacts=is_of_impacts,
        wavelength_m=wavelength_m,
        depth_mm=depth_mm,
        error=_middle(cells.error[strong, top]),
        rms=float(np.sqrt(signal_power[strong].mean())),
        peak=float(np.sqrt(2 * signal_power.max())),
        level_db=level_db if is_height else np.nan,
        score_db=level_db if is_height else max(cluster_db, wave_db),
        threshold_db=_middle(margins.limit_db[strong, pair]) if is_height else np.nan,
        speed_mps=float(cells.speed_mps[strong].mean()),
        wheels_able=np.asarray(cells.wheels_able.any(axis=0)),
        clipped=bool(cells.clipped.any()),
        origin=origin,
    )


def _middle(values: Floats) -> float:
    """The upper median, in which NaN counts as the highest value."""
    return float(np.sort(values)[len(values) // 2]) if len(values) else np.nan


def _inset(power: Floats) -> float:
    """How many cells' worth of power the first two lack, against the cells that follow them."""
    full = _middle(power[2:5]) if len(power) > 4 else power.max()
    return float(np.clip(1 - power[: min(2, len(power) // 2)] / (full + 1e-30), 0, 1).sum())
