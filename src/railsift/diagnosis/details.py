"""Each wheel's whitened signal in full detail, from which a line finds what has changed.

Whitening takes most of the vehicle, the sensor and the speed out of a signal, and synchronous
averaging takes out the wheel's own shape. What is left is mostly the rail.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from railsift.core.arrays import Floats
from railsift.detectors.matched.detector import Matched, whiten_wheels
from railsift.diagnosis.stage import AlignedTile
from railsift.preprocess.periodic import separate_periodic

REACH_M = Matched.reach_m
Codes = NDArray[np.int8]
"""A whitened signal in whole steps of some size. It spans 127 steps each way."""
MISSING = -128
DETAIL_STEP = 1 / 3
"""Rounding to this step adds step^2 / 12, under 1%, to the signal's unit variance. That is little
beside the tenth or more that differs between runs in any case."""


@dataclass(frozen=True)
class DetailScan:
    start: int
    """The first grid sample, on the leading axle's grid."""
    codes: Codes
    """By channel and sample, in `DETAIL_STEP`."""


def scan_details(aligned: AlignedTile) -> DetailScan:
    signal, tile = aligned.tile.signal, aligned.tile
    separation = signal.derive(separate_periodic)
    core = slice(tile.start - separation.signal.start, tile.stop - separation.signal.start)
    rows = [
        encode(np.where(wheel.clear[core], white[core], np.float32(np.nan)), DETAIL_STEP)
        for wheel, white in zip(separation.wheels, signal.derive(whiten_wheels), strict=True)
    ]
    return DetailScan(tile.start, np.stack(rows))


def encode(values: Floats, step: float) -> Codes:
    """Round to whole steps. NaN becomes `MISSING`."""
    steps = np.clip(values * np.float32(1 / step), -127, 127)
    return np.asarray(np.fmax(np.rint(steps, out=steps), MISSING, out=steps).astype(np.int8))


def decode(codes: Codes, step: float) -> Floats:
    values = codes * np.float32(step)
    values[codes == MISSING] = np.nan
    return values
