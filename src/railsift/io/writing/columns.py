"""A recording as named columns, in the units in which railsift writes them."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

from railsift.core.errors import RailsiftError
from railsift.core.recording import COORDINATES, KMH_PER_MPS, Channel, Packet, Recording
from railsift.core.units import parse_unit
from railsift.io.channels.labels import parse_label
from railsift.io.source import Block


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


def columns_of(recording: Recording, speed_type: str) -> tuple[list[Field], Iterator[Block]]:
    """The fields to write and their blocks of values. `speed_type` is the speed's NumPy type."""
    packets = (packet for packet in recording.packets() if len(packet))
    first = next(packets, None)
    if first is None:
        raise RailsiftError(f"{recording.name} has no samples to write.")
    axes = (Field("time_s", "s"), Field("speed_kmh", "km/h"), Field("distance_m", "m"))
    first_values = (first.time_s, first.speed_mps, first.distance_m)
    fields = [axis for axis, values in zip(axes, first_values, strict=True) if values is not None]
    fields += [Field(name, "deg") for name in COORDINATES if first.coordinates is not None]
    fields += [Field(channel.name, recording.unit, channel) for channel in recording.channels]
    laterals = {n: wheel.lateral for n, wheel in enumerate(recording.channels) if wheel.lateral}
    fields += [
        Field(name, recording.unit) for name in laterals.values() if first.lateral_kn is not None
    ]
    blocks = (_packet_to_block(p, speed_type, list(laterals)) for p in chain([first], packets))
    return fields, blocks


def _packet_to_block(packet: Packet, speed_type: str, with_lateral: list[int]) -> Block:
    speed = (
        None if packet.speed_mps is None else (packet.speed_mps * KMH_PER_MPS).astype(speed_type)
    )
    axes = [axis for axis in (packet.time_s, speed, packet.distance_m) if axis is not None]
    laterals = [] if packet.lateral_kn is None else list(packet.lateral_kn[with_lateral])
    axes += [] if packet.coordinates is None else list(packet.coordinates)
    return [*axes, *packet.values, *laterals]
