"""How long work tells its caller where it is."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from railsift.core.recording import Packet, Recording

Progress = Callable[[str, float | None], None]
"""Called with what is being done and the share of it that is over, if that is known.

It may raise to cancel the work.
"""


def quietly(step: str, share: float | None) -> None:
    """The progress callback that shows nothing."""


def as_step(progress: Progress, step: str, share: float) -> Progress:
    """For a part of some larger work: whatever it reports, that work's step is shown."""
    return lambda _step, _share: progress(step, share)


def with_progress(recording: Recording, step: str, progress: Progress) -> Recording:
    """The same recording, reporting as its packets are taken."""

    def packets() -> Iterator[Packet]:
        taken = 0
        progress(step, 0.0 if recording.samples else None)
        for packet in recording.packets():
            yield packet
            taken += len(packet)
            progress(step, min(taken / recording.samples, 1.0) if recording.samples else None)

    return replace(recording, packets=packets)
