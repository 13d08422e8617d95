"""The line report as a saved page and as a workbook, for one store and for several."""

import json
import shutil

import openpyxl
import pandas as pd
import pytest
from lines import add_run, northward, passage, store_in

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
    sites = pd.read_excel(path)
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
