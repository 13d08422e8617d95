"""Runs with a poor speed on a line, and a day's file as journeys."""

import datetime
from functools import cache

import numpy as np
import pandas as pd
import pytest
from service_trains import Ride, join_rides, list_joints, metro

import railsift
from railsift import line

HALTS = {"speed.halts_m": [0, 900, 1500]}
UP = pd.concat([list_joints(350), list_joints(1200, rail="right")])
DOWN = pd.concat([list_joints(500), list_joints(1150, rail="right")])


@cache
def ride(index, axles=(0,), track=None):
    """Even rides go up one track, and odd ones down the other."""
    is_down, track = index % 2, index % 2 if track is None else track
    vehicle = {"vehicle": {"rails": "left,right", "axles_behind_m": axles}, "track.seed": 1 + track}
    scenario = metro(1.5, seed=index, reverse=is_down, start_m=1500 * is_down, **vehicle, **HALTS)
    scenario = scenario.changed({"speed.halts_m": [0, 600, 1500]} if is_down else {})
    return Ride.simulate(scenario.changed({"wheels.out_of_round_um": 0}), [UP, DOWN][track])


def with_speed(day):
    return day.read(columns={"speed_kmh": 3.6 * day.samples.speed_mps})


def test_runs_with_a_late_and_noisy_speed_match_their_line_and_no_other(tmp_path):
    store, rng = tmp_path / "up.line", np.random.default_rng(0)

    def add(index):
        run = ride(index).read(ride(index).speeds(rng, late_s=0.8), tmp_path)
        day = datetime.date(2026, 3, 1 + index)
        return line.add_run(store, run, date=day, false_alarms_per_100km=0.1)

    assert [add(index).new_sites for index in (0, 2, 4)] == [2, 0, 0]
    runs = line.runs(store)
    assert (runs["km_assessed"] > 0.97 * runs["km_assessed"][0]).all()
    with pytest.raises(railsift.RailsiftError, match="does not match"):
        add(1)


@pytest.mark.parametrize(
    "cue", ["sign", "fixes", "fixes and speed", "axles", "mirror", "repeat", "none"]
)
def test_each_cue_alone_shows_a_reversal(cue, tmp_path):
    rides = {
        "axles": lambda: [ride(0, (0, 2.5)), ride(1, (0, 2.5))],
        "mirror": lambda: [ride(0), ride(1, track=0)],
        "repeat": lambda: [ride(0), ride(1), ride(2)],
        "none": lambda: [ride(0)],
    }.get(cue, lambda: [ride(0), ride(1)])()
    day, columns, others = join_rides(rides), {}, {}
    if "fixes" in cue:
        day.fixes(np.random.default_rng(0)).to_csv(tmp_path / "gps.csv", index=False)
        others["with_files"] = tmp_path / "gps.csv"
    if cue != "fixes":
        signs = np.sign(np.gradient(day.line_m)) if cue == "sign" else 1
        columns["speed_kmh"] = 3.6 * day.samples.speed_mps * signs
    journeys = railsift.info(day.logger(**columns), setup=day.setup(), **others).journeys
    expected = [] if cue == "none" else [(1500, n % 2 == 1) for n in range(len(rides))]
    assert [(round(own.length_m, -2), own.backwards) for own in journeys] == expected


def test_a_day_goes_into_two_stores_with_two_commands(railsift_command):
    day = join_rides([ride(0), ride(1)])
    railsift.write(with_speed(day), "2026-03-02.parquet")
    day.fixes(np.random.default_rng(0)).to_csv("gps.csv", index=False)
    adding = ("2026-03-02.parquet", "--with", "gps.csv", "--false-alarms-per-100km", "0.1")
    up = railsift_command("line", "add", "up.line", *adding)
    down = railsift_command("line", "add", "down.line", *adding, "--start-with", "2")
    assert (up.code, down.code) == (0, 0)
    assert "journey 2 is left out" in up.out
    assert "journey 1 is left out" in down.out
    # Each line counts along its own travel, and names the rails facing that way.
    for store, places_m in (("up.line", [350, 1200]), ("down.line", [350, 1000])):
        sites = line.sites(store).sort_values("position_m")
        np.testing.assert_allclose(sites["position_m"], places_m, atol=1)
        assert list(sites["rail"]) == ["left", "right"]
    again = railsift_command("line", "add", "down.line", *adding, "--start-with", "2")
    assert "has its line already" in again.err
