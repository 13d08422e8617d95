"""`watch`: the scan runs in a thread, and the caller's own thread keeps the heartbeat."""

import time
from collections.abc import Generator, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from queue import Empty, Full, Queue
from threading import Event, Thread
from typing import Any, NoReturn

from railsift.core.arguments import checked
from railsift.core.errors import RailsiftError
from railsift.core.recording import Packet, Recording
from railsift.core.remedies import keep_wording, option
from railsift.core.settings import Settings
from railsift.io.feeds import Feed
from railsift.live.messages import Message, MessageBuilder
from railsift.pipeline.configuration import configure_model
from railsift.pipeline.model import Model
from railsift.pipeline.scan import Scanner
from railsift.preprocess.arrangement import arrange
from railsift.preprocess.checks.cross_checks import CrossChecks
from railsift.preprocess.passes import longest_core, resample_run
from railsift.preprocess.periodic.periods import BLOCK_M
from railsift.preprocess.sensors.inspector import Inspector
from railsift.preprocess.tiles import tiles

_PAST_BLOCK_M = 3.2
"""A tile that ends this far into a block holds all that `matched` needs of the block before."""
_MOST_WAITING = 20_000
_STALLED_S = 2.0


@checked
def watch(
    source: Recording | Feed,
    model: Model,
    *,
    settings: Settings | None = None,
    heartbeat_s: float = 5.0,
    **changes: Any,
) -> Generator[Message, None, None]:
    """Messages about a run as its packets arrive, each a dict that JSON can hold.

    The packets are taken once. When they end or fail, all that is pending is told first.

    Parameters
    ----------
    source : Recording or Feed
        A recording, or a feed from `railsift.io.feeds.follow`.
    model : Model
        From `train` or `load_model`, since a feed cannot be read ahead to train on it.
    settings : Settings, optional
        As for `detect`.
    heartbeat_s : float
        The seconds between heartbeats, which go on while the source is silent.
    **changes
        Changes to the settings, as for `detect`.

    Yields
    ------
    dict
        A message, with its `type` and the `time` at which it was told.

    Examples
    --------
    >>> import railsift
    >>> run = railsift.simulate(km=0.5)
    >>> messages = list(railsift.watch(run, railsift.train([run]), heartbeat_s=600))
    >>> messages[0]["type"], messages[-1]["type"]
    ('start', 'end')
    """
    if not 0 < heartbeat_s <= 3600:
        raise RailsiftError("The heartbeat needs a period above 0 and up to 3,600 seconds.")
    return _Watch(source, configure_model(model, settings, changes)).messages(heartbeat_s)


class _Watch:
    def __init__(self, source: Recording | Feed, model: Model) -> None:
        self._source, self._model = source, model
        self._waiting: Queue[Message | BaseException | None] = Queue(_MOST_WAITING)
        self._closed = Event()
        self._builder: MessageBuilder | None = None
        self._asked_s: float | None = None
        """Since when the source has been asked for a packet."""
        self._failure: Exception | None = None

    def messages(self, heartbeat_s: float) -> Generator[Message, None, None]:
        thread = Thread(target=keep_wording(self._run), daemon=True)
        thread.start()
        due_s = time.monotonic() + heartbeat_s
        try:
            while True:
                try:
                    message = self._waiting.get(timeout=max(due_s - time.monotonic(), 0))
                except Empty:
                    message = self._heartbeat()
                    if not self._waiting.empty():  # It must not overtake the events that it counts.
                        continue
                    due_s = time.monotonic() + heartbeat_s
                if message is None:
                    return
                if isinstance(message, BaseException):
                    raise message
                yield message | {"time": datetime.now(UTC).isoformat(timespec="milliseconds")}
        finally:
            self._closed.set()
            thread.join(timeout=1)

    def _heartbeat(self) -> Message:
        beat = self._builder.heartbeat() if self._builder else {"type": "heartbeat"}
        if self._asked_s and time.monotonic() - self._asked_s > _STALLED_S:
            beat["status"] = "stalled"
        beat.setdefault("status", "waiting")
        return beat

    def _run(self) -> None:
        try:
            for message in self._scanned():
                self._send(message)
            self._send(self._failure)
        except BaseException as error:
            self._send(error)

    def _send(self, message: Message | BaseException | None) -> None:
        while not self._closed.is_set():
            with suppress(Full):
                return self._waiting.put(message, timeout=0.1)
        return None

    def _scanned(self) -> Iterator[Message]:
        source = self._source
        recording, feed = source.open() if isinstance(source, Feed) else (source, None)
        model = self._model.for_run(recording)
        settings = model.settings
        step_m = settings.step_m(recording.quantity)
        arrangement = arrange(recording, step_m, lambda: _cannot_measure(recording))
        scanner = Scanner(model.detector, settings, arrangement, recording.quantity)
        inspector = Inspector(recording, settings)
        checks = CrossChecks(recording, arrangement, step_m)
        self._builder = builder = MessageBuilder(recording, model, scanner, inspector, checks)
        yield builder.start(feed)

        followed = replace(recording, packets=lambda: self._packets(recording))
        behind, ahead = scanner.halo
        try:
            for tile in tiles(
                resample_run(followed, settings, inspector, checks=checks, live=True),
                core=longest_core(recording, settings, scanner.halo),
                behind=behind,
                ahead=ahead,
                seams=(scanner.samples(_PAST_BLOCK_M) - ahead, scanner.samples(BLOCK_M)),
            ):
                yield from builder.feed(scanner.scan(tile))
        except RailsiftError as error:
            self._failure = error
        yield from builder.finish(self._failure)

    def _packets(self, recording: Recording) -> Iterator[Packet]:
        """They end where the source fails, so that the track before it is still reported."""
        self._asked_s = time.monotonic()
        try:
            for packet in recording.packets():
                if self._closed.is_set():
                    return
                if len(packet):
                    self._asked_s = None
                    yield packet
                    self._asked_s = time.monotonic()
        except Exception as error:
            self._failure = error
        self._asked_s = None


def _cannot_measure(recording: Recording) -> NoReturn:
    raise RailsiftError(
        f"Wheels of {recording.name} share a rail, and a feed cannot be read ahead to measure how "
        f"far apart they are; give each channel's behind_m with {option('setup')}."
    )
