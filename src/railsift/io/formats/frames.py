"""Raw binary frames of one sample each, as the setup file describes them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from railsift.core.errors import RailsiftError
from railsift.io.channels.choices import Frames
from railsift.io.source import BLOCK_ROWS, Block, Column, Source

_MOST_UNSYNCED_BYTES = 2**20


def open_frames(path: Path, frames: Frames) -> Source:
    size = frame_type(frames).itemsize

    def chunks() -> Iterator[bytes]:
        with path.open("rb") as file:
            yield from iter(partial(file.read, BLOCK_ROWS * size), b"")

    samples = max(path.stat().st_size - frames.header_bytes, 0) // size
    return frame_source(str(path), frames, chunks, samples)


def frame_type(frames: Frames) -> np.dtype[Any]:
    """The fields are named by their place, after the sync word."""
    fields = [(str(place), kind) for place, kind in enumerate(frames.fields.values())]
    packed = np.dtype([("sync", "u1", (len(frames.sync) // 2,)), *fields])
    return packed.newbyteorder(">" if frames.big_endian else "<")


def frame_source(
    name: str, frames: Frames, chunks: Callable[[], Iterable[bytes]], samples: int | None
) -> Source:
    """A source of the bytes that each call of `chunks` gives from their start, cut anywhere."""

    def blocks(wanted: Sequence[Column]) -> Iterator[Block]:
        for parts in _records(name, frames, chunks()):
            with np.errstate(invalid="ignore"):
                yield [np.concatenate([_values(p, column.key) for p in parts]) for column in wanted]

    labels = enumerate(frames.fields)
    columns = tuple(Column(label, str(place), samples=samples) for place, label in labels)
    return Source(name, "binary frames", columns, blocks)


def _values(part: NDArray[Any] | int, field: str) -> NDArray[Any]:
    return np.full(part, np.nan) if isinstance(part, int) else part[field].astype(np.float64)


def _records(
    name: str, frames: Frames, chunks: Iterable[bytes]
) -> Iterator[list[NDArray[Any] | int]]:
    """For each chunk, its runs of sound frames, and between them how many frames were lost.

    A frame is sound if the sync word both opens and follows it.
    """
    kind, sync = frame_type(frames), bytes.fromhex(frames.sync)
    size, word = kind.itemsize, np.frombuffer(sync, np.uint8)
    held, at, skipped, found = b"", frames.header_bytes, 0, False
    for chunk in chunks:
        held += chunk
        parts: list[NDArray[Any] | int] = []
        while (count := (len(held) - at - len(sync)) // size) > 0:
            # After a slip, look at a little first: another may follow at once.
            count = min(count, 64) if skipped else count
            words = np.ndarray((count + 1, len(sync)), np.uint8, held, at, (size, 1))
            synced = (words == word).all(axis=1)
            sound = count if synced.all() else int(synced.argmin()) - 1
            if sound > 0:
                parts += [-(-skipped // size), np.frombuffer(held, kind, sound, at)]
                at, skipped, found = at + sound * size, 0, True
            else:
                following = held.find(sync, at + 1)
                following = len(held) - len(sync) + 1 if following < 0 else following
                at, skipped = following, skipped + following - at
        if parts:
            yield parts
        if not found and skipped > _MOST_UNSYNCED_BYTES:
            break
        held, at = held[at:], max(at - len(held), 0)
    if skipped and not found:
        raise RailsiftError(
            f"{name} does not have the sync word {frames.sync.upper()} every {size} bytes; "
            "check [frames] in the setup file."
        )
