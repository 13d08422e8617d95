"""What one run's envelope says at each site, whether or not it raised an event there."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from railsift.core.arrays import Floats, Mask
from railsift.core.events import LATERAL_KIND
from railsift.dsp.missing import median_of_known
from railsift.line.store.strips import CONTRAST, FOREIGN, LOAD_SHIFT, PEAK, RECOGNISED, SPEED, Strip

# No derivation of these values is recorded. benchmarks/trends.py measures how often they give the
# right trend on simulated lines.
HEALTHY_CONTRAST_LIMIT = 3.6
"""Healthy rail, whose usual contrast is 2.3, stays under this."""
CONTRAST_SD = 0.55
"""The standard deviation of a contrast between runs."""
STEP_SIGMAS = 2.5
"""A step in contrast is at least so many standard deviations."""
_HEALTHY_CONTRAST = 2.3
"""The usual contrast of healthy rail, as the largest of three metres."""
_FLANK_M = 100
"""A stretch is compared with this much track on each side of it."""
_MOST_OF_A_STRETCH = 0.8
"""A stretch is recognised, or foreign, if this share of its metres is."""
_AROUND_M, _ENDS_M = np.r_[-20:-5, 6:21], np.arange(2, 7)
_STEP_CONTRAST = 4.2
_LULL_SHARES = np.array([0.55, 0.9, np.inf])
"""With no step, one and two: a site is in a lull if its peak is under this share of the usual
metre's. On simulated healthy rail, one place in a thousand was under 0.6."""
_LONG_WAVE_FAMILIES = ("unloading", "overload")
"""These are too long for the envelope's peak, which is high-passed, so its load shift is read."""


class Agreement(NamedTuple):
    """For each site, whether the run was surely on its rail, and whether surely on another."""

    recognised: Mask
    foreign: Mask


def read_at_sites(sites: pd.DataFrame, envelopes: dict[str, Strip]) -> Floats:
    """Rows of peak, contrast and speed at each site in one run; NaN where it was not assessed.

    A point takes the largest of the three metres around it, which allows for error in alignment.
    The envelope says nothing of lateral force, which also depends on the day's friction. So such
    a site has no readings, and only a verdict closes it.
    """
    readings = np.full((3, len(sites)), np.nan)
    starts, lengths = sites["position_m"].to_numpy(float), sites["length_m"].to_numpy(float)
    for rail, envelope in envelopes.items():
        on_rail = (sites["rail"] == rail).to_numpy(bool)
        cells = np.floor(starts[on_rail]).astype(int)
        readings[:, on_rail] = envelope.at(cells[:, None] + np.arange(-1, 2))[: SPEED + 1].max(
            axis=2
        )
        for row in np.flatnonzero(on_rail & (lengths > 0)):
            long_wave = sites["family"].iloc[row] in _LONG_WAVE_FAMILIES
            readings[:, row] = _read_stretch(
                envelope, *_round_span(starts[row], lengths[row]), long_wave
            )
    readings[:, (sites["family"] == LATERAL_KIND).to_numpy(bool)] = np.nan
    return readings


def read_agreement(sites: pd.DataFrame, envelopes: dict[str, Strip]) -> Agreement:
    agreement = Agreement(np.zeros(len(sites), bool), np.zeros(len(sites), bool))
    starts, lengths = sites["position_m"].to_numpy(float), sites["length_m"].to_numpy(float)
    for rail, envelope in envelopes.items():
        on_rail = (sites["rail"] == rail).to_numpy(bool)
        strip = Strip(envelope.first, envelope.values[-1])
        codes = strip.at(np.floor(starts[on_rail]).astype(int))
        agreement.recognised[on_rail], agreement.foreign[on_rail] = (
            codes == RECOGNISED,
            codes == FOREIGN,
        )
        for row in np.flatnonzero(on_rail & (lengths > 0)):
            codes = strip.at(np.arange(*_round_span(starts[row], lengths[row])))
            agreement.recognised[row] = np.mean(codes == RECOGNISED) >= _MOST_OF_A_STRETCH
            agreement.foreign[row] = np.mean(codes == FOREIGN) >= _MOST_OF_A_STRETCH
    return agreement


def is_live(sites: pd.DataFrame, envelopes: dict[str, Strip]) -> Mask:
    """Whether the sensor followed the rail across each site.

    A few metres of noise in place of the signal are too short to spoil the run's agreement with the
    reference, yet they hide a joint. They show as a lull, with a step at one end or at both.
    """
    live = np.ones(len(sites), bool)
    for rail, envelope in envelopes.items():
        rows = ((sites["rail"] == rail) & (sites["length_m"] == 0)).to_numpy(bool)
        cells = np.floor(sites["position_m"].to_numpy(float)[rows]).astype(int)[:, None]
        peaks, contrasts = (Strip(envelope.first, envelope.values[n]) for n in (PEAK, CONTRAST))
        usual = median_of_known(peaks.at(cells + _AROUND_M), axis=1)
        share = peaks.at(cells + np.arange(-1, 2)).max(axis=1) / usual
        is_quiet = contrasts.at(cells + np.arange(-1, 2)).max(axis=1) < HEALTHY_CONTRAST_LIMIT
        steps = sum(
            (contrasts.at(cells + way * _ENDS_M) > _STEP_CONTRAST).any(axis=1) for way in (-1, 1)
        )
        live[rows] = ~(is_quiet & (share < _LULL_SHARES[steps]))
    return live


def _round_span(start_m: float, length_m: float) -> tuple[int, int]:
    return round(start_m), max(round(start_m + length_m), round(start_m) + 1)


def _read_stretch(envelope: Strip, start: int, stop: int, long_wave: bool) -> Floats:
    """The peak, contrast and speed of a stretch.

    Whitening adapts to a long stretch, so the stored contrast would call it healthy. Its contrast
    is instead its level over that of its flanks, scaled so that a ratio of 1 reads as healthy rail.
    """
    values = envelope.at(np.arange(start - _FLANK_M, stop + _FLANK_M))
    levels = values[LOAD_SHIFT if long_wave else PEAK]
    inside, flanks = levels[_FLANK_M:-_FLANK_M], np.append(levels[:_FLANK_M], levels[-_FLANK_M:])
    if np.isnan(inside).any() or np.isnan(flanks).all():
        return np.full(3, np.nan)
    reading = np.median(values[: SPEED + 1, _FLANK_M:-_FLANK_M], axis=1)
    if long_wave:  # It is one swing, so its maximum is compared with the flanks' 95th percentile.
        reading[PEAK] = inside.max()
    reading[CONTRAST] = (
        _HEALTHY_CONTRAST * reading[PEAK] / np.nanpercentile(flanks, 95 if long_wave else 50)
    )
    return np.asarray(reading)
