"""What every detector must do, and that one row in the table is enough to add another."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from runs import found_m, joints, simulated
from sklearn.decomposition import PCA

import railsift
from railsift.core.detector_table import DETECTORS, DetectorEntry
from railsift.core.distance_signal import DistanceSignal, Flag
from railsift.detectors import make_detector

STEP_M = 0.025
CHOICES = {name: railsift.Settings(detector=name) for name in DETECTORS}
CHOICES["an estimator"] = railsift.Settings(detector=PCA(3), features="space")
CHOICES["a function"] = railsift.Settings(detector=lambda s: np.abs(np.gradient(s.values, axis=1)))
every_detector = pytest.mark.parametrize("name", CHOICES)


def healthy(seed, samples=32_000):
    noise = np.random.default_rng(seed).normal(size=samples + 8)
    values = (80 + 3 * np.convolve(noise, np.hanning(9), "valid")).astype(np.float32)[None]
    speed_mps = np.full(samples, 40, np.float32)
    flags = np.zeros(values.shape, np.uint8)
    return DistanceSignal(0, STEP_M, values, flags, speed_mps, speed_mps / 5000)


@cache
def fitted(name):
    signal = healthy(seed=0, samples=6000)
    return make_detector(CHOICES[name]).fit([(signal, signal.valid)])


@every_detector
def test_an_impact_has_the_highest_score_and_the_signal_is_left_alone(name):
    signal = healthy(seed=1)
    signal.values[0, 24_000:24_005] += [40, 120, -60, -70, 30]
    before = signal.values.copy()
    score = fitted(name).score(signal)
    assert (score.shape, score.dtype) == (signal.values.shape, np.float32)
    assert abs(np.nanargmax(score[0]) - 24_002) * STEP_M < 1
    np.testing.assert_array_equal(signal.values, before)


@every_detector
def test_masked_samples_have_no_score_and_their_values_do_not_matter(name):
    signal = healthy(seed=1)
    signal.flags[0, 24_000:24_400] = Flag.MISSING
    spoilt = replace(signal, values=np.where(signal.valid, signal.values, np.float32(-5000)))
    score = fitted(name).score(signal)
    assert np.isnan(score[~signal.valid]).all()
    assert np.isfinite(score[0, 20_000:22_000]).all()
    np.testing.assert_array_equal(fitted(name).score(spoilt), score)


@every_detector
def test_a_score_depends_on_nothing_beyond_the_reach(name):
    detector, signal, core = fitted(name), healthy(seed=1), slice(24_001, 25_003)
    behind, ahead = map(signal.samples, detector.reach_m)
    part = detector.score(signal.between(core.start - behind, core.stop + ahead))
    whole = detector.score(signal)
    np.testing.assert_allclose(part[:, behind:-ahead], whole[:, core], rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("name", DETECTORS)
def test_its_arrays_hold_all_that_it_learnt(name):
    signal, arrays = healthy(seed=1, samples=6000), fitted(name).arrays()
    restored = make_detector(CHOICES[name]).load(arrays)
    np.testing.assert_array_equal(restored.score(signal), fitted(name).score(signal))
    assert fitted(name).learns == bool(arrays)


@every_detector
def test_it_names_only_settings_that_exist(name):
    detector = fitted(name)
    assert set(detector.setting_names) <= set(railsift.Settings.model_fields)
    for setting, values in detector.search_grid.items():
        assert setting.partition(".")[0] in detector.setting_names
        CHOICES[name].changed({setting: values[0]})


NEW_MODULE = """
import numpy as np
from railsift.detectors import Detector

class Slope(Detector):
    def score(self, signal):
        return np.abs(np.gradient(np.where(signal.valid, signal.values, np.nan), axis=1))
"""


def test_one_module_and_one_row_add_a_detector(tmp_path, monkeypatch):
    from fastapi.testclient import TestClient
    from typer.testing import CliRunner

    from railsift.cli import app
    from railsift.web.app import create_app
    from railsift.web.settings import ServeSettings

    (tmp_path / "slope_detector.py").write_text(NEW_MODULE)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(DETECTORS, "slope", DetectorEntry("slope_detector:Slope", "steepness"))
    railsift.write(simulated(km=1.5), tmp_path / "healthy.parquet")

    command = ["train", tmp_path / "healthy.parquet", "--detector", "slope", "-o", tmp_path / "m"]
    assert CliRunner().invoke(app, list(map(str, command))).exit_code == 0
    run = simulated(joints(300, 700, depth_mm=2), km=1, seed=1)
    result = railsift.detect(run, railsift.load_model(tmp_path / "m"))
    assert result.summary.settings.detector == "slope"
    assert found_m(result) == pytest.approx([300, 700], abs=1)

    client = TestClient(create_app(tmp_path, ServeSettings()), base_url="http://127.0.0.1")
    assert client.get("/api/choices").json()["descriptions"]["slope"] == "steepness"
