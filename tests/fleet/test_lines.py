"""A folder of runs is added in order of time, whatever else lies in it."""

from datetime import date, datetime

import pytest
from lines import passage

import railsift
from railsift import RailsiftError, line
from railsift.fleet.lines import add_runs
from railsift.line.dates import find_moment


@pytest.fixture
def folder(tmp_path, monkeypatch):
    # Workers are tested elsewhere, and slow to start.
    monkeypatch.setattr("railsift.fleet.lines.map_jobs", lambda work, jobs, **_: map(work, jobs))
    for seed, name in {0: "a 30.04.2025", 3: "b_20250302_1430", 1: "c_2025-03-02T0915"}.items():
        railsift.write(passage(seed=seed), tmp_path / f"{name}.parquet")
    (tmp_path / "b_broken.parquet").write_bytes(b"PAR1 and no more")
    (tmp_path / "notes.pdf").write_text("No recording.")
    return tmp_path


def test_a_folder_is_added_by_date_and_a_bad_file_stops_no_other(folder, monkeypatch):
    outcomes = list(add_runs(store := folder / "store", [folder]))
    assert [outcome.name[:3] for outcome in outcomes] == ["c_2", "b_2", "b_b", "a 3"]
    assert "b_broken.parquet" in outcomes[2].error
    assert list(line.runs(store)["date"]) == ["2025-03-02", "2025-03-02", "2025-04-30"]

    monkeypatch.setattr("railsift.fleet.lines.measure", None)
    again = [outcome.added for outcome in add_runs(store, [folder])]
    assert again == [line.Added(1), line.Added(2), None, line.Added(3)]


def test_one_date_for_many_runs_and_an_empty_folder_are_refused(folder):
    with pytest.raises(RailsiftError, match="date of one run"):
        list(add_runs(folder / "a.line", [folder], date=date(2025, 1, 1)))
    (folder / "empty").mkdir()
    with pytest.raises(RailsiftError, match="holds no recordings"):
        list(add_runs(folder / "a.line", [folder / "empty"]))


@pytest.mark.parametrize(
    ("name", "moment"),
    [
        ("Line12_2025_03_02.tdms", "2025-03-02"),
        ("20250302143005.mf4", "2025-03-02 14:30"),
        ("run 2 Mar 2025.csv", "2025-03-02"),
        ("02.03.2025.csv", "2025-03-02"),
        ("25-03-2025_001.csv", "2025-03-25"),
        ("03-04-2025.csv", None),
        ("2025-03-02 to 2025-04-02.csv", None),
        ("29990101.csv", None),
        ("serial_1220250302.csv", None),
    ],
)
def test_a_name_gives_a_date_only_if_it_has_exactly_one(name, moment):
    assert find_moment(None, name) == (moment and datetime.fromisoformat(moment))
    assert find_moment(clock := datetime(2024, 1, 1), name) == clock
