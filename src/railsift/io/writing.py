"""`write`: a recording to a file that `read` opens with no options."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from os import PathLike
from pathlib import Path

from railsift.core.errors import RailsiftError
from railsift.core.outputs import OutputKind, staged
from railsift.core.recording import KMH_PER_MPS, Channel, Packet, Recording
from railsift.core.units import parse_unit
from railsift.io.channels.labels import parse_label
from railsift.io.source import Block
from railsift.io.writers import WRITERS, About, Maker, Writer


@dataclass(frozen=True)
class Field:
    """A column to write."""

    name: str
    unit: str
    channel: Channel | None = None

    @property
    def label(self) -> str:
        """The name, with the unit after it unless it already ends in it."""
        stated = [parse_unit(unit) for unit in parse_label(self.name).units]
        return self.name if stated == [parse_unit(self.unit)] else f"{self.name} [{self.unit}]"


def write(recording: Recording, path: str | PathLike[str]) -> None:
    """Write Parquet, CSV or MDF 4, as the suffix says, one packet at a time.

    The file appears whole or not at all. It replaces only a recording that railsift wrote, and
    never one that this recording reads.
    """
    with staged(recording_kind("write").at(Path(path)), inputs=recording.paths) as (draft,):
        write_draft(recording, draft, "write")


def write_draft(recording: Recording, draft: Path, maker: Maker) -> None:
    """Write to a draft from `staged`, with the mark by which `recording_kind` knows the file."""
    writer_for(draft).write(draft, *columns_of(recording, "f4"), About(maker, recording.started))


def recording_kind(maker: Maker) -> OutputKind:
    """`simulate` and `inject` replace only their own runs, and `write` any of railsift's."""

    def recognises(path: Path) -> bool:
        found = writer_for(path).read_maker(path)
        return found is not None and maker in (found, "write")

    return OutputKind(f"marked as a run from `{maker}`", recognises)


def writer_for(path: Path) -> Writer:
    if path.suffix.lower() not in WRITERS:
        raise RailsiftError(f"Cannot write {path.name}; end its name in {', '.join(WRITERS)}.")
    return WRITERS[path.suffix.lower()]


def columns_of(recording: Recording, speed_type: str) -> tuple[list[Field], Iterator[Block]]:
    packets = (packet for packet in recording.packets() if len(packet))
    first = next(packets, None)
    if first is None:
        raise RailsiftError(f"{recording.name} has no samples to write.")
    axes = (Field("time_s", "s"), Field("speed_kmh", "km/h"), Field("distance_m", "m"))
    held = (first.time_s, first.speed_mps, first.distance_m)
    fields = [axis for axis, values in zip(axes, held, strict=True) if values is not None]
    fields += [Field(channel.name, recording.unit, channel) for channel in recording.channels]
    return fields, (_block(packet, speed_type) for packet in chain([first], packets))


def _block(packet: Packet, speed_type: str) -> Block:
    speed = (
        None if packet.speed_mps is None else (packet.speed_mps * KMH_PER_MPS).astype(speed_type)
    )
    axes = [axis for axis in (packet.time_s, speed, packet.distance_m) if axis is not None]
    return [*axes, *packet.values]
