"""Commands under the conditions of Windows, simulated."""

import io
import sys
from pathlib import Path, PurePosixPath, PureWindowsPath

import pandas as pd
import pytest
from runs import joints, simulated

import railsift
from railsift.fleet.archive import folder_names

BYTE_ORDER_MARK = b"\xef\xbb\xbf"


def test_output_redirected_to_a_code_page_keeps_what_it_can(railsift_command, monkeypatch):
    Path("run.csv").write_text(
        "time_s,speed_kmh,Q_kN,strain [µε]\n0,80,75,1\n0.001,80,75,2\n", "utf-8"
    )
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", file := io.TextIOWrapper(io.BytesIO(), "cp1252"))
        assert railsift_command("info", "run.csv").code == 0
    file.flush()
    assert "µ\\u03b5" in file.buffer.getvalue().decode("cp1252")


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        (["C:/a/may.csv", "D:/b/june.csv"], ["may", "june"]),
        (
            ["C:/a/run.csv", "D:/a/run.csv", "//depot/runs/run.csv"],
            ["C/a/run_csv", "D/a/run_csv", "depot_runs/run_csv"],
        ),
        (["C:/all/a/run.csv", "c:/ALL/b/RUN.csv"], ["a/run_csv", "b/RUN_csv"]),
        (["C:/run.csv", "C:/run..csv", "C:/run .csv"], ["run", "run__csv", "run _csv"]),
    ],
)
def test_runs_on_any_drives_get_a_folder_each(paths, names):
    assert folder_names(list(map(PureWindowsPath, paths))) == names


def test_runs_that_share_only_the_root_stay_inside_the_output():
    paths = [PurePosixPath("/a/run.csv"), PurePosixPath("/b/run.csv")]
    assert folder_names(paths) == ["a/run_csv", "b/run_csv"]


def test_accents_reach_excel_in_runs_and_in_combined_tables(railsift_command, monkeypatch):
    monkeypatch.setattr("railsift.fleet.archive.map_jobs", lambda work, jobs, **_: map(work, jobs))
    railsift.write(simulated(joints(300, depth_mm=3), km=1), "plain.parquet")
    samples = pd.read_parquet("plain.parquet").rename(columns={"Q1L_kN": "Qù_kN"})
    railsift.write(railsift.read(samples, signal="Qù_kN"), "Forlì.csv")
    for _ in range(2):
        outcome = railsift_command("detect", "plain.parquet", "Forlì.csv", "-o", "out")
        assert outcome.code == 0, outcome.err
    for name in ("Forlì.csv", "out/runs.csv", "out/events.csv", "out/Forlì/events.csv"):
        content = Path(name).read_bytes()
        assert content.startswith(BYTE_ORDER_MARK) and content.count(BYTE_ORDER_MARK) == 1
    assert set(pd.read_csv("out/events.csv")["run"]) == {"plain", "Forlì"}
