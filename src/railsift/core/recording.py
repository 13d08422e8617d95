"""A recording: channels, and a lazy source of packets in railsift's own units."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

import numpy as np

from railsift.core.arrays import Floats

Quantity = Literal["force", "acceleration"]
Rail = Literal["left", "right", "unknown"]

SIGNAL_UNITS: dict[Quantity, str] = {"force": "kN", "acceleration": "m/s2"}
KMH_PER_MPS = 3.6
MAX_BEHIND_M = 1000.0
OTHER_RAIL = {"left": "right", "right": "left", "unknown": "unknown"}


@dataclass(frozen=True)
class Channel:
    """The signal of one wheel."""

    name: str
    rail: Rail = "unknown"
    behind_m: float | None = None
    """Distance behind the leading axle. None leaves it to be measured from the signal."""


@dataclass(frozen=True)
class Packet:
    """Consecutive samples of every channel. NaN marks a missing or invalid value in any field.

    It has time and speed, or distance with either, both or neither. All packets of a recording
    have the same fields.
    """

    values: Floats
    """float32, shape (channels, samples), in kN or m/s2."""
    time_s: Floats | None = None
    """float64. Only differences matter."""
    speed_mps: Floats | None = None
    distance_m: Floats | None = None
    """float64, as recorded: it may start anywhere, and rise or fall."""

    def __len__(self) -> int:
        return int(self.values.shape[1])

    def __getitem__(self, rows: slice) -> "Packet":
        axes = (self.time_s, self.speed_mps, self.distance_m)
        return Packet(self.values[:, rows], *(None if a is None else a[rows] for a in axes))


def join_packets(parts: Sequence[Packet]) -> Packet:
    fields = zip(*((p.values, p.time_s, p.speed_mps, p.distance_m) for p in parts), strict=True)
    values, *axes = fields
    return Packet(
        np.concatenate(values, axis=1),
        *(None if axis[0] is None else np.concatenate(axis) for axis in axes),
    )


@dataclass(frozen=True)
class Recording:
    """One run. Nothing is read until `packets` is called, and each call starts again."""

    name: str
    quantity: Quantity
    channels: tuple[Channel, ...]
    packets: Callable[[], Iterator[Packet]]
    rate_hz: float | None = None
    """Nominal sample rate. None when the recording has no time."""
    samples: int | None = None
    """Samples a channel, exact or estimated, for progress bars only."""
    direction: int = 1
    """-1 if the distance channel falls as the train advances: it turns travel into position."""
    paths: tuple[Path, ...] = ()
    """The files behind it: hashed for provenance, and never overwritten."""
    notes: tuple[str, ...] = ()
    """What the reader has to tell the user, such as a cut file; one sentence each."""
    doubts: tuple[str, ...] = ()
    """The notes that may make the result wrong, such as a rate that the file only approximates."""
    started: datetime | None = None
    """When the first sample was taken, if the file says so, on the file's own clock."""

    @property
    def unit(self) -> str:
        return SIGNAL_UNITS[self.quantity]
