"""A second file, pulses or one speed place a logger's file that has no speed."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from runs import travel_m

import railsift
from railsift import RailsiftError

START = datetime(2026, 3, 2, 8, 15, tzinfo=UTC)
TIME_S = np.arange(0, 40, 1 / 500)
FIX_S = np.arange(-5.0, 46)
NOISE = np.random.default_rng(0).normal(size=len(TIME_S))


def along_m(time_s):
    return 10 * time_s + 0.2 * time_s**2


def stamp(seconds, form="%Y-%m-%dT%H:%M:%S.%fZ", hours=0):
    return pd.Series(START + timedelta(hours=hours) + pd.to_timedelta(seconds, "s")).dt.strftime(
        form
    )


def logger(**columns):
    pd.DataFrame({**(columns or {"time_s": TIME_S}), "az [m/s2]": NOISE}).to_csv(
        "log.csv", index=False
    )
    return "log.csv"


LATITUDE = 48 + along_m(FIX_S) / 111_190.3


def receiver(name="gps.csv", sep=",", decimal=".", **columns):
    table = pd.DataFrame({**columns, "Latitude": LATITUDE, "Longitude": 11.0})
    table.to_csv(name, index=False, sep=sep, decimal=decimal)
    return name


def gpx(encoding="utf-8"):
    points = "".join(
        f'<trkpt lat="{latitude:.8f}" lon="11"><ele>5</ele><time>{time}</time></trkpt>\n'
        for latitude, time in zip(LATITUDE, stamp(FIX_S, "%Y-%m-%dT%H:%M:%S+01:00", 1), strict=True)
    )
    with Path("track.gpx").open("w", encoding=encoding) as file:
        file.write('<?xml version="1.0"?><gpx xmlns="http://www.topografix.com/GPX/1/1">')
        file.write(f"<trk><trkseg>{points}</trkseg></trk></gpx>")
    return "track.gpx"


def phone():
    """As Sensor Logger writes it: Unix nanoseconds, the seconds since the start, and much else."""
    nanoseconds = (1e9 * (START.timestamp() + FIX_S)).astype("int64")
    others = {"bearingAccuracy": 3.0, "speedAccuracy": 0.5, "speed": 10 + 0.4 * FIX_S}
    return receiver("Location.csv", time=nanoseconds, seconds_elapsed=FIX_S, **others)


def phyphox():
    columns = {
        "Time (s)": FIX_S,
        "Latitude (°)": LATITUDE,
        "Longitude (°)": 11.0,
        "Height (m)": 5.0,
    }
    columns |= {"Velocity (m/s)": 10 + 0.4 * FIX_S, "Horizontal Accuracy (m)": 4.0}
    pd.DataFrame(columns).to_csv("Location.csv", index=False)
    return "Location.csv"


PAIRS = {
    "one zero": lambda: (logger(), receiver(time_s=FIX_S), None),
    "German": lambda: (logger(), receiver(sep=";", decimal=",", Zeit=FIX_S), None),
    "an offset": lambda: (logger(), receiver(time_ms=1000 * (FIX_S + 20)), -20),
    "stamps": lambda: (logger(time=stamp(TIME_S)), receiver(time=stamp(FIX_S)), None),
    "time of day": lambda: (
        logger(time=stamp(TIME_S)),
        receiver(UTC=stamp(FIX_S, "%H:%M:%S")),
        None,
    ),
    "GPX": lambda: (logger(time=stamp(TIME_S)), gpx(), None),
    "GPX in UTF-16": lambda: (logger(time=stamp(TIME_S)), gpx("utf-16"), None),
    "stamps on one side": lambda: (logger(), gpx(), -5),
    "phone": lambda: (
        logger(time=(1e9 * (START.timestamp() + TIME_S)).astype("int64"), seconds_elapsed=TIME_S),
        phone(),
        None,
    ),
    "phyphox": lambda: (logger(), phyphox(), None),
}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("pair", PAIRS)
def test_a_receivers_file_is_joined_on_its_own_clock(pair):
    run, other, offset_s = PAIRS[pair]()
    recording = railsift.read(run, with_files=other, with_offset_s=offset_s)
    assert not recording.doubts
    np.testing.assert_allclose(travel_m(recording), along_m(TIME_S), atol=1.5)


def test_clocks_that_cannot_be_compared_are_a_doubt():
    assert "with_offset_s" in railsift.read(logger(), with_files=gpx()).doubts[0]


def test_a_clock_in_another_time_zone_is_refused_with_the_offset():
    local = logger(time=stamp(TIME_S, "%Y-%m-%d %H:%M:%S.%f", hours=2))
    with pytest.raises(RailsiftError, match=r"with_offset_s=7200.*time zones"):
        railsift.read(local, with_files=gpx())


@pytest.mark.parametrize(
    ("reading", "message"),
    [
        (lambda: {}, "receiver's file"),
        (lambda: {"with_files": "log.csv"}, "given twice"),
        (lambda: {"with_files": receiver()}, "no time"),
        (lambda: {"with_files": receiver(time=46_083.3 + FIX_S / 86_400)}, "day numbers"),
        (lambda: {"with_offset_s": 1, "speed": "60km/h"}, "shifts the clock"),
        (lambda: {"speed": "60"}, "with its unit"),
        (lambda: {"pulses": "az"}, "travel for each pulse"),
        (lambda: {"speed": "60km/h", "journey": 2}, "has one journey"),
    ],
)
def test_mistakes_are_named(reading, message):
    with pytest.raises(RailsiftError, match=message):
        railsift.read(logger(), **reading())


@pytest.mark.parametrize(
    "tacho",
    [
        lambda teeth: 24.0 * (teeth % 1 < 0.3) + NOISE,
        lambda teeth: np.sin(2 * np.pi * teeth),
        np.floor,
        lambda teeth: np.floor(teeth) % 256,
    ],
    ids=["square", "sine", "count", "a count that wraps"],
)
def test_pulses_are_counted(tacho):
    run = logger(time_s=TIME_S, tacho=tacho(along_m(TIME_S) / 0.25))
    placed_m = travel_m(railsift.read(run, pulses="tacho:25cm"))
    np.testing.assert_allclose(placed_m, along_m(TIME_S), atol=0.5)


def test_pulses_too_quick_for_the_sample_rate_are_refused():
    run = logger(time_s=TIME_S, tacho=1.0 * (along_m(TIME_S) % 0.08 < 0.04))
    with pytest.raises(RailsiftError, match="pulses would be lost"):
        travel_m(railsift.read(run, pulses="tacho:0.08m"))


@pytest.mark.parametrize("noise_mps", [0, 0.3])
def test_coordinates_are_scanned_only_beside_a_poor_speed_but_are_always_there_to_read(noise_mps):
    speed_mps = 10 + 0.4 * TIME_S + noise_mps * NOISE[TIME_S.astype(int)]
    columns = {"time_s": TIME_S, "speed [m/s]": speed_mps, "az [m/s2]": NOISE}
    run = railsift.read(columns | {"lat": 48 + along_m(TIME_S) / 111_190.3, "lon": 11 + 0 * TIME_S})
    assert (next(run.packets()).coordinates is not None) == bool(noise_mps)
    assert len(railsift.io.read_fixes(run)) > 60


def test_one_speed_places_a_run():
    np.testing.assert_allclose(
        travel_m(railsift.read(logger(), speed="72km/h")), 20 * TIME_S, atol=0.1
    )
