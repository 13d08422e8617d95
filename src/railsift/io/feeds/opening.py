"""The head of a feed, read as that of a file is, and kept so that its samples are not lost."""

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
from railsift.io.text.decoding import encoding_of, to_utf8
from railsift.io.text.layout import HEAD_ROWS

_MAX_KEPT_BYTES = 2**26
_LONGEST_LINE_BYTES = 2**16


class _Rewindable:
    """Chunks that can be read again from the start while `keeps` is true.

    The head of a run is read once to check it and again to scan it. The check waits for the train
    to move, so of a long standstill only the end is kept.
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
                while self._size > _MAX_KEPT_BYTES:
                    self._size -= len(self._kept.popleft())
            yield chunk


def open_frame_feed(
    name: str, chunks: Iterator[bytes], frames: Frames
) -> tuple[Source, _Rewindable, bytes]:
    """Wait for the first frames. Returns the source, its chunks, and bytes that identify it."""
    size = frame_type(frames).itemsize
    head_bytes, block_bytes = frames.header_bytes + HEAD_ROWS * size, BLOCK_ROWS * size
    head = _read_at_least(name, chunks, head_bytes)

    def whole_frames() -> Iterator[bytes]:
        """Cut at the ends of frames, so that dropping an old chunk never splits a frame."""
        rest = b""
        for chunk in chain([head[frames.header_bytes :]], chunks):
            chunk = rest + chunk
            end = len(chunk) // size * size
            rest = chunk[end:]
            yield from (chunk[at : min(at + block_bytes, end)] for at in range(0, end, block_bytes))
        yield rest

    rewindable = _Rewindable(whole_frames())
    return (
        frame_source(name, replace(frames, header_bytes=0), rewindable, None),
        rewindable,
        head[:head_bytes],
    )


def open_text_feed(
    name: str, chunks: Iterator[bytes], encoding: str | None
) -> tuple[Source, _Rewindable, bytes]:
    """Wait for the first lines. Returns the source, its chunks, and bytes that identify it."""
    start = _read_at_least(name, chunks, text.ENCODING_BYTES)
    encoding = encoding or encoding_of(name, start[: text.ENCODING_BYTES])
    lines = _whole_lines(to_utf8(chain([start], chunks), encoding))
    head = _read_at_least(name, lines, MAX_HEADER_BYTES, HEAD_ROWS)
    columns, body = text.describe(name, head, len(head))
    rewindable = _Rewindable(chain([head[body.header_bytes :]], lines))

    def blocks(wanted: Sequence[Column]) -> Iterator[Block]:
        for chunk in rewindable():
            ended = chunk.endswith((b"\n", b"\r"))
            yield body.parse(chunk if ended else body.without_footer(chunk), wanted)

    first_lines = b"".join(head[:MAX_HEADER_BYTES].splitlines()[:HEAD_ROWS])
    return Source(name, "text", columns, blocks, estimated=True), rewindable, first_lines


def _read_at_least(
    name: str, chunks: Iterator[bytes], size: int, lines: int | None = None
) -> bytes:
    """The first chunks, up to so many bytes or lines, or to the end."""
    head = b""
    for chunk in chunks:
        head += chunk
        if len(head) >= size or (lines and len(head.splitlines()) >= lines):
            break
    if not head:
        raise RailsiftError(f"No samples came from {name}; check what feeds it.")
    return head


def _whole_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """The text, cut at the ends of lines. A line that never ends is noise, and is cut short."""
    rest = b""
    for chunk in chunks:
        chunk = rest + chunk
        end = text.line_end(chunk, len(chunk))
        rest = chunk[end : end + _LONGEST_LINE_BYTES]
        if end:
            yield chunk[:end]
    if rest:
        yield rest
