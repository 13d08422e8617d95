"""What the line remembers depends on the runs and work that it has, not on how it got them."""

import pandas as pd
import pytest
from changing import FAINT_MM, add, remembered, sites_at_dip
from lines import day

from railsift import line

RUNS = {1: 0.0, 2: 0.0, 3: FAINT_MM, 4: FAINT_MM}


@pytest.fixture
def clean(store):
    path = store.with_name("clean") / store.name
    for seed, depth_mm in RUNS.items():
        add(path, seed, depth_mm)
    return path


def assert_same(store, clean):
    assert remembered(store) == remembered(clean)
    # A site keeps its name, and its place to within a metre.
    kept = ["site", "row_key", "position_m", "km", "end_km"]
    pd.testing.assert_frame_equal(*(line.sites(path).drop(columns=kept) for path in (store, clean)))


def test_a_removed_run_leaves_no_trace(store, clean):
    for seed, depth_mm in RUNS.items():
        add(store, seed, depth_mm)
        if seed == 2:
            add(store, 9, FAINT_MM, on=70)
    site = sites_at_dip(store)["site"].item()
    line.remove_run(store, 3)
    assert_same(store, clean)
    assert sites_at_dip(store)["site"].item() == site


def test_a_corrected_date_leaves_no_trace(store, clean):
    for seed, depth_mm in RUNS.items():
        add(store, seed, depth_mm, on=1 if seed == 3 else None)
    assert remembered(store) != remembered(clean)
    line.set_date(store, 3, day(90))
    assert_same(store, clean)


def test_work_that_is_recorded_late_and_withdrawn_leaves_no_trace(clean):
    before = remembered(clean)
    work = line.record_work(clean, "renewal", date=day(70), from_km=0.2, to_km=0.45)
    assert line.changes(clean).empty
    line.withdraw_work(clean, work)
    assert remembered(clean) == before
