"""Y/Q over 2 m: its events, and what is told of a lateral channel that cannot be trusted."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from runs import FOUR_WHEELS, from_samples, samples_of, simulated, travel_m, with_lateral

import railsift
from railsift.core.distance_signal import DistanceSignal
from railsift.diagnosis.lateral.ratio import measure_y_over_q
from railsift.live import watch
from railsift.report.reasons import explain_event


@cache
def healthy(four_wheels=False):
    return simulated(km=0.7, **{"sensor.rate_hz": 2000}, **(FOUR_WHEELS if four_wheels else {}))


@cache
def model():
    return railsift.train(healthy(), false_alarms_per_100km=0.1)


def lateral_events(run, **changes):
    events = railsift.detect(run, model(), **changes).events
    return events[events["kind"] == "lateral force"].sort_values("position_m")


def test_the_ratio_is_that_of_the_means_over_two_metres():
    q, y = np.random.default_rng(0).normal([[80], [-30]], 20, (2, 4000)).astype("f4")
    ones = np.ones(4000, "f4")
    signal = DistanceSignal(400, 0.025, -q[None], np.zeros((1, 4000), "u1"), ones, ones, y[None])
    cells = measure_y_over_q(signal)
    naive = [abs(y[n - 40 : n + 40].mean()) / q[n - 40 : n + 40].mean() for n in range(40, 3960, 4)]
    assert cells.first == 100
    np.testing.assert_allclose(cells.y_over_q[0, 10:990], naive, rtol=1e-5)


def test_each_place_past_the_limit_is_one_graded_event():
    pushes = [(150, 8, 0.7), (250, 8, -0.9), (350, 40, 1.1), (450, 4, 1.4), (550, 0.5, 2.0)]
    run = with_lateral(healthy(), pushes)
    result = railsift.detect(run, model())
    events = result.events.sort_values("position_m")
    assert list(events["kind"]) == ["lateral force"] * 3
    assert list(events["severity"]) == ["alert", "intervention", "immediate"]
    assert list(events["y_over_q"]) == pytest.approx([0.9, 1.1, 1.4], abs=0.03)
    middles_m = events["position_m"] + events["extent_m"] / 2
    assert list(middles_m) == pytest.approx([250, 350, 450], abs=0.3)
    assert list(events["extent_m"]) == pytest.approx([8, 40, 4], abs=2)
    assert not [found for found in result.summary.sensor_findings if "Y/Q" in found.kind]
    worst = max(result.event_records, key=lambda event: event.y_over_q)
    assert "immediate limit of 1.2" in explain_event(worst, result.summary.settings.severity)
    assert len(lateral_events(run, severity={"y_over_q": {"alert": 0.65}})) == 4


def test_each_section_has_the_percentile_of_its_ratio_at_any_tile_size():
    run = with_lateral(healthy(), [(150, 8, 0.5), (350, 40, -1.1)])
    whole, tiled = (railsift.detect(run, model(), tile_m=m).sections for m in (5000, 233))
    assert list(whole["y_over_q"][[1, 3]]) == pytest.approx([0.5, 1.1], abs=0.05)
    assert whole["y_over_q"].drop([1, 3]).between(0, 0.2).all()
    pd.testing.assert_frame_equal(tiled, whole)


def test_the_vertical_result_is_as_without_lateral_force():
    plain, both = (railsift.detect(run, model()) for run in (healthy(), with_lateral(healthy())))
    pd.testing.assert_frame_equal(plain.overview, both.overview)
    assert len(both.events) == len(plain.events)


def test_two_wheels_of_a_rail_give_one_event_whatever_the_tiles_and_also_live():
    run = with_lateral(healthy(four_wheels=True), [(300, 30, 0.9), (335, 20, 1.1), (600, 5, 0.9)])
    events = lateral_events(run)
    assert list(events["rail"]) == ["left", "left"]
    assert list(events["channels"]) == ["Q1L_kN, Q2L_kN"] * 2
    assert events["position_m"].iloc[1] == pytest.approx(597.5, abs=0.6)
    small = from_samples(run, samples_of(run), 777)
    pd.testing.assert_frame_equal(lateral_events(small, tile_m=100), events)
    live = [told for told in watch(small, model()) if told["type"] == "event"]
    columns = ["position_m", "extent_m", "y_over_q", "peak"]
    assert pd.DataFrame(live)[columns].to_numpy().tolist() == events[columns].to_numpy().tolist()


def spoilt(change):
    run = with_lateral(healthy(), [(150, 8, 0.9)])
    packet, rows = samples_of(run), travel_m(run) > 400
    packet.lateral_kn[0, rows] = change(packet.lateral_kn[0, rows])
    return from_samples(run, packet)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda y: np.nan, "no samples"),
        (lambda y: 0, "dead"),
        (lambda y: 120, "dead"),
        (lambda y: np.random.default_rng(0).normal(0, 0.05, len(y)), "dead"),
        (lambda y: 1000 * y, "check its unit"),
    ],
    ids=["missing", "zero", "stuck high", "noise only", "newtons"],
)
def test_a_failed_lateral_channel_is_told_and_raises_no_event(change, cause):
    result = railsift.detect(spoilt(change), model())
    assert list(result.events["position_m"]) == pytest.approx([146], abs=1.5)
    (finding,) = (found for found in result.summary.sensor_findings if found.channel == "Y1L_kN")
    assert cause in finding.text
    assert finding.figures == pytest.approx({"length_m": 300, "first_m": 400}, abs=20)


def test_a_dead_lateral_channel_is_told_live():
    told = [m["channel"] for m in watch(spoilt(lambda y: 0), model()) if m["type"] == "sensor"]
    assert told.count("Y1L_kN") == 1


def test_a_lost_sample_hides_no_event():
    run = with_lateral(healthy(), [(150, 2.5, 0.9)])
    packet = samples_of(run)
    packet.lateral_kn[0, np.searchsorted(travel_m(run), 150)] = np.nan
    assert len(lateral_events(from_samples(run, packet))) == 1


def test_a_vertical_force_without_its_static_load_gives_no_ratio():
    run = with_lateral(healthy())
    packet = samples_of(run)
    run = from_samples(run, replace(packet, values=packet.values - 76))
    result = railsift.detect(run, model())
    assert "lateral force" not in set(result.events["kind"])
    assert any("lacks the static load" in found.text for found in result.summary.sensor_findings)


def test_a_ratio_that_is_past_the_limit_all_along_is_doubted():
    result = railsift.detect(with_lateral(healthy(), [(350, 700, 1.0)]), model())
    assert [doubt.kind for doubt in result.summary.doubts] == ["Y/Q scale"]
