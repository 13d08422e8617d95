"""Time to read a run in each format, beside the bare library's read of the same channels."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import pyarrow.csv
import pyarrow.parquet
import scipy.io
import xlsxwriter
from asammdf import MDF
from nptdms import ChannelObject, TdmsFile, TdmsWriter
from python_calamine import CalamineWorkbook
from timing import once

from railsift import io
from railsift.core.arrays import Floats

ROWS = 7_000_000
WORKBOOK_ROWS = 100_000
REPEATS = 3

Columns = dict[str, Floats]


def run(data: Path | None) -> None:
    print(f"Reading time, speed and four wheels; best of {REPEATS}")
    print(f"{'format':10}{'rows':>12}{'railsift':>11}{'library':>11}{'ratio':>8}")
    for name, suffix, save, load in _FORMATS:
        rows = WORKBOOK_ROWS if suffix == ".xlsx" else ROWS
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "run").with_suffix(suffix)
            save(path, _columns(rows))
            times = [[once(partial(own, path))[1] for own in (_read, load)] for _ in range(REPEATS)]
        ours, bare = np.min(times, axis=0)
        print(f"{name:10}{rows:12,}{ours:9.2f} s{bare:9.2f} s{ours / bare:7.2f}x")


def _read(path: Path) -> int:
    return sum(map(len, io.read(path).packets()))


def _columns(rows: int) -> Columns:
    rng = np.random.default_rng(0)
    time_s = np.arange(rows) / 5000
    speed_kmh = (280 + 20 * np.sin(time_s / 100)).round(2).astype(np.float32)
    forces = rng.normal(80, 3, (4, rows)).round(2).astype(np.float32)
    names = ("Q1L_kN", "Q2L_kN", "Q1R_kN", "Q2R_kN")
    return {"time_s": time_s, "speed_kmh": speed_kmh, **dict(zip(names, forces, strict=True))}


def _save(path: Path, columns: Columns) -> None:
    io.write(io.read(columns), path)


def _save_tdms(path: Path, columns: Columns) -> None:
    with TdmsWriter(path) as writer:
        for start in range(0, ROWS, 50_000):
            rows = slice(start, start + 50_000)
            writer.write_segment([ChannelObject("run", n, v[rows]) for n, v in columns.items()])


def _save_hdf5(path: Path, columns: Columns) -> None:
    with h5py.File(path, "w") as file:
        file.update(columns)


def _save_workbook(path: Path, columns: Columns) -> None:
    with xlsxwriter.Workbook(path) as workbook:
        sheet = workbook.add_worksheet()
        for place, (name, values) in enumerate(columns.items()):
            sheet.write_column(0, place, [name, *values.tolist()])


def _load_mdf(path: Path) -> object:
    with MDF(path) as mdf:
        return mdf.select([name for name in mdf.channels_db if name != "time_s"], copy_master=False)


def _load_hdf5(path: Path) -> object:
    with h5py.File(path) as file:
        return [dataset[()] for dataset in file.values()]


def _load_workbook(path: Path) -> object:
    sheet = CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False)
    return sheet.to_python()


_FORMATS: list[tuple[str, str, Callable[[Path, Columns], None], Callable[[Path], object]]] = [
    ("Parquet", ".parquet", _save, pyarrow.parquet.read_table),
    ("CSV", ".csv", _save, pyarrow.csv.read_csv),
    ("MDF 4", ".mf4", _save, _load_mdf),
    ("TDMS", ".tdms", _save_tdms, TdmsFile.read),
    ("HDF5", ".h5", _save_hdf5, _load_hdf5),
    ("MATLAB v5", ".mat", scipy.io.savemat, scipy.io.loadmat),
    ("xlsx", ".xlsx", _save_workbook, _load_workbook),
]
