"""What the store keeps for every metre of rail: each run's envelope, and the line's texture."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from railsift.core.arrays import Floats, Ints
from railsift.line.store import Store

_STEPS_AN_OCTAVE, _CODE_OF_ONE = 16, 64
_TEXTURE_STEP = 1 / 16
_MOST_BYTES = 2**27
_PIECE = 60_000
_ENVELOPE_ROWS = 3
PEAK, CONTRAST, SPEED = range(_ENVELOPE_ROWS)


@dataclass(frozen=True)
class Strip:
    """Rows of values for the cells from `first` on. NaN is track that was not assessed."""

    first: int
    values: Floats

    @property
    def stop(self) -> int:
        return self.first + int(self.values.shape[-1])

    def at(self, cells: Ints) -> Floats:
        inside = (cells >= self.first) & (cells < self.stop)
        taken = self.values.take(cells - self.first, axis=-1, mode="clip")
        return np.where(inside, taken, np.float32(np.nan))


def pieces(first: int, stop: int) -> Iterator[slice]:
    """Cells a few at a time, so that the work on a long line stays in the cache."""
    return (slice(start, min(start + _PIECE, stop)) for start in range(first, stop, _PIECE))


def save_envelope(store: Store, run: int, rail: str, envelope: Strip) -> None:
    """One byte a value, on a log scale in steps of 4.4%; zero is NaN."""
    codes = _STEPS_AN_OCTAVE * np.log2(np.maximum(envelope.values, 1e-3)) + _CODE_OF_ONE
    packed = np.nan_to_num(np.clip(codes.round(), 1, 255)).astype(np.uint8).tobytes()
    row = (run, rail, envelope.first, zlib.compress(packed, 1))
    store.execute("INSERT INTO envelopes VALUES (?, ?, ?, ?)", row)


def load_envelopes(store: Store, run: int) -> dict[str, Strip]:
    """By rail, in cells of a metre."""
    levels = np.exp2((np.arange(256, dtype=np.float32) - _CODE_OF_ONE) / _STEPS_AN_OCTAVE)
    levels[0] = np.nan
    rows = store.execute("SELECT rail, first_m, levels FROM envelopes WHERE run = ?", (int(run),))
    return {
        rail: Strip(first, levels[_unpacked(blob)].reshape(_ENVELOPE_ROWS, -1))
        for rail, first, blob in rows
    }


def save_reference(store: Store, rail: str, texture: Strip) -> None:
    """One signed byte a value; -128 is NaN."""
    codes = np.nan_to_num(np.clip(texture.values / _TEXTURE_STEP, -127, 127).round(), nan=-128)
    row = (rail, texture.first, zlib.compress(codes.astype(np.int8).tobytes(), 1))
    store.execute("INSERT OR REPLACE INTO reference VALUES (?, ?, ?)", row)


def load_reference(store: Store) -> dict[str, Strip]:
    """By rail, in cells of a quarter metre."""
    strips = {}
    for rail, first, blob in store.execute("SELECT rail, first, texture FROM reference"):
        codes = _unpacked(blob).view(np.int8)
        values = np.where(codes == -128, np.float32(np.nan), codes * np.float32(_TEXTURE_STEP))
        strips[rail] = Strip(first, values)
    return strips


def _unpacked(blob: bytes) -> Ints:
    return np.frombuffer(zlib.decompressobj().decompress(blob, _MOST_BYTES), np.uint8)
