"""Work restarts a trend, is recognised if nobody records it, and proves nothing by itself."""

import pandas as pd
import pytest
from lines import KEPT_M, SHORT, add_run, dated_store_in, day, passage, site_at
from runs import from_samples, joints, rows_between, samples_of, simulated

from railsift import RailsiftError, line


def test_recorded_work_restarts_the_trends_in_its_range_until_it_is_withdrawn(tmp_path):
    before = line.sites(store := dated_store_in(tmp_path))
    number = line.record_work(store, "grinding", date=day(75), from_km="0+950", to_km=0.2)
    assert site_at(store, 300)[["trend", "limit_date", "on_work_list"]].tolist() == [
        "unclear",
        "",
        True,
    ]
    assert site_at(store, 1500)["trend"] == "stable"
    assert line.history(store, site_at(store, 300)["site"])["work"].tolist() == [
        "",
        "",
        "",
        "grinding",
    ]
    (done,) = line.work(store).itertuples()
    assert (done.span, done.run_before, done.run_after) == ("0+200 to 0+950", 3, 4)
    assert (done.sites, done.sites_gone) == (3, 1)
    assert abs(done.roughness_after_db - done.roughness_before_db) < 1.5
    line.withdraw_work(store, number)
    pd.testing.assert_frame_equal(line.sites(store), before)


def test_the_rail_of_work_is_named_facing_rising_kilometres(tmp_path):
    line.set_place(store := dated_store_in(tmp_path), start_km=5, falling=True)
    line.record_work(store, "grinding", date=day(75), rail="right")
    assert (site_at(store, 300)["rail"], site_at(store, 300)["trend"]) == ("right", "unclear")
    assert line.work(store)["rail"].tolist() == ["right"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"kind": "welding"}, "choose from grinding"),
        ({"from_km": 1}, "two different places"),
        ({"from_km": 7, "to_km": 8}, "misses the line"),
        ({"date": day(40_000)}, "yet to come"),
        ({"rail": "up"}, "choose left"),
    ],
)
def test_a_bad_record_names_its_fault_and_changes_nothing(tmp_path, changes, message):
    before = (store := dated_store_in(tmp_path)).read_bytes()
    with pytest.raises(RailsiftError, match=message):
        line.record_work(store, **{"kind": "tamping", "date": day(5)} | changes)
    assert store.read_bytes() == before


def test_grinding_is_recognised_and_a_wrong_gain_is_not(store):
    ground = {"track.times_ground": 1, "track.roughness_db": SHORT.track.roughness_db - 8}
    later = [simulated(joints(KEPT_M, depth_mm=2.0), SHORT, seed=seed, **ground) for seed in (1, 2)]
    for number, recording in enumerate([passage(), passage("gain", 4)]):
        add_run(store, recording, date=day(30 * number))
    assert line.work(store).empty
    line.remove_run(store, 2)
    for number, recording in enumerate(later, 1):
        add_run(store, recording, date=day(30 * number))
    (found,) = line.work(store).itertuples()
    assert (found.recorded, found.date) == (False, str(day(30)))
    assert found.end_m - found.start_m > 700
    assert found.roughness_before_db - found.roughness_after_db == pytest.approx(8, abs=2.5)
    assert site_at(store, KEPT_M)["trend"] in ("stable", "unclear")
    line.record_work(store, "grinding", date=day(20))
    assert line.work(store)["recorded"].tolist() == [True]


@pytest.mark.parametrize("times_ground", [0, 1])
def test_a_fall_on_a_change_of_vehicle_is_grinding_only_if_the_roughness_is_new(
    store, times_ground
):
    other = {"sensor.rate_hz": 2000, "vehicle.unsprung_kg": 600, "track.times_ground": times_ground}
    other["track.roughness_db"] = SHORT.track.roughness_db - (5 if times_ground else 8)
    for seed, changes in enumerate([{}, {}, other]):
        add_run(store, simulated(None, SHORT, seed=seed, **changes), date=day(30 * seed))
    work = line.work(store)
    assert (work["end_m"] - work["start_m"]).sum() == pytest.approx(900 * times_ground, abs=150)


def test_the_command_records_lists_and_withdraws(railsift_command, tmp_path):
    dated_store_in(tmp_path)
    work = "line", "work", "main.line"
    assert "--date" in railsift_command(*work, "tamping").err
    assert "Work 1: tamping" in railsift_command(*work, "tamping", "--date", day(45)).out
    assert "Level went from" in railsift_command(*work).out
    railsift_command(*work, "--withdraw", 1)
    assert "No work" in railsift_command(*work).out


@pytest.mark.parametrize(
    ("recorded_first", "start_m", "end_m"), [(True, 250, 620), (False, 380, 520)]
)
def test_a_recorded_renewal_defines_the_rail_and_its_runs_clear_the_old_sites(
    store, recorded_first, start_m, end_m
):
    add_run(store, passage(), date=day(0))
    renewal = {"kind": "renewal", "date": day(5), "from_km": start_m / 1000, "to_km": end_m / 1000}
    if recorded_first:
        line.record_work(store, **renewal)
    for seed in (4, 5):
        packet, rows = samples_of(made := passage(seed=seed)), rows_between(made, start_m, end_m)
        new_rail = simulated(None, SHORT, seed=100 + seed, **{"track.seed": 8})
        packet.values[:, rows] = samples_of(new_rail).values[:, rows]
        add_run(store, from_samples(made, packet), date=day(10 * seed))
    if not recorded_first:
        assert site_at(store, KEPT_M)["trend"] == "not covered"
        line.record_work(store, **renewal)
    assert site_at(store, KEPT_M)["reason"] == line.Reason.SOUND
    assert line.newest_run_notes(store) == []
    line.withdraw_work(store, 1)
    assert site_at(store, KEPT_M)[["trend", "on_work_list"]].tolist() == ["not covered", True]
