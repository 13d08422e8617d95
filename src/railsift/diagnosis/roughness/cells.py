"""What the wheels of one rail show of its waves in each cell, with single defects left out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from railsift.core.arrays import Floats, Mask
from railsift.core.distance_signal import DistanceSignal, Flag
from railsift.core.kernels import kernel
from railsift.diagnosis.shape.roughness import CELL_M, SPARE_CELLS, WheelBands, ignore_defects


@dataclass(frozen=True)
class Rows:
    """Arrays with a row for each of some consecutive cells."""

    first: int

    def __len__(self) -> int:
        return len(self._arrays[0])

    def __add__(self, later: Self) -> Self:
        pairs = zip(self._arrays, later._arrays, strict=True)
        return type(self)(self.first, *map(np.concatenate, pairs))

    def between(self, start: int, stop: int) -> Self:
        """The rows from `start` to `stop`, counted from the first."""
        return type(self)(self.first + start, *(rows[start:stop] for rows in self._arrays))

    @property
    def _arrays(self) -> list[NDArray[Any]]:
        return list(vars(self).values())[1:]


@dataclass(frozen=True)
class Cells(Rows):
    """The first five arrays come from `WheelBands`, of one wheel in each cell and band."""

    power: Floats
    """The median over a few cells."""
    per_m: Floats
    turning: Floats
    error: Floats
    to_signal: Floats
    is_height: Mask
    """Whether `power` is the rail's height. Elsewhere it is the sensor's own motion."""
    resonance_hz: Floats
    speed_mps: Floats
    kurtosis: Floats
    """Of the signal's slope: about 3 for noise, less for waves, and far more for impacts."""
    clipped: Mask
    wheels_able: Mask
    """By cell and wheel."""


def combine_wheels(
    bands: Sequence[WheelBands], signal: DistanceSignal, wheels: list[int], first: int
) -> Cells:
    """The cells from `first` on. `bands` has `SPARE_CELLS` more at either end.

    Corrugation raises the level on every wheel of a rail, so the lowest is taken: one noisy or
    polygonal wheel then cannot raise a stretch. A wheel that is blind to a band, or fits no
    response, counts only where the others are no better.
    """
    size, inner = signal.samples(CELL_M), slice(SPARE_CELLS, -SPARE_CELLS)
    start = (first - SPARE_CELLS) * size
    part = signal.between(start, start + len(bands[0].power) * size)
    able = np.array([~np.isnan(own.power[inner, 0]) for own in bands])
    steady = [_steady(own) for own in bands]
    best = steady[0]
    for own in steady[1:]:
        best = _keep_lower(best, own)
    kurtosis = np.array([_slope_kurtosis(part.values[wheel], size) for wheel in wheels])
    kurtosis = np.where(able, ignore_defects(kurtosis.T)[inner].T, np.nan)
    flags = part.flags[wheels].reshape(len(wheels), -1, size)[:, inner]
    power, per_m, _, error, to_signal, standing = best
    # What is in the rail and in step with the turns is so on every wheel, unlike one wheel's flat.
    turning = np.fmin.reduce([np.where(np.isnan(own[0]), np.nan, own[2]) for own in steady])
    return Cells(
        first,
        power,
        per_m,
        turning,
        error,
        to_signal,
        is_height=standing[:, 0] > 0,
        resonance_hz=np.fmax.reduce([own.resonance_hz[inner] for own in bands]),
        speed_mps=np.fmin.reduce([own.speed_mps[inner] for own in bands]),
        kurtosis=np.fmin.reduce(kurtosis),
        clipped=(flags == Flag.CLIPPED.value).any(axis=(0, 2)),
        wheels_able=able.T,
    )


def _steady(own: WheelBands) -> list[NDArray[Any]]:
    """A wheel's rows of `Cells`, and last their standing: 2 if seen, 1 if a height, or else 0."""
    inner = slice(SPARE_CELLS, -SPARE_CELLS)
    power = ignore_defects(own.power)[inner]
    power[np.isnan(own.power[inner])] = np.nan
    standing = own.is_height[inner, None].view(np.int8) + ~np.isnan(own.error[inner])
    standing[np.isnan(power)] = -1
    rest = own.per_m, own.turning, own.error, own.to_signal
    return [power, *(rows[inner] for rows in rest), standing]


def _keep_lower(one: list[NDArray[Any]], other: list[NDArray[Any]]) -> list[NDArray[Any]]:
    is_better = (other[-1] > one[-1]) | ((other[-1] == one[-1]) & (other[0] < one[0]))
    kept = [np.where(is_better, new, old) for old, new in zip(one, other, strict=True)]
    # One cell never mixes heights with motions.
    kept[0][(kept[-1] == 0) & (kept[-1][:, :1] > 0)] = np.nan
    return kept


@kernel
def _slope_kurtosis(values: Floats, size: int) -> Floats:
    """For each `size` samples, the mean fourth power of the slope over its squared mean square."""
    kurtosis = np.empty(len(values) // size, np.float32)
    for cell in range(len(kurtosis)):
        own, squares, fourths = values[cell * size :], np.float32(0), np.float32(0)
        for i in range(size - 1):
            square = (own[i + 1] - own[i]) * (own[i + 1] - own[i])
            squares += square
            fourths += square * square
        kurtosis[cell] = (size - 1) * fourths / (squares * squares + 1e-30)
    return kurtosis
