from threading import Barrier, Event

import pytest
from lines import store_in
from runs import PLACES_M, from_samples, samples_of, simulated

import railsift
from railsift.web.jobs import Jobs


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


def test_only_what_the_app_put_in_the_folder_is_deleted(app, folder, run_file):
    kept = app.upload("run.parquet", run_file.read_bytes()).json()["path"]
    (folder / "uploads" / "link.parquet").symlink_to(folder / kept)
    store_in(folder / "uploads", runs=1)
    for name in ("run.parquet", "uploads/main.line", "uploads/link.parquet", "uploads"):
        assert app.delete("files", name=name).status_code == 400
        assert (folder / name).exists()
    assert app.delete("files", name=kept).is_success
    assert not (folder / kept).exists()


def test_bad_choices_are_refused_before_any_job(app):
    filled = app.filled("run.parquet")
    for order, words in (
        ({"table": {"rows": {"nope": {"role": "signal"}}}}, "nope"),
        ({"changes": {"detector": "magic"}}, "Setting detector cannot be"),
        ({"model": "run.parquet"}, "run.parquet is damaged or is not"),
        ({"table": filled["table"] | {"rate_hz": "fast"}}, "rate_hz"),
    ):
        assert words in app.post("runs", filled | order).json()["error"]
    assert app.get("jobs").json() == []
    assert "start it again" in app.get("jobs/gone").json()["error"]


def test_a_job_that_fails_says_why_and_stores_nothing(app, folder):
    run = simulated(km=0.03)
    railsift.write(from_samples(run, samples_of(run)[:300]), folder / "short.parquet")
    status = app.over(*app.start("short.parquet"))
    assert status["state"] == "failed"
    assert "too short" in status["error"]
    assert app.get("results").json() == []


def test_a_downloaded_model_can_be_uploaded_and_chosen(app):
    id = app.run(changes={"detector": "peak"})
    app.set_rate(id, 20)
    model = app.get("result/file", id=id, name="model.railsift", rate=20)
    kept = app.upload("mine", model.content).json()
    assert kept["kind"] == "model"
    row = app.get("result", id=app.run(model=kept["path"])).json()
    assert (row["detector"], row["rate"]) == ("peak", 20)


def test_two_runs_at_once_both_finish_with_their_own_results(app, folder):
    railsift.write(simulated(km=1), folder / "smooth.parquet")
    jobs = app.start("run.parquet", "smooth.parquet")
    found = [app.events(app.over(job)["result"]) for job in jobs]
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
