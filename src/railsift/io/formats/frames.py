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

_MAX_UNSYNCED_BYTES = 2**20
"""If no frame is found in so many bytes, the setup does not describe this input."""


def open_frames(path: Path, frames: Frames) -> Source:
    size = frame_type(frames).itemsize

    def chunks() -> Iterator[bytes]:
        with path.open("rb") as file:
            yield from iter(partial(file.read, BLOCK_ROWS * size), b"")

    samples = max(path.stat().st_size - frames.header_bytes, 0) // size
    return frame_source(str(path), frames, chunks, samples)


def frame_type(frames: Frames) -> np.dtype[Any]:
    """NumPy's type for one frame: the sync word, then the fields, named by their index."""
    fields = [(str(place), kind) for place, kind in enumerate(frames.fields.values())]
    packed = np.dtype([("sync", "u1", (len(frames.sync) // 2,)), *fields])
    return packed.newbyteorder(">" if frames.big_endian else "<")


def frame_source(
    name: str, frames: Frames, chunks: Callable[[], Iterable[bytes]], samples: int | None
) -> Source:
    """A source of the bytes that each call of `chunks` gives from their start, cut anywhere."""

    def blocks(wanted: Sequence[Column]) -> Iterator[Block]:
        for parts in _split_frames(name, frames, chunks()):
            with np.errstate(invalid="ignore"):
                yield [
                    np.concatenate([_field_values(p, column.key) for p in parts])
                    for column in wanted
                ]

    labels = enumerate(frames.fields)
    columns = tuple(Column(label, str(place), samples=samples) for place, label in labels)
    return Source(name, "binary frames", columns, blocks)


def _field_values(part: NDArray[Any] | int, field: str) -> NDArray[Any]:
    return np.full(part, np.nan) if isinstance(part, int) else part[field].astype(np.float64)


def _split_frames(
    name: str, frames: Frames, chunks: Iterable[bytes]
) -> Iterator[list[NDArray[Any] | int]]:
    """For each chunk, its runs of sound frames, and between them how many frames were lost.

    A frame is sound if the sync word both opens and follows it.
    """
    frame_dtype, sync = frame_type(frames), bytes.fromhex(frames.sync)
    size, sync_word = frame_dtype.itemsize, np.frombuffer(sync, np.uint8)
    buffer, offset, skipped, has_synced = b"", frames.header_bytes, 0, False
    for chunk in chunks:
        buffer += chunk
        parts: list[NDArray[Any] | int] = []
        while (count := (len(buffer) - offset - len(sync)) // size) > 0:
            # After lost bytes, check only a few frames, since another loss may follow at once.
            count = min(count, 64) if skipped else count
            words = np.ndarray((count + 1, len(sync)), np.uint8, buffer, offset, (size, 1))
            synced = (words == sync_word).all(axis=1)
            sound = count if synced.all() else int(synced.argmin()) - 1
            if sound > 0:
                parts += [-(-skipped // size), np.frombuffer(buffer, frame_dtype, sound, offset)]
                offset, skipped, has_synced = offset + sound * size, 0, True
            else:
                following = buffer.find(sync, offset + 1)
                following = len(buffer) - len(sync) + 1 if following < 0 else following
                offset, skipped = following, skipped + following - offset
        if parts:
            yield parts
        if not has_synced and skipped > _MAX_UNSYNCED_BYTES:
            break
        buffer, offset = buffer[offset:], max(offset - len(buffer), 0)
    if skipped and not has_synced:
        raise RailsiftError(
            f"{name} does not have the sync word {frames.sync.upper()} every {size} bytes; "
            "check [frames] in the setup file."
        )
