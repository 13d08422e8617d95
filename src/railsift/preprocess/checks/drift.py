"""Follow the lines of sleepers and wheel along a run. They move if its scale goes wrong midway.

A speed that sticks, or an odometer or clock that starts to run fast or slow, stretches the
spectrum over distance. On a logarithmic axis of wavenumber that stretch is a shift, which the
cross-correlation with earlier frames finds.
"""

import numpy as np

from railsift.core.arrays import Floats
from railsift.core.findings import Finding
from railsift.preprocess.checks.speed_unit import FRAME_M

_LOG_STEP = 0.003
_PER_M = np.exp(np.arange(np.log(0.6), np.log(8.0), _LOG_STEP))
_MOST_SHIFT = round(np.log(2.6) / _LOG_STEP)
_SHIFTS = np.arange(-_MOST_SHIFT, _MOST_SHIFT + 1)
_CLEAR, _FAINT = 4.5, 2.5
"""Correlations in standard deviations. They were chosen so that no simulated run is doubted."""
_MOVED, _MOVED_WHEN_STUCK = 0.15, 0.05
"""Sleepers can change their pitch by less than the first. An unchanging speed earns less trust."""
_FRAMES_IN_A_ROW, _ALIKE = 3, 0.1
_MEMORY = 0.2
"""The weight of the newest frame in the reference."""


class DriftCheck:
    """Takes one wheel's log spectra in the order of the run."""

    def __init__(self) -> None:
        self._reference: Floats | None = None
        self._moved: list[tuple[float, float]] = []
        """Place and logarithmic stretch of the latest frames whose lines had moved."""
        self._trusted_m = 0.0

    def add(self, log_power: Floats, place_m: float, *, speed_is_stuck: bool) -> Finding | None:
        heights = log_power - _smooth(log_power, 31)
        lines = np.interp(_PER_M * FRAME_M, np.arange(len(heights)), np.maximum(heights, 0) ** 2)
        lines = _smooth(lines - lines.mean(), 3)
        if self._reference is None:
            self._reference, self._trusted_m = lines, place_m
            return None
        spectra = np.fft.rfft([lines, self._reference], 2048)
        match = np.fft.irfft(spectra[0] * spectra[1].conj())[_SHIFTS]
        match /= 1.4826 * np.median(np.abs(match)) + 1e-12  # The robust standard deviation.
        stretches = _LOG_STEP * _SHIFTS
        unmoved = np.abs(stretches) < (_MOVED_WHEN_STUCK if speed_is_stuck else _MOVED)
        best, in_place = int(match.argmax()), match[unmoved].max()
        if match[best] > _CLEAR and in_place < max(_FAINT, match[best] / 2):
            stretch = float(stretches[best])
            follows = self._moved and abs(stretch - self._moved[-1][1]) < _ALIKE
            self._moved = [*(self._moved if follows else []), (place_m, stretch)]
            return self._doubt(speed_is_stuck) if len(self._moved) >= _FRAMES_IN_A_ROW else None
        if match[np.abs(stretches) < 0.01].max() > _FAINT:
            self._moved, self._trusted_m = [], place_m
        if not self._moved:
            self._reference += _MEMORY * (lines - self._reference)
        return None

    def _doubt(self, speed_is_stuck: bool) -> Finding:
        factor = float(np.exp(self._moved[-1][1]))
        cause = (
            "The speed does not change there at all, so it has probably stuck."
            if speed_is_stuck
            else "Check the speed, time and distance channels."
        )
        text = (
            f"After {self._trusted_m:,.0f} m the sleepers and the wheel's turns seem to change "
            f"their length by {1 / factor - 1:+.0%}, so positions from there on are probably "
            f"wrong. {cause}"
        )
        figures = {"first_at_m": self._trusted_m, "factor": round(factor, 2)}
        return Finding("scale drifts", text, None, {**figures}, doubt=True)


def _smooth(values: Floats, length: int) -> Floats:
    """The moving mean over an odd `length`, with the values mirrored at both ends."""
    half = length // 2
    mirrored = np.concatenate([values[half - 1 :: -1], values, values[: -half - 1 : -1]])
    return np.convolve(mirrored, np.full(length, 1 / length), "valid")
