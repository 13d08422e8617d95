"""Where the signal stops following the rail: the sensor clips, or the wheel leaves the rail."""

import numpy as np

from railsift.core.arrays import Floats, Ints, Mask
from railsift.core.distance_signal import Flag
from railsift.core.kernels import kernel
from railsift.diagnosis.shape.recovery import WheelShape

_NEAR_M = 1.0
_LIFT_SHARE = 0.12
"""Of the static load. A filtered force that falls this low has probably touched zero."""
_LIFT_MPS2 = 70.0
"""A wheel falls no faster than its load can push it: 60 kN on 850 kg."""
_FALL_S = 0.004
"""A shorter swing is the axle ringing, and not the wheel falling."""


def is_saturated(wheel: WheelShape, places: Ints) -> Mask:
    """Whether the sensor clipped or the wheel lifted within a metre of each place."""
    signal, reach = wheel.signal, wheel.signal.samples(_NEAR_M)
    around = (places - wheel.origin)[:, None] + np.arange(-reach, reach + 1)
    values = signal.values[0].take(around, mode="clip")
    if wheel.sensing.quantity == "force":
        lifted = values.min(axis=1) < _LIFT_SHARE * values.mean(axis=1)
    else:
        speed_mps = np.fmax(signal.speed_mps.take(around[:, reach], mode="clip"), 0)
        spans = np.clip(np.rint(_FALL_S * speed_mps / signal.step_m), 1, reach).astype(int)
        lifted = _sustained_swings(values, spans) > _LIFT_MPS2
    clipped = signal.flags[0].take(around, mode="clip") == Flag.CLIPPED.value
    return np.asarray(lifted | clipped.any(axis=1))


@kernel
def _sustained_swings(rows: Floats, spans: Ints) -> Floats:
    """How far each row's running mean swings both ways. The lesser counts, as up is unknown."""
    swings = np.empty(len(rows))
    for n, row in enumerate(rows):
        span, level = spans[n], row.mean()
        total = low = high = np.float64(row[:span].sum())
        for i in range(span, len(row)):
            total += row[i] - row[i - span]
            low, high = min(low, total), max(high, total)
        swings[n] = min(high / span - level, level - low / span)
    return swings
