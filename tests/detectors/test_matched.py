"""Each stage of the matched detector does what its name says, on signals with known answers."""

import numpy as np
import pytest
from scipy import signal

from railsift.detectors.matched.bank import STRIDE, pulse_score
from railsift.detectors.matched.whitening import whiten
from railsift.preprocess.periodic.averaging import subtract_periodic

STEP_M, SIZE = 0.025, 64 * 1024
METRES = np.arange(SIZE) * STEP_M
ONES = np.ones(SIZE, np.float32)
SETTLED = slice(12_000, -4000)


def noise():
    return np.random.default_rng(0).standard_normal(SIZE, np.float32)


def resonance(drive):
    return signal.lfilter([1], np.poly(0.96 * np.exp([0.2j, -0.2j])).real, drive).astype("f4")


def test_whitening_gives_unit_variance_and_no_correlation():
    white = whiten(resonance(noise()), ONES, ONES * 0.01, STEP_M)[SETTLED]
    assert white.var() == pytest.approx(1, abs=0.15)
    assert max(abs(np.mean(white[lag:] * white[:-lag])) for lag in range(1, 60)) < 0.06


def test_whitening_turns_a_ringing_response_back_into_its_pulse():
    drive = noise()
    drive[30_000] += 30
    near = whiten(resonance(drive), ONES, ONES * 0.01, STEP_M)[29_900:30_100]
    assert near.argmax() == 100
    assert near[100] > 22
    assert np.abs(np.delete(near, 100)).max() < 5


def test_what_repeats_is_removed_and_its_period_found():
    turn = 2 * np.pi * METRES / 2.731
    wheel = sum(np.cos(order * turn + order**2) for order in range(2, 20))
    sleepers = 3 * np.sin(2 * np.pi * METRES / 0.62)
    rest, impacts, turns, _ = subtract_periodic(
        np.float32(noise() + wheel + sleepers), ONES, STEP_M
    )
    assert np.median(turns.circumference_m) == pytest.approx(2.731, abs=0.001)
    assert (rest - noise())[SETTLED].std() < 0.3
    assert not impacts.any()


def test_a_giant_impact_leaves_no_ghost_a_turn_away():
    wheel = sum(np.cos(order * 2 * np.pi * METRES / 2.9 + order**2) for order in range(2, 20))
    impact = 500 * np.exp(-(((METRES - 800) / 0.05) ** 2))
    rest = subtract_periodic(np.float32(noise() + wheel + impact), ONES, STEP_M)[0]
    assert np.abs(rest - noise() - impact)[SETTLED].max() < 2.5


def score_at(extra):
    score = pulse_score(np.float32(noise() + extra), ONES > 0, STEP_M)
    return score[np.abs(METRES[::STRIDE] - 800) < 3].max()


def test_a_pulse_scores_half_its_energy_and_ringing_of_that_energy_far_less():
    offset = (METRES - 800) * np.pi * 2.5
    pulse = (1 - 2 * offset**2) * np.exp(-(offset**2))
    ringing = np.sin(2 * np.pi * 2.5 * METRES) * np.exp(-(((METRES - 800) / 1.5) ** 2))
    pulse, ringing = (12 * shape / np.linalg.norm(shape) for shape in (pulse, ringing))
    assert score_at(pulse) == pytest.approx(72, rel=0.35)
    assert score_at(ringing) < 12


def test_a_large_impact_is_never_vetoed_however_it_rings():
    since = np.maximum(METRES - 800, 0)
    assert score_at(15 * np.sin(2 * np.pi * 3 * since) * np.exp(-since / 1.5)) > 40
