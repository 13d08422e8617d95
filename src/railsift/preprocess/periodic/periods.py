"""The wheel's circumference and the sleepers' pitch, from the lines that they put in a spectrum."""

import numpy as np

from railsift.core.arrays import Floats, Ints
from railsift.core.kernels import kernel
from railsift.dsp.frames import moving_mean

BLOCK_M = 25.6
WHEEL_M = (1.5, 4.2)
SLEEPER_M = (0.5, 0.78)

FRAMES_BEHIND = 9
_SMOOTH_BINS = 32
_COARSE_BINS = 2 * BLOCK_M * 8.0
"""Up to 8 cycles a metre."""
_FINE_PER_M = 14.0
_SIGNIFICANT = 4.0
_CLEAR = 2.5


def periods_m(power: Floats, share: Floats) -> tuple[Floats, Floats]:
    """Both periods for each block, or NaN, from the spectra of frames two blocks long."""
    bins = round(2 * BLOCK_M * _FINE_PER_M) // _SMOOTH_BINS * _SMOOTH_BINS
    used = (share > 0.45).astype(np.float32)
    counts = np.convolve(used, np.ones(FRAMES_BEHIND + 1))[: len(used)]
    lines = moving_mean(_prominence(power[:, :bins]), used, FRAMES_BEHIND, 0, 1)
    lines *= np.sqrt(counts, dtype=np.float32)[:, None]
    # A sleeper's lines must not vote for a wheel, nor a wheel's for a sleeper.
    suspect_m = _best_periods(lines, SLEEPER_M)
    wheel_m = _best_periods(_without_lines(lines, suspect_m), WHEEL_M)
    return wheel_m, _best_periods(_without_lines(lines, wheel_m), SLEEPER_M)


def _prominence(power: Floats) -> Floats:
    """How far each bin stands above its neighbours: mean zero and about unit spread in noise.

    The scale is logarithmic, so that many weak lines outvote one strong one.
    """
    logs = np.log(power + np.float32(1e-30))
    coarse = logs.reshape(len(logs), -1, _SMOOTH_BINS // 4).mean(axis=2)
    padded = np.pad(coarse, ((0, 0), (2, 2)), mode="edge")
    smooth = sum(padded[:, shift : shift + coarse.shape[1]] for shift in range(5)) / 5
    above = np.maximum(logs - np.repeat(smooth, _SMOOTH_BINS // 4, axis=1), 0)
    return np.asarray((above - np.float32(0.51)) / np.float32(0.58))


@kernel
def _without_lines(lines: Floats, periods_m: Floats) -> Floats:
    rest = lines.copy()
    for block, period_m in enumerate(periods_m):
        if not np.isnan(period_m):
            spacing = 2 * BLOCK_M / period_m
            for order in range(1, int(lines.shape[1] / spacing) + 1):
                centre = int(order * spacing)
                rest[block, centre - 1 : centre + 3] = 0
    return rest


def _best_periods(lines: Floats, span_m: tuple[float, float]) -> Floats:
    """The period whose harmonics stand out most, or NaN: sought on low ones, refined on all."""
    low, high = 2 * BLOCK_M / span_m[1], 2 * BLOCK_M / span_m[0]
    tried = low * np.exp(np.arange(0, np.log(high / low), np.log1p(0.7 / _COARSE_BINS)))
    winners, votes = _coarse_search(np.ascontiguousarray(lines.T), tried)
    return _confirmed(lines, tried[winners], votes)


@kernel
def _coarse_search(by_bin: Floats, spacings: Floats) -> tuple[Ints, Floats]:
    """Which spacing has the best `_vote` in each block, and that vote. A block is a lane."""
    blocks = by_bin.shape[1]
    winners, best = np.zeros(blocks, np.int32), np.full(blocks, -np.inf, np.float32)
    votes = np.empty(blocks, np.float32)
    for trial, spacing in enumerate(spacings):
        orders = int((_COARSE_BINS - 1) / spacing)
        votes[:] = 0
        for order in range(1, orders + 1):
            below = int(order * spacing)
            lower, upper, share = by_bin[below], by_bin[below + 1], np.float32(order * spacing % 1)
            for block in range(blocks):
                votes[block] += lower[block] + share * (upper[block] - lower[block])
        scale = np.float32(1 / np.sqrt(orders))
        for block in range(blocks):
            if scale * votes[block] > best[block]:
                winners[block], best[block] = trial, scale * votes[block]
    return winners, best


@kernel
def _confirmed(lines: Floats, spacings: Floats, coarse_votes: Floats) -> Floats:
    periods_m, bins = np.full(len(lines), np.nan), lines.shape[1] - 1.0
    for block, own in enumerate(lines):
        spacing = _refined(own, _refined(own, spacings[block], _COARSE_BINS), bins)
        if max(_vote(own, spacing, bins), coarse_votes[block] - 1) > _SIGNIFICANT:
            periods_m[block] = 2 * BLOCK_M / spacing
    return periods_m


@kernel
def _refined(lines: Floats, spacing: float, bins: float) -> float:
    """The spacing that best fits the tops of the clear lines, each placed by a parabola."""
    total, weights = 1e-6 * spacing, 1e-6
    for order in range(1, int((bins - 3) / spacing) + 1):
        top = int(order * spacing + 0.5)
        top += int(lines[top - 1 : top + 2].argmax()) - 1
        left, middle, right = lines[top - 1], lines[top], lines[top + 1]
        if middle > max(_CLEAR, left, right):
            weight = (middle - _CLEAR) * order**2
            total += weight * (top + 0.5 * (left - right) / (left - 2 * middle + right)) / order
            weights += weight
    return total / weights


@kernel
def _vote(lines: Floats, spacing: float, bins: float) -> float:
    total, orders = 0.0, int((bins - 1) / spacing)
    for order in range(1, orders + 1):
        below = np.uint32(order * spacing)
        total += lines[below] + (order * spacing - below) * (lines[below + 1] - lines[below])
    return float(total / np.sqrt(orders))
