"""Find pulses in what the reference does not predict.

The residual is whitened again, which lifts the bands that cancelled best, and goes through the same
bank of templates as a single run. Bands that did not repeat are left out. Nothing is known of their
past, so a pulse in them may be old. As coherence falls, this detector thus fades out by degrees,
and leaves the single run's.
"""

from functools import cache

import numpy as np
from scipy import fft

from railsift.core.arrays import Complexes, Floats, Ints
from railsift.detectors.matched.bank import STRIDE, pulse_score, template_shapes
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

_FADE_COHERENCE = (0.08, 0.35)
_EMPHASIS = 0.5
_LEAST_RESIDUAL = 0.02
_MISFIT = 0.35
_OUTSTANDING = 4.0
_NEAR_M = 0.4
_WEAK_SCORE = 6.0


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
        clear = _erode(fit.common.reshape(-1, 32).all(axis=1)).repeat(32 // coarser)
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
            _filter_frames(spectra[frames]) for spectra in (self._fit.run_spectra, self._predicted)
        )
        power = np.abs(run) ** 2 * _mark_near(places_m, frames, reach_m)
        best = np.arange(len(frames)), power.max(axis=2).argmax(axis=1)
        peak = (*best, power[best].argmax(axis=1))
        return np.asarray((predicted[peak] / (run[peak] + 1e-9)).real)

    def draw(self, places_m: Floats) -> Floats:
        """The prediction and the run around each place, by place, those two, and sample.

        Both have passed the template that best shows the change, and are in units of the
        residual's standard deviation. Each is one frame long, and centred on its place.
        """
        nearest = np.rint(places_m / HOP_M).astype(int)
        frames, gains = nearest[:, None] + np.arange(-3, 4), self._gains[nearest // FRAMES_A_BLOCK]
        spectra = np.stack([self._predicted[frames], self._fit.run_spectra[frames]], axis=1)
        curves = np.empty((len(places_m), 2, 2 * HOP), np.float32)
        for row, place_m in enumerate(places_m):
            middle = round((place_m - frames[row, 0] * HOP_M) / STEP_M)
            filtered = spectra[row, :, None] * (gains[row] * _design_templates())[:, None]
            before, after = synthesise(filtered)[..., HOP:-HOP]
            spread = np.median(np.abs(after - before), axis=1) / 0.675 + 1e-6
            near = slice(
                middle - HOP - round(_NEAR_M / STEP_M), middle - HOP + round(_NEAR_M / STEP_M)
            )
            best = (np.abs(after - before)[:, near].max(axis=1) / spread).argmax()
            shown = slice(middle - 2 * HOP, middle)
            curves[row] = before[best, shown] / spread[best], after[best, shown] / spread[best]
        return curves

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
        gains, predicted = self._gains[frames // FRAMES_A_BLOCK], self._predicted[frames]
        near = _mark_near(places_m, frames, _NEAR_M)
        left, expected = (
            (np.abs(_filter_frames(gains * spectra)) ** 2 * near).max(axis=2)
            for spectra in (self._fit.run_spectra[frames] - predicted, predicted)
        )
        fit, blocks = self._fit, frames // FRAMES_A_BLOCK
        power = gains**2 * fit.run_power[blocks] / FRAMES_A_BLOCK
        plain, noise = (
            2 * (power * share) @ _design_templates().T ** 2
            for share in (fit.coherence[blocks], 1 - fit.coherence[blocks])
        )
        best = np.arange(len(frames)), (left / np.maximum(noise, 0.02)).argmax(axis=1)
        excess = np.maximum(expected - _OUTSTANDING * plain, 0)[best]
        scores[strong] /= 1 + _MISFIT**2 * excess * scores[strong] / (left[best] + 1e-9)
        return scores


def _erode(valid: np.ndarray) -> np.ndarray:
    """Take two cells off each end of every valid span."""
    return np.asarray(np.convolve(~valid, np.ones(5), "same") == 0)


@cache
def _design_templates() -> Floats:
    """The bank's templates on a frame's bins, each of unit energy."""
    peaks_per_m, exponents = template_shapes(STEP_M)
    ratio = PER_M / peaks_per_m[:, None]
    gains = (ratio * np.exp(-(ratio**2) / 2)) ** exponents[:, None]
    return np.asarray(gains / np.linalg.norm(gains, axis=1, keepdims=True), np.float32)


def _filter_frames(spectra: Complexes) -> Complexes:
    """Each template's analytic output, by frame, template and every second sample."""
    return np.asarray(
        fft.ifft(spectra[:, None, :HOP] * _design_templates()[:, :HOP], norm="forward")
    )


def _mark_near(places_m: Floats, frames: Ints, reach_m: float) -> np.ndarray:
    along_m = (frames[:, None] - 1) * HOP_M + np.arange(HOP) * 2 * STEP_M
    return np.asarray(np.abs(along_m - places_m[:, None]) <= reach_m)[:, None]
