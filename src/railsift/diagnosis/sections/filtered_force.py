"""The wheel's force after a low-pass at 20 Hz: the load that reaches the ballast and the ground."""

import numpy as np

from railsift.core.arrays import Floats, Mask
from railsift.core.kernels import kernel

CUTOFF_HZ = 20.0
STEP_M = 0.05
"""The filtered force is kept this often, which is 83 times a second at 15 km/h."""

_BLOCK_M, _LEAD_M = 100.0, 25.0
"""The filter starts anew this far before each block of the run, so that tiles change nothing."""
REACH_BEHIND_M = _BLOCK_M + _LEAD_M
_SETTLING_S = 0.15
"""The filter's slowest mode has then fallen to a thousandth. It is 25 m at 600 km/h."""
_DAMPINGS = (2 * np.sin(np.pi / 8), 2 * np.sin(3 * np.pi / 8))
"""Twice the damping ratio of each pair of poles of a Butterworth filter of the fourth order."""
_TUNED_STEPS = 10
"""The filter is tuned to the speed once in so many steps."""


def filter_force(
    force_kn: Floats, valid: Mask, speed_mps: Floats, *, start: int, step_m: float
) -> Floats:
    """One wheel's force every `STEP_M`, after a causal Butterworth filter of the fourth order.

    The arrays hold whole steps, and `start` is their first on the run's grid of `STEP_M`. The
    result is NaN in a gap, until the filter has settled after it, and where the speed is unknown.
    """
    block, lead = round(_BLOCK_M / STEP_M), round(_LEAD_M / STEP_M)
    return _low_pass(force_kn, valid, speed_mps, round(STEP_M / step_m), (start, block, lead))


@kernel
def _low_pass(
    values: Floats, valid: Mask, speed_mps: Floats, thin: int, grid: tuple[int, int, int]
) -> Floats:
    """Two state-variable filters in series, whose trapezoidal integrators allow a changing step.

    With g = tan(pi f dt) and damping k, each turns its input x into a band-pass b and a low-pass y,
    and then moves its states s and t on:

        b = (s + g (x - t)) / (1 + g (g + k)),   y = t + g b,   s = 2 b - s,   t = 2 y - t
    """
    start, block, lead = grid
    filtered = np.full(len(values) // thin, np.nan, np.float32)
    for first in range(-(start % block), len(filtered), block):
        elapsed_s = step_s = g = gain_1 = gain_2 = s_1 = t_1 = s_2 = t_2 = 0.0
        for n in range(max(first - lead, 0), min(first + block, len(filtered))):
            x, known = 0.0, speed_mps[n * thin] > 0
            for i in range(n * thin, (n + 1) * thin):
                x, known = x + values[i] / thin, known & valid[i]
            if not known:
                elapsed_s = 0.0
                continue
            if elapsed_s == 0:
                s_1, t_1, s_2, t_2 = 0.0, x, 0.0, x
            if elapsed_s == 0 or (start + n) % _TUNED_STEPS == 0:
                step_s = STEP_M / speed_mps[n * thin]
                g = np.tan(np.pi * min(CUTOFF_HZ * step_s, 0.45))
                gain_1, gain_2 = 1 / (1 + g * (g + _DAMPINGS[0])), 1 / (1 + g * (g + _DAMPINGS[1]))
            band = (s_1 + g * (x - t_1)) * gain_1
            x = t_1 + g * band
            s_1, t_1 = 2 * band - s_1, 2 * x - t_1
            band = (s_2 + g * (x - t_2)) * gain_2
            x = t_2 + g * band
            s_2, t_2 = 2 * band - s_2, 2 * x - t_2
            elapsed_s += step_s
            if n >= first and elapsed_s >= _SETTLING_S:
                filtered[n] = x
    return filtered
