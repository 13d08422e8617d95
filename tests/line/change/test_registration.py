"""The signal processing of change detection, on noise whose answer is known."""

import numpy as np
import pytest
from scipy import signal

from railsift.line.change.comparing import choose_threshold
from railsift.line.change.prediction import fit_run
from railsift.line.change.registration import Passage
from railsift.line.change.scoring import Residual
from railsift.line.change.spectra import (
    BLOCK,
    FRAMES_A_BLOCK,
    HOP,
    STEP_M,
    analyse,
    sum_products,
    synthesise,
)
from railsift.pipeline.calibration.tail import Tail

BLOCKS = 40


def noise(seed):
    white = np.random.default_rng(seed).standard_normal(BLOCKS * BLOCK)
    return signal.lfilter(*signal.butter(8, 0.7), white).astype(np.float32)


def test_synthesis_undoes_analysis():
    np.testing.assert_allclose(synthesise(analyse(noise(0)))[:-HOP], noise(0)[:-HOP], atol=1e-5)


def test_sums_of_products_are_the_plain_ones_where_there_is_no_impact():
    x, y = analyse(noise(0)), analyse(noise(1))
    for got, products in zip(
        sum_products(x, y), (x * y.conj(), abs(x) ** 2, abs(y) ** 2), strict=True
    ):
        expected = products.reshape(BLOCKS, FRAMES_A_BLOCK, -1).sum(axis=1)
        np.testing.assert_allclose(got, expected, atol=1e-4)


@pytest.mark.parametrize("waver_m", [0.0, 0.2])
def test_a_run_is_registered_to_a_fraction_of_a_sample(waver_m):
    knots = np.arange(0.0, BLOCKS * BLOCK + 1, HOP)
    error_m = 0.4137 + waver_m * np.sin(2 * np.pi * knots * STEP_M / 400)
    run = 0.9**0.5 * noise(0) + 0.1**0.5 * noise(1)
    fit = fit_run(Passage(run, knots - error_m / STEP_M), noise(0))
    expected_m = error_m[FRAMES_A_BLOCK // 2 :: FRAMES_A_BLOCK]
    assert np.std((fit.shifts_m - expected_m)[2:-2]) < 0.4 * STEP_M
    assert np.median(fit.mean_coherence) == pytest.approx(0.9, abs=0.04)


def test_the_threshold_falls_only_where_changes_outnumber_the_kilometres():
    tail = Tail(5.8, 1.05, 0.04, 1.0, 16_000.0, 10.0)
    usual = tail.threshold(5)
    assert choose_threshold(tail, 5, 10, np.full(10, 50.0)) == usual
    assert choose_threshold(tail, 5, 10, np.full(60, 10.0)) == usual
    assert choose_threshold(tail, 5, 10, np.full(60, 50.0)) == tail.threshold(30)


@pytest.mark.parametrize("turns", [0, 4])
def test_a_pulse_counts_for_less_if_it_comes_back_with_each_turn_of_a_wheel(turns):
    run, middle = 0.9**0.5 * noise(0) + 0.1**0.5 * noise(1), BLOCKS * BLOCK // 2
    for turn in range(-turns, turns + 1):
        run[middle + 113 * turn :][:7] += 2.2 * np.hanning(7) * (0.7 if turn else 1)
    residual = Residual(fit_run(Passage(run, np.arange(0.0, len(run) + 1, HOP)), noise(0)))
    _, (score,) = residual.find_highest(np.array([middle * STEP_M]), 0.3)
    assert (score > 15) == (turns == 0)
