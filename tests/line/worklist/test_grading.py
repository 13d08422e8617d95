"""A site leaves the work list only on proof."""

import datetime
from dataclasses import replace

import numpy as np
import pytest
from lines import KEPT_M, MENDED_M, SHORT, add_run, day, passage, site_at
from runs import from_samples, joints, rows_between, samples_of, simulated, travel_m

from railsift import RailsiftError, line
from railsift.line import Reason


def add_in_turn(store, *recordings):
    for number, recording in enumerate(recordings):
        add_run(store, recording, date=day(10 * number))


def mended_twice():
    return passage(seed=1, mended=True), passage(seed=2, mended=True)


def started(recording, number, hour=2):
    return replace(recording, started=datetime.datetime.combine(day(number), datetime.time(hour)))


def test_it_takes_two_sound_runs_and_a_defect_that_returns_is_listed_again(store):
    add_in_turn(store, passage(), mended_twice()[0])
    site = site_at(store, MENDED_M)
    assert (site["trend"], site["reason"]) == ("repaired", Reason.ONE_SOUND_RUN)
    assert site["on_work_list"]
    add_run(store, mended_twice()[1], date=day(20))
    assert [site_at(store, at)["on_work_list"] for at in (KEPT_M, MENDED_M)] == [True, False]
    add_run(store, passage(seed=3), date=day(30))
    assert site_at(store, MENDED_M)["on_work_list"]


@pytest.mark.parametrize("fault", ["loop", "hum", "stall", "gain", "slow"])
def test_two_faulty_runs_take_no_site_off_the_list(store, fault):
    add_in_turn(store, passage(), passage(fault, 4), passage(fault, 5))
    site = site_at(store, KEPT_M)
    assert (site["severity"], site["on_work_list"]) == ("intervention", True)
    assert (
        site["trend"] == "not covered" if fault in ("loop", "hum") else site["trend"] != "repaired"
    )


@pytest.mark.parametrize("date", [None, day(30)])
def test_a_crews_confirmation_outweighs_earlier_sound_runs(store, date):
    add_in_turn(store, passage(), *mended_twice())
    line.record_verdict(store, site_at(store, MENDED_M)["site"], "confirmed", date=date)
    assert site_at(store, MENDED_M)["reason"] == Reason.CONFIRMED


def test_a_severity_outlasts_the_runs_that_give_the_trend(store, monkeypatch):
    monkeypatch.setattr("railsift.line.growth.history.RECENT_RUNS", 1)
    add_in_turn(store, passage(), passage("slow", 4), passage("slow", 5))
    assert site_at(store, KEPT_M)["reason"] == Reason.WORSE_BEFORE


def test_a_sensor_of_narrower_band_proves_nothing(store, monkeypatch):
    monkeypatch.setattr(
        "railsift.line.worklist.evidence._MOST_BLINDNESS", np.inf
    )  # The spectrum must tell.
    add_in_turn(store, passage(), passage("dull", 4, mended=True))
    assert site_at(store, MENDED_M)["reason"] == Reason.SLOWER


def test_a_run_with_doubts_tells_them_and_proves_nothing(store):
    add_in_turn(store, passage(), mended_twice()[0])
    doubtful = replace(mended_twice()[1], doubts=("The rate is a guess.",))
    assert add_run(store, doubtful, date=day(20)).doubts == doubtful.doubts
    assert site_at(store, MENDED_M)["on_work_list"]
    assert "The rate is a guess." in line.newest_run_notes(store)[0]


def test_a_guessed_order_closes_nothing_until_the_runs_are_dated(store):
    for recording in (passage(), *mended_twice()):
        added = add_run(store, recording)
    assert "without a date" in added.notes[-1]
    assert site_at(store, MENDED_M)["reason"] == Reason.UNORDERED
    for run in (1, 2, 3):
        line.set_date(store, run, day(run))
    assert site_at(store, MENDED_M)["reason"] == Reason.SOUND


def test_a_wrong_date_does_not_put_a_new_defect_before_two_sound_runs(store):
    add_in_turn(store, *mended_twice())
    assert "dated before 2 runs" in add_run(store, passage(), date=day(-300)).notes[-1]
    assert site_at(store, MENDED_M)["on_work_list"]
    for year in (26, 2962):
        with pytest.raises(RailsiftError, match="give the day of the run"):
            add_run(store, passage(seed=3), date=datetime.date(year, 3, 1))


def test_the_files_own_clocks_date_and_order_the_runs(store):
    for recording, hour in zip((*mended_twice(), passage()), (9, 14, 2), strict=True):
        add_run(store, started(recording, 5, hour))
    runs = line.runs(store)
    assert (list(runs["run"]), set(runs["date"])) == ([3, 1, 2], {"2025-01-06"})
    assert site_at(store, MENDED_M)["reason"] == Reason.SOUND
    assert "impossible" in add_run(store, started(passage(seed=3), 400_000)).notes[0]


def test_a_date_that_the_files_clock_contradicts_proves_nothing(store):
    add_in_turn(store, started(passage(), 0), *(started(own, -50) for own in mended_twice()))
    assert site_at(store, MENDED_M)["reason"] == Reason.UNORDERED


def test_a_wheel_that_unloads_is_a_site_that_two_sound_runs_close(store):
    made = passage(seed=3)
    packet, from_twist_m = samples_of(made), travel_m(made) - 200
    dip = np.cos(np.pi * from_twist_m / 12) ** 2 * (np.abs(from_twist_m) < 6)
    packet.values[:] *= 1 - 0.95 * dip
    add_in_turn(store, passage(), from_samples(made, packet), mended_twice()[0])
    twist = line.sites(store).set_index("kind").loc["unloading"]
    assert (twist["trend"], twist["on_work_list"]) == ("repaired", True)
    add_run(store, mended_twice()[1], date=day(30))
    assert not line.sites(store).set_index("kind").loc["unloading", "on_work_list"]


def test_two_runs_prove_corrugation_ground_though_it_is_too_short_to_measure(store):
    rough = joints(600, depth_mm=0.22).assign(kind="corrugation", length_m=100, wavelength_m=0.15)
    reasons = []
    for seed, defects in enumerate((rough, None, None)):
        add_run(store, simulated(defects, SHORT, seed=seed), date=day(10 * seed))
        reasons.append(line.sites(store).query("kind == 'corrugation'")["reason"].item())
    assert reasons == [Reason.DETECTED, Reason.ONE_SOUND_RUN, Reason.SOUND]


def test_one_journey_is_recognised_though_cut_rescaled_or_short_of_a_wheel(store):
    whole = simulated(None, SHORT, **{"vehicle.axles_behind_m": [0, 2.5], "seed": 7})
    packet = samples_of(whole)
    add_in_turn(store, passage(), whole)
    before = store.read_bytes()
    cut = from_samples(whole, replace(packet, values=1.1 * packet.values)[2501:], size=7001)
    one_wheel = replace(packet, values=packet.values[:1])
    for copy in (cut, from_samples(whole, one_wheel, channels=whole.channels[:1])):
        assert add_run(store, copy, date=day(20)) == line.Added(2)
    assert store.read_bytes() == before


def test_the_rest_of_a_journey_is_added_and_counts_once(store):
    whole = mended_twice()[0]
    add_in_turn(store, passage(), from_samples(whole, samples_of(whole)[15_000:]))
    assert "same journey as run 2" in add_run(store, whole, date=day(20)).notes[0]
    assert site_at(store, MENDED_M)["reason"] == Reason.ONE_SOUND_RUN


def test_one_journey_is_recognised_though_rounded_or_decimated(store):
    packet = samples_of(whole := passage())
    add_in_turn(store, whole)
    rounded = from_samples(whole, replace(packet, values=packet.values.round()))
    decimated = from_samples(whole, packet[1::2], rate_hz=whole.rate_hz / 2)
    for copy in (rounded, decimated):
        assert add_run(store, copy, date=day(20)) == line.Added(1)


def test_a_run_that_does_not_match_is_refused_with_its_doubts_as_the_cause(store):
    add_in_turn(store, passage())
    doubtful = replace(passage("other track"), doubts=("The speed may be in mph.",))
    with pytest.raises(RailsiftError, match=r"does not match.*likely cause.*may be in mph"):
        add_run(store, doubtful)


@pytest.mark.parametrize(("length_m", "rms_kn"), [(4, 0.3), (5, 0.5), (6, 0.3), (6, 0.7)])
def test_a_few_metres_of_noise_at_a_joint_are_no_repair(store, length_m, rms_kn):
    add_in_turn(store, passage())
    made, rng = passage(seed=3), np.random.default_rng(0)
    packet, middle_m = samples_of(made), KEPT_M + 0.5
    rows = rows_between(made, middle_m - length_m / 2, middle_m + length_m / 2)
    packet.values[:, rows] = rng.normal(76, rms_kn, packet.values[:, rows].shape)
    add_run(store, from_samples(made, packet), date=day(10))
    site = site_at(store, KEPT_M)
    assert site["trend"] != "repaired"
    assert site["reason"] != Reason.ONE_SOUND_RUN
