"""The filters that may lie between a wheel and its recorded signal."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from railsift.core.arrays import Floats
from railsift.core.recording import Quantity
from railsift.diagnosis.shape.response.bands import BANDS_AN_OCTAVE, CENTRES_HZ
from railsift.diagnosis.shape.response.posterior import Candidates, compress

_ORDERS = (2, 4, 8)
_BANDWIDTHS_HZ = {"force": (80, 1200), "acceleration": (120, 5000)}
_BANDWIDTH_STEPS = 32
_LEAST_GAIN_DB = -45.0
_COMPONENTS = 10
_FITTED = (np.arange(len(CENTRES_HZ)) % 2 == 0) & (CENTRES_HZ > 3) & (CENTRES_HZ < 3000)
"""A filter has no fine detail, so every other band is enough."""
_SPRUNG_PENALTY = 8.0
"""A bogie is taken to be 55 times less likely than an axle box, since users choose axle boxes."""
_PAST_RESONANCE_HZ = 140.0
"""Wheel and track resonate together at 30 to 100 Hz, and the force falls steeply past that too."""
_ROLL_OFF_DB = 16.0
"""On 60 simulated sensors, no spectrum fell by over 13 dB an octave within its sensor's band."""
_BAND_EDGE_DB = 8.0
"""Taken this far down that fall, the edge was hardly ever below the true -3 dB frequency."""


@dataclass(frozen=True)
class Sensors:
    gains: Candidates
    """In dB."""
    properties: Floats
    """A row for each sensor: its gain in each band, the squares of those, and last whether it
    sits above the primary suspension."""


@lru_cache(maxsize=8)
def plausible_sensors(quantity: Quantity, bandwidth_hz: float | None) -> Sensors:
    """Butterworth low-pass filters and, for acceleration, the suspension of a bogie as well.

    A filter of order n has the gain (1 + (f / bandwidth)^2n)^(-1/2). Its phase cannot be seen in a
    spectrum, but below the bandwidth it is little more than a delay, which changes no shape.
    """
    corners_hz = np.geomspace(*_BANDWIDTHS_HZ[quantity], _BANDWIDTH_STEPS)
    if bandwidth_hz is not None:
        corners_hz = np.array([bandwidth_hz])
    rows = [
        (1 / np.sqrt(1 + (CENTRES_HZ / corner_hz) ** (2 * order)), False)
        for corner_hz in corners_hz
        for order in _ORDERS
    ]
    if quantity == "acceleration":
        rows += [
            (_transmissibility(bounce_hz, damping), True)
            for bounce_hz in (3.0, 4.5, 6.0, 8.0, 11.0)
            for damping in (0.1, 0.2, 0.4)
        ]
    gains, sprung = map(np.array, zip(*rows, strict=True))
    gains_db = np.maximum(20 * np.log10(gains), _LEAST_GAIN_DB)
    alike = np.where(sprung, sprung.sum(), (~sprung).sum())
    penalty = _SPRUNG_PENALTY * sprung + 2 * np.log(alike / (~sprung).sum())
    properties = np.column_stack([gains, gains**2, sprung])
    return Sensors(compress(gains_db, _FITTED, _COMPONENTS, penalty), properties.astype(np.float32))


def estimate_band_edge_hz(density_db: Floats) -> Floats:
    """For each spectrum of force, where it starts to fall as only a low-pass filter makes it.

    It is NaN if there is no such fall. The running minimum is used, so that the fall from a peak,
    such as a polygonal wheel's, does not count.
    """
    first = int(np.searchsorted(CENTRES_HZ, _PAST_RESONANCE_HZ))
    floor_db = np.fmin.accumulate(density_db[:, first - BANDS_AN_OCTAVE :], axis=1)
    floor_db = floor_db[:, BANDS_AN_OCTAVE:]
    is_steep = floor_db[:, :-BANDS_AN_OCTAVE] - floor_db[:, BANDS_AN_OCTAVE:] >= _ROLL_OFF_DB
    top_db = np.take_along_axis(floor_db, is_steep.argmax(axis=1)[:, None], axis=1)
    edge = first + (floor_db < top_db - _BAND_EDGE_DB).argmax(axis=1)
    return np.where(is_steep.any(axis=1), np.sqrt(CENTRES_HZ[edge - 1] * CENTRES_HZ[edge]), np.nan)


def _transmissibility(bounce_hz: float, damping: float) -> Floats:
    """The motion of a mass on a spring and a damper, over the motion of their base."""
    ratio = CENTRES_HZ / bounce_hz
    return np.asarray(np.abs((1 + 2j * damping * ratio) / (1 - ratio**2 + 2j * damping * ratio)))
