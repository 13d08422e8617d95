import numpy as np
import pandas as pd
import pytest

from railsift.core.errors import RailsiftError
from railsift.simulation import (
    Scenario,
    measure_true_depths,
    measure_true_profile,
    measure_true_roughness,
    simulate,
)

QUIET = Scenario(km=0.3).quiet()
CORRUGATION = {"position_m": 100, "kind": "corrugation", "length_m": 100, "wavelength_m": 0.25}


def one(**defect):
    return pd.DataFrame([{"position_m": 100.0, **defect}])


@pytest.mark.parametrize(
    ("defect", "steel_mm", "wheel_mm"),
    [
        ({"kind": "joint", "length_m": 1.0}, 0.5, 0.5),
        ({"kind": "joint", "length_m": 2.0}, 0.375, 0.375),
        ({"kind": "weld", "length_m": 0.5}, 0.5, 0.5),
        # A wheel of radius R sinks about L^2 / (8 R) into a slot of length L that it bridges.
        ({"kind": "squat", "length_m": 0.03}, 0.47, 0.16),
        (CORRUGATION, 0.5, 0.5),
    ],
)
def test_depths_on_perfect_track_follow_from_the_shapes(defect, steel_mm, wheel_mm):
    (row,) = measure_true_depths(QUIET, one(depth_mm=0.5, **defect)).itertuples()
    assert row.nominal_depth_mm == 0.5
    assert row.depth_mm == pytest.approx(steel_mm, abs=0.03)
    assert row.wheel_path_depth_mm == pytest.approx(wheel_mm, abs=0.03)


def test_a_depth_holds_the_roughness_under_its_chord():
    scenario = Scenario(km=0.3).changed({"track.roughness_db": 10})
    joint = one(kind="joint", depth_mm=0.3, length_m=1.0, position_m=100.002)
    profile = measure_true_profile(scenario, joint, from_m=99.499, to_m=100.501)
    height_mm = profile.height_mm.to_numpy()
    by_hand_mm = np.ptp(height_mm - np.linspace(height_mm[0], height_mm[-1], len(height_mm)))
    depth_mm = measure_true_depths(scenario, joint).depth_mm[0]
    assert depth_mm == pytest.approx(by_hand_mm, abs=0.005)
    assert abs(depth_mm - 0.3) > 0.01


def test_a_defect_with_no_rail_is_measured_on_both_and_a_void_has_no_depth():
    defects = pd.concat(
        [one(kind=kind, depth_mm=1, length_m=1) for kind in ("joint", "hanging_sleeper")]
    ).set_axis(["a", "b"])
    table = measure_true_depths(QUIET, defects, vehicle={"rails": "left,right"})
    assert table.rail["a"].tolist() == ["left", "right"]
    assert table.depth_mm.isna().tolist() == [False, False, True, True]


def test_a_run_the_other_way_has_the_same_profile():
    forward = Scenario(km=0.3).changed({"furniture.weld_every_m": 20, "track.seed": 2})
    back = forward.changed({"seed": 1, "start_m": 300, "reverse": True})
    first = measure_true_profile(forward, from_m=49.999, to_m=100.001, rail="left")
    second = measure_true_profile(back, from_m=199.999, to_m=250.001, rail="right")
    np.testing.assert_allclose(first.position_m, 300 - second.position_m[::-1], atol=1e-6)
    np.testing.assert_allclose(first.height_mm, second.height_mm[::-1], atol=1e-4)


def test_a_slow_wheel_follows_the_true_profile(whole):
    changes = {"start_m": 500, "reverse": True, "sensor.odometer_error": 0.02}
    sensor = {"quantity": "acceleration", "causal": False}
    scenario = QUIET.changed({**changes, "km": 0.05, "sensor": sensor}).at_speed(9)
    scenario = scenario.changed({"track.roughness": "average"})
    packet = whole(simulate(scenario))
    profile = measure_true_profile(scenario, from_m=0, to_m=51)
    path_m = np.interp(packet.time_s * 2.5 * 1.02, profile.position_m, profile.wheel_path_mm / 1e3)
    # Far below the P2 resonance, the axle box's acceleration is the path's second derivative.
    window = np.hanning(1001) / 500
    expected = np.diff(np.convolve(path_m, window, "valid"), 2) * 5000**2
    measured = np.convolve(packet.values[0], window, "valid")[1:-1]
    assert np.std(measured - expected) < 0.1 * np.std(expected)


def test_true_levels_are_those_of_the_spectrum_that_the_rail_was_drawn_from():
    levels = measure_true_roughness(km=0.5, track={"roughness": "iso3095", "wander_db": 0})
    mean_db = levels.groupby("wavelength_m").level_db.mean()
    assert mean_db[[0.02, 0.05, 0.25, 0.63]].tolist() == pytest.approx(
        [-6.2, -1.1, 13, 17.1], abs=0.5
    )


def test_corrugation_raises_its_own_band_in_its_own_section():
    levels = measure_true_roughness(Scenario(km=0.25), one(depth_mm=0.15, **CORRUGATION))
    band = levels.query("wavelength_m == 0.25")
    assert band.end_m.tolist() == [100, 200, 250]
    # A sine of 150 um from crest to trough has an rms of 53 um, which is 34.5 dB.
    assert band.level_db.iloc[1] == pytest.approx(34.5, abs=0.3)
    assert band.level_db.iloc[[0, 2]].max() < 15


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (measure_true_profile, {"from_m": 5, "to_m": 1}, "rising"),
        (measure_true_profile, {"from_m": 0, "to_m": "end"}, "in metres"),
        (measure_true_profile, {"from_m": 0, "to_m": 1, "rail": "both"}, "left or right"),
        (measure_true_roughness, {"section_m": 0}, "section_m"),
        (measure_true_depths, {"defects": "defects.csv"}, "DataFrame"),
        (measure_true_depths, {"settings": {"km": 1}}, "railsift.Scenario"),
    ],
)
def test_bad_requests_are_refused(function, arguments, message):
    with pytest.raises(RailsiftError, match=message):
        function(**arguments)
