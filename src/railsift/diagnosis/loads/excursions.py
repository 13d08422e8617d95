"""Sustained unloading and overload: a wheel's load that stays near or past a limit over metres.

Every detector takes the local mean of the force as its zero, so none of them can see this. Here
the load is compared with the wheel's static load instead, whichever detector is in use.
"""

from collections import deque
from dataclasses import dataclass
from statistics import median

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from railsift.core.arrays import Floats, Mask
from railsift.core.settings.severity import SeverityLimits
from railsift.diagnosis.impacts.points import Point
from railsift.diagnosis.loads.cells import AHEAD_M, CELL_M, LoadCells
from railsift.diagnosis.severity import Grade, Swing, grade, load_sign, static_load_kn
from railsift.dsp.peaks import bridged_spans

_BLOCK_CELLS, _REMEMBERED_BLOCKS = 320, 40
"""The static load is a median over 5 km, in blocks of 128 m: longer than most curves."""
_LEAST_VALID_SHARE = 0.4

# A raised-cosine dip, 3 m long and as deep as the limit, keeps 0.88 of its depth in a mean over
# 1.2 m and 0.71 over 2 m. Rough simulated track at 300 km/h reaches 0.73 and 0.57 of the default.
_SHORT_CELLS, _SHORT_SHARE = 3, 0.75
_MIDDLE_CELLS, _MIDDLE_SHARE = 5, 0.6
_LONG_CELLS = 7
_REBOUND_CELLS, _REBOUND_SHARE = 8, 0.5
"""An impact is paid back within 3.2 m by a swing the other way, and an excursion is not."""
_LEAST_OVERLOAD = 0.4
"""Curves shift less of the load than this, so they raise no event on a heavy wheel."""

_BRIDGED_CELLS = _FLANK_CELLS = 30
_EDGE_SHARE = 0.25
_MARGIN_CELLS = 8
"""The edges of an excursion raise scores of their own this far outside it."""
_UNSETTLED_CELLS = _REBOUND_CELLS + _SHORT_CELLS // 2


@dataclass(frozen=True)
class Excursion:
    """Places are metres of travel."""

    kind: str
    start_m: float
    stop_m: float
    grade: Grade
    peak: float
    """The largest departure from the static load, in kN."""
    sustained_share: float
    """The largest departure of the mean over 1.2 m, as a share of the static load."""
    threshold_share: float
    """The departure that it had to reach."""
    speed_mps: float
    wheels_felt: Mask
    wheels_able: Mask


class LoadFinder:
    """Follows one rail. It gives each excursion once it has ended, and the points outside them."""

    def __init__(self, limits: SeverityLimits, wheels: int, *, side_lobe_m: float) -> None:
        """A minor point within `side_lobe_m` of an excursion is the detector's response to it."""
        # An excursion comes from the track's geometry, so it does not grow in step with speed.
        self._limits = limits.model_copy(update={"line_speed_kmh": None})
        self._wheels, self._side_lobe_m = wheels, side_lobe_m
        self._start_segment()

    def _start_segment(self) -> None:
        """A train may be loaded or emptied at a halt, so its static load is learnt afresh."""
        self._force_kn = np.empty((3, self._wheels, 0), np.float32)
        self._static_kn = np.empty((self._wheels, 0), np.float32)
        """It may lag behind `_force_kn`, until a wheel's first block is complete."""
        self._speed_mps = np.empty(0, np.float32)
        self._first: int | None = None
        """The number of the first cell held, which is always the first of a block."""
        self._searched = 0
        """The cells held before this one are in no excursion that is still to be told."""
        self._block_loads_kn: list[deque[float]] = [
            deque(maxlen=_REMEMBERED_BLOCKS) for _ in range(self._wheels)
        ]
        self._told: list[Excursion] = []
        self._waiting: list[Point] = []

    def feed(
        self, cells: LoadCells, points: list[Point], *, ends_segment: bool
    ) -> tuple[list[Excursion], list[Point]]:
        if self._first is None:
            self._first = cells.first
        known = self._first + len(self._speed_mps) - cells.first
        self._force_kn = np.concatenate([self._force_kn, cells.force_kn[:, :, known:]], axis=2)
        self._speed_mps = np.concatenate([self._speed_mps, cells.speed_mps[known:]])
        self._waiting += points
        return self.finish() if ends_segment else self._release(last=False)

    def finish(self) -> tuple[list[Excursion], list[Point]]:
        found = self._release(last=True)
        self._start_segment()
        return found

    def _release(self, *, last: bool) -> tuple[list[Excursion], list[Point]]:
        self._extend_static_loads(last=last)
        if self._first is None or self._static_kn.size == 0:
            return [], []
        departure, needed, sustained = self._departures()
        settled = departure.shape[1] - (0 if last else _UNSETTLED_CELLS)
        pending = sustained.max(axis=0)[:settled]
        pending[: self._searched] = False
        found, self._searched = [], max(settled, 0)
        for start, stop in bridged_spans(pending, _BRIDGED_CELLS):
            if not last and stop + _BRIDGED_CELLS + _MARGIN_CELLS >= settled:
                self._searched = start
                break
            core = slice(start, stop)
            found.append(self._measure(self._first, departure, needed, sustained, core))
        self._told += found

        reach_m = max(self._side_lobe_m, _MARGIN_CELLS * CELL_M)
        free_m = (self._first + self._searched - _FLANK_CELLS) * CELL_M - reach_m
        free = [point for point in self._waiting if last or point.travel_m < free_m]
        self._waiting = [point for point in self._waiting if not last and point.travel_m >= free_m]
        points = [point for point in free if not self._is_part_of_excursion(point)]
        self._told = [told for told in self._told if told.stop_m + reach_m + AHEAD_M > free_m]

        spent = max(self._searched - 2 * _FLANK_CELLS, 0) // _BLOCK_CELLS * _BLOCK_CELLS
        self._force_kn, self._static_kn = self._force_kn[:, :, spent:], self._static_kn[:, spent:]
        self._speed_mps = self._speed_mps[spent:]
        self._first, self._searched = self._first + spent, self._searched - spent
        return found, points

    def _extend_static_loads(self, *, last: bool) -> None:
        """A block's static load is the median of those before it. The first block has its own."""
        parts, done, count = [self._static_kn], self._static_kn.shape[1], len(self._speed_mps)
        while done < count:
            start = done // _BLOCK_CELLS * _BLOCK_CELLS
            stop = min(start + _BLOCK_CELLS, count)
            complete = last or stop - start == _BLOCK_CELLS
            means = [row[~np.isnan(row)] for row in self._force_kn[0, :, start:stop]]
            wheels = list(zip(means, self._block_loads_kn, strict=True))
            if not complete and any(len(own) and not earlier for own, earlier in wheels):
                break
            static_kn = np.empty((self._wheels, stop - done), np.float32)
            for row, (own, earlier) in zip(static_kn, wheels, strict=True):
                own_kn = float(np.sort(own)[len(own) // 2]) if len(own) else np.nan
                row[:] = median(earlier) if earlier else own_kn
                if complete and len(own) >= _LEAST_VALID_SHARE * _BLOCK_CELLS:
                    earlier.append(own_kn)
            parts.append(static_kn)
            done = stop
        self._static_kn = np.concatenate(parts, axis=1)

    def _departures(self) -> tuple[Floats, Floats, Mask]:
        """By wheel and cell: the mean over 1.2 m less the static load, as a share of that load,
        the size that it needs to count, and whether it is sustained at that size."""
        limits, static_kn = self._limits, self._static_kn
        load_kn = static_load_kn(static_kn, limits)
        share = load_sign(static_kn) * (self._force_kn[0, :, : load_kn.shape[1]] - static_kn)
        share /= load_kn
        most_rise = np.minimum(limits.load_ratio.alert, limits.force_kn.alert / load_kn) - 1
        short = _moving_mean(share, _SHORT_CELLS)
        limit = np.where(short < 0, limits.unloading.alert, np.maximum(most_rise, _LEAST_OVERLOAD))
        needed = _SHORT_SHARE * limit
        near_limit = np.abs(short) >= needed
        if not near_limit.any():
            return short, needed, near_limit
        sign, around = np.sign(short), _windows(short, 2 * _REBOUND_CELLS + 1)
        rebound = np.where(sign < 0, np.fmax.reduce(around, 2), -np.fmin.reduce(around, 2))
        one_sided = rebound < _REBOUND_SHARE * np.abs(short)
        middle = sign * _moving_mean(share, _MIDDLE_CELLS) >= _MIDDLE_SHARE * limit
        long = sign * _moving_mean(share, _LONG_CELLS) >= needed
        return short, needed, near_limit & (long | (middle & one_sided))

    def _measure(
        self, first: int, departure: Floats, needed: Floats, sustained: Mask, core: slice
    ) -> Excursion:
        """The excursion around a `core` of sustained cells, graded on its worst wheel."""
        felt = sustained[:, core].max(axis=1)
        size = np.fmax.reduce(np.abs(departure[felt]), axis=0)
        deepest = float(np.nanmax(size[core]))
        flank = size >= _EDGE_SHARE * deepest
        start = core.start - _leading_run(flank[: core.start][::-1][:_FLANK_CELLS])
        stop = core.stop + _leading_run(flank[core.stop :][:_FLANK_CELLS])

        # The margins count, as a point in them becomes part of the excursion.
        near = slice(max(start - _MARGIN_CELLS, 0), min(stop + _MARGIN_CELLS, len(size)))
        able = np.isfinite(departure[:, core]).max(axis=1)
        swings = []
        for wheel in np.flatnonzero(able):
            static_kn = float(np.nanmedian(self._static_kn[wheel, core]))
            _, lows, highs = self._force_kn[:, wheel, near]
            rise, fall = float(np.nanmax(highs)) - static_kn, static_kn - float(np.nanmin(lows))
            swings.append(Swing(static_kn, max(rise, 0.0), max(fall, 0.0)))
        grades = [grade(own, "force", self._limits, speed_kmh=0, clipped=False) for own in swings]
        peaks = [max(own.rise, own.fall) for own in swings]
        worst = max(range(len(swings)), key=lambda n: (grades[n].urgency, peaks[n]))
        # Unloading is the greater danger, so it names an excursion that goes both ways.
        unloads = bool((departure[:, core][sustained[:, core]] < 0).any())
        return Excursion(
            kind="unloading" if unloads else "overload",
            start_m=(first + int(start)) * CELL_M,
            stop_m=(first + int(stop)) * CELL_M,
            grade=grades[worst],
            peak=peaks[worst],
            sustained_share=deepest,
            threshold_share=float(needed[:, core][sustained[:, core]].min()),
            speed_mps=float(self._speed_mps[core].mean()),
            wheels_felt=felt,
            wheels_able=able,
        )

    def _is_part_of_excursion(self, point: Point) -> bool:
        reach_m = _MARGIN_CELLS * CELL_M
        if point.grade.severity == "minor":
            reach_m = max(reach_m, self._side_lobe_m)
        return any(
            told.start_m - reach_m <= point.travel_m <= told.stop_m + reach_m for told in self._told
        )


def _windows(rows: Floats, length: int) -> Floats:
    """The odd number `length` of cells centred on each; NaN beyond the ends."""
    padded = np.pad(rows, ((0, 0), (length // 2, length // 2)), constant_values=np.nan)
    return sliding_window_view(padded, length, axis=1)


def _moving_mean(rows: Floats, length: int) -> Floats:
    shifted = np.moveaxis(_windows(rows, length), 2, 0)
    return np.asarray(sum(shifted) / np.float32(length))


def _leading_run(mask: Mask) -> int:
    """How many of the first values are True."""
    return int(np.append(mask, False).argmin())
