import subprocess
import sys
from dataclasses import replace

import h5py
import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from railsift import io
from railsift.core.errors import RailsiftError
from railsift.core.recording import Channel


def test_every_format_gives_the_same_run(suffix, tmp_path, run, save, whole, same):
    same(whole(save(tmp_path / f"run{suffix}", run)), run)


def test_a_missing_file_and_a_folder(tmp_path, refusal):
    assert "No such file" in refusal(tmp_path / "run.csv")
    assert "not a file" in refusal(tmp_path)


def test_a_file_that_changes_after_it_is_opened(tmp_path, run, save):
    recording = io.read(save(tmp_path / "run.parquet", run))
    (tmp_path / "run.parquet").write_bytes(b"PAR1")
    with pytest.raises(RailsiftError, match="damaged"):
        list(recording.packets())


@pytest.mark.filterwarnings("error")
def test_a_damaged_file_gives_a_result_or_one_sentence(suffix, tmp_path, make_run, save, capfd):
    path = save(tmp_path / f"run{suffix}", make_run(60))
    content = path.read_bytes()
    places = st.integers(0, len(content))

    @settings(max_examples=30, derandomize=True, deadline=None, database=None)
    @given(st.sampled_from(["cut", "blank", "shuffle"]), places, st.integers(1, 300), st.randoms())
    def check(damage, start, size, random):
        part = list(content[start : start + size])
        np.random.default_rng(random.getrandbits(32)).shuffle(part)
        middle = bytes(len(part)) if damage == "blank" else bytes(part)
        rest = b"" if damage == "cut" else middle + content[start + size :]
        path.write_bytes(content[:start] + rest)
        try:
            problem = io.info(path).problem
        except RailsiftError as error:
            problem = str(error)
        assert problem is None or (path.name in problem and "\n" not in problem)

    check()
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("written", [".parquet", ".csv", ".mf4"])
@pytest.mark.parametrize("axes", [("time_s", "speed_kmh"), ("speed_kmh", "km"), ("km",)])
def test_what_is_written_reads_back_without_options(written, axes, tmp_path, make_run, whole):
    run = make_run(140_000 if "time_s" in axes else 400)
    run["km"] = 9 - run["time_s"] * 0.056
    run["Q1L_kN"][5] = np.nan
    columns = {name: run[name] for name in (*axes, "Q1L_kN", "Q1R_kN")}
    channels = (Channel("Q1L_N", "right", 10.0), Channel("ch, 2"))
    path = tmp_path / f"run{written}"
    io.write(replace(io.read(columns), channels=channels, quantity="acceleration"), path)
    before, after = whole(columns), whole(path)
    assert (after.channels, after.quantity, after.direction) == (
        channels,
        "acceleration",
        -1 if "km" in axes else 1,
    )
    np.testing.assert_array_equal(after.values, before.values)
    for axis in ("time_s", "speed_mps", "distance_m"):
        assert (getattr(after, axis) is None) == (getattr(before, axis) is None)
        if getattr(before, axis) is not None:
            np.testing.assert_allclose(getattr(after, axis), getattr(before, axis), rtol=1e-7)


def test_an_unknown_suffix_is_not_written(tmp_path, run):
    with pytest.raises(RailsiftError, match=r"\.parquet, \.csv, \.mf4"):
        io.write(io.read(run), tmp_path / "run.wav")


def test_parquet_and_csv_are_read_without_heavy_libraries(tmp_path, run, save):
    paths = [save(tmp_path / f"run{suffix}", run) for suffix in (".csv", ".parquet")]
    script = (
        "import sys; from railsift import io\n"
        "for path in sys.argv[1:]: io.info(path)\n"
        "print({'pandas', 'scipy', 'numba', 'asammdf', 'h5py'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, *paths]).strip() == b"set()"


def test_a_dataframe_with_dates_and_nulls(run, tmp_path, whole, same):
    frame = pd.DataFrame(run).astype({"Q1L_kN": "Float64"}).assign(line="north")
    frame.index = pd.Timestamp("2024-05-01", tz="UTC") + pd.to_timedelta(frame.pop("time_s"), "s")
    frame.iloc[7, 1], run["Q1L_kN"][7] = pd.NA, np.nan
    same(whole(frame), run)
    frame.to_parquet(tmp_path / "run.parquet")
    same(whole(tmp_path / "run.parquet"), run)


def test_arrays_of_different_lengths_need_their_own_times(run, refusal, whole):
    slow = run | {"speed_kmh": np.full(5, 180.0), "fs": 1000}
    assert "cannot be aligned" in refusal(slow)
    np.testing.assert_allclose(whole(slow | {"gps_time_s": np.arange(5) / 10}).speed_mps, 50)


def test_hdf5_matrices_records_and_scales(tmp_path, run, whole, same):
    with h5py.File(tmp_path / "run.h5", "w") as file:
        file.attrs["sample_rate"] = 1000
        file["log"] = np.rec.fromarrays([run["speed_kmh"]], names="speed_kmh")
        file["forces"] = np.rint(np.array([run["Q1L_kN"], run["Q1R_kN"]]) * 100).astype("i2")
        file["forces"].attrs.update(columns=["QL", "QR"], units="kN", scale_factor=0.01)
    same(whole(tmp_path / "run.h5"), run)


def test_hdf5_never_reaches_into_other_files(tmp_path, run, save):
    other = save(tmp_path / "other.h5", run)
    with h5py.File(save(tmp_path / "run.h5", run), "a") as file:
        file["linked"] = h5py.ExternalLink(other, "/run/Q1L_kN")
        file.create_dataset("stored", (400,), "u1", external=[(other, 0, 400)])
    assert {channel.name for channel in io.info(tmp_path / "run.h5").channels} == set(run)


def test_matlab_7_3(tmp_path, run, whole, same):
    path = tmp_path / "run.mat"
    with h5py.File(path, "w", userblock_size=512) as file:
        file.update({name: values[None] for name, values in run.items() if name != "time_s"})
        file["Fs"] = [[1000.0]]
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")
    same(whole(path), run)


def test_a_workbook_with_a_cover_titles_units_and_text_numbers(tmp_path, run, whole, same):
    with xlsxwriter.Workbook(tmp_path / "run.xlsx") as workbook:
        workbook.add_worksheet("Cover").write(0, 0, "Run 12")
        sheet = workbook.add_worksheet("Data")
        sheet.write(0, 0, "Milano - Roma")
        columns = zip(["t", "v", "QL", "QR"], ["s", "km/h", "kN", "kN"], run.values(), strict=True)
        for place, (name, unit, values) in enumerate(columns):
            cells = [str(v).replace(".", ",") for v in values] if name == "v" else values
            sheet.write_column(2, place + 1, [name, unit, *cells, "Total" if name == "t" else 1])
    found = whole(tmp_path / "run.xlsx")
    same(found, run)
    assert "Data" in found.notes[0]


@pytest.mark.parametrize("suffix", [".parquet", ".csv", ".mf4"])
def test_writing_never_replaces_the_input_or_leaves_half_a_file(tmp_path, suffix):
    path = tmp_path / f"run{suffix}"
    io.write(io.read({"distance_m": np.arange(500) / 40, "Q_kN": np.ones(500)}), path)
    run, before = io.read(path), path.read_bytes()
    with pytest.raises(RailsiftError, match="is an input"):
        io.write(run, path)

    def cut_short():
        yield from run.packets()
        raise RailsiftError("The source failed.")

    with pytest.raises(RailsiftError, match="source failed"):
        io.write(replace(run, packets=cut_short), tmp_path / f"other{suffix}")
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], before)
