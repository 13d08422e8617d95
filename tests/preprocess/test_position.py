"""Every sample is placed where physics allows, or lies in a listed stretch of its true length."""

import re
from dataclasses import replace
from functools import cache

import faults
import numpy as np
import pytest
from runs import found_m, from_samples, gaps, joints, rows_between, samples_of, simulated, travel_m

import railsift
from railsift.core.recording import Packet
from railsift.preprocess.position.odometry import locate

JOINTS_M = [300.0, 800.0, 1250.0]
BOTH = ("time_s", "speed_mps")
ALL = (*BOTH, "distance_m")


@cache
def run():
    speed = {"min_kmh": 130, "max_kmh": 160, "change_every_m": 600, "acceleration_mps2": 0.2}
    return simulated(joints(*JOINTS_M, depth_mm=2.5), km=1.5, speed=speed, sensor={"rate_hz": 2500})


@cache
def model():
    return railsift.train(run(), false_alarms_per_100km=0.1)


def spoilt(axes, name, fault, span_m=(700, 950)):
    sound = replace(samples_of(run()), distance_m=travel_m(run()))
    fields = {field: getattr(sound, field) for field in ("values", *axes)}
    fault(fields[name], rows_between(run(), *span_m))
    return Packet(**fields)


def recording(packet, size=50_000):
    return from_samples(run(), packet, size, rate_hz=None if packet.time_s is None else 2500)


def detect(packet):
    return railsift.detect(recording(packet), model())


def kinds(result):
    return {finding.kind for finding in result.summary.sensor_findings} - {"blind wavelengths"}


def doubts(result):
    return [finding.kind for finding in result.summary.doubts]


@pytest.mark.parametrize("axes", [ALL, ("distance_m",)])
@pytest.mark.parametrize(
    ("fault", "told"),
    [
        ("wraps", {"distance restarts"}),
        ("restarts", {"distance restarts"}),
        ("set back", {"distance falls behind"}),
        ("stray ahead", set()),
    ],
)
def test_a_counter_that_steps_is_unwrapped_and_told(axes, fault, told):
    result = detect(spoilt(axes, "distance_m", faults.FAULTS["distance_m"][fault]))
    assert found_m(result) == pytest.approx(JOINTS_M, abs=0.5)
    assert result.summary.share_assessed > 0.997
    assert kinds(result) == told | (set() if "time_s" in axes else {"no millimetres"})


@pytest.mark.parametrize("axes", [ALL, ("distance_m",)])
def test_a_counter_that_turns_at_full_speed_is_unfolded_and_doubted(axes):
    result = detect(spoilt(axes, "distance_m", faults.turned))
    assert found_m(result) == pytest.approx(JOINTS_M, abs=1.5)  # The turn is redrawn to 0.5 m.
    assert doubts(result) == ["distance turns"]


@pytest.mark.parametrize("fault", [faults.held, faults.stalled])
def test_a_stalled_counter_is_placed_by_speed_or_listed_whole(fault):
    assert found_m(detect(spoilt(ALL, "distance_m", fault))) == pytest.approx(JOINTS_M, abs=0.5)
    alone = detect(spoilt(("distance_m",), "distance_m", fault))
    assert found_m(alone) == pytest.approx([300, 1250], abs=3)
    assert gaps(alone, "no position").iloc[0, 2:4].tolist() == pytest.approx([700, 950], abs=6)


@pytest.mark.parametrize("fault", ["zero", "minus one", "full scale", "halved"])
def test_a_speed_that_no_train_can_reach_so_fast_is_lost_position(fault):
    result = detect(spoilt(BOTH, "speed_mps", faults.FAULTS["speed_mps"][fault]))
    assert found_m(result) == pytest.approx([300, 1250], abs=3)
    assert gaps(result, "no position").iloc[0, 2:4].tolist() == pytest.approx([700, 950], abs=6)


@pytest.mark.parametrize("level", [0, np.nan])
@pytest.mark.parametrize("span_m", [(0, 500), (1000, 1500)])
def test_a_speed_that_is_lost_at_either_end_leaves_its_track_listed(level, span_m):
    result = detect(spoilt(BOTH, "speed_mps", faults.filled(level), span_m))
    listed = result.not_assessed.query("reason != 'edge'")
    assert [listed["start_m"].min(), listed["end_m"].max()] == pytest.approx(span_m, abs=25)
    assert len(result.events) == 2
    assert doubts(result) == ["position uncertain"] * (span_m[0] == 0)


def test_a_halt_while_the_speed_is_lost_adds_no_track():
    halting = simulated(km=1.5, speed={"halts_m": [700], "halt_s": 60, "acceleration_mps2": 0.6})
    packet = samples_of(halting)
    packet.speed_mps[rows_between(halting, 400, 1000)] = 0
    assert travel_m(from_samples(halting, packet))[-1] == pytest.approx(1500, rel=0.2)


def test_a_stale_speed_is_redrawn_in_a_file_and_doubted_in_a_feed():
    packet = samples_of(gaining())
    faults.held(packet.speed_mps, slice(30_000, 39_000))
    stale = from_samples(gaining(), packet)
    assert travel_m(stale)[-1] == pytest.approx(2300, abs=1)
    faults.held(packet.speed_mps, slice(30_000, 45_000))
    told = [m["kind"] for m in railsift.watch(stale, model()) if m.get("doubt")]
    assert "speed steps" in told


def test_a_halt_in_which_the_wheels_run_on_is_doubted():
    packet, start = samples_of(run()), rows_between(run(), 0, 600).stop
    braked = packet.speed_mps[start] - 3 * (packet.time_s[start:] - packet.time_s[start])
    packet.speed_mps[start:] = np.maximum(braked, 0)
    assert "moving at a halt" in doubts(detect(packet))


@pytest.mark.parametrize("span_m", [(0, 0.01), (0, 400), (700, 950)])
@pytest.mark.parametrize("fault", [faults.filled(np.nan), faults.stalled])
def test_where_the_clock_fails_the_samples_are_counted(fault, span_m):
    result = detect(spoilt(BOTH, "time_s", fault, span_m))
    assert found_m(result) == pytest.approx(JOINTS_M, abs=0.5)
    assert result.summary.share_assessed > 0.997


@pytest.mark.parametrize("size", [50_000, 1251])
def test_a_receivers_rows_between_the_samples_cost_no_track(size):
    packet = samples_of(run())
    rows = np.arange(1250, len(packet), 2500)
    mixed = Packet(
        np.insert(packet.values, rows, np.nan, axis=1),
        np.insert(packet.time_s, rows, packet.time_s[rows] - 1e-4),
        np.insert(np.full(len(packet), np.nan), rows, packet.speed_mps[rows]),
    )
    result = railsift.detect(recording(mixed, size), model())
    assert found_m(result) == pytest.approx(JOINTS_M, abs=0.5)
    assert list(result.not_assessed["reason"]) == ["edge", "edge"]


@pytest.mark.parametrize("seconds", [0.5, 2, 6])
def test_wheel_slip_costs_no_track_and_raises_no_finding(seconds):
    result = detect(spoilt(BOTH, "speed_mps", faults.scaled(0.8), (700, 700 + 40 * seconds)))
    assert found_m(result) == pytest.approx(JOINTS_M, abs=2)
    assert result.summary.share_assessed > 0.997
    assert not kinds(result)


@pytest.mark.parametrize(
    ("factor", "suspect"),
    [(1 / 1.609, "mph read as km/h"), (1 / 3.6, "m/s read as km/h"), (1.609, "km/h read as mph")],
)
def test_the_sleepers_and_the_wheel_give_away_a_speed_in_the_wrong_unit(factor, suspect):
    packet = samples_of(run())
    result = railsift.detect(recording(replace(packet, speed_mps=factor * packet.speed_mps)))
    (doubt,) = (finding for finding in result.summary.doubts if finding.kind == "speed unit")
    assert suspect in doubt.text
    assert doubt.figures["wheel_m"] == pytest.approx(2.89 * factor, rel=0.01)


@cache
def gaining():
    """From 70 to 130 km/h, over sleepers that show clearly."""
    speed = {"halts_m": [0], "halt_s": 1, "acceleration_mps2": 0.2}
    whole = simulated(km=3.2, speed=speed, sensor={"rate_hz": 1000}, track={"sleeper_ripple": 0.03})
    return from_samples(whole, samples_of(whole)[rows_between(whole, 900, 3200)])


def test_a_speed_that_sticks_for_good_is_given_away_by_the_sleepers():
    packet = samples_of(gaining())
    assert not railsift.detect(gaining()).summary.doubts
    packet.speed_mps[5000:] = packet.speed_mps[5000]
    (doubt,) = railsift.detect(from_samples(gaining(), packet)).summary.doubts
    assert doubt.kind == "scale drifts"
    assert "stuck" in doubt.text


def test_after_a_long_stuck_speed_the_stuck_part_is_listed_and_the_rest_assessed():
    packet = samples_of(gaining())
    faults.held(packet.speed_mps, slice(5000, 65_000))
    result = railsift.detect(from_samples(gaining(), packet))
    listed_m = gaps(result, "no position").iloc[0, 2:4].tolist()
    assert listed_m == pytest.approx(travel_m(gaining())[[5000, 65_000]], abs=10)


@pytest.mark.parametrize(("every_s", "between"), [(1, "held"), (4, "held"), (3, "empty")])
def test_a_slow_speed_channel_leaves_no_lag(every_s, between):
    packet = samples_of(gaining())
    rows = np.arange(len(packet))
    updated = rows // (1000 * every_s) * (1000 * every_s)
    packet.speed_mps[:] = packet.speed_mps[updated]
    if between == "empty":
        packet.speed_mps[rows != updated] = np.nan
    placed_m = [travel_m(from_samples(gaining(), packet, size)) for size in (10**6, 777)]
    np.testing.assert_allclose(*placed_m, atol=1e-6)
    np.testing.assert_allclose(placed_m[0], travel_m(gaining()), atol=3.5)


def test_a_distance_that_parts_from_speed_and_time_is_doubted():
    result = detect(spoilt(ALL, "distance_m", faults.scaled(1 / 0.9144), (0, 1600)))
    assert doubts(result) == ["distance and speed differ"]


def test_a_counter_that_starts_late_keeps_its_own_values():
    late = spoilt(("time_s", "distance_m"), "distance_m", faults.filled(500), (0, 500))
    assert found_m(detect(late)) == pytest.approx([800, 1250], abs=1)


@cache
def bogie():
    vehicle = {"axles_behind_m": [0, 2.5], "rails": ["left", "right"]}
    return simulated(km=1, vehicle=vehicle, sensor={"rate_hz": 2000})


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ([{}] * 4, []),
        ([{}, {}, {"behind_m": 25}, {"behind_m": 25}], ["wheel offset"]),
        ([{"rail": "unknown", "behind_m": None}] * 4, ["wheel offset"]),
        ([{"rail": "unknown"}] * 4, ["wheel rail"]),
        ([{}, {}, {"rail": "right"}, {"rail": "left"}], ["wheel rail"]),
    ],
)
def test_stated_rails_and_offsets_are_checked_against_the_signals(changes, expected):
    channels = tuple(replace(c, **own) for c, own in zip(bogie().channels, changes, strict=True))
    assert doubts(railsift.detect(replace(bogie(), channels=channels))) == expected


def out_and_back(axles_m=(0,), **back):
    """600 m to a halt, and back over the same rail."""
    speed = {"min_kmh": 90, "max_kmh": 90, "acceleration_mps2": 1.0, "halt_s": 3}
    shared = {"km": 0.6, "track.seed": 5, "sensor.rate_hz": 2000}
    out = simulated(speed=speed | {"halts_m": [600]}, **shared, vehicle={"axles_behind_m": axles_m})
    turned = {"speed": speed | {"halts_m": [0]}, "start_m": 600 - max(axles_m), "reverse": True}
    vehicle = {"axles_behind_m": axles_m, "rails": ["right"]}  # The same rail, seen from behind.
    home = simulated(seed=1, **shared | back, **turned, vehicle=vehicle)
    first, second = samples_of(out), samples_of(home)
    values = np.hstack([first.values, second.values[::-1]])
    speed_mps = np.append(first.speed_mps, -second.speed_mps)
    return out, Packet(values, np.arange(len(speed_mps)) / 2000, speed_mps)


@pytest.mark.parametrize("signed", [True, False])
@pytest.mark.parametrize(("axles_m", "track_seed"), [((0,), 5), ((0, 2.5), 6)])
def test_a_train_that_reverses_is_doubted_and_its_return_accounted_for(signed, axles_m, track_seed):
    out, packet = out_and_back(axles_m, **{"track.seed": track_seed})
    packet = packet if signed else replace(packet, speed_mps=np.abs(packet.speed_mps))
    result = railsift.detect(from_samples(out, packet))
    (doubt,) = result.summary.doubts
    assert (doubt.kind, doubt.figures["first_at_m"]) == ("reversal", pytest.approx(600, abs=2))
    assert result.summary.km == pytest.approx(1.2, abs=0.01)


@pytest.mark.parametrize("seed", range(12))
def test_random_faults_are_placed_alike_for_any_packet_size(seed):
    packet = faults.spoil(samples_of(run()), travel_m(run()), 100 + seed).packet
    whole, cut = (list(locate(recording(packet, size), live=True)) for size in (10**6, 1013))
    for name in ("position_m", "flags"):
        joined = [np.concatenate([getattr(part, name) for part in own]) for own in (whole, cut)]
        np.testing.assert_allclose(*joined, atol=1e-6)


def assert_no_defect_vanishes(events_m, listed_m, told):
    """A defect may lie as far from its place as the result says that positions may be off."""
    off_m = 3 + sum(f["figures"]["length_m"] for f in told if f["kind"] == "position uncertain")
    off_m += 10 * any(f["kind"] == "no position" for f in told)
    for true_m in JOINTS_M:
        found = any(abs(event_m - true_m) < off_m for event_m in events_m)
        assert found or any(start - off_m < true_m < end + off_m for start, end in listed_m)
    assert sum(end - start for start, end in listed_m) < 1000


@pytest.mark.parametrize("seed", range(40))
def test_with_random_faults_each_defect_is_found_or_listed_or_the_run_refused(seed):
    spoilt = faults.spoil(samples_of(run()), travel_m(run()), seed)
    messages = list(railsift.watch(recording(spoilt.packet), model()))
    assert_no_defect_vanishes(
        [m["position_m"] for m in messages if m["type"] == "event"],
        [(m["start_m"], m["end_m"]) for m in messages if m["type"] == "not_assessed"],
        messages[-1]["sensor_findings"],
    )
    if (
        any("time_s set back" in fault for fault in spoilt.faults)
        and "distance" not in spoilt.faults[0]
    ):
        with pytest.raises(railsift.RailsiftError, match="steps back"):
            detect(spoilt.packet)
        return
    result = detect(spoilt.packet)
    listed_m = result.not_assessed[["start_m", "end_m"]].to_numpy()
    assert_no_defect_vanishes(
        found_m(result), listed_m, list(map(vars, result.summary.sensor_findings))
    )


def test_the_command_line_shows_a_doubt_first_and_then_what_was_not_assessed(railsift_command):
    railsift.write(recording(spoilt(BOTH, "speed_mps", faults.filled(np.nan), (0, 500))), "run.csv")
    outcome = railsift_command("detect", "run.csv", "-o", "out")
    _, doubt, unseen, first_defect, *_ = outcome.out.splitlines()
    assert doubt.startswith("DOUBT: The length of the track without a position")
    metres = re.match(r"Not assessed: (\d+) m of the left rail", unseen)[1]
    assert int(metres) == pytest.approx(500, abs=25)
    assert "joint" in first_defect
