"""Discount the score of what a wheel flat leaves after its mean impact has been subtracted.

No two impacts of a flat are quite alike, so a remainder comes at the same place in every turn. Each
score there is divided by a measure of what that place on the wheel scored in earlier turns:

    divisor = max(1, 2 * usual / _ORDINARY - 1)

The constants are empirical, from simulated flats of 25 to 70 mm.
"""

import numpy as np

from railsift.core.arrays import Floats
from railsift.core.kernels import kernel
from railsift.preprocess.periodic.averaging import Turns
from railsift.preprocess.periodic.periods import BLOCK_M

_REMEMBERED_BLOCKS = 3
"""A flat does not heal, so it is assumed for this many blocks after the last that showed it."""
_SLACK_M = 0.1
"""The same place on the wheel is sought within this distance of a whole number of turns."""
_FEWEST_TURNS, _TURNS = 3, 12
_ORDINARY = 3.0
"""Healthy track's highest score within the slack, on average."""


def discount_flat(score: Floats, turns: Turns, step_m: float) -> Floats:
    """Near a known flat, divide each score by what the same place on the wheel scored before."""
    seen = np.where(np.isnan(turns.flat), np.nan, turns.circumference_m)
    periods = seen.copy()
    for age in range(1, _REMEMBERED_BLOCKS + 1):
        periods[age:] = np.where(np.isnan(periods[age:]), seen[:-age], periods[age:])
    if np.isnan(periods).all():
        return score
    return _discount(score, periods / step_m, round(BLOCK_M / step_m), round(_SLACK_M / step_m))


@kernel
def _discount(score: Floats, periods: Floats, block: int, slack: int) -> Floats:
    """Apply the discount. `usual` is the mean of the earlier turns without the loudest, but at most
    three times a quiet turn's score, so that defects a few turns apart never hide each other.

    With too few turns before it, a flat's impact cannot be told from a defect, so that track is
    not assessed.
    """
    out, earlier = score.copy(), np.empty(_TURNS, np.float32)
    for index in range(2, len(periods)):
        if np.isnan(periods[index]):
            continue
        after_gap = np.isnan(score[(index - 1) * block : (index + 1) * block]).any()
        for i in range(index * block, (index + 1) * block):
            if not (score[i] > _ORDINARY or after_gap):
                continue
            count = 0
            for turn in range(1, _TURNS + 1):
                before = i - int(turn * periods[index] + 0.5)
                highest = score[before]
                if np.isnan(highest):
                    continue
                for value in score[before - slack : before + slack + 1]:
                    highest = value if value > highest else highest
                rank = count
                while rank > 0 and earlier[rank - 1] > highest:
                    earlier[rank], rank = earlier[rank - 1], rank - 1
                earlier[rank], count = highest, count + 1
            if count < _FEWEST_TURNS:
                out[i] = np.nan
            else:
                usual = min(earlier[: count - 1].mean(), 3 * earlier[count // 3])
                out[i] = score[i] / max(2 * usual / _ORDINARY - 1, 1.0)
    return out
