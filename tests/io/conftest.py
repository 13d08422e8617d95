from types import SimpleNamespace

import numpy as np
import pytest

from railsift import io
from railsift.core.errors import RailsiftError


@pytest.fixture(scope="session")
def make_run():
    def make(rows=400, rate_hz=1000.0):
        rng = np.random.default_rng(0)
        return {
            "time_s": np.arange(rows) / rate_hz,
            "speed_kmh": np.linspace(200, 204, rows).round(2),
            "Q1L_kN": rng.normal(80, 3, rows).round(2),
            "Q1R_kN": rng.normal(75, 3, rows).round(2),
        }

    return make


@pytest.fixture
def run(make_run):
    return make_run()


@pytest.fixture(scope="session")
def whole():
    """Read to the end, and join the packets."""

    def join(source, **options):
        recording = io.read(source, **options)
        packets = list(recording.packets())
        fields = {}
        for name in ("values", "time_s", "speed_mps", "distance_m"):
            parts = [getattr(packet, name) for packet in packets]
            dtype = np.float32 if name == "values" else np.float64
            assert all(p is None or (p.dtype == dtype and p.flags.c_contiguous) for p in parts)
            fields[name] = None if parts[0] is None else np.concatenate(parts, axis=-1)
        return SimpleNamespace(**fields, **vars(recording))

    return join


@pytest.fixture(scope="session")
def same():
    """Assert that what `whole` gave is the run that `make_run` made."""

    def check(found, run):
        np.testing.assert_allclose(found.values, [run["Q1L_kN"], run["Q1R_kN"]], rtol=1e-6)
        np.testing.assert_allclose(found.time_s - found.time_s[0], run["time_s"], atol=1e-6)
        np.testing.assert_allclose(found.speed_mps, run["speed_kmh"] / 3.6, rtol=1e-6)
        assert [channel.rail for channel in found.channels] == ["left", "right"]

    return check


@pytest.fixture(scope="session")
def refusal(whole):
    """The one-line message with which a source is refused."""

    def message(source, **options):
        with pytest.raises(RailsiftError) as caught:
            whole(source, **options)
        assert "\n" not in str(caught.value)
        return str(caught.value)

    return message


@pytest.fixture(scope="session")
def save():
    """Save columns with the format's own library, as the suffix says."""

    def write(path, columns):
        rows = list(zip(*(values.tolist() for values in columns.values()), strict=True))
        if path.suffix == ".csv":
            path.write_text("".join(",".join(map(str, row)) + "\n" for row in [columns, *rows]))
        elif path.suffix == ".parquet":
            import pandas as pd

            pd.DataFrame(columns).to_parquet(path, row_group_size=150)
        elif path.suffix in (".mf4", ".mdf"):
            from asammdf import MDF, Signal

            (_, time_s), *others = columns.items()
            with MDF(version="4.10" if path.suffix == ".mf4" else "3.30") as mdf:
                mdf.append([Signal(values, time_s, name=name) for name, values in others])
                mdf.save(path, overwrite=True)
        elif path.suffix == ".tdms":
            from nptdms import ChannelObject, TdmsWriter

            with TdmsWriter(path) as writer:
                for part in np.array_split(np.arange(len(rows)), 3):
                    writer.write_segment(
                        [ChannelObject("g", n, v[part]) for n, v in columns.items()]
                    )
        elif path.suffix == ".h5":
            import h5py

            with h5py.File(path, "w") as file:
                file.create_group("run").update(columns)
        elif path.suffix == ".mat":
            from scipy.io import savemat

            savemat(path, {"run": columns})
        else:
            import xlsxwriter

            with xlsxwriter.Workbook(path) as workbook:
                sheet = workbook.add_worksheet()
                for index, row in enumerate([list(columns), *rows]):
                    sheet.write_row(index, 0, row)
        return path

    return write


@pytest.fixture(
    params=[".csv", ".parquet", ".mf4", ".mdf", ".tdms", ".h5", ".mat", ".xlsx"], scope="session"
)
def suffix(request):
    return request.param
