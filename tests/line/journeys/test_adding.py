import datetime
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from lines import LINE, TRUTH, add_run, run, site_at, store_in
from runs import FOUR_WHEELS, from_samples, joints, rows_between, samples_of, simulated, travel_m

import railsift
from railsift import RailsiftError, line
from railsift.core.recording import Packet
from railsift.line.store.schema import FORMAT_VERSION
from railsift.simulation import seen_from

YARDSTICK = Path(__file__).parents[4] / "shared" / "data" / "yardstick"


def test_each_defect_is_one_site_with_its_trend_despite_drift_and_direction(tmp_path):
    sites = line.sites(store := store_in(tmp_path)).sort_values("position_m", ignore_index=True)
    np.testing.assert_allclose(sites["position_m"], TRUTH["position_m"], atol=1.0)
    for column in ("rail", "trend", "kind"):
        assert list(sites[column]) == list(TRUTH[column])
    assert abs(sites["growth_pct"][0] - 38) < sites["growth_error_pct"][0] + 3
    runs = line.runs(store)
    assert list(runs["direction"]) == [1, 1, -1, 1]
    np.testing.assert_allclose(runs["odometer_error"], [0, 0.005, -0.01, 0.02], atol=5e-4)
    np.testing.assert_allclose(runs["start_m"], [0, 83, -40, -70], atol=1.5)


def test_a_line_worked_in_many_pieces_is_the_same(tmp_path, monkeypatch):
    whole, cut = store_in(tmp_path, 2), tmp_path / "cut" / "main.line"
    monkeypatch.setattr("railsift.line.store.strips._PIECE", 1500)
    for number in range(2):
        add_run(cut, run(number))
    pd.testing.assert_frame_equal(line.sites(cut), line.sites(whole))
    pd.testing.assert_frame_equal(line.runs(cut), line.runs(whole), atol=1e-4)


def test_a_site_has_a_value_in_the_runs_before_it_was_found(tmp_path):
    site = site_at(store := store_in(tmp_path), 1200)["site"]
    history = line.history(store, site)
    assert list(history["seen"]) == [False, False, False, True]
    assert history["covered"].all()
    assert history["contrast"][:3].max() < 4 < history["contrast"][3]
    last = line.envelopes(store, site, around_m=20).query("run == 4")
    assert abs(last["position_m"][last["envelope"].idxmax()] - 1200) < 1.5


def test_track_that_was_not_assessed_is_never_repaired(tmp_path):
    packet = samples_of(run(3))
    packet.values[:, rows_between(run(3), 850, 1150)] = np.nan
    add_run(store := store_in(tmp_path, 3), from_samples(run(3), packet))
    site = site_at(store, 900)
    assert (site["trend"], site["on_work_list"]) == ("not covered", True)
    assert site_at(store, 1500)["runs_seen"] == 4


@pytest.mark.parametrize("slip_m", [60, 8, -25])
def test_a_site_just_before_a_slip_of_the_odometer_stays_one_site(tmp_path, slip_m):
    packet, (until, since) = (
        samples_of(run(1)),
        np.searchsorted(travel_m(run(1)), [865, 865 + slip_m]),
    )
    rows = np.r_[:until, since : len(packet)]
    time_s = np.arange(len(rows)) / run(1).rate_hz
    cut = Packet(packet.values[:, rows], time_s, packet.speed_mps[rows])
    add_run(store := store_in(tmp_path, 1), from_samples(run(1), cut))
    assert [site_at(store, at)["runs_seen"] for at in (300, 900, 1500, 1700)] == [2] * 4


def test_a_vehicle_that_runs_backwards_keeps_the_rails_apart(tmp_path):
    swapped = tuple(
        replace(c, rail=o.rail) for c, o in zip(run(2).channels, run(2).channels[::-1], strict=True)
    )
    added = add_run(store := store_in(tmp_path, 1), replace(run(2), channels=swapped))
    assert (added.new_sites, site_at(store, 300)["runs_seen"]) == (0, 2)
    assert "placed by its signal" in added.notes[0]


def test_a_falling_distance_channel_is_the_reference(tmp_path):
    packet = replace(samples_of(run(2)), distance_m=51_960 - travel_m(run(2)) / 0.99)
    add_run(store := tmp_path / "down.line", from_samples(run(2), packet, direction=-1))
    assert add_run(store, run(0)).new_sites == 0
    site = site_at(store, 50_300)
    assert (site["address"], site["rail"], site["runs_seen"]) == ("50+300", "left", 2)


def test_another_line_and_a_second_copy_change_nothing(tmp_path):
    before = (store := store_in(tmp_path)).read_bytes()
    with pytest.raises(RailsiftError, match="does not match the line"):
        add_run(store, simulated(joints(300, 900), LINE, **{"track.seed": 8, "km": 1}))
    assert add_run(store, replace(run(1), name="a copy")) == line.Added(2)
    assert store.read_bytes() == before


def test_a_detour_is_not_covered_unless_the_track_was_renewed(tmp_path):
    other = simulated(joints(950), LINE, **{"track.seed": 8, "seed": 1})
    packet, rows = samples_of(run(0)), rows_between(run(0), 700, 1300)
    packet.values[:, rows] = samples_of(other).values[:, rows]
    added = add_run(store := store_in(tmp_path, 2), from_samples(run(0), packet))
    assert "leaves out 1 defect" in added.notes[1]
    (severity,) = added.result.events.query("940 < position_m < 960")["severity"]
    assert f"{severity} joint near km 0+950, left" in added.notes[1]
    assert added.notes[1] in line.newest_run_notes(store)
    assert site_at(store, 900)["trend"] == "not covered"
    line.remove_run(store, added.run)
    add_run(store, from_samples(run(0), packet), renewed=True)
    assert site_at(store, 950)["trend"] == "new"
    assert site_at(store, 900)["trend"] == "repaired"


def test_removing_the_first_run_moves_no_site(tmp_path):
    columns = ["site", "position_m", "rail"]
    before = line.sites(store := store_in(tmp_path)).sort_values("site", ignore_index=True)
    line.remove_run(store, 1)
    assert list(line.runs(store)["run"]) == [2, 3, 4]
    after = line.sites(store).sort_values("site", ignore_index=True)
    pd.testing.assert_frame_equal(after[columns], before[columns])
    for number in (2, 3, 4):
        line.remove_run(store, number)
    assert line.sites(store).empty


def test_dates_order_the_runs_and_give_growth_a_month(tmp_path):
    for number, month in ((3, 7), (0, 1), (1, 3)):
        add_run(tmp_path / "a.line", run(number), date=datetime.date(2026, month, 1))
    sites = line.sites(tmp_path / "a.line").set_index("trend")
    assert {"growing", "repaired", "new"} <= set(sites.index)
    assert sites.loc["growing", "growth_per"] == "month"
    assert sites.loc["growing", "growth_pct"] == pytest.approx(17, abs=5)


def test_a_stretch_of_corrugation_is_one_site_until_it_is_ground(tmp_path):
    rough = joints(800, depth_mm=0.15).assign(kind="corrugation", length_m=60, wavelength_m=0.3)
    for seed, defects in enumerate((rough, rough, None)):
        add_run(
            tmp_path / "a.line", simulated(defects, LINE, seed=seed, **{"vehicle.rails": "left"})
        )
    (site,) = line.sites(tmp_path / "a.line").itertuples()
    assert (site.kind, site.runs_seen, site.trend) == ("corrugation", 2, "repaired")


@pytest.mark.filterwarnings("error")
def test_two_axles_and_a_halt(tmp_path):
    changes = {"speed.halts_m": [1100], "speed.acceleration_mps2": 3, "seed": 9, **FOUR_WHEELS}
    added = add_run(store := store_in(tmp_path, 1), simulated(joints(300), LINE, **changes))
    assert (added.new_sites, site_at(store, 300)["runs_seen"]) == (0, 2)
    assert line.newest_run_notes(store) == []
    assert site_at(store, 1500)["trend"] == "repaired"


def test_cancelling_leaves_no_store(tmp_path):
    def cancel(step, share):
        if step.startswith("Aligning"):
            raise InterruptedError

    with pytest.raises(InterruptedError):
        add_run(tmp_path / "a.line", run(0), progress=cancel)
    assert not list(tmp_path.iterdir())


def test_two_at_once_both_arrive(tmp_path):
    store, runs = tmp_path / "a.line", [run(0), run(1), run(1)]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda own: add_run(store, own), runs))
    assert list(line.sites(store)["runs_seen"]) == [2] * 5


KILLED_BEFORE_COMMIT = """
import os, sys, railsift, railsift.line.worklist.states

def die(store):
    store.execute("PRAGMA cache_size = 1")  # Forces changed pages into the file.
    store.set_fact("filler", "x" * 1_000_000)
    os._exit(9)

railsift.line.worklist.states.update_states = die
railsift.line.add_run(sys.argv[1], railsift.read(sys.argv[2]))
"""


@pytest.mark.parametrize("first", [True, False])
def test_a_killed_add_leaves_a_whole_store(tmp_path, first):
    store = tmp_path / "new.line" if first else store_in(tmp_path, 1)
    railsift.write(run(1), file := tmp_path / "run.parquet")
    assert subprocess.run([sys.executable, "-c", KILLED_BEFORE_COMMIT, store, file]).returncode == 9
    assert Path(f"{store}-journal").exists()
    assert add_run(store, railsift.read(file)).run == (1 if first else 2)
    assert set(line.sites(store)["runs_seen"]) == {1 if first else 2}


def test_a_newer_format_and_other_files_are_refused_untouched(tmp_path):
    with closing(sqlite3.connect(newer := store_in(tmp_path, 1))) as connection:
        connection.execute(f"PRAGMA user_version = {FORMAT_VERSION + 1}")
    with closing(sqlite3.connect(foreign := tmp_path / "other.db")) as connection:
        connection.execute("CREATE TABLE theirs (x)")
    (text := tmp_path / "run.csv").write_text("time_s,Q_kN\n" * 100)
    for path, message in {newer: "upgrade", foreign: "not a line", text: "not a line"}.items():
        before = path.read_bytes()
        with pytest.raises(RailsiftError, match=message):
            add_run(path, run(0))
        with pytest.raises(RailsiftError, match=message):
            line.sites(path)
        assert path.read_bytes() == before


@pytest.mark.skipif(not YARDSTICK.is_dir(), reason="needs the outside recordings")
def test_the_repeat_runs_of_an_independent_simulator(tmp_path):
    for number in range(1, 5):
        line.add_run(tmp_path / "a.line", railsift.read(YARDSTICK / f"repeat_{number}.parquet"))
    sites = line.sites(tmp_path / "a.line").sort_values("position_m", ignore_index=True)
    truth = pd.read_csv(YARDSTICK / "repeat.truth.csv")
    is_true = np.abs(sites[["position_m"]].to_numpy() - truth["position_m"].to_numpy()).min(1) < 1.5
    assert (sites["trend"][is_true].to_numpy() == truth["trend"]).sum() >= 11
    # The default rate of false alarms allows one or two in these 20 km.
    assert (~is_true).sum() <= 2
    assert "growing" not in sites["trend"][~is_true].tolist()


def test_a_slow_run_does_not_take_a_site_off_the_work_list(tmp_path):
    store = store_in(tmp_path, 1)
    before = site_at(store, 900)
    slow = LINE.changed({"seed": 9, "speed.min_kmh": 50, "speed.max_kmh": 55})
    defects = TRUTH.assign(depth_mm=[depths[0] for depths in TRUTH["depths_mm"]])
    by_load_alone = {"depth_mm": {"alert": 8, "intervention": 9, "immediate": 10}}
    add_run(store, simulated(seen_from(slow, defects), slow), severity=by_load_alone)
    assert line.history(store, before["site"])["severity"].iloc[-1] == "minor"
    kept = ["on_work_list", "severity", "peak", "speed_kmh"]
    assert before["on_work_list"]
    assert list(site_at(store, 900)[kept]) == list(before[kept])


def test_a_run_with_distance_alone_starts_a_line_and_joins_one(tmp_path):
    joint = pd.DataFrame({"position_m": [400], "kind": "joint", "depth_mm": 2.5, "length_m": 1})
    for seed in (1, 2):
        table = railsift.simulate(km=1, seed=seed, track={"seed": 1}, defects=joint).to_pandas()
        distance_m = (table["speed_kmh"] / 3.6 * table["time_s"].diff().fillna(0)).cumsum()
        run = railsift.read(table[["Q1L_kN"]].assign(distance_m=distance_m))
        line.add_run(tmp_path / "line", run, date=datetime.date(2026, seed, 1))
    assert site_at(tmp_path / "line", 400)["runs_seen"] == 2
