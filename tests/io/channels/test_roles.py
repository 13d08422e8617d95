import numpy as np
import pytest

import railsift
from railsift import io
from railsift.core.errors import RailsiftError
from railsift.core.recording import Channel
from railsift.core.units import parse_unit
from railsift.io import read_fixes
from railsift.io.feeds import follow


def renamed(run, old, new, factor=1.0):
    return {new if k == old else k: v * factor if k == old else v for k, v in run.items()}


@pytest.mark.parametrize(
    ("old", "new", "factor"),
    [
        ("Q1L_kN", "Q1L [N]", 1000),
        ("Q1L_kN", "Forza verticale sx (daN)", 100),
        ("Q1L_kN", "RadkraftLinks/kN", 1),
        ("Q1L_kN", "Q1L [0.01 kN]", 100),
        ("speed_kmh", "v_m_s", 1 / 3.6),
        ("speed_kmh", "Speed in mph", 1 / 1.609344),
        ("speed_kmh", "velocità km/h", 1),
        ("time_s", "Zeit [ms]", 1000),
        ("time_s", "time_us", 1e6),
    ],
)
def test_names_and_units_are_recognised(old, new, factor, run, whole, same):
    same(whole(renamed(run, old, new, factor)), run)


@pytest.mark.parametrize(("text", "factor"), [("m/s²", 1), ("m s^-2", 1), ("G", 9.80665)])
def test_spellings_of_acceleration(text, factor):
    assert (parse_unit(text).dimension, parse_unit(text).factor) == ("acceleration", factor)


def test_other_directions_and_quantities_are_left_alone(run, whole, same):
    names = [
        "Y1L_kN",
        "lateral force left [kN]",
        "Fx_kN",
        "bogie_acc_z_g",
        "gauge_mm",
        "wind [m/s]",
    ]
    found = whole(run | dict.fromkeys(names, run["Q1L_kN"]))
    same(found, run)
    assert found.distance_m is None


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("speed_kmh", "Speed", 'Speed has no unit; use `speed="Speed:UNIT"`'),
        ("speed_kmh", "speed_ms", "not a unit of speed"),
        ("speed_kmh", "tacho", '`speed="NAME:UNIT"`'),
        ("time_s", "time", '`time="time:UNIT"`'),
        ("time_s", "counter", "rate_hz=HZ"),
        ("Q1L_kN", "Q1L", '`signal="Q1L:UNIT"`'),
        ("Q1L_kN", "Q1L [V]", "Q1L is in 'V'"),
        ("Q1L_kN", "acc_left_g", "both force (Q1R_kN) and acceleration (acc_left_g)"),
    ],
)
def test_nothing_is_guessed(old, new, words, run, refusal):
    assert words in refusal(renamed(run, old, new))


def test_a_wheel_without_a_unit_is_not_left_out_in_silence(run):
    assert "force_right left out" in io.read(renamed(run, "Q1R_kN", "force_right")).notes[0]


def test_rival_channels_are_listed(run, refusal, whole, same):
    both = run | {"gps_speed_mph": run["speed_kmh"] / 2}
    assert '(speed_kmh, gps_speed_mph); choose one, as in `speed="speed_kmh"`' in refusal(both)
    same(whole(both, speed="speed_kmh"), run)


def test_a_mistyped_name_lists_the_choices(run, refusal):
    assert "no channel 'Q9'; for `signal=`, choose one of time_s, speed_kmh" in refusal(
        run, signal="Q9:kN"
    )


def test_a_given_unit_overrides_the_file(run, whole):
    np.testing.assert_allclose(whole(run, signal="q1l:N").values[0], run["Q1L_kN"] / 1000, 1e-6)


def test_a_name_may_hold_a_colon(run, whole):
    found = whole(renamed(run, "Q1L_kN", "Dev1:ai0 [kN]"), signal="Dev1:ai0")
    assert found.channels == (Channel("Dev1:ai0"),)


def test_a_rate_overrules_the_time_column_only_when_that_is_left_out(run, whole, refusal):
    assert "time_s gives 1000 Hz, not 2000 Hz" in refusal(run, rate_hz=2000)
    found = whole(run, rate_hz=2000, time="none")
    np.testing.assert_allclose(found.time_s, run["time_s"] / 2)


def test_limits(run, refusal):
    assert "limit is 64" in refusal(run | {f"Q{i}_kN": run["Q1L_kN"] for i in range(63)})
    assert "outside the limits" in refusal(run, rate_hz=1e9)
    assert "outside the limits" in refusal(run, rate_hz=float("nan"))
    assert "only one of `time=` and `rate_hz=`" in refusal(run, time="time_s", rate_hz=5000)


def test_a_setup_file_places_wheels_and_arguments_win(run, tmp_path, whole):
    setup = tmp_path / "setup.toml"
    setup.write_text(
        'speed = "speed_kmh:mph"\nrate_hz = 500\ntime = "none"\n'
        '[channels.ai0]\nrail = "Right"\nbehind_m = 2.5\nunit = "kN"\n',
        "utf-8-sig",
    )
    run = renamed(run, "Q1R_kN", "ai0")
    found = whole(run, setup=setup)
    assert found.channels == (Channel("Q1L_kN", "left"), Channel("ai0", "right", 2.5))
    assert (found.rate_hz, found.speed_mps[0]) == (500, pytest.approx(200 * 0.44704))
    found = whole(run, setup=setup, speed="speed_kmh", time="time_s", signal="ai0")
    assert found.channels == (Channel("ai0", "right", 2.5),)
    assert (found.rate_hz, found.speed_mps[0]) == (1000, pytest.approx(200 / 3.6))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("sped = 1", "sped is not a key"),
        ("speed = ", "not valid TOML"),
        ("[channels.Q1L_kN]\nrail = 'up'", "rail cannot be 'up'"),
        ("[channels.Q1L_kN]\nbehind_m = -1", "behind_m cannot be -1"),
        ("[channels.Q7]\nrail = 'left'", "no channel 'Q7'"),
    ],
)
def test_a_bad_setup_file_is_refused(text, words, run, tmp_path):
    (tmp_path / "setup.toml").write_text(text)
    with pytest.raises(RailsiftError, match=words):
        io.read(run, setup=tmp_path / "setup.toml")


def test_reading_options_that_would_have_no_effect_are_refused(run, refusal, tmp_path):
    (setup := tmp_path / "train.toml").write_text(
        'signal = "Q1L_kN"\n[channels.speed_kmh]\nunit = "mph"'
    )
    assert "describes it as a wheel" in refusal(run, setup=setup)
    with pytest.raises(railsift.RailsiftError, match="One coordinate"):
        read_fixes(run, latitude="none", longitude="speed_kmh")
    with pytest.raises(railsift.RailsiftError, match="above 0"):
        follow(tmp_path / "growing.csv", idle_s=0)
