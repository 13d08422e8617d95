"""The paper's 15 space and 7 spectral features of Hann-tapered windows.

Window `w` is the `length` samples from `w * hop`, and is column `w` of a float32 array with a row
for each feature. A window that holds a NaN has NaN among its features; every other has finite
ones, for any float32 signal within `LARGEST_VALUE`.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np

from railsift.core.arrays import Floats, Ints
from railsift.dsp.features_kernels import TERMS, Space, Spectral, space_kernel, spectral_kernel

LARGEST_VALUE = 1e12
"""The squares of values up to this size still add up in float32."""
SPACE_NAMES = tuple(feature.name.lower() for feature in Space)


def spectral_names(band_edges_per_m: Sequence[float] = ()) -> tuple[str, ...]:
    names = tuple(f"spectral_{feature.name.lower()}" for feature in Spectral)
    bands = tuple(f"band_{float(low)}_{float(high)}" for low, high in pairwise(band_edges_per_m))
    return names[: Spectral.ENERGY] + bands if bands else names


def window_count(samples: int, *, length: int, hop: int) -> int:
    return max((samples - length) // hop + 1, 0)


def space_features(signal: Floats, *, length: int, hop: int, out: Floats | None = None) -> Floats:
    """Compute the paper's space-domain features (its Table 3), in the order of `SPACE_NAMES`.

    For a tapered window x, with peak = max |x| and rms = sqrt(mean(x^2)):

        skewness, kurtosis, moment_5, moment_6 = mean((x - mean x)^n) / std(x)^n, for n = 3 to 6
        peak_factor      = peak / max(|mean x|, rms / 10)
        crest_factor     = peak / rms
        impulse_factor   = peak / mean |x|
        shape_factor     = rms / mean |x|
        clearance_factor = peak / mean(sqrt |x|)^2
        margin_factor    = clearance_factor / shape_factor
        mobility         = std(diff x) / std(x)                 (Hjorth, 1970)
        complexity       = mobility(diff x) / mobility(x)
    """
    out = _prepare_output(out, len(SPACE_NAMES), window_count(len(signal), length=length, hop=hop))
    space_kernel(signal, _hann(length), hop, out)
    return out


def spectral_features(
    signal: Floats,
    *,
    length: int,
    hop: int,
    step_m: float,
    band_edges_per_m: Sequence[float] = (),
    out: Floats | None = None,
) -> Floats:
    """Compute the paper's spectral features (its Table 5), in the order of `spectral_names`.

    For a tapered window's one-sided magnitude spectrum X, the centroid, spread, skewness and
    kurtosis are those of wavenumber, weighted by X^2. The others are

        crest    = max X / sqrt(mean(X^2))
        flatness = geometric mean of X / arithmetic mean of X
        energy   = sum(X^2)

    With band edges, each band's share of the energy replaces the energy. A band holds the bins from
    its lower edge up to, and not including, its upper edge.
    """
    names, bin_per_m = spectral_names(band_edges_per_m), 1 / (length * step_m)
    out = _prepare_output(out, len(names), window_count(len(signal), length=length, hop=hop))
    # The nudge keeps a bin that lies on an edge in the band above it, whatever the rounding.
    edges = np.ceil(np.array(band_edges_per_m) / bin_per_m - 1e-9).clip(0, length // 2 + 1)
    dft = _plan_folded_dft(length)
    spectral_kernel(signal, _hann(length), hop, dft, bin_per_m, edges.astype(np.int64), out)
    # The kernel gives the flatness as a logarithm. It can overflow only in a window that holds NaN.
    with np.errstate(over="ignore"):
        np.exp(out[Spectral.FLATNESS], out=out[Spectral.FLATNESS])
    return out


def _prepare_output(out: Floats | None, features: int, windows: int) -> Floats:
    if out is not None and out.shape != (features, windows):
        raise ValueError(f"out must have shape {(features, windows)}")
    return np.empty((features, windows), np.float32) if out is None else out


@lru_cache(maxsize=8)
def _hann(length: int) -> Floats:
    """The periodic Hann window with unit energy."""
    taper = np.sin(np.pi * np.arange(length) / length) ** 2
    return np.asarray(taper / np.sqrt(np.sum(taper**2)), np.float32)


@lru_cache(maxsize=8)
def _plan_folded_dft(length: int) -> tuple[Ints, Floats]:
    """Plan a DFT that uses the symmetries of sine and cosine to do a quarter of the work.

    It returns the groups of four samples that share a sine and a cosine up to sign, and those
    cosines and sines, shaped (2, bins, groups). Sample n goes with `length - n` and, if the length
    is even, with the two that are n from the middle. Sample 0, which the taper makes zero, fills
    every empty place.
    """
    middle, is_odd = divmod(length, 2)
    n = np.arange((middle if is_odd else middle // 2) + 1)
    partners = np.column_stack([n, -n % length, middle - n, middle + n])
    partners[0, 3] = 0
    partners[bool(is_odd) | (2 * n == middle), 2:] = 0
    angles = 2 * np.pi / length * np.outer(np.arange(middle + 1), n)
    waves = np.array([np.cos(angles), np.sin(angles)], np.float32)
    # Both are padded with zeros to whole passes of the kernel.
    spare_bins, spare_folds = (0, -(middle + 1) % 4), (0, -len(n) % TERMS)
    return (
        np.pad(partners, (spare_folds, (0, 0))).astype(np.uint32),
        np.pad(waves, ((0, 0), spare_bins, spare_folds)),
    )
