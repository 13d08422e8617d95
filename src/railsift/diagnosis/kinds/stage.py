"""The kinds stage: it keeps the rail's shape at each candidate, by which an event is named later.

Few candidates become events, so the scan only cuts the shapes out, and leaves the network to the
merge.
"""

import numpy as np

from railsift.core.arrays import Floats, Ints
from railsift.diagnosis import shape
from railsift.diagnosis.impacts.candidates import Candidates
from railsift.diagnosis.kinds.features import LENGTH_M, SAMPLES, STEP_M

REACH_M = shape.REACH_M

_SHARPEST_MM = 1000.0
"""Curvatures are clipped here, since a signal in the wrong unit would overflow half precision."""

KindScan = tuple[Floats, ...]
"""For each rail, a row of `cut_curvatures` for each of its candidates."""


def scan_kinds(rails: list[list[shape.WheelShape]], candidates: tuple[Candidates, ...]) -> KindScan:
    return tuple(_cut_on_best_wheels(*rail) for rail in zip(rails, candidates, strict=True))


def _cut_on_best_wheels(wheels: list[shape.WheelShape], candidates: Candidates) -> Floats:
    """Of the wheels that know the shape at a candidate, take the one that scored most."""
    by_wheel = np.stack([cut_curvatures(wheel, candidates["index"]) for wheel in wheels])
    scores = np.nan_to_num(candidates["wheel_scores"].T, nan=-np.inf)
    best = np.where(np.isnan(by_wheel[..., 0]), -np.inf, scores).argmax(axis=0)
    return np.asarray(by_wheel[best, np.arange(len(candidates))])


def cut_curvatures(wheel: shape.WheelShape, places: Ints) -> Floats:
    """The second differences in mm of the rail's height around each place, in half precision.

    A row has `SAMPLES` of them, `STEP_M` apart. It is all NaN where the shape is not known.
    """
    heights_mm = shape.trace_shape(wheel, places, length_m=LENGTH_M)
    curvatures = np.diff(heights_mm[:, :: wheel.signal.samples(STEP_M)], 2, axis=1)
    return curvatures.reshape(-1, SAMPLES).clip(-_SHARPEST_MM, _SHARPEST_MM).astype(np.float16)
