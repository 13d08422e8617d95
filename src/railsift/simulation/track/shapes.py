"""The geometry of each kind of defect, and the path that a wheel's centre takes over it."""

from collections.abc import Callable

import numpy as np

from railsift.core.arrays import Floats
from railsift.simulation.streams import make_rng

# Height over depth, from the offset to the defect's middle and its length, both in metres.
Shape = Callable[[Floats, float], Floats]

_STEP_RAMP_M = 0.01
_WELD_TOP_M = 0.15
_WHEEL_REACH_M = 0.1


def hump(x_m: Floats, length_m: float) -> Floats:
    return np.where(np.abs(x_m) < length_m / 2, np.cos(np.pi * x_m / length_m) ** 2, 0.0)


def _w_dip(x_m: Floats, length_m: float) -> Floats:
    lobe_m, apart_m = 0.6 * length_m, 0.2 * length_m
    return -0.7 * hump(x_m + apart_m, lobe_m) - hump(x_m - apart_m, lobe_m)


def _weld(body: float, top: float) -> Shape:
    def shape(x_m: Floats, length_m: float) -> Floats:
        return body * hump(x_m, length_m) + top * hump(x_m, min(_WELD_TOP_M, length_m / 2))

    return shape


def _cusp(x_m: Floats, length_m: float) -> Floats:
    """Two arcs that meet at an angle of 8 depth / length in all."""
    return np.asarray(-(np.maximum(1 - 2 * np.abs(x_m) / length_m, 0) ** 2))


def _step(sign: float) -> Shape:
    def shape(x_m: Floats, length_m: float) -> Floats:
        return np.asarray(sign * np.clip(x_m / _STEP_RAMP_M, -0.5, 0.5) * hump(x_m, length_m))

    return shape


def _spall(x_m: Floats, length_m: float) -> Floats:
    """A ragged pit. Its length seeds it, so that it keeps its shape as it deepens."""
    rng = make_rng(round(length_m * 1e6), "spall")
    places = np.concatenate([[-0.5], np.sort(rng.uniform(-0.45, 0.45, 7)), [0.5]])
    depths = np.concatenate([[0], rng.uniform(0, 1, 7), [0]])
    return np.asarray(-np.interp(x_m / length_m, places, depths / depths.max()))


def _burn(x_m: Floats, length_m: float) -> Floats:
    """A trough, with the smeared metal piled up at one end."""
    trough = hump(x_m + 0.1 * length_m, 0.8 * length_m) ** 0.5
    return 0.4 * hump(x_m - 0.35 * length_m, 0.3 * length_m) - trough


# The first shape of a kind is its default.
SHAPES: dict[str, dict[str, Shape]] = {
    "squat": {"v": lambda x_m, length_m: -hump(x_m, length_m), "w": _w_dip},
    "weld": {
        "hump": _weld(1.0, 0.0),
        "dip": _weld(-1.0, 0.0),
        "peaked hump": _weld(0.7, 0.3),
        "cupped hump": _weld(1.0, -0.3),
        "cupped dip": _weld(-0.7, -0.3),
    },
    "joint": {"cusp": _cusp},
    "step": {"up": _step(1.0), "down": _step(-1.0)},
    "spall": {"ragged": _spall},
    "burn": {"smeared": _burn},
}


def compute_fade_m(length_m: float) -> float:
    """Return the length over which a stretch of corrugation fades out at each end."""
    return min(2.0, length_m / 4)


def draw_corrugation(x_m: Floats, length_m: float, wavelength_m: float) -> Floats:
    """Waves one unit from crest to trough, which drift in phase and fade over the last 2 m."""
    fade = np.clip((length_m / 2 - np.abs(x_m)) / compute_fade_m(length_m), 0, 1)
    cycles = x_m / wavelength_m
    drift = 0.8 * np.sin(cycles / 5.3) + 1.5 * np.sin(cycles / 13.7)
    return np.asarray(0.5 * np.sin(np.pi / 2 * fade) ** 2 * np.sin(2 * np.pi * cycles + drift))


def trace_wheel_centre(height_m: Floats, step_m: float, wheel_radius_m: float) -> Floats:
    """The height of a rigid wheel, which bridges any dip more curved than itself."""
    path_m = height_m.copy()
    reach_m = min(np.sqrt(2 * wheel_radius_m * np.ptp(height_m)), _WHEEL_REACH_M)
    for shift in range(1, int(reach_m / step_m) + 1):
        lowered_m = height_m - (shift * step_m) ** 2 / (2 * wheel_radius_m)
        np.maximum(path_m[shift:], lowered_m[:-shift], out=path_m[shift:])
        np.maximum(path_m[:-shift], lowered_m[shift:], out=path_m[:-shift])
    return path_m
