"""The head of a feed, read as that of a file is, and kept so that its samples are not lost."""

import codecs
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

from railsift.core.errors import RailsiftError
from railsift.io.channels.choices import Frames
from railsift.io.formats import text
from railsift.io.formats.frames import frame_source, frame_type
from railsift.io.limits import MAX_HEADER_BYTES
from railsift.io.source import BLOCK_ROWS, Block, Column, Source
from railsift.io.text.decoding import encoding_of
from railsift.io.text.layout import HEAD_ROWS

_MOST_KEPT_BYTES = 2**26
_LONGEST_LINE_BYTES = 2**16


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


def open_frame_feed(
    name: str, chunks: Iterator[bytes], frames: Frames
) -> tuple[Source, _Tape, bytes]:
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


def open_text_feed(name: str, chunks: Iterator[bytes]) -> tuple[Source, _Tape, bytes]:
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
