"""Positions from fixes, a poor speed and the vibration, on simulated metro runs."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from runs import from_samples, samples_of, travel_m
from service_trains import Ride, list_joints, metro

import railsift
from railsift.core.distance_signal import Flag
from railsift.preprocess.position.motion_log import MotionLog
from railsift.preprocess.position.odometry import locate

JOINTS_M = np.arange(130.0, 1950, 190)
VEHICLES = {
    "one wheel": {},
    "a round wheel": {"wheels.out_of_round_um": 0},
    "two axles": {"wheels.out_of_round_um": 0, "vehicle.axles_behind_m": [0, 2.5]},
    "steady": {"speed": {"min_kmh": 54, "max_kmh": 66, "halts_m": []}},
}


@cache
def ride(vehicle="one wheel"):
    scenario = metro(seed=2, **{"speed.halts_m": [0, 1000, 2000]}).changed(VEHICLES[vehicle])
    return Ride.simulate(scenario, list_joints(*JOINTS_M))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def place(recording, vehicle="one wheel"):
    """Each sample's error, its flag, and the findings by kind."""
    located = list(locate(recording, log=(log := MotionLog())))
    error_m = np.concatenate([own.position_m for own in located]) - ride(vehicle).travel_m
    flags = np.concatenate([own.flags for own in located])
    return np.abs(error_m), flags, {finding.kind: finding for finding in log.findings()}


def worst_joint_m(recording):
    found_m = railsift.detect(recording).events["position_m"].to_numpy()
    return np.abs(found_m - JOINTS_M[:, None]).min(axis=1).max()


def test_joints_are_placed_by_fixes_through_a_tunnel_and_by_pulses(rng, tmp_path):
    assert worst_joint_m(ride().read(ride().fixes(rng, tunnel_m=(300, 800)), tmp_path)) < 8
    assert worst_joint_m(ride().read(columns={"tacho": ride().pulses()}, pulses="tacho:5cm")) < 0.5


@pytest.mark.parametrize(
    ("vehicle", "steadied_by"),
    [("one wheel", "wheel's turns"), ("two axles", "two axles"), ("a round wheel", None)],
)
def test_the_stated_accuracy_holds_and_names_its_source(vehicle, steadied_by, rng, tmp_path):
    error_m, _, findings = place(ride(vehicle).read(ride(vehicle).fixes(rng), tmp_path), vehicle)
    (estimate,) = findings.values()
    assert error_m.max() < min(estimate.figures["error_m"], 5)
    assert steadied_by in estimate.text if steadied_by else "steadied" not in estimate.text


def test_a_tunnel_without_a_pattern_is_assessed_with_a_doubt_that_covers_its_error(rng, tmp_path):
    own = ride("a round wheel")
    error_m, flags, findings = place(
        own.read(own.fixes(rng, tunnel_m=(750, 1250)), tmp_path), "a round wheel"
    )
    assert findings["gap crossed"].doubt
    assert error_m.max() < findings["gap crossed"].figures["length_m"]
    assert Flag.NO_POSITION not in flags
    assert (flags[np.abs(own.travel_m - 1000) < 0.01] >= Flag.LOW_SPEED).mean() > 0.9


@pytest.mark.parametrize("vehicle", ["one wheel", "a round wheel"])
def test_a_speed_that_is_gone_is_bridged_only_by_a_pattern(vehicle, rng, tmp_path):
    speeds = ride(vehicle).speeds(rng)
    speeds = speeds[~speeds["time_s"].between(45, 70)]
    error_m, flags, _ = place(ride(vehicle).read(speeds, tmp_path), vehicle)
    assert (Flag.NO_POSITION in flags) == (vehicle == "a round wheel")
    assert vehicle == "a round wheel" or error_m.max() < 6


@pytest.mark.parametrize("decimals", [0, 3])
def test_a_speed_that_freezes_in_a_tunnel_is_not_believed(decimals, rng, tmp_path):
    speeds = ride().speeds(rng).round(decimals)
    speeds.loc[speeds["time_s"].between(60, 88), "speed_kmh"] = np.nan
    assert place(ride().read(speeds.ffill(), tmp_path))[0].max() < 8


def test_a_clean_slow_speed_that_stays_the_same_is_believed(rng, tmp_path):
    speeds = ride().speeds(rng, noise_mps=0, late_s=0)
    error_m, flags, _ = place(ride().read(speeds, tmp_path))
    assert Flag.NO_POSITION not in flags
    assert error_m.max() < 2


def test_stray_fixes_and_zeros_move_nothing(rng, tmp_path):
    fixes = ride().fixes(rng)
    fixes.loc[[40, 41, 150], "latitude"] += [0.001, 0.001, 1.0]
    fixes.loc[60:62, ["latitude", "longitude"]] = 0.0
    assert place(ride().read(fixes, tmp_path))[0].max() < 5


def test_a_speed_that_disagrees_with_the_fixes_is_a_doubt(rng, tmp_path):
    both = ride().speeds(rng).merge(ride().fixes(rng))
    wrong = both.assign(speed_kmh=both["speed_kmh"] / 1.61)
    assert place(ride().read(wrong, tmp_path))[2]["fixes and speed differ"].doubt


def test_one_speed_is_steadied_by_the_vibration():
    steady = ride("steady")
    mean_mps = steady.samples.speed_mps.mean()
    placed_m = travel_m(steady.read(speed=f"{mean_mps:.3f}m/s"))
    ratios = np.diff(placed_m[::8000]) / np.diff(steady.travel_m[::8000])
    assert ratios.std() < steady.samples.speed_mps.std() / mean_mps / 2
    assert place(ride().read(speed="40km/h"))[2]["speed not constant"].doubt


@pytest.mark.parametrize("kind", ["held", "interpolated", "good", "rounded"])
def test_a_poor_speed_in_the_loggers_own_file_is_noticed_at_any_packet_size(kind, rng):
    samples, slow = ride().samples, ride().speeds(rng)["speed_kmh"].to_numpy()
    speed_kmh = {
        "held": slow[samples.time_s.astype(int).clip(max=len(slow) - 1)],
        "interpolated": np.interp(samples.time_s, ride().seconds, slow),
        "good": 3.6 * samples.speed_mps,
        "rounded": (3.6 * samples.speed_mps).round(),
    }[kind]
    recording = ride().read(columns={"speed_kmh": speed_kmh})
    error_m, _, findings = place(recording)
    assert ("position estimate" in findings) == (kind in ("held", "interpolated"))
    in_pieces = from_samples(recording, samples_of(recording), 1777)
    np.testing.assert_allclose(place(in_pieces)[0], error_m, atol=1e-3)


def test_a_sensor_that_fails_in_a_tunnel_is_not_taken_for_a_halt(rng, tmp_path):
    values, fails = ride().samples.values.copy(), np.abs(ride().travel_m - 600) < 150
    values[:, fails] = rng.normal(0, 0.02, fails.sum())
    own = replace(ride(), samples=replace(ride().samples, values=values))
    error_m, flags, _ = place(own.read(own.fixes(rng, tunnel_m=(300, 800)), tmp_path))
    assert Flag.HALT not in flags[fails]
    assert error_m.max() < 50
