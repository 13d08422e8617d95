"""What the axes say of a block of samples, and the movement that is worked out from it."""

from dataclasses import dataclass, field
from typing import NamedTuple

from railsift.core.arrays import Floats, Ints, Mask


@dataclass(frozen=True)
class CounterReadings:
    """The distance channel, counting up along the travel."""

    value_m: Floats
    step_m: Floats
    """Its movement as recorded, faults included."""
    speed_mps: Floats
    """The speed that it implies, interpolated across its short faults and NaN in long ones."""
    sound: Mask
    """Where that speed is the counter's own."""


@dataclass(frozen=True)
class AxisReadings:
    """Consecutive samples, after the speed gate."""

    elapsed_s: Floats
    speed_mps: Floats
    """The speed channel. It is NaN where it is missing or rejected, or if there is none."""
    counter: CounterReadings | None


class LogEntry(NamedTuple):
    """For the motion log: something of so many metres began `back_m` before this sample."""

    row: int
    kind: str
    metres: float
    back_m: float = 0.0


@dataclass
class Movement:
    """How far the train moved at each sample. The stages of reckoning fill it in place."""

    moved_m: Floats
    speed_mps: Floats
    flags: Ints
    entries: list[LogEntry] = field(default_factory=list)
    origin: tuple[int, float] | None = None
    """The run's first sample that has a position, and that position, if it is among these."""
