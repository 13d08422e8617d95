"""The spectra that the response is fitted to: in hertz, over the usual rail's, without impacts."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from railsift.core.arrays import Complexes, Floats, Ints
from railsift.core.kernels import kernel, subroutine
from railsift.diagnosis.shape.frames import FRAME_M, FRAMES_A_BLOCK, Frames
from railsift.diagnosis.shape.response.bands import BANDS_AN_OCTAVE, CENTRES_HZ, TRUE_SHARE
from railsift.diagnosis.shape.response.healthy_rail import SHORTEST_M, curvature_density
from railsift.dsp.missing import median_of_known

BLOCKS_BEHIND = 8
_NEAR_FRAMES = np.arange(-2, FRAMES_A_BLOCK + 2)
"""A block's spectrum is that of its own frames, and of two more to either side."""
_FEWEST_FRAMES = 3
_LONGEST_PER_M = 0.14
"""A frame holds too few cycles of longer waves."""
_IMPACT = 2.0
"""A frame with this many times the median level of its neighbours holds a defect."""
_TONE = 30.0
"""A band with this many times the power of those to either side is no resonance of the track."""
_ALIKE_DB = 3.0
"""Blocks of one simulated track differ by about 2 dB, and by 5 dB from one four times stiffer."""
_LONGEST_HOLD, _SAME_DB = 4, 2.0
_COMPARED = tuple(int(band) for band in np.searchsorted(CENTRES_HZ, (20, 160)))
_EDGES_HZ = np.append(CENTRES_HZ, CENTRES_HZ[-1] * 2 ** (1 / BANDS_AN_OCTAVE)) * 2 ** (
    -0.5 / BANDS_AN_OCTAVE
)


@dataclass(frozen=True)
class Spectra:
    """A row for each block and a column for each band, which is NaN where it was not sampled."""

    excess_db: Floats
    """Over the spectrum that a wheel would give if it followed the usual rail exactly."""
    density_db: Floats
    """The acceleration's power for each hertz, in which a sensor's noise is flat."""
    frames: Floats
    """How many frames were averaged."""
    speed_mps: Floats
    """Their mean speed, one for each block."""

    def take(self, blocks: Ints) -> "Spectra":
        return Spectra(*(rows[blocks] for rows in vars(self).values()))


def block_spectra(frames: Frames) -> Spectra:
    """The mean spectrum around each block, pooled with the blocks behind that look alike.

    Pooling by likeness (non-local means) steadies the fit on uniform track, and yet does not mix
    a bridge with the ballast before it.
    """
    top_per_m = np.minimum(TRUE_SHARE / frames.spacing_m, 1 / SHORTEST_M)
    usual = _usual_power(frames.spectra.shape[1])
    speed_mps = np.where(frames.whole, frames.speed_mps, np.float32(np.nan))
    rows = np.full((len(speed_mps), len(CENTRES_HZ)), np.nan, np.float32)
    levels = _band_excess(frames.spectra, 1 / usual, speed_mps, top_per_m, rows)

    near = np.arange(0, len(rows), FRAMES_A_BLOCK)[:, None] + _NEAR_FRAMES
    near_levels = np.where((near >= 0) & (near < len(rows)), levels.take(near, mode="clip"), np.nan)
    is_kept = near_levels <= _IMPACT * median_of_known(near_levels, axis=1)[:, None]
    is_kept &= np.count_nonzero(~np.isnan(near_levels), axis=1)[:, None] >= _FEWEST_FRAMES
    kept = np.where(is_kept.any(axis=1), is_kept.sum(axis=1), np.nan).astype(np.float32)[:, None]
    speeds = np.where(is_kept, speed_mps.take(near, mode="clip"), 0).sum(axis=1) / kept[:, 0]
    sums = np.zeros((2, len(near), len(CENTRES_HZ)), np.float32)
    _sum_frames(rows, np.where(is_kept, near, -1), sums)
    totals, counts = sums
    excess_db = 10 * np.log10(
        totals / np.where(2 * counts > kept, counts, np.float32(np.nan)) + 1e-20
    )
    usual_db = 10 * np.log10(usual * FRAME_M)
    bins = np.fmin(CENTRES_HZ.astype(np.float32) * FRAME_M / speeds[:, None], len(usual) - 1)
    density_db = excess_db + usual_db[np.rint(bins).astype(int)] + 30 * np.log10(speeds[:, None])

    pooled = np.zeros((4, *counts.shape), np.float32)
    _pool(excess_db, density_db, counts, speeds, pooled)
    excess_db, density_db = pooled[:2] / np.where(pooled[2] > 1, pooled[2], np.float32(np.nan))
    weights = np.where(pooled[3, :, 1] > 0, pooled[3, :, 1], np.float32(np.nan))
    return Spectra(excess_db, density_db, pooled[2], pooled[3, :, 0] / weights)


def choose_fitted_blocks(spectra: Spectra, first_block: int) -> Ints:
    """For each block, the one whose fit it takes: itself, or the last fitted if that looks alike.

    A fit is costly, and on uniform track it hardly changes. One block in `_LONGEST_HOLD` of the
    run's grid is always fitted, so that the choice does not depend on where a tile begins.
    """
    chosen = np.arange(len(spectra.frames))
    _choose(spectra.excess_db, spectra.frames, first_block, chosen)
    return chosen


@kernel
def _choose(excess_db: Floats, frames: Floats, first_block: int, chosen: Ints) -> None:
    for block in range(1, len(chosen)):
        last = chosen[block - 1]
        if (first_block + block) % _LONGEST_HOLD == 0:
            continue
        # A fit to a few frames, as at the start of a run, is not worth holding.
        is_ripe = 2 * frames[last, _COMPARED[0]] > frames[block, _COMPARED[0]] > 0
        if is_ripe and _distance_db(excess_db[block], excess_db[last]) < _SAME_DB:
            chosen[block] = last


@cache
def _usual_power(bins: int) -> Floats:
    per_m = np.maximum(np.arange(bins), 1) / FRAME_M
    return np.asarray(curvature_density(per_m) / FRAME_M, np.float32)


@kernel
def _band_excess(
    spectra: Complexes, weights: Floats, speed_mps: Floats, top_per_m: Floats, rows: Floats
) -> Floats:
    """Fill each frame's row with its mean weighted power in each band, and return its level."""
    levels, power = np.empty(len(rows), np.float32), np.empty(len(weights), np.float32)
    below, means = np.empty(len(weights) + 1), np.empty(rows.shape[1], np.float32)
    for frame in range(len(rows)):
        levels[frame], below[0] = np.nan, 0.0
        if np.isnan(speed_mps[frame]):
            continue
        used = min(int(1.1 * top_per_m[frame] * FRAME_M) + 2, len(weights))
        for i in range(used):
            value = spectra[frame, i]
            power[i] = (value.real * value.real + value.imag * value.imag) * weights[i]
        for i in range(used):
            below[i + 1] = below[i] + power[i]
        bins_a_hz, level, summed = FRAME_M / speed_mps[frame], 0.0, 0
        lowest_hz, highest_hz = (
            _LONGEST_PER_M * speed_mps[frame],
            top_per_m[frame] * speed_mps[frame],
        )
        for band in range(len(means)):
            means[band] = np.nan
            if lowest_hz <= CENTRES_HZ[band] <= highest_hz:
                # Bin i spans i - 1/2 to i + 1/2, so the running sum is read half a bin on.
                low, high = _EDGES_HZ[band] * bins_a_hz + 0.5, _EDGES_HZ[band + 1] * bins_a_hz + 0.5
                means[band] = (_read(below, high) - _read(below, low)) / (high - low)
                if _COMPARED[0] <= band < _COMPARED[1]:
                    level, summed = level + np.sqrt(means[band]), summed + 1
            rows[frame, band] = means[band]
        _drop_tones(means, rows[frame])
        level /= max(summed, 1)
        levels[frame] = level * level
    return levels


@subroutine
def _drop_tones(power: Floats, row: Floats) -> None:
    """Set to NaN the bands of each tone, before a changing speed smears it into a resonance."""
    for band in range(3, len(row) - 3):
        longer, shorter = power[band - 3] + power[band - 2], power[band + 2] + power[band + 3]
        if 2 * power[band] > _TONE * (shorter if shorter > longer else longer):
            row[band - 1] = row[band] = row[band + 1] = np.nan


@subroutine
def _read(table: Floats, index: float) -> float:
    whole = np.uint32(index)
    return float(table[whole] + (index - whole) * (table[whole + 1] - table[whole]))


@kernel
def _sum_frames(rows: Floats, near: Ints, sums: Floats) -> None:
    """Add up the known values of each block's `near` frames, and their count. -1 is no frame."""
    for block in range(len(near)):
        totals, counts = sums[0, block], sums[1, block]
        for n in range(near.shape[1]):
            if near[block, n] >= 0:
                row = rows[near[block, n]]
                for band in range(len(row)):
                    totals[band] += np.float32(0) if np.isnan(row[band]) else row[band]
                    counts[band] += np.float32(0) if np.isnan(row[band]) else np.float32(1)


@kernel
def _pool(
    excess_db: Floats, density_db: Floats, counts: Floats, speeds: Floats, sums: Floats
) -> None:
    """Add up both spectra and the counts, each weighted by likeness, over the blocks behind.

    The fourth of the `sums` gets the weighted speed and the weight, in its first two columns.
    """
    for block in range(len(speeds)):
        for other in range(max(block - BLOCKS_BEHIND, 0), block + 1):
            if np.isnan(speeds[other]):
                continue
            apart = _distance_db(excess_db[block], excess_db[other]) / _ALIKE_DB
            likeness = np.float32(np.exp(-apart * apart * apart * apart))
            sums[3, block, 0] += likeness * speeds[other]
            sums[3, block, 1] += likeness
            for band in range(counts.shape[1]):
                if not np.isnan(excess_db[other, band]):
                    weight = likeness * counts[other, band]
                    sums[0, block, band] += weight * excess_db[other, band]
                    sums[1, block, band] += weight * density_db[other, band]
                    sums[2, block, band] += weight


@subroutine
def _distance_db(one: Floats, other: Floats) -> float:
    """The spread of the difference between two spectra, in half octaves, around the resonance."""
    total, squares, count = 0.0, 0.0, 0
    for band in range(_COMPARED[0], _COMPARED[1] - 2):
        difference = 0.0
        for near in range(band, band + 3):
            difference += (one[near] - other[near]) / 3
        if not np.isnan(difference):
            total, squares, count = total + difference, squares + difference * difference, count + 1
    return (
        float(np.sqrt(max(squares / count - total * total / (count * count), 0.0)))
        if count
        else 0.0
    )
