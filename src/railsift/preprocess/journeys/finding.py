"""Read a run once, and tell where its train reverses."""

from dataclasses import replace
from itertools import compress, pairwise

import numpy as np

from railsift.core.arrays import Floats, Ints
from railsift.core.distance_signal import Flag
from railsift.core.recording import Channel, Recording, include_fixes
from railsift.dsp.peaks import true_spans
from railsift.preprocess.journeys import STOPPED_MPS, Journey
from railsift.preprocess.journeys.turns import (
    SAME_STOP_M,
    STEP_M,
    find_axle_order,
    find_returns,
    find_turns,
)
from railsift.preprocess.position.axes import NOMINAL_RATE_HZ
from railsift.preprocess.position.motion_log import MotionLog
from railsift.preprocess.position.odometry import MAX_ROLL_BACK_M, LocatedPacket, locate
from railsift.preprocess.steadying.fixes import find_new_fixes


class _Sketch:
    """What is kept of the run: a few wheels over distance, and its axes once a second."""

    def __init__(self, wheels: list[int], rows_a_second: int) -> None:
        self._wheels, self._stride = wheels, rows_a_second
        self.rows, self.first_cell = 0, 0
        self.cells: list[Floats] = [np.empty((len(wheels), 0), np.float32)]
        self.seconds: list[Floats] = []
        """Rows of position, time, speed and distance."""
        self.fixes: list[Floats] = [np.empty((3, 0))]
        """Rows of position, latitude and longitude, about every 10 m."""
        self.furthest_m = -np.inf
        self._cell: int | None = None
        self._sums = np.zeros((2, len(wheels)))
        """The sum of each wheel's samples up to now, and up to the last cell's edge."""
        self._edge_row = 0.0

    def add(self, located: LocatedPacket) -> None:
        packet, probes = located.packet, slice(-self.rows % self._stride, None, self._stride)
        axes = (located.position_m, packet.time_s, packet.speed_mps, packet.distance_m)
        nothing = np.full(len(packet), np.nan)
        self.seconds.append(np.array([(nothing if a is None else a)[probes] for a in axes]))
        if packet.coordinates is not None:
            new = find_new_fixes(packet.coordinates, np.full(2, np.nan))
            new = new[np.isfinite(located.position_m[new])]
            new = new[np.unique(located.position_m[new] // 10, return_index=True)[1]]
            self.fixes.append(np.vstack([located.position_m[new], packet.coordinates[:, new]]))
        places_m = np.fmax.accumulate(np.append(self.furthest_m, located.position_m))
        values = packet.values[self._wheels]
        sums = np.cumsum(np.column_stack([self._sums[0], np.nan_to_num(values)]), axis=1)
        self.furthest_m, self._sums[0] = places_m[-1], sums[:, -1]
        if np.isfinite(self.furthest_m):
            if self._cell is None:
                self._cell = self.first_cell = int(places_m[np.isfinite(places_m)][0] // STEP_M)
            edges_m = STEP_M * np.arange(self._cell + 1, self.furthest_m // STEP_M + 1)
            self._add_cells(np.searchsorted(places_m, edges_m), sums, located)
        self.rows += len(packet)

    def _add_cells(self, rows: Ints, sums: Floats, located: LocatedPacket) -> None:
        """Each cell is the mean of the samples in it."""
        if not len(rows) or self._cell is None:
            return
        counts = np.diff(self.rows + rows, prepend=self._edge_row)
        means = np.diff(sums[:, rows], prepend=self._sums[1][:, None]) / np.maximum(counts, 1)
        means[:, (counts == 0) | (located.flags[rows - 1] == Flag.NO_POSITION)] = np.nan
        self.cells.append(means.astype(np.float32))
        self._sums[1], self._edge_row = sums[:, rows[-1]], self.rows + rows[-1]
        self._cell += len(rows)


def find_journeys(recording: Recording) -> tuple[Journey, ...]:
    """Split a recording wherever its train reverses.

    A reversal shows in a signed speed, a distance channel or satellite fixes, in the order of two
    axles, or in the rail itself: the train runs back over it, or passes it a second time.
    """
    wheels, stated_order = _choose_wheels(recording.channels)
    size, log = max(round(recording.rate_hz or NOMINAL_RATE_HZ), 1), MotionLog()
    sketch = _Sketch(wheels, size)
    for located in locate(include_fixes(recording), log=log):
        sketch.add(located)
    if not np.isfinite(sketch.furthest_m):
        return ()
    signal, seconds = np.hstack(sketch.cells), np.hstack(sketch.seconds)
    cells = np.fmax.accumulate(np.append(0, seconds[0] / STEP_M - sketch.first_cell))[1:]
    stops = _list_stops(seconds[0], cells, signal.shape[1])

    def settle(place_m: float) -> int:
        """The stop at which the position's own sources show a turn, or else a stop made there."""
        cell = round(place_m / STEP_M - sketch.first_cell)
        near = [stop for stop in stops if abs(stop - cell) * STEP_M < SAME_STOP_M]
        if not near:
            stops[cell] = range(second := int(np.searchsorted(cells, cell - 1)), second + 1)
        return near[0] if near else cell

    known = [settle(place_m) for place_m in _drop_roll_backs(log.turns_m)]
    stops_m = [(sketch.first_cell + stop) * STEP_M for stop in stops]
    known += compress(stops, find_returns(np.hstack(sketch.fixes), stops_m))
    legs = list(pairwise([0, *sorted(stops), signal.shape[1]]))
    orders = [
        (start, order)
        for start, stop in (legs if stated_order is not None else ())
        if (order := find_axle_order(signal[:2, start:stop]))
    ]
    known += [start for (_, before), (start, after) in pairwise(orders) if before != after]
    turns = find_turns(signal, list(stops), [len(span) for span in stops.values()], known)

    edges = [0, *(stops[turn][len(stops[turn]) // 2] for turn in turns), seconds.shape[1]]
    forwards = stated_order or next((order for _, order in orders), 0)
    journeys: list[Journey] = []
    for (first, last), (start, stop) in zip(
        pairwise(edges), pairwise([0, *turns, signal.shape[1]]), strict=True
    ):
        order = next((order for cell, order in orders if start <= cell < stop), 0)
        backwards = order != forwards if order else bool(journeys and not journeys[-1].backwards)
        rows = range(first * size, min(last * size, sketch.rows))
        journey = Journey(len(journeys) + 1, None, None, (stop - start) * STEP_M, backwards, rows)
        journeys.append(_with_axes(journey, seconds[:, first : last + 1], seconds[1]))
    return tuple(journeys)


def _choose_wheels(channels: tuple[Channel, ...]) -> tuple[list[int], int | None]:
    """Up to three wheels, and the order of the first two: 0 if it is not stated, and None if they
    are not on one rail. The last is on the other rail."""
    first, *others = range(len(channels))
    rail, behind_m = channels[first].rail, channels[first].behind_m
    same = [n for n in others if channels[n].rail == rail][:1]
    opposite = [n for n in others if channels[n].rail != rail][:1]
    if not same:
        return [first, *opposite], None
    other_m = channels[same[0]].behind_m
    order = 0 if behind_m is None or other_m is None else int(np.sign(other_m - behind_m))
    return [first, *same, *opposite], order


def _list_stops(places_m: Floats, cells: Floats, length: int) -> dict[int, range]:
    """By cell, the seconds of each stop, but for those at the run's two ends."""
    stops: dict[int, range] = {}
    margin = SAME_STOP_M / STEP_M
    for first, last in true_spans(np.abs(np.diff(places_m)) < STOPPED_MPS).tolist():
        cell, before = round(cells[(first + last) // 2]), next(reversed(stops), 0)
        if before and cell - before < margin:
            stops[before] = max(stops[before], range(first, last + 1), key=len)
        elif margin < cell < length - margin:
            stops[cell] = range(first, last + 1)
    return stops


def _drop_roll_backs(turns_m: list[float]) -> list[float]:
    """A train that sets back a little and then goes on has turned twice, on one journey."""
    kept: list[float] = []
    for turn_m in turns_m:
        is_undone = bool(kept) and turn_m - kept[-1] < MAX_ROLL_BACK_M
        kept = kept[:-1] if is_undone else [*kept, turn_m]
    return kept


def _with_axes(journey: Journey, seconds: Floats, all_times_s: Floats) -> Journey:
    """The journey with its times, and with the way in which its speed and distance count."""
    _, time_s, speed_mps, distance_m = (row[np.isfinite(row)] for row in seconds)
    if len(time_s):
        start_s = float(time_s[0] - all_times_s[np.isfinite(all_times_s)][0])
        journey = replace(journey, start_s=start_s, duration_s=float(time_s[-1] - time_s[0]))
    sign, direction = (
        -1 if np.sign(values).sum() < 0 else 1
        for values in (speed_mps * (abs(speed_mps) > 1), np.diff(distance_m))
    )
    return replace(journey, speed_sign=sign, direction=direction)
