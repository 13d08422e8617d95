"""The plainest detector: how far the signal strays from its local mean."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from railsift.core.distance_signal import DistanceSignal
from railsift.detectors.contract import Response
from railsift.dsp.bandpass import high_pass, high_pass_reach_m

_LOW_PER_M = 0.05


class Peak:
    reach_m = (high_pass_reach_m(_LOW_PER_M), high_pass_reach_m(_LOW_PER_M))

    def respond(self, tile: DistanceSignal) -> Response:
        dynamic = [
            high_pass(signal, start=tile.start, step_m=tile.step_m, low_per_m=_LOW_PER_M)
            for signal in np.where(tile.valid, tile.values, np.float32(np.nan))
        ]
        return Response(np.abs(dynamic))

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {}
