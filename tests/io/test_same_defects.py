"""One run, saved in every format and form, gives the same defects."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from logger_files import WRITERS, channels_of
from runs import found_m, samples_of, simulated, squats, travel_m

import railsift

RATE_HZ = 5120.0


@cache
def columns():
    speed = {"min_kmh": 250, "max_kmh": 300, "change_every_m": 300}
    run = simulated(
        squats(60, 300, 540, depth_mm=0.6), km=0.6, speed=speed, sensor={"rate_hz": RATE_HZ}
    )
    packet = samples_of(run)
    return packet.time_s, packet.speed_mps * 3.6, packet.values[0].astype(float), travel_m(run)


def plain():
    return dict(zip(("time_s", "speed_kmh", "Q1L_kN"), columns(), strict=False))


def defects_m(source, **options):
    return found_m(railsift.detect(railsift.read(source, **options), false_alarms_per_100km=0.1))


@cache
def expected_m():
    places_m = defects_m(plain())
    assert places_m == pytest.approx([60, 300, 540], abs=0.5)
    return np.array(places_m)


def test_every_format(suffix, save, tmp_path):
    path = save(tmp_path / f"run{suffix}", plain())
    assert defects_m(path) == pytest.approx(expected_m(), abs=0.1)


@pytest.mark.parametrize("form", WRITERS)
def test_every_loggers_file(form, tmp_path):
    options = WRITERS[form](tmp_path / "run", channels_of(plain()))
    # catman rounds its times by up to 5 ms, in which this train runs 0.4 m.
    within_m = 0.5 if form == "catman text" else 0.1
    assert defects_m(tmp_path / "run", **options) == pytest.approx(expected_m(), abs=within_m)


def every_tenth_second(values):
    return np.where(np.arange(len(values)) % 512 == 0, values, np.nan)


FORMS = {
    "newtons, m/s, ms": lambda t, v, q, s: {
        "t [ms]": t * 1e3,
        "v [m/s]": v / 3.6,
        "Q1L [N]": q * 1e3,
    },
    "daN and mph": lambda t, v, q, s: {
        "time_s": t,
        "speed (mph)": v / 1.609344,
        "Q1L (daN)": q * 100,
    },
    "timestamps": lambda t, v, q, s: {
        "time": pd.Timestamp("2026-03-01 23:59:57") + pd.to_timedelta(t, unit="s").round("us"),
        "speed_kmh": v,
        "Q1L_kN": q,
    },
    "time to four decimals": lambda t, v, q, s: {"time_s": t.round(4), "speed_kmh": v, "Q1L_kN": q},
    "time to milliseconds": lambda t, v, q, s: {"time_s": t.round(3), "speed_kmh": v, "Q1L_kN": q},
    "time from 100 s": lambda t, v, q, s: {"time_s": t + 100, "speed_kmh": v, "Q1L_kN": q},
    "speed at 10 Hz": lambda t, v, q, s: {
        "time_s": t,
        "speed_kmh": every_tenth_second(v),
        "Q1L_kN": q,
    },
    "distance in km": lambda t, v, q, s: {"distance_km": (s / 1e3).round(6), "Q1L_kN": q},
    "distance in whole metres": lambda t, v, q, s: {
        "time_s": t,
        "distance_m": np.floor(s),
        "Q1L_kN": q,
    },
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form(form, tmp_path):
    table = pd.DataFrame(FORMS[form](*columns()))
    table.to_csv(tmp_path / "run.csv", index=False)
    assert defects_m(tmp_path / "run.csv") == pytest.approx(expected_m(), abs=0.1)


@pytest.mark.parametrize("rounded", [np.round, lambda v: np.repeat(v[::512], 512)[: len(v)]])
def test_a_rounded_or_held_speed_moves_defects_by_under_two_in_a_thousand(rounded):
    moved_m = defects_m(plain() | {"speed_kmh": rounded(columns()[1])}) - expected_m()
    assert (np.abs(moved_m) < 0.1 + 0.002 * expected_m()).all()


def test_falling_distance():
    _, _, force, metres = columns()
    found = defects_m({"distance_m": 9000 - metres, "Q1L_kN": force})
    assert found == pytest.approx(9000 - expected_m()[::-1], abs=0.1)


def test_counts_with_a_scale():
    time_s, speed, force, _ = columns()
    table = {"time_s": time_s, "speed_kmh": speed, "ai0": (force * 100).round().astype(np.int16)}
    assert defects_m(table, signal="ai0:0.01kN") == pytest.approx(expected_m(), abs=0.1)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_european_spreadsheets_export(encoding, tmp_path):
    table = pd.DataFrame(plain()).set_axis(["Tempo [s]", "Velocità [km/h]", "Q1L [kN]"], axis=1)
    body = table.to_csv(sep=";", decimal=",", index=False, lineterminator="\r\n")
    (tmp_path / "run.csv").write_bytes(f"Corsa di prova;;\r\n\r\n{body};;\r\n".encode(encoding))
    assert defects_m(tmp_path / "run.csv") == pytest.approx(expected_m(), abs=0.1)


def test_a_run_split_over_files_on_a_defect(tmp_path):
    table, cut = pd.DataFrame(plain()), np.searchsorted(columns()[3], 300.2)
    table[:cut].to_parquet(tmp_path / "a.parquet", index=False)
    table[cut:].to_parquet(tmp_path / "b.parquet", index=False)
    found = defects_m([tmp_path / "a.parquet", tmp_path / "b.parquet"])
    assert found == pytest.approx(expected_m(), abs=0.1)
