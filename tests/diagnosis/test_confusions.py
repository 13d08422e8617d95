"""Signals that resemble one another give the right result, or a doubt."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from runs import found_m, from_samples, joints, rows_between, samples_of, simulated, squats

import railsift
from railsift.pipeline.detection import scan_and_calibrate
from railsift.pipeline.merge import merge_events
from railsift.simulation import varied

STRICT = {"false_alarms_per_100km": 0.5}
TWO_WHEELS = {"vehicle.axles_behind_m": [0, 2.5]}
TURN_M = 2 * np.pi * 0.46


def dips_each_turn(start_m, count, depth_mm=0.2):
    return squats(*(start_m + TURN_M * np.arange(count)), depth_mm=depth_mm)


@cache
def healthy(two_wheels=False):
    return simulated(km=1, **(TWO_WHEELS if two_wheels else {}))


def events_and_doubts(run):
    run_scan, model = scan_and_calibrate(run, railsift.Settings(**STRICT), lambda *_: None)
    events, merger = merge_events(run_scan, model, direction=1)
    return events, merger.take_doubts()


@pytest.mark.parametrize(
    ("start_m", "depth_mm", "wheels"),
    [(500, 0.2, {}), (500, 0.5, {}), (5, 0.3, {}), (950, 0.3, {}), (1095, 0.3, TWO_WHEELS)],
    ids=["mid-run", "also rough", "from the start", "near the end", "to the end, on two wheels"],
)
def test_dips_at_the_wheels_own_circumference_are_one_stretch(start_m, depth_mm, wheels):
    run = simulated(dips_each_turn(start_m, 139, depth_mm), km=1.5, **wheels)
    result = railsift.detect(run, **STRICT)
    (event,) = result.events.itertuples()
    assert event.kind == "repeating"
    assert event.position_m == pytest.approx(start_m, abs=15)
    assert event.position_m + event.extent_m == pytest.approx(start_m + 400, abs=30)
    assert result.summary.wheel_findings == []


def test_on_one_wheel_dips_to_the_end_of_the_run_are_a_doubt_with_their_track():
    result = railsift.detect(simulated(dips_each_turn(900, 205), km=1.5), **STRICT)
    (finding,) = result.summary.doubts
    (stretch,) = result.events.query("kind == 'repeating'").itertuples()
    assert (stretch.position_m, stretch.extent_m) == pytest.approx((900, 600), abs=15)
    ends_m = finding.figures["start_m"], finding.figures["end_m"]
    assert ends_m == pytest.approx((900, 1500), abs=80)
    assert found_m(result)[0] == pytest.approx(900, abs=10)


@pytest.mark.parametrize(("wheels", "doubt"), [({}, True), (TWO_WHEELS, False)])
def test_a_flat_is_in_doubt_only_without_a_second_wheel(wheels, doubt):
    flat = {"wheels.flat_on": "Q1L_kN", "wheels.flat_length_mm": 70}
    (finding,) = railsift.detect(simulated(km=1, **wheels, **flat)).summary.wheel_findings
    assert (finding.kind, finding.doubt) == ("wheel flat", doubt)


def test_a_dense_cluster_is_no_corrugation():
    places_m = np.sort(500 + 60 * np.random.default_rng(0).random(60))
    events = railsift.detect(simulated(squats(*places_m, depth_mm=0.5), km=1), **STRICT).events
    assert len(events) > 0
    assert "corrugation" not in set(events["kind"])


@pytest.mark.parametrize(
    ("order", "expected"), [(7.5, ("mains hum", False)), (7, ("polygonal wear", True))]
)
def test_hum_at_a_steady_speed_is_named_or_doubted(order, expected):
    kmh = 3.6 * 100 * TURN_M / order
    changes = {"speed": {"min_kmh": kmh, "max_kmh": kmh}, "wheels.out_of_round_um": 60}
    run = simulated(km=1.5, **changes)
    packet = samples_of(run)
    packet.values[0] += 8 * np.sin(2 * np.pi * 100 * np.arange(len(packet)) / run.rate_hz)
    findings = railsift.detect(from_samples(run, packet)).summary.wheel_findings
    assert (findings[0].kind, findings[0].doubt) == expected


@pytest.mark.parametrize(("two_wheels", "cause"), [(False, "ringing"), (True, "one wheel alone")])
def test_a_burst_of_ringing_on_one_wheel_is_questioned(two_wheels, cause):
    run = healthy(two_wheels)
    packet, first = samples_of(run), rows_between(run, 500, 501).start
    phase = 2 * np.pi * 200 * np.arange(1000) / run.rate_hz
    packet.values[0, first : first + 1000] += 60 * np.sin(phase) * np.exp(-0.03 * phase)
    events, (doubt,) = events_and_doubts(from_samples(run, packet))
    assert events
    assert (doubt.kind, doubt.doubt) == (cause, False)
    assert doubt.figures["first_m"] == pytest.approx(500, abs=3)


def test_real_defects_raise_no_doubt():
    events, doubts = events_and_doubts(simulated(pd.concat([squats(300), joints(700)]), km=1))
    assert (len(events), doubts) == (2, [])


def test_two_defects_within_the_radius_keep_the_worse_grade():
    joint, squat = joints(500, depth_mm=2.2).assign(length_m=1.4), squats(497.6, depth_mm=0.8)
    grades = [
        list(railsift.detect(simulated(defects, km=1), **STRICT).events["severity"])
        for defects in (joint, squat, pd.concat([joint, squat]))
    ]
    assert grades[0] != grades[1]
    assert grades[2] == grades[0]


def test_a_defect_soon_after_a_far_larger_one_is_not_its_echo():
    defects = pd.concat([joints(500, depth_mm=6), joints(510, depth_mm=0.9)])
    result = railsift.detect(simulated(defects, km=1), **STRICT)
    assert found_m(result) == pytest.approx([500, 510], abs=1)


@pytest.mark.parametrize(("passed_on", "listed"), [(0.35, True), (1.0, False)])
def test_a_large_blow_on_both_axles_at_once_is_an_event_or_a_doubt(passed_on, listed):
    apart = {"vehicle.axles_behind_m": [0, 17.5]}
    run = simulated(km=1, **apart)
    packet = samples_of(run)
    impact = samples_of(simulated(joints(500, depth_mm=2), km=1, **apart)).values - packet.values
    packet.values[:] += np.outer([1, passed_on], impact[0])
    events, doubts = events_and_doubts(from_samples(run, packet))
    assert any(abs(event.position_m - 500) < 1 for event in events) == listed
    assert ("large disturbance" in [doubt.kind for doubt in doubts]) != listed


def test_a_small_flat_that_softens_as_the_train_brakes_is_no_series():
    flat = {"wheels": {"flat_on": "Q1L_kN", "flat_length_mm": 25}, "speed.halts_m": [4000]}
    events = railsift.detect(simulated(None, varied(3005, km=8), **flat)).events
    assert "repeating" not in set(events["kind"])
