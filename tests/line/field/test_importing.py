"""Verdicts from tables: which run they answer, how they rank, and their dates."""

import datetime

import pandas as pd
import pytest
from lines import KEPT_M, add_run, day, passage, site_at

from railsift import RailsiftError, line
from railsift.line.dates import parse_date
from railsift.report.exports import export


@pytest.fixture
def store(store):
    add_run(store, passage(), date=day(0))
    return store


def filled(store, verdict, **cells):
    return line.sites(store).query("site == 'S0001'").assign(verdict=verdict, **cells)


@pytest.mark.parametrize("dropped", [[], ["row_key"], ["row_key", "runs_seen"]])
def test_an_old_sheet_does_not_close_a_site_that_a_later_run_raised(store, dropped):
    old = filled(store, "nothing found").drop(columns=dropped)
    add_run(store, passage(seed=3), date=day(10))
    assert line.import_verdicts(store, old) == 1
    assert site_at(store, KEPT_M)["reason"] == line.Reason.UNANSWERED
    line.import_verdicts(store, filled(store, "repaired").drop(columns=dropped))
    assert not site_at(store, KEPT_M)["on_work_list"]


def test_verdicts_rank_by_date_and_can_be_withdrawn(store):
    line.record_verdict(store, "S0001", "confirmed", date=day(9))
    line.record_verdict(store, "S0001", "nothing found", date=day(3))
    assert list(site_at(store, KEPT_M)[["verdict", "on_work_list"]]) == ["confirmed", True]
    exported = line.sites(store)
    assert line.withdraw_verdict(store, "S0001", date=day(9))["verdict"] == "confirmed"
    assert line.import_verdicts(store, exported) == 0
    assert not site_at(store, KEPT_M)["on_work_list"]
    line.withdraw_verdict(store, "S0001")
    assert site_at(store, KEPT_M)["on_work_list"]
    assert line.verdicts(store).empty


def test_a_run_from_before_a_repair_does_not_reopen_it(store):
    line.record_verdict(store, "S0001", "repaired", date=day(9))
    add_run(store, passage("gain", 4), date=day(5))
    assert site_at(store, KEPT_M)["reason"] == line.Reason.VERDICT


@pytest.mark.parametrize("date", ["", "2025-02-01"])
@pytest.mark.parametrize("way", ["one table", "three tables", "three exports", "one export"])
def test_the_last_of_three_verdicts_on_one_day_stands(store, way, date):
    words, first = ["confirmed", "repaired", "confirmed"], filled(store, "")
    table = pd.DataFrame({"site": "S0001", "verdict": words, "verdict_date": date})
    tables = {
        "one table": [table],
        "three tables": (table[row : row + 1] for row in range(3)),
        "three exports": (filled(store, word, verdict_date=date) for word in words),
        "one export": (first.assign(verdict=word, verdict_date=date) for word in words),
    }
    assert sum(line.import_verdicts(store, own) for own in tables[way]) == 3
    assert list(site_at(store, KEPT_M)[["verdict", "on_work_list"]]) == ["confirmed", True]


def test_an_untouched_file_is_never_imported_twice(store):
    filled(store, "confirmed").to_csv(file := store.with_suffix(".csv"), index=False)
    line.import_verdicts(store, file)
    line.record_verdict(store, "S0001", "repaired")
    assert line.import_verdicts(store, file) == 0


def test_verdicts_on_any_sheet_are_kept_from_an_export_and_imported(store):
    file = store.with_suffix(".xlsx")
    with pd.ExcelWriter(file, engine="xlsxwriter") as book:
        line.sites(store).to_excel(book, sheet_name="Sites", index=False)
        night = filled(store, "repaired", verdict_date=datetime.datetime(2025, 2, 1, 3))
        night.to_excel(book, sheet_name="Night shift", index=False)
    with pytest.raises(RailsiftError, match="holds verdicts"):
        export(line.work_list(store), file)
    assert line.import_verdicts(store, file) == 1
    assert list(line.verdicts(store)["verdict_date"]) == ["2025-02-01"]
    assert not line.holds_new_verdicts(store, file)


@pytest.mark.parametrize(
    "cell",
    [
        *("2025-03-31 00:00:00", "31.03.2025", "31.3.25", "31/03/2025", "3/31/2025 12:00 AM"),
        *("31-03-2025", "31-Mar-25", "Monday, March 31, 2025", "2025/3/31", "2025. 03. 31."),
        *("2025年3月31日", "45747", "20250331"),
    ],
)
def test_a_date_is_read_as_excel_saves_it(cell):
    assert parse_date(cell) == "2025-03-31"


def test_only_an_ambiguous_date_is_refused(store):
    file = store.with_suffix(".csv")
    file.write_text("site;verdict;verdict_date\nS0001;confirmed;03/04/2025\n")
    with pytest.raises(RailsiftError, match="may be 2025-03-04 or 2025-04-03"):
        line.import_verdicts(store, file)
    file.write_text(file.read_text() + "S0002;confirmed;25/04/2025\n")
    line.import_verdicts(store, file)
    assert list(line.verdicts(store)["verdict_date"]) == ["2025-04-03", "2025-04-25"]
    saved_by_excel = filled(store, "confirmed", verdict_date="4/3/2025", last_seen="1/1/2025")
    assert line.import_verdicts(store, saved_by_excel) == 0
