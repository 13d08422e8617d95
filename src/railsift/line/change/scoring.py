"""Find pulses in what the reference does not predict.

The residual is whitened again, which lifts the bands that cancelled best, and goes through the same
bank of templates as a single run. Bands that did not repeat are left out. Nothing is known of their
past, so a pulse in them may be old. As coherence falls, this detector thus fades out by degrees,
and leaves the single run's.
"""

from functools import cache

import numpy as np

from railsift.core.arrays import Complexes, Floats, Ints, Mask
from railsift.detectors.matched.bank import STRIDE, pulse_score, template_gains
from railsift.dsp.peaks import local_maxima
from railsift.line.change.prediction import Fit
from railsift.line.change.spectra import (
    BLOCK,
    BLOCK_M,
    FRAMES_A_BLOCK,
    HOP,
    HOP_M,
    PER_M,
    STEP_M,
    apply_by_block,
    smooth,
    synthesise,
)
from railsift.preprocess.periodic.periods import WHEEL_M

# These were tuned on simulated lines other than those of benchmarks/change.py.
_FADE_COHERENCE = (0.08, 0.35)
"""A band counts for nothing below the first coherence, and in full from the second."""
_EMPHASIS = 0.5
"""A matched filter divides by the noise's power, and whitening by its root. This is the rest."""
_LEAST_RESIDUAL = 0.02
"""Rounding leaves about this share of the power, so no band is taken to cancel better."""
_MISFIT, _OUTSTANDING = 0.35, 4.0
"""The share e in `_discount`, and the most that plain rail gives there, over its mean power."""
_NEAR_M = 0.4
_WEAK_SCORE = 8.0
"""Lower scores are not discounted, since they raise nothing and lie below the fitted tail."""
_LEAST_NOISE = 0.02
_VANISHED_POWER = 0.5
"""A pulse has vanished if its place lost this much power, in units of plain rail's. In simulation,
hardly any new defect lost power at all."""
_CIRCUMFERENCES_M = np.arange(*WHEEL_M, 0.02)
_PLAIN_RECURRENCE = 4.0
"""Plain rail gives about 3 in `_measure_recurrence`, and seldom more than this."""


class Residual:
    """One fit's residual and its score. Places are in metres from the start of the piece."""

    def __init__(self, fit: Fit) -> None:
        self._fit = fit
        self._predicted = apply_by_block(fit.transfer, fit.reference_spectra)
        coherence = np.minimum(fit.coherence, 1 - _LEAST_RESIDUAL)
        left = fit.run_power / FRAMES_A_BLOCK * (1 - coherence) + np.float32(_LEAST_RESIDUAL)
        broad = smooth(coherence, 6, 1)
        low, high = _FADE_COHERENCE
        fade = np.clip((broad - low) / (high - low), 0, 1)
        self._gains = fade / np.sqrt(smooth(left, 1, 1)) / (1 - broad) ** _EMPHASIS
        weighted = apply_by_block(self._gains, fit.run_spectra - self._predicted)
        # Most sensors see nothing at the top of the grid's band, and a coarser grid is quicker.
        used_per_m = PER_M[fade.mean(axis=0) > 0.05].max(initial=0)
        coarser = 1 if used_per_m > 0.3 / (2 * STEP_M) else 2
        self._step_m = STEP_M * coarser * STRIDE
        clear = _erode(np.asarray(fit.common.reshape(-1, 32).all(axis=1))).repeat(32 // coarser)
        self.score = pulse_score(synthesise(weighted, HOP // coarser), clear, STEP_M * coarser)
        is_compared = (fade[:, PER_M > 0.5].max(axis=1) >= 1).repeat(BLOCK // coarser // STRIDE)
        self.score[~(clear[::STRIDE] & is_compared)] = np.nan

    def measure_compared_m(self) -> Floats:
        """How much of each block was compared."""
        return np.asarray(
            np.isfinite(self.score).reshape(len(self._gains), -1).mean(axis=1) * BLOCK_M
        )

    def find_maxima(self, start_m: float, stop_m: float, radius_m: float) -> tuple[Floats, Floats]:
        """The place and score of each local maximum in a span."""
        bounds = (round(metres / self._step_m) for metres in (start_m, stop_m, radius_m))
        places = local_maxima(self.score, *bounds)
        return places * self._step_m, self._discount(places)

    def find_highest(self, places_m: Floats, reach_m: float) -> tuple[Floats, Floats]:
        """The place and score of the peak near each place; NaN unless all there was compared."""
        reach = round(reach_m / self._step_m)
        near = np.rint(places_m / self._step_m).astype(int)[:, None] + np.arange(-reach, reach + 1)
        places = near[np.arange(len(near)), self.score[near].argmax(axis=1)]
        return places * self._step_m, self._discount(places)

    def share_predicted(self, places_m: Floats, reach_m: float) -> Floats:
        """The share of the run's strongest pulse near each place that the reference predicts."""
        frames = np.rint(places_m / HOP_M).astype(int)
        run, predicted = (
            _filter_near(spectra[frames], places_m, reach_m)
            for spectra in (self._fit.run_spectra, self._predicted)
        )
        power = np.abs(run) ** 2
        best = np.arange(len(frames)), power.max(axis=2).argmax(axis=1)
        peak = (*best, power[best].argmax(axis=1))
        return np.asarray((predicted[peak] / (run[peak] + 1e-9)).real)

    def has_vanished(self, places_m: Floats) -> Mask:
        """Whether the change at each place is a pulse that went, rather than one that came.

        A defect adds to the rail's roughness, so of the run and the prediction, the one that has
        the defect is the larger where they differ most.
        """
        frames = np.rint(places_m / HOP_M).astype(int)
        blocks = frames // FRAMES_A_BLOCK
        best = np.arange(len(frames)), self._choose_templates(places_m)[0]
        run, predicted = (
            _filter_near(self._gains[blocks] * spectra[frames], places_m, _NEAR_M)[best]
            for spectra in (self._fit.run_spectra, self._predicted)
        )
        peak = best[0], np.abs(run - predicted).argmax(axis=1)
        lost = np.abs(predicted[peak]) ** 2 - np.abs(run[peak]) ** 2
        return np.asarray(lost > _VANISHED_POWER * self._expect_power(blocks, 1.0)[best])

    def draw(self, places_m: Floats) -> Floats:
        """The prediction and the run around each place, by place, those two, and sample.

        Both have passed the template that best shows the change, and are in units of the
        residual's standard deviation. Each is half a frame long, and centred on its place.
        """
        nearest = np.rint(places_m / HOP_M).astype(int)
        best, _, noise = self._choose_templates(places_m)
        gains = self._gains[nearest // FRAMES_A_BLOCK] * _design_templates()[best]
        # `noise` sums the power of `HOP` bins twice over, where the real signal has their mean.
        gains *= np.sqrt(2 * HOP / np.maximum(noise, _LEAST_NOISE))[:, None]
        frames = nearest[:, None] + np.arange(-1, 3)
        spectra = np.stack([self._predicted[frames], self._fit.run_spectra[frames]], axis=1)
        curves = synthesise(spectra * gains[:, None, None])
        firsts = np.rint((places_m - (nearest - 1) * HOP_M) / STEP_M).astype(int) - HOP // 2
        return np.take_along_axis(curves, firsts[:, None, None] + np.arange(HOP), axis=2)

    def _choose_templates(self, places_m: Floats) -> tuple[Ints, Floats, Floats]:
        """The template that best shows the residual near each place, its power, and its noise's."""
        fit, frames = self._fit, np.rint(places_m / HOP_M).astype(int)
        blocks, residual = (
            frames // FRAMES_A_BLOCK,
            fit.run_spectra[frames] - self._predicted[frames],
        )
        outputs = _filter_near(self._gains[blocks] * residual, places_m, _NEAR_M)
        power = (np.abs(outputs) ** 2).max(axis=2)
        noise = self._expect_power(blocks, 1 - fit.coherence[blocks])
        best = np.arange(len(frames)), (power / np.maximum(noise, _LEAST_NOISE)).argmax(axis=1)
        return best[1], power[best], noise[best]

    def _expect_power(self, blocks: Ints, share: Floats | float) -> Floats:
        """Each template's mean power on plain rail, from this share of the run's spectrum."""
        power = self._gains[blocks] ** 2 * self._fit.run_power[blocks] / FRAMES_A_BLOCK
        return np.asarray(2 * (power * share) @ _design_templates().T ** 2)

    def _discount(self, places: Ints) -> Floats:
        """The scores at these places, lowered where the reference has a pulse of its own.

        A weld or a crossing is predicted only to within a share e of itself, since the wheel's
        response is not quite linear. With the template's output r for the residual and p for the
        prediction, the score |r|^2 / noise becomes

            |r|^2 / (noise + e^2 max(0, |p|^2 - the most that plain rail gives)).

        It also keeps a defect that was removed, for which r = -p, from passing for a new one.
        """
        scores = self.score[places]
        strong = np.flatnonzero(scores > _WEAK_SCORE)
        places_m = places[strong] * self._step_m
        frames = np.rint(places_m / HOP_M).astype(int)
        blocks, (best, power, _) = frames // FRAMES_A_BLOCK, self._choose_templates(places_m)
        predicted = _filter_near(self._gains[blocks] * self._predicted[frames], places_m, _NEAR_M)
        plain = self._expect_power(blocks, self._fit.coherence[blocks])
        excess = np.maximum((np.abs(predicted) ** 2).max(axis=2) - _OUTSTANDING * plain, 0)
        excess = excess[np.arange(len(best)), best]
        scores[strong] /= 1 + _MISFIT**2 * excess * scores[strong] / (power + 1e-9)
        scores[strong] /= self._measure_recurrence(places[strong])
        return scores

    def _measure_recurrence(self, places: Ints) -> Floats:
        """The factor by which each score falls because the pulse comes back with each wheel turn.

        Subtracting the wheel's own shape spreads a little of any large impact over the turns around
        it. Those copies fall elsewhere in each run, and a defect has none. So the median score over
        three turns each way is taken, for the circumference at which that is highest.
        """
        lags = np.rint(np.outer(_CIRCUMFERENCES_M, [-3, -2, -1, 1, 2, 3]) / self._step_m)
        around = np.nan_to_num(self.score[places[:, None, None] + lags.astype(int)])
        level = np.sort(around, axis=2)[:, :, 2:4].mean(axis=2).max(axis=1)
        return np.asarray(np.clip(level / _PLAIN_RECURRENCE, 1, 2) ** 2)


def _erode(valid: np.ndarray) -> np.ndarray:
    """Take two cells off each end of every valid span."""
    return np.asarray(np.convolve(~valid, np.ones(5), "same") == 0)


@cache
def _design_templates() -> Floats:
    """The bank's templates on a frame's bins, each of unit energy."""
    gains = template_gains(PER_M, STEP_M)
    return np.asarray(gains / np.linalg.norm(gains, axis=1, keepdims=True), np.float32)


def _filter_near(spectra: Complexes, places_m: Floats, reach_m: float) -> Complexes:
    """Each template's analytic output near each place, from the spectrum of its nearest frame.

    The result is by place, template and every second sample. So few samples are wanted that a
    direct inverse transform is quicker than an FFT.
    """
    into_frame_m = (places_m - (np.rint(places_m / HOP_M) - 1) * HOP_M).astype(np.float32)
    angles = np.float32(2 * np.pi) * into_frame_m[:, None] * PER_M
    centred = spectra * (np.cos(angles) + 1j * np.sin(angles))
    basis = _design_basis(reach_m)
    return np.asarray(centred @ basis.reshape(len(PER_M), -1)).reshape(-1, *basis.shape[1:])


@cache
def _design_basis(reach_m: float) -> Complexes:
    """By bin, template and offset: the template's gain, turned to that offset from the place."""
    offsets_m = np.arange(-reach_m, reach_m + STEP_M, 2 * STEP_M)
    turns = np.exp(2j * np.pi * PER_M[:, None, None] * offsets_m)
    return np.ascontiguousarray(_design_templates().T[:, :, None] * turns, np.complex64)
