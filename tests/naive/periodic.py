"""Twins of the search for the wheel's and the sleepers' periods, and of synchronous averaging."""

import numpy as np

FRAME_M = 51.2
WHEEL_M, SLEEPER_M = (1.5, 4.2), (0.5, 0.78)


def prominence(power):
    """How far each bin's log power exceeds the mean of the 40 bins around it, standardised."""
    logs = np.log(power[:704].astype(float))
    groups = logs.reshape(-1, 8).mean(axis=1)
    smooth = [groups[np.clip(np.arange(g - 2, g + 3), 0, 87)].mean() for g in range(88)]
    return (np.maximum(logs - np.repeat(smooth, 8), 0) - 0.51) / 0.58


def harmonic_sum(lines, spacing, bins):
    harmonics = spacing * np.arange(1, int((bins - 1) / spacing) + 1)
    return np.interp(harmonics, np.arange(len(lines)), lines).sum() / np.sqrt(len(harmonics))


def refine_spacing(lines, spacing, bins):
    """A weighted least-squares fit of order x spacing to the tops of the clear lines."""
    estimates, weights = [spacing], [1e-6]
    for order in range(1, int((bins - 3) / spacing) + 1):
        top = max(round(order * spacing) + np.array([-1, 0, 1]), key=lambda k: lines[k])
        if lines[top] > max(2.5, lines[top - 1], lines[top + 1]):
            square, linear, _ = np.polyfit([-1, 0, 1], lines[top - 1 : top + 2], 2)
            estimates.append((top - linear / (2 * square)) / order)
            weights.append((lines[top] - 2.5) * order**2)
    return np.average(estimates, weights=weights)


def best_period_m(lines, span_m, without_m=np.nan):
    lines, coarse_bins = lines.copy(), 8 * FRAME_M
    if not np.isnan(without_m):
        for centre in np.arange(FRAME_M / without_m, len(lines), FRAME_M / without_m):
            lines[int(centre) - 1 : int(centre) + 3] = 0
    low, high = FRAME_M / span_m[1], FRAME_M / span_m[0]
    tried = low * np.exp(np.arange(0, np.log(high / low), np.log1p(0.7 / coarse_bins)))
    coarse = max(tried, key=lambda spacing: harmonic_sum(lines, spacing, coarse_bins))
    spacing = refine_spacing(lines, refine_spacing(lines, coarse, coarse_bins), 703)
    height = max(harmonic_sum(lines, spacing, 703), harmonic_sum(lines, coarse, coarse_bins) - 1)
    return FRAME_M / spacing if height > 4 else np.nan


def periods_m(power, share, block):
    """The wheel's circumference and the sleepers' pitch, from the last ten frames' spectra."""
    frames = [j for j in range(max(block - 9, 0), block + 1) if share[j] > 0.45]
    lines = sum(prominence(power[j]) for j in frames) / np.sqrt(len(frames))
    wheel_m = best_period_m(lines, WHEEL_M, without_m=best_period_m(lines, SLEEPER_M))
    return wheel_m, best_period_m(lines, SLEEPER_M, without_m=wheel_m)


def interpolate(signal, places):
    """The signal at fractional places, by a Hann-windowed sinc over eight samples."""
    near = np.floor(places).astype(int)[..., None] + np.arange(-3, 5)
    lags = near - places[..., None]
    taps = np.sinc(lags) * np.cos(np.pi * lags / 9) ** 2
    return np.sum(taps * signal[np.clip(near, 0, len(signal) - 1)], axis=-1) / taps.sum(axis=-1)


def smoothstep(places, length):
    rise = np.clip((places + 0.5) / length, 0, 1)
    return 3 * rise**2 - 2 * rise**3


def is_usual(turns):
    """Whether each turn's slopes depart from the mean turn's by at most 2.5 times the median."""
    oddness = np.sum(np.diff(turns - turns.mean(axis=0)) ** 4, axis=1) ** 0.25
    return oddness <= 2.5 * np.sort(oddness)[len(oddness) // 2]


def fit_turns(turns, numbers):
    """Fit a straight line over the turns to each sample of a turn, leaving out odd turns.

    It returns the mean turn, its drift from turn to turn, and the number of the middle turn.
    """
    usual = is_usual(turns)
    turns, numbers = turns[usual], numbers[usual]
    drift, mean = np.polyfit(numbers - numbers.mean(), turns, 1)
    # The drift is shrunk to nothing unless it has twice the energy that noise would give it.
    noise = np.mean(np.sum(np.diff(turns[is_usual(turns)] - mean) ** 2, axis=1))
    by_chance = noise / np.sum((numbers - numbers.mean()) ** 2)
    return mean, drift * max(0, 1 - 2 * by_chance / np.sum(np.diff(drift) ** 2)), numbers.mean()


def synchronous_average(signal, weight, periods, block, fade):
    """The part of the signal that repeats, given each block's period in samples.

    It leaves out the kernel's test for evenly spaced joints, so the signal must hold none.
    """
    repeating = np.zeros(len(signal))
    for index in range(1, len(periods) - 1):
        period, origin = periods[index], (index - 1) * block + 8
        if np.isnan(period):
            continue
        overlap = min(int(period / 2), fade // 2)
        width = int(period) + overlap + 10
        numbers = np.arange(int((3 * block - 16 - width) / period) + 1)
        places = origin + period * numbers[:, None] + np.arange(width)
        whole = (weight[places.astype(int)] == 1).all(axis=1)
        if whole.sum() < 6:
            continue
        mean, drift, middle = fit_turns(interpolate(signal, places[whole]), numbers[whole])

        # Each turn fades in over the end of the one before, and each block over its neighbour.
        samples = np.arange(index * block - fade, (index + 1) * block + fade)
        number = np.floor((samples - origin - 3) / period)
        this, before = (
            interpolate(mean, samples - origin - n * period)
            + interpolate(drift, samples - origin - n * period) * (n - middle)
            for n in (number, number - 1)
        )
        into_turn = smoothstep(samples - np.ceil(origin + 3 + number * period), overlap)
        into_block = smoothstep(np.minimum(samples - samples[0], samples[-1] - samples), 2 * fade)
        repeating[samples] += into_block * (before + into_turn * (this - before))
    return repeating
