from pathlib import Path

import numpy as np
import pandas as pd
from lines import northward, run, store_in

import railsift


def test_from_runs_to_a_work_list(railsift_command):
    def output(*arguments):
        outcome = railsift_command("line", *arguments)
        assert outcome.code == 0, outcome.err
        return outcome.out

    for number in range(2):
        railsift.write(run(number), f"{number}.parquet")
    northward().to_csv("route.csv", index=False)
    Path("other.csv").write_text("km\n7+300\n7+450\n")
    assert "0 new sites" in output(
        "add", "a.line", "0.parquet", "1.parquet", "--false-alarms-per-100km", "0.05"
    )
    assert "nothing changed" in output("add", "a.line", "1.parquet")
    output("place", "a.line", "--start-km", "7+000", "--route", "route.csv")
    output("verdict", "a.line", "s1", "confirmed", "--kind", "joint", "--date", "2026-05-04")
    assert "7+300" in output("sites", "a.line")
    assert "5 sites" in output("sites", "a.line", "-o", "a.xlsx")
    assert "0 new verdicts" in output("verdicts", "a.line", "a.xlsx")
    flight = ["--height-m", "30", "--offset-m", "-15", "--site", "S0002"]
    assert "a.plan: 1 site" in output("sites", "a.line", "-o", "a.plan", *flight)
    assert "1 found, 1 missed" in output("inspection", "a.line", "other.csv")
    output("remove", "a.line", "0.parquet")
    for shown in (output("runs", "a.line"), output("history", "a.line", "S0001")):
        assert "1.parquet" in shown
        assert "0.parquet" not in shown
    assert "--height-m" in railsift_command("line", "sites", "a.line", "-o", "b.plan").err
    assert "Only a flight plan" in railsift_command("line", "sites", "a.line", *flight).err


def test_mistakes_are_undone_from_the_command_line(railsift_command):
    def said(*arguments):
        outcome = railsift_command("line", *arguments)
        return outcome.out + outcome.err

    store = str(store_in(Path(), 1))
    assert "yet to come" in said("date", store, "1", "2962-03-01")
    assert "before 1990" in said("date", store, "1", "0026-03-01")
    said("date", store, "1", "2026-03-01")
    assert "2026-03-01" in said("runs", store)
    assert "off the work list" in said("verdict", store, "S0003", "nothing-found")
    assert "on the work list: detected" in said("withdraw", store, "S0003")
    assert "none to withdraw" in said("withdraw", store, "S0003")


def test_a_missing_store_is_not_made_by_reading_it(railsift_command):
    assert "There is no line store" in railsift_command("line", "sites", "a.line").err
    assert not Path("a.line").exists()


def test_track_that_was_not_assessed_is_told(railsift_command):
    railsift.write(run(0), "0.parquet")
    table = pd.read_parquet("0.parquet")
    table.iloc[len(table) // 2 :, -2:] = np.nan
    table.to_csv("0.csv", index=False)
    assert "m not assessed (missing)" in railsift_command("line", "add", "a.line", "0.csv").out
    assert "of the line's 2.00 km" in railsift_command("line", "sites", "a.line").out
