"""A matched-filter bank of pulse templates, with CFAR normalisation.

In white noise, the best linear test for a pulse of known shape is to correlate with it. A defect's
length and phase are unknown, so the whitened signal passes through a bank of band-pass templates,
and only the power of each one's analytic (complex) output is used.

1. `template_ratios` divides each output's power by its local noise power. This is cell-averaging
CFAR (constant false-alarm rate) normalisation: healthy track gives a ratio of about 1 whatever its
roughness, so one threshold serves the whole run.
2. `pulse_score` lowers the ratios where the signal rings, and keeps the best template's.

A constant whose note gives no derivation is empirical. `benchmarks/ablation.py` measures what the
short noise window and the ringing penalty each earn on simulated runs.
"""

from functools import cache

import numpy as np

from railsift.core.arrays import Complexes, Floats, Ints, Mask
from railsift.core.kernels import kernel, subroutine
from railsift.dsp import fft

STRIDE = 2
"""The bank decimates by this factor. Its templates pass nothing near the grid's Nyquist wavenumber,
and a complex output needs only half as many samples as a real one."""
MARGIN_M = 3.2
"""The overlap on each side of an FFT block (overlap-save), which holds a template's tails."""
CELL_M = 1.6
"""The noise power is estimated once for each cell of this length."""
CELLS_BEHIND, CELLS_AHEAD = 12, 10
"""The long CFAR window, 36.8 m with the cell under test. Looking ahead delays a live alarm."""
_FLANK_CYCLES = (1.0, 4.0)
"""Ringing is measured from 1 to 4 of a template's cycles away, on both sides of a sample."""

_BLOCK_M = 25.6
"""The track that one FFT yields. With its margins that is 1,280 samples of a 25 mm grid."""
_SHORT_WINDOW_CYCLES = 35.0
"""The short CFAR window reaches this many of a template's cycles to each side."""
_SHORT_WINDOW_WEIGHT = 0.95
"""The short window's estimate scatters more, so it must be clearly the higher to count."""
_CLIP = 5.0
"""Powers count for at most this many times a robust first estimate of the noise power, so that one
defect does not raise the noise estimate and hide the next."""
_NOISE_FLOOR = 0.02
"""The least noise power, where whitened track has about 1. It keeps silence from scoring."""
_RINGING_ONSET = 1.7
"""The mean ratio in the flanks above which the penalty starts. Noise alone gives about 1."""
_RINGING_SHARED = 0.3
"""Ringing leaks into other templates, so each bears this share of the worst one's excess."""
MAX_PENALTY = 6.0
"""The penalty is capped, so that a large impact is an event however it rings."""


def template_shapes(step_m: float) -> tuple[Floats, Floats]:
    """Return each template's peak wavenumber k0, in cycles a metre, and its exponent p.

    A template's gain at wavenumber k is

        (r exp(-r^2 / 2)) ^ p,  with r = k / k0.

    Once whitened, the spectrum of a dip or a hump rises as k^2 (p = 2, the Ricker wavelet), and
    that of a cusp or a step as the square root of k (p = 1/2), until the defect's own length or the
    sensor cuts it off. There are 1.5 dips to an octave, and 1 of the broader cusps.
    """
    highest_per_m = 0.25 / step_m
    octaves = np.log2(highest_per_m)
    dips = np.geomspace(1.0, highest_per_m, round(1.5 * octaves) + 1)
    cusps = np.geomspace(1.5, 0.6 * highest_per_m, round(octaves))
    return np.concatenate([dips, cusps]), np.repeat([2.0, 0.5], [len(dips), len(cusps)])


def template_gains(per_m: Floats, step_m: float) -> Floats:
    """Return each template's gain at these wavenumbers, before it is scaled to unit energy."""
    peaks_per_m, exponents = template_shapes(step_m)
    ratio = per_m / peaks_per_m[:, None]
    return np.asarray((ratio * np.exp(-(ratio**2) / 2)) ** exponents[:, None])


@cache
def _design_templates(step_m: float) -> tuple[Floats, Ints, Ints]:
    """Return each template's gain by FFT bin, the near and far ends of its flanks in output
    samples, and the reach of its short CFAR window in cells."""
    peaks_per_m = template_shapes(step_m)[0]
    length = round((_BLOCK_M + 2 * MARGIN_M) / step_m)
    per_m = np.arange(length // STRIDE) / (length * step_m)
    gains = template_gains(per_m, step_m)
    # Both ends of the band are rolled off, below 0.5 cycles a metre and above 0.375 of the grid's
    # rate. That keeps each impulse response short enough for the margins.
    gains *= -np.expm1(-((per_m / 0.5) ** 2)) / (1 + (per_m * step_m / 0.375) ** 16)
    # White noise of unit variance then gives an output of unit power.
    gains /= np.sqrt(np.sum(gains**2, axis=1, keepdims=True) / length * STRIDE**2)
    flanks = np.maximum(np.round(_FLANK_CYCLES / peaks_per_m[:, None] / (STRIDE * step_m)), [3, 10])
    short_cells = np.minimum(
        np.ceil(_SHORT_WINDOW_CYCLES / peaks_per_m / CELL_M), CELLS_AHEAD
    ).astype(np.int64)
    return gains.astype(np.float32), flanks.astype(np.int64), short_cells


def pulse_score(white: Floats, usable: Mask, step_m: float) -> Floats:
    """Score a whitened signal by its best template, at every `STRIDE`-th sample.

    A pulse of energy E that matches a template, in noise of unit variance, scores about E / 2. The
    signal is a whole number of 25.6 m blocks long, and the first and last blocks score zero.
    """
    ratios, flanks = template_ratios(white, usable, step_m), _design_templates(step_m)[1]
    return _penalise_and_combine(ratios, flanks, round(_BLOCK_M / step_m) // STRIDE, MAX_PENALTY)


def template_ratios(white: Floats, usable: Mask, step_m: float) -> Floats:
    """Return each template's output power over its local noise power, shaped (templates, samples /
    `STRIDE`).

    Samples that are not `usable` give zero, and take no part in the noise estimate.
    """
    gains, _, short_cells = _design_templates(step_m)
    block, margin = round(_BLOCK_M / step_m), round(MARGIN_M / step_m)
    spectra = fft.frame_spectra(white, np.ones(block + 2 * margin), block, lead=margin)
    weights = usable[::STRIDE].astype(np.float32)
    ratios = np.empty((len(gains), len(weights)), np.float32)
    output = np.empty((len(spectra), gains.shape[1]), np.complex64)
    cell = round(CELL_M / step_m) // STRIDE
    for gain, short, ratio in zip(gains, short_cells, ratios, strict=True):
        # The inverse of only the positive wavenumbers is the analytic signal, decimated by two.
        fft.filtered_ifft(spectra, gain, output)
        _normalise_cfar(output, margin // STRIDE, weights, (cell, short), ratio)
    return ratios


@kernel
def _normalise_cfar(
    output: Complexes, margin: int, usable: Floats, sizes: tuple[int, int], ratio: Floats
) -> None:
    """Fill `ratio` with the power of one template's `output` over its local noise power.

    `output` has a row for each FFT block, with its margins. `sizes` holds the samples in a cell and
    the reach of the short window in cells.

    The noise power is the mean of the clipped power over a long or a short window, whichever is
    greater. Ringing can swell within metres, and a short template has enough cycles in that
    distance to follow it.
    """
    cell, short = sizes
    block, cells = output.shape[1] - 2 * margin, len(ratio) // cell
    for row in range(len(output)):
        values, out, weights = output[row, margin:], ratio[row * block :], usable[row * block :]
        for i in range(block):
            out[i] = (values[i].real ** 2 + values[i].imag ** 2) * weights[i]
    # First pass: a robust level, from the fourth root of each cell's mean power. The root keeps a
    # cell that holds an impact from dominating the average over the cells behind.
    power, weight = ratio.reshape(cells, cell), usable.reshape(cells, cell)
    counts, sums = np.empty(cells, np.float32), np.empty(cells, np.float32)
    for index in range(cells):
        count, total = np.float32(0), np.float32(0)
        for i in range(cell):
            count += weight[index, i]
            total += power[index, i]
        counts[index], sums[index] = count, np.sqrt(np.sqrt(total * count**3))
    root_level = _average_cells(sums, counts, CELLS_BEHIND, 0)
    # Second pass: sum each cell's power, clipped at a multiple of that level.
    for index in range(cells):
        limit, total = np.float32(_CLIP) * root_level[index] ** 4, np.float32(0)
        limit = limit if limit > 0 else np.float32(np.inf)
        for i in range(cell):
            total += power[index, i] if power[index, i] < limit else limit
        sums[index] = total
    long_mean = _average_cells(sums, counts, CELLS_BEHIND, CELLS_AHEAD)
    short_mean = _average_cells(sums, counts, short, short) * np.float32(_SHORT_WINDOW_WEIGHT)
    for index in range(cells):
        scale = np.float32(1) / max(long_mean[index], short_mean[index], np.float32(_NOISE_FLOOR))
        for i in range(cell):
            power[index, i] *= scale


@subroutine
def _average_cells(sums: Floats, counts: Floats, behind: int, ahead: int) -> Floats:
    """Divide `sums` by `counts`, each added up over a moving window of cells. The result is zero
    where the window is empty or runs off an end."""
    size = len(sums) - behind - ahead
    total, count = np.zeros(size, np.float32), np.zeros(size, np.float32)
    for shift in range(behind + ahead + 1):
        shifted_sums, shifted_counts = sums[shift:], counts[shift:]
        for i in range(size):
            total[i] += shifted_sums[i]
            count[i] += shifted_counts[i]
    means = np.zeros(len(sums), np.float32)
    for i in range(size):
        means[behind + i] = total[i] / (count[i] + np.float32(1e-20))
    return means


@kernel
def _penalise_and_combine(ratios: Floats, flanks: Ints, block: int, max_penalty: float) -> Floats:
    """Divide each ratio by its ringing penalty, and keep the largest over the templates.

    A whitened defect is over within a cycle, while a burst of wheelset ringing lasts for many. So

        excess[t] = mean of template t's ratio over both flanks - _RINGING_ONSET
        penalty[t] = min(1 + max(0, excess[t], _RINGING_SHARED * max(excess)), max_penalty)
    """
    templates, length = ratios.shape
    score = np.zeros(length, np.float32)
    ringing, shared = np.empty((templates, block), np.float32), np.empty(block, np.float32)
    sums = np.empty((3, 3 * block), np.float32)
    for start in range(block, length - block, block):
        for i in range(block):
            shared[i] = 0
        for template in range(templates):
            near, far = flanks[template, 0], flanks[template, 1]
            behind = _sum_windows(
                ratios[template, start - far :], far - near + 1, block + 2 * far + 1, sums
            )
            ahead, scale = behind[far + near :], np.float32(0.5 / (far - near + 1))
            excess = ringing[template]
            for i in range(block):
                excess[i] = (behind[i] + ahead[i]) * scale - np.float32(_RINGING_ONSET)
                shared[i] = max(shared[i], np.float32(_RINGING_SHARED) * excess[i])
        out = score[start:]
        for template in range(templates):
            source, excess = ratios[template, start:], ringing[template]
            for i in range(block):
                penalty = np.float32(1) + max(excess[i], shared[i])
                out[i] = max(out[i], source[i] / min(penalty, np.float32(max_penalty)))
    return score


@subroutine
def _sum_windows(values: Floats, width: int, length: int, work: Floats) -> Floats:
    """Return the sum of every `width` consecutive ones of the first `length` values.

    Sums of 1, 2, 4 ... values are built by doubling, and added up by the bits of `width`. Unlike a
    running sum, every loop is vectorised. `work` has three rows of room.
    """
    total: Floats = work[2]
    partial, count = values, length - width + 1
    for i in range(count):
        total[i] = 0
    size, row = 1, 0
    while True:
        if width & size:
            part = partial[width % size :]
            for i in range(count):
                total[i] += part[i]
        if 2 * size > width:
            return total
        doubled, later = work[row], partial[size:]
        for i in range(length - 2 * size + 1):
            doubled[i] = partial[i] + later[i]
        partial, size, row = doubled, 2 * size, 1 - row
