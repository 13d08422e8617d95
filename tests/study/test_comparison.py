import numpy as np
import pandas as pd
import pytest
from runs import FOUR_WHEELS, joints, simulated

import railsift
from railsift.core.progress import quietly
from railsift.study import runs
from railsift.study.comparison import compare

INJECTION = railsift.Injection(count=27, gains=(1, 0.7, 0.2))  # The faintest are missed.


@pytest.fixture(scope="module")
def result(healthy):
    chosen = {"detectors": ["ocsvm", "lof", "matched"], "features": ["space", "wavelet"]}
    return compare(*healthy, injection=INJECTION, seeds=2, **chosen)


def test_each_combination_has_both_rules_for_each_seed(result):
    names = ["ocsvm space", "lof space", "ocsvm wavelet", "lof wavelet", "matched"]
    assert result.table.groupby("name", sort=False).size().to_dict() == dict.fromkeys(names, 4)
    assert result.studied in names[:2]
    assert result.summary["f1"].between(result.summary["f1_min"], result.summary["f1_max"]).all()


def test_the_label_free_row_is_what_a_user_gets_from_train_and_detect(result, healthy):
    injected, truth = railsift.inject(healthy[1], settings=INJECTION)
    found = railsift.detect(injected, railsift.train(healthy[0], detector="lof", features="space"))
    expected = railsift.evaluate(found.events, truth)
    row = result.table.query("name == 'lof space' and rule == 'label-free' and seed == 0").iloc[0]
    assert row["true_positives"] == expected.true_positives > 0
    assert row["false_positives"] == expected.false_positives
    assert row["threshold"] == found.summary.threshold


def test_the_misses_by_each_factor_add_up_to_those_of_the_best_case(result):
    missed = result.table.query("rule == 'best case'").groupby("name")["false_negatives"].sum()
    assert missed.sum() > 0
    for _, own in result.misses.groupby("factor"):
        assert own[missed.index].sum().tolist() == missed.tolist()


def test_the_waveforms_shown_are_those_added_to_each_wheel_even_on_a_trailing_axle():
    run = simulated(km=1.5, **FOUR_WHEELS | {"vehicle.axles_behind_m": [2.5, 9]})
    result = compare(run, run, injection=INJECTION, detectors=["peak"])
    shown = result.exhibits.defects
    assert [np.abs(own.raw).max() for own in shown] == pytest.approx(result.truth["peak"], rel=0.15)
    assert np.median([abs(own.offset_m[np.abs(own.raw).argmax()]) for own in shown]) < 0.05


def test_a_short_runs_own_defects_count_against_no_detector_and_the_best_is_named():
    run = simulated(joints(200, 500, depth_mm=2), km=0.8)
    result = compare(run, run, detectors=["peak", "matched"])
    assert sorted(result.own_defects["position_m"]) == pytest.approx([200, 500], abs=1)
    assert 20 < len(result.truth) < 40
    assert np.abs(result.truth["position_m"].to_numpy()[:, None] - [200, 500]).min() > 15
    assert result.summary.query("name == 'matched'")["false_positives"].tolist() == [0, 0]
    assert result.conclusion.startswith("matched did best")
    assert result.exhibits.false_alarms.empty


def test_defects_are_injected_and_found_where_all_is_corrugated(healthy, monkeypatch):
    whole = {"position_m": [0.0], "extent_m": 1e4, "rail": "left", "kind": "corrugation"}
    monkeypatch.setattr(runs, "find_clear_defects", lambda *_: pd.DataFrame(whole))
    result = compare(*healthy, injection=railsift.Injection(count=9), detectors=["matched"])
    assert result.summary["true_positives"].tolist() == [9, 9]


def test_a_false_alarm_is_paired_with_its_like(healthy, monkeypatch):
    none = runs.find_clear_defects(healthy[1], quietly)
    monkeypatch.setattr(runs, "find_clear_defects", lambda *_: none)
    hidden = railsift.Injection(count=1, gains=[1], shifts_octaves=[0], seed=5)
    damaged, unlisted = railsift.inject(healthy[1], settings=hidden)
    result = compare(healthy[0], damaged, injection=INJECTION, detectors=["matched"])
    first = result.exhibits.false_alarms.iloc[0]
    assert first["position_m"] == pytest.approx(unlisted["position_m"][0], abs=1)
    assert (first["like_kind"], first["like_shift_octaves"]) == (unlisted["kind"][0], 0)


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"detectors": ["knn"]}, "cannot be 'knn'"),
        ({"features": []}, "nothing to compare"),
        ({"seeds": 0}, "number of seeds"),
        ({"settings": railsift.Settings().changed({"windows.keep": "rms"})}, "no feature rms"),
    ],
)
def test_a_bad_choice_is_refused_before_any_reading(unread, keywords, words):
    with pytest.raises(railsift.RailsiftError, match=words):
        compare(unread, unread, **keywords)


def test_too_many_injections_are_refused_before_any_training(unread, healthy):
    with pytest.raises(railsift.RailsiftError, match="not 5000"):
        compare(unread, healthy[1], injection=railsift.Injection(count=5000))
