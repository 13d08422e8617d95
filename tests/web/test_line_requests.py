import io
import json
import shutil
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing

import httpx
from lines import northward, site_at, store_in

from railsift import line


def test_a_killed_server_loses_no_verdict(folder):
    store = store_in(folder, runs=1)
    command = [sys.executable, "-m", "railsift", "serve", "--port", "0"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = process.stdout.readline().split(" at ")[-1].split(";")[0]
            httpx.post(
                f"{address}api/line/verdicts?store=main.line",
                json={"site": "S0002", "verdict": "confirmed", "note": "<b>"},
                timeout=300,
                trust_env=False,
            ).raise_for_status()
        finally:
            process.kill()
    assert line.verdicts(store)[["site", "note"]].to_numpy().tolist() == [["S0002", "<b>"]]


def test_undo_takes_back_its_own_verdict_and_only_once(app, folder):
    store = store_in(folder, runs=1)
    given = {"site": "S0001", "verdict": "repaired"}
    undo = {
        "site": "S0001",
        "entry": app.post("line/verdicts", given, store="main.line").json()["entry"],
    }
    line.record_verdict(store, "S0001", "confirmed")
    assert app.post("line/withdrawals", undo, store="main.line").is_success
    assert "no such verdict" in app.post("line/withdrawals", undo, store="main.line").text
    assert line.verdicts(store)["verdict"].tolist() == ["confirmed"]


def test_exports_need_coordinates_and_several_flights_come_as_one_zip(app, folder):
    store = store_in(folder, runs=1)
    sites = {"main.line": [site_at(store, position_m)["site"] for position_m in (300, 1700)]}
    flight = {"height_m": 30, "offset_m": 20, "range_m": 500}
    wanted = {"ending": ".plan", "sites": sites, "flight": flight}
    assert "coordinates" in app.post("line/exports", wanted).json()["error"]
    line.set_place(store, route=northward())
    archive = zipfile.ZipFile(io.BytesIO(app.post("line/exports", wanted).content))
    plans = [json.loads(archive.read(name)) for name in archive.namelist()]
    assert [plan["fileType"] for plan in plans] == ["Plan"] * 2


def test_only_the_folders_own_line_stores_are_read_changed_or_deleted(app, folder):
    outside = shutil.copy(store_in(folder, runs=1), folder.parent / "outside.line")
    before = outside.read_bytes()
    for name in ("../outside.line", str(outside), ".hidden.line"):
        for answer in (
            app.get("line", store=["main.line", name]),
            app.get("line/summary", store=name),
            app.get("line/sites/S0001", store=name),
            app.client.delete("/api/line", params={"store": name}),
            app.post("line/exports", {"ending": ".csv", "sites": {name: []}}),
            app.post("line/imports", {"file": name}, store="main.line"),
            app.post("line/imports", {"file": "run.parquet"}, store=name),
            app.post("line/place", {"tables": {"assets": name}}, store="main.line"),
            app.post("line/verdicts", {"site": "S0001", "verdict": "repaired"}, store=name),
            app.post("line/withdrawals", {"site": "S0001"}, store=name),
            app.post("line/runs/1/date", {"date": "2025-01-01"}, store=name),
            app.delete("line/runs/1", store=name),
            app.post("line/work", {"kind": "tamping", "date": "2025-01-01"}, store=name),
            app.delete("line/work/1", store=name),
            app.post("line/acceptances", {"sites": ["S0001"]}, store=name),
            app.post("line/acceptances/withdrawals", {"sites": ["S0001"]}, store=name),
            app.post("line/limits", {"asset_type": "weld"}, store=name),
            app.post("line/horizon", {"days": 1}, store=name),
        ):
            assert "not a file in the app's folder" in answer.json()["error"]
    assert outside.read_bytes() == before
    with closing(sqlite3.connect(folder / "other.sqlite")) as database:
        database.execute("CREATE TABLE wages (amount)")
    for name in ("run.parquet", "other.sqlite"):
        assert "not a line store" in app.client.delete(f"/api/line?store={name}").text
        assert (folder / name).exists()
