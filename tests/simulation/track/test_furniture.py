import numpy as np
import pandas as pd
import pytest

from railsift import line
from railsift.core.errors import RailsiftError
from railsift.simulation import Scenario, list_furniture, run, simulate, varied
from railsift.simulation.track.furniture import build_structure_tracks
from railsift.simulation.track.support import compute_track_receptance, fit_track_modes

RATES = ("bridges", "level_crossings", "turnouts", "hanging_sleepers", "insulated_joints")
EVERYTHING = {f"{name}_per_km": 2 for name in RATES} | {"weld_every_m": 108}
BOTH_RAILS = {"vehicle.rails": "left,right"}


def quiet_line(furniture, kmh=108, **changes):
    """Perfect track with only this furniture."""
    return Scenario(km=1, seed=1).quiet().at_speed(kmh).changed({"furniture": furniture, **changes})


def around_first(scenario, name, margin_m=40):
    """The same line, ridden only over the first item of a type, and that item in the new run."""
    item = list_furniture(scenario).query("type == @name").iloc[0]
    length_m = item.end_m - item.position_m
    changes = {"start_m": item.position_m - margin_m, "km": (length_m + 2 * margin_m) / 1000}
    return scenario.changed(changes), margin_m, margin_m + length_m


def find_first_peak_hz(spectrum):
    """The lowest resonance above 20 Hz, in a spectrum with a line every 0.1 Hz."""
    return (200 + np.argmax(np.diff(spectrum[200:]) < 0)) / 10


def test_there_is_no_furniture_unless_asked_for():
    assert list_furniture(km=50).empty
    assert list_furniture(varied(1, km=50)).empty
    assert list_furniture(varied(1, km=5, furnished=True).quiet()).empty


def test_furniture_comes_at_its_rates_and_structures_never_overlap():
    table = list_furniture(km=100, furniture=EVERYTHING)
    counts = table[table.rail != "right"].type.value_counts()
    for name in ("bridge", "level crossing", "turnout", "hanging sleepers", "insulated joint"):
        assert counts[name] == pytest.approx(200, rel=0.2)
    extended = table[table.end_m > table.position_m]
    assert (extended.position_m.to_numpy()[1:] - extended.end_m.to_numpy()[:-1]).min() > 15
    assert table.name.is_unique


def test_joints_replace_welds_and_keep_their_spacing_across_kilometres():
    furniture = {"weld_every_m": 108, "jointed_share": 1, "joint_every_m": 18}
    table = list_furniture(km=3, furniture=furniture).query("rail == 'left'")
    assert set(table.type) == {"rail joint"}
    np.testing.assert_allclose(np.diff(table.position_m), 18, atol=0.002)


def test_a_run_the_other_way_lists_the_same_furniture():
    forward = Scenario(km=3).changed({"furniture": EVERYTHING, "track.seed": 4})
    back = {"seed": 9, "start_m": 3000, "reverse": True, "sensor.odometer_error": 0.01}
    first, second = list_furniture(forward), list_furniture(forward.changed(back))
    second = second.assign(
        position_m=3000 - second.end_m / 1.01,
        rail=second.rail.replace({"left": "right", "right": "left"}),
    )
    first, second = (table.sort_values(["type", "rail", "position_m"]) for table in (first, second))
    assert (
        first[["type", "rail"]].to_numpy().tolist() == second[["type", "rail"]].to_numpy().tolist()
    )
    np.testing.assert_allclose(first.position_m, second.position_m, atol=0.002)


@pytest.mark.parametrize("changes", [{}, {"start_m": 1000, "reverse": True}])
def test_the_wheels_are_struck_at_the_listed_places_and_nowhere_else(whole, changes):
    scenario = quiet_line(EVERYTHING, **BOTH_RAILS, **changes)
    table = list_furniture(scenario).query("type not in ['bridge', 'level crossing', 'turnout']")
    packet = whole(simulate(scenario))
    for force_kn, rail in zip(packet.values, ("left", "right"), strict=True):
        items = table[table.rail.isin([rail, "both"])]
        middles_m = (items.position_m + items.end_m).to_numpy() / 2
        loud_m = 30 * packet.time_s[np.abs(force_kn - 76) > 0.7]
        # The wheel may still ring from an item just before the start, which is not listed.
        offsets_m = loud_m[loud_m > 12, None] - middles_m
        assert np.abs(offsets_m).min(axis=0).max() < 1.5
        assert np.abs(offsets_m).min(axis=1).max() < 12  # A hard impact rings for some metres.


@pytest.mark.parametrize("stiffening", [0.5, 2, 4])
def test_a_stiffer_support_raises_the_p2_resonance_as_the_formula_says(whole, stiffening):
    furniture = {"bridges_per_km": 2, "bridge_stiffening": stiffening}
    scenario, start_m, end_m = around_first(quiet_line(furniture, kmh=72), "bridge")

    def ringing_hz(position_m):
        dip = {"position_m": position_m, "kind": "squat", "depth_mm": 0.02, "length_m": 0.04}
        with_dip, without = (whole(simulate(scenario, d)) for d in (pd.DataFrame([dip]), None))
        return find_first_peak_hz(
            np.abs(np.fft.rfft((with_dip.values - without.values)[0], 50_000))
        )

    # The force is the rail's height over the sum of the receptances of wheel, contact and track.
    hertz = np.arange(1, 2000) / 10
    wheel = 1 / (1.2e6 + 2e4j * np.pi * hertz - 900 * (2 * np.pi * hertz) ** 2)
    contact = 1 / (1.5 * 1e11 ** (2 / 3) * 76e3 ** (1 / 3))
    track = compute_track_receptance(build_structure_tracks(scenario)[0], hertz)
    on_bridge_hz = ringing_hz((start_m + end_m) / 2)
    formula_hz = find_first_peak_hz(np.append(0, hertz / np.abs(wheel + contact + track)))
    assert on_bridge_hz == pytest.approx(formula_hz, rel=0.02)
    # Without the track's mass, f = sqrt(k / m) / (2 pi), and k goes as the support's to the 3/4.
    assert on_bridge_hz / ringing_hz(10) == pytest.approx(stiffening ** (3 / 8), rel=0.05)


def test_a_void_under_very_stiff_track_does_not_make_the_steps_diverge(whole):
    slab = {
        "pad_mn_per_m": 1500,
        "pad_kns_per_m": 5,
        "ballast_mn_per_m": 1000,
        "subgrade_mn_per_m": 1e5,
    }
    void = {"position_m": 20, "kind": "hanging_sleeper", "depth_mm": 1.5, "length_m": 2.4}
    scenario = Scenario(km=0.05).quiet().at_speed(120).changed({"track": slab})
    usual, fine = (
        whole(simulate(scenario.changed({"sensor.rate_hz": rate_hz}), pd.DataFrame([void]))).values
        for rate_hz in (5000, 50_000)
    )
    assert usual.max() == pytest.approx(fine.max(), rel=0.02)


@pytest.mark.parametrize("kmh", [40, 300])
def test_a_smooth_change_of_support_only_lifts_the_wheel(whole, kmh):
    def force_kn(transition_m):
        furniture = {"bridges_per_km": 2, "transition_m": transition_m}
        scenario, *_ = around_first(quiet_line(furniture, kmh), "bridge")
        return np.abs(whole(simulate(scenario)).values - 76).max()

    # The wheel climbs a raised cosine as high as the deflection that the bridge spares it. That
    # takes its own mass times its acceleration, and at most the primary spring times the climb.
    climb_m = 76e3 / 80.5e6 * (1 - 4**-0.75)
    acceleration = climb_m / 2 * (np.pi * kmh / 3.6 / 15) ** 2
    assert force_kn(15) < 3 * (900 + 875) * acceleration / 1e3 + 0.02
    assert force_kn(0.5) > 10 * force_kn(15)


def test_a_run_that_starts_on_a_bridge_starts_at_rest(whole):
    scenario, start_m, _ = around_first(quiet_line({"bridges_per_km": 2}, kmh=25), "bridge")
    on_it = simulate(scenario.changed({"start_m": scenario.start_m + start_m + 10, "km": 0.01}))
    np.testing.assert_allclose(whole(on_it).values, 76, atol=0.05)


def test_blocks_leave_no_seam_in_furniture(whole, monkeypatch):
    scenario = quiet_line(EVERYTHING, kmh=200)
    usual = whole(simulate(scenario)).values
    monkeypatch.setattr(run, "_BLOCK_S", 0.3)
    np.testing.assert_allclose(whole(simulate(scenario)).values, usual, atol=0.01)


@pytest.mark.parametrize("seed", range(6))
def test_each_structures_modes_follow_its_beam_and_make_no_energy(seed):
    hertz = np.geomspace(1, 3000, 400)
    for track in build_structure_tracks(varied(seed, km=1, furnished=True)):
        reduced = fit_track_modes(track).receptance(hertz)
        np.testing.assert_allclose(reduced, compute_track_receptance(track, hertz), rtol=0.05)
        assert (reduced.imag < 0).all()


def test_furnished_scenarios_span_the_speeds_and_keep_the_vehicle():
    scenarios = [varied(seed, km=1, furnished=True) for seed in range(40)]
    assert min(scenario.speed.min_kmh for scenario in scenarios) == 25
    assert max(scenario.speed.max_kmh for scenario in scenarios) == 300
    jointed = [scenario for scenario in scenarios if scenario.furniture.jointed_share]
    assert 0 < max(scenario.speed.max_kmh for scenario in jointed) <= 160
    plain = varied(3, km=1)
    assert (plain.vehicle, plain.track) == (scenarios[3].vehicle, scenarios[3].track)


def test_the_command_lists_furniture_that_a_line_takes_as_its_assets(railsift_command):
    changes = ["--km", "1", "--seed", "1", "--set", "furniture.turnouts_per_km=2"]
    assert (
        railsift_command("simulate", "-o", "run.parquet", "--assets", "a.csv", *changes).code == 0
    )
    scenario = Scenario(km=1, seed=1).changed({"furniture.turnouts_per_km": 2})
    pd.testing.assert_frame_equal(pd.read_csv("a.csv"), list_furniture(scenario))
    line.add_run("north.line", simulate(scenario))
    line.set_place("north.line", assets="a.csv")
    assert line.sites("north.line")["asset"].str.contains("crossing nose").any()


def test_bad_furniture_is_refused():
    with pytest.raises(RailsiftError, match="weld_every_m"):
        list_furniture(furniture={"weld_every_m": 0})
