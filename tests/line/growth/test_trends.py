"""Trends and forecasts from made-up readings, and the pools that hold a long history."""

import numpy as np
import pandas as pd
import pytest
from lines import KEPT_M, add_run, dated_store_in, day, passage, site_at

from railsift import line
from railsift.line.growth.history import History, _split_into_pools, load_history
from railsift.line.growth.records import DEPTH, load_sites
from railsift.line.growth.timeline import read_timeline
from railsift.line.growth.trends import Context, assess_trends
from railsift.line.store import open_store

NAN = np.nan


def judged(contrast, depth=NAN, *, speed=50.0, peak=None, days=30, vehicles="A", ground_at=0):
    """Sites by run. A run raises a site from a contrast of 4."""
    contrast = np.atleast_2d(np.array(contrast, float))
    (count, size), places = contrast.shape, np.arange(contrast.shape[1])
    peak, time = 5 * contrast if peak is None else peak, 660 + places * days / 30
    logs = np.log(np.broadcast_arrays(peak, contrast, speed, depth, 0.1, 0.2)) + 0 * contrast
    logs = np.vstack([logs, time + 0 * logs[[1, 3]]])
    setup = np.resize(list(vehicles), size)
    columns = pd.DataFrame({"first": places, "last": places, "setup": setup, "unit": "kN"})
    columns = columns.assign(scale_error=0.0, direction=1.0, log_band=6.0)
    runs = pd.DataFrame({"time": time, "day": 30 * time, "scale_error": 0.0})

    def event(place):
        peak, contrast, speed = np.exp(logs[:3, np.arange(count), place])
        table = pd.DataFrame({"place": place, "envelope": peak, "contrast": contrast})
        unknown = ["depth_mm", "depth_error_mm", "depth_at_least", "dip_mrad", "wavelength_m"]
        table = table.assign(**dict.fromkeys(unknown, NAN), speed_kmh=3.6 * speed, unit="kN")
        return table.assign(change=None, faint=0, gone=False)

    raised, ones = contrast > 4, np.ones(count, int)
    ends = event(raised.argmax(axis=1)), event(size - 1 - raised[:, ::-1].argmax(axis=1))
    context = Context(
        *ends, pd.Series(["joint"] * count), 0 * ones, ground_at * ones, 2 * ones, 2.0 * ones
    )
    history = History(logs, 1.0 - np.isnan(logs), columns, np.full(count, "point"))
    return assess_trends(history, runs, context)


@pytest.mark.parametrize(
    ("contrast", "trend"),
    [
        ([9], "new"),
        ([NAN, NAN, 9], "new"),
        ([2.4, 2.1, 9, 9.3], "new"),
        ([2.4, 9, 9.3, 8.8, 9.1], "stable"),
        ([5, 6.5, 8.5, 11], "growing"),
        ([10, 12, NAN, 18], "growing"),
        ([10, 10.4, 9.7, 10.2], "stable"),
        ([10, 10.4], "unclear"),
        ([3.6, 4.2, 3.8, 4.4], "unclear"),
        ([10, 10, 2.3], "repaired"),
        ([10, 2.5, 2.3, 2.0], "repaired"),
        ([10, 10, NAN], "not covered"),
    ],
)
def test_the_trend_of_a_series_without_millimetres(contrast, trend):
    assert judged(contrast)["trend"][0] == trend


def test_a_defect_drowned_by_rough_rail_is_not_repaired():
    assert judged([10, 10, 2.5], peak=[30, 30, 60])["trend"][0] == "unclear"


def test_a_second_vehicle_or_a_grinding_is_not_growth():
    contrast, depth = np.repeat([10, 16], 3), np.repeat([0.8, 1.0], 3)
    assert judged(contrast, depth)["trend"][0] == "growing"
    assert judged(contrast, depth, vehicles="AAABBB")["trend"][0] != "growing"
    assert judged(contrast, 0.8, ground_at=3)["trend"][0] != "growing"


def test_a_day_of_runs_rules_nothing_out():
    assert judged([10] * 6, 0.8, days=0.2)["trend"][0] == "unclear"


def test_errors_and_forecast_ranges_cover_the_truth_and_noise_is_not_growth():
    rng, size = np.random.default_rng(0), 1.15 ** np.arange(6)
    noise = rng.lognormal(0, 0.05, (2, 300, 6))
    table = judged(12 * size * noise[0], 0.6 * size * noise[1])
    assert ((table["growth_pct"] - 15).abs() < table["growth_error_pct"]).mean() > 0.9
    true_date = str(np.datetime64(round(30 * (660 + np.log(2 / 0.6) / np.log(1.15))), "D"))
    dated = table["limit_date_earliest"].le(true_date) & table["limit_date_latest"].ge(true_date)
    assert dated.mean() > 0.8
    trends = judged(12 * noise[0], 0.6 * noise[1])["trend"]
    assert (trends == "growing").mean() < 0.01
    assert (trends == "stable").mean() > 0.9


def test_a_thousand_runs_make_few_pools_and_a_new_run_changes_few():
    before, after = ({tuple(p) for p in _split_into_pools(np.arange(n))} for n in (1000, 1001))
    assert sorted(run for pool in after for run in pool) == list(range(1001))
    assert len(after) < 20
    assert len(after - before) <= 2


def test_pools_hold_the_means_of_their_runs(tmp_path, monkeypatch):
    with open_store(dated_store_in(tmp_path), "write") as store:
        runs, sites = read_timeline(store), load_sites(store)
        single = load_history(store, runs, sites).logs
        monkeypatch.setattr("railsift.line.growth.history.RECENT_RUNS", 0)
        fresh, kept = (load_history(store, runs, sites) for _ in range(2))
    assert fresh.columns["last"].tolist() == [1, 2, 3]
    for field in (DEPTH, -1):
        np.testing.assert_allclose(fresh.logs[field, :, 0], single[field, :, :2].mean(axis=1), 1e-5)
    np.testing.assert_array_equal(kept.logs, fresh.logs)


def test_a_forecast_within_the_horizon_lists_a_minor_site_and_a_poor_run_does_not_clear_it(store):
    lenient = {"load_ratio": {"alert": 3}, "unloading": {"alert": 1, "intervention": 1}}
    lenient["load_ratio"]["intervention"] = 3
    for number, depth_mm in enumerate([0.35, 0.45, 0.58, 0.72]):
        add_run(
            store, passage(seed=number, depth_mm=depth_mm), date=day(30 * number), severity=lenient
        )
    line.set_horizon(store, 180)
    site = site_at(store, KEPT_M)
    assert (site["severity"], site["reason"]) == ("minor", line.Reason.FORECAST)
    assert site["limit_date_earliest"] <= str(day(140)) <= site["limit_date_latest"]
    assert site["site"] in line.forecast(store).query("within_horizon")["site"].tolist()
    line.set_horizon(store, 0)
    assert not site_at(store, KEPT_M)["on_work_list"]
    line.set_horizon(store, 180)
    add_run(store, passage(seed=6, depth_mm=0.45), date=day(100), severity=lenient)
    assert site_at(store, KEPT_M)["on_work_list"]
