"""Interpolate a channel that has its own time base onto the signal's."""

from collections.abc import Iterator

import numpy as np

from railsift.core.arrays import Floats

HOLE_PERIODS = 5.0
"""A channel is missing, and not interpolated, across a gap of more than this many periods."""
END_PERIODS = 3.0
"""Channels start and stop at slightly different times, so each is extended by this many periods."""


class Interpolator:
    """Interpolates a stream of (times, values) at times that come in rising blocks.

    `ends` says how the channel carries on for a few periods past its first and last sample:
    at its "level", at its "slope", or not at all.
    """

    def __init__(self, blocks: Iterator[tuple[Floats, Floats]], ends: str | None) -> None:
        self._blocks = _mark_holes_and_extend(_drop_steps_back(blocks), ends)
        self._times: Floats = np.empty(0)
        self._values: Floats = np.empty(0)

    def at(self, times: Floats) -> Floats:
        known = times[np.isfinite(times)]
        if len(known):
            # The median keeps one wild time stamp at the end from using up the whole stream.
            self._buffer_span(known.min(), min(known[-1], float(np.median(known[-3:])) + 1.0))
        if not len(self._times):
            return np.full(len(times), np.nan)
        return np.interp(times, self._times, self._values, left=np.nan, right=np.nan)

    def _buffer_span(self, first: float, last: float) -> None:
        """Drop the samples before `first`, and read on until `last` is covered, or to the end."""
        while True:
            keep = max(int(np.searchsorted(self._times, first)) - 1, 0)
            self._times, self._values = self._times[keep:], self._values[keep:]
            if len(self._times) and self._times[-1] >= last:
                return
            block = next(self._blocks, None)
            if block is None:
                return
            self._times = np.concatenate([self._times, block[0]])
            self._values = np.concatenate([self._values, block[1]])


class Scatterer:
    """Puts each sample of a slow stream of (times, rows of values) on the first time after it."""

    def __init__(self, blocks: Iterator[tuple[Floats, Floats]], rows: int) -> None:
        self._blocks = _drop_steps_back(blocks)
        self._times: Floats = np.empty(0)
        self._values: Floats = np.empty((rows, 0))
        self._has_begun = False

    def at(self, times: Floats) -> Floats:
        scattered = np.full((len(self._values), len(times)), np.nan)
        if not len(known := np.flatnonzero(np.isfinite(times))):
            return scattered
        # As in `Interpolator`, the median keeps a wild time stamp from using up the stream.
        last = min(times[known[-1]], float(np.median(times[known[-3:]])) + 1.0)
        rising = np.maximum.accumulate(np.where(times[known] <= last, times[known], -np.inf))
        while not (self._times[-1:] >= last).any() and (block := next(self._blocks, None)):
            self._times = np.concatenate([self._times, block[0]])
            self._values = np.concatenate([self._values, block[1]], axis=1)
        due = slice(
            np.searchsorted(self._times, -np.inf if self._has_begun else times[known[0]]),
            np.searchsorted(self._times, rising[-1], "right"),
        )
        scattered[:, known[np.searchsorted(rising, self._times[due])]] = self._values[:, due]
        self._times, self._values = self._times[due.stop :], self._values[:, due.stop :]
        self._has_begun = True
        return scattered


def _drop_steps_back(blocks: Iterator[tuple[Floats, Floats]]) -> Iterator[tuple[Floats, Floats]]:
    """Only the samples that are later than all before them."""
    latest = -np.inf
    for times, values in blocks:
        later = times > np.fmax.accumulate(np.concatenate([[latest], times[:-1]]))
        if later.any():
            times, values = times[later], values[..., later]
            latest = times[-1]
            yield times, values


def _mark_holes_and_extend(
    blocks: Iterator[tuple[Floats, Floats]], ends: str | None
) -> Iterator[tuple[Floats, Floats]]:
    """Add a NaN inside every hole, and a sample beyond each end."""
    period = np.nan
    tail: tuple[Floats, Floats] = (np.empty(0), np.empty(0))
    for times, values in blocks:
        joined = np.concatenate([tail[0], times]), np.concatenate([tail[1], values])
        if np.isnan(period) and len(times) > 1:
            period = float(np.median(np.diff(times)))
            if ends and not len(tail[0]):
                yield _extrapolate(times[1::-1], values[1::-1], -END_PERIODS * period, ends)
        steps = np.diff(times, prepend=tail[0][-1] if len(tail[0]) else times[0])
        holes = np.flatnonzero(steps > HOLE_PERIODS * period)
        tail = joined[0][-2:], joined[1][-2:]
        middles = times[holes] - steps[holes] / 2
        yield np.insert(times, holes, middles), np.insert(values, holes, np.nan)
    if ends and np.isfinite(period):
        yield _extrapolate(*tail, END_PERIODS * period, ends)


def _extrapolate(times: Floats, values: Floats, reach: float, ends: str) -> tuple[Floats, Floats]:
    """Extrapolate from two samples to one that lies `reach` past the second."""
    slope = (values[1] - values[0]) / (times[1] - times[0]) if ends == "slope" else 0.0
    return times[1:] + reach, values[1:] + slope * reach
