"""Whether a site stepped up from healthy rail, or down to it, by its contrast in successive runs.

Contrast c depends a little on speed v, as v^p. So each run's contrast is first normalised to the
speed of the event that it is compared with, which gives its size

    s = c (v / v_event)^-p.

With the means s_low and s_high of two groups of n_low and n_high runs, a step needs a healthy
contrast in the low group, s_low < 0.65 s_high, and the z-test

    s_high - s_low > 2.5 sqrt(sd^2 (1 / n_low + 1 / n_high) + (sd_p s_high d)^2).

Here sd is `CONTRAST_SD`, and d is the difference between the groups' mean ln(v). The last term is
the error that the uncertain power p leaves.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from railsift.core.arrays import Floats, Mask
from railsift.core.recording import KMH_PER_MPS
from railsift.dsp.missing import mean_of_known
from railsift.line.growth.history import History
from railsift.line.growth.records import DEPTH
from railsift.line.store.strips import CONTRAST, PEAK, SPEED
from railsift.line.worklist.readings import CONTRAST_SD, HEALTHY_CONTRAST_LIMIT, STEP_SIGMAS

# No derivation of these values is recorded. benchmarks/trends.py measures how often they give the
# right trend on simulated lines.
_STEP_RATIO = 0.65
_RUNS_BEFORE_REPAIR = 3
"""A repair is judged against this many readings, up to the site's last event."""
_RUNS_BEFORE_APPEARING = 6
_LOUDER_RATIO = 1.25
"""A step in contrast counts only if the peak did not go the other way, or stay, by this ratio.
Rougher rail drowns a defect without mending it, and ground rail uncovers one that is not new."""
_SHALLOWER_RATIO = 1.1
"""A depth is read to about a tenth."""
_SPEED_POWERS = {"squat": (-0.5, 0.4), "weld": (0.0, 0.3), "joint": (0.0, 0.3)}
"""By kind, the prior's mean p and standard deviation sd_p for the power of speed in contrast."""
_ANY_SPEED_POWER = (0.0, 0.7)
"""The wider prior for every other kind."""


class Steps(NamedTuple):
    appeared: Mask
    repaired: Mask


def choose_speed_powers(kinds: "pd.Series[str]") -> Floats:
    """A row of means and a row of standard deviations."""
    powers = [_SPEED_POWERS.get(kind, _ANY_SPEED_POWER) for kind in kinds.tolist()]
    return np.array(powers).reshape(-1, 2).T


def find_steps(history: History, first: pd.DataFrame, last: pd.DataFrame, powers: Floats) -> Steps:
    """`first` and `last` hold each site's first and last event, and its `place` in the timeline."""
    readings, columns = np.exp(history.logs[: SPEED + 1]), history.columns
    covered = ~np.isnan(readings[CONTRAST])
    first_place, last_place = (events["place"].to_numpy(float)[:, None] for events in (first, last))
    before = _keep_newest(
        covered & (columns["last"].to_numpy() < first_place), _RUNS_BEFORE_APPEARING
    )
    # Force and acceleration differ in what they show, so neither can say that the other's is gone.
    alike = covered & (columns["unit"].to_numpy() == last["unit"].to_numpy()[:, None])
    after = alike & (columns["first"].to_numpy() > last_place)
    leading_up = alike & (columns["last"].to_numpy() < last_place)
    leading_up &= (columns["first"].to_numpy() >= first_place) & (
        readings[CONTRAST] > HEALTHY_CONTRAST_LIMIT
    )
    leading_up = _keep_newest(leading_up, _RUNS_BEFORE_REPAIR - 1)
    with np.errstate(invalid="ignore", divide="ignore"):
        rose, peak_before = _compare(readings, before, np.zeros_like(before), first, powers)
        fell, peak_after = _compare(readings, after, leading_up, last, powers)
    same_unit = (columns["unit"].to_numpy() == first["unit"].to_numpy()[:, None]) | ~before
    uncovered = same_unit.all(axis=1) & (_LOUDER_RATIO * peak_before > 1)
    # New roughness can add to a weld's peak by chance, but no new defect makes rail shallower.
    depths, at_first = history.logs[DEPTH], columns["first"].to_numpy() == first_place
    was, now = (
        mean_of_known(np.where(when, depths, np.nan), axis=1) for when in (before, at_first)
    )
    uncovered |= was - now > np.log(_SHALLOWER_RATIO)
    return Steps(rose & ~uncovered, fell & ~(peak_after > _LOUDER_RATIO))


def _keep_newest(chosen: Mask, count: int) -> Mask:
    return np.asarray(chosen & (np.cumsum(chosen[:, ::-1], axis=1)[:, ::-1] <= count))


def _compare(
    readings: Floats, low: Mask, high: Mask, event: pd.DataFrame, powers: Floats
) -> tuple[Mask, Floats]:
    """Whether the columns `low` look like healthy rail, and clearly unlike the event with `high`.

    It also returns their peak as a share of the event's, with faster runs scaled down to its speed.
    """
    own = event[["envelope", "contrast", "speed_kmh"]].to_numpy(float).T / [[1], [1], [KMH_PER_MPS]]
    readings = np.dstack([readings, own])
    low, high = np.pad(low, ((0, 0), (0, 1))), np.pad(high, ((0, 0), (0, 1)), constant_values=True)
    log_speed = np.nan_to_num(np.log(readings[SPEED] / own[SPEED, :, None]))
    size = readings[CONTRAST] * np.exp(-powers[0, :, None] * log_speed)

    def mean(values: Floats, chosen: Mask) -> Floats:
        return mean_of_known(np.where(chosen, values, np.nan), axis=1)

    small, large = mean(size, low), mean(size, high)
    speed_error = powers[1] * large * (mean(log_speed, low) - mean(log_speed, high))
    variance = CONTRAST_SD**2 * (1 / low.sum(axis=1) + 1 / high.sum(axis=1)) + speed_error**2
    is_step = (large - small > STEP_SIGMAS * np.sqrt(variance)) & (small < _STEP_RATIO * large)
    is_step &= mean(readings[CONTRAST], low) < HEALTHY_CONTRAST_LIMIT
    peak = readings[PEAK] / np.exp(np.maximum(log_speed, 0))
    return is_step, mean(peak, low) / mean(peak, high)
