"""The app under the conditions of Windows, simulated."""

import mimetypes
import os
from pathlib import Path

import psutil
import pytest
from runs import simulated

import railsift


def test_the_registry_cannot_change_the_type_of_a_script(app, monkeypatch):
    for ending in (".js", ".css", ".html"):
        monkeypatch.setitem(mimetypes.types_map, ending, "text/plain")
    assert mimetypes.guess_type("app.js")[0] == "text/plain"
    paths = ("/", "/app.js", "/views/common/dom.js", "/views/style.css")
    types = [app.client.get(path).headers["content-type"].partition(";")[0] for path in paths]
    assert types == ["text/html", "text/javascript", "text/javascript", "text/css"]


@pytest.mark.parametrize("ending", ["csv", "parquet", "mf4"])
def test_an_upload_is_closed_and_shareable_when_it_is_moved(app, tmp_path, monkeypatch, ending):
    """Windows cannot move an open file, and a file keeps the access list of a private folder."""
    railsift.write(simulated(km=0.02), run := tmp_path / f"run.{ending}")
    moves, replace = [], os.replace

    def watch(draft, place):
        is_open = str(draft) in [file.path for file in psutil.Process().open_files()]
        moves.append((is_open, Path(draft).parent.stat().st_mode == place.parent.stat().st_mode))
        replace(draft, place)

    monkeypatch.setattr(os, "replace", watch)
    answer = app.upload(f"C:run 12:30.{ending}", run.read_bytes()).json()
    assert answer["path"] == f"uploads/C-run 12-30.{ending}"
    assert moves == [(False, True)]


def test_an_upload_named_like_a_device_is_refused(app):
    assert "rename the file" in app.upload("Com1.csv", b"a,b").json()["error"]
