"""The stages of the matched detector, in order."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from railsift.core.arrays import Floats, Mask
from railsift.core.distance_signal import DistanceSignal
from railsift.detectors.contract import Response, Turns
from railsift.detectors.matched.bank import STRIDE, pulse_score, template_ratios
from railsift.detectors.matched.dynamic import faded_dynamic
from railsift.detectors.matched.flats import discount_flat
from railsift.detectors.matched.periods import BLOCK_M
from railsift.detectors.matched.repeats import without_repeats
from railsift.detectors.matched.size import size_score
from railsift.detectors.matched.whitening import whiten

_BANK_OFFSET_M = 6.4
"""Staggers the bank's blocks against the others, which keeps the reach ahead under 100 m."""


class Matched:
    reach_m = (570.0, 96.0)

    def respond(self, tile: DistanceSignal) -> Response:
        whole = _whole_blocks(tile)
        inside = slice(tile.start - whole.start, tile.stop - whole.start)
        wheels = (_respond_on_wheel(whole, channel) for channel in range(len(whole.values)))
        scores, values, turns = zip(*wheels, strict=True)
        return Response(np.stack(scores)[:, inside], np.stack(values)[:, inside], turns)

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {}


def ratios_at(tile: DistanceSignal, channel: int, index: int) -> tuple[Floats, float]:
    """Each template's power over its noise level at one sample of the grid, and its size score."""
    whole, banked = _whole_blocks(tile), _banked(tile.step_m)
    rest, white, assessed, _, _ = _whitened(whole, channel)
    ratios = template_ratios(white[banked], assessed[banked], tile.step_m)
    sizes = size_score(rest[banked], assessed[banked], tile.step_m)
    at = (index - whole.start - banked.start) // STRIDE
    return ratios[:, at], float(sizes[at])


def _whole_blocks(tile: DistanceSignal) -> DistanceSignal:
    block = round(BLOCK_M / tile.step_m)
    return tile.between(tile.start // block * block, -(-tile.stop // block) * block)


def _banked(step_m: float) -> slice:
    offset = round(_BANK_OFFSET_M / step_m)
    return slice(offset, offset - round(BLOCK_M / step_m))


def _whitened(tile: DistanceSignal, channel: int) -> tuple[Floats, Floats, Mask, Floats, Turns]:
    """The signal less its repeats, that whitened, where both hold, a flat's blows, the turns."""
    dynamic, weight, assessed = faded_dynamic(tile, channel)
    rest, blows, turns = without_repeats(dynamic, weight, tile.step_m)
    return rest, whiten(rest, weight, tile.spacing_m, tile.step_m), assessed, blows, turns


def _respond_on_wheel(tile: DistanceSignal, channel: int) -> tuple[Floats, Floats, Turns]:
    rest, white, assessed, blows, turns = _whitened(tile, channel)
    values, step_m, banked = tile.values[channel], tile.step_m, _banked(tile.step_m)
    score = np.empty(len(values), np.float32)
    score[: banked.start] = score[banked.stop :] = np.nan
    pulses = pulse_score(white[banked], assessed[banked], step_m)
    sizes = size_score(rest[banked], assessed[banked], step_m)
    score[banked] = np.repeat(np.maximum(pulses, sizes), STRIDE)
    score[~assessed] = np.nan
    score = discount_flat(score, turns, step_m)
    return score, values - blows, turns
