"""The user's choices about how to read a recording, from keywords or a setup file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, TypedDict

from railsift.core.recording import Rail

NOT_USED = "none"
"""Given in place of a channel's name, this leaves that channel out."""


class ReadingOptions(TypedDict, total=False):
    """The keywords of `read`, for the functions that take the same ones."""

    signal: str | Sequence[str] | None
    speed: str | None
    time: str | None
    distance: str | None
    rate_hz: float | None
    pulses: str | None
    latitude: str | None
    longitude: str | None
    with_files: str | PathLike[str] | Sequence[str | PathLike[str]] | None
    with_offset_s: float | None
    journey: int | None
    encoding: str | None
    setup: str | PathLike[str] | Mapping[str, Any] | None


@dataclass(frozen=True)
class Wheel:
    """What a `[channels.NAME]` table of the setup file says about one wheel."""

    rail: Rail | None = None
    behind_m: float | None = None
    unit: str | None = None
    lateral: str | None = None
    """The channel of its lateral force, as `NAME[:UNIT]`."""
    vertical: bool = False
    """Whether it is a vertical force although it is named like a lateral one."""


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
    """All the choices. Each channel is given as `NAME[:UNIT]`; None leaves it to be recognised."""

    signals: tuple[str, ...] = ()
    speed: str | None = None
    time: str | None = None
    distance: str | None = None
    rate_hz: float | None = None
    wheels: Mapping[str, Wheel] = field(default_factory=dict)
    frames: Frames | None = None
    encoding: str | None = None
    vehicle: Mapping[str, str | float] = field(default_factory=dict)
    pulses: str | None = None
    latitude: str | None = None
    longitude: str | None = None
    with_files: tuple[Path, ...] = ()
    with_offset_s: float | None = None
    journey: int | None = None
