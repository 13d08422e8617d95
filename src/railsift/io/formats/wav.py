"""WAV, with its 64-bit forms RF64 and Wave64, through soundfile."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import soundfile

from railsift.core.errors import RailsiftError
from railsift.io.source import BLOCK_ROWS, Block, Clock, Column, Source

# libsndfile reads a cut file as far as it goes, and says so only in its log.
_CUT_SHORT = re.compile(r"^\s*(data|riff|Riff size) ?: \d+ \(should be \d+\)", re.M | re.I)


def open_source(path: Path) -> Source:
    with path.open("rb") as stream, soundfile.SoundFile(stream) as file:
        subtype, log, clock = file.subtype, file.extra_info, Clock(1 / file.samplerate)
        columns = tuple(
            Column(f"ch{n + 1}", n, (), file.frames, clock=clock, is_fraction="PCM" in subtype)
            for n in range(file.channels)
        )
    if not subtype.startswith(("PCM", "FLOAT", "DOUBLE")):
        raise RailsiftError(
            f"{path} is compressed as {subtype}, which changes the shape of an impact; "
            "export it as PCM or floating point."
        )

    def blocks(wanted: Sequence[Column]) -> Iterator[Block]:
        with path.open("rb") as stream, soundfile.SoundFile(stream) as file:
            for frames in file.blocks(BLOCK_ROWS, dtype="float32", always_2d=True):
                yield [frames[:, column.key] for column in wanted]

    notes = (
        [f"{path} is cut short; it is read as far as it goes."] if _CUT_SHORT.search(log) else []
    )
    if columns[0].is_fraction:
        notes.append(f"{path} states no scale, so a unit such as 50g is the value at full scale.")
    return Source(str(path), "WAV", columns, blocks, tuple(notes))
