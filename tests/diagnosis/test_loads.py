"""A load that stays past the limits over metres is one event, with every detector."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from runs import FOUR_WHEELS, choose, from_samples, joints, samples_of, simulated, travel_m

import railsift

STRICT = {"false_alarms_per_100km": 0.5}
STATIC_KN = 76.0


@cache
def healthy(kmh=160, four_wheels=False):
    speed = {"min_kmh": kmh, "max_kmh": kmh}
    wheels = FOUR_WHEELS if four_wheels else {}
    return simulated(km=1.2, speed=speed, **{"sensor.rate_hz": 2000}, **wheels)


def with_load_change(run, share, length_m, *, at_m=600.0, wheels=(0,)):
    """The force changes by a raised cosine, whose top is this share of it."""
    packet = samples_of(run)
    for wheel in wheels:
        along = (travel_m(run) - run.channels[wheel].behind_m - at_m) / length_m
        packet.values[wheel] *= 1 + share * np.cos(np.pi * along) ** 2 * (np.abs(along) < 0.5)
    return from_samples(run, packet, 3000)


@pytest.mark.parametrize(
    ("kmh", "share", "length_m", "severity"),
    [
        (160, 0.95, 12, "intervention"),
        (160, 0.62, 3, "alert"),
        (40, 0.65, 50, "alert"),
        (300, 0.9, 5, "intervention"),
        (160, 1.0, 20, "immediate"),
    ],
)
def test_unloading_is_one_event_graded_on_the_static_load(kmh, share, length_m, severity):
    run = with_load_change(healthy(kmh), -share, length_m)
    (event,) = railsift.detect(run, **STRICT).events.itertuples()
    assert (event.kind, event.severity) == ("unloading", severity)
    assert event.position_m + event.extent_m / 2 == pytest.approx(600, abs=1.5)
    assert 0.5 * length_m < event.extent_m < length_m + 1
    assert event.unloading == pytest.approx(share, abs=0.08)


def test_unloading_just_short_of_the_limit_is_followed_as_minor():
    (event,) = railsift.detect(with_load_change(healthy(40), -0.55, 12)).events.itertuples()
    assert (event.kind, event.severity) == ("unloading", "minor")


def test_an_overload_is_one_event_even_past_the_absolute_limit():
    events = railsift.detect(with_load_change(healthy(), 2.3, 20), **STRICT).events
    assert list(zip(events["kind"], events["severity"], strict=True)) == [("overload", "immediate")]


@pytest.mark.parametrize("detector", ["peak", "ocsvm", "iforest", "lof"])
def test_every_detector_tells_it_once(detector):
    model = railsift.train(
        healthy(), **choose(detector, trees=30), screen=detector in ("matched", "peak")
    )
    events = railsift.detect(with_load_change(healthy(), -0.9, 12), model, **STRICT).events
    assert list(events.query("550 < position_m < 650")["kind"]) == ["unloading"]


@pytest.mark.parametrize(("wheels", "felt_by"), [((2,), "Q2L_kN"), ((0, 2), "Q1L_kN, Q2L_kN")])
def test_it_is_told_once_for_a_rail_and_live_as_in_a_file(wheels, felt_by):
    run = with_load_change(healthy(four_wheels=True), -0.85, 30, at_m=70, wheels=wheels)
    result = railsift.detect(run, **STRICT)
    (event,) = result.events.itertuples()
    assert (event.kind, event.rail, event.channels) == ("unloading", "left", felt_by)
    live = pd.DataFrame(m for m in railsift.watch(run, result.model) if m["type"] == "event")
    columns = ["position_m", "extent_m", "peak", "unloading"]
    pd.testing.assert_frame_equal(live[columns], result.events[columns])


@pytest.mark.parametrize("recorded", [lambda kn: -kn, lambda kn: kn - STATIC_KN])
def test_a_load_that_is_negative_or_removed_unloads_too(recorded):
    run = with_load_change(healthy(), -0.95, 12)
    packet = samples_of(run)
    packet.values[:] = recorded(packet.values)
    (event,) = railsift.detect(from_samples(run, packet), **STRICT).events.itertuples()
    assert (event.kind, event.severity) == ("unloading", "intervention")


def test_curves_and_the_swings_after_a_deep_joint_are_no_sustained_load():
    light = {"vehicle.static_load_kn": 55, "curves": {"every_m": 600, "load_transfer": 0.25}}
    run = simulated(joints(400, 900, depth_mm=[2, 5]), railsift.Scenario(), km=1.5, **light)
    events = railsift.detect(run, **STRICT).events
    assert sorted(events["position_m"]) == pytest.approx([400, 900], abs=1.5)
    assert not events["kind"].isin(["unloading", "overload"]).any()
