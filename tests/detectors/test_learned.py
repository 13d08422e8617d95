"""The contract of the learned detectors on tiles."""

import math
import subprocess
import sys
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from railsift.core.distance_signal import DistanceSignal, Flag
from railsift.core.errors import RailsiftError
from railsift.core.settings import Settings
from railsift.detectors import make_detector
from railsift.detectors.learned import feature_names, reach_m, training_rows

STEP_M = 0.025
every_learner = pytest.mark.parametrize("detector", ["ocsvm", "iforest", "lof"])


def signal(values, start=0, step_m=STEP_M):
    values = np.atleast_2d(values).astype(np.float32)
    speed = np.full(values.shape[1], 80, np.float32)
    return DistanceSignal(
        start, step_m, values, np.zeros(values.shape, np.uint8), speed, speed / 5000
    )


def force(samples=8000, seed=0):
    noise = np.random.default_rng(seed).normal(size=samples + 8)
    return 80 + 3 * np.convolve(noise, np.hanning(9), "valid")


def fit(tile, **changes):
    chosen = Settings().changed({"iforest.trees": 50} | changes)
    return make_detector(chosen).fit([(tile, tile.valid)])


@cache
def fitted(detector, features="mixed"):
    return fit(signal(force(20_000)), detector=detector, features=features)


def rows_of(tile, **changes):
    return training_rows(tile, Settings().changed(changes), np.ones_like(tile.valid))


def test_the_hop_is_five_samples():
    assert rows_of(signal(force(1050)), features="space").shape == (201, 15)


def test_windows_are_set_in_metres():
    assert len(rows_of(signal(force(1100), step_m=0.0125), features="space")) == 101


def test_training_takes_wanted_windows_of_every_channel_and_no_masked_one():
    tile, chosen = signal([force(1000), force(1000, seed=1)]), Settings(features="space")
    everything = rows_of(tile, features="space").reshape(2, 191, 15)
    tile = replace(tile, flags=tile.flags.copy())
    tile.flags[1, 100] = Flag.FROZEN
    wanted = np.zeros_like(tile.valid)
    assert training_rows(tile, chosen, wanted).shape == (0, 15)
    wanted[0, 525:531] = wanted[1, :151] = True
    expected = np.vstack([everything[0, 100:102], everything[1, :11], everything[1, 21:26]])
    np.testing.assert_array_equal(training_rows(tile, chosen, wanted), expected)


def test_detrending_makes_the_rows_blind_to_the_static_load():
    light, laden = (rows_of(signal(force() + kn), **{"windows.detrend": True}) for kn in (0, 40))
    np.testing.assert_allclose(light, laden, rtol=0.01, atol=0.01)


def test_band_ratios_take_the_place_of_the_energy():
    chosen = Settings(features="spectral").changed({"windows.band_edges_per_m": (0, 2, 8, 21)})
    tile = signal(force())
    columns = dict(
        zip(feature_names(chosen), training_rows(tile, chosen, tile.valid).T, strict=True)
    )
    assert "spectral_energy" not in columns
    shares = columns["band_0.0_2.0"] + columns["band_2.0_8.0"] + columns["band_8.0_21.0"]
    np.testing.assert_allclose(shares, 1, rtol=1e-5)


@every_learner
@settings(max_examples=15, deadline=None, derandomize=True, database=None)
@given(
    features=st.sampled_from(["space", "spectral", "mixed"]),
    start=st.integers(-3000, 3000),
    size=st.integers(1, 2000),
)
def test_a_score_is_the_same_to_the_bit_in_any_tile(detector, features, start, size):
    model, whole = fitted(detector, features), signal(force(seed=1), start=-3001)
    whole.flags[0, 3500:3540] = Flag.MISSING
    halo = math.ceil(reach_m(model.settings) / STEP_M)
    part = model.score(whole.between(start - halo, start + size + halo))
    np.testing.assert_array_equal(part[0, halo:-halo], model.score(whole)[0, start + 3001 :][:size])


@every_learner
@pytest.mark.parametrize(("features", "low_pass"), [("space", 0), ("mixed", 10)])
def test_only_windows_with_masked_samples_go_unassessed(detector, features, low_pass):
    model, tile = fitted(detector, features), signal([force(2000), force(2000, seed=1)])
    tile.flags[1, 1000:1100] = Flag.MISSING
    scores = model.score(tile)
    expected = np.ones((2, 2000), bool)
    expected[:, 23 + low_pass : 1978 - low_pass] = False
    expected[1, 978 - low_pass : 1123 + low_pass] = True
    assert scores.dtype == np.float32
    np.testing.assert_array_equal(~np.isfinite(scores), expected)
    tile.values[1, 1000:1100] = 1e30
    np.testing.assert_array_equal(model.score(tile), scores)


@every_learner
@pytest.mark.parametrize("samples", [0, 1, 49])
def test_a_tile_shorter_than_a_window_is_not_assessed(detector, samples):
    scores = fitted(detector).score(signal(np.full(samples, 80), start=3))
    assert scores.shape == (1, samples)
    assert np.isnan(scores).all()


@every_learner
def test_a_huge_impact_outscores_all_healthy_track(detector):
    healthy, tops = fitted(detector).score(signal(force(seed=1))), []
    for size in (1e2, 1e4, 1e6, 1e37):
        values = force(seed=1)
        values[4000:4009] += size * np.hanning(9)
        scores = fitted(detector).score(signal(values))
        np.testing.assert_array_equal(np.isfinite(scores), np.isfinite(healthy))
        assert abs(np.nanargmax(scores) - 4004) * STEP_M < 1
        tops.append(np.nanmax(scores))
    assert min(tops) > np.nanmax(healthy)
    assert all(np.diff(tops) > 0)


@every_learner
def test_flat_and_zero_mean_signals_train_and_score_finitely(detector):
    tiles = [signal(values) for values in (np.zeros(3000), np.full(3000, 80), force(3000) - 80)]
    for training in tiles:
        model = fit(training, detector=detector)
        restored = make_detector(model.settings).load(model.arrays())
        for tile in tiles:
            assert np.isfinite(restored.score(tile)[:, 40:-40]).all()


@every_learner
def test_a_model_survives_its_arrays(detector, tmp_path):
    model, tile = fitted(detector), signal(force(seed=1))
    np.savez(tmp_path / "model.npz", **model.arrays())
    with np.load(tmp_path / "model.npz", allow_pickle=False) as arrays:
        restored = make_detector(model.settings).load(arrays)
    np.testing.assert_array_equal(restored.score(tile), model.score(tile))


def damaged_copies(array):
    yield array.astype(np.float16)
    yield array[None]
    if array.ndim:
        yield array[1:]
        yield array[:0]
    for value in (np.nan, np.inf) if array.dtype.kind == "f" else (-1, 2**30):
        copy = array.copy()
        copy.flat[-1] = value
        yield copy


@every_learner
def test_damaged_arrays_are_refused(detector):
    model = fitted(detector)
    arrays = model.arrays()
    for name, array in arrays.items():
        missing = {other: value for other, value in arrays.items() if other != name}
        for damaged in [missing, *(arrays | {name: copy} for copy in damaged_copies(array))]:
            with pytest.raises(ValueError, match="array"):
                make_detector(model.settings).load(damaged)
    with pytest.raises(ValueError, match=r"shape|range"):
        make_detector(model.settings.changed({"features": "space"})).load(arrays)


def test_loading_and_scoring_need_neither_scikit_learn_nor_scipy_signal(tmp_path):
    for detector in ("ocsvm", "iforest", "lof"):
        np.savez(tmp_path / detector, **fitted(detector).arrays())
    script = """
import sys
import numpy as np
from railsift.core.distance_signal import DistanceSignal
from railsift.core.settings import Settings
from railsift.detectors import make_detector
values = np.ones((1, 500), np.float32)
tile = DistanceSignal(0, 0.025, values, np.zeros((1, 500), np.uint8), values[0], values[0])
for name in ("ocsvm", "iforest", "lof"):
    make_detector(Settings(detector=name)).load(np.load(name + ".npz")).score(tile)
print([name for name in ("sklearn", "scipy.signal") if name in sys.modules])
"""
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path).strip() == b"[]"


def test_a_row_with_nan_never_reaches_a_learner():
    rows = rows_of(signal(force()))
    rows[7, 3] = np.nan
    with pytest.raises(ValueError, match="not finite"):
        make_detector(Settings(detector="iforest")).fit_rows(rows)


def test_too_short_a_run_or_window_is_refused_in_words():
    with pytest.raises(RailsiftError, match="give a longer run"):
        fit(signal(force(200)), detector="ocsvm")
    with pytest.raises(RailsiftError, match=r"raise windows\.length_m"):
        rows_of(replace(signal(force()), step_m=0.5))


@pytest.mark.parametrize(
    "changes",
    [
        {"ocsvm.nu": 1e5},
        {"windows.overlap": 1},
        {"windows.low_per_m": 5, "windows.high_per_m": 2},
        {"windows.band_edges_per_m": (4,)},
        {"windows.band_edges_per_m": (4, 2)},
    ],
)
def test_impossible_settings_are_refused(changes):
    with pytest.raises(RailsiftError, match="cannot be"):
        Settings().changed(changes)
