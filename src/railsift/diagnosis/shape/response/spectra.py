"""The spectra that the response is fitted to: in hertz, over the usual rail's, without impacts."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from railsift.core.arrays import Complexes, Floats, Ints, Mask
from railsift.core.kernels import kernel
from railsift.diagnosis.shape.frames import FRAME_M, FRAMES_A_BLOCK, Frames
from railsift.diagnosis.shape.response.bands import BANDS_AN_OCTAVE, CENTRES_HZ, TRUE_SHARE
from railsift.diagnosis.shape.response.healthy_rail import SHORTEST_M, curvature_density

BLOCKS_BEHIND = 8
_FRAMES_BEHIND, _FRAMES_AHEAD = 2, 2
"""Beyond a block's own frames."""
_FEWEST_FRAMES = 3
_LONGEST_PER_M = 0.14
"""A frame holds too few cycles of longer waves."""
SLEEPERS_M = (0.5, 0.72)
"""The bands in which the line of the usual sleeper pitches can lie."""
_IMPACT = 2.0
"""A frame with this many times the median level of its neighbours holds a defect."""
_TONE = 30.0
"""A band with this many times the power of those to either side is no resonance of the track."""
_ALIKE_DB = 3.0
"""Blocks of one simulated track differ by about 2 dB, and by 5 dB from one four times stiffer."""
_LONGEST_HOLD, SAME_DB = 4, 1.5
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


def block_spectra(frames: Frames, has_sleepers: Mask) -> Spectra:
    """The mean spectrum around each block, pooled with the blocks behind that look alike.

    Pooling by likeness (non-local means) steadies the fit on uniform track, and yet does not mix
    a bridge with the ballast before it. In a frame where the sleepers' line was not found and
    removed, as `has_sleepers` tells, the bands that may hold it are left out.
    """
    top_per_m = np.minimum(TRUE_SHARE / frames.spacing_m, 1 / SHORTEST_M)
    usual = _usual_power(frames.spectra.shape[1])
    speed_mps = np.where(frames.whole, frames.speed_mps, np.float32(np.nan))
    rows = _band_excess(frames.spectra, usual, speed_mps, top_per_m)
    wavelengths_m = speed_mps[~has_sleepers, None] / CENTRES_HZ
    suspect = (wavelengths_m > SLEEPERS_M[0]) & (wavelengths_m < SLEEPERS_M[1])
    rows[~has_sleepers, :-2] = np.where(suspect, np.nan, rows[~has_sleepers, :-2])
    excess, counts, speeds = _block_means(rows)
    excess_db = 10 * np.log10(excess + np.float32(1e-20))
    per_m = CENTRES_HZ / speeds[:, None]
    usual_db = np.interp(per_m, np.arange(len(usual)) / FRAME_M, 10 * np.log10(usual * FRAME_M))
    density_db = (excess_db + usual_db + 30 * np.log10(speeds[:, None])).astype(np.float32)
    return Spectra(*_pool(excess_db, density_db, counts, speeds))


def choose_fitted_blocks(spectra: Spectra, first_block: int) -> Ints:
    """For each block, the one whose fit it takes: itself, or the last fitted if that looks alike.

    A fit is costly, and on uniform track it hardly changes. One block in `_LONGEST_HOLD` of the
    run's grid is always fitted, so that the choice does not depend on where a tile begins.
    """
    return _choose(spectra.excess_db, spectra.frames, first_block, SAME_DB)


@kernel
def _choose(excess_db: Floats, frames: Floats, first_block: int, same_db: float) -> Ints:
    chosen = np.arange(len(excess_db))
    for block in range(1, len(chosen)):
        last = chosen[block - 1]
        if (first_block + block) % _LONGEST_HOLD == 0:
            continue
        # A fit to a few frames, as at the start of a run, is not worth holding.
        is_ripe = 2 * frames[last, _COMPARED[0]] > frames[block, _COMPARED[0]] > 0
        if is_ripe and _distance_db(excess_db[block], excess_db[last]) < same_db:
            chosen[block] = last
    return chosen


@cache
def _usual_power(bins: int) -> Floats:
    per_m = np.maximum(np.arange(bins), 1) / FRAME_M
    return np.asarray(curvature_density(per_m) / FRAME_M, np.float32)


@kernel
def _band_excess(spectra: Complexes, usual: Floats, speed_mps: Floats, top_per_m: Floats) -> Floats:
    """For each frame, its mean power over `usual` in each band, then its level and its speed."""
    bands = len(CENTRES_HZ)
    rows = np.full((len(spectra), bands + 2), np.nan, np.float32)
    below = np.zeros(len(usual) + 1)
    for frame in range(len(spectra)):
        if np.isnan(speed_mps[frame]):
            continue
        for i in range(len(usual)):
            value = spectra[frame, i]
            below[i + 1] = below[i] + (value.real**2 + value.imag**2) / usual[i]
        bins_a_hz, level, summed = FRAME_M / speed_mps[frame], 0.0, 0
        for band in range(bands):
            if _LONGEST_PER_M <= CENTRES_HZ[band] / speed_mps[frame] <= top_per_m[frame]:
                # Bin i spans i - 1/2 to i + 1/2, so the running sum is read half a bin on.
                low, high = _EDGES_HZ[band] * bins_a_hz + 0.5, _EDGES_HZ[band + 1] * bins_a_hz + 0.5
                rows[frame, band] = (_read(below, high) - _read(below, low)) / (high - low)
                if _COMPARED[0] <= band < _COMPARED[1]:
                    level, summed = level + np.sqrt(rows[frame, band]), summed + 1
        _drop_tones(rows[frame, :bands])
        rows[frame, bands], rows[frame, bands + 1] = (level / max(summed, 1)) ** 2, speed_mps[frame]
    return rows


@kernel
def _drop_tones(row: Floats) -> None:
    """Set to NaN the bands of each tone, before a changing speed smears it into a resonance."""
    power = row.copy()
    for band in range(3, len(row) - 3):
        sides = max(power[band - 3] + power[band - 2], power[band + 2] + power[band + 3]) / 2
        if power[band] > _TONE * sides:
            row[band - 1 : band + 2] = np.nan


@kernel
def _read(table: Floats, index: float) -> float:
    whole = int(index)
    return float(table[whole] + (index - whole) * (table[whole + 1] - table[whole]))


@kernel
def _block_means(rows: Floats) -> tuple[Floats, Floats, Floats]:
    """Around each block: the mean of the frames that hold no impact, their count and speed."""
    blocks, bands = len(rows) // FRAMES_A_BLOCK, rows.shape[1] - 2
    means = np.full((blocks, bands), np.nan, np.float32)
    counts, speeds = np.zeros((blocks, bands), np.float32), np.full(blocks, np.nan, np.float32)
    for block in range(blocks):
        first = block * FRAMES_A_BLOCK
        near = rows[max(first - _FRAMES_BEHIND, 0) : first + FRAMES_A_BLOCK + _FRAMES_AHEAD]
        levels = near[:, bands][~np.isnan(near[:, bands])]
        if len(levels) < _FEWEST_FRAMES:
            continue
        limit = _IMPACT * np.sort(levels)[len(levels) // 2]
        totals, speed, kept = np.zeros(bands), 0.0, 0
        for row in near:
            if row[bands] <= limit:
                speed, kept = speed + row[bands + 1], kept + 1
                for band in range(bands):
                    if not np.isnan(row[band]):
                        totals[band] += row[band]
                        counts[block, band] += 1
        speeds[block] = speed / kept
        for band in range(bands):
            if 2 * counts[block, band] > kept:
                means[block, band] = totals[band] / counts[block, band]
    return means, counts, speeds


@kernel
def _pool(
    excess_db: Floats, density_db: Floats, counts: Floats, speeds: Floats
) -> tuple[Floats, Floats, Floats, Floats]:
    excess, density, frames = np.zeros_like(counts), np.zeros_like(counts), np.zeros_like(counts)
    speed = np.full_like(speeds, np.nan)
    for block in range(len(speeds)):
        total_speed, total_weight = 0.0, 0.0
        for other in range(max(block - BLOCKS_BEHIND, 0), block + 1):
            if np.isnan(speeds[other]):
                continue
            likeness = np.exp(
                -((_distance_db(excess_db[block], excess_db[other]) / _ALIKE_DB) ** 4)
            )
            total_speed += likeness * speeds[other]
            total_weight += likeness
            for band in range(counts.shape[1]):
                if not np.isnan(excess_db[other, band]):
                    weight = likeness * counts[other, band]
                    excess[block, band] += weight * excess_db[other, band]
                    density[block, band] += weight * density_db[other, band]
                    frames[block, band] += weight
        speed[block] = total_speed / total_weight
        for band in range(counts.shape[1]):
            total = frames[block, band] if frames[block, band] > 1 else np.nan
            excess[block, band] /= total
            density[block, band] /= total
    return excess, density, frames, speed


@kernel
def _distance_db(one: Floats, other: Floats) -> float:
    """The spread of the difference between two spectra, in half octaves, around the resonance."""
    total, squares, count = 0.0, 0.0, 0
    for band in range(_COMPARED[0], _COMPARED[1] - 2):
        difference = 0.0
        for near in range(band, band + 3):
            difference += (one[near] - other[near]) / 3
        if not np.isnan(difference):
            total, squares, count = total + difference, squares + difference**2, count + 1
    return float(np.sqrt(max(squares / count - (total / count) ** 2, 0.0))) if count else 0.0
