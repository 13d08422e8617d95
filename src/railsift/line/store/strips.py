"""What the store keeps for every metre of rail: each run's envelope, and the rail's texture."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from railsift.core.arrays import Floats, Ints
from railsift.diagnosis.traces import TEXTURE_A_METRE
from railsift.line.store import Store

_STEPS_AN_OCTAVE, _CODE_OF_ONE = 16, 64
_REFERENCE_STEP = 1 / 16
_TRACE_STEP = 1 / 2
"""A texture has unit variance, so this adds 2% to it and halves the size of a run's."""
_MOST_BYTES = 2**27
_PIECE = 60_000
_ENVELOPE_ROWS = 4
PEAK, CONTRAST, SPEED, LOAD_SHIFT = range(_ENVELOPE_ROWS)
"""`LOAD_SHIFT` is how far the metre's mean is from the run's usual, as when a wheel unloads."""
FOREIGN, UNCERTAIN, RECOGNISED = range(3)
"""How a run's metre agrees with the reference."""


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


def save_trace(store: Store, run: int, rail: str, envelope: Strip, texture: Strip) -> None:
    """One rail as the run measured it, along its own travel."""
    blobs = _packed_levels(envelope.values), _packed_texture(texture.values, _TRACE_STEP)
    store.execute("INSERT INTO traces VALUES (?, ?, ?, ?, ?)", (run, rail, envelope.first, *blobs))


def load_traces(store: Store, run: int) -> tuple[dict[str, Strip], dict[str, Strip]]:
    """The envelopes and the textures, by the run's own rails."""
    envelopes, textures = {}, {}
    query = "SELECT rail, first_m, levels, texture FROM traces WHERE run = ? ORDER BY rail"
    for rail, first, levels, texture in store.execute(query, (run,)):
        envelopes[rail] = Strip(first, _levels(levels).reshape(_ENVELOPE_ROWS, -1))
        textures[rail] = Strip(first * TEXTURE_A_METRE, _texture(texture, _TRACE_STEP))
    return envelopes, textures


def save_envelope(store: Store, run: int, rail: str, envelope: Strip, agreement: Strip) -> None:
    """One rail of a run, on the line."""
    codes = np.nan_to_num(agreement.at(np.arange(envelope.first, envelope.stop)), nan=UNCERTAIN)
    blobs = _packed_levels(envelope.values), zlib.compress(codes.astype(np.uint8).tobytes(), 1)
    row = (run, rail, envelope.first, *blobs)
    store.execute("INSERT INTO envelopes VALUES (?, ?, ?, ?, ?)", row)


def load_envelopes(store: Store, run: int) -> dict[str, Strip]:
    """By rail, in cells of a metre. After the envelope's rows comes one of agreement."""
    strips = {}
    query = "SELECT rail, first_m, levels, agreement FROM envelopes WHERE run = ?"
    for rail, first, levels, agreement in store.execute(query, (int(run),)):
        if agreement is None:  # Format 1 knew no load shift, and took a matched run as recognised.
            rows = _levels(levels).reshape(LOAD_SHIFT, -1)
            more = [np.full_like(rows[0], np.nan), np.full_like(rows[0], RECOGNISED)]
        else:
            rows, more = _levels(levels).reshape(_ENVELOPE_ROWS, -1), [_unpacked(agreement)]
        strips[rail] = Strip(first, np.vstack([rows, *more]))
    return strips


def save_reference(store: Store, rail: str, texture: Strip) -> None:
    row = (rail, texture.first, _packed_texture(texture.values, _REFERENCE_STEP))
    store.execute("INSERT OR REPLACE INTO reference VALUES (?, ?, ?)", row)


def load_reference(store: Store) -> dict[str, Strip]:
    """By rail, in cells of a quarter metre."""
    rows = store.execute("SELECT rail, first, texture FROM reference ORDER BY rail")
    return {rail: Strip(first, _texture(blob, _REFERENCE_STEP)) for rail, first, blob in rows}


def _packed_levels(values: Floats) -> bytes:
    """One byte a value, on a log scale in steps of 4.4%; zero is NaN."""
    codes = _STEPS_AN_OCTAVE * np.log2(np.maximum(values, 1e-3)) + _CODE_OF_ONE
    packed = np.nan_to_num(np.clip(codes.round(), 1, 255)).astype(np.uint8)
    return zlib.compress(packed.tobytes(), 1)


def _levels(blob: bytes) -> Floats:
    levels = np.exp2((np.arange(256, dtype=np.float32) - _CODE_OF_ONE) / _STEPS_AN_OCTAVE)
    levels[0] = np.nan
    return levels[_unpacked(blob)]


def _packed_texture(values: Floats, step: float) -> bytes:
    """One signed byte a value; -128 is NaN."""
    codes = np.nan_to_num(np.clip(values / step, -127, 127).round(), nan=-128)
    return zlib.compress(codes.astype(np.int8).tobytes(), 1)


def _texture(blob: bytes, step: float) -> Floats:
    codes = _unpacked(blob).view(np.int8)
    return np.where(codes == -128, np.float32(np.nan), codes * np.float32(step))


def _unpacked(blob: bytes) -> Ints:
    return np.frombuffer(zlib.decompressobj().decompress(blob, _MOST_BYTES), np.uint8)
