import re
from pathlib import Path

import pandas as pd
import pytest
from runs import four_squats

import railsift

SMALL = ("--km", 2, "--inject", "count=9")


def page_of(folder):
    page = Path(folder, "report.html").read_text()
    assert all(source.startswith("data:") for source in re.findall(r'(?:src|href)="(.{5})', page))
    return page


def test_compare_writes_every_figure_and_keeps_a_users_names_as_text(railsift_command):
    name = "=<b>$x^$"
    pd.DataFrame({"time_s": [0, 0.002, 0.004], name: [0, 30, 0]}).to_csv("own.csv", index=False)
    chosen = ("--detector", "ocsvm,matched", "--features", "space", "--waveforms", "own.csv")
    outcome = railsift_command("compare", *SMALL, *chosen, "-o", "out")
    assert outcome.code == 0, outcome.err
    assert pd.read_csv("out/comparison.csv")["name"].tolist() == 2 * ["ocsvm space"] + 2 * [
        "matched"
    ]
    assert len(list(Path("out/figures").glob("*.pdf"))) == page_of("out").count("<img") == 8
    assert "=&lt;b&gt;" in page_of("out")
    assert set(pd.read_csv("out/truth.csv")["kind"]) == {f"'{name}"}


def test_tune_saves_the_winning_model(railsift_command):
    grid = ("--grid", "windows.keep=mean,mobility+moment_6")
    outcome = railsift_command("tune", *SMALL, *grid, "-o", "out")
    assert outcome.code == 0, outcome.err
    assert railsift.load_model("out/model.railsift").settings.windows.keep == (
        "mobility",
        "moment_6",
    )
    assert "windows.keep = mobility+moment_6" in page_of("out")


def test_campaign_takes_a_run_and_a_model(railsift_command):
    railsift.write(four_squats(), "run.parquet")
    railsift.train(four_squats()).save("model")
    design = ("--count", 50, "--inject", "kinds=spall", "--inject", "events=4")
    outcome = railsift_command("campaign", "run.parquet", "--model", "model", *design, "-o", "out")
    assert outcome.code == 0, outcome.err
    assert pd.read_csv("out/trials.csv")["kind"].tolist() == 50 * ["spall"]
    assert "4 events on the untouched run" in page_of("out")


def test_train_accepts_the_reduced_set_that_explain_writes(railsift_command):
    railsift.write(four_squats(), "run.parquet")
    outcome = railsift_command("explain", "run.parquet", "--events", 1, "-o", "out")
    assert "strongest band" in outcome.out, outcome.err
    railsift_command("train", "run.parquet", "--settings", "out/reduced.toml", "-o", "model")
    kept = pd.read_csv("out/features.csv").query("kept")["feature"]
    assert railsift.load_model("model").settings.windows.keep == tuple(kept)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("tune --grid ocsvm.nu=", "one or more values"),
        ("tune --grid gamma", "NAME=A,B"),
        ("tune --grid colour=red", "no setting colour"),
        ("compare --set colour=red", "no setting colour"),
        ("compare only.parquet", "a training run and a validation run"),
        ("compare --km 1 --inject count=81", "not 81"),
        ("compare --speed tacho --rate 5000", "leave out --speed and --rate"),
        ("campaign --km 1 --count 99999", "not 99,999"),
        ("campaign --detector lof:colour", "cannot be 'colour'"),
        ("campaign --inject smallest=3", "both smallest and largest"),
    ],
)
def test_bad_input_gets_one_sentence_and_leaves_nothing(railsift_command, arguments, words):
    outcome = railsift_command(*arguments.split(), "-o", "out")
    assert outcome.code == 1
    assert words in outcome.err
    assert not list(Path().iterdir())
