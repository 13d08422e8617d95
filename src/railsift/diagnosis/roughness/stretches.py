"""Corrugation and other long rough stretches: band levels far above the usual for their speed."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from railsift.core.arrays import Floats, Mask
from railsift.diagnosis.roughness.levels import CELL_M
from railsift.dsp.peaks import bridged_spans

_FLANK_BANDS = 4  # past the second harmonic
_NARROW_DB = 9.0
_BLIND_DB = 16.0
_BROAD_DB = 22.0
_EDGE_DB = 5.0
_SEED_CELLS = 3
_BRIDGED_CELLS = 4
_SHORTEST_CELLS = 4
_IMPACTS_KURTOSIS = 5.5
"""Simulated corrugation gives 1.5 to 3, measured up to 4.1, and clusters of impacts over 6."""


@dataclass(frozen=True)
class Stretch:
    start_m: float
    stop_m: float
    wavelength_m: float
    rms: float
    peak: float
    excess_db: float
    threshold_db: float
    """The excess that its band needed in order to stand out."""
    speed_mps: float
    wheels_able: Mask
    kurtosis: float

    @property
    def is_of_impacts(self) -> bool:
        return self.kurtosis > _IMPACTS_KURTOSIS


@dataclass(frozen=True)
class Cells:
    """Consecutive cells of one rail."""

    first: int
    excess_db: Floats
    """By cell and band; NaN where it is not known."""
    levels_db: Floats
    blind: Mask
    """By cell and band: where the signal is noise or ringing rather than the rail."""
    speed_mps: Floats
    wheels_able: Mask
    """By cell and wheel."""
    kurtosis: Floats

    def between(self, start: int, stop: int) -> "Cells":
        return Cells(self.first + start, *(rows[start:stop] for rows in self._rows))

    def __add__(self, later: "Cells") -> "Cells":
        return Cells(
            self.first, *(np.concatenate(p) for p in zip(self._rows, later._rows, strict=True))
        )

    @property
    def _rows(self) -> tuple[NDArray[Any], ...]:
        by_band = self.excess_db, self.levels_db, self.blind
        return *by_band, self.speed_mps, self.wheels_able, self.kurtosis


class StretchFinder:
    """Follows one rail, and gives each stretch as soon as it has ended."""

    def __init__(self, bands_per_m: Floats) -> None:
        self._bands_per_m = bands_per_m
        self._held: Cells | None = None

    @property
    def settled_m(self) -> float:
        """No stretch that is still to come can start before this."""
        return (self._held.first - 0.5) * CELL_M if self._held else -np.inf

    def feed(self, cells: Cells) -> list[Stretch]:
        self._held = cells if self._held is None else self._held + cells
        # Masked track ends a stretch, so one before a halt does not wait for the restart.
        masked = np.isnan(self._held.levels_db[-_BRIDGED_CELLS:, 0]).all()
        open_cells = 0 if masked else _BRIDGED_CELLS + 1
        return self._release(self._held, len(self._held.speed_mps) - open_cells)

    def finish(self) -> list[Stretch]:
        return self._release(self._held, len(self._held.speed_mps)) if self._held else []

    def _release(self, held: Cells, settled: int) -> list[Stretch]:
        seeds = _stands_out(held.excess_db, held.blind)
        spans = bridged_spans((held.excess_db >= _EDGE_DB).max(axis=1), _BRIDGED_CELLS)
        open_spans = spans[spans[:, 1] > settled]
        self._held = held.between(open_spans[0, 0] if len(open_spans) else len(seeds), len(seeds))
        before = np.append(0, np.cumsum(seeds.any(axis=1)))
        seeded = (spans[:, 1] <= settled) & (np.diff(before[spans])[:, 0] >= _SEED_CELLS)
        return [
            stretch
            for start, stop in spans[seeded]
            for stretch in self._stretches(held.between(start, stop), seeds[start:stop].copy())
        ]

    def _stretches(self, cells: Cells, seeds: Mask) -> list[Stretch]:
        """Grow each stretch from its physically strongest seed, so that harmonics join it."""
        excess, found = np.nan_to_num(cells.excess_db, nan=-np.inf), []
        while seeds.any():
            strongest = np.where(seeds, cells.levels_db, -np.inf).argmax()
            cell, band = divmod(int(strongest), seeds.shape[1])
            near = slice(band - 1, band + 2)
            start, stop = _extent(excess[:, near].max(axis=1), seeds[:, near].max(axis=1), cell)
            seeded = np.count_nonzero(seeds[start:stop, near].any(axis=1))
            seeds[start:stop, near] = False
            if seeded >= _SEED_CELLS and stop - start >= _SHORTEST_CELLS:
                found.append(self._measure(cells.between(start, stop), near))
                taken = slice(max(start - 2, 0), stop + 2)
                excess[taken], seeds[taken] = -np.inf, False
        return sorted(found, key=lambda stretch: stretch.start_m)

    def _measure(self, cells: Cells, near: slice) -> Stretch:
        power = np.nan_to_num(10 ** (cells.levels_db / 10))
        excess_db = np.fmax(cells.excess_db, 0)
        added = (power * (1 - 10 ** (-excess_db / 10))).mean(axis=0)
        band = near.start + int(added[near].argmax())
        near = slice(band - 1, band + 2)
        own = power[:, near].sum(axis=1)
        needed_db = np.minimum(
            np.add(*_flanks_and_margins(cells.excess_db, cells.blind)), _BROAD_DB
        )
        return Stretch(
            start_m=(cells.first - 0.5) * CELL_M,
            stop_m=(cells.first + len(power) - 0.5) * CELL_M,
            wavelength_m=float(
                np.exp(-np.average(np.log(self._bands_per_m[near]), weights=added[near]))
            ),
            rms=float(np.sqrt(own.mean())),
            peak=float(np.sqrt(2 * own.max())),
            excess_db=float(np.median(excess_db[:, band])),
            threshold_db=float(np.median(needed_db[:, band])),
            speed_mps=float(cells.speed_mps.mean()),
            wheels_able=cells.wheels_able.max(axis=0),
            kurtosis=float(np.median(cells.kurtosis)),
        )


def _flanks_and_margins(excess_db: Floats, blind: Mask) -> tuple[Floats, Floats]:
    """The excess of the higher flank of each band, and how far the band must rise above that."""
    flanks = np.zeros_like(excess_db)
    flanks[:, _FLANK_BANDS:] = np.fmax(excess_db[:, :-_FLANK_BANDS], 0)
    flanks[:, :-_FLANK_BANDS] = np.fmax(flanks[:, :-_FLANK_BANDS], excess_db[:, _FLANK_BANDS:])
    return flanks, np.where(blind, _BLIND_DB, _NARROW_DB)


def _stands_out(excess_db: Floats, blind: Mask) -> Mask:
    """Healthy roughness wanders in all bands together, so a band is judged against its flanks."""
    flanks, needed_db = _flanks_and_margins(excess_db, blind)
    seeds = (excess_db - flanks >= needed_db) | (excess_db >= _BROAD_DB)
    seeds[:, :_FLANK_BANDS] = False  # Too few cycles in a cell; they serve as flanks only.
    return np.asarray(seeds)


def _extent(excess_db: Floats, seeds: Mask, cell: int) -> tuple[int, int]:
    """The cells around `cell` that keep half the excess, in dB, of the seeds near it."""
    near = slice(max(cell - 15, 0), cell + 16)
    usual_db = min(float(np.median(excess_db[near][seeds[near]])), excess_db[cell])
    spans = bridged_spans(excess_db >= max(_EDGE_DB, usual_db / 2), _BRIDGED_CELLS)
    start, stop = spans[np.searchsorted(spans[:, 0], cell, side="right") - 1]
    return int(start), int(stop)
