"""A wheel's dynamic signal: without its static load, and faded out towards each gap."""

import numpy as np

from railsift.core.arrays import Floats, Mask
from railsift.core.distance_signal import DistanceSignal
from railsift.dsp.bandpass import high_pass
from railsift.dsp.peaks import true_spans

_LOW_PER_M = 0.2
"""Waves longer than 5 m come from the track's level and the car's motion, not from the rail."""
_TAPER_M = 1.0
"""A signal that ended abruptly would look like an impact, so it is faded over this distance."""
_GUARD_M = 1.5
"""Track this near to a gap is weakened by that fade, and is not assessed."""
SHORTEST_SPAN_M = 10.0
"""Between two gaps closer than this there is too little track to learn the background from."""


def faded_dynamic(tile: DistanceSignal, channel: int) -> tuple[Floats, Floats, Mask]:
    """Return the signal, the weights that it was faded by, and the samples clear of that fade."""
    valid = tile.valid[channel]
    weight, clear = _taper_spans(valid, tile.step_m)
    masked = tile.values[channel].copy()
    masked[~valid] = np.nan
    dynamic = high_pass(masked, start=tile.start, step_m=tile.step_m, low_per_m=_LOW_PER_M)
    dynamic[~valid] = 0
    dynamic *= weight
    return dynamic, weight, clear


def _taper_spans(valid: Mask, step_m: float) -> tuple[Floats, Mask]:
    taper, guard = round(_TAPER_M / step_m), round(_GUARD_M / step_m)
    ramp = np.sin(np.pi / 2 * (np.arange(taper) + 0.5) / taper) ** 2
    weight, clear = np.zeros(len(valid), np.float32), np.zeros(len(valid), bool)
    for start, stop in true_spans(valid):
        if (stop - start) * step_m >= SHORTEST_SPAN_M:
            weight[start:stop] = 1
            weight[start : start + taper], weight[stop - taper : stop] = ramp, ramp[::-1]
            clear[start + guard : stop - guard] = True
    return weight, clear
