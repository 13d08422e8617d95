"""Results on disk: across a restart, a kill, and whatever the user does to the folder."""

import shutil
import subprocess
import sys

import httpx
import pandas as pd
import pytest
from runs import FOUR_WHEELS, PLACES_M, joints, simulated
from web.asking import App

import railsift
from railsift import line
from railsift.report import RESULT_FILES


def test_after_a_restart_another_rate_gives_the_files_of_detect(serving, folder, tmp_path):
    with serving() as app:
        id = app.run()
        zoomed = app.get("result/zoom", id=id, start_m=399, end_m=401).raise_for_status().content
    result = railsift.detect(railsift.read(folder / "run.parquet"), false_alarms_per_100km=1000)
    railsift.save(result, tmp_path / "out")
    (folder / "march").mkdir()
    (folder / "run.parquet").rename(folder / "march" / "run.parquet")
    with serving() as app:
        assert app.get("result/zoom", id=id, start_m=399, end_m=401).content == zoomed
        assert len(app.events(id)) == len(PLACES_M) < len(result.events)
        assert app.set_rate(id, 1000)["state"] == "done"
        for name in RESULT_FILES:
            downloaded = app.get("result/file", id=id, name=name, rate=1000).content
            assert downloaded == (tmp_path / "out" / name).read_bytes(), name
        assert "no longer at 5" in app.get("result/file", id=id, name="events.csv", rate=5).text
        for rate in (1, 200, 2, 50):
            last = app.post("result/rate", {"rate": rate}, id=id)
        app.over(last)
        assert [row["rate"] for row in app.get("results").json()] == [50]


def test_a_result_never_changes_to_follow_another_recording_of_its_name(serving, folder):
    with serving() as app:
        id = app.run()
    railsift.write(simulated(km=0.6), folder / "other.parquet")
    (folder / "other.parquet").replace(folder / "run.parquet")
    with serving() as app:
        assert "has changed since" in app.set_rate(id, 20)["error"]
        (folder / "run.parquet").unlink()
        assert "run.parquet is not in the app's folder" in app.set_rate(id, 20)["error"]
        assert len(app.events(id)) == len(PLACES_M)
        assert app.get("result/excerpt", id=id, middle_m=400, wheel=0).is_success
        assert app.get("result/file", id=id, name="events.csv", rate=5).is_success


def test_a_killed_server_loses_no_finished_result_and_no_verdict(serving, folder):
    command = [sys.executable, "-m", "railsift", "serve", "--port", "0"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = process.stdout.readline().split(" at ")[-1].split(";")[0]
            assert address.startswith("http://127.0.0.1:")
            with httpx.Client(base_url=address, timeout=300, trust_env=False) as client:
                app = App(client, address)
                id = app.run()
                app.over(app.post("line/runs", {"result": id}, store="a.line"))
                verdict = {"site": "S0001", "verdict": "confirmed"}
                app.post("line/verdicts", verdict, store="a.line").raise_for_status()
                app.post("result/name", {"name": "March"}, id=id).raise_for_status()
                app.start("run.parquet")
                app.post("result/rate", {"rate": 10}, id=id)
        finally:
            process.kill()
    with serving() as app:
        rows = app.get("results").json()
        assert "March" in [row["name"] for row in rows]
        assert all(len(app.events(row["id"])) == len(PLACES_M) for row in rows)
        assert app.get("line", store="a.line").json()["lines"][0]["results"].keys() == {"1"}
    assert line.sites(folder / "a.line").set_index("site")["verdict"]["S0001"] == "confirmed"


def test_a_damaged_result_says_so_and_only_the_apps_own_are_deleted(app, folder):
    id = app.run()
    for name in RESULT_FILES:
        (folder / "out").mkdir(exist_ok=True)
        shutil.copy(folder / id / name, folder / "out")
    (folder / id / "signal.parquet").write_bytes(b"PAR1")
    assert "missing or damaged" in app.get("result/zoom", id=id, start_m=0, end_m=1).text
    (folder / id / "result.json").write_text("{")
    own, written = app.get("results").json()
    assert "result.json is damaged" in own["problem"]
    assert (written["id"], sum(written["severities"].values())) == ("out", len(PLACES_M))
    for refused in (
        app.delete("result", id="out"),
        app.delete("result", id="railsift-results"),
        app.post("result/name", {"name": "mine"}, id="out"),
        app.post("result/rate", {"rate": 1}, id="out"),
    ):
        assert refused.status_code == 400
    assert app.delete("result", id=id).is_success
    assert [row["id"] for row in app.get("results").json()] == ["out"]
    assert list((folder / "railsift-results").iterdir()) == []


def test_an_explanation_is_of_the_rail_that_was_asked_for(app, folder):
    both = pd.concat([joints(300, depth_mm=1), joints(300.2, depth_mm=3).assign(rail="right")])
    railsift.write(simulated(both, km=0.8, **FOUR_WHEELS), folder / "both.parquet")
    events = app.events(id := app.run("both.parquet"))
    assert sorted(events["rail"]) == ["left", "right"]
    for event in events.itertuples():
        place = {"position_m": event.position_m, "channel": event.seen_by[0]}
        job = app.over(app.post("result/explanations", place, id=id))
        cause = app.get(f"explanations/{job['id']}").json()
        assert cause["rail"] == event.rail
        assert cause["channel"] in event.seen_by
        assert cause["rail_score"] == pytest.approx(event.score, rel=0.005)
