"""UFF, WAV and imc files, the exports of catman and Dewesoft, and formats that cannot be read."""

import gzip
import sys
import zipfile
from datetime import datetime
from functools import partial

import numpy as np
import pytest
import pyuff
import soundfile
from logger_files import (
    WRITERS,
    Logged,
    channels_of,
    uff_dataset,
    write_catman_matlab,
    write_dewesoft_matlab,
    write_dewesoft_text,
    write_imc,
    write_uff,
    write_wav,
)

from railsift import io
from railsift.core.errors import RailsiftError


@pytest.fixture
def path(tmp_path):
    return tmp_path / "Meßfahrt.dat"


@pytest.mark.parametrize("form", WRITERS)
def test_every_value_is_read(form, path, run, whole):
    found = whole(path, **WRITERS[form](path, channels_of(run)))
    np.testing.assert_allclose(found.values, [run["Q1L_kN"], run["Q1R_kN"]], rtol=2e-6)
    np.testing.assert_allclose(found.speed_mps, run["speed_kmh"] / 3.6, rtol=2e-6)
    assert found.rate_hz == pytest.approx(1000, rel=0.01 if form == "catman text" else 1e-4)


@pytest.mark.parametrize(
    "write",
    [
        write_uff,
        partial(write_uff, even=False),
        write_imc,
        write_catman_matlab,
        write_dewesoft_matlab,
        partial(write_dewesoft_matlab, absolute=True),
    ],
)
def test_a_slower_speed_that_starts_earlier_is_aligned(write, path, run, whole):
    speed = Logged("Speed", "km/h", 100.0 + np.arange(31), 0.1, start_s=99)
    options = write(path, [speed, Logged("Q", "kN", run["Q1L_kN"], 0.001, start_s=100)])
    speed_kmh = 3.6 * whole(path, **options).speed_mps
    np.testing.assert_allclose(speed_kmh, 110 + np.arange(400) / 100, atol=1e-3)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("form", ["UFF58", "UFF58b", "WAV", "imc", "catman MATLAB"])
def test_a_damaged_file_gives_a_result_or_one_sentence(form, path, make_run, capfd):
    options = WRITERS[form](path, channels_of(make_run(60)))
    content, rng = path.read_bytes(), np.random.default_rng(0)
    for start, size in rng.integers(1, [len(content), 40], (8 if form == "imc" else 60, 2)):
        part = np.frombuffer(content[start : start + size], "u1")
        middle = rng.permutation(part).tobytes() * int(rng.integers(3))
        path.write_bytes(content[:start] + middle + content[start + size :])
        try:
            problem = io.info(path, **options).problem
        except RailsiftError as error:
            problem = str(error)
        assert problem is None or (path.name in problem and "\n" not in problem)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("form", ["UFF58", "UFF58b", "imc", "catman MATLAB", "Dewesoft MATLAB"])
@pytest.mark.parametrize("share", [0.3, 0.9])
def test_a_cut_file_is_refused(form, share, path, run, refusal):
    options = WRITERS[form](path, channels_of(run))
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    assert "cut short" in refusal(path, **options)


def test_a_lost_line_of_uff_is_refused(path, run, refusal):
    write_uff(path, channels_of(run))
    lines = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join(lines[:-9] + lines[-8:]))
    assert "394 of 400 values" in refusal(path)


def test_uff_names_units_and_other_functions(path, run):
    channel = Logged("Run 7", "m/s²", run["Q1L_kN"], 0.001)
    datasets = [uff_dataset(channel, title="Run 7", node=node) for node in (1, 2)]
    path.write_bytes(b"".join([*datasets, uff_dataset(channel, function=4, x_unit="Hz")]))
    found = io.info(path)
    assert [(channel.name, channel.unit) for channel in found.channels] == [
        ("Run 7 1+Z", "m/s2"),
        ("Run 7 2+Z", "m/s2"),
    ]
    assert "1 of its records left out" in found.notes[0]


def test_uff_over_distance(path, run, whole):
    write_uff(path, [Logged("Q", "kN", run["Q1L_kN"], 0.025, 1200)], x_unit="m")
    np.testing.assert_allclose(whole(path).distance_m, 1200 + 0.025 * np.arange(400))


@pytest.mark.parametrize("binary", [0, 1])
def test_uff_as_pyuff_writes_it(binary, path, run, whole, same):
    datasets = [
        pyuff.prepare_58(
            binary=binary, func_type=1, id1=channel.name, data=channel.values, x=channel.time_s,
            rsp_node=1, rsp_dir=3, ref_node=0, ref_dir=0, abscissa_spacing=1,
            abscissa_spec_data_type=17, ordinate_spec_data_type=0, orddenom_spec_data_type=0,
            ordinate_axis_units_lab=channel.unit,
        )
        for channel in channels_of(run)
    ]  # fmt: skip
    pyuff.UFF(str(path)).write_sets(datasets)
    same(whole(path), run)


def test_a_wav_file_needs_its_full_scale(path, run, refusal):
    options = write_wav(path, channels_of(run), "PCM_16")
    assert '"ch2:50g"' in refusal(path, **options | {"signal": "ch2:g"})
    assert "full scale" in io.info(path).notes[0]


@pytest.mark.parametrize("format", ["WAV", "RF64", "W64"])
def test_a_cut_wav_file_is_read_as_far_as_it_goes(format, path, run, whole):
    options = write_wav(path, channels_of(run), format=format)
    assert not any("cut short" in note for note in whole(path, **options).notes)
    path.write_bytes(path.read_bytes()[:-901])
    found = whole(path, **options)
    assert "cut short" in found.notes[0]
    np.testing.assert_allclose(found.values[0], run["Q1L_kN"][:299], rtol=1e-5)


def test_a_compressed_wav_file_is_refused(path, refusal):
    soundfile.write(path, np.zeros(400), 8000, "ULAW", format="WAV")
    assert "compressed" in refusal(path)


def test_imc_channels_are_aligned_on_their_triggers(path, run, whole):
    speed = Logged("Speed", "km/h", 100.0 + np.arange(31), 0.1)
    write_imc(path, [speed, Logged("Q", "kN", run["Q1L_kN"], 0.001)], trigger_s=[3600, 3601])
    found = whole(path)
    assert 3.6 * found.speed_mps[0] == pytest.approx(110)
    assert found.started == datetime(2026, 3, 1, 1, 0, 1)
    assert "triggered at different times" in found.notes[0]


def test_a_missing_extra_is_named(path, run, refusal, monkeypatch):
    write_imc(path, channels_of(run))
    monkeypatch.setitem(sys.modules, "imctermite", None)
    assert refusal(path).endswith("imc extra; add it with: pip install imctermite3")


@pytest.mark.parametrize("form", ["catman text", "Dewesoft text"])
def test_a_title_above_an_export_changes_nothing(form, path, run, whole):
    WRITERS[form](path, channels_of(run))
    path.write_bytes(
        b"Night run, line 4, exported for the track department\r\n" + path.read_bytes()
    )
    np.testing.assert_allclose(whole(path).values[0], run["Q1L_kN"], rtol=1e-6)


def test_catman_channels_also_go_by_their_variables(path, run):
    write_catman_matlab(path, channels_of(run))
    found = io.read(path, time="Channel_1_Data:s", signal="Channel_4_Data:kN")
    assert ([channel.name for channel in found.channels], found.started) == (["Q1R"], None)


@pytest.mark.parametrize("absolute", [False, True])
def test_a_dewesoft_export_starts_where_its_time_does(absolute, path, run):
    channels = [channel._replace(start_s=90) for channel in channels_of(run)]
    started = io.read(path, **write_dewesoft_matlab(path, channels, absolute=absolute)).started
    assert abs((started - datetime(2026, 3, 1, 12, 1, 30)).total_seconds()) < 1e-3


def test_dewesoft_text_with_a_second_stretch(path, run, whole):
    write_dewesoft_text(path, channels_of(run))
    lines = path.read_text("cp1252").splitlines(keepends=True)
    path.write_text("".join([*lines[:-100], "\nData2\n", lines[-401], *lines[-50:]]))
    found = whole(path)
    np.testing.assert_allclose(found.time_s, np.delete(run["time_s"], np.s_[300:350]))
    assert found.started == datetime(2026, 2, 21, 9, 30, 0, 250_000)


@pytest.mark.parametrize(
    ("name", "content", "told"),
    [
        ("run.bin", b"\x94\x13\x13\x0c\0\0", "catman's binary format.*export it as ASCII"),
        ("run", b"MULTI_STREAM_FILE_VER02106", "Dewesoft's own format.*export it as"),
        ("run.dxz", None, "Dewesoft's own format"),
        ("run.zip", None, "zip archive.*unpack"),
        ("run.xlsx", None, "zip archive.*unpack"),
        ("run.csv.gz", gzip.compress(b"t,v,Q"), "gzip.*unpack"),
        ("run.dat", bytes(range(256)) * 9, "neither text nor a format.*export it"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_format_that_cannot_be_read_is_named(name, content, told, tmp_path):
    if content:
        (tmp_path / name).write_bytes(content)
    else:
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            archive.writestr("run.csv", "t,v,Q")
    with pytest.raises(RailsiftError, match=told):
        io.read(tmp_path / name)


def test_files_from_other_software(outside_data):
    (uff,) = io.info(outside_data / "formats/Sample_UFF58b_bin.uff").channels
    (imc,) = io.info(outside_data / "formats/sampleA.raw").channels
    assert (uff.unit, uff.rate_hz, uff.samples) == ("Pa", 65536, 79292)
    assert (imc.name, imc.unit, imc.rate_hz, imc.samples) == ("pressure_Vacuum", "mbar", 200, 2402)
    with pytest.raises(RailsiftError, match="catman's binary"):
        io.info(outside_data / "formats/Example_Catman_Data.bin")
