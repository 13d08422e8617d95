"""Twins of the matched detector's stages: whitening, bank, size branch and flat discount."""

import numpy as np

from naive.dsp import around, cut_frames, frame_power


def whiten(signal, weight, spacing_m, step_m):
    """Convolve each 6.4 m with the minimum-phase inverse of the spectrum around it."""
    length = round(6.4 / step_m)
    amplitudes = np.sqrt(frame_power(signal, length))
    shares = cut_frames(weight, length).mean(axis=1)
    white = np.zeros(len(signal))
    for index, start in enumerate(range(0, len(signal), length)):
        near = [j for j in range(len(shares)) if -48 <= j - 2 * index <= 3 and shares[j] > 0.6]
        if not near:
            continue
        here = slice(start, start + length)
        amplitude = np.average(amplitudes[near], axis=0, weights=shares[near])
        top = int(0.37 * 6.4 / max([step_m, *spacing_m[here][weight[here] > 0]]))
        amplitude[top + 1 :] = np.maximum(amplitude[top + 1 :], amplitude[top - 3 : top + 1].mean())
        amplitude[:2] = amplitude[2]
        amplitude = np.maximum(amplitude, amplitude.max() / 3000)
        # A bin of unit white noise has the power 2 / length, and a Rayleigh amplitude.
        gain = np.sqrt(np.pi) / 2 * np.sqrt(2 / length) / amplitude
        taps = minimum_phase_taps(gain) * np.cos(np.pi / 2 * np.arange(length) / length)
        past = np.concatenate([np.zeros(length), signal])[start + 1 : start + 2 * length]
        white[here] = np.convolve(past, taps, "valid")
    return white


def minimum_phase_taps(gain):
    """The exponential of the causal part of the real cepstrum."""
    cepstrum = np.fft.irfft(np.log(gain))
    half = len(cepstrum) // 2
    causal = cepstrum * np.concatenate([[1], np.full(half - 1, 2), [1], np.zeros(half - 1)])
    return np.fft.ifft(np.exp(np.fft.fft(causal))).real


def templates(step_m):
    """Each template's peak wavenumber and exponent."""
    highest = 0.25 / step_m
    dips = np.geomspace(1, highest, round(1.5 * np.log2(highest)) + 1)
    cusps = np.geomspace(1.5, 0.6 * highest, round(np.log2(highest)))
    return [(peak, 2) for peak in dips] + [(peak, 0.5) for peak in cusps]


def template_power(white, step_m, peak_per_m, exponent):
    """The analytic output's power at every second sample, from one FFT of the whole signal."""
    length = 2 * len(white)
    per_m = np.maximum(np.fft.fftfreq(length, step_m), 0)
    gain = (per_m / peak_per_m * np.exp(-((per_m / peak_per_m) ** 2) / 2)) ** exponent
    gain *= (1 - np.exp(-((per_m / 0.5) ** 2))) / (1 + (per_m * step_m / 0.375) ** 16)
    output = np.fft.ifft(np.fft.fft(white, length) * gain)
    return np.abs(output[: len(white) : 2]) ** 2 / np.mean(gain**2)


def normalise_cfar(power, usable, cell, short_cells):
    """Power over the greater of its clipped means in a long and a short window of cells."""
    power, counts = (power * usable).reshape(-1, cell), usable.reshape(-1, cell).sum(axis=1)
    means = power.sum(axis=1) / np.maximum(counts, 1)

    def average(values, index, behind, ahead):
        near = slice(index - behind, index + ahead + 1)
        if index < behind or index + ahead >= len(values) or not counts[near].any():
            return 0
        return np.average(values[near], weights=counts[near])

    limits = [5 * average(means**0.25, i, 12, 0) ** 4 or np.inf for i in range(len(means))]
    clipped = np.minimum(power, np.array(limits)[:, None]).sum(axis=1) / np.maximum(counts, 1)
    noise = [
        max(average(clipped, i, 12, 10), 0.95 * average(clipped, i, short_cells, short_cells), 0.02)
        for i in range(len(means))
    ]
    return (power / np.array(noise)[:, None]).ravel()


def template_ratios(white, usable, step_m):
    return np.array(
        [
            normalise_cfar(
                template_power(white, step_m, peak_per_m, exponent),
                usable[::2],
                cell=round(0.8 / step_m),
                short_cells=min(int(np.ceil(35 / peak_per_m / 1.6)), 10),
            )
            for peak_per_m, exponent in templates(step_m)
        ]
    )


def pulse_score(ratios, step_m, at):
    """The best ratio at one sample, each divided by its penalty for ringing 1 to 4 cycles away."""
    excess = []
    for ratio, (peak_per_m, _) in zip(ratios, templates(step_m), strict=True):
        cycle = 1 / (peak_per_m * 2 * step_m)
        lags = np.arange(max(round(cycle), 3), max(round(4 * cycle), 10) + 1)
        excess.append(np.mean([ratio[at - lags], ratio[at + lags]]) - 1.7)
    penalties = [min(1 + max(0, each, 0.3 * max(excess)), 6) for each in excess]
    return np.max(ratios[:, at] / penalties)


def size_score(signal, usable, step_m):
    """The squared signal over 2.5 times the greatest of three medians of the cells' power."""
    cells = np.where(usable, signal.astype(float), np.nan).reshape(-1, round(1.6 / step_m))
    power = np.mean(cells**2, axis=1)

    def median(values):
        known = np.sort(values[~np.isnan(values)])
        return known[len(known) // 2] if len(known) >= 5 else 0

    variance = np.full(len(power), np.inf)
    for i in range(24, len(power) - 10):
        ahead = median(power[i + 1 : i + 11])
        behind = max(median(power[i - 24 : i]), median(power[i - 8 : i]))
        if ahead and behind:
            variance[i] = max(ahead, behind)
    return (signal**2 / (2.5 * np.repeat(variance, cells.shape[1]))).reshape(-1, 2).max(axis=1)


def discount_flat(score, at, period, slack):
    """One score, divided by what the same place on the wheel scored in the last 12 turns."""
    places = [at - round(turn * period) for turn in range(1, 13)]
    known = [place for place in places if place >= 0 and not np.isnan(score[place])]
    earlier = np.sort([np.nanmax(around(score, place, slack)) for place in known])
    if len(earlier) < 3:
        return np.nan
    usual = min(earlier[:-1].mean(), 3 * earlier[len(earlier) // 3])
    return score[at] / max(2 * usual / 3 - 1, 1)
