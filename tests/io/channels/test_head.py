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
    assert '`distance="distance_m:UNIT"`' in refusal(run)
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


LONG_S = np.arange(50_000) / 2500
LONG_M = 40 * LONG_S
FAULTY_M = {
    "wraps": LONG_M % 300,
    "wraps often": LONG_M % 16.384,
    "wraps in stairs": np.floor(LONG_M) % 25,
    "is reset": np.where(LONG_M < 30, LONG_M + 9000, LONG_M - 30),
    "steps back": LONG_M - 700 * (LONG_M > 400),
    "stalls": np.where((LONG_M > 20) & (LONG_M < 700), 20, LONG_M),
    "stalls for good": LONG_M.clip(max=15),
    "stalls at first": np.where(LONG_M < 600, 0, LONG_M),
    "strays": LONG_M - 5000 * np.isin(np.arange(50_000), [0, 700, 49_999]),
    "strays in a stall": np.where(LONG_M < 300, 0, LONG_M) + 5000 * (np.arange(50_000) == 700),
    "rises and falls further": 300 - np.abs(LONG_M - 300),
    "sets back and departs": np.abs(LONG_M - 90),
}


@pytest.mark.parametrize("fault", FAULTY_M)
@pytest.mark.parametrize("packet_rows", [500, 50_000])
@pytest.mark.parametrize("others", [(), ("time_s",), ("time_s", "speed_mps")])
def test_a_faulty_distance_is_passed_on_with_its_direction(fault, packet_rows, others, monkeypatch):
    monkeypatch.setattr("railsift.io.formats.arrays.BLOCK_ROWS", packet_rows)
    axes = {"time_s": LONG_S, "speed_mps": np.full(50_000, 40.0)}
    run = {name: axes[name] for name in others} | {"Q_kN": np.full(50_000, 80.0)}
    for sign in (1, -1):
        recording = io.read(run | {"distance_m": sign * FAULTY_M[fault]})
        assert (recording.direction, recording.notes) == (sign, ())


def test_info_measures_a_distance_that_wraps():
    run = {"distance_m": FAULTY_M["wraps"], "Q_kN": np.ones(50_000)}
    assert io.info(run).length_m == pytest.approx(800, abs=1)


@pytest.mark.parametrize("every", [2, 50, 512])
def test_the_rate_is_that_of_the_rows_with_a_signal(every):
    places = np.arange(1, ROWS, every)
    extra = {"time_s": TIME_S[places] - 1e-4, "speed_kmh": 180.0, "Q_kN": np.nan}
    run = {name: np.insert(values, places, extra[name]) for name, values in RUN.items()}
    assert io.read(run).rate_hz == 5120


def test_lost_samples_and_an_empty_first_time_leave_the_rate_alone():
    lost = np.random.default_rng(0).random(ROWS) < 0.2
    run = RUN | {"Q_kN": np.where(lost, np.nan, 80), "time_s": np.r_[np.nan, TIME_S[1:]]}
    assert io.read(run).rate_hz == 5120


@pytest.mark.parametrize(
    "time_s",
    [TIME_S.round(4), TIME_S.round(2), np.floor(TIME_S), TIME_S - (TIME_S > 2), TIME_S % 1],
    ids=["four decimals", "two decimals", "whole seconds", "steps back", "starts again"],
)
def test_a_poor_clock_accepts_its_own_rate_and_no_other(time_s, whole, refusal):
    run = RUN | {"time_s": time_s}
    np.testing.assert_allclose(whole(run, rate_hz=5120).time_s, TIME_S)
    assert "not 5000 Hz" in refusal(run, rate_hz=5000)


def test_a_rate_replaces_stamps_that_come_in_bursts():
    bursts, places = np.divmod(np.arange(ROWS), 64)
    assert io.read(RUN | {"time_s": bursts / 80 + places * 1e-5}, rate_hz=5120).rate_hz == 5120


@pytest.mark.parametrize("time_s", [TIME_S * 0, TIME_S * 1000, TIME_S * np.nan])
def test_a_rate_replaces_a_clock_that_shows_none(time_s):
    assert io.read(RUN | {"time_s": time_s}, rate_hz=5000).rate_hz == 5000


def test_a_rate_that_the_header_contradicts_is_refused(refusal):
    assert "it states 5120 Hz" in refusal(only("speed_kmh") | {"fs": 5120}, rate_hz=2500)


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
        ({"distance_m": TRAVEL_M * 0}, '`distance="none"`'),
    ],
)
def test_impossible_axes_are_refused(changes, words, refusal):
    assert words in refusal(RUN | changes)


def test_a_bad_distance_can_be_left_out(whole):
    assert whole(RUN | {"distance_m": TRAVEL_M * 0}, distance="none").distance_m is None
