import numpy as np
import pandas as pd
import pytest
from runs import from_samples, joints, samples_of, simulated, squats

import railsift
from railsift.diagnosis.roughness.grinding import plan_grinding
from railsift.diagnosis.roughness.margins import LastingLevels

AXLE_BOX = {"quantity": "acceleration", "bandwidth_hz": 2000}


def corrugation(position_m, length_m, wavelength_m, depth_mm=0.12):
    return squats(position_m, depth_mm=depth_mm).assign(
        kind="corrugation", length_m=length_m, wavelength_m=wavelength_m
    )


@pytest.mark.parametrize(
    ("sensor", "length_m", "wavelength_m"), [({}, 30, 0.3), ({}, 900, 0.24), (AXLE_BOX, 80, 0.05)]
)
def test_a_stretch_is_one_event_with_its_bounds_and_wavelength(sensor, length_m, wavelength_m):
    run = simulated(corrugation(1000, length_m, wavelength_m), sensor=sensor)
    (event,) = railsift.detect(run, false_alarms_per_100km=0.5).events.itertuples()
    assert event.kind == "corrugation"
    assert event.position_m == pytest.approx(1000, abs=10)
    assert event.position_m + event.extent_m == pytest.approx(1000 + length_m, abs=10)
    assert event.wavelength_m == pytest.approx(wavelength_m, rel=0.05)
    assert 0 < event.level_rms < event.peak


def test_a_squat_within_corrugation_is_an_event_of_its_own():
    run = simulated(pd.concat([corrugation(1000, 200, 0.3), squats(1100, depth_mm=0.6)]))
    events = railsift.detect(run, false_alarms_per_100km=0.5).events
    assert list(events["position_m"]) == pytest.approx([1100, 1000], abs=4)


def test_rough_but_healthy_track_at_changing_speed_has_no_stretch():
    changes = {
        "track.wander_db": 3.5,
        "speed": {"min_kmh": 60, "max_kmh": 250, "change_every_m": 1500},
    }
    events = railsift.detect(simulated(km=15, **changes)).events
    assert "corrugation" not in set(events["kind"])


@pytest.mark.parametrize(("stated", "within"), [({}, 0.5), ({"bandwidth_hz": 225}, 0.01)])
def test_it_says_which_wavelengths_the_sensor_cannot_see(stated, within):
    changes = {"speed": {"min_kmh": 300, "max_kmh": 300}, "ringing.steady_kn": 0}
    finding = railsift.detect(simulated(**changes), **stated).summary.sensor_findings[-1]
    assert finding.figures["wavelength_m"] == pytest.approx(300 / 3.6 / 225, rel=within)
    assert "300 km/h" in finding.text


@pytest.mark.parametrize("rate_hz", [200, 500])
def test_a_slow_logger_shows_the_corrugation_that_it_sampled_and_no_other(rate_hz):
    sensor = {"quantity": "acceleration", "rate_hz": rate_hz, "bandwidth_hz": 0.4 * rate_hz}
    speed = {"min_kmh": 0.2 * rate_hz, "max_kmh": 0.4 * rate_hz, "change_every_m": 1500}
    run = simulated(corrugation(1000, 100, 0.4, depth_mm=0.4), sensor=sensor, speed=speed)
    (event,) = railsift.detect(run, false_alarms_per_100km=0.5).events.itertuples()
    assert event.position_m == pytest.approx(1000, abs=10)
    assert event.wavelength_m == pytest.approx(0.4, rel=0.1)


def steady(kmh, defects=None, km=1, **changes):
    return simulated(defects, km=km, **{"speed": {"min_kmh": kmh, "max_kmh": kmh}, **changes})


def stretches_of(result):
    return result.events.query("kind == 'corrugation'").sort_values("position_m")


@pytest.mark.parametrize("sensor", [{"bandwidth_hz": 400}, AXLE_BOX], ids=["force", "axle box"])
def test_corrugation_is_graded_by_its_depth_and_joined_into_a_plan(sensor):
    places = [(150, 80, 0.02), (260, 80, 0.4), (700, 100, 0.1)]
    waves = pd.concat([corrugation(at, length, 0.2, depth) for at, length, depth in places])
    run = steady(70, waves, sensor=sensor, **{"track.roughness_db": -4})
    result = railsift.detect(run, vehicle={"unsprung_kg": 900})
    found = stretches_of(result)
    assert list(found["severity"]) == ["minor", "intervention", "alert"]
    assert set(found["severity_from"].iloc[1:]) == {"corrugation_mm"}
    assert found["depth_mm"].iloc[2] == pytest.approx(0.1, abs=found["depth_error_mm"].iloc[2])
    plan = result.grinding
    assert plan[["start_m", "end_m"]].to_numpy() == pytest.approx(
        np.array([[150, 340], [700, 800]]), abs=10
    )
    assert list(plan["depth_mm"]) == list(found["depth_mm"].iloc[1:])
    assert list(plan["stretches"]) == [2, 1]


def test_a_plan_never_joins_two_rails():
    events = pd.DataFrame(
        {
            "position_m": [0.0, 10, 20, 30],
            "rail": ["left", "right", "unknown", "unknown"],
            "channels": list("abcd"),
        }
    ).assign(kind="corrugation", extent_m=50, wavelength_m=0.2, severity="minor")
    events = events.assign(depth_mm=np.nan, depth_at_least=False)
    assert list(plan_grinding(events)["start_m"]) == [0, 10, 20, 30]
    assert plan_grinding(events.assign(kind="weld")).empty


@pytest.mark.parametrize(("kmh", "wavelength_m"), [(68, 0.25), (90, 0.3), (130, 0.22)])
def test_a_run_corrugated_from_end_to_end_is_not_blamed_on_the_wheel(kmh, wavelength_m):
    result = railsift.detect(steady(kmh, corrugation(0, 1000, wavelength_m), sensor=AXLE_BOX))
    (event,) = result.events.itertuples()
    assert (event.kind, event.extent_m > 950) == ("corrugation", True)
    assert "polygonal wear" not in [finding.kind for finding in result.summary.wheel_findings]


@pytest.mark.parametrize("sensor", [{}, AXLE_BOX], ids=["force", "axle box"])
def test_a_sound_bridge_is_no_corrugation(sensor):
    bridges = {"bridges_per_km": 1.5, "bridge_length_m": 150}
    assert railsift.detect(steady(116, km=2, furniture=bridges, sensor=sensor)).grinding.empty


@pytest.mark.parametrize("lowest_kmh", [90, 120])
def test_a_ringing_wheelset_is_no_corrugation_and_hides_none(lowest_kmh):
    changes = {
        "ringing": {"modes_hz": [200], "steady_kn": 3},
        "speed": {"min_kmh": lowest_kmh, "max_kmh": 120, "change_every_m": 300},
    }
    run = simulated(corrugation(600, 150, 0.35), km=1, **changes)
    (event,) = stretches_of(railsift.detect(run)).itertuples()
    assert (event.position_m, event.extent_m) == pytest.approx((600, 150), abs=10)


@pytest.mark.parametrize("axles_m", [[0], [0, 2.5]], ids=["one wheel", "two"])
def test_a_flat_on_a_braking_train_is_no_corrugation(axles_m):
    flat = {"wheels": {"flat_on": "Q1L_kN", "flat_length_mm": 70}, "speed.halts_m": [2000]}
    run = simulated(km=2.5, **flat, **{"vehicle.axles_behind_m": axles_m})
    assert railsift.detect(run).grinding.empty


def test_hum_that_keeps_its_frequency_as_the_speed_changes_is_no_corrugation():
    run = simulated(km=1, speed={"min_kmh": 70, "max_kmh": 110, "change_every_m": 300})
    packet = samples_of(run)
    packet.values[0] += 5 * np.sin(2 * np.pi * 100 * np.arange(len(packet)) / run.rate_hz)
    assert railsift.detect(from_samples(run, packet)).grinding.empty


@pytest.mark.parametrize(("kmh", "wavelength_m"), [(120, 0.4), (250, 0.2)], ids=["lift", "blind"])
def test_the_depth_is_a_lower_bound_where_the_wheel_lifts_or_is_blind(kmh, wavelength_m):
    depth_mm = 1.5 if kmh < 200 else 0.3
    run = steady(kmh, corrugation(400, 100, wavelength_m, depth_mm))
    (event,) = stretches_of(railsift.detect(run, vehicle={"unsprung_kg": 900})).itertuples()
    assert (event.depth_at_least, np.isnan(event.depth_error_mm)) == (True, True)
    assert event.depth_mm < depth_mm


@pytest.mark.parametrize(("mount", "noise_rms"), [("bogie", 0.03), ("floor", 0.0005)])
def test_a_sprung_sensor_gives_events_without_millimetres_and_says_why(mount, noise_rms):
    sensor = {**AXLE_BOX, "mount": mount, "noise_rms": noise_rms}
    defects = pd.concat([joints(300, depth_mm=2), corrugation(600, 150, 0.35, 0.3)])
    result = railsift.detect(steady(70, defects, sensor=sensor), false_alarms_per_100km=0.5)
    assert result.summary.share_assessed > 0.95
    assert (result.events["position_m"] - 300).abs().min() < 2
    assert list(result.grinding["wavelength_m"]) == pytest.approx([0.35], rel=0.05)
    assert result.events["depth_mm"].isna().all()
    (why,) = (own for own in result.summary.sensor_findings if own.kind == "no millimetres")
    assert "on a bogie or a car floor" in why.text


def test_a_lasting_level_is_the_median_and_hardly_follows_a_burst():
    levels_db = np.random.default_rng(0).normal(20, 2, (400, 1)).astype(np.float32)
    levels_db[300:340] += 30
    lasting_db = LastingLevels(1).follow(levels_db, np.zeros((400, 1), np.int32))
    assert np.isnan(lasting_db[:10]).all()
    assert lasting_db[50:, 0] == pytest.approx(20, abs=2)


def test_the_measured_corrugated_kilometre_is_corrugation_and_not_welds(outside_data):
    columns = {"distance": "Meter:km", "speed": "Speed:km/h", "signal": ["Left:m/s2", "Right:m/s2"]}
    result = railsift.detect(railsift.read(outside_data / "real/corrugated_km2-3.csv", **columns))
    found = stretches_of(result).query("0.22 <= wavelength_m <= 0.28")
    assert (found.groupby("rail")["extent_m"].sum() > 700).tolist() == [True, True]
    assert len(result.events) - len(found) <= 3
