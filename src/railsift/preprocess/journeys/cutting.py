"""Make each journey of a recording a run of its own."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import timedelta
from itertools import groupby
from typing import cast

from railsift.core.errors import RailsiftError
from railsift.core.recording import OTHER_RAIL, Channel, Packet, Rail, Recording, include_fixes
from railsift.core.remedies import command, option
from railsift.core.spool import Spool
from railsift.preprocess.journeys import Journey
from railsift.preprocess.journeys.finding import find_journeys
from railsift.preprocess.position.axes.side_rows import fold_side_rows


def select_journey(recording: Recording, number: int) -> Recording:
    """One of the recording's journeys. The file is read from its start each time."""
    journeys = find_journeys(recording)
    check_journey(recording.name, len(journeys), number, "journey")
    journey = journeys[number - 1]
    if len(journeys) == 1:
        return recording
    return _as_run(recording, journey, lambda: (own for _, own in _cut(recording, [journey])))


def check_journey(name: str, count: int, number: int, keyword: str) -> None:
    if not 1 <= number <= count:
        has = "one journey" if count == 1 else f"journeys 1 to {count}"
        raise RailsiftError(
            f"{name} has {has}, and no journey {number}; "
            f"for {option(keyword)}, choose one that {command('info')} lists."
        )


def split_journeys(recording: Recording, journeys: Sequence[Journey]) -> Iterator[Recording]:
    """Each journey in turn, kept in a temporary file so that the recording is read only once."""
    for journey, parts in groupby(_cut(recording, journeys), key=lambda part: part[0]):
        yield _as_run(recording, journey, Spool(packet for _, packet in parts).__iter__)


def _cut(recording: Recording, journeys: Sequence[Journey]) -> Iterator[tuple[Journey, Packet]]:
    packets, row = include_fixes(recording).packets(), 0
    # A journey's rows are counted as `locate` counts them.
    for packet in fold_side_rows(packets, recording.rate_hz) if recording.rate_hz else packets:
        for journey in journeys:
            if len(
                own := packet[max(journey.rows.start - row, 0) : max(journey.rows.stop - row, 0)]
            ):
                if journey.speed_sign < 0 and own.speed_mps is not None:
                    own = replace(own, speed_mps=-own.speed_mps)
                yield journey, own
        if (row := row + len(packet)) >= journeys[-1].rows.stop:
            return


def _as_run(
    recording: Recording, journey: Journey, packets: Callable[[], Iterator[Packet]]
) -> Recording:
    note = (
        "The vehicle ran backwards, so its rails and axles have changed places: rails are named "
        "as seen in the direction of travel."
    )
    is_changed = journey.backwards and _turn_round(recording.channels) != recording.channels
    return replace(
        recording,
        name=f"{recording.name}, journey {journey.number}",
        channels=_turn_round(recording.channels) if is_changed else recording.channels,
        packets=packets,
        samples=len(journey.rows),
        direction=journey.direction,
        notes=(*recording.notes, *[note] * is_changed),
        started=recording.started and recording.started + timedelta(seconds=journey.start_s or 0),
        journey=journey.number,
        with_fixes=None,
    )


def _turn_round(channels: tuple[Channel, ...]) -> tuple[Channel, ...]:
    """The wheels as they are when the last axle leads. Unknown offsets stay to be measured."""
    offsets_m = [channel.behind_m for channel in channels if channel.behind_m is not None]
    return tuple(
        replace(
            channel,
            rail=cast(Rail, OTHER_RAIL[channel.rail]),
            behind_m=max(offsets_m) - offsets_m[n] if len(offsets_m) == len(channels) else None,
        )
        for n, channel in enumerate(channels)
    )
