"""The channel table and setups: what the form shows, and how its choices read a run."""

import tomllib

import numpy as np
import pandas as pd
import pytest
from runs import simulated, with_lateral
from web.recordings import SETUP, logger_table, receiver_table

import railsift


@pytest.fixture
def logged(folder):
    logger_table().to_parquet(folder / "log.parquet")
    return "log.parquet"


def used(sheet):
    rows = sheet["table"]["rows"].items()
    return {name: row["role"] for name, row in rows if row["role"]}


def checked(app, filled):
    return app.post("sheet/check", filled).raise_for_status().json()


def saved(app, folder, filled):
    path = app.post("setups", filled | {"name": "mine", "replace": True}).raise_for_status().json()
    return tomllib.loads((folder / path).read_text("utf-8"))


@pytest.mark.parametrize("ending", ["csv", "parquet", "mf4"])
def test_an_untouched_table_reads_a_run_as_read_does(app, folder, ending):
    run = with_lateral(simulated(km=0.05, **{"vehicle.rails": ["left", "right"]}))
    railsift.write(run, path := folder / f"a.{ending}")
    setup = saved(app, folder, app.filled(path.name))
    plain, by_table = railsift.read(path), railsift.read(path, setup=setup)
    assert (by_table.channels, by_table.notes) == (plain.channels, plain.notes)
    pd.testing.assert_frame_equal(by_table.to_pandas(), plain.to_pandas())
    assert saved(app, folder, app.filled(path.name, setup="setups/mine.toml")) == setup


def test_a_setup_keeps_its_wheels_while_another_channel_is_unsettled(app, folder, logged):
    (folder / "half.toml").write_text(SETUP.replace('speed = "tacho:km/h"', ""))
    sheet = app.sheet(logged)
    assert sheet["setup"] == "half.toml"
    rows = sheet["table"]["rows"]
    wheels = [(rows[n]["rail"], rows[n]["behind_m"], rows[n]["unit"]) for n in ("ai0", "ai1")]
    assert wheels == [("right", 0, "kN"), ("left", 2.5, "kN")]
    filled = app.filled(logged)
    assert '"speed" in the channel table' in checked(app, filled)["problem"]
    assert "--" not in checked(app, filled)["problem"]
    filled["table"]["rows"]["tacho"] |= {"role": "speed", "unit": "km/h"}
    filled["table"]["rows"]["ai0"]["role"] = ""
    run = railsift.read(folder / logged, setup=saved(app, folder, filled))
    assert [(c.name, c.rail, c.behind_m) for c in run.channels] == [("ai1", "left", 2.5)]
    assert run.vehicle == {"name": "Y25", "unsprung_kg": 700}


def test_a_setup_is_taken_only_if_it_alone_fits(app, folder, logged):
    (folder / "a.toml").write_text(SETUP)
    (folder / "other.toml").write_text(SETUP.replace("ai1", "ai7"))
    (folder / "pyproject.toml").write_text("[project]")
    assert (app.sheet(logged)["setup"], app.sheet("run.parquet")["setup"]) == ("a.toml", None)
    assert app.sheet(logged, setup="other.toml")["missing"] == ["ai7"]
    assert "signal" not in used(app.sheet(logged, setup="")).values()
    (folder / "b.toml").write_text(SETUP.replace("right", "left"))
    sheet = app.sheet(logged)
    assert (sheet["setup"], sheet["fitting"]) == (None, ["a.toml", "b.toml"])


def test_a_setup_that_goes_against_the_file_is_noted(app, folder):
    names = {"ai0": "Q1L_N", "ai1": "Q1R_kN"}
    logger_table().rename(columns=names).to_parquet(folder / "named.parquet")
    text = 'signal = "Q1L_N:kN"\nspeed = "tacho:km/h"\n[channels.Q1L_N]\nrail = "right"'
    (folder / "a.toml").write_text(text)
    assert checked(app, app.filled("named.parquet"))["notes"] == [
        "Q1L_N is read in kN, although the file says N.",
        "Q1L_N is put on the right rail, although the file says left.",
        "Q1R_kN looks like a wheel, and is not used.",
    ]


def test_a_preview_keeps_a_single_peak_and_passes_over_gaps(app, folder):
    values = np.where(np.arange(200_000) == 150_001, 9.0, 1.0)
    values[:50_000] = np.nan
    columns = {"a": values, "dead": np.nan, "flat": 3}
    pd.DataFrame(columns).to_parquet(folder / "p.parquet")
    wanted = {"files": [["p.parquet", "run"]], "names": list(columns)}
    previews = dict(app.post("sheet/previews", wanted).json())
    ranges = [(own["lowest"], own["highest"]) for own in previews.values()]
    assert ranges == [(1, 9), (None, None), (3, 3)]


def test_files_are_grouped_by_name_and_each_receiver_goes_with_its_run(app, folder):
    wheels = logger_table().drop(columns="tacho").rename(columns={"ai0": "Q1L_kN"})
    for name in ("day 2", "day 10"):
        wheels.to_parquet(folder / f"{name}.parquet")
        receiver_table().to_csv(folder / f"{name} gps.csv", index=False)
    paths = ["day 10 gps.csv", "day 10.parquet", "day 2 gps.csv", "day 2.parquet"]
    assert app.sheet(*paths)["files"] == [
        ["day 2.parquet", "run"],
        ["day 2 gps.csv", "with"],
        ["day 10.parquet", "run"],
        ["day 10 gps.csv", "with"],
    ]
    assert app.sheet(*paths[1:])["files"][-1] == ["day 2 gps.csv", "with all"]
    assert checked(app, app.filled(*paths))["length_m"] == pytest.approx(800, rel=0.05)
    mixed = app.post("runs", app.filled("run.parquet", paths[1])).json()["error"]
    assert "open them one at a time" in mixed


def test_pulses_one_speed_and_an_encoding_are_offered(app, folder):
    time_s = np.arange(10_000) / 1000
    columns = {"time_s": time_s, "左轮": 100.0, "齿轮": (time_s * 200 % 1 < 0.5) * 5}
    pd.DataFrame(columns).to_csv(folder / "gbk.csv", index=False, encoding="gbk")
    assert app.upload("gbk.csv", (folder / "gbk.csv").read_bytes()).is_success
    filled = app.filled("gbk.csv", encoding="gbk")
    rows = filled["table"]["rows"]
    rows["左轮"] |= {"role": "signal", "unit": "kN"}
    filled["table"]["speed_kmh"] = 36
    assert checked(app, filled)["length_m"] == pytest.approx(100, abs=1)
    filled["table"]["speed_kmh"] = None
    rows["齿轮"]["role"] = "pulses"
    assert checked(app, filled)["field"] == "rows.齿轮.unit"
    rows["齿轮"]["unit"] = "0,1 m"
    assert checked(app, filled)["length_m"] == pytest.approx(200, abs=1)
    saved(app, folder, filled)
    assert used(app.sheet("gbk.csv")) == {"time_s": "time", "左轮": "signal", "齿轮": "pulses"}
