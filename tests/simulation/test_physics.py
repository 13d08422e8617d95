import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from railsift.simulation import Scenario, simulate, varied
from railsift.simulation.track.shapes import draw_hump, trace_wheel_centre
from railsift.simulation.track.support import (
    compute_track_receptance,
    compute_void_softening,
    fit_track_modes,
)

BENCHMARK = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "simulation.py"))
simulate_response = BENCHMARK["simulate_response"]
WIDE = Scenario().changed({"sensor": BENCHMARK["WIDE_BAND"]})


@pytest.mark.parametrize("group", BENCHMARK["GROUPS"], ids=lambda group: group.__name__)
def test_the_published_checks_hold(group):
    assert [check for check in group() if not check.holds] == []


@pytest.mark.parametrize("seed", range(20))
def test_the_reduced_track_follows_the_beam_and_makes_no_energy(seed):
    track, hertz = varied(seed, km=1).track, np.geomspace(1, 3000, 400)
    reduced = fit_track_modes(track).receptance(hertz)
    np.testing.assert_allclose(reduced, compute_track_receptance(track, hertz), rtol=0.05)
    assert (reduced.imag < 0).all()


def test_a_deep_dip_lifts_the_wheel_off_and_the_rail_never_pulls():
    _, force = simulate_response(WIDE, 300, kind="squat", depth_mm=2.0, length_m=0.3)
    assert np.sum(np.abs(force) < 0.5) > 20
    assert force.min() > -0.02 * force.max()  # The sensor's filter rings a little.


def test_a_joint_unloads_the_wheel_and_then_strikes_it():
    time_s, force = simulate_response(WIDE, 160, kind="joint", depth_mm=1.0, length_m=1.0)
    assert force[time_s < 0].min() < 60
    assert 0 < time_s[force.argmax()] < 0.002


def test_a_wheel_bridges_a_dip_more_curved_than_itself():
    x_m = np.arange(-0.1, 0.1, 1e-4)
    shallow = -0.9 * 0.04**2 / (2 * np.pi**2 * 0.46) * draw_hump(x_m, 0.04)
    assert trace_wheel_centre(shallow, 1e-4, 0.46).min() == pytest.approx(shallow.min())
    slot = np.where(np.abs(x_m) < 0.02, -0.005, 0.0)
    assert trace_wheel_centre(slot, 1e-4, 0.46).min() == pytest.approx(-(0.02**2) / 0.92, rel=0.02)


def test_hanging_sleepers_soften_the_track_until_their_void_closes():
    def softness(length_m, void_m):
        return compute_void_softening(np.zeros(1), length_m, void_m, Scenario().track, 76e3)[0]

    # With one seat gone, the point stiffness loses that seat's 28.1 of 80.5 MN/m.
    assert softness(0.6, 0.01) == pytest.approx(80.5 / (80.5 - 28.1), rel=0.01)
    assert softness(0.6, 0.0) == 1 < softness(0.6, 2e-4) < softness(0.6, 0.01) < softness(1.8, 0.01)


def test_acceleration_is_the_dynamic_force_over_the_unsprung_mass():
    defect = {"kind": "squat", "depth_mm": 0.2, "length_m": 0.1}
    _, force = simulate_response(Scenario(), 200, **defect)
    _, upward = simulate_response(
        Scenario().changed({"sensor.quantity": "acceleration"}), 200, **defect
    )
    np.testing.assert_allclose(upward, (force - 76) / 0.9, atol=0.05 * upward.max())


def test_a_zero_phase_sensor_answers_early_and_a_causal_one_cannot():
    def before_kn(causal):
        scenario = Scenario().changed({"sensor.causal": causal})
        time_s, force = simulate_response(scenario, 200, kind="squat", depth_mm=0.2, length_m=0.05)
        return np.abs(force[time_s < -0.001] - 76).max()

    assert before_kn(True) < 0.05 < 1 < before_kn(False)


def test_corrugation_fills_its_stretch_at_its_wavelength(whole):
    row = {"kind": "corrugation", "depth_mm": 0.05, "length_m": 40, "wavelength_m": 0.25}
    scenario = Scenario(km=0.15).quiet().at_speed(72)
    force = whole(simulate(scenario, pd.DataFrame([row | {"position_m": 50}]))).values[0] - 76
    loud_m = np.flatnonzero(np.abs(force) > 0.3 * force.max()) * 20 / 5000
    assert loud_m[[0, -1]] == pytest.approx([50, 90], abs=1.5)
    hertz = np.fft.rfftfreq(len(force), 1 / 5000)
    assert hertz[np.abs(np.fft.rfft(force)).argmax()] == pytest.approx(80, rel=0.05)
