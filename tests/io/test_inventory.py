import numpy as np
import pytest

from railsift import io

REAL = {"distance": "Meter:km", "speed": "Speed:km/h", "signal": ["Left:m/s2", "Right:m/s2"]}


def test_info_of_a_settled_run(run):
    info = io.info(run | {"temperature": run["time_s"]})
    assert [c.role for c in info.channels] == ["time", "speed", "signal", "signal", None]
    assert (info.problem, info.rate_hz, info.channels[2].samples) == (None, 1000, 400)
    assert (info.duration_s, info.length_m) == pytest.approx((0.399, 0.399 * 202 / 3.6))
    assert "Q1L_kN       kN    1000 Hz  400      signal, left rail" in io.info_text(info)


def test_the_setup_text_repeats_the_options(run, tmp_path, whole):
    run = {"a": run["speed_kmh"], 'b "1"': run["Q1L_kN"], "position": run["time_s"]}
    options = {"speed": "a:mph", "signal": 'b "1":N', "rate_hz": 500, "distance": "none"}
    (tmp_path / "setup.toml").write_text(io.setup_text(io.info(run, **options)))
    before, after = whole(run, **options), whole(run, setup=tmp_path / "setup.toml")
    for field in ("values", "time_s", "speed_mps", "distance_m"):
        np.testing.assert_array_equal(getattr(after, field), getattr(before, field))


def test_the_setup_text_does_not_vouch_for_a_doubtful_unit(run, tmp_path, refusal):
    run["distance_m"] = run["time_s"] * 0.056
    info = io.info(run)
    assert "`distance=" in info.problem
    (tmp_path / "setup.toml").write_text(io.setup_text(info))
    assert refusal(run, setup=tmp_path / "setup.toml") == info.problem


def test_files_from_other_software_are_listed(outside_data):
    paths = [*(outside_data / "formats").iterdir(), outside_data / "real" / "first_second.xlsx"]
    unknown = (".bin", ".raw", ".uff")  # catman's binary, imc and UFF 58b.
    for path in (path for path in paths if path.suffix not in unknown):
        info = io.info(path)
        assert info.channels[-1].name in io.info_text(info)
        assert any(channel.samples for channel in info.channels)


def test_a_measured_run_in_two_files(outside_data, whole, refusal):
    paths = [outside_data / "real" / name for name in ("impacts_km1-2.csv", "corrugated_km2-3.csv")]
    found = whole(paths, **REAL)
    assert (found.quantity, found.values.shape) == ("acceleration", (2, 216_000))
    assert found.distance_m[0] == 1000
    assert '`distance="Meter:UNIT"`' in refusal(paths, **REAL | {"distance": None})
