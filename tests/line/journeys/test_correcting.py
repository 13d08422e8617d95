"""Removing a run leaves the line as if it had never been added."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from lines import KEPT_M, MENDED_M, add_run, day, passage, site_at
from runs import from_samples, rows_between, samples_of

from railsift import RailsiftError, line
from railsift.core.recording import Packet


def reference_of(store):
    with closing(sqlite3.connect(store)) as connection:
        return connection.execute("SELECT * FROM reference").fetchall()


@pytest.mark.parametrize("renewed", [False, True])
def test_a_removed_run_leaves_no_trace(store, renewed):
    never = store.with_name("other") / store.name
    for path in (store, never):
        add_run(path, passage(), date=day(0))
        if path == store:
            add_run(path, passage("loop", 4), date=day(5), renewed=renewed)
        add_run(path, passage(seed=3), date=day(10))
    line.remove_run(store, 2)
    assert reference_of(store) == reference_of(never)
    pd.testing.assert_frame_equal(line.sites(store), line.sites(never))
    pd.testing.assert_frame_equal(*(line.runs(path).drop(columns="run") for path in (store, never)))


def test_a_line_takes_its_own_runs_once_a_wrong_first_run_is_removed(store):
    add_run(store, passage("other track"))
    with pytest.raises(RailsiftError, match="does not match"):
        add_run(store, passage())
    line.remove_run(store, 1)
    assert add_run(store, passage()).new_sites == 2


def test_track_that_the_first_run_missed_is_covered_once_it_is_removed(store):
    add_run(store, passage("loop", 4))
    assert "may be on another track" in add_run(store, passage()).notes[1]
    line.record_verdict(store, site := site_at(store, MENDED_M)["site"], "confirmed")
    line.remove_run(store, 1)
    assert line.newest_run_notes(store) == []
    assert list(site_at(store, MENDED_M)[["site", "verdict"]]) == [site, "confirmed"]


def test_sites_take_their_true_places_when_a_first_run_that_slipped_is_removed(store):
    packet, lost = samples_of(passage(seed=3)), rows_between(passage(seed=3), 420, 480)
    rows = np.r_[: lost.start, lost.stop : len(packet)]
    cut = Packet(packet.values[:, rows], packet.time_s[: len(rows)], packet.speed_mps[rows])
    add_run(store, from_samples(passage(seed=3), cut))
    add_run(store, passage())
    name = site_at(store, MENDED_M - 60)["site"]
    assert "moved by up to 60 m" in line.remove_run(store, 1)[0]
    assert site_at(store, MENDED_M)["site"] == name
    assert site_at(store, KEPT_M)["on_work_list"]


def test_a_defect_that_leaves_the_line_with_a_removed_run_is_told(store):
    packet, loop = samples_of(passage(seed=3)), rows_between(passage(seed=3), 250, 600)
    packet.values[:, loop] = samples_of(passage("other track", 3)).values[:, loop]
    for recording in (
        passage(),
        from_samples(passage(seed=3), packet),
        passage(seed=1, mended=True),
    ):
        add_run(store, recording)
    assert "intervention joint near km 0+450" in " ".join(line.remove_run(store, 1))


def test_a_removed_runs_coordinates_go_with_it(store):
    fixes = pd.DataFrame({"position_m": np.arange(0, 900, 10.0), "latitude": 45, "longitude": 9})
    add_run(store, passage(), fixes=fixes)
    add_run(store, replace(passage(seed=3), name="later"), fixes=fixes.assign(latitude=46))
    assert site_at(store, KEPT_M)["latitude"] == 45
    line.remove_run(store, 1)
    assert site_at(store, KEPT_M)["latitude"] == 46
