"""What the user says about a recording."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from railsift.core.recording import Rail


@dataclass(frozen=True)
class Wheel:
    """One `[channels.NAME]` table."""

    rail: Rail | None = None
    behind_m: float | None = None
    unit: str | None = None


@dataclass(frozen=True)
class Frames:
    """The `[frames]` table: raw binary samples, packed with no padding."""

    fields: Mapping[str, str]
    """The NumPy type of each column, in the order of a frame."""
    big_endian: bool = False
    sync: str = ""
    """The bytes that open every frame, in hexadecimal."""
    header_bytes: int = 0


@dataclass(frozen=True)
class Choices:
    """Each channel is given as `NAME[:UNIT]`."""

    signals: tuple[str, ...] = ()
    speed: str | None = None
    time: str | None = None
    distance: str | None = None
    rate_hz: float | None = None
    wheels: Mapping[str, Wheel] = field(default_factory=dict)
    frames: Frames | None = None
