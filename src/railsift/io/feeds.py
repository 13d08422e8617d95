"""`follow`: text or binary frames that are still arriving, as a recording that is read once."""

import codecs
import hashlib
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from os import PathLike
from pathlib import Path
from threading import Event

from railsift.core.errors import RailsiftError
from railsift.core.recording import Packet, Recording
from railsift.core.remedies import command
from railsift.io.channels.choices import Choices, Frames
from railsift.io.channels.setup import gather
from railsift.io.formats import format_of, text
from railsift.io.formats.frames import frame_source, frame_type
from railsift.io.inflow import Inflow
from railsift.io.limits import MAX_HEADER_BYTES
from railsift.io.reading import assemble
from railsift.io.source import BLOCK_ROWS, Block, Column, Source
from railsift.io.text.decoding import encoding_of
from railsift.io.text.layout import HEAD_ROWS

_MOST_KEPT_BYTES = 2**26
_LONGEST_LINE_BYTES = 2**16


@dataclass(frozen=True)
class Feed:
    """Samples that are still arriving. Nothing is read until it is opened."""

    inflow: Inflow
    choices: Choices

    def open(self) -> tuple[Recording, str]:
        """Wait for the head. Returns the recording, and a hash that tells it from other feeds."""
        name, chunks, frames = self.inflow.name, self.inflow.chunks(), self.choices.frames
        opened = _open_frames(name, chunks, frames) if frames else _open_text(name, chunks)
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


class _Tape:
    """Chunks that can be read again from the start, so that the head can be looked at first.

    That look waits for the train to move, so what is kept of a long standstill is its end.
    """

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self.keeps = True
        self._chunks = iter(chunks)
        self._kept: deque[bytes] = deque()
        self._size = 0

    def __call__(self) -> Iterator[bytes]:
        if self.keeps:
            yield from list(self._kept)
        while self._kept and not self.keeps:
            yield self._kept.popleft()
        for chunk in self._chunks:
            if self.keeps:
                self._kept.append(chunk)
                self._size += len(chunk)
                while self._size > _MOST_KEPT_BYTES:
                    self._size -= len(self._kept.popleft())
            yield chunk


def _at_least(name: str, chunks: Iterator[bytes], size: int, lines: int | None = None) -> bytes:
    """The first chunks, up to so many bytes or lines, or to the end."""
    head = b""
    for chunk in chunks:
        head += chunk
        if len(head) >= size or (lines and len(head.splitlines()) >= lines):
            break
    if not head:
        raise RailsiftError(f"No samples came from {name}; check what feeds it.")
    return head


def _open_frames(name: str, chunks: Iterator[bytes], frames: Frames) -> tuple[Source, _Tape, bytes]:
    size = frame_type(frames).itemsize
    wanted, most = frames.header_bytes + HEAD_ROWS * size, BLOCK_ROWS * size
    head = _at_least(name, chunks, wanted)

    def whole_frames() -> Iterator[bytes]:  # So that the tape drops no part of one.
        rest = b""
        for chunk in chain([head[frames.header_bytes :]], chunks):
            chunk = rest + chunk
            end = len(chunk) // size * size
            rest = chunk[end:]
            yield from (chunk[at : min(at + most, end)] for at in range(0, end, most))
        yield rest

    tape = _Tape(whole_frames())
    return frame_source(name, replace(frames, header_bytes=0), tape, None), tape, head[:wanted]


def _open_text(name: str, chunks: Iterator[bytes]) -> tuple[Source, _Tape, bytes]:
    start = _at_least(name, chunks, text.ENCODING_BYTES)
    encoding = encoding_of(name, start[: text.ENCODING_BYTES])
    lines = _whole_lines(chain([start.removeprefix(codecs.BOM_UTF8)], chunks), encoding)
    head = _at_least(name, lines, MAX_HEADER_BYTES, HEAD_ROWS)
    columns, body = text.describe(name, head, len(head))
    tape = _Tape(chain([head[body.header_bytes :]], lines))

    def blocks(wanted: Sequence[Column]) -> Iterator[Block]:
        for chunk in tape():
            ended = chunk.endswith((b"\n", b"\r"))
            yield body.parse(chunk if ended else body.without_footer(chunk), wanted)

    first_lines = b"".join(head[:MAX_HEADER_BYTES].splitlines()[:HEAD_ROWS])
    return Source(name, "text", columns, blocks, estimated=True), tape, first_lines


def _whole_lines(chunks: Iterable[bytes], encoding: str) -> Iterator[bytes]:
    """UTF-8, cut at the ends of lines. A line that never ends is noise, and is cut short."""
    decoder, rest = codecs.getincrementaldecoder(encoding)(errors="replace"), b""
    for chunk in chunks:
        chunk = rest + (chunk if encoding == "utf_8" else decoder.decode(chunk).encode())
        end = text.line_end(chunk, len(chunk))
        rest = chunk[end : end + _LONGEST_LINE_BYTES]
        if end:
            yield chunk[:end]
    if rest:
        yield rest
