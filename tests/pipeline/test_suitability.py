"""A model that does not suit a run raises a doubt, and one that does raises none."""

from functools import cache

import pandas as pd
import pytest
from runs import joints, simulated

import railsift

WIDER_SENSOR = {"sensor.bandwidth_hz": 700}
ROUGHER = {"track.roughness_db": 8, "track.irregularity_m_rad": 2.5e-6}
CORRUGATION = pd.DataFrame(
    {
        "position_m": [600.0],
        "kind": "corrugation",
        "rail": "left",
        "depth_mm": 0.1,
        "length_m": 100.0,
        "wavelength_m": 0.3,
    }
)


@cache
def train_model(detector):
    return railsift.train(simulated(seed=1, km=1.5), detector=detector)


def doubts(result):
    return [finding for finding in result.summary.sensor_findings if finding.doubt]


@pytest.mark.parametrize("detector", ["matched", "peak", "ocsvm"])
def test_the_same_vehicle_on_other_track_raises_no_doubt(detector):
    run = simulated(pd.concat([joints(300, depth_mm=2.5), CORRUGATION]), seed=2, km=1.5)
    result = railsift.detect(run, train_model(detector))
    assert len(result.events) > 0
    assert doubts(result) == []


@pytest.mark.parametrize("km", [0.15, 1.5])
def test_another_sensors_model_makes_no_corrugation(km):
    result = railsift.detect(simulated(km=km, **WIDER_SENSOR), train_model("matched"))
    assert "corrugation" not in set(result.events["kind"])


@pytest.mark.parametrize("detector", ["peak", "ocsvm"])
def test_a_threshold_that_floods_the_run_is_doubted(detector):
    result = railsift.detect(simulated(km=1.5, **ROUGHER), train_model(detector))
    [doubt] = doubts(result)
    assert doubt.figures["doubted"] > 0.5 * len(result.events)


def test_a_threshold_that_hides_a_joint_is_doubted():
    model = railsift.train(simulated(km=1.5, **ROUGHER), detector="peak")
    result = railsift.detect(simulated(joints(700, depth_mm=0.9), seed=1, km=1.5), model)
    [doubt] = doubts(result)
    assert result.events.empty
    assert "leaves out 1 event (the largest at 700 m)" in doubt.text
