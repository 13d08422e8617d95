"""Which track was not assessed, and why."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeVar

import numpy as np

from railsift.core.arrays import Floats, Ints
from railsift.core.distance_signal import Flag
from railsift.diagnosis.stage import AlignedTile
from railsift.dsp.peaks import true_spans
from railsift.preprocess.arrangement import Arrangement
from railsift.preprocess.tiles import Tile

Place = TypeVar("Place", int, float)

_MOTION = (Flag.LOW_SPEED, Flag.HALT, Flag.ROLL_BACK)


@dataclass(frozen=True)
class CoverageScan:
    stop: int
    """The grid sample at which the core ends."""
    samples_by_wheels: Ints
    """The samples of rail that were assessed by none, one, two ... wheels."""
    gaps: list[tuple[int, int, int, Flag]]
    """The channel, start, stop and cause of each span not assessed, on the leading axle's grid."""

    @property
    def rail_samples(self) -> int:
        """The samples that some wheel assessed, summed over the rails."""
        return int(self.samples_by_wheels[1:].sum())


def scan_coverage(aligned: AlignedTile) -> CoverageScan:
    tile, assessed = aligned.tile, aligned.assessed[:, aligned.tile.core]
    samples = np.zeros(len(assessed) + 1, int)
    for wheels in aligned.rails:
        able = assessed[wheels].sum(axis=0, dtype=np.uint8)
        samples[: len(wheels) + 1] += [np.count_nonzero(able == n) for n in range(len(wheels) + 1)]
    return CoverageScan(tile.stop, samples, _find_gaps(aligned.score_by_instant, tile))


def _find_gaps(score: Floats, tile: Tile) -> list[tuple[int, int, int, Flag]]:
    """A gap is wider than its masked samples, so each part takes the cause of the nearest one."""
    gaps, origin = [], tile.signal.start
    for channel, flags in enumerate(tile.signal.flags):
        spans = true_spans(np.isnan(score[channel, tile.core])) + tile.core.start
        if len(spans) == 0:
            continue
        masked = np.flatnonzero(flags >= Flag.MISSING.value)
        for start, stop in spans:
            after = np.minimum(np.searchsorted(masked, np.arange(start, stop)), len(masked) - 1)
            near = np.stack([masked[np.maximum(after - 1, 0)], masked[after]])
            nearest = np.abs(near - np.arange(start, stop)).argmin(axis=0)
            causes = flags[np.choose(nearest, near)]
            edges = [0, *(np.flatnonzero(np.diff(causes)) + 1), len(causes)]
            gaps += [
                (channel, int(origin + start + a), int(origin + start + b), Flag(causes[a]))
                for a, b in pairwise(edges)
            ]
    return gaps


@dataclass
class Gap:
    """Grid samples along the track."""

    start: int
    stop: int
    cause: Flag

    def ends_m(self, step_m: float, direction: int) -> list[float]:
        """Its lower and its higher position."""
        return sorted(round(direction * end * step_m, 3) for end in (self.start, self.stop))


class GapTracker:
    """Joins each channel's gaps across tiles, and moves them to where its wheel was."""

    def __init__(self, arrangement: Arrangement, first: int) -> None:
        self._behind, self._first, self._stop = arrangement.behind, first, first
        self.open: dict[int, Gap] = {}
        """By channel, the gap that the next tile may lengthen."""

    def feed(self, scan: CoverageScan) -> list[tuple[int, Gap]]:
        """The gaps that have ended, each after its channel."""
        return self._join(scan.gaps, scan.stop)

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


def join_gaps(
    scans: Iterable[CoverageScan], arrangement: Arrangement, first: int
) -> list[list[Gap]]:
    """Each channel's gaps in order, for a run that starts at the grid sample `first`."""
    tracker = GapTracker(arrangement, first)
    ended = [gap for scan in scans for gap in tracker.feed(scan)]
    gaps: list[list[Gap]] = [[] for _ in arrangement.channels]
    for channel, gap in ended + tracker.finish():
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
