"""Signals along the track, kept in pieces so that the memory needed never grows with the line."""

import zlib
from collections.abc import Callable

import numpy as np

from railsift.diagnosis.details import MISSING, Codes
from railsift.line.change.spectra import BLOCK

PIECE_BLOCKS, MARGIN_BLOCKS = 160, 6
"""A piece is 4,096 m long. It is worked with this margin on each side, which is about as far as any
estimate reaches."""
PIECE, MARGIN = PIECE_BLOCKS * BLOCK, MARGIN_BLOCKS * BLOCK


def pack(codes: Codes) -> bytes | None:
    """Compress a piece; None if it is all missing. Noise has no repeats to search for."""
    if not (known := np.flatnonzero(codes[::32] != MISSING)).size:
        return None
    first, stop = max(32 * int(known[0]) - 32, 0), 32 * int(known[-1]) + 32
    compressor = zlib.compressobj(strategy=zlib.Z_HUFFMAN_ONLY)
    return first.to_bytes(4) + compressor.compress(codes[first:stop].tobytes()) + compressor.flush()


def unpack(blob: bytes | None) -> Codes:
    codes = np.full(PIECE, MISSING, np.int8)
    if blob:
        known = np.frombuffer(zlib.decompressobj().decompress(blob[4:], PIECE), np.int8)
        part = codes[int.from_bytes(blob[:4]) :][: len(known)]
        part[:] = known[: len(part)]
    return codes


def read_span(load: Callable[[int], np.ndarray], length: int, start: int, stop: int) -> np.ndarray:
    """The rows `start:stop` of an array that `load` gives in pieces of `length` rows."""
    pieces = range(start // length, (stop - 1) // length + 1)
    return np.concatenate(
        [load(piece)[max(start - piece * length, 0) : stop - piece * length] for piece in pieces]
    )
