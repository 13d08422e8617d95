"""Recognise one journey in a copy whose values were rounded, or that keeps every nth sample.

Either spoils a fingerprint. So a run also keeps a few short excerpts of its samples, around its
highest values, which a copy has in the same places. A copy agrees with them to within its rounding,
sample by sample, and another journey never does, since its sensor noise differs.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from railsift.core.arrays import Floats
from railsift.core.recording import Packet, Recording

_SAMPLES, _KEPT = 512, 4
_COMPARED = 64
"""If even 8 in 10 samples of another journey agreed, so many in a row would once in a million."""
_LEAST_RANGE = 4
"""In steps of the rounding. Samples that vary by less could agree by chance."""


class Excerpts(NamedTuple):
    rate_hz: float
    """1 for a recording without time."""
    samples: Floats
    """One row for each excerpt."""


class ExcerptKeeper:
    """Keeps a recording's excerpts while another job reads it, to spare a second reading."""

    def __init__(self, recording: Recording) -> None:
        self._source = recording
        self.recording = replace(recording, packets=self._packets)
        self.excerpts = Excerpts(recording.rate_hz or 1.0, np.empty((0, _SAMPLES), np.float32))

    def _packets(self) -> Iterator[Packet]:
        kept = self.excerpts.samples[:0]
        tail: Floats = np.empty((len(self._source.channels), 0), np.float32)
        for packet in self._source.packets():
            values = np.hstack([tail, packet.values])
            whole = values.shape[1] // _SAMPLES * _SAMPLES
            blocks, tail = (
                np.vstack([kept, values[:, :whole].reshape(-1, _SAMPLES)]),
                values[:, whole:],
            )
            highest = blocks.max(axis=1)
            order = np.argsort(-highest, kind="stable")
            kept = blocks[order[np.isfinite(highest[order])][:_KEPT]]
            yield packet
        self.excerpts = self.excerpts._replace(samples=kept)


def pack_excerpts(excerpts: Excerpts) -> bytes:
    return np.append(excerpts.rate_hz, excerpts.samples).astype("<f4").tobytes()


def unpack_excerpts(blob: bytes) -> Excerpts:
    values = np.frombuffer(blob, "<f4")
    return Excerpts(float(values[0]), values[1:].reshape(-1, _SAMPLES))


def is_copy(one: Excerpts, other: Excerpts) -> bool:
    """Whether the samples on one side of some peak of one recording occur in the other."""
    slow, fast = sorted((one, other), key=lambda excerpts: excerpts.rate_hz)
    stride = round(fast.rate_hz / slow.rate_hz)
    step = max(_find_rounding_step(slow.samples), _find_rounding_step(fast.samples))
    for excerpt in slow.samples:
        peak = int(excerpt.argmax())
        for wanted in (excerpt[peak:][:_COMPARED], excerpt[: peak + 1][-_COMPARED:]):
            is_telling = len(wanted) == _COMPARED and np.ptp(wanted) >= _LEAST_RANGE * step
            if is_telling and _occurs(wanted, fast.samples.ravel(), stride, 0.51 * step):
                return True
    return False


def _find_rounding_step(samples: Floats) -> float:
    """The least difference between two values. It is tiny if they were not rounded."""
    return float(np.diff(np.unique(samples)).min(initial=np.inf))


def _occurs(wanted: Floats, samples: Floats, stride: int, tolerance: float) -> bool:
    starts = np.arange(len(samples) - stride * (len(wanted) - 1))
    for index, value in enumerate(wanted):
        starts = starts[np.abs(samples[starts + stride * index] - value) <= tolerance]
        if len(starts) == 0:
            return False
    return True
