"""`detect` over many runs."""

import os
import shutil
import socket
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from runs import joints, simulated

import railsift


@pytest.fixture
def archive(tmp_path, monkeypatch):
    monkeypatch.setattr("railsift.fleet.archive.map_jobs", lambda work, jobs, **_: map(work, jobs))
    names = ["may/run.parquet", "june/run.parquet", "=sum.parquet"]
    for seed, name in enumerate(names):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        run = simulated(joints(300 + 100 * seed, depth_mm=3), km=1, seed=seed)
        railsift.write(run, tmp_path / name)
    return names


def statuses():
    return list(pd.read_csv("out/runs.csv")["status"])


def test_a_bad_file_fails_alone_and_the_rest_are_combined(railsift_command, archive):
    Path("bad.parquet").write_bytes(b"PAR1 and no more")
    outcome = railsift_command("detect", *archive, "bad.parquet", "gone.csv", "-o", "out")
    assert outcome.code == 1
    assert all(said in outcome.err for said in ("bad.parquet is", "gone.csv", "2 of 5 runs failed"))
    assert statuses() == ["done"] * 3 + ["failed"] * 2
    events = pd.read_csv("out/events.csv").drop_duplicates("run")
    assert list(events["run"]) == ["may/run_parquet", "june/run_parquet", "'=sum"]
    assert list(events["position_m"]) == pytest.approx([300, 400, 500], abs=1)
    own = Path("out/=sum/events.csv").read_text().splitlines()[1]
    assert f"'=sum,{own}" in Path("out/events.csv").read_text().splitlines()
    assert len(pd.read_csv("out/not_assessed.csv")) == 6
    assert not Path("out/bad").exists()
    assert "threshold is extrapolated" in pd.read_csv("out/runs.csv")["notes"][0]


def test_a_second_call_does_only_what_has_changed(railsift_command, archive):
    def again(*options):
        assert railsift_command("detect", *archive, "-o", "out", *options).code == 0
        return statuses()

    assert again() == ["done"] * 3
    combined = Path("out/events.csv").read_text()
    os.utime(archive[0], (0, 0))
    assert again() == ["unchanged"] * 3
    assert Path("out/events.csv").read_text() == combined
    shutil.copy(archive[0], archive[1])
    Path("out/=sum/report.html").unlink()
    assert again() == ["unchanged", "done", "done"]
    assert again("--false-alarms-per-100km", 9) == ["done"] * 3


def test_a_runs_doubts_are_told_even_when_it_is_skipped(railsift_command, archive, monkeypatch):
    def read(paths, **choices):
        doubts = ("The rate is a guess.",) * (paths[0].parent.name == "may")
        return replace(railsift.read(paths, **choices), doubts=doubts)

    monkeypatch.setattr("railsift.fleet.archive.read", read)
    for status in ("done", "unchanged"):
        outcome = railsift_command("detect", *archive[:2], "-o", "out")
        assert statuses() == [status] * 2
        assert "DOUBT: The rate is a guess." in outcome.out.splitlines()[1]
        assert list(pd.read_csv("out/runs.csv")["doubts"].notna()) == [True, False]


@pytest.mark.parametrize(
    ("options", "said"),
    [(["--set", "colour=red"], "no setting"), (["=sum.parquet"], "given twice")],
)
def test_what_would_fail_every_run_is_refused_at_once(railsift_command, archive, options, said):
    outcome = railsift_command("detect", *archive, *options, "-o", "out")
    assert outcome.code == 1 and said in outcome.err
    assert not Path("out").exists()


def test_a_scheduler_that_does_not_answer_gets_one_sentence(railsift_command, archive, monkeypatch):
    monkeypatch.setattr("railsift.fleet.workers._CONNECT_S", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        outcome = railsift_command("detect", archive[0], "-o", "out", "--scheduler", address)
    assert outcome.code == 1 and f"No Dask scheduler answers at {address}" in outcome.err
