"""What one wheel makes of a defect: its middle, its depth, the error of that, and its dip angle."""

from functools import cache
from typing import NamedTuple

import numpy as np

from railsift.core.arrays import Floats, Ints, Mask
from railsift.diagnosis.shape.recovery import WheelShape
from railsift.diagnosis.shape.saturation import is_saturated
from railsift.diagnosis.shape.straightedge import CHORD_M, against_chord, heights_mm

_SEARCH_M = 1.0
"""A detector's score peaks within this of the defect's middle."""
_DIP_BASE_M = 0.125
"""The dip angle lies between the rail's mean slopes over this length to either side."""
_GRID_BAND = 0.45
"""The resampler has halved the waves at this share of the grid's or the data's rate."""
_MOST_WAVES = 48

# These standard errors were sized so that the 95% errors hold on varied simulated runs.
_MODEL_ERROR = 0.04
_BACKGROUND_MM = 0.025
_COHERENCE = 0.8
"""The response's errors at different frequencies cancel a little."""
_LIFTED_SHARE = 0.8
"""A wheel's flight is taken for a hump in the rail, so only this share of the depth is sure."""

_MOST_UNSEEN = 0.3
"""With more of its depth than this in the sensor's last octave, a defect may be far deeper."""
_LEAST_SPIKE = 0.12


class WheelDepths(NamedTuple):
    """One value for each place; the numbers are NaN where the shape is not known."""

    centre: Ints
    depth_mm: Floats
    error_mm: Floats
    floor_mm: Floats
    """A lower bound, where no more than that is known, and NaN elsewhere."""
    dip_mrad: Floats


def measure_on_wheel(wheel: WheelShape, places: Ints) -> WheelDepths:
    """Measure the defect within 1 m of each place of the track's grid."""
    centre, shape = _find_metres(wheel, places)
    depth = np.ptp(shape, axis=1)
    base = wheel.signal.samples(_DIP_BASE_M)
    bends = shape[:, : -2 * base] - 2 * shape[:, base:-base] + shape[:, 2 * base :]

    signal, response = wheel.signal, wheel.response
    samples = np.clip(centre - wheel.origin, 0, len(signal) - 1)
    block, speed_mps = wheel.block_at(samples), np.fmax(signal.speed_mps[samples], 0.1)
    spacing_m = np.fmax(signal.spacing_m[samples], signal.step_m)
    top_per_m = np.fmin(response.band_hz[block] / speed_mps, _GRID_BAND / spacing_m)

    # The shape is a sum of half sine waves over the chord, each with its own frequency and error.
    per_m, sines = _sine_series(shape.shape[1])
    sizes = np.einsum("ps,ws->pw", shape.astype(np.float32), sines) * (2 / (shape.shape[1] - 1))
    spread = response.error_at(block[:, None], speed_mps[:, None] * per_m)
    spread = (np.abs(sizes) * spread).sum(axis=1) / (np.abs(sizes).sum(axis=1) + 1e-30)
    unseen_mm, too_sharp = _judge_beyond_band(sizes, depth, np.log2(per_m / top_per_m[:, None]))
    depth += 0.5 * np.minimum(unseen_mm, _MOST_UNSEEN * depth)

    relative = (_COHERENCE * spread) ** 2 + _MODEL_ERROR**2 + wheel.sensing.scale_error**2
    # White noise of density N in the acceleration has the density N / v^3 in the curvature, and
    # gives the versine of a chord of length L the variance N L^3 / (96 v^3).
    noise_mm2 = 1e6 * response.noise[block] * CHORD_M**3 / (96 * speed_mps**3)
    error = 1.96 * np.sqrt(relative * depth**2 + unseen_mm**2 / 4 + noise_mm2 + _BACKGROUND_MM**2)

    # The error is mostly a factor, so the bound divides by it rather than subtracting it.
    saturated = is_saturated(wheel, centre)
    floor = depth**2 / (depth + error) * np.where(saturated, _LIFTED_SHARE, 1)
    floor[~(saturated | too_sharp)] = np.nan
    return WheelDepths(centre, depth, error, floor, np.abs(bends).max(axis=1) / _DIP_BASE_M)


def _find_metres(wheel: WheelShape, places: Ints) -> tuple[Ints, Floats]:
    """The middle of the defect near each place, and the metre around it against its chord.

    The middle is where the versine of 1 m differs most from a quarter of that of 2 m. On a long
    wave the two are equal, so only something local draws it.
    """
    half, search = wheel.signal.samples(CHORD_M / 2), wheel.signal.samples(_SEARCH_M)
    near = heights_mm(wheel, places, search + 2 * half)
    shifted = [near[:, n * half : n * half + 2 * search + 1] for n in range(5)]
    local = 6 * shifted[2] - 4 * (shifted[1] + shifted[3]) + shifted[0] + shifted[4]
    first = np.abs(local).argmax(axis=1)
    metres = np.take_along_axis(near, first[:, None] + np.arange(half, 3 * half + 1), axis=1)
    return np.where(np.isnan(near[:, 0]), places, places - search + first), against_chord(metres)


def _judge_beyond_band(sizes: Floats, depth_mm: Floats, octaves: Floats) -> tuple[Floats, Mask]:
    """What the last octave within the sensor's band adds to each depth, and if that is too much.

    The octaves of a cusp halve from one to the next, so all that lies beyond the band equals the
    last within it. Those of a pit much shorter than the band's shortest wave grow instead, and
    then nothing limits what lies beyond.
    """
    at_middle = sizes * np.sin(np.pi / 2 * np.arange(1, sizes.shape[1] + 1))
    above_last, above_second = (np.clip(2 * (octaves + n) + 0.5, 0, 1) for n in (1, 2))
    last = np.abs((at_middle * above_last).sum(axis=1))
    second = np.abs((at_middle * (above_second - above_last)).sum(axis=1))
    spike = (last > 0.8 * second) & (last > _LEAST_SPIKE * depth_mm)
    return last, spike | (last > _MOST_UNSEEN * depth_mm)


@cache
def _sine_series(length: int) -> tuple[Floats, Floats]:
    """The wavenumbers of the first half sine waves over the chord, and a row for each of them."""
    orders = np.arange(1, min(length - 1, _MOST_WAVES))
    sines = np.sin(np.outer(orders, np.linspace(0, np.pi, length)))
    return (orders / (2 * CHORD_M)).astype(np.float32), sines.astype(np.float32)
