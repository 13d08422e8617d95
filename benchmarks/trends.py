"""Trends, forecasts and recognised grinding. All recordings here are simulated."""

import datetime
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

import railsift
from railsift import line
from railsift.simulation import (
    Scenario,
    measure_true_depths,
    place_defects,
    seen_from,
    simulate,
    varied,
)

FIRST_DAY = datetime.datetime(2025, 1, 6)
DEPTHS = {
    "stable": (1, 1, 1, 1),
    "growing": (0.7, 0.9, 1.15, 1.5),
    "new": (0, 0, 0, 1),
    "repaired": (1, 1, 1, 0),
}


def make_line(seed: int, km: float) -> Scenario:
    base = varied(seed, km=km, quantity="force" if seed % 4 else "acceleration")
    return base.changed({"track.seed": seed, "track.unrepeated_share": 0.1})


def add(
    store: Path, base: Scenario, run: int, defects: pd.DataFrame, day: float, **changes
) -> None:
    """Each later run has its own start, odometer, wheels and speeds."""
    rng = np.random.default_rng([base.seed, run])
    if run:
        changes["start_m"] = 1000 * base.km * changes.get("reverse", 0) + rng.uniform(-40, 40)
        changes["sensor.odometer_error"] = rng.uniform(-0.01, 0.01)
    scenario = base.changed({"seed": 1000 * base.seed + run, **changes})
    recording = simulate(scenario, seen_from(scenario, defects))
    line.add_run(store, recording, date=FIRST_DAY + datetime.timedelta(days=day))


def against(store: Path, truth: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each defect with its nearest site's columns, and the sites that are near no defect."""
    sites = line.sites(store)
    apart = np.abs(truth["position_m"].to_numpy()[:, None] - sites["position_m"].to_numpy())
    if "rail" in truth:
        apart[truth["rail"].to_numpy()[:, None] != sites["rail"].to_numpy()] = np.inf
    # The ends of corrugation fade, so its start is less sure than a point.
    near = apart < np.where(truth["kind"] == "corrugation", 20, 5)[:, None]
    nearest = sites.iloc[apart.argmin(axis=1)].add_prefix("site_").set_axis(truth.index)
    table = truth.join(nearest).assign(error_m=apart.min(axis=1), sites=near.sum(axis=1))
    return table, sites[~near.any(axis=0)]


def report(title: str, results: list[tuple[pd.DataFrame, pd.DataFrame]]) -> None:
    table, others = (pd.concat(own, ignore_index=True) for own in zip(*results, strict=True))
    found = table[table["sites"] > 0]
    rightly = (found["trend"] == "growing") == (found["site_trend"] == "growing")
    print(
        f"\n{title}: {len(found)} of {len(table)} defects have a site, and "
        f"{(found['sites'] > 1).sum()} have two; the worst error is {found['error_m'].max():.2f} m"
        f"\n{(found['trend'] == found['site_trend']).sum()} trends are right, and {rightly.sum()} "
        f"rightly growing or not; {(others['trend'] == 'growing').sum()} of {len(others)} other "
        "sites are growing"
    )
    print(pd.crosstab([found["trend"], found["kind"]], found["site_trend"]).to_string())


def four_runs(store: Path, seed: int) -> pd.DataFrame:
    """Monthly runs, the third backwards."""
    base = make_line(seed, 2).changed({"vehicle.rails": "left,right"})
    truth = place_defects(base, 36)
    shares = [0.5, 0.25, 0.125, 0.125]
    truth["trend"] = np.random.default_rng(seed).choice(list(DEPTHS), len(truth), p=shares)
    for run in range(4):
        depths = truth["depth_mm"] * [DEPTHS[trend][run] for trend in truth["trend"]]
        add(store, base, run, truth.assign(depth_mm=depths), 30 * run, reverse=run == 2)
    return truth


def season(store: Path, seed: int) -> pd.DataFrame:
    """Six monthly runs by two vehicles of unstated mass in turn, with grinding after the third."""
    base, other = make_line(seed, 2), make_line(seed + 100, 2)
    truth = place_defects(base, 18).assign(trend=["growing", "stable"] * 9)
    second = {name: getattr(other, name).model_dump() for name in ("vehicle", "sensor", "ringing")}
    ground = {"track.times_ground": 1, "track.roughness_db": base.track.roughness_db - 7}
    for run in range(6):
        depths = truth["depth_mm"] * np.where(truth["trend"] == "growing", 0.7 + 0.14 * run, 1)
        changes = (second if run % 2 else {}) | (ground if run > 2 else {})
        add(store, base, run, truth.assign(depth_mm=depths), 30 * run, **changes)
    return truth


def frequent(store: Path, seed: int) -> pd.DataFrame:
    """Three passes a day for a month. One joint deepens by 60%, and its neighbour stays."""
    base = make_line(seed, 0.7)
    truth = pd.DataFrame({"position_m": [330.0, 366.0], "trend": ["growing", "stable"]})
    truth = truth.assign(kind="joint", rail="left", depth_mm=0.8, length_m=1.0)
    for run in range(90):
        depths = truth["depth_mm"] * [1 + 0.6 * run / 89, 1]
        add(store, base, run, truth.assign(depth_mm=depths), run // 3)
    return truth


def corrugation(store: Path, seed: int) -> pd.DataFrame:
    """Four monthly runs. One stretch doubles, and one stays."""
    base = make_line(seed, 1.5)
    truth = pd.DataFrame({"position_m": [400.0, 1000.0], "trend": ["growing", "stable"]})
    wavelength_m = max(0.12, 1.5 * base.speed.max_kmh / 3.6 / base.sensor.bandwidth_hz)
    truth = truth.assign(kind="corrugation", rail="left", length_m=80, wavelength_m=wavelength_m)
    for run in range(4):
        depths = np.array([1 + run / 3, 1.5]) * 0.6 * wavelength_m
        add(store, base, run, truth.assign(depth_mm=depths), 30 * run)
    return truth


def forecast(store: Path, seed: int) -> pd.DataFrame:
    """Six monthly runs. Half of the defects grow by equal steps, and half by equal factors."""
    base, rng = make_line(seed, 1.5), np.random.default_rng(seed)
    truth = place_defects(base, 18, kinds=["weld", "joint"], scale=0.7)
    factor, is_linear = rng.uniform(1.5, 2.5, len(truth)), rng.random(len(truth)) < 0.5

    def at(month: float) -> pd.DataFrame:
        growth = np.where(is_linear, 1 + (factor - 1) * month / 5, factor ** (month / 5))
        return truth.assign(depth_mm=np.minimum(truth["depth_mm"] * growth, 10))

    for run in range(6):
        add(store, base, run, at(run), 30 * run)
    months = np.append(0, np.geomspace(3, 240, 24))
    depths = np.array([measure_true_depths(base, at(month))["depth_mm"] for month in months])
    return truth.assign(curve=[(own, 30 * months) for own in depths.T])


def report_forecasts(results: list[tuple[pd.DataFrame, pd.DataFrame]]) -> None:
    table = pd.concat([own for own, _ in results]).query("sites > 0")
    dated = table[table["site_limit_date"] != ""]
    pairs = zip(dated["site_limit_mm"], dated["curve"], strict=True)
    # A limit that was passed already is due on the day of the last run.
    true_day = np.maximum([np.interp(limit_mm, *curve) for limit_mm, curve in pairs], 150)
    likely, first, last = (
        (pd.to_datetime(dated[f"site_limit_date{end}"]) - FIRST_DAY).dt.days.fillna(np.inf)
        for end in ("", "_earliest", "_latest")
    )
    print(
        f"\nForecasts: {len(dated)} of {len(table)} growing sites have one. The range covers the "
        f"true date for {((first <= true_day) & (true_day <= last)).mean():.0%}; it is before the "
        f"range for {(true_day < first).mean():.0%}. Medians: {np.median(true_day) - 150:.0f} days "
        f"ahead, an error of {np.median(np.abs(likely - true_day)):.0f} and a range of "
        f"{np.median(last - first):.0f}"
    )


def try_lines(folder: Path, build: Callable[[Path, int], pd.DataFrame], seeds: range) -> list:
    stores = {seed: folder / f"{build.__name__} {seed}.line" for seed in seeds}
    return [against(store, build(store, seed)) for seed, store in stores.items()]


def report_grinding(folder: Path) -> None:
    found = wanted = false_km = km = 0.0
    for store in folder.glob("*.line"):
        work, runs = line.work(store), line.runs(store)
        rails = line.condition(store, most_runs=1)["rail"].nunique()
        lengths_km = (work["end_m"] - work["start_m"]) / 1000
        is_true = (work["run_after"] == 4).fillna(False) & store.name.startswith("season")
        found, false_km = found + lengths_km[is_true].sum(), false_km + lengths_km[~is_true].sum()
        wanted += runs["km_assessed"][3] * store.name.startswith("season")
        km += rails * runs["km_assessed"][1:].sum()
    print(
        f"\nGrinding recognised: {found:.1f} of {wanted:.1f} km; wrongly {false_km:.1f} of {km:.0f}"
    )


def outside(data: Path, folder: Path) -> None:
    for name, count, days in (("yardstick/repeat", 4, None), ("line/season", 6, 30)):
        store = folder / f"{Path(name).name}.outside"
        for run in range(count):
            date = days and FIRST_DAY + datetime.timedelta(days=days * run)
            line.add_run(store, railsift.read(data / f"{name}_{run + 1}.parquet"), date=date)
        truth = pd.read_csv(data / f"{name}.truth.csv")
        report(f"Independent simulator, {name}", [against(store, truth)])
        print(line.work(store)[["date", "span", "outcome"]].to_string())


def run(data: Path | None) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        report("Four runs", try_lines(folder, four_runs, range(800, 808)))
        report("Two vehicles and a grinding", try_lines(folder, season, range(860, 868)))
        report("Corrugation", try_lines(folder, corrugation, range(830, 838)))
        report_forecasts(try_lines(folder, forecast, range(840, 848)))
        report("Three passes a day", try_lines(folder, frequent, range(820, 822)))
        report_grinding(folder)
        if data:
            outside(data, folder)
        else:
            print("\nSkipped the independent simulator's trends: no data folder given.")
