"""The fast parts of the shape's recovery against their literal formulas."""

import numpy as np
import pytest

from railsift.core.distance_signal import DistanceSignal
from railsift.diagnosis import shape
from railsift.diagnosis.shape.frames import frame_spectra, join_frames
from railsift.diagnosis.shape.response.fitting import Response
from railsift.diagnosis.shape.response.posterior import Errors, compress, posterior_means
from railsift.diagnosis.shape.response.track_model import beam_receptance
from railsift.diagnosis.shape.straightedge import versines_mm

STEP_M = 0.025
X_M = np.arange(20_480) * STEP_M


def wheel_over(height_mm, speed_mps=20.0):
    """A perfect wheel that has found this rail."""
    size, blocks = len(height_mm), len(height_mm) // 1024
    curvature = np.pad(np.diff(height_mm, 2), 1) / 1000 / STEP_M**2
    along = np.ones(size, np.float32)
    values, flags = np.zeros((1, size), np.float32), np.zeros((1, size), np.uint8)
    signal = DistanceSignal(0, STEP_M, values, flags, along * speed_mps, along * 0.01)
    rows, table = np.zeros(blocks, np.float32), np.zeros((blocks, 67), np.float32)
    response = Response(
        rows.astype(np.uint8), table + 1j, table, table, rows, rows + 4e3, rows, table, rows, rows
    )
    sensing = shape.Sensing("acceleration")
    curvature, turning = curvature.astype(np.float32), np.zeros((blocks, 257), np.complex64)
    return shape.WheelShape(signal, sensing, curvature, response, curvature, turning)


def test_the_posterior_follows_bayes_rule():
    rng = np.random.default_rng(0)
    curves, properties = rng.normal(0, 1, (40, 6)), rng.random((40, 3), np.float32)
    patterns = rng.normal(0, 1, (1, 2, 6)).astype(np.float32)
    variance, shared = np.full((1, 6), 2, np.float32), np.full((6, 6), 3, np.float32)
    spectrum = np.array([[1, 0, np.nan, -1, 2, 0]], np.float32)
    candidates = compress(curves, np.ones(6, bool), 6)
    means, misfit, pull = posterior_means(
        spectrum, Errors(shared, patterns, variance), candidates, properties
    )

    used = ~np.isnan(spectrum[0])
    covariance = (shared + patterns[0].T @ patterns[0] + np.diag(variance[0]))[used][:, used]
    chi_square = np.array(
        [e @ np.linalg.solve(covariance, e) for e in (spectrum - curves)[:, used]]
    )
    expected = np.average(properties, axis=0, weights=np.exp(-chi_square / 2))
    assert means[0] == pytest.approx(expected, abs=1 / 100)
    assert misfit[0] == pytest.approx(chi_square.min() / 5, rel=1e-4)
    residual = spectrum[0] - np.average(curves, axis=0, weights=np.exp(-chi_square / 2))
    assert pull[0, used] == pytest.approx(np.linalg.solve(covariance, residual[used]), abs=0.02)


def test_a_standing_load_deflects_the_rail_as_on_a_winkler_bed():
    bed = 40e6 / 0.6
    stiffness = 2 * bed * (4 * 6.4e6 / bed) ** 0.25
    assert 1 / beam_receptance(np.array([40e6 + 0j]), np.zeros(1)) == pytest.approx(stiffness)


def test_frames_keep_the_power_and_join_to_the_signal():
    signal = np.random.default_rng(1).normal(0, 2, 51_200).astype(np.float32)
    spectra = frame_spectra(signal, STEP_M)
    assert (np.abs(spectra[:-1]) ** 2).sum(axis=1).mean() == pytest.approx(4, rel=0.02)
    assert join_frames(spectra)[256:] == pytest.approx(signal[256:], abs=1e-4)


def test_a_dip_on_a_long_wave_is_measured_against_its_own_chord():
    height = 3 * np.sin(X_M / 2) - 1.2 * np.maximum(1 - 2 * np.abs(X_M - 100), 0) ** 2
    wheel, metre = wheel_over(height), height[3980:4021]
    expected = metre - np.linspace(metre[0], metre[-1], 41)
    found = shape.measure_depths([wheel], np.array([4030]))
    assert found.centre == [4000]
    assert found.depth_mm == pytest.approx(np.ptp(expected), rel=0.03)
    assert found.dip_mrad == pytest.approx((height[3995] + height[4005] - 2 * height[4000]) / 0.125)
    assert shape.trace_shape(wheel, 4000, length_m=1) == pytest.approx(expected, abs=1e-4)
    versines = versines_mm(wheel, 3990, 3, stride=10, half=20)
    assert versines[1] == pytest.approx(expected[20], abs=1e-4)


def test_a_sine_wave_has_its_level_in_its_own_band():
    wheel = wheel_over(0.05 * np.sin(2 * np.pi * X_M / 0.24) + 2 * np.sin(2 * np.pi * X_M / 11))
    levels = shape.section_levels_db(shape.measure_roughness([wheel], 20, 40).power_um2, 20)[0]
    assert levels[shape.WAVELENGTHS_M == 0.25] == pytest.approx(20 * np.log10(50 / 2**0.5), abs=0.1)
    assert np.nanmax(levels[shape.WAVELENGTHS_M != 0.25]) < 10
    assert np.isnan(levels[shape.WAVELENGTHS_M < 0.07]).all()


def test_long_waves_are_given_only_where_they_pass_fast_enough():
    height = 0.2 * np.sin(2 * np.pi * X_M / 1.7) + 2 * np.sin(2 * np.pi * X_M / 11)
    fast, slow = (
        shape.section_level_mm(shape.measure_level([wheel_over(height, speed)], 20, 40), 20)[0]
        for speed in (20, 10)
    )
    assert fast == pytest.approx(np.array([0.2, 2]) / 2**0.5, rel=0.02)
    assert slow[0] == fast[0]
    assert np.isnan(slow[1])
