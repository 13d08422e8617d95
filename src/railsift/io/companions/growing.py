"""A receiver's file that is still being written while a feed is watched."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from railsift.io.channels.choices import Choices
from railsift.io.channels.picks import Pick
from railsift.io.companions.clocks import Companion
from railsift.io.formats import open_file
from railsift.io.source import Block, Column

_PATIENCE_S = 3.0
"""A receiver that has written nothing for this long has no fix, and the feed moves on."""
_POLL_S = 0.2


def follow_companion(
    companion: Companion, choices: Choices, has_ended: Callable[[], bool]
) -> Companion:
    """The companion with blocks that wait for new rows, until the feed has ended."""
    path, choices = Path(companion.source.name), replace(choices, frames=None)

    def read_whole(wanted: Sequence[Column]) -> Block:
        blocks = list(open_file(path, choices).read(wanted))
        return [np.concatenate(column) for column in zip(*blocks, strict=True)]

    def blocks(wanted: Sequence[Column]) -> Iterator[Block]:
        clock = companion.times[wanted[0].group]
        if not isinstance(clock, Pick):
            yield from companion.source.read(wanted)
            return
        place, given, size, latest = wanted.index(clock.column), 0, -1, np.nan
        written_s = spoken_s = time.monotonic()
        while True:
            is_last, now_s = has_ended(), time.monotonic()
            if size != (size := path.stat().st_size) or is_last:
                # The last line may be only half written, unless the feed is over.
                is_whole = is_last or path.read_bytes().endswith((b"\n", b"\r", b">"))
                rows = [column[given : None if is_whole else -1] for column in read_whole(wanted)]
                if len(rows[place]):
                    given, latest = given + len(rows[place]), rows[place][-1]
                    written_s = spoken_s = now_s
                    yield rows
                    continue
            if is_last:
                return
            if now_s - spoken_s < _POLL_S or now_s - written_s < _PATIENCE_S + 1:
                time.sleep(_POLL_S)
                continue
            # A row without values tells whoever waits that its time has passed with no fix.
            empty: Block = [np.full(1, np.nan) for _ in wanted]
            empty[place][0] = latest + (now_s - written_s - _PATIENCE_S) / clock.unit.factor
            spoken_s = now_s
            yield empty

    return replace(companion, source=replace(companion.source, blocks=blocks), last_s=math.inf)
