"""How strongly the wheels vibrate in each second, as a witness of whether the train moves."""

from collections import deque

import numpy as np

from railsift.core.arrays import Floats

_SAMPLES_A_SECOND = 100
"""Thinning folds high frequencies down, which leaves the variance as it is."""
_KEPT_S = 6 * 3600


class VibrationMeter:
    """Keeps the variance of the loudest channel for each whole second of a stream."""

    def __init__(self, rate_hz: float) -> None:
        self._stride = max(int(rate_hz // _SAMPLES_A_SECOND), 1)
        self._count = max(round(rate_hz / self._stride), 2)
        self.rows_a_second = self._stride * self._count
        self._rows = 0
        self._open: list[Floats] = []
        self._powers: deque[float] = deque(maxlen=_KEPT_S)

    def feed(self, values: Floats) -> None:
        thinned = values[:, -self._rows % self._stride :: self._stride]
        thinned = np.concatenate([*self._open, thinned], axis=1)
        seconds = (self._rows + values.shape[1]) // self.rows_a_second - self.seconds
        whole = thinned[:, : seconds * self._count].reshape(len(values), seconds, self._count)
        with np.errstate(all="ignore"):
            powers = np.fmax.reduce(whole.var(axis=2, dtype=float))
        # A frozen or missing signal tells nothing about the train.
        self._powers.extend(np.where(powers > 0, powers, np.nan).tolist())
        self._rows += values.shape[1]
        self._open = [thinned[:, seconds * self._count :]]

    @property
    def seconds(self) -> int:
        return self._rows // self.rows_a_second

    def powers(self, start: int, stop: int) -> Floats:
        """The variances of the whole seconds between two rows, as far as they are kept."""
        first = max(-(-start // self.rows_a_second), self.seconds - len(self._powers), 0)
        seconds = range(first, stop // self.rows_a_second)
        return np.array([self._powers[second - self.seconds] for second in seconds])
