"""Follow an odometer whose error changes within a window of `matching`, by dynamic time warping.

A speed that is late by T is wrong by a T while the train accelerates, which near a station is over
a tenth. So the run is cut into blocks of 8 m, and each is correlated with the line at several
stretches and at every lag near a first guess. The Viterbi algorithm then finds the path with the
most evidence and the least bending. A path finds some agreement on any rail, so it is kept only
where the evidence is well above that.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, ndimage

from railsift.core.arrays import Complexes, Floats, Ints, Mask
from railsift.diagnosis.traces import TEXTURE_A_METRE
from railsift.line.alignment import Alignment

# Lengths are in cells of texture. Costs and evidence are log-likelihood ratios, and were chosen on
# simulated metro runs over the same track and over others.
BLOCK = 8 * TEXTURE_A_METRE
BAND_PER_M = (0.15, 1.4)
_REACH = 32 * TEXTURE_A_METRE
"""How far from the first guess a block is sought."""
_HALF_STEPS = np.arange(-4, 5)
"""The lag changes by so many cells in half a block, which stretches it by up to a quarter."""
_STRETCH_COST, _TURN_COST, _SHIFT_COST, _JUMP_COST = 0.03, 0.7, 0.8, 14.0
"""For each half step of a block, each change of those, each cell of shift, and a jump."""
_INDEPENDENT_VALUES, _USUAL_COHERENCE, _CHANCE = 10, 0.75, 1.5
"""A block of coherence C has the evidence -N ln(1 - r C) less a constant, for these N and r."""
_NEIGHBOURS, _LEAST_EVIDENCE = 8, 2.0
"""So many blocks in a row are kept if they have this mean evidence, net of their bending.
On another track it reached 1.5, and on the same track its median was over 4."""
_FAINT_EVIDENCE = 0.3
"""About the median on another track."""
_FEWEST_KEPT, _DOUBTFUL_BLOCKS = 24, 40
"""As in `matching`, 192 m make an alignment, and 320 m that disagree are unmatched."""
_CLOSE = 2
"""A guess that is within this of the path is as good."""
_PIECE, _OVERLAP = 512, 32
"""A long run is followed in pieces of so many blocks, which bounds the memory."""

Pairs = Sequence[tuple[Complexes, Complexes]]
"""For each rail, the analytic textures of the run and the line, which are 0 where not assessed."""


def bend(pairs: Pairs, guess: Alignment) -> Alignment | None:
    """The map from the run's cells to the line's near `guess`, or None if too little agrees.

    Both maps are in cells, and rise. The result is `guess` itself if that follows the rail as well.
    """
    middles = (np.arange(len(pairs[0][0]) // BLOCK) + 0.5) * BLOCK
    if len(middles) < _FEWEST_KEPT:
        return None
    guesses = guess.to_line(middles) - middles
    lags, is_tested, is_kept = _follow(pairs, guesses.round().astype(int))
    places = np.where(is_kept, middles + lags, -np.inf)
    kept = np.flatnonzero(places > np.maximum.accumulate(np.append(-np.inf, places))[:-1])
    if len(kept) < _FEWEST_KEPT:
        return None
    if (np.abs(lags - guesses)[kept] > _CLOSE).sum() < _NEIGHBOURS / 2 and guess.match > 0:
        return guess
    spans, missed = [], 0
    for before, after in pairwise([-1, *kept, len(middles)]):
        tested = before + 1 + np.flatnonzero(is_tested[before + 1 : after])
        missed += len(tested) * (len(tested) >= _NEIGHBOURS)
        if len(tested) >= _DOUBTFUL_BLOCKS:
            spans.append((float(tested[0] * BLOCK), float((tested[-1] + 1) * BLOCK)))
        elif before >= 0 and after < len(middles):
            apart = min(after - before, _NEIGHBOURS) + 0.1 * (after - before)
            if abs(lags[after] - lags[before]) > 2 * _HALF_STEPS[-1] * (1 + apart):
                spans.append((middles[before], middles[after]))  # It slipped.
    match = 1 - missed / max(int(is_tested.sum()), 1)
    return Alignment(middles[kept], places[kept], guess.rails, match, tuple(spans))


def _follow(pairs: Pairs, guesses: Ints) -> tuple[Floats, Mask, Mask]:
    """Each block's lag, whether run and line both have signal there, and whether they agree."""
    parts = []
    for first in range(0, len(guesses), _PIECE):
        blocks = np.arange(max(first - _OVERLAP, 0), min(first + _PIECE + _OVERLAP, len(guesses)))
        weighed = [_weigh_lags(run, line, blocks, guesses[blocks]) for run, line in pairs]
        scores, is_known = (np.sum(own, axis=0) for own in zip(*weighed, strict=True))
        columns, evidence = _find_path(scores, guesses[blocks], is_known[:, _REACH] > 0)
        is_tested = is_known[np.arange(len(blocks)), columns] > 0
        found = np.array([columns + guesses[blocks] - _REACH, evidence, is_tested])
        parts.append(found[:, first - blocks[0] :][:, :_PIECE])
    lags, evidence, is_tested = np.hstack(parts)
    tested, is_kept = np.flatnonzero(is_tested), np.zeros(len(lags), bool)
    if len(tested) >= _NEIGHBOURS:
        means = sliding_window_view(evidence[tested], _NEIGHBOURS).mean(axis=1)
        is_strong = np.pad(means > _LEAST_EVIDENCE, (_NEIGHBOURS // 2, _NEIGHBOURS // 2 - 1))
        # From there the path is kept while it has some evidence, as in a slow, faint stretch.
        is_likely = ndimage.uniform_filter1d(evidence[tested], 5) > _FAINT_EVIDENCE
        is_kept[tested] = ndimage.binary_propagation(is_strong, mask=is_likely | is_strong)
    # Lags are whole cells, so they are smoothed, but not across a jump.
    smooth = ndimage.convolve1d(lags, [0.25, 0.5, 0.25], mode="nearest")
    return np.where(np.abs(smooth - lags) < 1, smooth, lags), is_tested > 0, is_kept


def _weigh_lags(
    run: Complexes, line: Complexes, blocks: Ints, guesses: Ints
) -> tuple[Floats, Mask]:
    """The evidence by block, stretch and lag, and by block and lag whether both have signal."""
    cells = np.arange(BLOCK) - (BLOCK - 1) / 2
    at = (
        (blocks[:, None, None] + 0.5) * BLOCK - 0.5 + cells / (1 + 2 * _HALF_STEPS[:, None] / BLOCK)
    )
    own = np.interp(at, np.arange(len(run)), run, 0, 0).astype(np.complex64)
    rows = (blocks * BLOCK + guesses - _REACH)[:, None] + np.arange(2 * _REACH + BLOCK)
    near = line.take(rows, mode="clip") * ((rows >= 0) & (rows < len(line)))
    spectra = fft.fft(near)[:, None] * fft.fft(own, near.shape[1]).conj()
    cross = np.abs(fft.ifft(spectra)[..., : 2 * _REACH + 1]) ** 2
    power, count = sliding_window_view([np.abs(near) ** 2, near != 0], BLOCK, axis=2).sum(axis=3)
    is_known = (count > BLOCK / 2) & ((own[:, len(_HALF_STEPS) // 2] != 0).mean(axis=1) > 0.5)[
        :, None
    ]
    coherence = cross / (power[:, None] * (np.abs(own) ** 2).sum(axis=2, keepdims=True) + 1e-6)
    evidence = -_INDEPENDENT_VALUES * np.log1p(-_USUAL_COHERENCE * coherence.clip(0, 1)) - _CHANCE
    return evidence * is_known[:, None], is_known


def _find_path(scores: Floats, guesses: Ints, is_tested: Mask) -> tuple[Ints, Floats]:
    """The best column of `scores` for each block, and its evidence less the cost of reaching it."""
    scores = scores - _STRETCH_COST * np.abs(_HALF_STEPS)[:, None]
    turns = np.abs(_HALF_STEPS - _HALF_STEPS[:, None])
    stretches, columns = np.ogrid[: scores.shape[1], : scores.shape[2]]
    # Through a halt the lag changes most, and nothing shows how.
    costs = {
        known: (
            share * _TURN_COST * turns**1.5,
            share * _SHIFT_COST * np.abs(np.arange(-n, n + 1)) ** 1.5,
        )
        for known, share, n in ((True, 1.0, 2), (False, 0.1, 8))
    }
    moves, totals = np.diff(guesses, prepend=guesses[0]), scores.copy()

    def shift(values: Floats, by: Ints) -> Floats:
        padded = np.pad(values, ((0, 0), (1, 1)), constant_values=-np.inf)
        return np.asarray(
            padded[stretches, np.clip(columns - by[:, None] + 1, 0, padded.shape[1] - 1)]
        )

    for block in range(1, len(scores)):
        turning, shifting = costs[bool(is_tested[block])]
        at_edge = shift(totals[block - 1], _HALF_STEPS - moves[block])
        at_edge = ndimage.grey_dilation(at_edge, structure=-shifting[None], mode="nearest")
        reached = shift((at_edge - turning[:, :, None]).max(axis=1), _HALF_STEPS)
        totals[block] += np.maximum(reached, totals[block - 1].max() - _JUMP_COST)

    stretch, column = divmod(int(totals[-1].argmax()), scores.shape[2])
    path, gains = np.empty(len(scores), int), np.empty(len(scores))
    for block in range(len(scores) - 1, -1, -1):
        path[block], gains[block] = column, totals[block, stretch, column]
        turning, shifting = costs[bool(is_tested[block])]
        steps = _HALF_STEPS[stretch] + _HALF_STEPS[:, None] - moves[block]
        off = np.abs(column - columns - steps) + len(shifting) // 2
        cost = turning[stretch][:, None] + np.append(shifting, np.inf).take(off, mode="clip")
        best = (totals[block - 1] - np.minimum(cost, _JUMP_COST)).argmax()
        stretch, column = divmod(int(best), scores.shape[2])
    return path, np.diff(gains, prepend=0)
