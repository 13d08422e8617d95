"""The store's file: its earlier format, and its lock."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from lines import LINE, add_run, run, site_at, store_in
from runs import joints, simulated

from railsift import RailsiftError, line
from railsift.line.store import open_store

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture
def old(tmp_path):
    """Written by the release that had format 1, from the four runs of `lines.run`."""
    return Path(shutil.copy(FIXTURES / "format_1.line", tmp_path))


def columns_of(store):
    query = (
        "SELECT t.name, c.name, c.type FROM sqlite_master t LEFT JOIN pragma_table_info(t.name) c"
    )
    with closing(sqlite3.connect(store)) as connection:
        return set(connection.execute(query))


@pytest.mark.parametrize("changed", [False, True])
def test_format_1_opens_whole_and_only_a_change_migrates_it(old, changed):
    before = old.read_bytes()
    if changed:
        line.set_place(old, name="North")
        assert columns_of(old) == columns_of(store_in(old.parent, 1))
    listed = pd.read_csv(FIXTURES / "format_1.sites.csv", dtype={"track": str})
    line.sites(old).to_csv(file := old.with_suffix(".csv"), index=False)
    now = pd.read_csv(file, dtype={"track": str})[listed.columns]
    # Growth is fitted anew, and starts afresh at a repair.
    growth = ["growth_pct", "growth_error_pct", "growth_per"]
    # Kinds are named again too, by whichever network is shipped now.
    assert now["kind_confidence"].tolist() == pytest.approx(listed["kind_confidence"], abs=0.05)
    kept = listed.columns.drop([*growth, "kind_confidence"])
    pd.testing.assert_frame_equal(now[kept], listed[kept])
    not_repaired = listed["verdict"] != "repaired"
    pd.testing.assert_frame_equal(now[growth][not_repaired], listed[growth][not_repaired], atol=3)
    assert list(line.runs(old)["date"]) == [f"2025-0{month}-02" for month in range(3, 7)]
    assert list(line.verdicts(old)["verdict"]) == ["confirmed", "repaired", "nothing found"]
    assert list(line.history(old, "S0003")["seen"]) == [True, True, True, False]
    assert line.recall(old).recall == 0.5
    assert (old.read_bytes() != before) == changed


def test_a_migrated_store_takes_and_gives_up_runs(old):
    line.remove_run(old, 4)
    before = line.sites(old)
    assert add_run(old, run(3)).new_sites == 1
    assert site_at(old, 1200)["site"] == "S0006"
    line.remove_run(old, 5)
    pd.testing.assert_frame_equal(line.sites(old), before)


def test_a_migrated_store_finds_changes_and_takes_both_quantities(old):
    before = line.sites(old).set_index("site")
    for seed, quantity in {11: "force", 12: "acceleration"}.items():
        scenario = LINE.changed({"seed": seed, "km": 0.5, "sensor.quantity": quantity})
        add_run(old, simulated(joints(150, depth_mm=0.3) if seed == 12 else None, scenario))
    assert set(line.runs(old)["unit"]) == {"kN", "m/s2"}
    assert line.changes(old)["position_m"].round().tolist() == [150]
    kept = ["rail", "position_m", "address", "verdict", "note"]
    now = line.sites(old).set_index("site")
    pd.testing.assert_frame_equal(now.loc[before.index, kept], before[kept])


def test_a_store_in_use_on_another_computer_is_left_alone(old, monkeypatch):
    monkeypatch.setattr("railsift.line.store.locking.WAIT_S", 0.05)
    (lock := Path(f"{old}.lock")).write_text("depot-pc 1234\n")
    for use in (line.sites, lambda store: line.remove_run(store, 1)):
        with pytest.raises(RailsiftError, match=r"in use on depot-pc.*delete format_1\.line\.lock"):
            use(old)
    lock.unlink()
    assert len(line.runs(old)) == 4
    assert list(old.parent.iterdir()) == [old]


def test_a_store_in_a_read_only_folder_can_be_read(old, monkeypatch):
    def deny(path, *_, **__):
        raise PermissionError(13, "Access is denied", str(path))

    monkeypatch.setattr(Path, "open", deny)
    assert len(line.runs(old)) == 4
    with pytest.raises(RailsiftError, match="Access is denied"):
        line.remove_run(old, 1)


def test_questions_within_one_reading_share_it_and_cannot_alter_each_other(tmp_path):
    store = store_in(tmp_path, runs=1)
    with open_store(store):
        first = line.sites(store)
        first.loc[:, "reason"] = "altered"
        assert "altered" not in line.sites(store)["reason"].tolist()
    line.record_verdict(store, "S0001", "confirmed")
    assert "confirmed" in line.sites(store)["verdict"].tolist()
