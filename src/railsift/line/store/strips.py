"""What the store keeps for every metre of rail, and how it is packed into bytes.

An envelope sums up one run, with a column for each metre. A texture is the whitened signal at four
values a metre, which shows the rail's own roughness. The reference is the line's running mean of
its runs' textures, and later runs are aligned to it.
"""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from railsift.core.arrays import Floats, Ints
from railsift.diagnosis.details import decode, encode
from railsift.diagnosis.traces import TEXTURE_A_METRE
from railsift.line.store import Store

_STEPS_AN_OCTAVE, _CODE_OF_ONE = 16, 64
_REFERENCE_STEP = 1 / 16
_TRACE_STEP = 1 / 2
"""Quantising in this step adds step^2 / 12, or 2%, to a texture's unit variance. It halves the
space that a run's texture takes."""
_MOST_BYTES = 2**27
"""No blob is unpacked beyond this, so that a damaged store cannot fill the memory."""
_PIECE = 60_000
_ENVELOPE_ROWS = 4
PEAK, CONTRAST, SPEED, LOAD_SHIFT = range(_ENVELOPE_ROWS)
"""The rows of an envelope. `PEAK` is the largest dynamic value in the metre, and `CONTRAST` its
strongest whitened pulse over the rms of the rail around it. `SPEED` is in m/s. `LOAD_SHIFT` is the
distance of the metre's mean from the static load, as when a wheel unloads."""
FOREIGN, UNCERTAIN, RECOGNISED = range(3)
"""Agreement codes: a run's metre was on another rail, cannot be told, or was on the line's own."""


@dataclass(frozen=True)
class Strip:
    """Values along the track, in equal cells that are numbered from `first` on.

    The last axis of `values` runs along the track. NaN is track that was not assessed.
    """

    first: int
    values: Floats

    @property
    def stop(self) -> int:
        return self.first + int(self.values.shape[-1])

    def at(self, cells: Ints) -> Floats:
        """The values in these cells; NaN in any cell outside the strip."""
        inside = (cells >= self.first) & (cells < self.stop)
        taken = self.values.take(cells - self.first, axis=-1, mode="clip")
        return np.where(inside, taken, np.float32(np.nan))


def split_cells(first: int, stop: int) -> Iterator[slice]:
    """Split a range of cells into pieces, so that work on a long line fits the CPU's cache."""
    return (slice(start, min(start + _PIECE, stop)) for start in range(first, stop, _PIECE))


def save_trace(store: Store, run: int, rail: str, envelope: Strip, texture: Strip) -> None:
    """Save one rail as the run measured it, along its own travel."""
    blobs = pack_levels(envelope.values), _pack_texture(texture.values, _TRACE_STEP)
    store.execute("INSERT INTO traces VALUES (?, ?, ?, ?, ?)", (run, rail, envelope.first, *blobs))


def load_traces(store: Store, run: int) -> tuple[dict[str, Strip], dict[str, Strip]]:
    """A run's envelopes and its textures, each by the run's own name for the rail."""
    envelopes, textures = {}, {}
    query = "SELECT rail, first_m, levels, texture FROM traces WHERE run = ? ORDER BY rail"
    for rail, first, levels, texture in store.execute(query, (run,)):
        envelopes[rail] = Strip(first, unpack_levels(levels).reshape(_ENVELOPE_ROWS, -1))
        textures[rail] = Strip(first * TEXTURE_A_METRE, _unpack_texture(texture, _TRACE_STEP))
    return envelopes, textures


def save_envelope(store: Store, run: int, rail: str, envelope: Strip, agreement: Strip) -> None:
    """Save one rail's envelope and its agreement codes, in the line's positions."""
    codes = np.nan_to_num(agreement.at(np.arange(envelope.first, envelope.stop)), nan=UNCERTAIN)
    blobs = pack_levels(envelope.values), zlib.compress(codes.astype(np.uint8).tobytes(), 1)
    row = (run, rail, envelope.first, *blobs)
    store.execute("INSERT INTO envelopes VALUES (?, ?, ?, ?, ?)", row)


def load_envelopes(store: Store, run: int) -> dict[str, Strip]:
    """A run's envelopes by rail, in the line's metres. The last row holds the agreement codes."""
    strips = {}
    query = "SELECT rail, first_m, levels, agreement FROM envelopes WHERE run = ?"
    for rail, first, levels, agreement in store.execute(query, (int(run),)):
        if agreement is None:  # Format 1 knew no load shift, and took a matched run as recognised.
            rows = unpack_levels(levels).reshape(LOAD_SHIFT, -1)
            more = [np.full_like(rows[0], np.nan), np.full_like(rows[0], RECOGNISED)]
        else:
            rows = unpack_levels(levels).reshape(_ENVELOPE_ROWS, -1)
            more = [_decompress(agreement)]
        strips[rail] = Strip(first, np.vstack([rows, *more]))
    return strips


def read_envelope_cells(store: Store, run: int, cells: Ints) -> dict[str, Floats]:
    """The first rows of `load_envelopes`, up to the speed, at these cells alone."""
    found = {}
    query = "SELECT rail, first_m, levels, agreement IS NULL FROM envelopes WHERE run = ?"
    for rail, first, levels, is_format_1 in store.execute(query, (int(run),)):
        codes = _decompress_again(levels).reshape(LOAD_SHIFT if is_format_1 else _ENVELOPE_ROWS, -1)
        is_inside = (cells >= first) & (cells < first + codes.shape[1])
        taken = codes[: SPEED + 1].take(cells - first, axis=1, mode="clip")
        found[rail] = decode_levels(taken * is_inside)  # Code 0 is NaN.
    return found


def save_reference(store: Store, rail: str, texture: Strip) -> None:
    row = (rail, texture.first, _pack_texture(texture.values, _REFERENCE_STEP))
    store.execute("INSERT OR REPLACE INTO reference VALUES (?, ?, ?)", row)


def load_reference(store: Store) -> dict[str, Strip]:
    """The reference texture of each rail, in cells of a quarter metre."""
    rows = store.execute("SELECT rail, first, texture FROM reference ORDER BY rail")
    return {
        rail: Strip(first, _unpack_texture(blob, _REFERENCE_STEP)) for rail, first, blob in rows
    }


def encode_levels(values: Floats) -> Ints:
    """Each value as one byte on a log scale.

    The code is 16 log2(value) + 64, in steps of 4.4% from 0.065 to 3,900. Code 0 is NaN.
    """
    codes = _STEPS_AN_OCTAVE * np.log2(np.maximum(values, 1e-3)) + _CODE_OF_ONE
    return np.asarray(np.nan_to_num(np.clip(codes.round(), 1, 255)), np.uint8)


def decode_levels(codes: Ints) -> Floats:
    levels = np.exp2((np.arange(256, dtype=np.float32) - _CODE_OF_ONE) / _STEPS_AN_OCTAVE)
    levels[0] = np.nan
    return levels[codes]


def pack_levels(values: Floats) -> bytes:
    return zlib.compress(encode_levels(values).tobytes(), 1)


def unpack_levels(blob: bytes) -> Floats:
    return decode_levels(_decompress(blob))


def _pack_texture(values: Floats, step: float) -> bytes:
    """Pack each value into one signed byte, as a multiple of `step`."""
    return zlib.compress(encode(values, step).tobytes(), 1)


def _unpack_texture(blob: bytes, step: float) -> Floats:
    return decode(_decompress(blob).view(np.int8), step)


def _decompress(blob: bytes) -> Ints:
    return np.frombuffer(zlib.decompressobj().decompress(blob, _MOST_BYTES), np.uint8)


_decompress_again = lru_cache(maxsize=12)(_decompress)
"""A report asks for the same six runs of both rails at each of its sites."""
