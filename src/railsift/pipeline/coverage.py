"""Which track was not assessed, and why."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeVar

from railsift.core.distance_signal import Flag
from railsift.pipeline.scan import TileScan
from railsift.preprocess.arrangement import Arrangement

Place = TypeVar("Place", int, float)

_MOTION = (Flag.LOW_SPEED, Flag.HALT, Flag.ROLL_BACK)


@dataclass
class Gap:
    """Grid samples along the track."""

    start: int
    stop: int
    cause: Flag

    def ends_m(self, step_m: float, direction: int) -> list[float]:
        """Its lower and its higher position."""
        return sorted(round(direction * end * step_m, 3) for end in (self.start, self.stop))


class Coverage:
    """Joins each channel's gaps across tiles, and moves them to where its wheel was."""

    def __init__(self, arrangement: Arrangement, first: int) -> None:
        self._behind, self._first, self._stop = arrangement.behind, first, first
        self.open: dict[int, Gap] = {}
        """By channel, the gap that the next tile may lengthen."""

    def feed(self, tile_scan: TileScan) -> list[tuple[int, Gap]]:
        """The gaps that have ended, each after its channel."""
        return self._join(tile_scan.gaps, tile_scan.stop)

    def finish(self) -> list[tuple[int, Gap]]:
        # A trailing wheel never reaches the last metres that the leading one ran over.
        last = self._stop
        ends = [(c, last, last + behind, Flag.EDGE) for c, behind in enumerate(self._behind)]
        return self._join(ends, last + max(self._behind) + 1)

    def _join(
        self, pieces: list[tuple[int, int, int, Flag]], reached: int
    ) -> list[tuple[int, Gap]]:
        ended, self._stop = [], reached
        for channel, start, stop, cause in pieces:
            behind, earlier = self._behind[channel], self.open.get(channel)
            gap = Gap(max(start - behind, self._first), stop - behind, cause)
            if gap.stop <= gap.start:
                continue
            if earlier is not None:
                joint = _joint_cause(earlier, gap, self._first)
                if earlier.stop == gap.start and joint is not None:
                    gap = Gap(earlier.start, gap.stop, joint)
                else:
                    ended.append((channel, earlier))
            self.open[channel] = gap
        over = [c for c, gap in self.open.items() if gap.stop < reached - self._behind[c]]
        return ended + [(channel, self.open.pop(channel)) for channel in over]


def channel_gaps(tile_scans: Sequence[TileScan], arrangement: Arrangement) -> list[list[Gap]]:
    """Each channel's gaps in order."""
    coverage = Coverage(arrangement, tile_scans[0].start)
    ended = [found for tile_scan in tile_scans for found in coverage.feed(tile_scan)]
    gaps: list[list[Gap]] = [[] for _ in arrangement.channels]
    for channel, gap in ended + coverage.finish():
        gaps[channel].append(gap)
    return gaps


def _joint_cause(earlier: Gap, later: Gap, first: int) -> Flag | None:
    """One halt is one row: with the slowing before it, and the end of the segment before that."""
    if earlier.cause == later.cause:
        return later.cause
    if earlier.cause == Flag.EDGE and (earlier.start > first or later.cause in _MOTION):
        return later.cause
    if earlier.cause in _MOTION and later.cause in _MOTION:
        return max(earlier.cause, later.cause)
    if earlier.cause in _MOTION and later.cause == Flag.EDGE:
        return earlier.cause
    return None


def unseen_spans(gaps: Sequence[Sequence[Gap]]) -> list[tuple[int, int]]:
    """The track that lies in a gap of every one of these channels."""
    return shared_spans([[(gap.start, gap.stop) for gap in own] for own in gaps])


def shared_spans(lists: Sequence[Sequence[tuple[Place, Place]]]) -> list[tuple[Place, Place]]:
    """What lies in a span of every list. The spans of one list must not overlap."""
    steps = sorted(
        step for own in lists for start, stop in own for step in ((start, 1), (stop, -1))
    )
    spans, depth = [], 0
    for (place, change), (following, _) in pairwise(steps):
        depth += change
        if depth == len(lists) and following > place:
            spans.append((place, following))
    return spans
