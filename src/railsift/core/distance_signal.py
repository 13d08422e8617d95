"""A block of the run on its distance grid."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import Any, TypeVar, cast

import numpy as np

from railsift.core.arrays import Floats, Ints, Mask

Derived = TypeVar("Derived")


class Flag(IntEnum):
    """The state of one sample. From `MISSING` on, the sample is masked."""

    SOUND = 0
    SPIKE = 1
    CLIPPED = 2
    MISSING = 3
    FROZEN = 4
    NOISE_ONLY = 5
    IMPLAUSIBLE_LEVEL = 6
    TIME_JUMP = 7
    NO_POSITION = 8
    LOW_SPEED = 9
    HALT = 10
    ROLL_BACK = 11
    EDGE = 12

    @property
    def reason(self) -> str:
        return self.name.lower().replace("_", " ")


@dataclass(frozen=True)
class DistanceSignal:
    """Sample `i` was taken when the leading axle had reached `(start + i) * step_m`."""

    start: int
    step_m: float
    values: Floats
    """float32, shape (channels, samples). Always finite, but meaningless where masked."""
    flags: Ints
    """uint8 `Flag` values, shaped like `values`."""
    speed_mps: Floats
    """float32, one a sample. NaN throughout when the recording has neither speed nor time."""
    spacing_m: Floats
    """float32, one a sample: how far apart the recorded samples were there."""
    lateral_kn: Floats | None = None
    """Each wheel's lateral force, like `values` but NaN where it is missing; None without any."""
    _derived: dict[Any, Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    def __len__(self) -> int:
        return int(self.values.shape[1])

    @property
    def stop(self) -> int:
        return self.start + len(self)

    @cached_property
    def valid(self) -> Mask:
        return self.flags < np.uint8(Flag.MISSING)

    def samples(self, metres: float) -> int:
        return round(metres / self.step_m)

    def derive(self, function: Callable[["DistanceSignal"], Derived]) -> Derived:
        """`function(self)`, computed once however many detectors and stages ask for it."""
        if function not in self._derived:
            self._derived[function] = function(self)
        return cast(Derived, self._derived[function])

    def between(self, start: int, stop: int) -> "DistanceSignal":
        """The grid samples `start` to `stop`; those that it does not hold are masked as `EDGE`."""
        before = min(max(self.start - start, 0), stop - start)
        after = min(max(stop - self.stop, 0), stop - start)
        held = slice(max(start - self.start, 0), max(stop - self.start, 0))
        values, flags = self.values[:, held], self.flags[:, held]
        speed_mps, spacing_m = self.speed_mps[held], self.spacing_m[held]
        lateral_kn = None if self.lateral_kn is None else self.lateral_kn[:, held]
        if before or after:
            if lateral_kn is not None:
                lateral_kn = np.pad(lateral_kn, ((0, 0), (before, after)))
            values = np.pad(values, ((0, 0), (before, after)))
            flags = np.pad(flags, ((0, 0), (before, after)), constant_values=Flag.EDGE)
            speed_mps, spacing_m = (
                np.pad(row, (before, after), constant_values=np.nan)
                for row in (speed_mps, spacing_m)
            )
        return DistanceSignal(start, self.step_m, values, flags, speed_mps, spacing_m, lateral_kn)
