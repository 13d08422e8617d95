"""Any stretch of a scanned run, drawn at once."""

import numpy as np

from railsift.core.arrays import Floats
from railsift.core.distance_signal import DistanceSignal
from railsift.core.recording import KMH_PER_MPS
from railsift.pipeline.outlines import Outline, Outlines
from railsift.pipeline.run_scan import RunScan

_CELL = 256
"""Samples in a cell of the envelope that stays in memory."""


class Zoom:
    def __init__(self, run_scan: RunScan) -> None:
        self._signal, self._span = run_scan.signal, run_scan.span
        self._behind = (*run_scan.scanner.arrangement.behind, 0)
        self._step_m = run_scan.recording.direction * run_scan.scanner.step_m
        shape = (2, len(self._behind), -(-len(run_scan.span) // _CELL))
        self._lows, self._highs = np.full(shape, np.nan, np.float32)
        for block in run_scan.signal.blocks([run_scan.span.start], len(run_scan.span)):
            rows, offset = _stack_rows(block), block.start - run_scan.span.start
            cells = slice(offset // _CELL, -(-(offset + len(block)) // _CELL))
            firsts = np.maximum(np.arange(cells.start, cells.stop) * _CELL - offset, 0)
            for extreme, known in ((np.fmin, self._lows), (np.fmax, self._highs)):
                known[:, cells] = extreme(known[:, cells], extreme.reduceat(rows, firsts, axis=1))
        rails = [
            run_scan.candidates(rail) for rail in range(len(run_scan.scanner.arrangement.rails))
        ]
        self._places = np.concatenate([candidates["index"] for candidates in rails])
        self._scores = np.concatenate([candidates["score"] for candidates in rails])

    def between(self, start_m: float, end_m: float, columns: int) -> Outlines:
        """About `columns` of lowest and highest values, or the samples where those are fewer."""
        ends = np.clip([start_m / self._step_m, end_m / self._step_m], -1e15, 1e15)
        start = max(int(np.floor(ends.min())), self._span.start)
        stop = max(min(int(np.ceil(ends.max())) + 1, self._span.stop), start + 1)
        factor = -(-(stop - start) // columns)
        drawn = self._from_cells if factor >= _CELL else self._from_samples
        *channels, speed_kmh = drawn(start, stop, factor)
        score = np.full(-(-(stop - start) // factor), np.nan, np.float32)
        inside = (self._places >= start) & (self._places < stop)
        np.fmax.at(score, (self._places[inside] - start) // factor, self._scores[inside])
        middle_m = (start + (factor - 1) / 2) * self._step_m
        return Outlines(channels, speed_kmh, Outline(middle_m, factor * self._step_m, score))

    def _from_cells(self, start: int, stop: int, factor: int) -> list[Outline]:
        outlines = []
        for lows, highs, behind in zip(self._lows, self._highs, self._behind, strict=True):
            origin = self._span.start - behind
            cells_shown = slice((start - origin) // _CELL, -(-(stop - origin) // _CELL))
            middle_m = (origin + cells_shown.start * _CELL + (_CELL - 1) / 2) * self._step_m
            cells = Outline(middle_m, _CELL * self._step_m, lows[cells_shown], highs[cells_shown])
            outlines.append(cells.coarser(factor // _CELL))
        return outlines

    def _from_samples(self, start: int, stop: int, factor: int) -> list[Outline]:
        length = stop - start + max(self._behind)
        rows = np.full((len(self._behind), length), np.nan, np.float32)
        for block in self._signal.blocks([start], length):
            part = block.between(max(block.start, start), min(block.stop, start + length))
            rows[:, part.start - start : part.stop - start] = _stack_rows(part)
        return [
            Outline(start * self._step_m, self._step_m, row[behind:][: stop - start]).coarser(
                factor
            )
            for row, behind in zip(rows, self._behind, strict=True)
        ]


def _stack_rows(block: DistanceSignal) -> Floats:
    """A row for each channel, NaN where masked, and a last one of the speed in km/h."""
    values = np.where(block.valid, block.values, np.float32(np.nan))
    return np.vstack([values, block.speed_mps * np.float32(KMH_PER_MPS)])
