"""`follow`: text or binary frames that are still arriving, as a recording that is read once."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from threading import Event
from typing import Unpack

from railsift.core.arguments import checked
from railsift.core.errors import RailsiftError
from railsift.core.recording import Packet, Recording
from railsift.core.remedies import command, option
from railsift.io.channels.choices import Choices, ReadingOptions
from railsift.io.channels.setup import gather_choices
from railsift.io.companions import open_companions
from railsift.io.companions.growing import follow_companion
from railsift.io.feeds.inflow import Inflow
from railsift.io.feeds.opening import open_frame_feed, open_text_feed
from railsift.io.formats import format_of
from railsift.io.reading import build_recording


@dataclass(frozen=True)
class Feed:
    """Samples that are still arriving. Nothing is read until it is opened."""

    inflow: Inflow
    choices: Choices

    def open(self) -> tuple[Recording, str]:
        """Wait for the head. Returns the recording, and a hash that tells it from other feeds."""
        name, chunks, frames = self.inflow.name, self.inflow.chunks(), self.choices.frames
        source, rewindable, head = (
            open_frame_feed(name, chunks, frames)
            if frames
            else open_text_feed(name, chunks, self.choices.encoding)
        )
        companions = [
            follow_companion(companion, self.choices, lambda: self.inflow.has_ended)
            for companion in open_companions(self.choices)
        ]
        recording = build_recording([replace(source, grows=True)], self.choices, companions)[0]

        def packets() -> Iterator[Packet]:
            rewindable.keeps = False
            return recording.packets()

        single_pass = replace(recording, packets=packets, samples=None)
        return single_pass, hashlib.sha256(head).hexdigest()[:16]


@checked
def follow(
    path: str | PathLike[str] | None = None,
    *,
    stop: Event | None = None,
    idle_s: float | None = None,
    **reading: Unpack[ReadingOptions],
) -> Feed:
    """Follow text or binary frames that are still arriving, for `watch` to scan.

    The feed ends with its input, when `stop` is set, or after `idle_s` without data.

    Parameters
    ----------
    path : path, optional
        A growing file, which is read from its start. By default standard input is read.
    stop : threading.Event, optional
        Set it from another thread to end the feed.
    idle_s : float, optional
        The seconds without data after which the feed ends. By default it waits for ever.
    **reading
        The keywords of `read`.

    Returns
    -------
    Feed
        Nothing is read from it until `watch` opens it, and it can be read only once.

    Examples
    --------
    >>> from railsift.io.feeds import follow
    >>> feed = follow("growing.csv", idle_s=10, rate_hz=5000)
    >>> feed.inflow.name
    'growing.csv'
    """
    if idle_s is not None and not idle_s > 0:
        raise RailsiftError(
            f"A feed cannot end after {idle_s} s without data; give a time above 0."
        )
    choices = gather_choices(**reading)
    if choices.journey is not None:
        raise RailsiftError(
            f"The journeys of a feed are not known until it ends; leave out {option('journey')}."
        )
    file = None if path is None else Path(path)
    if file and file.is_file() and file.stat().st_size:
        module, format = format_of(file, may_be_frames=bool(choices.frames))
        if module != "text":
            raise RailsiftError(
                f"{file} is {format}, which cannot be read while it grows; "
                f"play it with {command('replay')}."
            )
    return Feed(Inflow(file, stop or Event(), idle_s), choices)
