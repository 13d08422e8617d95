"""`follow`: text or binary frames that are still arriving, as a recording that is read once."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from threading import Event

from railsift.core.errors import RailsiftError
from railsift.core.recording import Packet, Recording
from railsift.core.remedies import command
from railsift.io.channels.choices import Choices
from railsift.io.channels.setup import gather
from railsift.io.feeds.inflow import Inflow
from railsift.io.feeds.opening import open_frame_feed, open_text_feed
from railsift.io.formats import format_of
from railsift.io.reading import assemble


@dataclass(frozen=True)
class Feed:
    """Samples that are still arriving. Nothing is read until it is opened."""

    inflow: Inflow
    choices: Choices

    def open(self) -> tuple[Recording, str]:
        """Wait for the head. Returns the recording, and a hash that tells it from other feeds."""
        name, chunks, frames = self.inflow.name, self.inflow.chunks(), self.choices.frames
        opened = open_frame_feed(name, chunks, frames) if frames else open_text_feed(name, chunks)
        source, tape, head = opened
        recording = assemble([source], self.choices)[0]

        def packets() -> Iterator[Packet]:
            tape.keeps = False
            return recording.packets()

        once = replace(recording, packets=packets, samples=None)
        return once, hashlib.sha256(head).hexdigest()[:16]


def follow(
    path: str | PathLike[str] | None = None,
    *,
    stop: Event | None = None,
    idle_s: float | None = None,
    signal: str | Sequence[str] = (),
    speed: str | None = None,
    time: str | None = None,
    distance: str | None = None,
    rate_hz: float | None = None,
    setup: str | PathLike[str] | None = None,
) -> Feed:
    """A growing file from its start, or else standard input, with the keywords of `read`.

    The feed ends with its input, when `stop` is set, or after `idle_s` without a byte.
    """
    choices = gather(signal, speed, time, distance, rate_hz, setup)
    file = None if path is None else Path(path)
    if file and file.is_file() and file.stat().st_size and format_of(file)[0] != "text":
        raise RailsiftError(
            f"{file} is {format_of(file)[1]}, which cannot be read while it grows; "
            f"play it with {command('replay')}."
        )
    return Feed(Inflow(file, stop or Event(), idle_s), choices)
