"""Recognise one journey in two recordings, though one lacks a wheel, or was cut or rescaled.

Two journeys over one rail feel the same track, but never the same sensor noise. The signs of the
signal's second difference follow that noise, whatever the gain or offset. A word of 64 signs is
taken wherever a fixed pattern occurs, so the words do not depend on where a file starts. The
fingerprint is the smallest k of their hashes: a bottom-k MinHash sketch, as in Broder (1997),
"On the resemblance and containment of documents".
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from railsift.core.arrays import Floats
from railsift.core.recording import Packet, Recording

Fingerprint = NDArray[np.uint64]

_BITS, _STRIDE = 64, 7
"""The stride keeps a word's signs apart, since neighbours are alike in a filtered signal."""
_SPAN = _STRIDE * (_BITS - 1) + 2
_PATTERN = (1, 0, 0, 1, 1, 1, 0, 1, 0, 0)
"""Ten signs, so it occurs about once in 2^10 samples."""
_KEPT = 512
"""The k of the sketch."""
_MIXER = np.uint64(0x9E3779B97F4A7C15)
"""2^64 over the golden ratio, the multiplier of Fibonacci hashing."""
_FEWEST_SHARED, _LEAST_SHARE = 4, 0.3
"""Two journeys share a word only by chance, and two copies of one journey share nearly all."""


class Fingerprinter:
    """Takes a recording's fingerprint while another job reads it, to spare a second reading."""

    def __init__(self, recording: Recording) -> None:
        self._source = recording
        self.recording = replace(recording, packets=self._packets)
        self.fingerprint: Fingerprint = np.empty(0, np.uint64)

    def _packets(self) -> Iterator[Packet]:
        hashes = np.empty(0, np.uint64)
        tail: Floats = np.empty((len(self._source.channels), 0), np.float32)
        for packet in self._source.packets():
            values = np.hstack([tail, packet.values])
            hashes = np.union1d(hashes, np.concatenate([*map(_hash_words, values)]))[:_KEPT]
            tail = values[:, -_SPAN:]
            yield packet
        self.fingerprint = hashes


def _hash_words(values: Floats) -> Fingerprint:
    """The hash of each word in one channel's samples that starts with the pattern."""
    if (count := len(values) - _SPAN) <= 0:
        return np.empty(0, np.uint64)
    with np.errstate(invalid="ignore", over="ignore"):
        steps = np.diff(values)
        signs = steps[1:] > steps[:-1]
    sign_equals, starts = (~signs, signs), np.ones(count, bool)
    for bit, wanted in enumerate(_PATTERN):
        starts &= sign_equals[wanted][_STRIDE * bit : _STRIDE * bit + count]
    bits = signs[np.flatnonzero(starts)[:, None] + _STRIDE * np.arange(_BITS)]
    words = np.ascontiguousarray(np.packbits(bits, axis=1)).view("<u8").ravel()
    return np.asarray(words * _MIXER)


def find_same_journeys(one: Fingerprint, others: list[bytes]) -> list[int]:
    """Which of these packed sketches are of the same journey. One pass rules out nearly all."""
    words = np.frombuffer(b"".join(others), "<u8")
    # Sixteen bits of a word name its slot in a table that is nearly empty.
    is_taken = np.zeros(2**16, bool)
    is_taken[one.astype("<u8").view("<u2")[1::4]] = True
    hits = np.flatnonzero(is_taken[words.view("<u2")[1::4]])
    hits = hits[np.isin(words[hits], one)]
    stops = np.cumsum([len(other) // 8 for other in others])
    sharing = np.unique(np.searchsorted(stops, hits, "right")).tolist()
    return [n for n in sharing if _is_same_journey(one, np.frombuffer(others[n], "<u8"))]


def _is_same_journey(one: Fingerprint, other: Fingerprint) -> bool:
    """Whether the two sketches share enough words for one recording to be part of the other."""
    shared = len(np.intersect1d(one, other, assume_unique=True))
    if shared < _FEWEST_SHARED:
        return False
    # Only hashes under both sketches' largest had the chance to be in both.
    largest = min(one[-1], other[-1])
    return bool(shared >= _LEAST_SHARE * min((one <= largest).sum(), (other <= largest).sum()))
