"""What a line remembers of its rail, and how each run changes that.

The reference is the mean of the first runs over each block of rail, and then stays as it is. A
moving average would follow a defect that grows slowly, and so never show it.

When the rail is ground or wears, runs stop agreeing with the reference. One such run may only have
a faulty sensor, so it is kept aside as the challenger. If the next run agrees better with the
challenger than with the reference, the rail has changed, and the reference starts again from those
two.
"""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from railsift.core.arrays import Floats, Mask
from railsift.diagnosis.details import MISSING, Codes, decode, encode
from railsift.line.change.pieces import PIECE, PIECE_BLOCKS, pack, read_span, unpack
from railsift.line.change.prediction import Fit, fit_run
from railsift.line.change.registration import Passage
from railsift.line.change.spectra import BLOCK, BLOCK_M, STEP_M
from railsift.line.store import Store

MOST_MEMBERS = 12
"""The reference is the mean of up to this many runs. Its own noise is then a twelfth of a run's,
and more runs would gain under 4% in amplitude."""
_STEP = 1 / 6
"""Each run that joins rounds the reference again, so its step is half that of a run's detail."""
_STALE_SHARE, _LEAST_COHERENCE = 0.7, 0.08
"""A run disagrees with the reference if its coherence is under this share of the usual one, or is
hardly above the 0.02 that unrelated rail gives."""
_BETTER_RATIO, _BETTER_MARGIN = 1.2, 0.03
"""The challenger wins if its coherence passes the reference's times this ratio, plus this margin.
On unchanged rail it loses, since it is only one run."""
_HELD_M = 1.6
"""No run joins the reference this near a change."""

BLOCK_STATE = np.dtype([("members", "<i4", MOST_MEMBERS), ("challenger", "<i4"), ("usual", "<f4")])
"""For each block: the runs in the reference and the challenger's run, or 0 for none; and the mean
coherence with which the members joined."""


@dataclass(frozen=True)
class Reference:
    """Whole blocks of one rail. The signals are in steps of `_STEP`."""

    signal: Codes
    challenger: Codes
    blocks: np.ndarray

    @property
    def counts(self) -> np.ndarray:
        return np.asarray(np.count_nonzero(self.blocks["members"], axis=1))

    def forget(self, chosen: Mask) -> "Reference":
        blocks, samples = self.blocks.copy(), chosen.repeat(BLOCK)
        blocks[chosen] = 0
        signal, challenger = (np.where(samples, MISSING, x) for x in (self.signal, self.challenger))
        return Reference(signal, challenger, blocks)

    def promote(self, chosen: Mask) -> "Reference":
        """Make the challenger the reference in the chosen blocks."""
        fresh = self.forget(chosen)
        fresh.blocks["members"][chosen, 0] = self.blocks["challenger"][chosen]
        return replace(fresh, signal=np.where(chosen.repeat(BLOCK), self.challenger, fresh.signal))


class Meeting(NamedTuple):
    """A run laid on the reference that predicts it best."""

    reference: Reference
    fit: Fit
    stale: Mask
    """The blocks in which the run disagrees with it even so."""
    promoted: Mask
    """The blocks in which the run agreed with the challenger, which is now the reference."""


def meet(reference: Reference, passage: Passage, *, renewed: bool) -> Meeting:
    """Fit the run to the reference, after restarting that wherever the rail has changed."""
    fit = fit_run(passage, decode(reference.signal, _STEP))
    stale = _find_stale(reference, fit)
    wins = np.zeros_like(stale)
    if renewed:
        reference = reference.forget(stale | (fit.mean_coherence < _LEAST_COHERENCE))
    elif (challenged := stale & (reference.blocks["challenger"] > 0)).any():
        rival = fit_run(passage, decode(reference.challenger, _STEP)).mean_coherence
        wins = challenged & (rival > _BETTER_RATIO * fit.mean_coherence + _BETTER_MARGIN)
        if not wins.any():
            return Meeting(reference, fit, stale, wins)
        reference = reference.promote(wins)
    else:
        return Meeting(reference, fit, stale, wins)
    fit = fit_run(passage, decode(reference.signal, _STEP))
    return Meeting(reference, fit, _find_stale(reference, fit), wins)


def _find_stale(reference: Reference, fit: Fit) -> Mask:
    least = np.maximum(_STALE_SHARE * reference.blocks["usual"], _LEAST_COHERENCE)
    return np.asarray(_has_any(fit.common) & (fit.mean_coherence < least))


def _has_any(samples: Mask) -> Mask:
    """For each block. One at a gap counts too, or it would keep the old rail after grinding."""
    return np.asarray(samples.reshape(-1, BLOCK).any(axis=1))


def learn(meeting: Meeting, run: int, changes_m: Floats) -> Reference:
    """The reference after this run. It keeps the rail as it was around each of `changes_m`."""
    reference, fit, stale, _ = meeting
    blocks, counts, signal = reference.blocks.copy(), reference.counts, reference.signal
    assessed = ~np.isnan(fit.run)
    agrees = _has_any(assessed) & ~stale
    joins = agrees & (counts < MOST_MEMBERS)
    fills = assessed & (signal == MISSING)
    if joins.any() or fills.any():
        blended = encode(fit.blend((joins / (counts + 1)).astype(np.float32)), _STEP)
        for first in np.rint((changes_m - _HELD_M) / STEP_M).astype(int).clip(0):
            held = slice(first, first + round(2 * _HELD_M / STEP_M))
            blended[held] = np.where(fills[held], blended[held], signal[held])
        signal = blended
    blocks["members"][joins, counts[joins]] = run
    averaged = joins & (counts > 0) & _has_any(fit.common)
    blocks["usual"] += averaged * (fit.mean_coherence - blocks["usual"]) / np.maximum(counts, 1)
    blocks["challenger"][agrees], blocks["challenger"][stale] = 0, run
    challenger = np.where(agrees.repeat(BLOCK), MISSING, reference.challenger)
    if stale.any():
        challenger = np.where(stale.repeat(BLOCK), encode(fit.run, _STEP), challenger)
    return Reference(signal, challenger, blocks)


class StoredReference:
    """One rail's reference. A piece that was just saved still reads as it was, as a margin."""

    def __init__(self, store: Store, rail: str) -> None:
        self._store, self._rail = store, rail
        self._load = lru_cache(8)(self._load_piece)

    def _load_piece(self, piece: int) -> Reference:
        query = "SELECT signal, challenger, blocks FROM memory WHERE rail = ? AND piece = ?"
        row = self._store.execute(query, (self._rail, piece)).fetchone() or (None, None, None)
        blocks = np.zeros(PIECE_BLOCKS, BLOCK_STATE)
        if row[2]:
            blocks[:] = np.frombuffer(zlib.decompressobj().decompress(row[2], PIECE), BLOCK_STATE)
        return Reference(unpack(row[0]), unpack(row[1]), blocks)

    def read(self, blocks: range) -> Reference:
        samples = PIECE, blocks.start * BLOCK, blocks.stop * BLOCK
        return Reference(
            read_span(lambda piece: self._load(piece).signal, *samples),
            read_span(lambda piece: self._load(piece).challenger, *samples),
            read_span(
                lambda piece: self._load(piece).blocks, PIECE_BLOCKS, blocks.start, blocks.stop
            ),
        )

    def save(self, blocks: range, reference: Reference, first_block: int) -> None:
        """Save these blocks, all in one piece, of a reference that starts at `first_block`."""
        piece, offset = divmod(blocks.start, PIECE_BLOCKS)
        old, columns = self._load(piece), {}
        for name, size in {"signal": BLOCK, "challenger": BLOCK, "blocks": 1}.items():
            values = getattr(old, name).copy()
            new = getattr(reference, name)[(blocks.start - first_block) * size :]
            values[offset * size :][: len(blocks) * size] = new[: len(blocks) * size]
            if not np.array_equal(values, getattr(old, name)):
                columns[name] = zlib.compress(values.tobytes()) if size == 1 else pack(values)
        if not columns:
            return
        key = self._rail, piece
        self._store.execute("INSERT OR IGNORE INTO memory (rail, piece) VALUES (?, ?)", key)
        assignments = ", ".join(f"{name} = ?" for name in columns)
        statement = f"UPDATE memory SET {assignments} WHERE rail = ? AND piece = ?"
        self._store.execute(statement, (*columns.values(), *key))


def forget_spans(store: Store, spans: Iterable[tuple[str, float, float]]) -> None:
    """Start afresh on each rail from one place to another. A rail with no name may be either."""
    for worked_rail, start_m, end_m in spans:
        for rail, piece in store.execute("SELECT rail, piece FROM memory").fetchall():
            blocks = range(piece * PIECE_BLOCKS, (piece + 1) * PIECE_BLOCKS)
            starts_m = np.array(blocks) * BLOCK_M
            worked = (starts_m <= end_m) & (starts_m + BLOCK_M > start_m)
            if worked.any() and {rail, worked_rail} != {"left", "right"}:
                stored = StoredReference(store, rail)
                stored.save(blocks, stored.read(blocks).forget(worked), blocks.start)
