"""The `matched` detector in vectorised NumPy and SciPy, in single precision and on every core.

It imports nothing from railsift. It has every stage that a sound run needs, and is spared the rest:
it knows no gaps, no wheel flats and no jointed track.

`python benchmarks/matched_baseline.py RUN.parquet` reads, resamples, scores and lists the peaks.
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pandas as pd
from joblib import cpu_count
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, ndimage, signal, sparse

STEP_M, BLOCK, FRAME, CELL, FADE = 0.025, 1024, 256, 64, 64
"""The grid, and lengths in its samples."""
CORE, BEHIND, AHEAD = 200 * BLOCK, 23 * BLOCK, 4 * BLOCK
WHEEL_M, SLEEPER_M, BINS, COARSE_BINS = (1.5, 4.2), (0.5, 0.78), 704, 409.6
LAGS = np.arange(-3, 5)


def cut(values: np.ndarray, length: int, hop: int, lead: int = 0) -> np.ndarray:
    return sliding_window_view(np.pad(values, (lead, length - hop - lead)), length)[::hop]


def moving_sum(values: np.ndarray, behind: int, ahead: int, axis: int = -1) -> np.ndarray:
    size = behind + ahead + 1
    origin = behind - size // 2
    return size * ndimage.uniform_filter1d(values, size, axis, mode="constant", origin=origin)


def amplitudes(values: np.ndarray, length: int) -> np.ndarray:
    window = signal.get_window("hann", length).astype(np.float32)
    window *= np.sqrt(2 / (length * window @ window))
    return np.abs(fft.rfft(cut(values, length, length // 2) * window))


@cache
def combs(span_m: tuple[float, float]) -> tuple[np.ndarray, sparse.csr_array]:
    """The trial spacings of the harmonics, and a matrix that turns a spectrum into their votes."""
    low, high = 51.2 / span_m[1], 51.2 / span_m[0]
    spacings = low * np.exp(np.arange(0, np.log(high / low), np.log1p(0.7 / COARSE_BINS)))
    matrix = np.zeros((len(spacings), BINS), np.float32)
    for row, spacing in zip(matrix, spacings, strict=True):
        places = spacing * np.arange(1, int((COARSE_BINS - 1) / spacing) + 1)
        row[places.astype(int)] += (1 - places % 1) / np.sqrt(len(places))
        row[places.astype(int) + 1] += places % 1 / np.sqrt(len(places))
    return spacings, sparse.csr_array(matrix)


def find_periods(lines: np.ndarray, span_m: tuple[float, float], other: np.ndarray) -> np.ndarray:
    """Each block's period in samples, or NaN, with the lines of the `other` period left out."""
    rows, orders = np.arange(len(lines))[:, None], np.arange(1, int(BINS * span_m[1] / 51.2) + 1)
    if (known := np.flatnonzero(~np.isnan(other))).size:
        centres = (np.arange(1, 58) * 2 * BLOCK / other[known, None]).astype(int)
        lines = np.pad(lines, ((0, 0), (0, 1)))
        lines[known[:, None, None], np.minimum(centres[..., None] + [-1, 0, 1, 2], BINS)] = 0
        lines = lines[:, :BINS]
    spacings, matrix = combs(span_m)
    votes = matrix @ lines.T
    spacing = spacings[votes.argmax(axis=0)][:, None]
    for bins in (COARSE_BINS, BINS - 1):
        nearest = np.minimum(np.rint(orders * spacing).astype(int), BINS - 3)
        top = nearest - 1 + lines[rows[..., None], nearest[..., None] + [-1, 0, 1]].argmax(axis=2)
        left, middle, right = (lines[rows, top + shift] for shift in (-1, 0, 1))
        is_clear = (middle > np.maximum(left, right)) & (orders * spacing <= bins - 3)
        weights = np.maximum(middle - 2.5, 0) * orders**2 * is_clear
        tops = top + 0.5 * (left - right) / np.minimum(left - 2 * middle + right, -1e-9)
        total = (weights * tops / orders).sum(axis=1, keepdims=True) + 1e-6 * spacing
        spacing = total / (weights.sum(axis=1, keepdims=True) + 1e-6)
    is_inside = orders * spacing <= BINS - 2
    below, share = np.divmod(np.minimum(orders * spacing, BINS - 2), 1)
    lower, upper = (lines[rows, below.astype(int) + shift] for shift in (0, 1))
    vote = ((lower + share * (upper - lower)) * is_inside).sum(axis=1) / is_inside.sum(1) ** 0.5
    return np.where(np.maximum(vote, votes.max(axis=0) - 1) > 4, 2 * BLOCK / spacing[:, 0], np.nan)


def delay(rows: np.ndarray, fractions: np.ndarray) -> np.ndarray:
    """Each row at its sample `i + 3 + fraction`, by a windowed sinc of eight taps."""
    lags = (LAGS - fractions[..., None]).astype(np.float32)
    taps = np.sinc(lags) * np.cos(np.float32(np.pi / 9) * lags) ** 2
    taps /= taps.sum(axis=-1, keepdims=True)
    return np.einsum("bnti,bnt->bni", sliding_window_view(rows, rows.shape[2] - 7, 2), taps)


def smoothstep(length: int) -> np.ndarray:
    rise = (np.arange(length, dtype=np.float32) + 0.5) / length
    return rise * rise * (3 - 2 * rise)


def average_turns(values: np.ndarray, periods: np.ndarray) -> np.ndarray:
    """What repeats. All blocks whose periods have the same whole part are averaged together."""
    laid = np.zeros((len(periods), 3 * BLOCK), np.float32)
    inner = np.flatnonzero(~np.isnan(periods[1:-1])) + 1
    for whole in np.unique(periods[inner].astype(int)):
        blocks = inner[periods[inner].astype(int) == whole]
        period, overlap = periods[blocks, None], min(whole // 2, FADE // 2)
        width = whole + overlap + 10
        numbers = np.arange(int((3 * BLOCK - 16 - width) / period.max()) + 1)
        starts = (blocks[:, None] - 1) * BLOCK + 8 + numbers * period
        turns = delay(sliding_window_view(values, width + 7)[starts.astype(int) - 3], starts % 1)
        slopes = np.diff(turns)
        squares = np.square(slopes - slopes.mean(axis=1, keepdims=True))
        oddness = np.einsum("bni,bni->bn", squares, squares)
        used = oddness <= 2.5**4 * np.median(oddness, axis=1, keepdims=True)
        share = (used / used.sum(axis=1, keepdims=True)).astype(np.float32)
        middle = (share @ numbers)[:, None]
        leverage = (used * (numbers - middle) ** 2).sum(axis=1, keepdims=True)
        weights = np.stack([share, used * (numbers - middle) / leverage], axis=1, dtype=np.float32)
        mean, drift = (weights @ turns).transpose(1, 0, 2)
        noise = np.einsum("bn,bni->b", share, squares)[:, None]
        drift *= np.maximum(1 - 2 * noise / leverage / (np.diff(drift) ** 2).sum(1)[:, None], 0)
        numbers = np.arange((BLOCK - FADE) // (whole + 1) - 2, (2 * BLOCK + FADE) // whole + 1)
        starts = numbers * period + 11
        ages = (numbers - middle).astype(np.float32)[..., None]
        turns = delay(mean[:, None] + ages * drift[:, None], np.ceil(starts) - starts)
        for turn, start in zip(turns.transpose(1, 0, 2), np.ceil(starts.T), strict=True):
            windows = sliding_window_view(laid, turn.shape[1], axis=1, writeable=True)
            before = windows[blocks, start.astype(int), :overlap]
            turn[:, :overlap] = before + smoothstep(overlap) * (turn[:, :overlap] - before)
            windows[blocks, start.astype(int)] = turn
    laid[:, BLOCK - FADE : BLOCK + FADE] *= smoothstep(2 * FADE)
    laid[:, 2 * BLOCK - FADE : 2 * BLOCK + FADE] *= smoothstep(2 * FADE)[::-1]
    own = laid[:, BLOCK : 2 * BLOCK].copy()
    own[:-1, -FADE:] += laid[1:, BLOCK - FADE : BLOCK]
    own[1:, :FADE] += laid[:-1, 2 * BLOCK : 2 * BLOCK + FADE]
    return own.ravel()


def subtract_periodic(force: np.ndarray) -> np.ndarray:
    hann = signal.get_window("hann", 201, fftbins=False).astype(np.float32)
    rest = force - signal.oaconvolve(force, hann / hann.sum(), "same")
    logs = 2 * np.log(amplitudes(rest, 2 * BLOCK)[:, :BINS] + np.float32(1e-15))
    levels = ndimage.uniform_filter1d(logs.reshape(len(logs), -1, 8).mean(2), 5, mode="nearest")
    prominence = (np.maximum(logs - levels.repeat(8, axis=1), 0) - 0.51) / 0.58
    lines = moving_sum(prominence, 9, 0, axis=0) / np.float32(10**0.5)
    wheel = find_periods(lines, WHEEL_M, find_periods(lines, SLEEPER_M, np.empty(0)))
    for periods in (wheel, find_periods(lines, SLEEPER_M, wheel)):
        rest -= average_turns(rest, periods)
    return rest


def whiten(values: np.ndarray) -> np.ndarray:
    amplitude = moving_sum(amplitudes(values, FRAME), 48, 3, axis=0)[::2] / 52
    amplitude[:, 95:] = np.maximum(amplitude[:, 95:], amplitude[:, 91:95].mean(1, keepdims=True))
    amplitude[:, :2] = amplitude[:, 2:3]
    amplitude = np.maximum(amplitude, amplitude.max(axis=1, keepdims=True) / 3000 + 1e-20)
    cepstrum = fft.irfft(np.log((np.pi / 2 / FRAME) ** 0.5 / amplitude))
    cepstrum[:, 1 : FRAME // 2] *= 2
    cepstrum[:, FRAME // 2 + 1 :] = 0
    taper = np.cos(np.pi / 2 * np.arange(FRAME, dtype=np.float32) / FRAME)
    filters = fft.rfft(fft.irfft(np.exp(fft.rfft(cepstrum))) * taper, 2 * FRAME)
    spectra = fft.rfft(cut(values, 2 * FRAME, FRAME, FRAME))
    return fft.irfft(spectra * filters)[:, FRAME:].ravel()


def score_pulses(white: np.ndarray) -> np.ndarray:
    peaks_per_m = [*np.geomspace(1, 10, 6), *np.geomspace(1.5, 6, 3)]
    spectra = fft.rfft(cut(white, BLOCK + 256, BLOCK, 128))[:, :-1]
    per_m = np.arange(spectra.shape[1]) / 32
    roll_off = -np.expm1(-((per_m / 0.5) ** 2)) / (1 + (per_m / 15) ** 16)
    ratios, excesses = np.empty((2, len(peaks_per_m), len(white) // 2), np.float32)
    for n, (peak, ratio, excess) in enumerate(zip(peaks_per_m, ratios, excesses, strict=True)):
        gain = (per_m / peak * np.exp(-((per_m / peak) ** 2) / 2)) ** (2 if n < 6 else 0.5)
        gain *= roll_off / np.sqrt(2 * np.mean((gain * roll_off) ** 2))
        output = fft.ifft(spectra * gain.astype(np.float32), overwrite_x=True)[:, 64:-64]
        power = (output.real**2 + output.imag**2).reshape(-1, CELL // 2)
        limit = 5 * (moving_sum(power.mean(axis=1) ** 0.25, 12, 0) / 13) ** 4
        clipped = np.minimum(power, limit[:, None]).mean(axis=1)
        short = min(int(np.ceil(35 / peak / 1.6)), 10)
        quick = 0.95 * moving_sum(clipped, short, short) / (2 * short + 1)
        noise = np.maximum(np.maximum(moving_sum(clipped, 12, 10) / 23, quick), 0.02)
        np.divide(power, noise[:, None], out=ratio.reshape(power.shape))
        near, far = max(round(20 / peak), 3), max(round(80 / peak), 10)
        flank = np.pad(moving_sum(ratio, 0, far - near), far)
        np.add(flank[: len(ratio)], flank[far + near :][: len(ratio)], out=excess)
        excess *= 0.5 / (far - near + 1)
    excesses -= 1.7
    np.maximum(excesses, np.maximum(0.3 * excesses.max(axis=0), 0), out=excesses)
    excesses += 1
    ratios /= np.minimum(excesses, 6, out=excesses)
    return ratios.max(axis=0)


def score_sizes(values: np.ndarray) -> np.ndarray:
    squares = np.square(values).reshape(-1, CELL)
    power = squares.mean(axis=1)
    medians = [
        np.roll(ndimage.median_filter(power, size), shift)
        for size, shift in ((24, 12), (8, 4), (10, -6))
    ]
    variance = np.maximum(np.max(medians, axis=0), 1e-30)[:, None]
    return (np.maximum(squares[:, ::2], squares[:, 1::2]) / (2.5 * variance)).ravel()


def score_tile(force: np.ndarray) -> np.ndarray:
    """The score at every second sample of a whole number of blocks."""
    rest = subtract_periodic(force)
    return np.maximum(score_pulses(whiten(rest)), score_sizes(rest))


def score_wheel(force: np.ndarray, pool: ThreadPoolExecutor) -> np.ndarray:
    padded = np.pad(force, (BEHIND, AHEAD + -len(force) % BLOCK), mode="reflect")
    tiles = (padded[start : start + BEHIND + CORE + AHEAD] for start in range(0, len(force), CORE))
    return np.concatenate([s[BEHIND // 2 : -AHEAD // 2] for s in pool.map(score_tile, tiles)])


def detect(path: str) -> pd.DataFrame:
    run, tables = pd.read_parquet(path), []
    time_s, speed_mps = run.pop("time_s").to_numpy(), run.pop("speed_kmh").to_numpy() / 3.6
    distance_m = np.append(0, np.cumsum(np.diff(time_s) * (speed_mps[1:] + speed_mps[:-1]) / 2))
    grid_m = np.arange(0, distance_m[-1], STEP_M)
    with ThreadPoolExecutor(cpu_count()) as pool:
        gridded = pool.map(lambda name: np.interp(grid_m, distance_m, run[name]), run.columns)
        for name, force in zip(run.columns, gridded, strict=True):
            scores = score_wheel(force.astype(np.float32), pool)
            places, _ = signal.find_peaks(scores, height=17, distance=round(1.5 / STEP_M))
            columns = {"position_m": 2 * STEP_M * places, "wheel": name, "score": scores[places]}
            tables.append(pd.DataFrame(columns))
    return pd.concat(tables)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("Usage: python benchmarks/matched_baseline.py RUN.parquet")
    detect(sys.argv[1]).to_csv(sys.stdout, index=False)
