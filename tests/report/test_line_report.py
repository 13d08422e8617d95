"""The line report as a saved page and as a workbook, for one store and for several."""

import json
import re
import shutil

import numpy as np
import openpyxl
import pandas as pd
import pytest
from lines import add_run, dated_store_in, day, northward, passage, site_at, store_in
from playwright.sync_api import expect
from web.browsing import column, watched_page

from railsift import RailsiftError, line
from railsift.report.exports import Flight, export


@pytest.fixture(scope="module")
def other_track(tmp_path_factory):
    add_run(store := tmp_path_factory.mktemp("down") / "down.line", passage())
    return store


@pytest.fixture
def tracks(tmp_path, other_track):
    """Two stores with one file name, in which the same site names mean different places."""
    for name in ("up", "down"):
        (tmp_path / name).mkdir()
    return store_in(tmp_path / "up"), shutil.copy(other_track, tmp_path / "down" / "main.line")


def fill_in(path, verdicts):
    book = openpyxl.load_workbook(path)
    head, *rows = book["Sites"].rows
    place = [cell.value for cell in head].index
    for row in rows:
        if verdict := verdicts.get((row[place("store")].value, row[0].value)):
            row[place("verdict")].value = verdict
    book.save(path)


def test_each_store_takes_its_own_verdicts_from_a_rolled_up_workbook(tracks, tmp_path):
    up, down = tracks
    export(works := [*map(line.work_list, tracks)], path := tmp_path / "both.xlsx")
    export(works, path)
    sites = pd.read_excel(path, engine="openpyxl")
    assert len(sites) == sum(len(work.sites) for work in works)
    assert sites["on_work_list"].is_monotonic_decreasing
    fill_in(path, {("up/main.line", "S0001"): "confirmed", ("down/main.line", "S0001"): "repaired"})
    assert line.import_verdicts(up, path) == 1
    with pytest.raises(RailsiftError, match=r"holds verdicts that .*down"):
        export(works, path)
    with pytest.raises(RailsiftError, match="is kept"):
        export(works[0], path)
    renamed = down.rename(tmp_path / "renamed.line")
    with pytest.raises(RailsiftError, match="is kept"):
        export([works[0], line.work_list(shutil.copy(up, tmp_path / "copy.line"))], path)
    assert line.import_verdicts(renamed, path) == 1
    assert [line.verdicts(store)["verdict"].item() for store in (up, renamed)] == [
        "confirmed",
        "repaired",
    ]


def test_maps_roll_up_and_flights_do_not(tracks, tmp_path):
    for store in tracks:
        line.set_place(store, route=northward())
    works = [*map(line.work_list, tracks)]
    for _ in range(2):
        export(works, path := tmp_path / "both.geojson")
    names = [feature["id"] for feature in json.loads(path.read_text())["features"]]
    assert len(set(names)) == sum(len(work.sites) for work in works)
    with pytest.raises(RailsiftError, match="each line by itself"):
        export(works, tmp_path / "both.plan", Flight(height_m=30, offset_m=20))
    with pytest.raises(RailsiftError, match="given twice"):
        export(works[:1] * 2, tmp_path / "twice.html")


def test_the_page_replaces_only_an_earlier_line_report(tracks, tmp_path):
    work = line.work_list(tracks[1])
    for _ in range(2):
        export(work, tmp_path / "line.html")
    (own := tmp_path / "own.html").write_text("<!doctype html><title>railsift: a run</title>")
    with pytest.raises(RailsiftError, match="is not a line report"):
        export(work, own)


@pytest.fixture
def planned(tmp_path):
    """A falling line with a forecast, an asset and a record of work."""
    turnout = pd.DataFrame({"name": ["=T1"], "type": "turnout", "km": 18.51, "end_km": 18.48})
    line.set_place(store := dated_store_in(tmp_path), start_km=20, falling=True, assets=turnout)
    line.record_work(store, "tamping", date=day(75), from_km=19.05, to_km=19.15, note="<b>night")
    return store


def test_the_workbook_has_the_reports_tables_and_one_place_for_verdicts(planned, tmp_path):
    for _ in range(2):
        export(line.work_list(planned), path := tmp_path / "line.xlsx")
    sheets = pd.read_excel(path, sheet_name=None, engine="openpyxl")
    assert [title for title, sheet in sheets.items() if "verdict" in sheet] == [next(iter(sheets))]
    for title, table, name in (
        ("Since the last run", line.since_last_run, "change"),
        ("Forecast", line.forecast, "limit_date"),
        ("Work done", line.work, "outcome"),
        ("Assets", line.assets, "asset"),
        ("Condition", line.condition, "assessed"),
        ("Not seen lately", line.unseen, "span"),
    ):
        assert sheets[title][name].tolist() == table(planned)[name].tolist() != []
    assert "due" in sheets["Grinding plan"]


def test_the_saved_page_shows_changes_forecasts_and_condition_of_two_lines(
    browser, planned, other_track, tmp_path
):
    export([*map(line.work_list, (other_track, planned))], path := tmp_path / "line.html")
    new, growing = (site_at(planned, position_m) for position_m in (1200, 300))
    with watched_page(browser, path.as_uri()) as page:
        page.goto(path.as_uri())
        expect(page.locator("section h2")).to_have_text(
            [
                *("Since the last run", "Work list", "Forecast", "Grinding plan", "Work done"),
                *("Assets", "Condition", "Not seen lately", "Runs"),
            ]
        )
        changes = [len(line.since_last_run(store)) for store in (other_track, planned)]
        assert (
            sorted(column(page, "Changes", "Line")) == ["down"] * changes[0] + ["main"] * changes[1]
        )
        assert column(page, "Changes", "Change")[0] == "new"
        assert column(page, "Work done", "Note") == ["<b>night"]
        assert column(page, "Assets: turnout", "Asset") == ["=T1 (turnout)"]
        assert growing["limit_date"] in column(page, "Forecast", "Likeliest date")

        page.get_by_label("Rail", exact=True).select_option("left")
        assert set(column(page, "Sites", "Rail")) == {"left", "both"}

        def reveal(table, site):
            rows = page.get_by_role("group", name=table).get_by_role("row")
            rows.filter(has_text="main").get_by_role("button", name=site["site"]).click()
            expect(page.locator(".findings h3")).to_contain_text(f"main {site['site']}")

        reveal("Changes", new)
        captions = page.locator(".findings figcaption")
        expect(captions).to_contain_text(["Before: what 3 earlier", "After: run 4", "Difference"])
        drawn = page.locator(".findings path.difference").get_attribute("d")
        across, down = np.array(re.findall(r"([\d.]+),([\d.]+)", drawn), float).T
        assert across[np.abs(down - np.median(down)).argmax()] == pytest.approx(500, abs=150)

        reveal("Forecast", growing)
        expect(captions.first).to_contain_text("Depth in each run")
        limit = f"{growing['next_limit']} limit, {growing['limit_mm']:.2f} mm"
        expect(page.locator(".findings .legend").first).to_contain_text(limit)
        assert page.locator(".findings path.forecast").count() == 2

        # The new joint is on the left rail of the falling line, and only in the top row.
        table = line.condition(planned).query("rail == 'left'").nlargest(1, "depth_mm").iloc[0]
        area = page.locator(".diagram.runs").last.locator(".area").first
        low, high = line.condition(planned).agg({"from_km": "min", "to_km": "max"})
        share = (table["from_km"] + 0.05 - low) / (high - low)
        area.click(position={"x": share * area.bounding_box()["width"], "y": 4})
        expect(page.locator(".reading").last).to_contain_text(
            f"left rail, {day(90)}: {table['depth_mm']:.2f} mm"
        )


def test_a_page_of_some_sites_says_what_it_leaves_out(browser, planned, tmp_path):
    work = line.work_list(planned, only=[site_at(planned, 600)["site"]])
    export(work, path := tmp_path / "line.html")
    with watched_page(browser, path.as_uri()) as page:
        page.goto(path.as_uri())
        left_out = len(line.sites(planned)) - 1
        expect(page.locator(".notice").last).to_contain_text(f"leaves out {left_out} sites")
        expect(page.locator("section").first).to_contain_text("changed no site in this report")
