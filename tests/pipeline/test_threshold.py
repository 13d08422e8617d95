import numpy as np
import pytest
from runs import (
    PLACES_M,
    choose,
    found_m,
    four_squats,
    from_samples,
    joints,
    samples_of,
    simulated,
    squats,
)

import railsift
from railsift.pipeline.calibration.tail import Prior, fit_tail

MAXIMA_A_KM = 160


def true_threshold(rate):
    return 5 - 2 * np.log(-np.log1p(-rate / (100 * MAXIMA_A_KM)))


def log_rate_error(defects_a_km):
    """How far the threshold is too high, in e-folds of the false-alarm rate."""
    errors = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        maxima = rng.gumbel(5, 2, 40 * MAXIMA_A_KM)
        maxima[: 40 * defects_a_km] += 2 * rng.lognormal(np.log(40), 1, 40 * defects_a_km)
        tail = fit_tail(maxima, km=40, prior=Prior(shape_spread=0.01))
        errors.append((tail.threshold(5) - true_threshold(5)) / 2)
    return np.mean(errors)


@pytest.mark.parametrize("defects_a_km", [0, 2, 10])
def test_defects_do_not_move_the_fitted_tail(defects_a_km):
    assert abs(log_rate_error(defects_a_km)) < np.log(1.5)


def test_even_a_defect_every_25_m_does_not_raise_the_threshold():
    assert -np.log(4) < log_rate_error(40) < 0


def test_equal_scores_give_a_finite_threshold():
    tail = fit_tail(np.ones(500), km=3, prior=Prior(shape_spread=0.1))
    assert 1 <= tail.threshold(5) < 1.01


def test_healthy_track_gives_the_rate_asked_for():
    result = railsift.detect(simulated(km=30), false_alarms_per_100km=200)
    assert 40 < len(result.events) < 90
    assert not result.summary.threshold_extrapolated


def test_a_short_run_says_that_its_threshold_is_extrapolated():
    summary = railsift.detect(four_squats()).summary
    assert summary.threshold_extrapolated
    assert any("extrapolated" in note for note in summary.notes)


@pytest.mark.parametrize("every_m", [5.8, 9.7, 18.0, 25.0])
def test_a_dense_or_regular_cluster_spoils_neither_the_threshold_nor_itself(every_m):
    cluster = squats(*np.arange(500, 1500, every_m), 2500)
    healthy, result = railsift.detect(simulated()), railsift.detect(simulated(cluster))
    assert result.summary.threshold == pytest.approx(healthy.summary.threshold, rel=0.06)
    evaluation = railsift.evaluate(result.events, cluster)
    assert evaluation.false_negatives == 0
    assert (result.events["kind"][evaluation.is_false_alarm] != "corrugation").sum() <= 1
    assert result.summary.wheel_findings == []


@pytest.mark.parametrize("detector", ["ocsvm", "lof"])
def test_a_learner_does_not_learn_the_runs_own_defects_as_healthy(detector):
    defects = squats(*np.arange(130, 5900, 270), depth_mm=0.6)
    result = railsift.detect(simulated(defects, km=6), detector=detector)
    assert railsift.evaluate(result.events, defects).recall.value == 1


@pytest.mark.parametrize("detector", ["matched", "peak", "ocsvm", "iforest", "lof"])
def test_a_huge_impact_is_always_one_event_at_its_place(detector):
    model = railsift.train(simulated(seed=1), **choose(detector))
    places_m = [300, 600, 900, 1200]
    run = simulated(joints(*places_m, depth_mm=[4, 5, 6, 8]), km=1.5)
    result = railsift.detect(run, model, false_alarms_per_100km=0.01)
    assert found_m(result) == pytest.approx(places_m, abs=0.75)


def test_the_forest_finds_moderate_defects_with_its_defaults():
    defects = squats(*np.arange(130, 5900, 270), depth_mm=0.6)
    result = railsift.detect(simulated(defects, km=6), detector="iforest")
    assert railsift.evaluate(result.events, defects).f1.value > 0.9


def test_the_unit_and_sign_of_the_signal_do_not_matter_to_matched():
    packet = samples_of(four_squats())
    packet.values[:] = -0.01 * packet.values
    run = from_samples(four_squats(), packet)
    result = railsift.detect(run, false_alarms_per_100km=0.5, severity={"nominal_load_kn": 0.8})
    assert found_m(result) == pytest.approx(PLACES_M, abs=0.5)


def test_the_list_leads_with_the_physically_largest():
    defects = squats(400, 1000, 1900, depth_mm=[0.3, 1.0, 0.6]).assign(kind="joint", length_m=0.4)
    run = simulated(defects)
    events = railsift.detect(run, false_alarms_per_100km=0.5).events
    assert list(events["position_m"]) == pytest.approx([1000, 1900, 400], abs=1)
    values = samples_of(run).values
    assert events["peak"][0] == pytest.approx(values.max() - np.median(values), rel=0.1)
    assert set(events["unit"]) == {"kN"}
