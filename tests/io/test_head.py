import numpy as np
import pytest

from railsift import io

ROWS = 20_000
TIME_S = np.arange(ROWS) / 5120
RUN = {"time_s": TIME_S, "speed_kmh": np.full(ROWS, 180.0), "Q_kN": np.full(ROWS, 80.0)}
TRAVEL_M = 50 * TIME_S


def only(*names):
    return {name: RUN[name] for name in (*names, "Q_kN")}


@pytest.mark.parametrize(
    "time_s",
    [
        TIME_S.round(4),
        TIME_S.round(3) + 100,
        np.floor(TIME_S),
        TIME_S + 60 * (TIME_S > 2),
        np.where(np.arange(ROWS) % 100, np.nan, TIME_S),
    ],
    ids=["four decimals", "milliseconds from 100 s", "whole seconds", "a jump", "sparse"],
)
def test_the_rate_survives_poor_time_stamps(time_s):
    assert io.read(RUN | {"time_s": time_s}).rate_hz == pytest.approx(5120, rel=2e-4)


@pytest.mark.parametrize("others", [(), ("time_s",), ("speed_kmh",), ("time_s", "speed_kmh")])
def test_kilometres_under_a_header_in_metres(others, refusal, whole):
    run = only(*others) | {"distance_m": 12 + TRAVEL_M / 1000}
    assert "--distance distance_m:UNIT" in refusal(run)
    found = whole(run, distance="distance_m:km")
    np.testing.assert_allclose(found.distance_m, 12_000 + TRAVEL_M)
    assert found.notes == ()
    assert "positions follow" in whole(run, distance="distance_m:m").notes[0]


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    "travel_m",
    [TRAVEL_M, np.floor(TRAVEL_M / 10) * 10, np.abs(TRAVEL_M - 10), TRAVEL_M - 900 * (TIME_S > 1)],
    ids=["smooth", "stairs", "roll-back first", "a break in the chainage"],
)
def test_direction(sign, travel_m):
    assert io.read(RUN | {"km": 20 + sign * travel_m / 1000}).direction == sign


def test_direction_is_found_after_a_long_stand():
    stand = np.random.default_rng(0).normal(0, 1e-3, 300_000)
    distance_m = 5000 + np.concatenate([stand, -TRAVEL_M])
    assert io.read({"distance_m": distance_m, "Q_kN": np.ones(len(distance_m))}).direction == -1


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"time_s": TIME_S * 1000}, "5.12 Hz, outside the limits"),
        ({"time_s": TIME_S[::-1]}, "does not rise"),
        ({"time_s": TIME_S * 0}, "does not rise"),
        ({"speed_kmh": RUN["speed_kmh"] * 100}, "no train reaches"),
        ({"speed_kmh": RUN["speed_kmh"] * np.nan}, "speed_kmh has no numbers"),
        ({"distance_m": TRAVEL_M * 1.609}, "1.61 times as far"),
        ({"distance_m": TRAVEL_M * 0}, "--distance none"),
    ],
)
def test_impossible_axes_are_refused(changes, words, refusal):
    assert words in refusal(RUN | changes)


def test_a_bad_distance_can_be_left_out(whole):
    assert whole(RUN | {"distance_m": TRAVEL_M * 0}, distance="none").distance_m is None
