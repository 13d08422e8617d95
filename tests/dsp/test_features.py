import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from naive import features as naive

from railsift.dsp.features import (
    LARGEST_VALUE,
    SPACE_NAMES,
    space_features,
    spectral_features,
    spectral_names,
)

STEP_M = 0.025
quick = settings(max_examples=25, deadline=None, derandomize=True, database=None)


def noise(samples, level=80.0, seed=0):
    return (level + 5 * np.random.default_rng(seed).normal(size=samples)).astype(np.float32)


def described(signal, length=50, hop=5, edges=()):
    space = space_features(signal, length=length, hop=hop)
    spectral = spectral_features(
        signal, length=length, hop=hop, step_m=STEP_M, band_edges_per_m=edges
    )
    return dict(zip(SPACE_NAMES + spectral_names(edges), [*space, *spectral], strict=True))


def table(signal):
    return np.array(list(described(signal).values()))


@quick
@given(
    length=st.sampled_from([4, 5, 6, 8, 11, 50, 51, 64, 301]),
    overlap=st.sampled_from([0, 0.5, 0.9]),
    level=st.sampled_from([0.0, 80.0, -80.0]),
    edges=st.sampled_from([(), (0.0, 1.6, 4.0, 30.0)]),
    seed=st.integers(0, 99),
)
def test_features_match_the_formulas(length, overlap, level, edges, seed):
    hop = max(1, round(length * (1 - overlap)))
    signal = noise(length + 140 * hop + seed % hop, level, seed)
    expected = [
        naive.space_features(x) | naive.spectral_features(x, STEP_M, edges)
        for x in naive.windows(signal, length, hop)
    ]
    found = described(signal, length, hop, edges)
    assert list(found) == list(expected[0])
    for name, values in found.items():
        wanted = np.array([row[name] for row in expected])
        # The flatness hangs on the weakest bin, which holds the rounding of the strongest.
        rtol = 2e-3 if name == "spectral_flatness" else 2e-5
        # Odd moments cancel to near zero, from terms of order 1 to 10.
        np.testing.assert_allclose(values, wanted, rtol=rtol, atol=2e-5, err_msg=name)


def test_there_are_15_space_and_7_spectral_features():
    assert (len(SPACE_NAMES), len(spectral_names())) == (15, 7)


def test_a_sine_has_unit_complexity_and_its_own_wavenumber():
    sine = np.sin(2 * np.pi * 4.0 * STEP_M * np.arange(2000)).astype(np.float32)
    features = described(sine, length=400, hop=40)
    np.testing.assert_allclose(features["complexity"], 1, atol=0.01)
    np.testing.assert_allclose(features["spectral_centroid"], 4, atol=0.01)


@pytest.mark.parametrize("size", [0, 1e-40, 1e-25, 1e-12, 1e-8, 1, 80, LARGEST_VALUE])
def test_features_are_finite_on_flat_zero_mean_and_lone_samples(size):
    places = np.arange(600)
    for shape in (np.ones(600), (-1.0) ** places, places % 97 == 0, np.sin(places)):
        assert np.isfinite(table((size * shape).astype(np.float32))).all()


def test_a_spike_leaves_later_windows_untouched():
    calm = noise(2000)
    spiked = calm.copy()
    spiked[100] = 1e9
    np.testing.assert_array_equal(table(spiked)[:, 21:], table(calm)[:, 21:])


def test_nan_reaches_only_the_windows_that_hold_it():
    signal = noise(2000)
    signal[700] = np.nan
    for name in ("mean", "spectral_centroid"):
        assert list(np.flatnonzero(np.isnan(described(signal)[name]))) == list(range(131, 141))


def test_a_signal_shorter_than_a_window_has_no_windows():
    assert table(noise(49)).shape == (22, 0)


def test_an_output_of_the_wrong_shape_is_refused():
    with pytest.raises(ValueError, match="shape"):
        space_features(noise(100), length=50, hop=5, out=np.empty((15, 99), np.float32))
