"""Model files that version 0.1.0 wrote still mean what they meant.

Commit 9a121a2 trained each on `simulated(seed=1, km=1.5)`, with 30 trees and a LOF thinning of 20
to keep the files small. `events.csv` holds what that commit found with them on `three_joints`.
"""

import json
import zipfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from runs import joints, simulated

import railsift

MODELS = Path(__file__).parents[1] / "fixtures" / "models"
every_detector = pytest.mark.parametrize("detector", ["matched", "peak", "ocsvm", "iforest", "lof"])


@cache
def three_joints():
    return simulated(joints(200, 500, 800, depth_mm=[1.0, 2.0, 1.5]), km=1)


def is_contained(old, new):
    """Whether every value of the old JSON document is in the new one."""
    if isinstance(old, dict):
        return all(name in new and is_contained(value, new[name]) for name, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(is_contained, old, new))
    return old == new


@every_detector
def test_a_released_model_opens_whole(detector, tmp_path):
    railsift.load_model(MODELS / f"{detector}.model").save(tmp_path / "again")
    with (
        zipfile.ZipFile(MODELS / f"{detector}.model") as old,
        zipfile.ZipFile(tmp_path / "again") as new,
    ):
        old_header, new_header = (json.loads(file.read("model.json")) for file in (old, new))
        # The baseline spectrum, by channel, is dropped: corrugation is now judged without one.
        del old_header["format_version"], old_header["channels"]
        assert is_contained(old_header, new_header)
        for name in set(old.namelist()) - {"model.json", "usual_levels_db.npy"}:
            np.testing.assert_array_equal(np.load(old.open(name)), np.load(new.open(name)))


@every_detector
def test_a_released_model_gives_the_events_that_it_gave(detector):
    released = pd.read_csv(MODELS / "events.csv").query("detector == @detector")
    result = railsift.detect(three_joints(), railsift.load_model(MODELS / f"{detector}.model"))
    # The release knew no depths, and so missed a joint that only its depth raises.
    events = result.events[[event.raised_by != "depth" for event in result.event_records]]
    events = events.sort_values("position_m")
    assert result.summary.threshold == pytest.approx(released["threshold"].iloc[0])
    assert list(events["score"]) == pytest.approx(list(released["score"]), rel=0.01)
    assert list(events["peak"]) == pytest.approx(list(released["peak"]), rel=0.02)
    # The release placed a learner's event at its highest score, which can lie in the ringing.
    slack_m = 1.0 if result.model.detector.learns else 0.05
    assert list(events["position_m"]) == pytest.approx(list(released["position_m"]), abs=slack_m)
