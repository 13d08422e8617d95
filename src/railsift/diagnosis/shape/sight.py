"""What the fitted responses tell of the sensors: their band, and why one gives no millimetres."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from railsift.core.arrays import Floats, Ints
from railsift.core.distance_signal import Flag
from railsift.core.findings import Finding
from railsift.diagnosis.shape.recovery import WheelShape
from railsift.diagnosis.shape.response.fitting import Fit
from railsift.diagnosis.shape.roughness import CELL_M, cell_middles

_TOLD_SHARE = 0.1
"""A wheel has a finding if it gives no millimetres on more than this share of its track."""


@dataclass(frozen=True)
class SightScan:
    """One wheel, with a value for each cell of the core that it passed unmasked."""

    fit: Ints
    filter_hz: Floats
    spacing_m: Floats


def scan_sight(wheel: WheelShape, first_cell: int, stop_cell: int) -> SightScan:
    middles = cell_middles(wheel, first_cell, stop_cell)
    middles = middles[wheel.signal.flags[0, middles] < Flag.MISSING.value]
    block = wheel.block_at(middles)
    fit = wheel.response.fit[block]
    filter_hz = np.where(fit == Fit.GOOD, wheel.response.filter_hz[block], np.nan)
    return SightScan(fit, filter_hz.astype(np.float16), wheel.signal.spacing_m[middles])


class Sight:
    """Adds up the scans of every channel in counts, so that memory stays flat."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._fits = np.zeros((len(names), len(Fit)), int)
        self._filters, self._spacings = [_LogMedian() for _ in names], _LogMedian()

    def feed(self, scans: Sequence[SightScan]) -> None:
        for fits, filters, scan in zip(self._fits, self._filters, scans, strict=True):
            fits += np.bincount(scan.fit, minlength=len(Fit))
            filters.add(scan.filter_hz)
            self._spacings.add(scan.spacing_m)

    @property
    def spacing_m(self) -> float:
        """The usual distance between recorded samples; NaN if it is not known."""
        return self._spacings.median

    @property
    def filter_hz(self) -> float:
        """The widest sensor's bandwidth; NaN unless every sensor's filter shows on most track."""
        used = self._fits.sum(axis=1)
        widths_hz = [
            filters.median if 2 * filters.count > cells else np.nan
            for filters, cells in zip(self._filters, used, strict=True)
            if cells
        ]
        return float(np.max(widths_hz)) if widths_hz else np.nan

    def findings(self, least_m: float = 0.0) -> Iterator[Finding]:
        """One for each wheel that gives no millimetres on much of its track, and on `least_m`."""
        for name, fits in zip(self._names, self._fits, strict=True):
            lacking = int(fits.sum() - fits[Fit.GOOD])
            if lacking <= _TOLD_SHARE * fits.sum() or lacking * CELL_M < least_m:
                continue
            share, cause = lacking / int(fits.sum()), Fit(1 + int(fits[1:].argmax()))
            where = "" if share > 1 - _TOLD_SHARE else f" on {share:.0%} of its track"
            text = (
                f"{name} gives no millimetres{where}: {cause.reason}. Defects are still listed, "
                "but without this wheel's depth, so a deep one may be graded too low."
            )
            yield Finding("no millimetres", text, name, {"share": round(share, 3)})


class _LogMedian:
    """The median of positive values to within 0.5%, from a histogram of their logarithms."""

    _STEP, _BINS = 0.01, 2400

    def __init__(self) -> None:
        self._counts = np.zeros(self._BINS, int)

    def add(self, values: Floats) -> None:
        bins = np.rint(np.log(values[values > 0].astype(float)) / self._STEP) + self._BINS // 2
        self._counts += np.bincount(bins.clip(0, self._BINS - 1).astype(int), minlength=self._BINS)

    @property
    def count(self) -> int:
        return int(self._counts.sum())

    @property
    def median(self) -> float:
        middle = int(np.searchsorted(np.cumsum(self._counts), self.count / 2)) - self._BINS // 2
        return float(np.exp(self._STEP * middle)) if self.count else np.nan
