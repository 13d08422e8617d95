"""The wheel's circumference and the sleepers' pitch, from the lines that they put in a spectrum.

What repeats every P metres has spectral lines at whole multiples of 1 / P. The period is found by
harmonic summation, as the pitch of a voice is: each trial spacing of the lines gets the vote

    vote = sum over n harmonics of (how far the spectrum stands out there) / sqrt(n)

which has about unit spread in noise. Spacings are in bins of a spectrum two blocks long.
"""

from functools import cache

import numpy as np

from railsift.core.arrays import Floats
from railsift.core.kernels import kernel, subroutine
from railsift.dsp.frames import moving_mean

BLOCK_M = 25.6
"""The periods are estimated once for each block. It holds at least six turns of any wheel."""
WHEEL_M = (1.5, 4.2)
"""The circumferences sought: those of wheels of 0.48 to 1.34 m diameter."""
SLEEPER_M = (0.5, 0.78)

FRAMES_BEHIND = 9
"""A block's spectrum is averaged with this many before it."""
_MIN_FRAME_SHARE = 0.45
"""A frame with no more than this share of valid samples is left out of that average."""
_GROUP_BINS, _GROUPS = 8, 5
"""A bin is compared with the mean of this many groups of bins around it."""
_COARSE_BINS = 2 * BLOCK_M * 8.0
"""The search uses the harmonics up to 8 cycles a metre."""
_FINE_BINS = 704
"""The winner is refined on those up to 13.75 cycles a metre, which a 25 mm grid still holds."""
_TRIAL_STEP_BINS = 0.7
"""From one trial to the next, the highest harmonic of the search moves by this much."""
_NOISE_MEAN, _NOISE_SPREAD = 0.51, 0.58
"""The mean and the standard deviation of a bin's prominence in Gaussian noise."""
_SIGNIFICANT_VOTE = 4.0
_CLEAR_LINE = 2.5
"""A vote above the first is a period, and a line above the second is used to refine it. Both are
in standard deviations of noise."""


def periods_m(power: Floats, share: Floats) -> tuple[Floats, Floats]:
    """Return the circumference and the pitch for each block, or NaN where none stands out.

    `power` has the spectrum of each block with the next, and `share` how much of that is valid.
    """
    used = (share > _MIN_FRAME_SHARE).astype(np.float32)
    counts = np.convolve(used, np.ones(FRAMES_BEHIND + 1))[: len(used)]
    logs = np.log(power[:, :_FINE_BINS] + np.float32(1e-30))
    lines = moving_mean(_measure_prominence(logs), used, FRAMES_BEHIND, 0, 1)
    lines *= np.sqrt(counts, dtype=np.float32)[:, None]
    by_bin = np.ascontiguousarray(lines.T)
    # A sleeper's lines must not vote for a wheel, nor a wheel's for a sleeper.
    suspect_m = _find_periods(by_bin, _list_trials(SLEEPER_M))
    wheel_m = _find_periods(_remove_lines(by_bin.copy(), suspect_m), _list_trials(WHEEL_M))
    return wheel_m, _find_periods(_remove_lines(by_bin, wheel_m), _list_trials(SLEEPER_M))


@cache
def _list_trials(span_m: tuple[float, float]) -> Floats:
    low, high = 2 * BLOCK_M / span_m[1], 2 * BLOCK_M / span_m[0]
    step = np.log1p(_TRIAL_STEP_BINS / _COARSE_BINS)
    return np.asarray(low * np.exp(np.arange(0, np.log(high / low), step)))


@kernel
def _measure_prominence(logs: Floats) -> Floats:
    """Replace each log power by how far it stands above its neighbours, in standard deviations.

    The scale is logarithmic, so that many weak lines outvote one strong one.
    """
    groups = logs.shape[1] // _GROUP_BINS
    sums, levels = np.empty(groups, np.float32), np.empty(logs.shape[1], np.float32)
    for row in range(len(logs)):
        for group in range(groups):
            total = np.float32(0)
            for i in range(_GROUP_BINS):
                total += logs[row, group * _GROUP_BINS + i]
            sums[group] = total
        for group in range(groups):
            total = np.float32(0)
            for i in range(_GROUPS):
                total += sums[np.uint64(min(max(group + i - _GROUPS // 2, 0), groups - 1))]
            for i in range(_GROUP_BINS):
                levels[group * _GROUP_BINS + i] = total / np.float32(_GROUPS * _GROUP_BINS)
        for i in range(len(levels)):
            above = logs[row, i] - levels[i] if logs[row, i] > levels[i] else np.float32(0)
            logs[row, i] = (above - np.float32(_NOISE_MEAN)) / np.float32(_NOISE_SPREAD)
    return logs


@kernel
def _remove_lines(by_bin: Floats, periods_m: Floats) -> Floats:
    """Zero the four bins around every harmonic of each block's period, in place."""
    for block in range(len(periods_m)):
        if not np.isnan(periods_m[block]):
            spacing = 2 * BLOCK_M / periods_m[block]
            for order in range(1, int(len(by_bin) / spacing) + 1):
                centre = int(order * spacing)
                for row in range(centre - 1, min(centre + 3, len(by_bin))):
                    by_bin[row, block] = 0
    return by_bin


@kernel
def _find_periods(by_bin: Floats, spacings: Floats) -> Floats:
    """Return each block's period with the best vote among the trial `spacings`, or NaN.

    `by_bin` has a column for each block, so that one vectorised loop serves all the blocks.
    """
    blocks = by_bin.shape[1]
    winners, best = np.zeros(blocks, np.float32), np.zeros(blocks, np.float32)
    votes, periods_m = np.zeros(blocks, np.float32), np.empty(blocks, np.float64)
    for trial in range(len(spacings)):
        orders = int((_COARSE_BINS - 1) / spacings[trial])
        for order in range(1, orders + 1):
            below = int(order * spacings[trial])
            share = np.float32(order * spacings[trial] - below)
            for block in range(blocks):
                lower, upper = by_bin[below, block], by_bin[below + 1, block]
                votes[block] += lower + share * (upper - lower)
        scale = np.float32(1 / np.sqrt(orders))
        for block in range(blocks):
            if trial == 0 or scale * votes[block] > best[block]:
                winners[block], best[block] = trial, scale * votes[block]
            votes[block] = 0
    for block in range(blocks):
        lines, spacing = by_bin[:, block], spacings[int(winners[block])]
        for bins in (_COARSE_BINS, _FINE_BINS - 1.0):
            spacing = _refine_spacing(lines, spacing, bins)
        # The best of many trials is raised by chance, so the search's own vote counts for one less.
        is_period = max(_count_vote(lines, spacing), best[block] - 1) > _SIGNIFICANT_VOTE
        periods_m[block] = 2 * BLOCK_M / spacing if is_period else np.nan
    return periods_m


@subroutine
def _refine_spacing(lines: Floats, spacing: float, bins: float) -> float:
    """Fit the spacing to the tops of the clear lines by least squares; a parabola places each."""
    total, weights = 1e-6 * spacing, 1e-6
    for order in range(1, int((bins - 3) / spacing) + 1):
        nearest = int(order * spacing + 0.5)
        top = nearest - 1 if lines[nearest - 1] >= lines[nearest] else nearest
        top = nearest + 1 if lines[nearest + 1] > lines[top] else top
        left, middle, right = lines[top - 1], lines[top], lines[top + 1]
        if middle > _CLEAR_LINE and middle > left and middle > right:
            weight = (middle - _CLEAR_LINE) * order * order
            total += weight * (top + 0.5 * (left - right) / (left - 2 * middle + right)) / order
            weights += weight
    return total / weights


@subroutine
def _count_vote(lines: Floats, spacing: float) -> float:
    total, orders = 0.0, int((_FINE_BINS - 2) / spacing)
    for order in range(1, orders + 1):
        below = int(order * spacing)
        total += lines[below] + (order * spacing - below) * (lines[below + 1] - lines[below])
    return float(total / np.sqrt(orders))
