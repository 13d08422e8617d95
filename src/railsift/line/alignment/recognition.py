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
from railsift.line.store.strips import FOREIGN, RECOGNISED, UNCERTAIN, pieces

_BAND_PER_M = (0.15, 0.7)
"""Waves of 1.4 to 7 m. They repeat best from run to run, and sleepers, which any track has, are
shorter."""
_LIMIT = 0.4
"""About the usual magnitude in that band. Larger ones are cut to it, so no impact dominates."""
_LINE_WIDTH_PER_M, _LINE_RATIO = 0.01, 4.0
"""A harmonic is narrower than this, and the rail's own power over that width rarely reaches this
many times its median."""
_SHORTEST_SPECTRUM = 400 * TEXTURE_A_METRE
_WINDOW_M = 32
_SAME_RAIL = 0.6
"""On 7 simulated lines, the same rail gave about 0.9, and 0.1% of windows on another this much."""
_OTHER_RAIL = 0.4
"""For the mean over two windows' length, which is about 0.2 on another rail. A faint run, such as a
very slow one, agrees little anywhere, so its limit falls with its upper quartile."""


def agreement(run: Floats, reference: Floats) -> Ints:
    """`FOREIGN`, `UNCERTAIN` or `RECOGNISED` for each metre of two textures on the same cells.

    Where the reference has nothing yet, the run defines the rail and so is recognised.
    """
    both = _by_metre(~np.isnan(run + reference)) == TEXTURE_A_METRE
    x, y = (analytic_texture(_without_lines(own), _BAND_PER_M) for own in (run, reference))
    x, y = x / np.maximum(np.abs(x), _LIMIT), y / np.maximum(np.abs(y), _LIMIT)
    cross, power_x, power_y = (
        _moving_sum(both * _by_metre(product), _WINDOW_M)
        for product in (x * y.conj(), np.abs(x) ** 2, np.abs(y) ** 2)
    )
    judged = _moving_sum(both, _WINDOW_M) >= 0.75 * _WINDOW_M
    coherence = judged * np.abs(cross) / np.sqrt(np.abs(power_x * power_y) + 1e-9)

    # A metre needs the window that ends at it and the one that starts at it.
    same = np.pad(coherence > _SAME_RAIL, _WINDOW_M // 2)
    recognised = same[:-_WINDOW_M] & same[_WINDOW_M:]
    count = _moving_sum(judged, 2 * _WINDOW_M)
    upper_quartile = np.percentile(coherence[judged], 75) if judged.any() else 0.0
    limit = np.clip(upper_quartile / 2, _OTHER_RAIL / 2, _OTHER_RAIL)
    other = (count >= _WINDOW_M) & (_moving_sum(coherence, 2 * _WINDOW_M) < limit * count)
    # Windows that straddle the ends of a foreign span agree in part, so it is widened to them.
    foreign = both & ~recognised & (_moving_sum(other, 2 * _WINDOW_M) > 0)
    defining = _by_metre(np.isnan(reference)) > 0
    return np.select([foreign, recognised | defining], [FOREIGN, RECOGNISED], UNCERTAIN)


def _without_lines(texture: Floats) -> Floats:
    """Notch out narrow spectral lines. They are the harmonics of a wheel that is out of round,
    which can fill the band, and whose phase differs from run to run."""
    cleaned = np.nan_to_num(texture)
    for piece in pieces(0, len(texture)):
        size = fft.next_fast_len(max(piece.stop - piece.start, _SHORTEST_SPECTRUM), real=True)
        spectrum, per_m = fft.rfft(cleaned[piece], size), fft.rfftfreq(size, 1 / TEXTURE_A_METRE)
        power = _moving_sum(np.abs(spectrum) ** 2, 2 * round(_LINE_WIDTH_PER_M / per_m[1] / 2))
        usual = np.median(power[(per_m > _BAND_PER_M[0]) & (per_m < _BAND_PER_M[1])])
        spectrum[power > _LINE_RATIO * usual] = 0
        cleaned[piece] = fft.irfft(spectrum, size)[: piece.stop - piece.start]
    return cleaned


def _by_metre(cells: np.ndarray) -> np.ndarray:
    return np.asarray(cells.reshape(-1, TEXTURE_A_METRE).sum(axis=1))


def _moving_sum(values: np.ndarray, length: int) -> np.ndarray:
    """Over the `length` values around each; `length` is even."""
    padded = np.pad(values.astype(np.result_type(values, float)), (length // 2 + 1, length // 2))
    total = np.cumsum(padded)
    return np.asarray(total[length:-1] - total[: -length - 1])
