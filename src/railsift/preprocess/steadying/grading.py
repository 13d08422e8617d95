"""Notice that a speed channel is a poor one: slow, held between updates, or noisy."""

import numpy as np

from railsift.core.arrays import Floats

_PROBES, _MOST_UPDATES = 20, 5
"""A second is looked at in this many places. Receivers update their speed up to 5 times in it."""
_HELD_STEP_MPS = 0.46
"""A step beyond one mile an hour is not rounding."""
_ZIGZAG_MPS, _JOLT_MPS2 = 0.05, 0.3
"""A speed is noisy if it goes up and down by `_ZIGZAG_MPS` in successive seconds, or its slope by
`_JOLT_MPS2`. No train does that, and rounding to whole km/h stays under it."""
_POOR, _OUT_OF = 4, 10
"""A channel is poor once `_POOR` seconds of any `_OUT_OF` in a row show it."""


class SpeedGrader:
    """Looks at each whole second once, which costs a good speed next to nothing."""

    def __init__(self, rows_a_second: int) -> None:
        self._size, self._stride = rows_a_second, max(rows_a_second // _PROBES, 1)
        self._open: tuple[Floats, Floats] = (np.empty(0), np.empty(0))
        self._means: Floats = np.full(3, np.nan)
        self._latest_mps = np.nan
        self._poor: Floats = np.zeros(_OUT_OF - 1)

    def find_poor_row(self, raw_mps: Floats, mended_mps: Floats) -> int | None:
        """The number of these samples after which the speed has shown itself to be poor."""
        head = -len(self._open[0]) % self._size
        stop = head + max(len(raw_mps) - head, 0) // self._size * self._size
        first = [
            np.append(held, own[:head])
            for held, own in zip(self._open, (raw_mps, mended_mps), strict=True)
        ]
        if len(raw_mps) < head:
            self._open = first[0], first[1]
            return None
        self._open = raw_mps[stop:], mended_mps[stop:]
        marks = [self._judge(*first), self._judge(raw_mps[head:stop], mended_mps[head:stop])]
        poor = np.concatenate([self._poor, *marks])
        self._poor, totals = poor[1 - _OUT_OF :], np.append(0, np.cumsum(poor))
        found = np.flatnonzero(totals[_OUT_OF:] - totals[:-_OUT_OF] >= _POOR)
        return head + (int(found[0]) + (not head)) * self._size if len(found) else None

    def _judge(self, raw_mps: Floats, mended_mps: Floats) -> Floats:
        """For each of these whole seconds, 1 if it shows a poor speed."""
        if not len(raw_mps):
            return np.empty(0)
        raw, mended = raw_mps.reshape(-1, self._size), mended_mps.reshape(-1, self._size)
        probes = raw[:, :: self._stride]
        steps = np.abs(np.diff(probes.ravel(), prepend=self._latest_mps)).reshape(probes.shape)
        poor = ((steps > 0).sum(axis=1) <= _MOST_UPDATES) & (steps > _HELD_STEP_MPS).any(axis=1)
        for second in np.flatnonzero(np.isnan(probes).any(axis=1)):
            poor[second] = 0 < np.isfinite(raw[second]).sum() <= _MOST_UPDATES
        means = np.append(self._means, mended[:, :: max(self._stride // 5, 1)].mean(axis=1))
        for order, least in ((1, _ZIGZAG_MPS), (2, _JOLT_MPS2)):
            changes = np.diff(means[2 - order :], order)
            signs = np.sign(changes) * (np.abs(changes) > least)
            poor |= signs[1:] * signs[:-1] < 0
        self._means, self._latest_mps = means[-3:], probes[-1, -1]
        return np.asarray(poor & (np.abs(means[3:]) > 1), float)
