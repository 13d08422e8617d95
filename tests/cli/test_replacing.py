"""A command replaces its own earlier output, and nothing else."""

import json
from pathlib import Path

import pandas as pd
import pytest
from lines import northward, store_in
from runs import four_squats

import railsift
from railsift import line

MEASURED = "time_s,speed_kmh,Q_kN\n0,80,75.1\n0.001,80,75.3\n"
FLIGHT = "--height-m 30 --offset-m 20"


def refuses(railsift_command, command, path):
    before = Path(path).read_bytes()
    outcome = railsift_command(*command.split())
    assert Path(path).read_bytes() == before
    return outcome.code == 1 and f"{Path(path)} exists and is not" in outcome.err


@pytest.mark.parametrize(
    ("command", "path"),
    [
        ("train missing.csv -o r2.csv", "r2.csv"),
        ("simulate -o r2.csv", "r2.csv"),
        ("simulate -o new.csv --truth r2.csv", "r2.csv"),
        ("inject missing.csv -o r2.csv --truth new.csv", "r2.csv"),
        ("inject missing.csv -o new.csv --truth r2.csv", "r2.csv"),
        ("info missing.csv --write-setup r2.csv", "r2.csv"),
        ("detect missing.csv -o out", "out/events.csv"),
        ("detect missing.csv -o out", "out/summary.json"),
        ("detect missing.csv -o out", "out/report.html"),
        ("detect missing.csv gone.csv -o out", "out/runs.csv"),
        ("demo -o out", "out/simulated_run.parquet"),
        ("demo -o out", "out/not_assessed.csv"),
        ("compare a.csv b.csv -o out", "out/truth.csv"),
        ("compare a.csv b.csv -o out", "out/figures/run.png"),
        ("tune a.csv b.csv -o out", "out/model.railsift"),
        ("campaign a.csv -o out", "out/trials.csv"),
        ("explain a.csv -o out", "out/reduced.toml"),
    ],
)
def test_a_users_file_is_refused_before_any_run_is_read(railsift_command, command, path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(MEASURED)
    assert refuses(railsift_command, command, path)
    assert [file for file in Path().rglob("*") if file.is_file()] == [Path(path)]


@pytest.mark.parametrize("ending", ["csv", "parquet", "mf4"])
def test_a_made_run_is_replaced_but_never_a_measured_one(railsift_command, ending):
    Path("logged.csv").write_text(MEASURED)
    for _ in range(2):
        railsift.write(railsift.read("logged.csv"), f"converted.{ending}")
    simulate = "simulate --km 0.3 --defects 1 --truth truth.csv -o"
    inject = f"inject made.{ending} --count 1 --truth truth.csv -o"
    for command in (f"{simulate} made", f"{inject} injected"):
        for seed in (1, 2):
            assert railsift_command(*f"{command}.{ending} --seed {seed}".split()).code == 0
    for command, name in [(simulate, "converted"), (inject, "converted"), (simulate, "injected")]:
        assert refuses(railsift_command, f"{command} {name}.{ending}", f"{name}.{ending}")
    with pytest.raises(railsift.RailsiftError, match="exists and is not"):
        railsift.write(railsift.read(f"made.{ending}"), "logged.csv")


def test_the_mark_in_a_csv_run_changes_no_value(railsift_command):
    railsift_command("simulate", "--km", 0.01, "-o", "run.csv")
    assert list(pd.read_csv("run.csv")["time_s"][:2]) == [0, 0.0002]


def test_a_result_and_a_model_replace_their_own_kind(railsift_command):
    result = railsift.detect(four_squats())
    for _ in range(2):
        railsift.save(result, "out")
        result.model.save("model")
    with pytest.raises(railsift.RailsiftError, match="not a railsift model"):
        result.model.save("out/events.csv")
    assert refuses(railsift_command, "compare -o out", "out/report.html")


@pytest.mark.parametrize("ending", ["csv", "xlsx", "geojson", "kml", "plan"])
def test_an_export_replaces_only_an_export(railsift_command, tmp_path, ending):
    line.set_place(store := store_in(tmp_path), route=northward())
    command = f"line sites {store.name} {FLIGHT * (ending == 'plan')} -o"
    for _ in range(2):
        assert railsift_command(*f"{command} sites.{ending}".split()).code == 0
    path = Path(f"march.{ending}")
    if ending == "xlsx":
        pd.DataFrame({"time_s": [0], "Q_kN": [75]}).to_excel(path)
    elif ending == "plan":  # As QGroundControl saves it again.
        plan = json.loads(Path("sites.plan").read_text())
        path.write_text(json.dumps(plan, indent=4, sort_keys=True))
    elif ending == "geojson":
        path.write_text('{"type": "FeatureCollection", "features": [{"type": "Feature"}]}')
    else:
        path.write_text(MEASURED)
    assert refuses(railsift_command, f"{command} {path}", path)


def test_an_export_keeps_a_workbook_to_which_a_sheet_was_added(railsift_command, tmp_path):
    command = f"line sites {store_in(tmp_path).name} -o sites.xlsx"
    railsift_command(*command.split())
    with pd.ExcelWriter("sites.xlsx", mode="a", engine="openpyxl") as book:
        pd.DataFrame({"crew": ["north"]}).to_excel(book, sheet_name="Rota")
    assert refuses(railsift_command, command, "sites.xlsx")


def test_an_export_keeps_a_table_to_which_a_column_was_added(railsift_command, tmp_path):
    command = f"line sites {store_in(tmp_path).name} -o sites.csv"
    railsift_command(*command.split())
    pd.read_csv("sites.csv").assign(crew="north").to_csv("sites.csv", index=False)
    assert refuses(railsift_command, command, "sites.csv")


def test_one_of_several_flights_does_not_replace_a_users_file(railsift_command, tmp_path):
    line.set_place(store := store_in(tmp_path), route=northward())
    Path("a-2.plan").write_text("{}")
    command = f"line sites {store.name} --all {FLIGHT} --range-m 1400 -o a.plan"
    assert refuses(railsift_command, command, "a-2.plan")
    assert not Path("a-1.plan").exists()


def test_a_log_does_not_take_other_json_for_its_own(tmp_path):
    from railsift.live import Log

    (route := tmp_path / "route.geojson").write_text(text := '{"type": "LineString"}')
    with pytest.raises(railsift.RailsiftError, match="not a log"):
        Log(route, radius_m=1)
    assert route.read_text() == text
