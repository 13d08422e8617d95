"""The docs agree with the product: examples run, and links lead somewhere."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer

import railsift
from railsift import cli
from railsift.io import read_table
from railsift.io.channels.setup import gather_choices

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
RELEASED_TUTORIAL = ROOT / "tests" / "fixtures" / "tutorial-0.1.md"


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def has_examples(page):
    """The API reference's examples are doctests, which test_api.py runs."""
    return any(language in ("python", "sh", "toml") for language, _ in blocks(page))


@pytest.fixture(scope="module")
def users_files(tmp_path_factory):
    """What the examples take for granted, simulated."""
    folder = tmp_path_factory.mktemp("docs")
    (folder / "archive").mkdir()
    line = railsift.Scenario(km=4).changed({"track.seed": 1})
    defects = railsift.place_defects(line, 4, scale=2)
    for seed, name in enumerate(["healthy", "other", "run", "march", "april", "archive/one"]):
        scenario = line.changed({"seed": seed, "km": 4 if seed < 2 else 1.5})
        railsift.write(
            railsift.simulate(scenario, defects[: 4 * (seed > 1)]), folder / f"{name}.mf4"
        )
    shutil.copy(folder / "run.mf4", folder / "archive/two.mf4")
    run = railsift.read(folder / "run.mf4")
    railsift.write(run, folder / "today.csv")
    railsift.train(run).save(folder / "train.model")
    for km in (1, 2):
        rails = np.random.default_rng(km).normal(size=(2, 1000))
        columns = {"Meter": km + np.arange(1000) / 1e5, "Left": rails[0], "Right": rails[1]}
        pd.DataFrame(columns).to_csv(folder / f"km{km}.csv", index=False)
    (folder / "assets.csv").write_text("name,type,km\nBridge 4,bridge,13+100\nT7,turnout,13+300\n")
    return folder


def run_line(line, railsift_command):
    """One line of a shell example. A cluster and the project's own tools are tested elsewhere."""
    words = shlex.split(
        line.rpartition("&&")[2].replace("uv run railsift", "railsift"), comments=True
    )
    if "railsift" not in words:
        return
    if "--scheduler" in words:
        typer.main.get_command(cli.app).commands[words[1]].make_context("railsift", words[2:])
    elif "|" in words:
        stand_ins = f"""
            logger() {{ cat today.csv; }}; mosquitto_pub() {{ cat; }}
            railsift() {{ "{sys.executable}" -m railsift "$@"; }}"""
        shell = ["bash", "-eo", "pipefail", "-c", f"{stand_ins}\n{line}"]
        messages = subprocess.run(shell, capture_output=True, check=True).stdout.splitlines()
        assert json.loads(messages[-1])["events"] > 0
    else:
        words = [path for word in words for path in (Path().glob(word) if "*" in word else [word])]
        ending = ["--until-idle", "0.2"] if words[1] == "watch" else []
        ending += ["--port", "0"] if words[1] == "serve" else []
        outcome = railsift_command(*words[1:], *ending)
        assert outcome.code == 0, (line, outcome.err)


@pytest.mark.parametrize(
    "page", [*filter(has_examples, PAGES), RELEASED_TUTORIAL], ids=lambda page: page.name
)
def test_examples_run_as_written(page, railsift_command, users_files, monkeypatch):
    monkeypatch.setattr("uvicorn.Server.run", lambda server, sockets: sockets[0].close())
    monkeypatch.setattr("railsift.cli.serve.launch", lambda address: None)
    monkeypatch.setattr("signal.signal", lambda number, handler: None)
    if not page.name.startswith(("tutorial", "service-trains")):  # They make their own files.
        shutil.copytree(users_files, Path(), dirs_exist_ok=True)
        Path("train.toml").write_text('[channels.Q1L_kN]\nrail = "left"\n')
    names = {}
    for language, code in blocks(page):
        if language == "python":
            exec(code, names)
        elif language == "toml":
            Path("example.toml").write_text(code)
            choices = gather_choices(setup="example.toml")
            assert choices.signals or choices.wheels
        elif language == "sh":
            for line in code.replace("\\\n", " ").splitlines():
                run_line(line, railsift_command)
    if page.name == "service-trains.md":
        sites = railsift.line.sites("metro.line").query("severity != 'minor'")
        np.testing.assert_allclose(sorted(sites["position_m"]), [400, 1100], atol=8)
        assert len(read_table("work.xlsx")) >= 2
    if page.name.startswith("tutorial"):
        found = railsift.evaluate(pd.read_csv("march/events.csv"), pd.read_csv("defects.csv"))
        assert found.recall.value >= 0.75
        assert len(read_table("work.xlsx")) > 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]


def test_the_reference_names_every_setting_and_column():
    text = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    result = railsift.detect(railsift.simulate(railsift.Scenario(km=0.5)))
    names = [*railsift.Settings.model_fields, *result.events, *vars(result.summary)]
    assert [name for name in names if not re.search(rf"[`(]{name}\b", text)] == []
