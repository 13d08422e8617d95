import numpy as np
import pytest
from naive import dsp as naive

from railsift.dsp.bandpass import high_pass, high_pass_reach_m, low_pass, low_pass_reach_m

STEP_M = 0.025


def band_pass(signal, step_m=STEP_M):
    rest = high_pass(signal.astype(np.float32), start=0, step_m=step_m, low_per_m=0.1)
    return low_pass(rest, step_m=step_m, high_per_m=15.625)


@pytest.mark.parametrize("step_m", [0.025, 0.01])
@pytest.mark.parametrize(
    ("per_m", "gain"), [(0.01, 0), (0.1, 0.5), (0.5, 1), (2.5, 1), (12, 1), (15.625, 0.5), (19, 0)]
)
def test_gain_is_one_half_at_both_corners(step_m, per_m, gain):
    sine = np.sin(2 * np.pi * per_m * np.arange(0, 220, step_m))
    inner = slice(round(10 / step_m), -round(10 / step_m))
    found = band_pass(80 + sine, step_m)[inner].std() / sine[inner].std()
    assert found == pytest.approx(gain, abs=0.015)


def test_the_high_pass_is_a_normalised_convolution():
    places = np.arange(2000)
    signal = 80 + 5 * np.sin(places / 300) + np.random.default_rng(0).normal(size=2000)
    signal[600:900] = signal[1500] = np.nan
    found = high_pass(signal.astype(np.float32), start=3, step_m=STEP_M, low_per_m=0.1)
    np.testing.assert_allclose(found, naive.high_pass(signal, STEP_M, 0.1), atol=0.03)


def test_a_constant_leaves_no_transient_at_a_gap_or_an_end():
    signal = np.full(4000, 80.1)
    signal[1000:2000] = np.nan
    assert np.nanmax(np.abs(band_pass(signal))) == 0


def test_one_missing_sample_is_one_short_gap():
    signal = np.random.default_rng(0).normal(size=4000)
    signal[2000] = np.nan
    reach = int(low_pass_reach_m(15.625) / STEP_M)
    gap = reach + np.flatnonzero(np.isnan(band_pass(signal)[reach:-reach]))
    assert list(gap) == list(range(2000 - reach, 2001 + reach))


@pytest.mark.parametrize("step_m", [0.025, 0.013, 0.25])
def test_the_high_pass_stays_within_its_reach(step_m):
    for place in range(1500, 1540):
        pulse = (np.arange(3000) == place).astype(np.float32)
        touched = np.flatnonzero(high_pass(pulse, start=0, step_m=step_m, low_per_m=0.1))
        assert np.abs(touched - place).max() * step_m <= high_pass_reach_m(0.1)


def test_a_grid_too_coarse_for_the_low_pass_is_left_alone():
    signal = np.random.default_rng(0).normal(size=100).astype(np.float32)
    np.testing.assert_array_equal(low_pass(signal, step_m=0.05, high_per_m=15.625), signal)
