"""Feature subsets, and the wavelet and EMD sets on tiles."""

import numpy as np
import pytest
from runs import PLACES_M, four_squats

import railsift
from railsift.core.distance_signal import DistanceSignal, Flag
from railsift.detectors.learned import feature_names, reach_m, training_rows
from railsift.detectors.learned.windows import Windows


def gapped_profile():
    values = 80 + np.random.default_rng(0).normal(size=(1, 12_000)).astype(np.float32)
    flags, speed = np.zeros(values.shape, np.uint8), np.full(12_000, 80, np.float32)
    flags[0, 6000:6040] = Flag.MISSING
    return DistanceSignal(-777, 0.025, values, flags, speed, speed / 5000)


@pytest.mark.parametrize("features", ["wavelet", "emd"])
def test_rows_are_the_same_in_any_tile_and_finite_around_a_gap(features):
    settings, whole = railsift.Settings(features=features), gapped_profile()
    reach = round(reach_m(settings) / whole.step_m)

    def rows(tile):
        index = np.arange(tile.start, tile.stop)
        return training_rows(tile, settings, ((index >= 4603) & (index < 6201))[None])

    expected = rows(whole)
    assert 250 < len(expected) < 1598 // 5 - 15
    assert np.isfinite(expected).all()
    np.testing.assert_array_equal(rows(whole.between(4603 - reach, 6201 + reach)), expected)


@pytest.mark.parametrize("features", ["wavelet", "emd"])
def test_a_saved_model_of_a_new_set_scores_defects_highest(features, tmp_path):
    railsift.train(four_squats(), detector="ocsvm", features=features).save(tmp_path / "model")
    events = railsift.detect(four_squats(), railsift.load_model(tmp_path / "model")).events
    top = sorted(events.nlargest(4, "score")["position_m"])
    assert top == pytest.approx(PLACES_M, abs=2)


def test_a_subset_is_those_columns_of_the_whole_set():
    whole = railsift.Settings()
    some = whole.changed({"windows.keep": "spectral_crest,rms,peak", "windows.drop": "peak"})
    assert feature_names(some) == ("rms", "spectral_crest")
    columns = [feature_names(whole).index(name) for name in feature_names(some)]
    (all_rows, usable), (rows, also_usable) = (
        Windows.on(gapped_profile(), settings).describe(0) for settings in (whole, some)
    )
    np.testing.assert_array_equal(rows, all_rows[:, columns])
    np.testing.assert_array_equal(usable, also_usable)


@pytest.mark.parametrize(
    ("windows", "words"),
    [({"keep": "loudness"}, "no feature loudness"), ({"keep": "rms", "drop": "rms"}, "is left")],
)
def test_a_bad_subset_is_refused(windows, words):
    with pytest.raises(railsift.RailsiftError, match=words):
        railsift.train(four_squats(), detector="lof", windows=windows)
