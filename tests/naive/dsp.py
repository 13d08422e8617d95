"""Twins of the filters, spectra, resampling and peak measurements."""

import numpy as np

MISSING, EDGE = 3, 12
"""The flags of a sample without a value, and of one beyond the run's ends."""


def high_pass(signal, step_m, low_per_m):
    """Each sample less the Hann-weighted mean of the samples near it that are not NaN."""
    rest = np.full(len(signal), np.nan)
    known = np.flatnonzero(~np.isnan(signal))
    for sample in known:
        cycles = (known - sample) * step_m * low_per_m
        weights = np.where(np.abs(cycles) < 0.5, np.cos(np.pi * cycles) ** 2, 0)
        rest[sample] = signal[sample] - np.average(signal[known], weights=weights)
    return rest


def cut_frames(signal, length):
    """Half-overlapping frames, of which the last is padded with zeros."""
    padded = np.concatenate([signal, np.zeros(length)])
    return np.array([padded[i : i + length] for i in range(0, len(signal), length // 2)])


def frame_power(signal, length):
    """P[k] = 2 |DFT(w x)[k]|^2 / (length * sum(w^2)), with w a periodic Hann window."""
    window = 0.5 - 0.5 * np.cos(2 * np.pi * np.arange(length) / length)
    spectra = np.fft.rfft(cut_frames(signal, length) * window)
    return 2 * np.abs(spectra) ** 2 / (length * np.sum(window**2))


def resample(positions, values, flags, point, widest):
    """One channel's value and flag at one grid point. Positions are in grid steps."""
    after = max(np.searchsorted(positions, point), 1)
    spacing = positions[after] - positions[after - 1]
    offsets = (positions - point) / (spacing if 1 < spacing <= widest else 1)
    near = np.abs(offsets) < 6
    kaiser = (np.i0(5 * np.sqrt(1 - (offsets[near] / 6) ** 2)) - 1) / (np.i0(5) - 1)
    weights = np.sinc(0.94 * offsets[near]) * kaiser
    # A gap's flag is on the sample after it, so the first sample beyond reach counts too.
    flag = max([*flags[near], flags[np.argmax(offsets >= 6)]])
    if offsets[0] > -6:
        flag = EDGE
    elif weights.sum() < 0.25:
        flag = max(flag, MISSING)
    return (np.average(values[near], weights=weights) if flag < MISSING else 0), flag


def around(values, place, radius):
    return values[max(place - radius, 0) : place + radius + 1]


def highest_near(score, place, radius):
    return np.nan if np.isnan(score[place]) else np.nanmax(around(score, place, radius))


def width(score, place, radius):
    near = around(score, place, radius)
    reached = np.flatnonzero(near >= 0.75 * np.nanmin(near) + 0.25 * score[place])
    return reached[-1] - reached[0] + 1


def excursion(values, place, radius, mean_radius):
    """The mean and the extremes near a place, where masked values are NaN."""
    if np.isnan(values[place]):
        return np.nan, np.nan, np.nan
    near = around(values, place, radius)
    return np.nanmean(around(values, place, mean_radius)), np.nanmin(near), np.nanmax(near)


def bridged_spans(mask, longest_break):
    spans = []
    for index in np.flatnonzero(mask):
        if spans and index - spans[-1][1] <= longest_break:
            spans[-1][1] = index + 1
        else:
            spans.append([index, index + 1])
    return spans
