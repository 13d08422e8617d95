"""A lateral force is paired with its wheel, never taken for one, and never dropped in silence."""

import numpy as np
import pytest

from railsift import io

AXES = {"time_s": np.arange(400) / 1000, "speed_kmh": np.full(400, 72.0)}


def table(*labels):
    """Each column holds its own number, counted from 1."""
    return AXES | {label: np.full(400, float(n)) for n, label in enumerate(labels, 1)}


def pairs(run):
    return {channel.name: channel.lateral for channel in run.channels}


@pytest.fixture
def setup(tmp_path):
    def write(text):
        (tmp_path / "train.toml").write_text(text)
        return tmp_path / "train.toml"

    return write


@pytest.mark.parametrize(
    "names",
    [
        {"Q1L": "Y1L", "Q1R": "Y1R", "Q2L": "Y2L", "Q2R": None},
        {"Q11": "Y11", "Q12": "Y12"},
        {"QL": "YL", "QR": "YR"},
        {"FZL": "FYL", "FZR": "FYR"},
        {"Fz front left": "Fy front left", "Fz rear left": "Fy rear left"},
        {"Forza verticale sx": "Forza laterale sx", "Forza verticale dx": "Forza laterale dx"},
        {"Radkraft links": "Querkraft links", "Radkraft rechts": "Querkraft rechts"},
        {"Q1L": "Y"},
    ],
    ids=lambda names: next(iter(names)),
)
def test_names_pair_each_wheel_with_its_lateral_force(names):
    labels = [f"{name} [kN]" for name in (*names, *reversed(names.values())) if name]
    run = io.read(table(*labels))
    assert pairs(run) == names
    assert run.doubts == run.notes == ()
    expected = [labels.index(f"{name} [kN]") + 1 if name else np.nan for name in names.values()]
    np.testing.assert_array_equal(next(run.packets()).lateral_kn[:, 0], expected)


def test_other_channels_are_no_lateral_force():
    others = ("lat", "Y/Q", "acc_y [g]", "Y1L [mm]", "bogie lateral [kN]", "Fx [kN]")
    run = io.read(table("Q [kN]", *others))
    assert (pairs(run), run.doubts) == ({"Q": None}, ())
    assert next(run.packets()).lateral_kn is None


def test_a_lateral_force_that_is_named_as_a_signal_is_no_wheel(setup, refusal):
    run = io.read(table("Q1L", "Y1L"), signal=["Q1L:kN", "Y1L:daN"])
    assert pairs(run) == {"Q1L": "Y1L"}
    assert next(run.packets()).lateral_kn[0, 0] == pytest.approx(0.02)
    assert "vertical = true" in refusal(table("Fy [kN]"), signal="Fy")
    vouched = setup("[channels.Fy]\nvertical = true")
    assert pairs(io.read(table("Fy [kN]"), setup=vouched)) == {"Fy": None}


def test_a_wheel_that_is_left_out_takes_its_lateral_force_with_it():
    run = io.read(table("Q1L_kN", "Q1R_kN", "Y1R_kN"), signal="Q1L")
    assert (pairs(run), run.doubts, run.notes) == ({"Q1L_kN": None}, (), ())


@pytest.mark.parametrize(
    ("label", "cause"),
    [("Y [kN]", "names do not tell"), ("Y1L", "has no unit"), ("Y1L [V]", "not a unit")],
)
def test_a_lateral_force_that_cannot_be_used_is_a_doubt(label, cause, setup):
    columns = table("Q1L [kN]", "Q1R [kN]", label)
    (doubt,) = io.read(columns).doubts
    assert cause in doubt and "Y/Q is not assessed" in doubt
    none = setup('[channels.Q1L]\nlateral = "none"\n[channels.Q1R]\nlateral = "none"')
    assert io.read(columns, setup=none).doubts == ()


def test_a_stated_pair_survives_writing(setup, tmp_path):
    path = setup('[channels.V1]\nrail = "left"\nlateral = "L1:N"')
    run = io.read(table("V1 [kN]", "L1 [kN]"), setup=path)
    path.write_text(io.setup_text(io.info(table("V1 [kN]", "L1 [kN]"), setup=path)))
    copies = [io.read(run.to_pandas()), io.read(table("V1 [kN]", "L1 [kN]"), setup=path)]
    for suffix in (".csv", ".parquet", ".mf4"):
        io.write(run, tmp_path / f"run{suffix}")
        copies.append(io.read(tmp_path / f"run{suffix}"))
    for copy in copies:
        assert (pairs(copy), copy.notes) == ({"V1": "L1"}, ())
        np.testing.assert_allclose(next(copy.packets()).lateral_kn, 0.002, rtol=1e-6)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[channels.Q1L]\nlateral = "Y9"', "no channel 'Y9'"),
        ('[channels.Q1L]\nlateral = "Y"\n[channels.Q1R]\nlateral = "Y"', "two wheels"),
        ('[channels.acc]\nlateral = "Y"', "needs a vertical force"),
    ],
)
def test_a_stated_pair_that_cannot_be_is_refused(text, cause, setup, refusal):
    assert cause in refusal(table("Q1L [kN]", "Q1R [kN]", "Y [kN]", "acc [g]"), setup=setup(text))


def test_a_slower_lateral_force_is_aligned_by_its_own_time():
    slow = {"t_Y_s": np.arange(41) / 100, "Y1L_kN": np.arange(41.0)}
    packet = next(io.read(table("Q1L_kN") | slow).packets())
    np.testing.assert_allclose(packet.lateral_kn[0], np.arange(400) / 10, rtol=1e-6)
    (doubt,) = io.read(table("Q1L_kN") | {"Y1L_kN": np.arange(41.0)}).doubts
    assert "cannot be aligned" in doubt
