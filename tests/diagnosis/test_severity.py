import numpy as np
import pytest
from runs import four_squats, from_samples, joints, rows_between, samples_of, simulated

import railsift
from railsift.core.settings.severity import SeverityLimits
from railsift.diagnosis.severity import Swing, grade


def graded(swing, quantity="force", clipped=False, **limits):
    limits = SeverityLimits().changed(limits)
    return grade(Swing(*swing), quantity, limits, speed_kmh=100, clipped=clipped)


@pytest.mark.parametrize(
    ("swing", "expected"),
    [
        ((80, 40, 40), ("minor", "")),
        ((80, 50, 20), ("alert", "load_ratio")),
        ((80, 20, 66), ("intervention", "unloading")),
        ((-80, 66, 20), ("intervention", "unloading")),
        ((125, 180, 20), ("immediate", "force_kn")),
        ((0.3, 50, 20), ("alert", "load_ratio")),
    ],
)
def test_the_worst_quantity_sets_the_level(swing, expected):
    assert graded(swing)[:2] == expected


def test_acceleration_speed_and_clipping():
    assert graded((0, 90, 260), "acceleration").severity == "intervention"
    slow = graded((80, 30, 10), line_speed_kmh=200)
    assert (slow.severity, slow.force_kn) == ("alert", 110)
    assert graded((80, 10, 10), clipped=True)[:2] == ("alert", "clipping")


def test_limits_must_rise():
    with pytest.raises(railsift.RailsiftError, match="must not fall"):
        SeverityLimits().changed({"force_kn.alert": 500})


def test_deeper_joints_are_more_severe():
    run = simulated(joints(400, 900, 1400, depth_mm=[0.6, 1.5, 5.0]), km=2)
    events = railsift.detect(run).events.sort_values("position_m")
    assert list(events["severity"]) == ["minor", "alert", "immediate"]


def test_a_force_past_the_absolute_limit_is_an_event_whatever_its_score():
    packet, rows = samples_of(four_squats()), rows_between(four_squats(), 1400, 1500)
    packet.values[0, rows] += 15 * np.hanning(rows.stop - rows.start)
    run, highest_kn = from_samples(four_squats(), packet), packet.values[0, rows].max()
    assert railsift.detect(run).events.query("1400 < position_m < 1500").empty
    limits = {"force_kn": dict.fromkeys(["alert", "intervention", "immediate"], highest_kn - 2)}
    events = railsift.detect(run, severity=limits).events.query("1400 < position_m < 1500")
    assert set(events["severity"]) == {"immediate"}
    assert events["force_kn"].max() == pytest.approx(highest_kn, abs=1)
