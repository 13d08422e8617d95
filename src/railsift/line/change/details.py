"""A run's detail: one whitened signal for each rail, along the run's own travel."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from railsift.core.arrays import Floats
from railsift.diagnosis.details import DETAIL_STEP, MISSING, Codes, DetailScan, decode, encode
from railsift.line.change.pieces import MARGIN, PIECE, pack, read_span, unpack
from railsift.line.change.prediction import fit_run
from railsift.line.change.registration import Passage, fill_gaps
from railsift.line.change.spectra import BLOCK, HOP, STEP_M, analyse, synthesise
from railsift.line.store import Store
from railsift.pipeline.run_scan import RunScan

_CELL = round(0.8 / STEP_M)
_LOUD, _LOUDER = 1.6, 2.0
"""One wheel alone felt something in a cell if its mean square there is above the first figure, and
the second figure times another wheel's. Plain rail gives about 0.8, with a spread of 0.2."""


class DetailPiece(NamedTuple):
    rail: str
    piece: int
    blob: bytes


def gather_details(run_scan: RunScan) -> Iterator[DetailPiece]:
    """Merge the wheels of each rail, piece by piece."""
    arrangement, finer = run_scan.scanner.arrangement, round(STEP_M / run_scan.scanner.step_m)
    window = _ScanWindow(scan.details for scan in run_scan.tile_scans if scan.details)
    first, stop = (
        (run_scan.span.start - max(arrangement.behind)) // finer,
        run_scan.span.stop // finer,
    )
    for piece in range(first // PIECE, stop // PIECE + 1):
        start = max(piece * PIECE, first // BLOCK * BLOCK)
        length = min((piece + 1) * PIECE, (stop // BLOCK + 1) * BLOCK) - start
        span = (length + 2 * MARGIN) * finer
        codes = window.cut((start - MARGIN) * finer, span + max(arrangement.behind))
        for rail, wheels in enumerate(arrangement.rails):
            merged = _merge_wheels(
                [codes[w, arrangement.behind[w] :][:span] for w in wheels], finer
            )
            whole = np.full(PIECE, MISSING, np.int8)
            whole[start - piece * PIECE :][:length] = merged[MARGIN:-MARGIN]
            if blob := pack(whole):
                yield DetailPiece(arrangement.side(rail), piece, blob)


class _ScanWindow:
    """Cuts spans that move forward out of consecutive scans, and keeps only those still needed."""

    def __init__(self, scans: Iterable[DetailScan]) -> None:
        self._scans = iter(scans)
        self._held = [next(self._scans)]

    def cut(self, start: int, length: int) -> Codes:
        while self._held[-1].start < start + length and (scan := next(self._scans, None)):
            self._held.append(scan)
        while len(self._held) > 1 and self._held[1].start <= start:
            del self._held[0]
        codes = np.full((len(self._held[0].codes), length), MISSING, np.int8)
        for scan in self._held:
            target = codes[:, max(scan.start - start, 0) :]
            source = scan.codes[:, max(start - scan.start, 0) :][:, : target.shape[1]]
            target[:, : source.shape[1]] = source
        return codes


def _merge_wheels(wheels: Sequence[Codes], finer: int) -> Codes:
    """The mean of the wheels, each registered on those before it as a run is on the reference."""
    if len(wheels) == 1 and finer == 1:
        return wheels[0]
    merged, *others = (_coarsen(codes, finer) for codes in wheels)
    knots = np.arange(0.0, len(merged) + 1, HOP)
    for count, other in enumerate(others, 2):
        fit = fit_run(Passage(other, knots), merged)
        # Ringing or an electrical spike is in one wheel alone, and must not reach the mean.
        old, new = (np.mean(x.reshape(-1, _CELL) ** 2, axis=1) for x in (merged, fit.run))
        alone = [a > np.maximum(_LOUD, _LOUDER * b) for a, b in ((old, new), (new, old))]
        near = [np.convolve(cells, np.ones(3), "same") > 0 for cells in alone]
        merged = fit.blend(np.select(near, [1, 0], 1 / count).astype(np.float32))
    return encode(merged, DETAIL_STEP)


def _coarsen(codes: Codes, finer: int) -> Floats:
    """Decode a signal onto the line's grid, from one that is `finer` times as fine."""
    signal = decode(codes, DETAIL_STEP)
    if finer == 1:
        return signal
    coarse = synthesise(analyse(fill_gaps(signal), HOP * finer))
    return np.where(codes[::finer] == MISSING, np.float32(np.nan), coarse)


def save_details(store: Store, run: int, details: Iterable[DetailPiece]) -> None:
    store.execute_many("INSERT INTO details VALUES (?, ?, ?, ?)", ((run, *row) for row in details))


class StoredDetail:
    """One rail of a stored run."""

    def __init__(self, store: Store, run: int, rail: str) -> None:
        @lru_cache(4)
        def load(piece: int) -> Codes:
            query = "SELECT signal FROM details WHERE run = ? AND rail = ? AND piece = ?"
            row = store.execute(query, (run, rail, piece)).fetchone()
            return unpack(row and row[0])

        self._load = load

    def read(self, start: int, stop: int) -> Floats:
        return decode(read_span(self._load, PIECE, start, stop), DETAIL_STEP)
