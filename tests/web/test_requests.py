import io
import json
import zipfile
from threading import Barrier, Event

import pandas as pd
import pytest
from runs import PLACES_M, from_samples, samples_of, simulated

import railsift
from railsift.report import RESULT_FILES
from railsift.web.jobs import Jobs


def table(packed):
    return pd.DataFrame(packed["$table"])


@pytest.mark.parametrize(
    ("name", "content"),
    [("empty.csv", b""), ("words.csv", b"no\nnumbers\n"), ("cut.parquet", b"PAR1 and no more")],
)
def test_a_bad_upload_gets_the_command_lines_sentence(app, folder, railsift_command, name, content):
    (folder.parent / name).write_bytes(content)
    told = railsift_command("detect", name, "-o", "out").err
    assert f"Error: {app.upload(name, content).json()['error']}" == told
    assert [path.name for path in folder.iterdir()] == ["run.parquet"]


def test_an_upload_replaces_nothing(app, folder, run_file):
    kept = [app.upload("run.parquet", run_file.read_bytes()).json()["path"] for _ in range(2)]
    assert kept == ["uploads/run.parquet", "uploads/run (2).parquet"]
    assert (folder / kept[1]).read_bytes() == run_file.read_bytes()


def test_bad_choices_are_refused_before_any_job(app):
    reading = {"path": "run.parquet"}
    for order, words in (
        ({"reading": reading | {"speed": "nope"}}, "nope"),
        ({"reading": reading, "changes": {"detector": "magic"}}, "Setting detector cannot be"),
        ({"reading": reading, "model": "run.parquet"}, "run.parquet is damaged or is not"),
        ({"reading": reading | {"rate_hz": "fast"}}, "rate_hz"),
    ):
        assert words in app.post("runs", order).json()["error"]
    assert app.get("jobs").json() == []
    assert "run it again" in app.get("runs/gone").json()["error"]


def test_a_job_that_fails_says_why(app, folder):
    run = simulated(km=0.03)
    railsift.write(from_samples(run, samples_of(run)[:300]), folder / "short.parquet")
    status = app.over(app.post("runs", {"reading": {"path": "short.parquet"}}))
    assert status["state"] == "failed"
    assert "too short" in status["error"]


def test_downloads_at_another_rate_are_what_detect_writes(app, folder, tmp_path):
    job = app.run()
    result = railsift.detect(railsift.read(folder / "run.parquet"), false_alarms_per_100km=1000)
    railsift.save(result, tmp_path / "out")
    assert len(result.events) > len(table(app.get(f"runs/{job}").json()["events"]))
    for name in RESULT_FILES:
        downloaded = app.get(f"runs/{job}/files/{name}", rate=1000).content
        assert downloaded == (tmp_path / "out" / name).read_bytes(), name


def test_a_downloaded_model_can_be_uploaded_and_chosen(app):
    model = app.get(f"runs/{app.run(changes={'detector': 'peak'})}/files/model.railsift", rate=20)
    kept = app.upload("mine", model.content).json()
    assert kept["kind"] == "model"
    settings = app.get(f"runs/{app.run(model=kept['path'])}").json()["summary"]["settings"]
    assert (settings["detector"], settings["false_alarms_per_100km"]) == ("peak", 20)


def test_two_runs_at_once_both_finish_with_their_own_results(app, folder):
    railsift.write(simulated(km=1), folder / "healthy.parquet")
    paths = ("run.parquet", "healthy.parquet")
    started = [app.post("runs", {"reading": {"path": path}}) for path in paths]
    found = [table(app.get(f"runs/{app.over(job)['id']}").json()["events"]) for job in started]
    assert sorted(found[0]["position_m"]) == pytest.approx(PLACES_M, abs=1)
    assert found[1].empty


def test_two_jobs_work_side_by_side_and_one_can_be_cancelled():
    jobs, together, cancelled = Jobs(str), Barrier(3, timeout=60), Event()

    def work(progress):
        together.wait()
        cancelled.wait(60)
        progress("Going on", 0.5)
        done.set()
        return "outcome"

    done = Event()
    kept, stopped = jobs.start("run", "kept", work), jobs.start("run", "stopped", work)
    together.wait()
    jobs.cancel(stopped.id)
    cancelled.set()
    done.wait(60)
    jobs.close()
    assert (kept.state, stopped.state) == ("done", "cancelled")
    assert jobs.outcome(kept.id, str) == "outcome"


def test_verdicts_survive_a_restart(serving):
    verdict = {"site": "S0002", "verdict": "confirmed", "kind": "weld", "note": "<b>"}
    with serving() as app:
        added = app.over(app.post("line/runs", {"run": app.run(), "rate": 5}, store="a.sqlite"))
        assert added["state"] == "done"
        app.post("line/verdicts", verdict, store="a.sqlite").raise_for_status()
    with serving() as app:
        sites = table(app.get("line", store="a.sqlite").json()["sites"]).set_index("site")
    assert sites.loc["S0002", ["verdict", "found_kind", "note"]].tolist() == [
        "confirmed",
        "weld",
        "<b>",
    ]
    assert (sites["verdict"] != "").sum() == 1


def test_exports_need_coordinates_and_several_flights_come_as_one_zip(app, folder):
    app.over(app.post("line/runs", {"run": app.run(), "rate": 5}, store="a.sqlite"))
    flight = {"height_m": 30, "offset_m": 20, "range_m": 500}
    wanted = {"ending": ".plan", "sites": ["S0001", "S0004"], "flight": flight}
    assert "coordinates" in app.post("line/exports", wanted, store="a.sqlite").json()["error"]
    (folder / "route.csv").write_text("km,latitude,longitude\n0,45,9\n3,45.027,9\n")
    app.post("line/place", {"tables": {"route": "route.csv"}}, store="a.sqlite").raise_for_status()
    archive = zipfile.ZipFile(
        io.BytesIO(app.post("line/exports", wanted, store="a.sqlite").content)
    )
    assert [json.loads(archive.read(name))["fileType"] for name in archive.namelist()] == [
        "Plan"
    ] * 2

    app.client.delete("/api/line/runs/1", params={"store": "a.sqlite"}).raise_for_status()
    assert table(app.get("line", store="a.sqlite").json()["runs"]).empty


def test_a_remedy_names_a_field_of_the_app(app):
    app.upload("unitless.csv", b"time_s,speed,Q1L_kN\n0,50,100\n0.001,50,101\n0.002,50,99\n")
    problem = app.post("info", {"path": "uploads/unitless.csv"}).json()["problem"]
    assert 'use "speed" in the channel table with its unit' in problem
