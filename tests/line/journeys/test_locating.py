"""A run's own result in a line's km posts."""

import pandas as pd
import pytest
from lines import TRUTH, passage, run, store_in

import railsift
from railsift import RailsiftError, line
from railsift.fleet.archive import Order


def test_a_run_in_the_other_direction_is_placed_by_the_posts_and_changes_nothing(tmp_path):
    store = store_in(tmp_path, 1)
    line.set_place(store, start_km=12.5)
    before, file = store.read_bytes(), tmp_path / "back.parquet"
    railsift.write(run(2), file)
    result = Order(changes={"false_alarms_per_100km": 0.05}, line=store).detect([file])
    for _ in range(2):  # The second must know the first's files for its own kind.
        railsift.save(result, tmp_path / "out")
    events = pd.read_csv(tmp_path / "out" / "events.csv").sort_values("km")
    truth = TRUTH[TRUTH["trend"] != "new"]
    assert events["km"].tolist() == pytest.approx(12.5 + truth["position_m"] / 1000, abs=0.0015)
    assert events["line_rail"].tolist() == truth["rail"].tolist()
    assert (result.sections["start_km"] > result.sections["end_km"]).all()
    assert store.read_bytes() == before
    with pytest.raises(RailsiftError, match="does not match the line"):
        line.locate_run(store, passage("other track"))
