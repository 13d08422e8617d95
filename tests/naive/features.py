"""Twins of the paper's features, and of the search for their nearest neighbours."""

from itertools import pairwise

import numpy as np


def windows(signal, length, hop):
    """Each window, under a periodic Hann taper of unit energy."""
    taper = 0.5 - 0.5 * np.cos(2 * np.pi * np.arange(length) / length)
    taper /= np.sqrt(np.sum(taper**2))
    for start in range(0, len(signal) - length + 1, hop):
        yield signal[start : start + length] * taper


def space_features(x):
    mean, peak, rms = np.mean(x), np.max(np.abs(x)), np.sqrt(np.mean(x**2))
    shape = rms / np.mean(np.abs(x))
    clearance = peak / np.mean(np.sqrt(np.abs(x))) ** 2

    def moment(order):
        return np.mean((x - mean) ** order) / np.std(x) ** order

    def mobility(y):
        return np.sqrt(np.var(np.diff(y)) / np.var(y))

    return {
        "mean": mean,
        "peak": peak,
        "rms": rms,
        "skewness": moment(3),
        "kurtosis": moment(4),
        "moment_5": moment(5),
        "moment_6": moment(6),
        "peak_factor": peak / max(abs(mean), 0.1 * rms),
        "crest_factor": peak / rms,
        "impulse_factor": peak / np.mean(np.abs(x)),
        "shape_factor": shape,
        "clearance_factor": clearance,
        "margin_factor": clearance / shape,
        "mobility": mobility(x),
        "complexity": mobility(np.diff(x)) / mobility(x),
    }


def spectral_features(x, step_m, band_edges_per_m=()):
    magnitude = np.abs(np.fft.rfft(x))
    wavenumber = np.fft.rfftfreq(len(x), step_m)
    power = magnitude**2
    centroid = np.sum(wavenumber * power) / np.sum(power)

    def moment(order):
        return np.sum((wavenumber - centroid) ** order * power) / np.sum(power)

    spread = np.sqrt(moment(2))
    features = {
        "spectral_centroid": centroid,
        "spectral_spread": spread,
        "spectral_skewness": moment(3) / spread**3,
        "spectral_kurtosis": moment(4) / spread**4,
        "spectral_crest": np.max(magnitude) / np.sqrt(np.mean(power)),
        "spectral_flatness": np.exp(np.mean(np.log(magnitude))) / np.mean(magnitude),
    }
    for low, high in pairwise(band_edges_per_m):
        inside = (low <= wavenumber.round(9)) & (wavenumber.round(9) < high)
        features[f"band_{low}_{high}"] = np.sum(power[inside]) / np.sum(power)
    return features if band_edges_per_m else features | {"spectral_energy": np.sum(power)}


def nearest_distances(reference, queries, count):
    offsets = queries[:, None].astype(float) - reference[None]
    return np.sort(np.sqrt(np.sum(offsets**2, axis=2)), axis=1)[:, :count]
