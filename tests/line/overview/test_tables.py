import pandas as pd
import pytest
from lines import SHORT, add_run, dated_store_in, day, store_in
from runs import joints, simulated

from railsift import line

TABLES = [
    *("since_last_run", "forecast", "assets", "grinding_plan"),
    *("work", "condition", "unseen", "limits"),
]


def test_the_newest_run_tells_what_it_changed(tmp_path):
    news = line.since_last_run(dated_store_in(tmp_path))
    told = dict(zip(news["position_m"].round(-1), news["change"], strict=True))
    assert (told.pop(1200), told.pop(900)) == ("new", "looks repaired")
    assert told.keys() <= {300}


def test_the_condition_shows_each_defect_in_its_section_and_run(tmp_path):
    table = line.condition(store_in(tmp_path)).query("rail == 'right' and start_m in (1100, 1200)")
    assert (table.groupby("run")["depth_mm"].max() > 1).tolist() == [False, False, False, True]
    assert table.groupby("start_m")["roughness_db"].std().max() < 3
    few = line.condition(tmp_path / "main.line", most_runs=2, most_sections=5)
    assert few["run"].unique().tolist() == [1, 4]
    assert few["start_m"].nunique() <= 6


def test_track_that_the_newest_run_missed_is_listed_with_the_run_that_saw_it(tmp_path):
    longest = line.unseen(store_in(tmp_path)).sort_values("length_m").iloc[-1]
    assert longest["last_run"] in (1, 2, 3)
    assert longest["start_m"] > 1880
    # The dated runs are years old, so no track has been seen lately.
    assert line.unseen(dated_store_in(tmp_path))["length_m"].sum() > 4000


def test_corrugation_that_doubles_is_growing_and_is_planned_until_it_is_ground(store):
    for number in range(4):
        rough = joints(250, 450).assign(kind="corrugation", length_m=60, wavelength_m=0.3)
        rough["depth_mm"] = [0.15 + 0.05 * number, 0.2]
        add_run(store, simulated(rough, SHORT, seed=number), date=day(30 * number))
    sites = line.sites(store).sort_values("position_m")
    assert (sites["trend"] == "growing").tolist() == [True, False]
    (plan,) = line.grinding_plan(store).itertuples()
    assert (plan.due, plan.trend, len(plan.sites.split())) == ("now", "growing", 2)
    assert plan.length_m == pytest.approx(260, abs=30)
    for number in (4, 5):
        add_run(store, simulated(rough[1:], SHORT, seed=number), date=day(30 * number))
    assert line.sites(store).sort_values("position_m")["on_work_list"].tolist() == [False, True]


def test_a_line_with_no_run_left_has_the_same_columns(tmp_path):
    full = {name: getattr(line, name)(store_in(tmp_path, 1)) for name in TABLES}
    line.remove_run(tmp_path / "main.line", 1)
    for name in TABLES:
        pd.testing.assert_index_equal(
            getattr(line, name)(tmp_path / "main.line").columns, full[name].columns
        )
