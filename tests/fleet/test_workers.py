"""Jobs on local cores and on a real Dask scheduler with two worker processes."""

import os
import subprocess
import sys

import pandas as pd
import pytest
from on_board import DETECTORS, day, model_of

import railsift
from railsift.fleet.archive import Order, detect_runs
from railsift.fleet.workers import map_jobs


@pytest.fixture(scope="module")
def address():
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"allowed_failures": 1, "dashboard_address": "127.0.0.1:0"},
        silence_logs=50,
    ) as cluster:
        yield cluster.scheduler_address


@pytest.fixture(params=["cores", "cluster"])
def scheduler(request):
    return request.getfixturevalue("address") if request.param == "cluster" else None


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    for name in "ab":
        railsift.write(day(), folder / f"{name}.parquet")
    return sorted(folder.iterdir())


@pytest.mark.parametrize("detector", DETECTORS)
def test_the_cluster_gives_the_files_that_one_process_does(detector, address, runs, tmp_path):
    model_of(detector).save(tmp_path / "model")
    order = Order(tmp_path / "model")
    detect_runs(runs[:1], tmp_path / "dask", order, scheduler=address)
    railsift.save(railsift.detect(railsift.read(runs[0]), model_of(detector)), tmp_path / "here")
    events = (tmp_path / "here/events.csv").read_text()
    assert (tmp_path / "dask/a/events.csv").read_text() == events
    assert events.count("\n") > 3


def test_outcomes_keep_their_order_and_errors_come_back(scheduler):
    assert list(map_jobs(sum, [(n, 1) for n in range(9)], scheduler=scheduler)) == [*range(1, 10)]
    with pytest.raises(ValueError, match="three"):
        list(map_jobs(int, ["1", "three"], scheduler=scheduler))


def test_a_worker_killed_in_mid_run_loses_no_run(address, runs, tmp_path):
    class DiesOnce(Order):
        def detect(self, paths):
            result = super().detect(paths)
            if paths[0].stem == "b" and not (tmp_path / "died").exists():
                (tmp_path / "died").touch()
                os.kill(os.getpid(), 9)
            return result

    table = detect_runs(runs, tmp_path / "out", DiesOnce(), scheduler=address)
    assert (tmp_path / "died").exists()
    assert list(table["status"]) == ["done", "done"]
    assert len(pd.read_csv(tmp_path / "out/events.csv")) == 2 * table["events"][0] > 0


def test_a_local_worker_that_dies_has_its_job_run_again(tmp_path):
    def work(job):
        if not (tmp_path / job).exists():
            (tmp_path / job).touch()
            os.kill(os.getpid(), 9)
        return job

    assert list(map_jobs(work, ["a", "b"])) == ["a", "b"]


def test_a_job_that_kills_every_worker_fails_alone(scheduler):
    def work(job):
        return os.kill(os.getpid(), 9) if job == "deadly" else job

    outcomes = map_jobs(work, ["a", "deadly", "b"], scheduler=scheduler, lost=str.upper)
    assert list(outcomes) == ["a", "DEADLY", "b"]


def test_the_death_of_every_worker_is_told_and_then_given_up_on(monkeypatch, capsys):
    from distributed import LocalCluster

    def die(_):
        os.kill(os.getpid(), 9)

    for name, seconds in {"_POLL_S": 0.05, "_RESTART_S": 0.1, "_NEXT_WORKER_S": 0.5}.items():
        monkeypatch.setattr(f"railsift.fleet.workers.{name}", seconds)
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with LocalCluster(n_workers=0, **local) as cluster:
        address = cluster.scheduler_address
        command = f"-m dask worker {address} --host 127.0.0.1 --no-nanny --no-dashboard".split()
        with subprocess.Popen([sys.executable, *command]) as worker:
            try:
                cluster.wait_for_workers(1, timeout=60)
                with pytest.raises(railsift.RailsiftError, match="has no workers"):
                    list(map_jobs(die, [1], scheduler=address))
            finally:
                worker.kill()
    assert capsys.readouterr().err.count("Waiting up to") == 1


def test_without_the_extra_the_install_command_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(railsift.RailsiftError, match=r"cluster extra.*pip install distributed"):
        list(map_jobs(abs, [1], scheduler="tcp://127.0.0.1:1"))
