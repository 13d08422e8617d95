"""`replay`: a recording whose packets come at the pace at which they were recorded, or faster."""

import math
import time
from collections.abc import Iterator
from dataclasses import replace

from railsift.core.errors import RailsiftError
from railsift.core.recording import Packet, Recording
from railsift.core.remedies import option
from railsift.core.settings import Settings
from railsift.preprocess.arrangement import arrange
from railsift.preprocess.passes import resample_run

_TICK_S = 0.02


def replay(recording: Recording, *, pace: float = 1.0) -> Recording:
    """The run at `pace` times real time; `math.inf` does not wait.

    Wheel offsets that the run does not state are measured here, as a feed must state them.
    """
    if not pace > 0:
        raise RailsiftError("The pace must be above 0; 1 is real time, and inf does not wait.")
    if recording.rate_hz is None and math.isfinite(pace):
        raise RailsiftError(
            f"{recording.name} has no time to keep; "
            f"use {option('rate_hz', 'HZ')} or {option('pace', 'inf')}."
        )
    settings = Settings()
    step_m = settings.step_m(recording.quantity)
    arrangement = arrange(recording, step_m, lambda: resample_run(recording, settings))
    channels = tuple(
        replace(channel, behind_m=behind * step_m) if channel.behind_m is None else channel
        for channel, behind in zip(recording.channels, arrangement.behind, strict=True)
    )
    samples_a_s = pace * (recording.rate_hz or 1.0)

    def paced() -> Iterator[Packet]:
        size, sent, started_s = math.ceil(_TICK_S * samples_a_s), 0, time.monotonic()
        for packet in recording.packets():
            for start in range(0, len(packet), size):
                part = packet[start : start + size]
                sent += len(part)
                time.sleep(max(started_s + sent / samples_a_s - time.monotonic(), 0))
                yield part

    packets = paced if math.isfinite(pace) else recording.packets
    return replace(recording, channels=channels, packets=packets)
