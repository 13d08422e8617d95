"""Redraw a sparse, rounded or stair-stepped axis as straight lines between its knots."""

import numpy as np

from railsift.core.arrays import Floats
from railsift.core.kernels import kernel

BRIDGED_S = 2.5
"""The longest hole that is interpolated. It spans one lost update of a 1 Hz satellite receiver."""
_SPARSE_REACH = 4
"""A value between empty cells is of a slow channel, whose next may be this many times as far."""


class Bridge:
    """Interpolates one axis of a stream, by sample count, whatever the packet size.

    A knot is a finite sample that has just changed and lies `spacing` or more from the last knot;
    with `spacing` 0, every finite sample is one. A step over `jump` on an axis that was changing
    with every sample is kept sharp. Knots over `longest` samples apart are not joined.
    As many missing samples at either end are filled: level with `spacing` 0, and sloping otherwise.
    """

    def __init__(self, *, spacing: float, jump: float, longest: int) -> None:
        self._rules, self._longest = (spacing, jump, longest), longest
        self._rises = spacing > 0
        self._open: Floats = np.empty(0)  # from the last knot on, as recorded
        self._previous = np.nan  # the last settled sample, as recorded
        self._knot_is_open = False
        self._latest: float | None = None

    def feed(self, samples: Floats, *, last: bool) -> Floats:
        """Take more samples, and return those that are settled."""
        recorded = np.concatenate([self._open, samples])
        drawn = recorded.copy()
        knot = _draw(recorded, drawn, self._previous, self._knot_is_open, *self._rules)
        if self._latest is None and len(drawn) and np.isnan(drawn[0]):
            first = int(np.isnan(drawn).argmin())
            if (not first or knot <= first) and len(drawn) <= 2 * self._longest and not last:
                self._open = recorded
                return drawn[:0]
            if 0 < first < len(drawn) - 1:
                self._extend(drawn[first::-1], drawn[first + 1])
        if last and knot < len(drawn):
            self._extend(drawn[knot:], drawn[knot - 1] if knot else self._latest)
        settled = len(recorded) if last else knot
        self._open = recorded[settled:]
        if settled:
            self._previous, self._latest = recorded[settled - 1], drawn[settled - 1]
        self._knot_is_open = settled < len(recorded)
        return drawn[:settled]

    def _extend(self, end: Floats, neighbour: float | None) -> None:
        """Fill the missing or held samples between a knot, `end[0]`, and the stream's end."""
        if (
            neighbour is None
            or len(end) > self._longest * (1 if self._rises else 2)
            or (np.abs(end - end[0]) > 0).any()
        ):
            return
        slope = end[0] - neighbour if self._rises else 0.0
        if abs(slope) <= self._rules[1]:
            end[1:] = end[0] + slope * np.arange(1, len(end))


@kernel
def _draw(
    recorded: Floats,
    drawn: Floats,
    previous: float,
    starts_at_knot: bool,
    spacing: float,
    jump: float,
    longest: int,
) -> int:
    """Join the knots in `drawn`; return the index of the last knot, which is still open."""
    knot, reach = -1, longest
    for i in range(len(recorded)):
        value = recorded[i]
        if knot >= 0 and i - knot > reach:
            knot = -1
        if np.isnan(value):
            continue
        if knot < 0:
            knot = i if spacing == 0 or value != previous or (starts_at_knot and i == 0) else -1
        elif spacing == 0 or value != previous:
            sharp = abs(value - previous) > jump and (
                i - knot == 1 or abs(recorded[i - 1] - recorded[i - 2]) > 0
            )
            if sharp or abs(value - recorded[knot]) >= spacing:
                end = i - 1 if sharp else i
                if end - knot > 1:
                    slope = (recorded[end] - recorded[knot]) / (end - knot)
                    for j in range(1, end - knot):
                        drawn[knot + j] = recorded[knot] + slope * j
                knot = i
        if knot == i:
            alone = np.isnan(recorded[i - 1] if i else previous) and (
                i + 1 == len(recorded) or np.isnan(recorded[i + 1])
            )
            reach = _SPARSE_REACH * longest if alone else longest
        previous = value
    return knot if knot >= 0 else len(recorded)
