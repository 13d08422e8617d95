"""Every detector works on a short run with no model, by a threshold that fades into a default."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from runs import FOUR_WHEELS, found_m, joints, simulated

import railsift
from railsift.pipeline.calibration.tail import DefaultLaw, Prior, estimate_tail, fit_tail

every_detector = pytest.mark.parametrize("detector", ["matched", "peak", "ocsvm", "iforest", "lof"])
FEW_TREES = {"iforest": {"iforest": {"trees": 30}}}


@cache
def short_run(metres, *joints_m, quantity="force"):
    defects = joints(*joints_m, depth_mm=2.5) if joints_m else None
    return simulated(defects, km=metres / 1000, sensor={"quantity": quantity})


@every_detector
@pytest.mark.parametrize(
    ("metres", "joints_m", "quantity"),
    [
        (40, (), "force"),
        (40, (20,), "force"),
        (40, (9, 27), "force"),
        (40, (20,), "acceleration"),
        (300, (220,), "force"),
    ],
)
def test_a_short_run_gives_its_joints_and_nothing_else(detector, metres, joints_m, quantity):
    run = short_run(metres, *joints_m, quantity=quantity)
    result = railsift.detect(run, detector=detector, **FEW_TREES.get(detector, {}))
    assert found_m(result) == pytest.approx(joints_m, abs=1)
    assert (result.events["score"] > result.summary.threshold).all()
    assert result.summary.threshold_extrapolated
    assert any("gives for healthy track" in note for note in result.summary.notes)


def test_a_short_run_of_four_wheels_gives_its_joint():
    run = simulated(joints(25, depth_mm=2.5), km=0.05, **FOUR_WHEELS)
    assert found_m(railsift.detect(run)) == pytest.approx([25], abs=1)


def test_a_short_run_trains_a_model_that_says_where_its_threshold_is_from(railsift_command):
    railsift.write(short_run(40, 20), "short.csv")
    assert "theory" in railsift_command("train", "short.csv", "-o", "short.model").out
    assert railsift_command("detect", "short.csv", "-o", "out").code == 0
    assert list(pd.read_csv("out/events.csv")["position_m"]) == pytest.approx([20], abs=1)
    start, *messages = railsift.watch(short_run(300, 220), railsift.load_model("short.model"))
    assert any("theory" in note for note in start["notes"])
    told_m = [message["position_m"] for message in messages if message["type"] == "event"]
    assert told_m == pytest.approx([220], abs=1)


def test_the_threshold_fades_from_the_default_to_the_fit():
    maxima, prior = np.random.default_rng(0).gumbel(5, 1, 160), Prior(shape_spread=0.01)
    default = DefaultLaw(location=20, scale=2, shape=0.01)
    thresholds = [
        estimate_tail(maxima[:count], km=count / 160, prior=prior, default=default).threshold(5)
        for count in range(1, 161, 15)
    ]
    assert thresholds[0] == pytest.approx(20 + 2 * np.log(16_000 / 5), rel=0.03)
    assert thresholds[-1] == fit_tail(maxima[:151], km=151 / 160, prior=prior).threshold(5)
    assert (
        -(thresholds[0] - thresholds[-1]) / 3
        < np.diff(thresholds).min()
        <= np.diff(thresholds).max()
        <= 0
    )
