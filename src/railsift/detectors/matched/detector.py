"""The stages of the matched detector, in order."""

import numpy as np
import pandas as pd

from railsift.core.arrays import Floats, Mask
from railsift.core.distance_signal import DistanceSignal
from railsift.detectors.contract import Detector, Explainer, TrainingTrack
from railsift.detectors.matched.attribution import tabulate_templates
from railsift.detectors.matched.bank import STRIDE, pulse_score, template_ratios
from railsift.detectors.matched.flats import discount_flat
from railsift.detectors.matched.size import size_score
from railsift.detectors.matched.whitening import whiten
from railsift.detectors.tail_prior import DefaultLaw, Prior
from railsift.preprocess.periodic import WheelParts, separate_periodic
from railsift.preprocess.periodic.periods import BLOCK_M

_BANK_OFFSET_M = 6.4
"""Staggers the bank's blocks against the others, which keeps the reach ahead under 100 m."""
_STANDS_OUT = 9.0
"""This score is under any threshold in ordinary use, and above most local maxima."""


class Matched(Detector):
    reach_m = (570.0, 96.0)
    # Power over its mean has an exponential tail of scale one. It is a little wider here because
    # the mean is estimated, and a little heavier because of bursts of ringing. Knowing this
    # steadies the fit on a short run, or on one that is dense with defects.
    tail_prior = Prior(shape_spread=0.01, shape=0.04, scale=1.15, scale_spread=0.06)
    # This is the same tail, placed where the bank of templates puts it.
    default_law = DefaultLaw(location=5.8, scale=1.05, shape=0.04, source="theory")
    side_lobe_m = 0.0
    subtracts_repeats = True

    def score(self, signal: DistanceSignal) -> Floats:
        separation = signal.derive(separate_periodic)
        wheels = zip(separation.wheels, signal.derive(whiten_wheels), strict=True)
        scores = [_score_wheel(wheel, white, separation.signal) for wheel, white in wheels]
        return np.stack(scores)[:, separation.inside]

    def make_explainer(self, track: TrainingTrack) -> Explainer:
        return _explain

    def stands_out(self, scores: Floats, is_sharp: Mask) -> Mask:
        return scores > _STANDS_OUT


def whiten_wheels(tile: DistanceSignal) -> list[Floats]:
    """Each wheel's whitened residual, as long as `Separation.signal`. A line keeps these too."""
    separation = tile.derive(separate_periodic)
    spacing_m = separation.signal.spacing_m
    return [whiten(w.residual, w.weight, spacing_m, tile.step_m) for w in separation.wheels]


def _explain(signal: DistanceSignal, channel: int, index: int) -> tuple[float, pd.DataFrame]:
    ratios, size = ratios_at(signal, channel, signal.start + index)
    speed_mps = float(signal.speed_mps[index])
    return np.nan, tabulate_templates(ratios, size, step_m=signal.step_m, speed_mps=speed_mps)


def ratios_at(tile: DistanceSignal, channel: int, index: int) -> tuple[Floats, float]:
    """Each template's power over its noise level at one sample of the grid, and its size score."""
    separation, banked = tile.derive(separate_periodic), _banked(tile.step_m)
    wheel, signal = separation.wheels[channel], separation.signal
    white = whiten(wheel.residual, wheel.weight, signal.spacing_m, signal.step_m)
    ratios = template_ratios(white[banked], wheel.clear[banked], tile.step_m)
    sizes = size_score(wheel.residual[banked], wheel.clear[banked], tile.step_m)
    column = (index - signal.start - banked.start) // STRIDE
    return ratios[:, column], float(sizes[column])


def _banked(step_m: float) -> slice:
    """The samples that the template bank scores: whole blocks, shifted by `_BANK_OFFSET_M`."""
    offset = round(_BANK_OFFSET_M / step_m)
    return slice(offset, offset - round(BLOCK_M / step_m))


def _score_wheel(wheel: WheelParts, white: Floats, signal: DistanceSignal) -> Floats:
    """The larger of the matched-filter score and the size score; NaN where not assessed."""
    step_m, banked = signal.step_m, _banked(signal.step_m)
    score = np.empty(len(signal), np.float32)
    score[: banked.start] = score[banked.stop :] = np.nan
    pulses = pulse_score(white[banked], wheel.clear[banked], step_m)
    sizes = size_score(wheel.residual[banked], wheel.clear[banked], step_m)
    score[banked] = np.repeat(np.maximum(pulses, sizes), STRIDE)
    score[~wheel.clear] = np.nan
    return discount_flat(score, wheel.turns, step_m)
