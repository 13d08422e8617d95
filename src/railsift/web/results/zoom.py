"""A run's signal on disk, from which any stretch is drawn at once."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from railsift.core.arrays import Floats
from railsift.core.distance_signal import DistanceSignal
from railsift.core.errors import RailsiftError
from railsift.core.progress import Progress, quietly
from railsift.core.recording import KMH_PER_MPS
from railsift.pipeline.evidence import Excerpt, add_other_wheels, locate_excerpt
from railsift.pipeline.outlines import Outline, Outlines
from railsift.pipeline.run_scan import RunScan

SAMPLES_FILE, ENVELOPE_FILE = "signal.parquet", "envelope.npz"
_CELL = 256
"""Samples in a cell of the envelope."""
_GROUP = 2**16
"""The most samples in a row group, which is the least that a close zoom has to read."""


def save_signal(run_scan: RunScan, folder: Path, progress: Progress = quietly) -> None:
    """Write the samples of the distance grid, and their envelope with the score's maxima."""
    span, arrangement = run_scan.span, run_scan.scanner.arrangement
    names = [*(f"wheel {n + 1}" for n in range(len(arrangement.channels))), "speed_kmh"]
    lows, highs = np.full((2, len(names), -(-len(span) // _CELL)), np.nan, np.float32)
    groups = []
    with pq.ParquetWriter(
        folder / SAMPLES_FILE,
        pa.schema([(name, pa.float32()) for name in names]),
        compression="zstd",
        use_dictionary=False,
        use_byte_stream_split=True,
        write_statistics=False,
    ) as writer:
        for block in run_scan.signal.blocks([span.start], len(span)):
            rows, offset = _stack_rows(block), block.start - span.start
            progress("Storing the signal", offset / len(span))
            cells = slice(offset // _CELL, -(-(offset + len(block)) // _CELL))
            firsts = np.maximum(np.arange(cells.start, cells.stop) * _CELL - offset, 0)
            for extreme, known in ((np.fmin, lows), (np.fmax, highs)):
                known[:, cells] = extreme(known[:, cells], extreme.reduceat(rows, firsts, axis=1))
            for first in range(0, len(block), _GROUP):
                writer.write_table(pa.table(list(rows[:, first : first + _GROUP]), names))
                groups.append((block.start + first, min(block.start + first + _GROUP, block.stop)))
    rails = [run_scan.candidates(rail) for rail in range(len(arrangement.rails))]
    np.savez(
        folder / ENVELOPE_FILE,
        span=[span.start, span.stop],
        step_m=run_scan.recording.direction * run_scan.scanner.step_m,
        behind=[*arrangement.behind, 0],
        groups=groups,
        rail_of=[
            next(number for number, rail in enumerate(arrangement.rails) if wheel in rail)
            for wheel in range(len(arrangement.channels))
        ],
        lows=lows,
        highs=highs,
        places=np.concatenate([candidates["index"] for candidates in rails]),
        scores=np.concatenate([candidates["score"] for candidates in rails]),
    )


class Zoom:
    """Reads what `save_signal` wrote. It holds no file open, so that Windows can delete them."""

    def __init__(self, samples_file: Path, envelope_file: Path) -> None:
        self._samples_file = samples_file
        with np.load(envelope_file, allow_pickle=False) as arrays:
            self._span, self._step_m = range(*arrays["span"]), float(arrays["step_m"])
            self._behind, self._groups = arrays["behind"].tolist(), arrays["groups"]
            self._lows, self._highs = arrays["lows"], arrays["highs"]
            self._places, self._scores = arrays["places"], arrays["scores"]
            self._rail_of = arrays["rail_of"]

    def excerpt(self, middle_m: float, wheel: int) -> Excerpt:
        """The signal around an event that this wheel saw, as the report holds it for the worst."""
        if wheel >= len(self._rail_of):
            raise RailsiftError(f"The run has only {len(self._rail_of)} wheels; reload the page.")
        start, length = locate_excerpt(middle_m, self._step_m)
        outlines = self._from_samples(start, start + length, 1)
        on_rail = np.flatnonzero(self._rail_of == self._rail_of[wheel]).tolist()
        return {n: outlines[n] for n in add_other_wheels(on_rail, len(self._rail_of))}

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
        end = stop + max(self._behind)
        rows = np.full((len(self._behind), end - start), np.nan, np.float32)
        with pq.ParquetFile(self._samples_file) as file:
            for group in np.flatnonzero((self._groups[:, 0] < end) & (self._groups[:, 1] > start)):
                first, last = self._groups[group]
                low, high = max(first, start), min(last, end)
                part = file.read_row_group(group).slice(low - first, high - low)
                rows[:, low - start : high - start] = [column.to_numpy() for column in part.columns]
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
