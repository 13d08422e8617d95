import numpy as np
import pandas as pd
import pytest

from railsift.core.errors import RailsiftError
from railsift.simulation import Scenario, inject, place_defects, run, seen_from, simulate, varied
from railsift.simulation.track.defects import SIZES

BOGIE = {"vehicle.axles_behind_m": "0, 2.5", "vehicle.rails": "left,right"}
JOINT = {"position_m": 100.0, "kind": "joint", "rail": "left", "depth_mm": 1.0, "length_m": 1.0}


def travel_m(packet):
    steps = np.diff(packet.time_s) * (packet.speed_mps[1:] + packet.speed_mps[:-1]) / 2
    return np.append(0, np.cumsum(steps))


def test_a_seed_fixes_every_sample(whole):
    recording = simulate(Scenario(km=2))
    first = whole(recording)
    assert first.values.dtype == np.float32
    assert len(first) == recording.samples
    np.testing.assert_array_equal(first.values, whole(recording).values)
    assert whole(simulate(Scenario(km=2, seed=1))).values[0, 0] != first.values[0, 0]


def test_the_block_length_leaves_no_seam(whole, monkeypatch):
    scenario = varied(3, km=1.2).changed({"ringing.bursts_per_km": 30})
    defects = place_defects(scenario, 6, kinds=list(SIZES)[2:])
    usual = whole(simulate(scenario, defects)).values
    monkeypatch.setattr(run, "_BLOCK_S", 0.7)
    np.testing.assert_allclose(whole(simulate(scenario, defects)).values, usual, atol=0.01)


def test_each_wheel_of_the_rail_meets_a_defect_at_its_own_place(whole):
    recording = simulate(Scenario(km=0.2).changed(BOGIE).quiet(), pd.DataFrame([JOINT]))
    assert [channel.name for channel in recording.channels] == [
        "Q1L_kN",
        "Q1R_kN",
        "Q2L_kN",
        "Q2R_kN",
    ]
    packet = whole(recording)
    peaks_m = travel_m(packet)[packet.values.argmax(axis=1)]
    assert peaks_m[[0, 2]] == pytest.approx([100.2, 102.7], abs=0.2)
    np.testing.assert_allclose(packet.values[[1, 3]], 76, atol=0.01)


def test_wheels_of_one_rail_ride_the_same_roughness(whole):
    scenario = Scenario(km=1).changed(BOGIE | {"curves.load_transfer": 0}).at_speed(180)
    lead, other_rail, trail, _ = whole(simulate(scenario)).values
    assert np.corrcoef(lead[:-250], trail[250:])[0, 1] > 0.8
    assert abs(np.corrcoef(lead, other_rail)[0, 1]) < 0.2


@pytest.mark.parametrize("reverse", [False, True])
def test_a_repeat_run_meets_the_same_rail(whole, reverse):
    first = Scenario(km=0.4).changed({"track.seed": 5, "curves.load_transfer": 0}).at_speed(36)
    first = first.changed({"wheels.out_of_round_um": 0, "sensor.noise_rms": 0})
    first = first.changed({"sensor.quantity": "acceleration"})
    again = {"seed": 1, "km": 0.3, "start_m": 350 if reverse else 50, "reverse": reverse}
    second = first.changed(again | {"vehicle.rails": "right" if reverse else "left"})
    one, two = (whole(simulate(scenario)).values[0] for scenario in (first, second))
    two = two[:: second.direction]
    # Long waves move the wheel without lag, so they look alike in either direction.
    smooth = [np.convolve(v, np.hanning(1001), "valid") for v in (one[25_000:][: len(two)], two)]
    assert np.corrcoef(*smooth)[0, 1] > 0.7


@pytest.mark.parametrize(("reverse", "expected_m"), [(False, 70.7), (True, 80.8)])
def test_a_defect_on_the_line_is_seen_in_the_runs_own_distance(whole, reverse, expected_m):
    changes = {"start_m": 180 if reverse else 30, "reverse": reverse, "sensor.odometer_error": 0.01}
    scenario = Scenario(km=0.15).changed(changes | {"vehicle.rails": "left,right"}).quiet()
    truth = seen_from(scenario, pd.DataFrame([JOINT]))
    assert truth.position_m[0] == pytest.approx(expected_m)
    packet = whole(simulate(scenario, truth))
    assert travel_m(packet)[packet.values[int(reverse)].argmax()] == pytest.approx(
        expected_m + 0.2, abs=0.2
    )


def test_the_train_halts_where_told_and_keeps_to_its_limits(whole):
    speed = {"min_kmh": 60, "max_kmh": 90, "halts_m": "0,500,510", "halt_s": 4}
    packet = whole(simulate(Scenario(km=1).changed({"speed": speed, "sensor.rate_hz": 1000})))
    still = packet.speed_mps == 0
    assert set(travel_m(packet)[still].round(1)) == {0, 500, 510}
    assert still.sum() == pytest.approx(12_000, abs=3)
    assert travel_m(packet)[-1] == pytest.approx(1000, abs=0.05)
    assert np.abs(np.diff(packet.speed_mps)).max() * 1000 <= 0.5001
    assert packet.values[0, :3000].std() == pytest.approx(0.3, rel=0.1)


def test_a_curve_moves_load_from_one_wheel_to_the_other(whole):
    curves = {"curves": {"every_m": 500, "load_transfer": 0.2}, "vehicle.rails": "left,right"}
    left, right = whole(simulate(Scenario(km=3).quiet().at_speed(250).changed(curves))).values
    assert 0.06 * 76 < np.abs(left - 76).max() < 0.21 * 76
    np.testing.assert_allclose(left + right, 152, atol=0.2)


def test_a_flat_strikes_once_a_turn_on_its_own_wheel(whole):
    scenario = Scenario(km=0.1).changed(BOGIE | {"wheels.flat_on": "Q2R_kN"}).quiet().at_speed(90)
    packet = whole(simulate(scenario))
    low = packet.values[3] < (76 + packet.values[3].min()) / 2
    strikes_m = travel_m(packet)[1:][low[1:] & ~low[:-1]]
    np.testing.assert_allclose(np.diff(strikes_m), 2 * np.pi * 0.46, atol=0.01)
    assert len(strikes_m) >= 34
    assert np.ptp(packet.values[:3]) < 0.01


def test_a_polygonal_wheel_hums_at_its_order(whole):
    polygon = {"wheels": {"polygon_order": 9, "polygon_um": 50}}
    force = whole(simulate(Scenario(km=0.5).at_speed(180).changed(polygon))).values[0]
    loudest = np.abs(np.fft.rfft(force - force.mean())).argmax() * 5000 / len(force)
    assert loudest == pytest.approx(9 * 50 / (2 * np.pi * 0.46), rel=0.01)


def test_ringing_has_its_size_and_pitch_and_differs_by_wheel(whole):
    scenario = Scenario(km=2).quiet().at_speed(200).changed(BOGIE | {"sensor.bandwidth_hz": 2000})
    steady = whole(simulate(scenario.changed({"ringing": {"steady_kn": 2, "modes_hz": 300}})))
    ring = steady.values - 76
    assert ring.std() == pytest.approx(2, rel=0.05)
    assert np.abs(np.fft.rfft(ring[0])).argmax() * 5000 / len(steady) == pytest.approx(300, abs=15)
    assert abs(np.corrcoef(ring)[0, 2]) < 0.1
    bursts = whole(simulate(scenario.changed({"ringing.bursts_per_km": 3}))).values - 76
    assert np.abs(bursts).max() > 4 > 0.01 > np.median(np.abs(bursts))


@pytest.mark.parametrize("quantity", ["force", "acceleration"])
def test_varied_scenarios_are_seeded_and_plausible(whole, quantity):
    scenarios = [varied(seed, km=0.1, quantity=quantity) for seed in range(8)]
    assert scenarios[0] == varied(0, km=0.1, quantity=quantity)
    assert len({scenario.vehicle for scenario in scenarios}) == 8
    for scenario in scenarios:
        values = whole(simulate(scenario)).values
        level = scenario.vehicle.static_load_kn if quantity == "force" else 0
        assert values.mean() == pytest.approx(level, rel=0.25, abs=0.5)
        assert 0.5 < values.std() < 40


def test_the_default_design_is_balanced_spaced_and_seeded():
    scenario = Scenario(km=5).changed(BOGIE)
    defects = place_defects(scenario)
    assert defects.groupby(["kind", "depth_mm"]).size().tolist() == [9] * 9
    assert sorted(defects.rail.value_counts()) == [40, 41]
    assert np.diff([0, *defects.position_m, 5000]).min() > 30
    pd.testing.assert_series_equal(
        place_defects(scenario, scale=0.5).depth_mm * 2, defects.depth_mm
    )
    assert place_defects(scenario, 6).kind.value_counts().tolist() == [2, 2, 2]


@pytest.mark.parametrize("kind", SIZES)
def test_every_kind_disturbs_the_force_at_its_place_only(whole, kind):
    scenario = Scenario(km=0.6).quiet().at_speed(120).changed({"sensor.bandwidth_hz": 1000})
    defects = place_defects(scenario, 1, kinds=[kind])
    packet = whole(simulate(scenario, defects))
    shaken = np.abs(packet.values[0] - 76)
    offsets_m = travel_m(packet)[shaken > shaken.max() / 2] - defects.position_m[0]
    assert shaken.max() > 1
    assert -3 < offsets_m.min() <= offsets_m.max() < defects.length_m[0] + 4


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"kind": "crack"}, "no defect kind crack"),
        ({"kind": "corrugation"}, "wavelength_m"),
        ({"depth_mm": "deep"}, "depth_mm"),
        ({"length_m": 1e9}, "length_m"),
        ({"position_m": np.nan}, "position_m"),
        ({"rail": "third"}, "rail"),
        ({"shape": "w"}, "cusp"),
    ],
)
def test_a_bad_defect_is_refused_before_any_work(change, message):
    with pytest.raises(RailsiftError, match=message):
        simulate(Scenario(), pd.DataFrame([JOINT | change]))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"km": "1e9"}, "km"),
        ({"speed.min_kmh": 350}, "above max_kmh"),
        ({"speed.halts_m": 20_000}, "beyond the end"),
        ({"wheels.flat_on": "Q2R_kN"}, "Q1L_kN"),
        ({"vehicle.rails": "left,left"}, "twice"),
    ],
)
def test_bad_settings_are_refused(changes, message):
    with pytest.raises(RailsiftError, match=message):
        Scenario().changed(changes)


def test_too_many_defects_are_refused():
    with pytest.raises(RailsiftError, match="not 81"):
        place_defects(Scenario(km=1))


def test_keywords_change_the_settings(whole):
    scenario = Scenario(km=0.3).changed({"sensor.rate_hz": 1000})
    changed = simulate(settings=Scenario(km=5), km=0.3, sensor={"rate_hz": 1000})
    np.testing.assert_array_equal(whole(changed).values, whole(simulate(scenario)).values)
    assert place_defects(count=2, km=0.3, kinds="joint").kind.tolist() == ["joint", "joint"]
    assert varied(1, km=1, vehicle={"rails": "right"}).vehicle.rails == ("right",)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: simulate(miles=3), "no setting miles"),
        (lambda: simulate(pd.DataFrame([JOINT])), "railsift.Scenario"),
        (lambda: simulate(defects=[JOINT]), "DataFrame"),
        (lambda: place_defects(count=2.5), "whole count"),
        (lambda: seen_from(Scenario(), pd.DataFrame([{"km": 1}])), "column position_m"),
        (lambda: seen_from(Scenario(), pd.DataFrame([{"position_m": "far"}])), "a number"),
        (lambda: varied(-1, km=1), "seed"),
        (lambda: inject("run.parquet"), "railsift.read"),
        (lambda: inject(simulate(km=0.1), waveforms="shapes.csv"), "DataFrame"),
    ],
)
def test_a_wrong_argument_is_refused_with_its_remedy(call, message):
    with pytest.raises(RailsiftError, match=message):
        call()
