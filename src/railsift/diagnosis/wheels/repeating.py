"""Rail defects spaced like a wheel's turns, which the detector subtracts as if they were a flat.

Impacts that come once a turn on every wheel of a rail are defects if any of these holds:

- Two wheels feel them at the same places. Each wheel's own flat would fall somewhere else.
- They stop, since a flat does not heal. A small flat does sink into the noise and come out again,
  so the synchronous average must show that the impact itself has gone.
- They begin with events, at a spacing that is not the wheel's own circumference.

Any other impacts stay a wheel finding, which says that it is in doubt.
"""

import math
from collections import deque
from dataclasses import dataclass, field
from statistics import median

import numpy as np

from railsift.core.arrays import Floats
from railsift.diagnosis.impacts.points import Point
from railsift.preprocess.periodic.periods import BLOCK_M

ONSET_M = 100.0
"""The first impacts are events, until there are enough of them to be subtracted."""
_FEWEST_ONSET_POINTS = 2
_CLEAR_BLOCKS = 8
"""A series needs this many blocks without impacts, about 200 m, both before and after it."""
_FEWEST_BLOCKS = 3
_SHARE_TOGETHER = 0.7
"""Two wheels feel a series at the same places if they do so in this share of its blocks."""
_GONE_SHARE = 0.5
"""A simulated flat that sinks into the noise keeps more than this share of its steepness."""
_LONGEST_WAIT_M = 1500.0
"""A point waits this far to be taken into a series. After that it is an event of its own."""
_REMEMBERED_BLOCKS, _FEWEST_OWN_TURNS = 80, 2
_SAME_SPACING, _SAME_SPEED = 0.015, 0.1
"""Two spacings, or two speeds, count as the same if they differ by less than these shares."""


@dataclass
class Series:
    """Impacts that come once a turn. Places are metres of travel."""

    start_m: float
    stop_m: float
    spacing_m: float
    speed_mps: float
    begins_off_wheel: bool
    """Whether it began with events, at a spacing that the wheel had not shown before."""
    wheel_is_known: bool
    """Whether the wheel had steadily shown another circumference."""
    begins_with_points: bool
    peak: float = 0.0
    last_speed_mps: float = math.nan
    blocks: int = 0
    blocks_together: int = 0
    steepness: deque[float] = field(default_factory=lambda: deque(maxlen=2 * _FEWEST_BLOCKS))
    """The synchronous average's steepest slope, in the latest blocks with impacts."""
    steepness_after: list[float] = field(default_factory=list)
    points: list[Point] = field(default_factory=list)
    """The single impacts that the series stands for."""

    def would_show(self, spacing_m: float, speed_mps: float) -> bool:
        """Whether a flat that made these impacts would still show in a block like this."""
        # A flat too small to raise events also softens as the speed changes.
        other_speed = abs(speed_mps - self.last_speed_mps) > _SAME_SPEED * self.last_speed_mps
        comparable = self.begins_with_points or not other_speed
        return comparable and bool(_is_alike(spacing_m, self.spacing_m))

    def is_in_the_rail(self, *, ended: bool) -> bool:
        if self.begins_off_wheel and (ended or self.wheel_is_known):
            return True
        if self.blocks_together >= max(_FEWEST_BLOCKS, _SHARE_TOGETHER * self.blocks):
            return True
        if min(self.blocks, len(self.steepness_after)) < _FEWEST_BLOCKS:
            return False
        return median(self.steepness_after) < _GONE_SHARE * median(self.steepness)


class SeriesFinder:
    """Follows one rail. It gives each series once that has ended, and the points outside them."""

    def __init__(self) -> None:
        self._waiting: list[Point] = []
        self._onset: list[Point] = []
        """The recent points that recur, whether or not they wait."""
        self._clear = 0
        self._open: Series | None = None
        self._turns_m: deque[float] = deque(maxlen=_REMEMBERED_BLOCKS)
        """What each of the latest blocks took for the wheel's circumference."""

    @property
    def undecided_from_m(self) -> float:
        """Where the impacts began that may yet turn out to be a series."""
        return self._open.start_m if self._open else math.inf

    def feed(
        self, start_m: float, impacts: Floats, recurring: list[Point]
    ) -> tuple[list[Series], list[Point]]:
        """`impacts` is from `measure_periodic_impacts`, for the blocks from `start_m` on."""
        self._onset += recurring
        # What needs action at once never waits.
        released = [point for point in recurring if point.grade.severity == "immediate"]
        self._waiting += [point for point in recurring if point.grade.severity != "immediate"]
        ended = []
        for block, (peak, spacing_m, steepness, together, speed_mps) in enumerate(impacts.tolist()):
            block_m = start_m + block * BLOCK_M
            if peak > 0:
                series = self._open = self._open or self._begin(block_m, spacing_m, speed_mps)
                # A block shows impacts only if its neighbours have them too.
                series.stop_m, series.peak = block_m + 2 * BLOCK_M, max(peak, series.peak)
                series.last_speed_mps = speed_mps
                series.blocks += 1
                series.blocks_together += int(together)
                series.steepness.append(steepness)
                series.steepness_after.clear()
                self._clear = 0
            elif peak == 0:
                self._clear += 1
                if self._open and steepness > 0 and self._open.would_show(spacing_m, speed_mps):
                    self._open.steepness_after.append(steepness)
                if self._open and self._clear >= _CLEAR_BLOCKS:
                    ended += self._close(ended=True)
                    self._open = None
                if not self._open:
                    self._turns_m.append(spacing_m)
            wanted_m = min(self.undecided_from_m, block_m - ONSET_M)
            released += self._release_before(max(wanted_m, block_m - _LONGEST_WAIT_M))
        oldest_m = start_m + len(impacts) * BLOCK_M - ONSET_M
        self._onset = [point for point in self._onset if point.travel_m >= oldest_m]
        return ended, released

    def flush(self, reached_m: float) -> tuple[list[Series], list[Point]]:
        """All that is known by a halt or by the end of the run."""
        found = self._close(ended=False)
        for series in found:
            series.stop_m = min(series.stop_m, reached_m)
        return found, self._release_before(math.inf)

    def _begin(self, block_m: float, spacing_m: float, speed_mps: float) -> Series:
        onset_m = [p.travel_m for p in self._onset if block_m - ONSET_M <= p.travel_m < block_m]
        earlier_m = np.array(self._turns_m)[: -math.ceil(ONSET_M / BLOCK_M)]
        self._turns_m = deque(earlier_m, _REMEMBERED_BLOCKS)
        is_own = np.count_nonzero(_is_alike(earlier_m, spacing_m)) >= _FEWEST_OWN_TURNS
        begins = self._clear >= _CLEAR_BLOCKS and len(onset_m) >= _FEWEST_ONSET_POINTS
        return Series(
            start_m=min(onset_m, default=block_m - BLOCK_M / 2),
            stop_m=block_m,
            spacing_m=spacing_m,
            speed_mps=speed_mps,
            begins_with_points=len(onset_m) >= _FEWEST_ONSET_POINTS,
            begins_off_wheel=begins and not is_own,
            wheel_is_known=_shows_another_wheel(earlier_m, spacing_m),
        )

    def _close(self, *, ended: bool) -> list[Series]:
        series = self._open
        if series is None or not series.is_in_the_rail(ended=ended):
            return []
        end_m = series.stop_m + BLOCK_M
        series.points = [p for p in self._waiting if series.start_m <= p.travel_m <= end_m]
        self._waiting = [p for p in self._waiting if not series.start_m <= p.travel_m <= end_m]
        series.stop_m = max([series.stop_m, *(point.travel_m for point in series.points)])
        self._open = None
        return [series]

    def _release_before(self, travel_m: float) -> list[Point]:
        released = [point for point in self._waiting if point.travel_m < travel_m]
        self._waiting = [point for point in self._waiting if point.travel_m >= travel_m]
        return released


def _is_alike(spacings_m: Floats | float, spacing_m: float) -> Floats:
    return np.asarray(np.abs(spacings_m / spacing_m - 1) < _SAME_SPACING)


def _shows_another_wheel(turns_m: Floats, spacing_m: float) -> bool:
    """Whether most of these blocks agree on a circumference that the spacing cannot stem from."""
    known_m = turns_m[~np.isnan(turns_m)]
    if len(known_m) < _CLEAR_BLOCKS:
        return False
    usual_m = float(np.median(known_m))
    # A wheel with only even orders shows half of its circumference.
    related = _is_alike(usual_m * np.array([0.5, 1, 2]), spacing_m).any()
    return bool(_is_alike(turns_m, usual_m).mean() > 0.5 and not related)
