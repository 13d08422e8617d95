import errno
import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from runs import PLACES_M, four_squats, simulated

import railsift
from railsift.report import RESULT_FILES, files


@pytest.fixture(scope="module")
def run_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("runs") / "run.parquet"
    railsift.write(four_squats(), path)
    return path


def everything():
    return sorted(path.as_posix() for path in Path().rglob("*"))


def test_demo_finds_most_of_what_it_injects(railsift_command):
    code, out, _ = railsift_command("demo")
    assert code == 0
    assert "simulated" in out
    events, truth = pd.read_csv("demo/events.csv"), pd.read_csv("demo/truth.csv")
    assert railsift.evaluate(events, truth).f1.value > 0.8
    assert Path("demo/report.html").stat().st_size > 0


def test_detect_writes_its_four_files(railsift_command, run_file):
    code, out, _ = railsift_command("detect", run_file, "--false-alarms-per-100km", 1, "-o", "a/b")
    assert code == 0
    assert "99.8% of 3.00 km assessed" in out
    assert everything() == ["a", "a/b", *sorted(f"a/b/{name}" for name in RESULT_FILES)]
    events = pd.read_csv("a/b/events.csv")
    assert sorted(events["position_m"]) == pytest.approx(PLACES_M, abs=0.5)
    assert {"rail", "channels", "speed_kmh", "peak", "unit", "score"} <= set(events)
    assert {"channel", "start_m", "end_m", "reason"} <= set(pd.read_csv("a/b/not_assessed.csv"))
    summary = json.loads(Path("a/b/summary.json").read_text())
    assert summary["input"]["sha256"] == [hashlib.sha256(run_file.read_bytes()).hexdigest()]
    assert summary["settings"]["false_alarms_per_100km"] == 1


def test_simulate_inject_train_detect_and_evaluate_fit_together(railsift_command):
    Path("forest.toml").write_text("[iforest]\ntrees = 30\n")
    steps = [
        "simulate --km 3 --seed 1 --set speed.max_kmh=210 -o healthy.mf4",
        "simulate --km 3 --seed 1 --set speed.max_kmh=210 --set track.seed=2 -o other.csv",
        "inject other.csv --count 9 --set scale=4 -o injected.parquet --truth truth.csv",
        "train healthy.mf4 --detector iforest --settings forest.toml -o forest",
        "train healthy.mf4 --detector lof --features space --set lof.neighbours=100 -o model",
        "detect injected.parquet --model model -o out",
        "evaluate out/events.csv truth.csv",
    ]
    for step in steps:
        code, out, err = railsift_command(*step.split())
        assert code == 0, err
    assert "TP 9" in out
    assert "false alarms per 100 km" in out
    assert railsift.load_model("forest").settings.iforest.trees == 30


def test_the_setup_file_from_info_is_accepted_and_never_overwritten(railsift_command, run_file):
    code, out, _ = railsift_command("info", run_file, "--write-setup", "setup.toml")
    assert (code, "Q1L_kN" in out) == (0, True)
    assert railsift_command("detect", run_file, "--setup", "setup.toml", "-o", "out").code == 0
    assert railsift_command("info", run_file, "--write-setup", "setup.toml").code == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("detect nowhere.csv -o out", "nowhere.csv"),
        ("detect empty.csv -o out", "empty"),
        ("detect tiny.csv -o out", "longer"),
        ("detect bare.csv --signal a --speed b:km/h --rate 5000 -o out", "unit"),
        ("detect RUN --signal Q9 -o out", "Q9"),
        ("detect RUN --model empty.csv -o out", "damaged"),
        ("detect RUN --model nowhere -o out", "nowhere"),
        ("detect RUN --detector magic -o out", "matched"),
        ("detect RUN --false-alarms-per-100km 0 -o out", "false_alarms_per_100km"),
        ("detect RUN --set lof.friends=3 -o out", "lof.neighbours"),
        ("detect RUN --set tile_m -o out", "NAME=VALUE"),
        ("detect RUN -o empty.csv", "not a folder"),
        ("train tiny.csv --detector lof -o model", "longer"),
        ("train short.csv -o short.csv", "is an input"),
        ("simulate --km -1 -o run.csv", "km"),
        ("simulate --km 1 -o run.doc", "parquet"),
        ("simulate --km 1 --defects 500 -o run.csv", "not 500"),
        ("inject RUN -o same.csv --truth same.csv", "same path"),
        ("inject short.csv --count 1 -o short.csv --truth truth.csv", "short.csv"),
        ("evaluate many.csv many.csv", "several runs"),
        ("evaluate bare.csv bare.csv", "position_m"),
    ],
)
def test_bad_input_gets_one_sentence_and_leaves_nothing(
    railsift_command, run_file, arguments, cause
):
    Path("empty.csv").touch()
    Path("many.csv").write_text("run,position_m\na,10\nb,20\n")
    Path("bare.csv").write_text("a,b\n" + "80.1,200\n79.9,200\n" * 50)
    railsift.write(simulated(km=0.12), "short.csv")
    Path("tiny.csv").write_text("".join(Path("short.csv").read_text().splitlines(True)[:300]))
    before, short = everything(), Path("short.csv").read_bytes()
    code, _, err = railsift_command(
        *(run_file if word == "RUN" else word for word in arguments.split())
    )
    assert code == 1
    assert err.splitlines()[-1].startswith("Error: ")
    assert cause in err
    assert (everything(), Path("short.csv").read_bytes()) == (before, short)


@pytest.mark.parametrize(
    "failure", [KeyboardInterrupt(), OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))]
)
def test_an_interrupted_write_leaves_the_earlier_results_whole(
    railsift_command, run_file, monkeypatch, failure
):
    railsift_command("detect", run_file, "-o", "out")
    before = {path: path.read_bytes() for path in Path("out").iterdir()}

    def fail(*_, **__):
        raise failure

    monkeypatch.setattr(files, "page", fail)
    for folder in ("out", "new"):
        assert railsift_command("detect", run_file, "--detector", "peak", "-o", folder).code != 0
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == before
    assert [path.name for path in Path().iterdir()] == ["out"]


@pytest.mark.parametrize("name", ["events.csv", "not_assessed.csv"])
def test_a_table_with_a_column_of_the_users_is_kept(railsift_command, run_file, name):
    arguments, table = ("detect", run_file, "--detector", "peak", "-o", "out"), Path("out", name)
    assert railsift_command(*arguments).code == 0
    pd.read_csv(table).assign(remarks="seen on site").to_csv(table, index=False, sep=";")
    edited = table.read_bytes()
    code, _, err = railsift_command(*arguments)
    assert (code, "no column added" in err, table.read_bytes() == edited) == (1, True, True)


def test_a_result_never_replaces_its_input(railsift_command):
    railsift.write(simulated(km=0.5), "events.csv")
    code, _, err = railsift_command("detect", "events.csv", "-o", ".")
    assert (code, "is an input" in err) == (1, True)


def test_help_and_detect_leave_heavy_libraries_unloaded(run_file, tmp_path):
    def loaded(*arguments):
        command = [sys.executable, "-X", "importtime", "-m", "railsift", *map(str, arguments)]
        lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        return {line.rpartition("|")[2].strip() for line in lines.splitlines()}

    assert not loaded("--help") & {"numpy", "pandas", "numba"}
    assert not loaded("detect", run_file, "-o", tmp_path) & {"sklearn", "scipy.signal", "asammdf"}
