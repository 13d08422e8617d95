"""Metre by metre, whether a run rode the line's own rail.

Alignment places a run as a whole, and bridges short spans that disagree. To say that a defect is
gone takes more: the rail on both sides of it must be recognised. The measure is the coherence
|sum(x y*)| / sqrt(sum|x|^2 sum|y|^2) of the two analytic textures over a moving window.
"""

import numpy as np
from scipy import fft

from railsift.core.arrays import Floats, Ints
from railsift.diagnosis.traces import TEXTURE_A_METRE
from railsift.line.alignment.matching import analytic_texture
from railsift.line.store.strips import FOREIGN, RECOGNISED, UNCERTAIN, split_cells

_BAND_PER_M = (0.15, 0.7)
"""Waves of 1.4 to 7 m. They repeat best from run to run, and sleepers, which any track has, are
shorter."""
_MAGNITUDE_LIMIT = 0.4
"""About the usual magnitude in that band. Larger ones are cut to it, so no impact dominates."""
_LINE_WIDTH_PER_M, _LINE_RATIO = 0.01, 4.0
"""A spectral line is notched where the power in this width exceeds this many times its median.
A wheel's harmonic is narrower than that, and the rail's own power rarely rises so far."""
_SHORTEST_SPECTRUM = 400 * TEXTURE_A_METRE
"""A shorter texture is padded to this length, which gives four bins in the width of a line."""
_WINDOW_M = 32
_SAME_RAIL_COHERENCE = 0.6
"""On 7 simulated lines, the same rail gave about 0.9. On another rail, 0.1% of windows reached
this value."""
_OTHER_RAIL_COHERENCE = 0.4
"""Track is foreign where the mean coherence over two windows is below this. Another rail gives
about 0.2. A faint run, such as a very slow one, has low coherence everywhere, so the limit falls to
half of the run's upper quartile."""


def classify_agreement(run: Floats, reference: Floats) -> Ints:
    """`FOREIGN`, `UNCERTAIN` or `RECOGNISED` for each metre of two textures on the same cells.

    Where the reference has nothing yet, the run defines the rail and so is recognised.
    """
    both_assessed = _sum_by_metre(~np.isnan(run + reference)) == TEXTURE_A_METRE
    x, y = (
        analytic_texture(_notch_harmonics(texture), _BAND_PER_M) for texture in (run, reference)
    )
    x, y = x / np.maximum(np.abs(x), _MAGNITUDE_LIMIT), y / np.maximum(np.abs(y), _MAGNITUDE_LIMIT)
    cross, power_x, power_y = (
        _moving_sum(both_assessed * _sum_by_metre(product), _WINDOW_M)
        for product in (x * y.conj(), np.abs(x) ** 2, np.abs(y) ** 2)
    )
    judged = _moving_sum(both_assessed, _WINDOW_M) >= 0.75 * _WINDOW_M
    coherence = judged * np.abs(cross) / np.sqrt(np.abs(power_x * power_y) + 1e-9)

    # A metre is recognised only if the windows on both sides of it are coherent.
    is_coherent = np.pad(coherence > _SAME_RAIL_COHERENCE, _WINDOW_M // 2)
    recognised = is_coherent[:-_WINDOW_M] & is_coherent[_WINDOW_M:]
    count = _moving_sum(judged, 2 * _WINDOW_M)
    upper_quartile = np.percentile(coherence[judged], 75) if judged.any() else 0.0
    limit = np.clip(upper_quartile / 2, _OTHER_RAIL_COHERENCE / 2, _OTHER_RAIL_COHERENCE)
    is_incoherent = (count >= _WINDOW_M) & (_moving_sum(coherence, 2 * _WINDOW_M) < limit * count)
    # Windows that straddle the ends of a foreign span agree in part, so it is widened to them.
    foreign = both_assessed & ~recognised & (_moving_sum(is_incoherent, 2 * _WINDOW_M) > 0)
    is_new_track = _sum_by_metre(np.isnan(reference)) > 0
    return np.select([foreign, recognised | is_new_track], [FOREIGN, RECOGNISED], UNCERTAIN)


def _notch_harmonics(texture: Floats) -> Floats:
    """Remove narrow spectral lines, which are the harmonics of an out-of-round wheel.

    They can fill the band, and their phase differs from run to run, so they would hide the rail.
    """
    cleaned = np.nan_to_num(texture)
    for piece in split_cells(0, len(texture)):
        size = fft.next_fast_len(max(piece.stop - piece.start, _SHORTEST_SPECTRUM), real=True)
        spectrum, per_m = fft.rfft(cleaned[piece], size), fft.rfftfreq(size, 1 / TEXTURE_A_METRE)
        power = _moving_sum(np.abs(spectrum) ** 2, 2 * round(_LINE_WIDTH_PER_M / per_m[1] / 2))
        median_power = np.median(power[(per_m > _BAND_PER_M[0]) & (per_m < _BAND_PER_M[1])])
        spectrum[power > _LINE_RATIO * median_power] = 0
        cleaned[piece] = fft.irfft(spectrum, size)[: piece.stop - piece.start]
    return cleaned


def _sum_by_metre(cells: np.ndarray) -> np.ndarray:
    return np.asarray(cells.reshape(-1, TEXTURE_A_METRE).sum(axis=1))


def _moving_sum(values: np.ndarray, length: int) -> np.ndarray:
    """The sum over the `length` values around each value; `length` must be even."""
    padded = np.pad(values.astype(np.result_type(values, float)), (length // 2 + 1, length // 2))
    total = np.cumsum(padded)
    return np.asarray(total[length:-1] - total[: -length - 1])
