import pandas as pd
import pytest
from runs import simulated, squats

import railsift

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
