from datetime import UTC, datetime, timedelta, timezone

import h5py
import numpy as np
import pandas as pd
import pytest
from asammdf import MDF, Signal
from nptdms import ChannelObject, TdmsWriter

from railsift import io

START = datetime(2026, 2, 21, 9, 30)
UNIX_S = START.replace(tzinfo=UTC).timestamp()


def rows_of(run, separator="\t"):
    return [separator.join(map(str, row)) for row in zip(*run.values(), strict=True)]


def save_mdf(path, run, start, version="4.10"):
    (_, time_s), *others = run.items()
    with MDF(version=version) as mdf:
        mdf.header.start_time = start
        mdf.append([Signal(values, time_s, name=name) for name, values in others])
        return mdf.save(path)


def save_tdms(path, run, start):
    timing = {"wf_increment": 1e-3, "wf_start_time": np.datetime64(start, "us")}
    with TdmsWriter(path) as writer:
        writer.write_segment([ChannelObject("g", n, v, timing) for n, v in list(run.items())[1:]])
    return path


def save_lvm(path, run, start):
    head = ["LabVIEW Measurement\t", "Date\t2019/01/01", "Time\t01:00:00", "***End_of_Header***"]
    head += [f"Date\t{start:%Y/%m/%d}", f"Time\t{start:%H:%M:%S,%f}", "***End_of_Header***"]
    path.write_text("\n".join([*head, "X_Value\tspeed_kmh\tQ1L_kN\tQ1R_kN", *rows_of(run)]))
    return path


def save_titled(path, run, start):
    path.write_text("\n".join([f"Start time:\t{start}", "\t".join(run), *rows_of(run)]))
    return path


def save_hdf5(path, run, start):
    with h5py.File(path, "w") as file:
        file.update(run)
        file.attrs["start_time"] = start.isoformat()
    return path


SAVERS = [save_mdf, save_tdms, save_lvm, save_titled, save_hdf5]


@pytest.mark.parametrize("saver", SAVERS)
@pytest.mark.parametrize("options", [{}, {"rate_hz": 1000}])
def test_a_header_dates_the_run_unless_it_is_a_placeholder(saver, options, tmp_path, run):
    assert io.read(saver(tmp_path / "set", run, START), **options).started == START
    assert io.read(saver(tmp_path / "unset", run, datetime(1970, 1, 1)), **options).started is None


@pytest.mark.parametrize("version", ["3.30", "4.10"])
def test_mdf_time_counts_from_the_header_on_the_local_clock(version, tmp_path, run):
    local = START.replace(tzinfo=timezone(timedelta(hours=2)))
    path = save_mdf(tmp_path / "run", run | {"time_s": run["time_s"] + 100}, local, version)
    assert io.read(path).started == START + timedelta(seconds=100)


def test_unix_time_dates_the_run_in_every_format(suffix, tmp_path, run, save):
    path = save(tmp_path / f"run{suffix}", run | {"time_s": run["time_s"] + UNIX_S})
    assert io.read(path).started == START


def test_time_stamps_beside_a_relative_time_date_the_run(tmp_path, run):
    frame = pd.DataFrame(run).assign(stamp=START + pd.to_timedelta(run["time_s"], "s"))
    frame.to_parquet(tmp_path / "run.parquet")
    assert io.read(frame).started == io.read(tmp_path / "run.parquet").started == START


@pytest.mark.parametrize(
    ("stamp", "started"),
    [
        ("2026-02-21T09:30:0{}+01:00", START),
        ("21/02/2026 09:30:0{}", START),
        ("2/21/2026 9:30:0{} AM", START),
        ("21-Feb-2026 09:30:0{}", START),
        ("February 21, 2026 09:30:0{}", START),
        ("01.02.2026 09:30:0{}", START.replace(day=1)),
        ("01/02/2026 09:30:0{}", None),
        ("21.02.26 09:30:0{}", None),
        ("09:30:0{}", None),
    ],
)
def test_a_stamp_in_text_dates_the_run_if_it_has_one_reading(stamp, started, tmp_path, run):
    run["time"] = [stamp.format(f"{time_s:.3f}") for time_s in run.pop("time_s")]
    (tmp_path / "run.csv").write_text("\n".join([";".join(run), *rows_of(run, "; ")]))
    assert io.read(tmp_path / "run.csv").started == started


def test_stamps_of_another_day_do_not_run_on(tmp_path, run, whole):
    time_s, paths = run.pop("time_s"), [tmp_path / "a.csv", tmp_path / "b.csv"]
    for path, later_s in zip(paths, (0, 86_400.4), strict=True):
        run["time"] = [
            f"{START + timedelta(seconds=later_s + t):%Y-%m-%d %H:%M:%S.%f}" for t in time_s
        ]
        path.write_text("\n".join(["\t".join(run), *rows_of(run)]))
    assert np.diff(whole(paths).time_s).max() == pytest.approx(86_400, abs=0.01)


def test_other_counts_of_seconds_are_no_date(run):
    assert io.read(run).started is None
    run["gps_time_s"] = run.pop("time_s") + 1.45e9
    assert io.read(run).started is None


@pytest.fixture
def parts(tmp_path, make_run):
    """Two files of 3 s that each start at 0, the second `later_s` after the first by its header."""

    def save(saver, later_s, start=START):
        moments = (start, start + timedelta(seconds=later_s))
        return [saver(tmp_path / f"{i}", make_run(3000), at) for i, at in enumerate(moments)]

    return save


@pytest.mark.parametrize("saver", SAVERS)
@pytest.mark.parametrize("options", [{}, {"rate_hz": 1000}])
def test_headers_keep_the_gap_between_files(saver, options, parts, whole):
    found = whole(parts(saver, 600), **options)
    assert found.started == START
    assert found.time_s[3000] - found.time_s[0] == pytest.approx(600)


@pytest.mark.parametrize("saver", SAVERS)
def test_headers_tell_a_wrong_order(saver, parts, refusal):
    paths = parts(saver, 3)[::-1]
    assert "starts earlier than" in refusal(paths)
    assert "starts earlier than" in io.read(paths, rate_hz=1000).doubts[0]


def test_headers_tell_an_overlap(parts, refusal, whole):
    paths = parts(save_mdf, 1)
    assert "starts 2 s before" in refusal(paths)
    np.testing.assert_allclose(np.diff(whole(paths, rate_hz=1000).time_s), 1e-3)


@pytest.mark.parametrize("later_s", [0, 2.95, 3, 3.05])
def test_headers_that_are_equal_or_a_little_out_leave_no_gap(later_s, parts, whole):
    np.testing.assert_allclose(np.diff(whole(parts(save_mdf, later_s)).time_s), 1e-3)


def test_headers_in_whole_seconds_leave_no_gap(tmp_path, make_run, whole):
    starts = (START + timedelta(seconds=later_s) for later_s in (0, 2, 5, 7))
    paths = [save_mdf(tmp_path / f"{i}", make_run(2500), at) for i, at in enumerate(starts)]
    np.testing.assert_allclose(np.diff(whole(paths).time_s), 1e-3)


def test_time_that_runs_on_counts_for_more_than_headers(tmp_path, run, whole):
    later = run | {"time_s": run["time_s"] + 0.4}
    paths = [
        save_mdf(tmp_path / "a", run, START),
        save_mdf(tmp_path / "b", later, START.replace(hour=8)),
    ]
    np.testing.assert_allclose(np.diff(whole(paths).time_s), 1e-3)


def test_writing_does_not_date_a_run_by_today(tmp_path, run):
    io.write(io.read(run), tmp_path / "run.mf4")
    assert io.read(tmp_path / "run.mf4").started is None
