import numpy as np
import pandas as pd
import pytest

from railsift.core.errors import RailsiftError
from railsift.simulation import Scenario, run, simulate, varied


def mounted(scenario, mount):
    return scenario.changed({"sensor": {"quantity": "acceleration", "mount": mount}})


def test_each_suspension_isolates_as_a_mass_on_a_moving_base_does(whole):
    waves = {"kind": "corrugation", "depth_mm": 0.05, "length_m": 100, "wavelength_m": 0.5}
    scenario, defects = Scenario(km=0.15).quiet(), pd.DataFrame([waves | {"position_m": 20}])
    wheel, bogie, floor = (
        whole(simulate(mounted(scenario.at_speed(108), mount), defects)).values[0, 8000:16000].std()
        for mount in ("wheelset", "bogie", "floor")
    )
    s = 2j * np.pi * 60
    primary = 1.2e6 + 1e4 * s
    assert bogie / wheel == pytest.approx(abs(primary / (875 * s**2 + 1e4 * s + primary)), rel=0.03)
    assert 0.005 < floor / bogie < 0.03


def test_the_floors_slow_bounce_leaves_no_seam_between_blocks(whole, monkeypatch):
    scenario = mounted(Scenario(km=1), "floor").changed(
        {"sensor": {"noise_rms": 0, "rate_hz": 500}}
    )
    usual = whole(simulate(scenario)).values
    monkeypatch.setattr(run, "_BLOCK_S", 3.0)
    np.testing.assert_allclose(whole(simulate(scenario)).values, usual, atol=0.01 * usual.std())


def test_a_varied_floor_sensor_is_fine_enough_to_feel_the_track(whole):
    scenario = varied(2, km=0.3, quantity="acceleration", mount="floor")
    assert whole(simulate(scenario)).values.std() > 5 * scenario.sensor.noise_rms


def test_force_is_measured_only_at_the_wheel():
    with pytest.raises(RailsiftError, match=r"bogie needs sensor\.quantity=acceleration"):
        Scenario().changed({"sensor.mount": "bogie"})
