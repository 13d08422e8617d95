"""What repeats after a fixed length of track: a wheel's turn, or the rail under a second axle.

A pattern scores a frame for each acceleration and each length that the repeat may seem to have
there. The score is a log-likelihood ratio against a frame in which nothing repeats.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from scipy import fft, ndimage

from railsift.core.arrays import Floats
from railsift.preprocess.periodic.periods import SLEEPER_M, WHEEL_M
from railsift.preprocess.steadying.frames import BAND_PER_M, Frame

AXLES_M = (1.4, 3.6)
"""The wheelbases of bogies."""

_ORDERS = np.arange(2, 61)
_USUAL_EXCESS_PER_M = 0.012
"""A first guess at each harmonic's power over the background, for each metre of frame."""
_LOUDEST = 8.0
"""Power is cut at this many times the background, so that no one line decides."""
_BACKGROUND_BINS = 101
_CLEAR_LAG = 5.0
"""The height that is expected of the axles' correlation, in standard deviations."""
_LAG_UPSAMPLING = 2
_SEARCH_STEP, _CANDIDATES, _REFINEMENTS = 0.001, 3, 3
_LEAST_EVIDENCE, _FEWEST_FRAMES = 1.0, 12
"""The mean log-likelihood ratio that a pattern needs. Simulated round wheels reach about half."""


@dataclass(frozen=True)
class AxleLag:
    """Two wheels of one rail ride the same roughness, which shows in their phase correlation."""

    length_m: float
    name: ClassVar = "the lag between two axles"

    def score(self, frame: Frame, lengths_m: Floats) -> Floats:
        cross = frame.spectra[1] * frame.spectra[0].conj()
        per_m = np.arange(cross.shape[1]) / frame.bins_per_cycle
        cross *= ((per_m > BAND_PER_M[0]) & (per_m < BAND_PER_M[1])) / (np.abs(cross) + 1e-20)
        by_lag = fft.irfft(cross, 2 * _LAG_UPSAMPLING * (cross.shape[1] - 1))
        lags_a_metre = by_lag.shape[1] / frame.bins_per_cycle
        others = by_lag[:, round(lags_a_metre) : round(5 * lags_a_metre)]
        by_lag /= 1.4826 * np.median(np.abs(others[:, ::4])) + 1e-20
        # Either wheel may lead, since a vehicle runs both ways.
        lags, rows = lengths_m * lags_a_metre, np.arange(by_lag.shape[1])
        heights = [np.interp(lags, rows, np.maximum(own, np.roll(own[::-1], 1))) for own in by_lag]
        return np.asarray(_CLEAR_LAG * (np.array(heights) - _CLEAR_LAG / 2))


@dataclass(frozen=True)
class WheelTurn:
    """A wheel's out-of-roundness puts a line at each multiple of one cycle a turn.

    A periodogram is exponential, with mean 1 in the background and 1 + e on a line. The
    log-likelihood ratio of the power P at a line is therefore P e / (1 + e) - ln(1 + e).
    """

    length_m: float
    excess_per_m: Floats
    """e for each wheel and order, for each metre of frame."""
    name: ClassVar = "the wheel's turns"

    def score(self, frame: Frame, lengths_m: Floats) -> Floats:
        return self.weigh(frame, _pick_lines(frame, lengths_m))

    def weigh(self, frame: Frame, lines: Floats) -> Floats:
        excess = np.minimum(self.excess_per_m * frame.length_m, _LOUDEST / 2).astype(np.float32)
        gains = (lines @ (excess / (1 + excess))[:, None, :, None])[..., 0].sum(axis=0)
        return np.asarray(gains - np.log1p(excess).sum())


Pattern = AxleLag | WheelTurn


def learn_pattern(frames: Sequence[Frame], *, share_a_rail: bool) -> Pattern | None:
    """The pattern that these frames show, if any. Their guessed speeds give it its length."""
    if len(frames) < _FEWEST_FRAMES:
        return None
    if share_a_rail:
        length_m = _list_lengths_m(AxleLag(0.0), frames, AXLES_M)[0]
        axles = AxleLag(length_m)
        if np.mean([weigh_speeds(axles, frame)[0] for frame in frames]) > 2 * _LEAST_EVIDENCE:
            return axles
    usual = np.full((len(frames[0].spectra), len(_ORDERS)), _USUAL_EXCESS_PER_M)
    lengths_m = _list_lengths_m(WheelTurn(0.0, usual), frames, WHEEL_M)
    refined = [_refine(WheelTurn(length_m, usual), frames) for length_m in lengths_m]
    evidence, wheel = max(refined, key=lambda pair: pair[0])
    return wheel if evidence > _LEAST_EVIDENCE else None


def weigh_speeds(pattern: Pattern, frame: Frame) -> tuple[float, Floats, Floats]:
    """The log Bayes factor for the pattern, the speeds that were tried, and the probability of
    each acceleration and speed."""
    ratios, prior = _list_speed_ratios(frame)
    evidence, posterior = _apply_bayes(pattern.score(frame, pattern.length_m / ratios), prior)
    return evidence, ratios * frame.guess.speed_mps, posterior


def _list_speed_ratios(frame: Frame) -> tuple[Floats, Floats]:
    """True over guessed speeds to try, and the prior probability of each with each acceleration."""
    spread, step = frame.guess.speed_error_mps / frame.guess.speed_mps, 1 / frame.points
    reach = round(min(3 * spread, 0.2) / step)
    logs = step * np.arange(-reach, reach + 1)
    prior = frame.weights[:, None] * np.exp(-0.5 * (logs / spread) ** 2)
    return np.exp(logs), prior / prior.sum()


def _apply_bayes(scores: Floats, prior: Floats) -> tuple[float, Floats]:
    joint = prior * np.exp(scores - scores.max())
    return float(np.log(joint.sum()) + scores.max()), joint / joint.sum()


def _pick_lines(frame: Frame, lengths_m: Floats) -> Floats:
    """The power over the background, by wheel, acceleration, circumference and order."""
    power = frame.spectra.real**2 + frame.spectra.imag**2
    # The mean amplitude of noise is sqrt(pi / 4) of its rms, and heeds a strong line less.
    amplitude = np.sqrt(power).mean(axis=1, keepdims=True)
    background = ndimage.uniform_filter1d(amplitude, _BACKGROUND_BINS) ** 2 * (4 / np.pi)
    power = np.minimum(power / (background + 1e-20), _LOUDEST)
    # Outside the band, and for a dead sensor, a line is neither present nor absent.
    top = round(BAND_PER_M[1] * frame.bins_per_cycle)
    power[..., top] = 1.0
    # Sleepers change their pitch along the track, so their line must not pass for the wheel's.
    power[..., slice(*(round(frame.bins_per_cycle / pitch_m) for pitch_m in SLEEPER_M[::-1]))] = 1.0
    power[np.broadcast_to(background < 1e-4 * background.max() + 1e-20, power.shape)] = 1.0
    bins = np.rint(_ORDERS / lengths_m[:, None] * frame.bins_per_cycle).astype(np.intp)
    return np.asarray(power.take(np.minimum(bins, top), axis=2))


def _list_lengths_m(
    pattern: Pattern, frames: Sequence[Frame], span_m: tuple[float, float]
) -> list[float]:
    """The lengths that most frames favour, each within the error of its own guessed speed."""
    lengths_m = np.exp(np.arange(np.log(span_m[0]), np.log(span_m[1]), _SEARCH_STEP))
    total = np.zeros(len(lengths_m))
    for frame in frames:
        odds = frame.weights @ np.exp(np.minimum(pattern.score(frame, lengths_m), 10.0))
        spread = frame.guess.speed_error_mps / frame.guess.speed_mps
        total += np.log1p(ndimage.gaussian_filter1d(odds, spread / _SEARCH_STEP))
    peaks = np.flatnonzero(total == ndimage.maximum_filter1d(total, 31))
    return [float(lengths_m[peak]) for peak in peaks[np.argsort(-total[peaks])][:_CANDIDATES]]


def _refine(wheel: WheelTurn, frames: Sequence[Frame]) -> tuple[float, WheelTurn]:
    """Learn each line's power by expectation-maximisation, and measure the evidence for them.

    Each third of the frames is judged by what the others showed, or noise would confirm itself.
    The strongest line and its neighbours are left out of the evidence: alone, they may be a
    resonance, corrugation, or an overtone of the sleepers.
    """
    tried = [_list_speed_ratios(frame) for frame in frames]
    lines = [_pick_lines(f, wheel.length_m / r) for f, (r, _) in zip(frames, tried, strict=True)]
    thirds = np.arange(len(frames)) * 3 // len(frames)
    lengths_m = np.array([frame.length_m for frame in frames])
    by_third = [wheel] * 3

    def judge(index: int, own: WheelTurn) -> tuple[float, Floats]:
        return _apply_bayes(own.weigh(frames[index], lines[index]), tried[index][1])

    def average(excesses: Floats, chosen: Floats) -> WheelTurn:
        # One standard error is taken off, so that an order without a line gets no weight.
        total = np.tensordot(chosen, excesses, 1) - np.sqrt(chosen.sum())
        return replace(wheel, excess_per_m=np.maximum(total, 0) / (chosen @ lengths_m))

    for _ in range(_REFINEMENTS):
        posteriors = [judge(index, by_third[third])[1] for index, third in enumerate(thirds)]
        pairs = zip(posteriors, lines, strict=True)
        excesses = np.array([np.einsum("al,walo->wo", *pair) for pair in pairs]) - 1
        by_third = [average(excesses, 1.0 * (thirds != third)) for third in range(3)]
    wheel = average(excesses, np.ones(len(frames)))
    strongest = _ORDERS[wheel.excess_per_m.sum(axis=0).argmax()]
    for own in by_third:
        own.excess_per_m[:, np.abs(_ORDERS - strongest) <= 2] = 0
    evidence = [judge(index, by_third[third])[0] for index, third in enumerate(thirds)]
    return float(np.mean(evidence)), wheel
