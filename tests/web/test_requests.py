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


def test_a_remedy_names_a_field_of_the_app(app):
    app.upload("unitless.csv", b"time_s,speed,Q1L_kN\n0,50,100\n0.001,50,101\n0.002,50,99\n")
    problem = app.post("info", {"path": "uploads/unitless.csv"}).json()["problem"]
    assert 'use "speed" in the channel table with its unit' in problem
