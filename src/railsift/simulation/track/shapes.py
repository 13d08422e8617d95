"""The geometry of each kind of defect, and the path that a wheel's centre takes over it."""

from collections.abc import Callable

import numpy as np

from railsift.core.arrays import Floats
from railsift.simulation.streams import make_rng

# A shape gives the height, in units of the defect's depth, from the offsets to its middle and its
# length, both in metres. The proportions within each shape are plausible ones, not measured.
Shape = Callable[[Floats, float], Floats]

_STEP_RAMP_M = 0.01
_WELD_TOP_M = 0.15
# A wheel of 0.46 m radius is 11 mm above the rail this far from its contact, and clears any dip.
_WHEEL_REACH_M = 0.1


def draw_hump(x_m: Floats, length_m: float) -> Floats:
    """Draw a raised cosine of unit height."""
    return np.where(np.abs(x_m) < length_m / 2, np.cos(np.pi * x_m / length_m) ** 2, 0.0)


def _draw_w_dip(x_m: Floats, length_m: float) -> Floats:
    lobe_m, apart_m = 0.6 * length_m, 0.2 * length_m
    return -0.7 * draw_hump(x_m + apart_m, lobe_m) - draw_hump(x_m - apart_m, lobe_m)


def _make_weld(body: float, top: float) -> Shape:
    """Make a shape of a long hump with a short one on top. A negative share is a dip."""

    def shape(x_m: Floats, length_m: float) -> Floats:
        return body * draw_hump(x_m, length_m) + top * draw_hump(
            x_m, min(_WELD_TOP_M, length_m / 2)
        )

    return shape


def _draw_cusp(x_m: Floats, length_m: float) -> Floats:
    """Draw two arcs that meet at an angle of 8 depth / length in all."""
    return np.asarray(-(np.maximum(1 - 2 * np.abs(x_m) / length_m, 0) ** 2))


def _make_step(sign: float) -> Shape:
    """Make a shape of a steep ramp, from which the rail returns gently to its level."""

    def shape(x_m: Floats, length_m: float) -> Floats:
        return np.asarray(sign * np.clip(x_m / _STEP_RAMP_M, -0.5, 0.5) * draw_hump(x_m, length_m))

    return shape


def _draw_spall(x_m: Floats, length_m: float) -> Floats:
    """Draw a ragged pit. Its length seeds it, so that it keeps its shape as it deepens."""
    rng = make_rng(round(length_m * 1e6), "spall")
    places = np.concatenate([[-0.5], np.sort(rng.uniform(-0.45, 0.45, 7)), [0.5]])
    depths = np.concatenate([[0], rng.uniform(0, 1, 7), [0]])
    return np.asarray(-np.interp(x_m / length_m, places, depths / depths.max()))


def _draw_burn(x_m: Floats, length_m: float) -> Floats:
    """Draw a trough, with the smeared metal piled up at one end."""
    trough = draw_hump(x_m + 0.1 * length_m, 0.8 * length_m) ** 0.5
    return 0.4 * draw_hump(x_m - 0.35 * length_m, 0.3 * length_m) - trough


# The first shape of a kind is its default.
SHAPES: dict[str, dict[str, Shape]] = {
    "squat": {"v": lambda x_m, length_m: -draw_hump(x_m, length_m), "w": _draw_w_dip},
    "weld": {
        "hump": _make_weld(1.0, 0.0),
        "dip": _make_weld(-1.0, 0.0),
        "peaked hump": _make_weld(0.7, 0.3),
        "cupped hump": _make_weld(1.0, -0.3),
        "cupped dip": _make_weld(-0.7, -0.3),
    },
    "joint": {"cusp": _draw_cusp},
    "step": {"up": _make_step(1.0), "down": _make_step(-1.0)},
    "spall": {"ragged": _draw_spall},
    "burn": {"smeared": _draw_burn},
}


def compute_fade_m(length_m: float) -> float:
    """Return the length over which a stretch of corrugation fades out at each end."""
    return min(2.0, length_m / 4)


def draw_corrugation(x_m: Floats, length_m: float, wavelength_m: float) -> Floats:
    """Draw waves one unit from crest to trough, which fade out at the ends."""
    fade = np.clip((length_m / 2 - np.abs(x_m)) / compute_fade_m(length_m), 0, 1)
    cycles = x_m / wavelength_m
    # Two slow swings of phase with unrelated periods keep the waves from being a pure tone.
    drift = 0.8 * np.sin(cycles / 5.3) + 1.5 * np.sin(cycles / 13.7)
    return np.asarray(0.5 * np.sin(np.pi / 2 * fade) ** 2 * np.sin(2 * np.pi * cycles + drift))


def trace_wheel_centre(height_m: Floats, step_m: float, wheel_radius_m: float) -> Floats:
    """Return the path of a rigid wheel's centre, which bridges any dip more curved than the wheel.

    This is the morphological dilation of the rail by the wheel's arc, taken as a parabola:
    path(x) = max over u of height(x + u) - u^2 / (2 R).
    """
    path_m = height_m.copy()
    reach_m = min(np.sqrt(2 * wheel_radius_m * np.ptp(height_m)), _WHEEL_REACH_M)
    for shift in range(1, int(reach_m / step_m) + 1):
        lowered_m = height_m - (shift * step_m) ** 2 / (2 * wheel_radius_m)
        np.maximum(path_m[shift:], lowered_m[:-shift], out=path_m[shift:])
        np.maximum(path_m[:-shift], lowered_m[shift:], out=path_m[:-shift])
    return path_m
