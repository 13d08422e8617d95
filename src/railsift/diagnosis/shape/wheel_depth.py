"""What one wheel makes of a defect: its middle, its depth, the error of that, and its dip angle."""

from functools import cache
from typing import NamedTuple

import numpy as np

from railsift.core.arrays import Floats, Ints, Mask
from railsift.core.distance_signal import Flag
from railsift.core.kernels import kernel
from railsift.diagnosis.severity import LEAST_LOAD_KN
from railsift.diagnosis.shape.recovery import WheelShape
from railsift.diagnosis.shape.response.bands import BANDS_AN_OCTAVE, LOWEST_HZ
from railsift.diagnosis.shape.straightedge import CHORD_M, SHAPE_M, find_shapes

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
_LEAST_SPIKE = 0.2
"""A last octave that has not fallen matters from this share of the depth. Less is a weld's edge."""

_LIFT_SHARE = 0.12
"""A filtered force that falls to this share of the static load has probably touched zero."""
LIFT_MPS2 = 70.0
"""A wheel falls no faster than its load can push it: 60 kN on 850 kg."""
_FALL_S = 0.004
"""A shorter swing is the axle ringing, and not the wheel falling."""


class WheelDepths(NamedTuple):
    """One value for each place; the numbers are NaN where the shape is not known."""

    centre: Ints
    depth_mm: Floats
    error_mm: Floats
    floor_mm: Floats
    """A lower bound, where no more than that is known, and NaN elsewhere."""
    dip_mrad: Floats
    shape_mm: Floats


def measure_on_wheel(wheel: WheelShape, places: Ints) -> WheelDepths:
    """Measure the defect within 1 m of each place of the track's grid."""
    signal, response = wheel.signal, wheel.response
    centre, shapes = find_shapes(wheel, places)
    samples = np.clip(centre - wheel.origin, 0, len(signal) - 1)
    block, speed_mps = wheel.block_at(samples), np.fmax(signal.speed_mps[samples], 0.1)
    spacing_m = np.fmax(signal.spacing_m[samples], signal.step_m)
    top_per_m = np.fmin(response.band_hz[block] / speed_mps, _GRID_BAND / spacing_m)
    depth, bend, spread, last, second = _describe_metres(
        shapes,
        *_sine_series(signal.samples(CHORD_M) + 1),
        signal.samples(_DIP_BASE_M),
        response.error,
        block,
        np.log2(speed_mps / LOWEST_HZ),
        np.log2(top_per_m),
    )
    # The octaves of a cusp halve from one to the next, so all that lies beyond the band equals the
    # last within it. Those of a pit much shorter than the band's shortest wave grow instead, and
    # then nothing limits what lies beyond.
    is_spike = (last > 0.8 * second) & (last > _LEAST_SPIKE * depth)
    too_sharp = is_spike | (last > _MOST_UNSEEN * depth)
    depth += 0.5 * np.minimum(last, _MOST_UNSEEN * depth)

    relative = (_COHERENCE * spread) ** 2 + _MODEL_ERROR**2 + wheel.sensing.scale_error**2
    # White noise of density N in the acceleration has the density N / v^3 in the curvature, and
    # gives the versine of a chord of length L the variance N L^3 / (96 v^3).
    noise_mm2 = 1e6 * response.noise[block] * CHORD_M**3 / (96 * speed_mps**3)
    error = 1.96 * np.sqrt(relative * depth**2 + last**2 / 4 + noise_mm2 + _BACKGROUND_MM**2)

    # The error is mostly a factor, so the bound divides by it rather than subtracting it.
    saturated = _is_saturated(wheel, samples, speed_mps)
    floor = depth**2 / (depth + error) * np.where(saturated, _LIFTED_SHARE, 1)
    floor[~(saturated | too_sharp)] = np.nan
    return WheelDepths(centre, depth, error, floor, bend / _DIP_BASE_M, shapes)


def _is_saturated(wheel: WheelShape, samples: Ints, speed_mps: Floats) -> Mask:
    """Whether the sensor clipped, or the wheel left the rail, around each of these samples."""
    signal, reach = wheel.signal, wheel.signal.samples(SHAPE_M / 2)
    is_force = wheel.sensing.quantity == "force"
    spans = np.rint(_FALL_S * speed_mps / signal.step_m * (not is_force)).astype(np.int64)
    level, fall, rise = _sustained_swings(signal.values[0], samples, reach, spans.clip(1, reach))
    # Up is not known for an accelerometer, nor for a force without its static load.
    lifted = np.minimum(fall, rise) * wheel.sensing.to_mps2 > LIFT_MPS2
    if is_force:
        unloaded = np.where(level > 0, fall, rise) > (1 - _LIFT_SHARE) * np.abs(level)
        lifted = np.where(np.abs(level) > LEAST_LOAD_KN, unloaded, lifted)
    clipped = np.flatnonzero(signal.flags[0] == Flag.CLIPPED.value)
    first, last = np.searchsorted(clipped, [samples - reach, samples + reach + 1])
    return np.asarray(lifted | (last > first))


@kernel
def _sustained_swings(values: Floats, samples: Ints, reach: int, spans: Ints) -> Floats:
    """The mean near each sample, and how far a running mean of `spans` falls and rises from it."""
    swings = np.empty((3, len(samples)))
    for n in range(len(samples)):
        row = values[max(samples[n] - reach, 0) : samples[n] + reach + 1]
        span, total = spans[n], 0.0
        for i in range(span):
            total += row[i]
        level = low = high = total
        for i in range(span, len(row)):
            level += row[i]
            total += row[i] - row[i - span]
            low, high = min(low, total), max(high, total)
        level /= len(row)
        swings[0, n], swings[1, n], swings[2, n] = level, level - low / span, high / span - level
    return swings


@kernel
def _describe_metres(
    shapes: Floats,
    sines: Floats,
    octaves: Floats,
    base: int,
    errors: Floats,
    blocks: Ints,
    speed_octaves: Floats,
    top_octaves: Floats,
) -> Floats:
    """Five rows on the middle metre of each shape, which is a sum of half sine waves.

    They are its depth; its sharpest bend over `base` samples; the response's error, averaged by the
    waves' sizes; and what the last and the second last octave within the band add at its middle.
    """
    figures, length = np.empty((5, len(shapes)), np.float32), sines.shape[1]
    for n in range(len(shapes)):
        metre = shapes[n, (shapes.shape[1] - length) // 2 :]
        if np.isnan(metre[0]):
            for figure in range(5):
                figures[figure, n] = np.nan
            continue
        low = high = bend = np.float32(0)
        for i in range(length):
            low, high = min(low, metre[i]), max(high, metre[i])
        for i in range(length - 2 * base):
            bend = max(bend, abs(metre[i] - np.float32(2) * metre[i + base] + metre[i + 2 * base]))
        sizes, spread, last, last_two = np.float64(1e-30), 0.0, 0.0, 0.0
        for wave in range(len(sines)):
            size = np.float32(0)
            for i in range(length):
                size += metre[i] * sines[wave, i]
            band = int(BANDS_AN_OCTAVE * (octaves[wave] + speed_octaves[n]) + 0.5)
            sizes += abs(size)
            spread += abs(size) * errors[blocks[n], min(max(band, 0), errors.shape[1] - 1)]
            at_middle = size * sines[wave, length // 2] * 2 / (length - 1)
            above = 2 * (octaves[wave] - top_octaves[n]) + 0.5
            last += at_middle * min(max(above + 2, 0.0), 1.0)
            last_two += at_middle * min(max(above + 4, 0.0), 1.0)
        figures[0, n], figures[1, n], figures[2, n] = high - low, bend, spread / sizes
        figures[3, n], figures[4, n] = abs(last), abs(last_two - last)
    return figures


@cache
def _sine_series(length: int) -> tuple[Floats, Floats]:
    """A row for each of the first half sine waves over the chord, and log2 of its wavenumber."""
    orders = np.arange(1, min(length - 1, _MOST_WAVES))
    sines = np.sin(np.outer(orders, np.linspace(0, np.pi, length)))
    return sines.astype(np.float32), np.log2(orders / (2 * CHORD_M))
