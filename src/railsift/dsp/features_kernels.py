"""The vectorised kernels behind `railsift.dsp.features`, which gives the formulas.

The innermost loops run across a block of windows, with one window in each SIMD lane, and a block
goes from samples to features without leaving the cache. Blocks are always computed whole, so a
window gets bit-identical features wherever it lies in a tile.

A "slope" is a first difference and a "bend" a second one. `per_x` is `1 / x`. The assertions on
widths prove to the compiler that rows do not overlap, which it needs in order to vectorise.
"""

from enum import IntEnum

import numpy as np

from railsift.core.arrays import Floats, Ints
from railsift.core.kernels import kernel, subroutine


class Space(IntEnum):
    """The row of each space feature."""

    MEAN, PEAK, RMS, SKEWNESS, KURTOSIS, MOMENT_5, MOMENT_6 = range(7)
    PEAK_FACTOR, CREST_FACTOR, IMPULSE_FACTOR, SHAPE_FACTOR = range(7, 11)
    CLEARANCE_FACTOR, MARGIN_FACTOR, MOBILITY, COMPLEXITY = range(11, 15)


class Spectral(IntEnum):
    """The row of each spectral feature. Band ratios start in the row of the energy."""

    CENTROID, SPREAD, SKEWNESS, KURTOSIS, CREST, FLATNESS, ENERGY = range(7)


TERMS = 5
"""One pass over the lanes adds this many terms of a sum, while the sum stays in a register."""

_LANES = 128
# These name the rows of the array of running sums. _M2 to _M6 are central moments.
_MEAN, _M2, _M3, _M4, _M5, _M6, _PEAK, _SCALE, _ABS, _ROOT, _DIFF_1, _DIFF_2 = range(12)
_ENERGY, _PER_ENERGY, _MANTISSA, _EXPONENT, _SUMS = range(12, 17)

_ZERO, _ONE, _TINY, _LOG_2 = np.array([0, 1, 1e-18, np.log(2)], np.float32)
# Peak over mean has a pole for a zero-mean signal, so the mean counts as at least this much of the
# RMS.
_LEAST_MEAN = np.float32(0.1)
# A bin below this share of the mean magnitude is rounding error, which must not zero the flatness.
_LEAST_BIN = np.float32(1e-7)
# This is added to a variance, so that its inverse cube is finite in float32.
_LEAST_VARIANCE = np.float32(1e-10)
# log(m) = 2 atanh(r) = 2 (r + r^3 / 3 + r^5 / 5 + ...), with r = (m - 1) / (m + 1).
_ATANH_SERIES = tuple(np.float32(2 / order) for order in (9, 7, 5, 3, 1))


@subroutine
def _allocate_block(rows: int) -> Floats:
    """Return zeros of shape (rows, lanes), aligned to a cache line. A vector that straddles two
    lines costs twice as much to load."""
    spare = np.zeros(rows * _LANES + 16, np.float32)
    skip = (64 - np.int64(spare.ctypes.data) % 64) // 4
    return spare[skip : skip + rows * _LANES].reshape(rows, _LANES)


@subroutine
def _cut_windows(
    signal: Floats, taper: Floats, hop: int, first: int, phase: Floats, x: Floats
) -> None:
    """Fill `x[n, lane]` with tapered sample n of window `first + lane`.

    `phase` is scratch space for one polyphase component (every `hop`-th sample), in which sample n
    of successive windows is contiguous.
    """
    for offset in range(hop):
        start = first * hop + offset
        for index in range(min(len(phase), (len(signal) - start + hop - 1) // hop)):
            phase[index] = signal[np.uint64(start + index * hop)]
        for shift, n in enumerate(range(offset, len(taper), hop)):
            weight = taper[n]
            for lane in range(_LANES):
                x[n, lane] = weight * phase[np.uint64(shift + lane)]


@subroutine
def _store_features(features: Floats, sums: Floats, out: Floats, first: int) -> None:
    """Copy a block's features to their columns of `out`, and clear the sums for the next."""
    for row in range(len(out)):
        for lane in range(min(_LANES, out.shape[1] - first)):
            out[row, np.uint64(first + lane)] = features[row, lane]
    for row in range(len(sums)):
        for lane in range(_LANES):
            sums[row, lane] = 0


@subroutine
def _invert(value: np.float32) -> np.float32:
    """Return `1 / value`, kept finite for a window of zeros."""
    return np.float32(_ONE / (value + _TINY))


@subroutine
def _sum_magnitudes(x: Floats, length: int, sums: Floats) -> None:
    """Add up the sums that do not need the mean. The rows of `x` past `length` are zeros."""
    assert x.shape[1] == sums.shape[1] == _LANES
    share = np.float32(1 / length)
    for group in range((length + TERMS - 1) // TERMS):
        for lane in range(_LANES):
            total = peak = sizes = roots = slopes = bends = _ZERO
            for term in range(TERMS):
                n = TERMS * group + term
                size, slope = abs(x[n, lane]), x[n + 1, lane] - x[n, lane]
                bend = x[n + 2, lane] - x[n + 1, lane] - slope
                total, peak = total + x[n, lane], max(peak, size)
                sizes, roots = sizes + size, roots + np.sqrt(size)
                slopes, bends = slopes + slope * slope, bends + bend * bend
            sums[_MEAN, lane] += share * total
            sums[_PEAK, lane] = max(sums[_PEAK, lane], peak)
            sums[_ABS, lane] += share * sizes
            sums[_ROOT, lane] += share * roots
            sums[_DIFF_1, lane] += slopes
            sums[_DIFF_2, lane] += bends


@subroutine
def _sum_moments(x: Floats, length: int, sums: Floats) -> None:
    """Add up the central moments. Windows are divided by their peak, so that sixth powers fit in
    float32."""
    assert x.shape[1] == sums.shape[1] == _LANES
    share = np.float32(1 / length)
    for lane in range(_LANES):
        sums[_SCALE, lane] = _invert(sums[_PEAK, lane])
    for group in range((length + TERMS - 1) // TERMS):
        for lane in range(_LANES):
            m2 = m3 = m4 = m5 = m6 = _ZERO
            for term in range(TERMS):
                n = TERMS * group + term
                z = (x[n, lane] - sums[_MEAN, lane]) * sums[_SCALE, lane] * np.float32(n < length)
                square = z * z
                cube = square * z
                m2, m3, m4 = m2 + square, m3 + cube, m4 + square * square
                m5, m6 = m5 + square * cube, m6 + cube * cube
            sums[_M2, lane] += share * m2
            sums[_M3, lane] += share * m3
            sums[_M4, lane] += share * m4
            sums[_M5, lane] += share * m5
            sums[_M6, lane] += share * m6


@kernel
def space_kernel(signal: Floats, taper: Floats, hop: int, out: Floats) -> None:
    """Fill `out` with a row for each feature of `Space` and a column for each window."""
    length = len(taper)
    per_slope, per_bend = np.float32(1 / (length - 1)), np.float32(1 / (length - 2))
    phase = np.zeros(_LANES + length // hop, np.float32)
    x, sums, features = (
        _allocate_block(length + TERMS + 1),
        _allocate_block(_SUMS),
        _allocate_block(len(out)),
    )
    assert x.shape[1] == sums.shape[1] == features.shape[1] == _LANES
    for first in range(0, out.shape[1], _LANES):
        _cut_windows(signal, taper, hop, first, phase, x)
        _sum_magnitudes(x, length, sums)
        _sum_moments(x, length, sums)
        for lane in range(_LANES):
            # Take out the differences that ran into the padding. A sum of differences telescopes,
            # so their means follow from the samples at the window's ends.
            opening, last, closing = x[1, lane], x[length - 1, lane], x[length - 2, lane]
            slopes = sums[_DIFF_1, lane] - last**2
            bends = sums[_DIFF_2, lane] - last**2 - (closing - last - last) ** 2
            slope, bend = last * per_slope, (last - closing - opening) * per_bend
            slope_variance = abs(slopes * per_slope - slope**2)
            bend_variance = abs(bends * per_bend - bend**2)
            mean, peak, m2 = sums[_MEAN, lane], sums[_PEAK, lane], sums[_M2, lane]
            per_m2, per_abs = _ONE / (m2 + _LEAST_VARIANCE), _invert(sums[_ABS, lane])
            per_m3, rms = per_m2 * np.sqrt(per_m2), np.sqrt(m2 * peak * peak + mean * mean)
            per_mean = _invert(max(abs(mean), _LEAST_MEAN * rms))
            shape, clearance = rms * per_abs, peak * _invert(sums[_ROOT, lane] ** 2)
            mobility = np.sqrt(slope_variance * per_m2) * sums[_SCALE, lane]
            slope_mobility = np.sqrt(bend_variance * _invert(slope_variance))
            features[Space.MEAN.value, lane] = mean
            features[Space.PEAK.value, lane] = peak
            features[Space.RMS.value, lane] = rms
            features[Space.SKEWNESS.value, lane] = sums[_M3, lane] * per_m3
            features[Space.KURTOSIS.value, lane] = sums[_M4, lane] * per_m2 * per_m2
            features[Space.MOMENT_5.value, lane] = sums[_M5, lane] * per_m2 * per_m3
            features[Space.MOMENT_6.value, lane] = sums[_M6, lane] * per_m3 * per_m3
            features[Space.PEAK_FACTOR.value, lane] = peak * per_mean
            features[Space.CREST_FACTOR.value, lane] = peak * _invert(rms)
            features[Space.IMPULSE_FACTOR.value, lane] = peak * per_abs
            features[Space.SHAPE_FACTOR.value, lane] = shape
            features[Space.CLEARANCE_FACTOR.value, lane] = clearance
            features[Space.MARGIN_FACTOR.value, lane] = clearance * _invert(shape)
            features[Space.MOBILITY.value, lane] = mobility
            features[Space.COMPLEXITY.value, lane] = slope_mobility * _invert(mobility)
        _store_features(features, sums, out, first)


@subroutine
def _load_terms(waves: Floats, k: int, n: int) -> tuple[np.float32, ...]:
    """Return `TERMS` coefficients as a tuple, so that they stay in registers."""
    return waves[k, n], waves[k, n + 1], waves[k, n + 2], waves[k, n + 3], waves[k, n + 4]


@subroutine
def _fold(x: Floats, partners: Ints, folded: Floats) -> None:
    """Combine the four samples that share a sine and a cosine, which quarters the work.

    The quarters of `folded` serve the cosines of even and of odd bins, then the sines likewise.
    """
    assert x.shape[1] == folded.shape[1] == _LANES
    count = len(partners)
    for n in range(count):
        a, b, c, d = partners[n, 0], partners[n, 1], partners[n, 2], partners[n, 3]
        for lane in range(_LANES):
            outer, inner = x[a, lane] + x[b, lane], x[c, lane] + x[d, lane]
            folded[n, lane], folded[count + n, lane] = outer + inner, outer - inner
        for lane in range(_LANES):
            outer, inner = x[a, lane] - x[b, lane], x[c, lane] - x[d, lane]
            folded[2 * count + n, lane], folded[3 * count + n, lane] = outer - inner, outer + inner


@subroutine
def _transform(waves: Floats, folded: Floats, spectrum: Floats) -> None:
    """Compute `spectrum = waves @ folded`. Even bins use the first half of `folded`, and odd bins
    the second."""
    assert folded.shape[1] == spectrum.shape[1] == _LANES
    count = waves.shape[1]
    for pair in range(len(waves) // 2):
        k = pair // 2 * 4 + pair % 2  # Bins k and k + 2 share their loads.
        for group in range(count // TERMS):
            n = TERMS * group
            lower_wave, upper_wave = _load_terms(waves, k, n), _load_terms(waves, k + 2, n)
            row = np.uint64(pair % 2 * count + n)
            for lane in range(_LANES):
                lower, upper = (spectrum[k, lane], spectrum[k + 2, lane]) if n else (_ZERO, _ZERO)
                for term in range(TERMS):
                    value = folded[row + np.uint64(term), lane]
                    lower += lower_wave[term] * value
                    upper += upper_wave[term] * value
                spectrum[k, lane], spectrum[k + 2, lane] = lower, upper


@subroutine
def _log_mantissa(mantissa: np.float32) -> np.float32:
    """Return the logarithm of a number from 1 to 2, in plain arithmetic so that it vectorises."""
    ratio, series = (mantissa - _ONE) / (mantissa + _ONE), _ZERO
    for term in _ATANH_SERIES:
        series = series * ratio * ratio + term
    return np.float32(series * ratio)


@kernel
def spectral_kernel(
    signal: Floats,
    taper: Floats,
    hop: int,
    dft: tuple[Ints, Floats],
    bin_per_m: float,
    edges: Ints,
    out: Floats,
) -> None:
    """Fill `out` with a row for each feature of `Spectral` and a column for each window.

    The flatness is given as its logarithm. If there are `edges`, the share of the energy between
    each two of those bins replaces the energy.
    """
    length, bins = len(taper), len(taper) // 2 + 1
    share, root_bins, width = np.float32(1 / bins), np.float32(np.sqrt(bins)), np.float32(bin_per_m)
    phase = np.zeros(_LANES + length // hop, np.float32)
    x, sums, features = _allocate_block(length), _allocate_block(_SUMS), _allocate_block(len(out))
    partners, waves = dft
    folded = _allocate_block(4 * len(partners))
    # One buffer holds the samples, then the real parts, then the magnitudes. Each is no longer
    # needed when the next is written, and the reuse keeps the block in the cache.
    real = magnitude = x
    imaginary = _allocate_block(waves.shape[1])
    assert x.shape[1] == sums.shape[1] == features.shape[1] == _LANES
    for first in range(0, out.shape[1], _LANES):
        _cut_windows(signal, taper, hop, first, phase, x)
        _fold(x, partners, folded)
        _transform(waves[0], folded[: len(folded) // 2], real)
        _transform(waves[1], folded[len(folded) // 2 :], imaginary)
        for k in range(bins):
            for lane in range(_LANES):
                power = real[k, lane] ** 2 + imaginary[k, lane] ** 2
                size = magnitude[k, lane] = np.sqrt(power)
                sums[_ENERGY, lane] += power
                sums[_MEAN, lane] += np.float32(k) * power
                sums[_PEAK, lane] = max(sums[_PEAK, lane], size)
                sums[_ABS, lane] += share * size
        for lane in range(_LANES):
            sums[_PER_ENERGY, lane] = _invert(sums[_ENERGY, lane])
            sums[_MEAN, lane] *= sums[_PER_ENERGY, lane]
            sums[_SCALE, lane], sums[_MANTISSA, lane] = _invert(sums[_ABS, lane]), _ONE
        for k in range(bins):
            for lane in range(_LANES):
                size, offset = magnitude[k, lane], np.float32(k) - sums[_MEAN, lane]
                term = (size * offset) ** 2 * sums[_PER_ENERGY, lane]
                sums[_M2, lane] += term
                sums[_M3, lane] += term * offset
                sums[_M4, lane] += term * offset * offset
                # The geometric mean is a running product, kept as mantissa and exponent so that it
                # cannot underflow. That needs one logarithm for a window, not one for each bin.
                product = sums[_MANTISSA, lane] * (size * sums[_SCALE, lane] + _LEAST_BIN)
                bits = np.float32(product).view(np.int32)
                sums[_EXPONENT, lane] += np.float32(np.int32((bits >> 23 & 0xFF) - 127))
                sums[_MANTISSA, lane] = np.int32(bits & 0x7FFFFF | 0x3F800000).view(np.float32)
        for lane in range(_LANES):
            m2, m3, m4 = sums[_M2, lane], sums[_M3, lane], sums[_M4, lane]
            per_m2, energy = _ONE / (m2 + _LEAST_VARIANCE), sums[_ENERGY, lane]
            centroid = sums[_MEAN, lane]
            crest = sums[_PEAK, lane] * np.sqrt(sums[_PER_ENERGY, lane]) * root_bins
            log_product = _LOG_2 * sums[_EXPONENT, lane] + _log_mantissa(sums[_MANTISSA, lane])
            features[Spectral.CENTROID.value, lane] = centroid * width
            features[Spectral.SPREAD.value, lane] = np.sqrt(m2) * width
            features[Spectral.SKEWNESS.value, lane] = m3 * per_m2 * np.sqrt(per_m2)
            features[Spectral.KURTOSIS.value, lane] = m4 * per_m2 * per_m2
            features[Spectral.CREST.value, lane] = crest
            features[Spectral.FLATNESS.value, lane] = share * log_product
            features[Spectral.ENERGY.value, lane] = energy
        for band in range(len(edges) - 1):
            for lane in range(_LANES):
                features[Spectral.ENERGY.value + band, lane] = 0
            for k in range(edges[band], edges[band + 1]):
                for lane in range(_LANES):
                    part = magnitude[k, lane] ** 2 * sums[_PER_ENERGY, lane]
                    features[Spectral.ENERGY.value + band, lane] += part
        _store_features(features, sums, out, first)
