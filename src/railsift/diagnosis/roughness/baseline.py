"""A channel's healthy level in each wavelength band at each speed, and the bands it cannot see."""

import numpy as np

from railsift.core.arrays import Floats

NODES = 64
_NODES_AN_OCTAVE = 8
_SLOWEST_MPS = 1.0
_FEWEST_CELLS = 60
_MOST_CELLS = 1500
_USUAL_QUANTILE = 0.25
"""Low, so that a run may be mostly corrugated."""

_FALL_DB = 25.0
_NEAR_FLOOR_DB = 8.0
_FLOOR_BANDS = 3
_TROUGH_DB = 30.0
_PAST_SLEEPERS_PER_M = 2.2


def _node(speed_mps: Floats) -> Floats:
    """Speed on the scale of the table's rows; an unknown speed has the first row."""
    ratio = np.fmax(speed_mps / _SLOWEST_MPS, 1)
    return np.asarray(np.minimum(_NODES_AN_OCTAVE * np.log2(ratio), NODES - 2))


def usual_levels_db(levels_db: Floats, speed_mps: Floats) -> Floats:
    """The table, by speed and band; NaN at speeds that the channel hardly ran at."""
    nodes = np.where(np.isnan(levels_db[:, 0]), np.nan, _node(speed_mps))
    samples = {}
    for node in np.unique(np.floor(nodes[~np.isnan(nodes)])[:, None] + [0, 1]).astype(int):
        near = np.flatnonzero(np.abs(nodes - node) <= 1)
        if len(near) >= _FEWEST_CELLS:
            samples[node] = near[:: -(-len(near) // _MOST_CELLS)]
    usual = np.full((NODES, levels_db.shape[1]), np.nan, np.float32)
    usual[list(samples)] = 0
    # Later rounds take out the slope within a row, which is steep at the edge of a sensor's band.
    for _ in range(3):
        earlier = usual.copy()
        for node, cells in samples.items():
            rest = np.sort(levels_db[cells] - usual_at(earlier, speed_mps[cells]), axis=0)
            usual[node] += rest[int(_USUAL_QUANTILE * len(rest))]
    return usual


def usual_at(usual_db: Floats, speed_mps: Floats) -> Floats:
    """The table's levels at each speed."""
    nodes = _node(speed_mps)
    below = nodes.astype(int)
    low, high = usual_db[below], usual_db[below + 1]
    low, high = np.where(np.isnan(low), high, low), np.where(np.isnan(high), low, high)
    return np.asarray(low + (nodes - below)[:, None] * (high - low), np.float32)


def shortest_seen_m(usual_db: Floats, bands_per_m: Floats) -> Floats:
    """For each row of a force sensor's levels, the shortest wavelength that comes from the rail.

    Past the sensor's band the spectrum falls until noise or the wheelset's ringing holds it up.
    Zero where it shows no such floor.
    """
    density = usual_db - 10 * np.log10(bands_per_m)
    floor, top = density.min(axis=1, keepdims=True), density.max(axis=1, keepdims=True)
    near = (density < floor + _NEAR_FLOOR_DB) & (top > floor + _FALL_DB)
    near[:, :-1] |= (density[:, :-1] < top - _TROUGH_DB) & (np.diff(density) > 0)
    near[:, 1 - _FLOOR_BANDS :] = False
    near &= bands_per_m > _PAST_SLEEPERS_PER_M
    return np.where(near.any(axis=1), 1 / bands_per_m[near.argmax(axis=1) - 1], 0)
