"""Every stage runs with every detector, and its events carry what it knew."""

from dataclasses import replace
from functools import cache
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from runs import from_samples, joints, rows_between, samples_of, simulated, squats

import railsift
from railsift.core.settings.severity import SEVERITIES
from railsift.live import replay, watch
from railsift.preprocess import periodic

STRICT = {"false_alarms_per_100km": 0.5}
TURN_M = 2 * np.pi * 0.46
other_detectors = pytest.mark.parametrize("detector", ["peak", "ocsvm"])


@cache
def model_of(detector):
    return railsift.train(simulated(seed=1, km=2), detector=detector, **STRICT)


@cache
def corrugation_around_a_joint():
    waves = {"kind": "corrugation", "depth_mm": 0.25, "length_m": 150, "wavelength_m": 0.3}
    stretch = pd.DataFrame([{"position_m": 400.0, **waves}])
    return simulated(pd.concat([stretch, joints(480, 900, depth_mm=5.0)]), km=1.2)


@cache
def flat_and_a_joint():
    return simulated(joints(700, depth_mm=3.5), km=1.2, **{"wheels.flat_on": "Q1L_kN"})


@cache
def dips_each_turn():
    return simulated(squats(*(500 + TURN_M * np.arange(139)), depth_mm=0.3), km=1.5)


@other_detectors
def test_corrugation_is_one_event_that_hides_no_joint(detector):
    events = railsift.detect(corrugation_around_a_joint(), model_of(detector)).event_records
    stretch, *impacts = sorted(events, key=lambda event: event.position_m)
    assert (stretch.kind, stretch.raised_by) == ("corrugation", "roughness")
    assert [stretch.position_m, stretch.end_m] == pytest.approx([400, 550], abs=10)
    assert stretch.wavelength_m == pytest.approx(0.3, rel=0.1)
    assert stretch.threshold <= 20 <= stretch.level_db
    assert [event.position_m for event in impacts] == pytest.approx([480, 900], abs=2)


@other_detectors
def test_a_flat_is_a_wheel_finding_and_not_hundreds_of_events(detector):
    result = railsift.detect(flat_and_a_joint(), model_of(detector))
    assert "wheel flat" in [finding.kind for finding in result.summary.wheel_findings]
    assert list(result.events["position_m"]) == pytest.approx([700], abs=2)


@other_detectors
def test_dips_at_the_wheels_spacing_are_one_series(detector):
    result = railsift.detect(dips_each_turn(), model_of(detector))
    (event,) = result.event_records
    assert (event.kind, event.raised_by) == ("repeating", "series")
    assert [event.position_m, event.end_m] == pytest.approx([500, 900], abs=40)
    assert "wheel flat" not in [finding.kind for finding in result.summary.wheel_findings]


@pytest.mark.parametrize("run", [corrugation_around_a_joint, flat_and_a_joint, dips_each_turn])
def test_short_tiles_and_live_running_change_no_stage(run):
    model = model_of("peak")
    whole = railsift.detect(run(), model).events
    pd.testing.assert_frame_equal(railsift.detect(run(), model, tile_m=173.3).events, whole)
    messages = watch(replay(from_samples(run(), samples_of(run()), 500), pace=np.inf), model)
    live = [(m["position_m"], m["kind"], m["peak"]) for m in messages if m["type"] == "event"]
    assert sorted(live) == sorted(whole[["position_m", "kind", "peak"]].itertuples(index=False))


def test_a_tile_is_averaged_once_for_the_detector_and_the_stages():
    model = model_of("matched")
    with patch.object(periodic, "subtract_periodic", wraps=periodic.subtract_periodic) as averaged:
        railsift.detect(flat_and_a_joint(), model)
    assert averaged.call_count == 1


def test_an_impact_carries_its_rule_threshold_wheels_and_signature():
    run = simulated(joints(300, 700, depth_mm=3.5), km=1, **{"vehicle.axles_behind_m": [0, 2.5]})
    packet, (leading, trailing) = samples_of(run), (channel.name for channel in run.channels)
    packet.values[0, rows_between(run, 680, 720)] = np.nan
    result = railsift.detect(from_samples(run, packet), **STRICT)
    both, one = sorted(result.event_records, key=lambda event: event.position_m)
    assert (both.channels, both.blind_channels) == ((leading, trailing), ())
    assert (one.channels, one.blind_channels) == ((trailing,), (leading,))
    assert [both.threshold, one.threshold] == [result.model.threshold(n) for n in (2, 1)]
    assert (both.raised_by, both.length_m, len(both.signature)) == ("score", 0, 8)
    assert f"{leading}, {trailing}" in set(result.events["channels"])


def test_a_peak_under_the_scores_threshold_names_the_rule_that_raised_it():
    run, model = simulated(joints(300, depth_mm=3.0), km=0.6), model_of("matched")
    # This calibration stands for a score that has saturated below its threshold.
    thresholds = dict.fromkeys(STRICT.values(), 1000000000.0)
    with patch.object(type(model.calibration), "threshold", lambda _, n, r: thresholds.get(r, 0)):
        (deep,) = railsift.detect(run, model).event_records
        model = model.changed({"severity.depth_mm": dict.fromkeys(SEVERITIES[1:], 10)})
        (huge,) = railsift.detect(run, model).event_records
        limits = {"alert": 100, "intervention": 110, "immediate": huge.force_kn - 5}
        numb = replace(model, calibration=replace(model.calibration, huge_peak=1e9))
        (past_limit,) = railsift.detect(run, numb, severity={"force_kn": limits}).event_records
    assert (deep.raised_by, deep.threshold) == ("depth", 1.0)
    assert (huge.raised_by, huge.threshold) == ("size", model.calibration.huge_peak)
    assert (past_limit.raised_by, past_limit.threshold) == ("limit", limits["immediate"])
