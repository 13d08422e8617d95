"""What one run's envelope says at each site, whether or not it raised an event there."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from railsift.core.arrays import Floats, Mask
from railsift.line.store.strips import CONTRAST, FOREIGN, LOAD_SHIFT, PEAK, RECOGNISED, SPEED, Strip

_HEALTHY = 2.3
"""The usual contrast of healthy rail, as the largest of three metres."""
_FLANK_M = 100
_MOST_OF_A_STRETCH = 0.8
_LONG_WAVE_FAMILIES = ("unloading", "overload")
"""These are too long for the envelope's peak, which is high-passed, so its load shift is read."""


class Agreement(NamedTuple):
    """For each site, whether the run was surely on its rail, and whether surely on another."""

    recognised: Mask
    foreign: Mask


def readings(sites: pd.DataFrame, envelopes: dict[str, Strip]) -> Floats:
    """Rows of peak, contrast and speed at each site in one run; NaN where it was not assessed."""
    found = np.full((3, len(sites)), np.nan)
    starts, lengths = sites["position_m"].to_numpy(float), sites["length_m"].to_numpy(float)
    for rail, envelope in envelopes.items():
        own = (sites["rail"] == rail).to_numpy(bool)
        cells = np.floor(starts[own]).astype(int)
        found[:, own] = envelope.at(cells[:, None] + np.arange(-1, 2))[: SPEED + 1].max(axis=2)
        for row in np.flatnonzero(own & (lengths > 0)):
            long_wave = sites["family"].iloc[row] in _LONG_WAVE_FAMILIES
            found[:, row] = _stretch(envelope, *_metres(starts[row], lengths[row]), long_wave)
    return found


def agreement_at(sites: pd.DataFrame, envelopes: dict[str, Strip]) -> Agreement:
    found = Agreement(np.zeros(len(sites), bool), np.zeros(len(sites), bool))
    starts, lengths = sites["position_m"].to_numpy(float), sites["length_m"].to_numpy(float)
    for rail, envelope in envelopes.items():
        own, strip = (
            (sites["rail"] == rail).to_numpy(bool),
            Strip(envelope.first, envelope.values[-1]),
        )
        codes = strip.at(np.floor(starts[own]).astype(int))
        found.recognised[own], found.foreign[own] = codes == RECOGNISED, codes == FOREIGN
        for row in np.flatnonzero(own & (lengths > 0)):
            codes = strip.at(np.arange(*_metres(starts[row], lengths[row])))
            found.recognised[row] = np.mean(codes == RECOGNISED) >= _MOST_OF_A_STRETCH
            found.foreign[row] = np.mean(codes == FOREIGN) >= _MOST_OF_A_STRETCH
    return found


def _metres(start_m: float, length_m: float) -> tuple[int, int]:
    return round(start_m), max(round(start_m + length_m), round(start_m) + 1)


def _stretch(envelope: Strip, start: int, stop: int, long_wave: bool) -> Floats:
    """Whitening adapts to a long stretch, so its contrast is its level over that of its flanks."""
    values = envelope.at(np.arange(start - _FLANK_M, stop + _FLANK_M))
    levels = values[LOAD_SHIFT if long_wave else PEAK]
    inside, flanks = levels[_FLANK_M:-_FLANK_M], np.append(levels[:_FLANK_M], levels[-_FLANK_M:])
    if np.isnan(inside).any() or np.isnan(flanks).all():
        return np.full(3, np.nan)
    reading = np.median(values[: SPEED + 1, _FLANK_M:-_FLANK_M], axis=1)
    if long_wave:  # It is one swing, which is set against the larger swings of its flanks.
        reading[PEAK] = inside.max()
    reading[CONTRAST] = _HEALTHY * reading[PEAK] / np.nanpercentile(flanks, 95 if long_wave else 50)
    return np.asarray(reading)
