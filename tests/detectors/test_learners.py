"""The learners on rows, against scikit-learn."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from naive import features as naive
from sklearn.ensemble import IsolationForest
from sklearn.neighbors import LocalOutlierFactor
from sklearn.preprocessing import RobustScaler, StandardScaler
from sklearn.svm import OneClassSVM

from railsift.core.settings.learners import ForestSettings, LofSettings, SvmSettings
from railsift.detectors.learned.forest import Forest
from railsift.detectors.learned.lof import Lof
from railsift.detectors.learned.neighbours import Neighbours, cell_order, principal_axes
from railsift.detectors.learned.scaling import Scaling
from railsift.detectors.learned.svm import Svm

quick = settings(max_examples=12, deadline=None, derandomize=True, database=None)
widths = st.sampled_from([1, 7, 8, 15, 22])


def cloud(count, features=22, seed=0):
    """Correlated and heavy-tailed, like real rows. The seed changes the rows, not their law."""
    mixing = np.random.default_rng(0).normal(size=(features, features))
    sources = np.random.default_rng(seed).standard_t(5, (count, features))
    return (sources * 0.6 ** np.arange(features) @ mixing).astype(np.float32)


@pytest.mark.parametrize(("name", "twin"), [("robust", RobustScaler), ("standard", StandardScaler)])
def test_scaling_matches_scikit_learn(name, twin):
    rows = cloud(1002) + 3
    rows[:, 4] = 80
    found = Scaling.fit(rows, name).apply(rows)
    np.testing.assert_allclose(found, twin().fit_transform(rows), rtol=1e-5, atol=1e-5)


@quick
@given(features=widths, samples=st.sampled_from([2, 3, 256, 2000]), seed=st.integers(0, 99))
def test_forest_scores_match_scikit_learn(features, samples, seed):
    model = IsolationForest(n_estimators=20, max_samples=samples, random_state=seed)
    forest = Forest.from_sklearn(model.fit(cloud(2000, features, seed)))
    on_thresholds = np.repeat(forest.threshold[:200, None], features, axis=1)
    just_above = np.nextafter(on_thresholds, np.float32(np.inf))
    rows = np.vstack([2 * cloud(700, features, seed + 1), on_thresholds, just_above])
    np.testing.assert_allclose(-(2 ** (-1 / forest.score(rows))), model.score_samples(rows), 1e-6)


def test_a_forest_too_large_for_16_bit_ranks_still_matches():
    rows = np.random.default_rng(0).random((8192, 1), np.float32)
    model = IsolationForest(n_estimators=40, max_samples=8192, random_state=0).fit(rows)
    forest = Forest.from_sklearn(model)
    assert len(forest.threshold) > 2**15
    np.testing.assert_allclose(-(2 ** (-1 / forest.score(rows))), model.score_samples(rows), 1e-6)


def test_the_seed_fixes_the_forest():
    rows, options = cloud(3000), ForestSettings(trees=5, samples=16)
    first, again, other = (Forest.fit(rows, options, seed).score(rows) for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).any()


@quick
@given(features=widths, gamma=st.sampled_from([0.01, 0.1]), nu=st.sampled_from([0.005, 0.3]))
def test_svm_scores_match_scikit_learn(features, gamma, nu):
    model = OneClassSVM(gamma=gamma, nu=nu).fit(cloud(1000, features))
    rows = cloud(300, features, seed=1)
    expected = -np.log(model.score_samples(rows) / model.offset_)
    np.testing.assert_allclose(Svm.from_sklearn(model).score(rows), expected, 1e-5, 2e-6)


@pytest.mark.parametrize(("count", "nu"), [(40_000, 2e-4), (4000, 0.1)])
def test_the_working_set_gives_the_solution_for_all_rows(count, nu):
    rows, others = cloud(count), cloud(500, seed=1)
    whole = Svm.from_sklearn(OneClassSVM(gamma=0.01, nu=nu, tol=1e-6).fit(rows))
    found = Svm.fit(rows, SvmSettings(nu=nu))
    np.testing.assert_allclose(found.score(others), whole.score(others), atol=2e-3)


def test_tiny_nu_on_few_rows_does_not_reject_the_training_set():
    rows = cloud(300)
    scores = Svm.fit(rows, SvmSettings()).score(rows)
    assert scores.max() < 1e-3
    assert np.mean(scores < 0) > 0.9


@quick
@given(features=widths, count=st.sampled_from([30, 128, 129, 3000]), wanted=st.integers(1, 30))
def test_the_neighbour_search_is_exact(features, count, wanted):
    rows, queries = cloud(count, features), 1.5 * cloud(100, features, seed=1)
    axes = principal_axes(rows)
    rows = rows[cell_order(rows, axes)]
    distances, found = Neighbours.among(rows, axes).nearest(queries, wanted)
    expected = naive.nearest_distances(rows, queries, wanted)
    np.testing.assert_allclose(distances, expected, 1e-5, 1e-5)
    own = np.linalg.norm(rows[found] - queries[:, None], axis=2)
    np.testing.assert_allclose(own, expected, 1e-5, 1e-5)


@pytest.mark.parametrize("thinning", [1, 10])
def test_lof_matches_scikit_learn_on_the_rows_that_it_keeps(thinning):
    rows, others = cloud(2000), 1.5 * cloud(300, seed=1)
    twin = LocalOutlierFactor(200 // thinning, novelty=True).fit(rows[::thinning].astype(float))
    found = Lof.fit(rows, LofSettings(thinning=thinning)).score(others)
    np.testing.assert_allclose(np.exp(found), -twin.score_samples(others.astype(float)), 1e-3)


def test_identical_training_rows_do_not_inflate_lof():
    rows = cloud(2000)
    rows[:300] = rows[0]
    scores = Lof.fit(rows, LofSettings(thinning=1)).score(rows[0] + 0.1 * cloud(100, seed=1))
    assert np.exp(scores).max() < 2


@pytest.mark.parametrize(
    ("kind", "options"),
    [(Svm, SvmSettings()), (Forest, ForestSettings(trees=20)), (Lof, LofSettings())],
)
def test_rows_with_too_few_features_are_refused(kind, options):
    with pytest.raises(ValueError, match="features"):
        kind.fit(cloud(300), options).score(cloud(10, features=7))
