"""Recognise jointed track, whose joints lie one rail's length apart."""

import numpy as np
import pandas as pd

from railsift.core.arrays import Floats, Mask

JOINT_TYPE = "joint"
"""The asset type of a joint of jointed track."""

_RAIL_LENGTHS_M = (9.0, 50.0)
_TOLERANCE_M = 0.5
"""Twice what a site's position errs by."""
_STEPS, _LEAST_FOUND = 4, 6
"""A joint has sites at so many of the eight places up to four rails away. A site midway between
two joints has at most five."""
_NEIGHBOURS = 3
_LEAST_NAMED_JOINTS = 0.3
"""Welds are evenly spaced too, so this share of the sites must have been named a joint."""


def find_jointed(sites: pd.DataFrame) -> Mask:
    """Whether each of `load_sites` is a joint of jointed track."""
    jointed = np.zeros(len(sites), bool)
    points = sites[(sites["family"] == "point") & sites["last_kind"].notna()]
    for _, own in points.sort_values("position_m").groupby("rail"):
        is_joint = (own["last_kind"] == "joint").to_numpy()
        jointed[own.index] = _find_chains(own["position_m"].to_numpy(), is_joint)
    return jointed


def _find_chains(position_m: Floats, is_joint: Mask) -> Mask:
    """Try the distance to each near neighbour as the rail's length."""
    chained, steps = np.zeros(len(position_m), bool), np.arange(-_STEPS, _STEPS + 1)
    for neighbour in range(1, _NEIGHBOURS + 1):
        length_m = position_m[neighbour:] - position_m[:-neighbour]
        rows = np.flatnonzero((length_m > _RAIL_LENGTHS_M[0]) & (length_m < _RAIL_LENGTHS_M[1]))
        wanted_m = position_m[rows, None] + length_m[rows, None] * steps
        nearest = np.searchsorted((position_m[1:] + position_m[:-1]) / 2, wanted_m)
        found = np.abs(position_m[nearest] - wanted_m) <= _TOLERANCE_M
        counts, named = found.sum(axis=1), (found & is_joint[nearest]).sum(axis=1)
        is_chain = (counts > _LEAST_FOUND) & (named >= _LEAST_NAMED_JOINTS * counts)
        chained[nearest[found & is_chain[:, None]]] = True
    return chained
