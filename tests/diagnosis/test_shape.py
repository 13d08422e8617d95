"""The rail's shape, recovered from simulated runs, against the rail that they were run on."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

from railsift.core.distance_signal import Flag
from railsift.core.settings import Settings
from railsift.diagnosis import shape
from railsift.preprocess.passes import resample_run
from railsift.preprocess.tiles import _join
from railsift.simulation import (
    Scenario,
    measure_true_depths,
    measure_true_roughness,
    simulate,
    varied,
)

QUANTITIES = ("force", "acceleration")
PLACES_M = np.arange(120.0, 800, 90)
DIPS = pd.DataFrame(
    {
        "position_m": PLACES_M,
        "kind": ["joint", "weld"] * 4,
        "depth_mm": [1.5, 0.5] * 4,
        "length_m": 0.9,
    }
)


def scenario_at(kmh, quantity="force", **changes):
    sensor = {"quantity": quantity, "bandwidth_hz": 300 if quantity == "force" else 900}
    return Scenario().at_speed(kmh).changed({"km": 0.9, "sensor": sensor}).changed(changes)


def signal_of(scenario, defects=None):
    return _join(list(resample_run(simulate(scenario, defects), Settings())))


def wheel_of(scenario, defects=None):
    sensing = shape.Sensing(scenario.sensor.quantity, scenario.vehicle.unsprung_kg)
    return shape.recover_wheel(signal_of(scenario, defects), 0, sensing)


@cache
def over_dips(kmh, quantity="force"):
    return wheel_of(scenario_at(kmh, quantity), DIPS)


def depths_at(places_m, *wheels):
    return shape.measure_depths(
        wheels, np.rint(np.divide(places_m, wheels[0].signal.step_m)).astype(int)
    )


@pytest.mark.parametrize("quantity", QUANTITIES)
@pytest.mark.parametrize("kmh", [60, 110])
def test_depths_and_roughness_are_the_rails_own(kmh, quantity):
    wheel, scenario = over_dips(kmh, quantity), scenario_at(kmh, quantity)
    true_mm = measure_true_depths(scenario, DIPS)["depth_mm"].to_numpy()
    found = depths_at(PLACES_M + 0.4, wheel)
    exact = ~found.at_least
    assert np.count_nonzero(exact) >= 4
    assert np.median(np.abs(found.depth_mm / true_mm - 1)[exact]) < 0.12
    holds = np.where(
        exact, np.abs(found.depth_mm - true_mm) < found.error_mm, found.depth_mm < true_mm
    )
    assert np.count_nonzero(holds) >= 7

    levels_db = shape.section_levels_db(shape.measure_roughness([wheel], 0, 180).power_um2, 20)
    truth = measure_true_roughness(scenario, DIPS).query(
        "0.2 <= wavelength_m <= 1 and start_m < 800"
    )
    bands = np.abs(truth["wavelength_m"].to_numpy()[:, None] - shape.WAVELENGTHS_M).argmin(axis=1)
    errors_db = levels_db[(truth["start_m"] // 100).astype(int), bands] - truth["level_db"]
    assert errors_db.notna().mean() > 0.6
    assert (errors_db.dropna().abs() < 3).mean() > 0.85


@pytest.mark.parametrize("quantity", QUANTITIES)
@pytest.mark.parametrize("kmh", [25, 110, 300])
def test_a_deep_dip_is_found_at_any_speed(kmh, quantity):
    wheel = over_dips(kmh, quantity)
    centres, _ = shape.find_deep_places([wheel], 0, len(wheel.signal), limit_mm=1.0)
    assert centres * wheel.signal.step_m == pytest.approx(PLACES_M[::2], abs=0.5)


def test_an_unknown_mass_widens_the_error():
    stated = over_dips(60)
    guessed = shape.recover_wheel(stated.signal, 0, shape.Sensing("force"))
    assert (
        depths_at(PLACES_M, guessed).error_mm > 1.2 * depths_at(PLACES_M, stated).error_mm
    ).all()


def test_lift_off_and_clipping_give_lower_bounds():
    true_mm = measure_true_depths(scenario_at(300), DIPS)["depth_mm"].to_numpy()[::2]
    flying = depths_at(PLACES_M[::2], over_dips(300))
    assert flying.at_least.all()
    assert (flying.depth_mm < true_mm).all()
    assert np.isnan(flying.error_mm).all()

    wheel = over_dips(60)
    flags = wheel.signal.flags.copy()
    flags[0, wheel.signal.samples(PLACES_M[2])] = Flag.CLIPPED
    clipped = replace(wheel, signal=replace(wheel.signal, flags=flags))
    assert np.flatnonzero(depths_at(PLACES_M, clipped).at_least).tolist() == [2]


def test_a_result_depends_only_on_the_signal_within_reach():
    wheel = over_dips(110)
    behind, ahead = map(wheel.signal.samples, shape.REACH_M)
    for cell in range(130, 136):
        start, stop = cell * 200, (cell + 1) * 200
        part = shape.recover_wheel(
            wheel.signal.between(start - behind, stop + ahead), 0, wheel.sensing
        )
        for measure, where in (
            (shape.measure_roughness, (cell, cell + 1)),
            (shape.measure_level, (cell, cell + 1)),
            (shape.measure_depths, (np.array([start, stop]),)),
        ):
            np.testing.assert_equal(vars(measure([part], *where)), vars(measure([wheel], *where)))


def test_a_second_wheel_covers_the_gap_of_the_first():
    signal = signal_of(scenario_at(80, **{"vehicle.axles_behind_m": [0, 2.5]}), DIPS)
    signal.flags[0, signal.samples(295) : signal.samples(305)] = Flag.MISSING
    sensing = shape.Sensing("force", 900)
    wheels = [shape.recover_wheel(signal, n, sensing, behind=100 * n) for n in (0, 1)]
    assert np.isnan(depths_at([300], wheels[0]).depth_mm)
    both = depths_at(PLACES_M[::2], *wheels)
    assert both.depth_mm == pytest.approx(1.5, rel=0.25)
    assert both.wheel[1] == 1


def test_a_ringing_wheelset_is_no_roughness():
    changes = {
        "ringing": {"modes_hz": [200], "steady_kn": 3},
        "speed": {"min_kmh": 90, "change_every_m": 300},
    }
    roughness = shape.measure_roughness([wheel_of(scenario_at(120, **changes))], 0, 180)
    loudest = np.abs(np.log(roughness.speed_mps[:, None] / shape.WAVELENGTHS_M / 200)) < 0.08
    assert np.isnan(shape.mask_ringing(roughness).power_um2[loudest]).mean() > 0.8


def test_stiffer_track_has_a_higher_resonance():
    stiff = {"pad_mn_per_m": 260, "ballast_mn_per_m": 550, "subgrade_mn_per_m": 310}
    soft_hz, stiff_hz = (
        np.nanmedian(shape.measure_level([wheel], 0, 180).resonance_hz)
        for wheel in (over_dips(110), wheel_of(scenario_at(110, track=stiff)))
    )
    assert soft_hz == pytest.approx(38.5, rel=0.1)
    assert stiff_hz > 1.4 * soft_hz


def test_a_sensor_on_a_bogie_gives_no_millimetres():
    wheel = wheel_of(varied(300, km=0.4, quantity="acceleration", mount="bogie"))
    assert shape.Fit.GOOD not in wheel.response.fit
    assert "bogie" in shape.Fit(wheel.response.fit[8]).reason
    assert np.isnan(depths_at([200], wheel).depth_mm)
    assert np.isnan(shape.measure_roughness([wheel], 0, 80).least_um2).all()


def test_a_recording_without_speed_gives_no_millimetres():
    signal = over_dips(110).signal
    wheel = shape.recover_wheel(
        replace(signal, speed_mps=signal.speed_mps * np.nan), 0, shape.Sensing("force")
    )
    assert (wheel.response.fit == shape.Fit.NO_SPEED).all()
    assert len(shape.find_deep_places([wheel], 0, len(signal), limit_mm=0.1)[0]) == 0
    assert np.isnan(shape.section_level_mm(shape.measure_level([wheel], 0, 20), 20)).all()
