import pickle

import numpy as np
import pandas as pd
import pytest
from runs import simulated, squats
from scipy.special import expit, logit

import railsift
from railsift.study.curves import size_found
from railsift.study.design import Design
from railsift.study.sensitivity import campaign

DESIGN = Design(count=240, kinds=("step", "burn"), events=1)
DETECTORS = [railsift.Settings(), railsift.Settings(detector="peak")]


@pytest.fixture(scope="module")
def result(healthy):
    return campaign(healthy[0], DETECTORS, design=DESIGN)


def test_the_fit_recovers_a_known_size_with_an_honest_interval():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(100):
        size = np.exp(rng.uniform(0, 4, 400))
        found = rng.random(400) < expit(3 * np.log(size / 12) + logit(0.9))
        _, low, high = size_found(size, found)
        covered += low < 12 < high < 1.6 * low
    assert covered >= 88


def test_no_size_is_given_outside_those_tried():
    size = np.geomspace(1, 10, 200)
    assert np.isnan(size_found(size, np.ones(200, bool)).value)
    assert np.isnan(size_found(size, (size > 3) & (np.arange(200) % 3 == 0)).value)


def test_every_detector_meets_the_same_injections_over_several_rounds(result):
    first, second = (
        own[["position_m", "size", "kind"]] for _, own in result.trials.groupby("name")
    )
    assert first.to_numpy().tolist() == second.to_numpy().tolist()
    assert (len(first), result.rounds) == (240, 4)
    assert result.trials["length_m"].nunique() == first["size"].nunique() == 240


def test_large_defects_are_found_small_ones_are_not_and_matched_beats_peak(result):
    for _, own in result.curves.query("group == 'all'").groupby("name"):
        assert own["chance"].iloc[0] < 0.1 < 0.9 < own["chance"].iloc[-1]
    sizes = result.sizes.query("group == 'all'").set_index("name")
    assert sizes["size_90_high"]["matched"] < sizes["size_90_low"]["peak"]
    assert set(result.sizes["by"]) == {"all", "kind", "speed", "length"}


def test_more_events_on_the_untouched_run_lower_the_thresholds_and_the_sizes(result):
    looser = result.with_events(20)
    assert (result.background["peak"] > looser.thresholds["peak"]).sum() == 20
    assert looser.sizes["size_50"][0] < result.sizes["size_50"][0]


def test_jobs_can_be_pickled(result, healthy):
    def elsewhere(work, jobs):
        return map(*pickle.loads(pickle.dumps((work, jobs))))

    again = campaign(healthy[0], DETECTORS[:1], design=DESIGN, mapper=elsewhere)
    pd.testing.assert_frame_equal(again.trials, result.trials.head(240))


def test_what_the_untouched_run_shows_earns_no_credit():
    run = simulated(squats(*range(100, 2900, 40), depth_mm=0.5))
    design = DESIGN.changed({"events": 70, "smallest": 1e-4, "largest": 2e-4})
    result = campaign(run, design=design)
    shown = result.trials["already_shown"]
    assert shown.sum() > 15
    assert not result.trials["found"].any()
    assert result.sizes["injections"][0] == 240 - shown.sum()


def test_more_injections_than_the_run_holds_are_refused_before_any_training(healthy, unread):
    with pytest.raises(railsift.RailsiftError, match="not 100,000"):
        campaign(healthy[0], training=unread, design=Design(count=100_000))


def test_a_progress_callback_can_cancel(healthy):
    def cancel(step, share):
        if step == "Injecting":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        campaign(healthy[0], design=DESIGN, progress=cancel)


@pytest.mark.parametrize("detector", DETECTORS, ids=["matched", "peak"])
def test_a_runs_own_defects_do_not_lift_the_threshold(detector):
    design = Design(count=60, kinds=("step",))
    sound, damaged = (
        campaign(simulated(defects), [detector], design=design).thresholds[detector.detector]
        for defects in (None, squats(400, 1000, 1900, depth_mm=1.0))
    )
    assert damaged == pytest.approx(sound, rel=0.1)
