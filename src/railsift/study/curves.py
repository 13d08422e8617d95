"""Probability of detection (POD) curves against size, from a table of hits and misses."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from railsift.core.arrays import Floats, Mask
from railsift.dsp.intervals import Z95, Estimate, proportion
from railsift.study.shapes import HELD_OUT_KINDS

_BINS = 14
_FEWEST_EACH_WAY = 3
_WEAK_PRIOR = 1e3
"""The variance of a prior on the slope, which keeps it finite under complete separation."""


def size_found(size: Floats, found: Mask, chance: float = 0.9) -> Estimate:
    """The size found with this chance, by logistic regression on the logarithm of size.

    The interval is the delta method's. All is NaN where the answer is outside the sizes tried.
    """
    from sklearn.linear_model import LogisticRegression

    unknown = Estimate(np.nan, np.nan, np.nan)
    if min(found.sum(), (~found).sum()) < _FEWEST_EACH_WAY:
        return unknown
    logs = np.log(size)
    centred = logs - logs.mean()
    # The default solver starts threads, which on a busy machine cost far more than the fit.
    fit = LogisticRegression(C=_WEAK_PRIOR, tol=1e-8, solver="liblinear", random_state=0)
    fit.fit(centred[:, None], found)
    offset, slope = fit.intercept_[0], fit.coef_[0, 0]
    if slope <= 0 or not centred.min() <= (at := (logit(chance) - offset) / slope) <= centred.max():
        return unknown
    design, fitted = np.column_stack([np.ones(len(size)), centred]), expit(offset + slope * centred)
    information = (design.T * fitted * (1 - fitted)) @ design + np.diag([0, 1 / _WEAK_PRIOR])
    gradient = np.array([1, at]) / slope
    reach = Z95 * np.sqrt(gradient @ np.linalg.solve(information, gradient))
    return Estimate(*np.exp(logs.mean() + at + np.array([0, -reach, reach])).tolist())


def bin_trials(size: Floats, found: Mask, limits: tuple[float, float]) -> pd.DataFrame:
    """The share found in each bin of size that holds a trial, with its 95% interval."""
    edges = np.geomspace(*limits, _BINS + 1)
    bins = np.digitize(size, edges[1:-1])
    rows = []
    for number in np.unique(bins):
        own = found[bins == number]
        middle = np.sqrt(edges[number] * edges[number + 1])
        rows.append((middle, len(own), *proportion(int(own.sum()), len(own))))
    return pd.DataFrame(rows, columns=["size", "injections", "chance", "low", "high"])


def _group_trials(trials: pd.DataFrame) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """What the trials are grouped by, the group's name, and its trials that count."""
    counted = trials[~trials["already_shown"]]
    yield "all", "all", counted
    unseen = counted["kind"].isin(HELD_OUT_KINDS)
    if unseen.any() and not unseen.all():
        yield "all", "outside the bank", counted[unseen]
    for kind, own in counted.groupby("kind"):
        yield "kind", str(kind), own
    for by, column, unit, digits in (
        ("speed", "speed_kmh", "km/h", 0),
        ("length", "length_m", "m", 2),
    ):
        edges = trials[column].quantile(np.linspace(0, 1, 4)).round(digits).dropna().unique()
        thirds = np.digitize(counted[column], edges[1:-1])
        for third, (low, high) in enumerate(pairwise(edges) if len(edges) > 2 else ()):
            yield by, f"{low:g} to {high:g} {unit}", counted[thirds == third]


def summarise_trials(trials: pd.DataFrame, limits: tuple[float, float]) -> tuple[pd.DataFrame, ...]:
    """The binned curve and the sizes found, for each detector and each group of its trials."""
    curves, sizes = [], []
    for name, all_own in trials.groupby("name", sort=False):
        for by, group, own in _group_trials(all_own):
            about = {"name": name, "by": by, "group": group}
            size, found = own["size"].to_numpy(), own["found"].to_numpy()
            curve = bin_trials(size, found, limits)
            curves.append(pd.DataFrame(about, curve.index).join(curve))
            half, most = size_found(size, found, 0.5), size_found(size, found)
            figures = (len(own), found.sum(), half.value, *most)
            columns = ("injections", "found", "size_50", "size_90", "size_90_low", "size_90_high")
            sizes.append(about | dict(zip(columns, figures, strict=True)))
    return pd.concat(curves, ignore_index=True), pd.DataFrame(sizes)
