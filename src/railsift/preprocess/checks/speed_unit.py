"""Check the scale of a run's positions against the sleepers' pitch and the wheel's circumference.

Both put narrow lines into the spectrum over distance. A speed in the wrong unit moves those lines
to lengths that no track or wheel has.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from railsift.core.arrays import Floats, Mask
from railsift.core.findings import Finding
from railsift.core.recording import KMH_PER_MPS
from railsift.preprocess.periodic.periods import SLEEPER_M, WHEEL_M

FRAME_M = 102.4

_KMH_PER_MPH = 1.609344
_MIX_UPS = {
    _KMH_PER_MPH: "mph read as km/h",
    KMH_PER_MPS: "m/s read as km/h",
    KMH_PER_MPS / _KMH_PER_MPH: "m/s read as mph",
    1 / _KMH_PER_MPH: "km/h read as mph",
    1 / KMH_PER_MPS: "km/h read as m/s",
    _KMH_PER_MPH / KMH_PER_MPS: "mph read as m/s",
}
"""By the true length of one recorded metre."""
_USUAL_PITCH_M = 0.6
_MAINS_HZ = np.array([16.7, 50, 60, 100, 120, 150, 180])
_LOG_NOISE = np.pi / np.sqrt(6)
"""The standard deviation of the logarithm of a periodogram of noise."""
_FAINT, _CLEAR = 3.3, 4.0
"""A line's height in standard deviations. A faint one is enough to speak for the scale as read."""
_SLEEPER_VOTES, _MARGIN = 8.0, 6.0
"""In natural logarithms of odds. They were chosen so that no simulated healthy run is doubted."""
_FEWEST_HARMONICS = 4
_OVER_HARMONICS = 2.0


def check_scale(log_power: Floats, speeds_mps: Floats) -> Finding | None:
    """Judge the log spectra of frames, one a row, which were taken at these speeds."""
    bins, heights = _find_lines(log_power.mean(axis=0), len(log_power))
    # Mains hum is a line too, in the frames that were run at one speed.
    line_hz = bins[:, None, None] / FRAME_M * speeds_mps
    humming = np.abs(line_hz / _MAINS_HZ[:, None] - 1) < 0.01
    hum = (humming.mean(axis=2) > 0.25).any(axis=1)
    as_read = _weigh_scale(bins, heights, 1.0, heights > _FAINT)[0]
    weighed = {
        scale: _weigh_scale(bins, heights, scale, (heights > _CLEAR) & ~hum) for scale in _MIX_UPS
    }
    best = max(votes for votes, _, _ in weighed.values())
    if best < as_read + _MARGIN:
        return None

    def strangeness(scale: float) -> float:
        _, wheel_m, pitch_m = weighed[scale]
        length = pitch_m / _USUAL_PITCH_M if pitch_m else wheel_m / np.mean(WHEEL_M)
        return float(abs(np.log(scale * length)))

    scale = min((scale for scale in weighed if weighed[scale][0] > best - 1), key=strangeness)
    _, wheel_m, pitch_m = weighed[scale]
    seen = f"sleepers {pitch_m:.2f} m apart" if pitch_m else f"a wheel {wheel_m:.2f} m round"
    text = (
        f"The signal shows {seen}, so every position and wavelength may be wrong by a factor of "
        f"about {scale:.2g}. The suspect is the unit of the speed ({_MIX_UPS[scale]}); otherwise "
        "check the sample rate or the unit of the distance."
    )
    figures = {"factor": scale, "sleeper_pitch_m": pitch_m or None, "wheel_m": wheel_m or None}
    return Finding("speed unit", text, None, figures, doubt=True)


def _find_lines(log_power: Floats, frames: int) -> tuple[Floats, Floats]:
    """The fractional bins of the narrow peaks, and their heights over the running median."""
    around = np.median(sliding_window_view(np.pad(log_power, 8, mode="edge"), 17), axis=1)
    heights = (log_power - around) * np.sqrt(frames) / _LOG_NOISE
    tops = 1 + np.flatnonzero((heights[1:-1] > heights[:-2]) & (heights[1:-1] >= heights[2:]))
    tops = tops[(heights[tops] > _FAINT) & (tops > 0.25 * FRAME_M)]
    left, middle, right = (heights[tops + shift] for shift in (-1, 0, 1))
    return tops + 0.5 * (left - right) / (left - 2 * middle + right), middle


def _weigh_scale(
    bins: Floats, heights: Floats, scale: float, may_be_sleepers: Mask
) -> tuple[float, float, float]:
    """How well a wheel and sleepers explain the lines at this scale, and their recorded lengths."""
    shortest_m, longest_m = np.array(WHEEL_M) / scale
    spacings = FRAME_M / np.geomspace(shortest_m, longest_m, 4000)[:, None]
    on_comb = np.abs(bins - spacings * np.maximum(np.round(bins / spacings), 1)) < 0.7
    # A line falls on a comb by chance with a probability of 1.4 bins over the comb's spacing.
    harmonics = on_comb.sum(axis=1)
    votes = np.maximum(harmonics - _FEWEST_HARMONICS + 1, 0) * np.log(spacings[:, 0] / 1.4)
    best = int(votes.argmax())
    wheel_m = FRAME_M / spacings[best, 0] if votes[best] else 0.0
    true_m = scale * FRAME_M / bins
    sleepers = may_be_sleepers & (true_m > 0.96 * SLEEPER_M[0]) & (true_m < SLEEPER_M[1])
    # Sleepers can fall on one of the wheel's harmonics, which then stands far above the others.
    stands_out = heights > _OVER_HARMONICS * np.median(heights[on_comb[best]]) if wheel_m else True
    sleepers &= (
        ~on_comb[best]
        | (stands_out & (heights == heights.max(initial=0)) & (scale >= 1))
        | (wheel_m == 0)
    )
    if not sleepers.any():
        return votes[best], wheel_m, 0.0
    return votes[best] + _SLEEPER_VOTES, wheel_m, FRAME_M / bins[(heights * sleepers).argmax()]
