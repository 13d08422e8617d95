import datetime

import pandas as pd
import pytest
from lines import KEPT_M, add_run, dated_store_in, day, passage, run, site_at, store_in

from railsift import RailsiftError, line
from railsift.line.store import open_store
from railsift.line.worklist.states import update_states


def test_verdicts_give_precision_by_severity(tmp_path):
    sites = line.sites(store := store_in(tmp_path))
    line.record_verdict(store, sites["site"][0], "nothing found")
    line.record_verdict(store, sites["site"][0], "confirmed", kind="Broken rail")
    line.record_verdict(store, sites["site"][1], "nothing-found")
    table = line.precision(store).set_index("severity")
    assert list(table.loc["all"]) == pytest.approx([2, 1, 0.5, 0.0945, 0.9055], abs=1e-4)
    assert table.loc[sites["severity"][0], "real"] == 1
    assert line.sites(store)["kind"][0] == "broken rail"
    assert len(line.verdicts(store)) == 3


@pytest.mark.parametrize("verdict", ["confirmed", "nothing found", "repaired"])
def test_a_verdict_gives_the_states_that_redoing_every_site_would(tmp_path, verdict):
    turnout = pd.DataFrame({"name": ["T1"], "type": "turnout", "km": 1.49, "end_km": 1.52})
    line.set_place(store := dated_store_in(tmp_path), start_km=0, assets=turnout)
    before = line.sites(store)
    names = [site_at(store, 300)["site"], before.query("kind == 'turnout'")["site"].item()]
    for name in names:
        line.record_verdict(store, name, verdict)
    after = line.sites(store)
    for name in names:
        line.withdraw_verdict(store, name)
    counted = "row_key"  # It counts the verdicts, also those withdrawn.
    pd.testing.assert_frame_equal(
        *(own.drop(columns=counted) for own in (line.sites(store), before))
    )
    for name in names:
        line.record_verdict(store, name, verdict)
    with open_store(store, "write") as rows:
        update_states(rows)
    # A repair takes its site out of the line's typical noise, but only at the next full update.
    loose = ["row_key", *["growth_error_pct"] * (verdict == "repaired")]
    pd.testing.assert_frame_equal(after.drop(columns=loose), line.sites(store).drop(columns=loose))


def test_a_repair_closes_a_site_until_a_later_run_raises_it(tmp_path):
    store = store_in(tmp_path, 3)
    for at in (300, 900):
        assert site_at(store, at)["on_work_list"]
        line.record_verdict(store, site_at(store, at)["site"], "repaired")
        assert not site_at(store, at)["on_work_list"]
    add_run(store, run(3))
    assert [site_at(store, at)["on_work_list"] for at in (300, 900)] == [True, False]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"site": "S0002", "verdict": "maybe"}, "line 2: the verdict is 'maybe'"),
        ({"site": "S0099", "verdict": "confirmed"}, "no site 'S0099'"),
        ({"site": "S0002", "verdict": "confirmed", "position_m": 5}, "lies elsewhere"),
        ({"site": "S0002", "verdict": "repaired", "verdict_date": "2926-01-01"}, "yet to come"),
    ],
)
def test_one_bad_row_imports_nothing(tmp_path, row, message):
    table = pd.DataFrame([{"site": "S0001", "verdict": "confirmed"}, row])
    with pytest.raises(RailsiftError, match=message):
        line.import_verdicts(store := store_in(tmp_path), table)
    assert line.verdicts(store).empty


def test_another_systems_list_gives_recall_and_what_was_missed(tmp_path):
    line.set_place(store := store_in(tmp_path), start_km=10)
    assert line.recall(store) is None
    listed = {"km": ["10+304", "10+600", "10+750", "11+500", "15+000"], "rail": [*"LLRL", ""]}
    line.import_inspection(store, pd.DataFrame(listed))
    found = line.recall(store)
    assert found.recall == 0.5
    assert list(found.defects["address"]) == ["10+600", "10+750", "15+000", "10+304", "11+500"]
    assert list(found.defects["outcome"][:4]) == ["missed", "missed", "not covered", "found"]


def test_refitting_renames_sites_that_nobody_visited(tmp_path):
    store = store_in(tmp_path)
    with pytest.raises(RailsiftError, match="needs 5 sites"):
        line.refit_kinds(store)
    found = {300: "weld", 600: "squat", 1200: "weld", 1500: "weld", 1700: "weld"}
    for at, kind in found.items():
        line.record_verdict(store, site_at(store, at)["site"], "confirmed", kind=kind)
    assert site_at(store, 900)["kind"] == "joint"
    assert line.refit_kinds(store) == 5
    assert site_at(store, 900)["kind"] == "weld"


def test_an_undated_row_imported_again_does_not_close_a_confirmed_site(tmp_path):
    site = site_at(store := store_in(tmp_path), 300)["site"]
    table = pd.DataFrame([{"site": site, "verdict": "nothing found"}])
    assert line.import_verdicts(store, table) == 1
    line.record_verdict(store, site, "confirmed")
    assert line.import_verdicts(store, table) == 0
    assert site_at(store, 300)["on_work_list"]


def test_a_second_repair_with_its_own_date_is_imported(tmp_path):
    store = store_in(tmp_path)
    line.record_verdict(store, "S0001", "repaired", date=datetime.date(2024, 3, 1))
    table = pd.DataFrame([{"site": "S0001", "verdict": "repaired", "verdict_date": "2024-09-01"}])
    assert [line.import_verdicts(store, table) for _ in range(2)] == [1, 0]


@pytest.mark.parametrize(
    ("between", "note"), [("\t", "dip of 2 mm"), (" ,", "dip of 2 mm"), (",", "汗慈苟底" * 3)]
)
def test_a_note_is_imported_as_it_was_written(tmp_path, between, note):
    rows = [
        ("site", "verdict", "found_kind", "note", "verdict_date"),
        ("S0001", "confirmed", "joint", note, "2024-07-03"),
        ("S0002", "nothing found", "", "già molato", "2024-07-14"),
        ("S0003", "repaired", "weld", "ok", "2024-07-15"),
    ]
    (file := tmp_path / "a.csv").write_text("\n".join(map(between.join, rows)), encoding="utf-8")
    line.import_verdicts(store := store_in(tmp_path), file)
    assert list(line.verdicts(store)["note"]) == [note, "già molato", "ok"]


def test_a_verdict_from_before_an_undated_run_was_added_does_not_answer_it(store):
    add_run(store, passage(), date=day(0))
    add_run(store, passage(seed=3))
    line.record_verdict(store, site_at(store, KEPT_M)["site"], "nothing found", date=day(10))
    assert site_at(store, KEPT_M)["reason"] == line.Reason.UNANSWERED
    line.set_date(store, 2, day(5))
    assert site_at(store, KEPT_M)["reason"] == line.Reason.VERDICT


def test_a_closed_site_that_a_back_dated_run_finds_again_is_named(store):
    add_run(store, passage(), date=day(0))
    line.record_verdict(store, site := site_at(store, KEPT_M)["site"], "repaired", date=day(10))
    note = add_run(store, passage(seed=3), date=day(20 - 365)).notes[0]
    assert "1 closed site again" in note
    assert f"{site} (intervention)" in note
