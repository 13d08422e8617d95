"""A JSON Lines log that knows what it holds, so that a restart repeats nothing."""

import json
import os
import weakref
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from railsift.core.errors import RailsiftError
from railsift.core.events import STRETCH_KINDS
from railsift.core.outputs import OutputKind, check_replaceable
from railsift.diagnosis.shape import CELL_M
from railsift.live.messages import Message

_OPENINGS = (b'{"type": "start", "input": ', b'{"type": "heartbeat"')
"""A log begins with heartbeats if the watch had to wait for its feed."""
_BIN_M = 100.0

Key = tuple[Any, ...]
Span = tuple[float, float]


def _is_log(path: Path) -> bool:
    """A power cut can leave only a part of the first message."""
    with path.open("rb") as file:
        head = file.read(max(map(len, _OPENINGS)))
    return any(opening.startswith(head[: len(opening)]) for opening in _OPENINGS)


LOG_KIND = OutputKind("a log of `watch`", _is_log)


def as_line(message: Message) -> str:
    return json.dumps(message, allow_nan=False) + "\n"


class Log:
    """Only what an earlier start logged for the same feed counts as told.

    A message is known by its kind and place, as a scan that was cut short may differ slightly.
    """

    def __init__(self, path: Path, *, radius_m: float) -> None:
        self._path, self._radius_m = path, radius_m
        self._told: dict[Key, list[Span]] = defaultdict(list)
        check_replaceable(LOG_KIND.at(path), ())
        with self._explained():
            # It stays open, since on Windows a program that opened it meanwhile could lock us out.
            self._file = file = path.open("a+b")
            file.seek(0)
            file.truncate(sum(len(line) for line in file if line.endswith(b"\n")))
        weakref.finalize(self, file.close)

    def is_new(self, message: Message) -> bool:
        """Ask of every message in order, from the start message on."""
        if message["type"] == "start":
            self._recall(message["feed"])
        if (known := self._identity(message)) is None:
            return True
        key, (start_m, end_m), slack_m = known
        bins = {(start_m + side) // _BIN_M for side in (-slack_m, slack_m)}
        return not any(
            abs(start_m - told[0]) <= slack_m and end_m <= told[1] + slack_m
            for bin in bins
            for told in self._told.get((*key, bin), ())
        )

    def add(self, message: Message) -> None:
        with self._explained():
            self._file.write(as_line(message).encode())
            self._file.flush()
            if message["type"] != "heartbeat":
                os.fsync(self._file.fileno())

    def _recall(self, feed: str | None) -> None:
        same_feed = False
        with self._explained(), self._path.open("rb") as file:
            for line in file:
                try:
                    message = json.loads(line)
                    if message["type"] == "start":
                        same_feed = feed is not None and message["feed"] == feed
                    elif same_feed and (known := self._identity(message)):
                        key, span, _ = known
                        self._told[*key, span[0] // _BIN_M].append(span)
                except (ValueError, KeyError, TypeError):
                    continue  # A power cut can leave a damaged line; what it held is told again.

    def _identity(self, message: Message) -> tuple[Key, Span, float] | None:
        """What it is about, where, and how far off a repeat of it may be."""
        type, place_m = message["type"], message.get("position_m", 0.0)
        if type == "event":
            rail = message["channels"] if message["rail"] == "unknown" else message["rail"]
            if message["kind"] in STRETCH_KINDS:
                return (message["kind"], rail), (place_m, place_m + message["extent_m"]), 2 * CELL_M
            return ("point", rail), (place_m, place_m), self._radius_m
        if type == "not_assessed":
            span = message["start_m"], message["end_m"]
            return (type, message["channel"], message["reason"]), span, 0.1
        if type in ("wheel", "sensor"):
            place_m = message["figures"].get("first_seen_m", place_m)
            key = (type, message["channel"], message["kind"], message.get("doubt", False))
            return key, (place_m, place_m), 0.1
        return None

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise RailsiftError(
                f"Cannot keep the log {self._path}: {error.strerror or error}."
            ) from error
