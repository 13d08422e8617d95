"""The exports, as programs that share no code with railsift read them."""

import errno
import json
import math
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyogrio
import pytest
from lines import northward, store_in
from pymavlink.dialects.v20 import common as mavlink

from railsift import line
from railsift.report.exports import Flight, export

ASSETS = ["S&C 12 <north>", "Forlì, più ε"]


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    store = store_in(tmp_path_factory.mktemp("line"))
    assets = pd.DataFrame({"name": ASSETS, "position_m": [300, 600]})
    line.set_place(store, name="A & B", route=northward(), assets=assets)
    return line.work_list(store)


def read_with_gdal(path):
    about, _, shapes, columns = pyogrio.raw.read(path)
    return pd.DataFrame(dict(zip(about["fields"], columns, strict=True))), shapes


@pytest.mark.parametrize("ending", ["csv", "geojson", "kml"])
def test_gdal_reads_every_site_with_its_text_and_place(work, tmp_path, ending):
    table, shapes = read_with_gdal(*export(work, tmp_path / f"sites.{ending}"))
    assert list(table["site"]) == list(work.sites["site"])
    assert set(table["asset"]) >= set(ASSETS)
    assert set(table["line"]) == {"A & B"}
    if ending == "csv":
        places = table[["longitude", "latitude"]].to_numpy(float)
    else:  # A point in well-known binary is five bytes of header, then x and y.
        places = [np.frombuffer(shape, "<f8", 2, offset=5) for shape in shapes]
    np.testing.assert_allclose(places, work.sites[["longitude", "latitude"]], atol=1e-6)


def test_a_csv_with_accents_tells_excel_its_encoding(work, tmp_path):
    (path,) = export(work, tmp_path / "sites.csv")
    assert path.read_bytes().startswith(b"\xef\xbb\xbfsite,")
    assert set(pd.read_csv(path).set_index("site")["asset"]) >= set(ASSETS)


def test_openpyxl_reads_text_numbers_and_the_list_of_verdicts(work, tmp_path):
    sheet = openpyxl.load_workbook(*export(work, tmp_path / "sites.xlsx"))["Sites"]
    names, *rows = sheet.values
    table = pd.DataFrame(rows, columns=names)
    assert list(table["site"]) == list(work.sites["site"])
    assert set(table["asset"]) >= set(ASSETS)
    assert list(table["peak"]) == pytest.approx(list(work.sites["peak"]))
    lists = [rule.formula1.strip('"').split(",") for rule in sheet.data_validations.dataValidation]
    assert list(line.VERDICTS) in lists


def test_a_full_disk_gets_one_sentence(railsift_command, work, monkeypatch):
    command = ("line", "sites", work.store, "-o", "sites.xlsx")
    railsift_command(*command)
    earlier = Path("sites.xlsx").read_bytes()

    def fill_up(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("tempfile.mkstemp", fill_up)
    monkeypatch.setattr(Path, "write_bytes", fill_up)
    outcome = railsift_command(*command)
    assert outcome.code == 1 and "Cannot write sites.xlsx: No space left" in outcome.err
    assert [path.read_bytes() for path in Path().iterdir()] == [earlier]


def uploaded(item):
    """The item after it has crossed the radio link as a MAVLink message."""
    *own, latitude, longitude, height = (math.nan if p is None else p for p in item["params"])
    link = mavlink.MAVLink(None)
    sent = link.mission_item_int_encode(
        *(1, 1, item["doJumpId"], item["frame"], item["command"], 0, item["autoContinue"]),
        *(*own, round(latitude * 1e7), round(longitude * 1e7), height),
    )
    return link.decode(bytearray(sent.pack(link)))


@pytest.mark.parametrize(
    ("firmware", "autopilot", "look", "clear", "clear_frame"),
    [
        ("px4", "PX4", "DO_SET_ROI_LOCATION", "DO_SET_ROI_NONE", "MISSION"),
        ("ardupilot", "ARDUPILOTMEGA", "DO_SET_ROI", "DO_SET_ROI", "GLOBAL_RELATIVE_ALT"),
    ],
)
def test_a_drone_faces_each_site_while_it_holds(
    work, tmp_path, firmware, autopilot, look, clear, clear_frame
):
    flight = Flight(height_m=30, offset_m=20, firmware=firmware)
    mission = json.loads(export(work, tmp_path / "a.plan", flight)[0].read_text())["mission"]
    assert mission["firmwareType"] == getattr(mavlink, f"MAV_AUTOPILOT_{autopilot}")
    items = list(map(uploaded, mission["items"]))
    names = [mavlink.enums["MAV_CMD"][item.command].name.removeprefix("MAV_CMD_") for item in items]
    assert (names[0], names[-1]) == ("NAV_TAKEOFF", "NAV_LAND")
    holds = [n for n, item in enumerate(items) if names[n] == "NAV_WAYPOINT" and item.param1]
    sites = work.sites.sort_values("position_m")[["latitude", "longitude"]].to_numpy()
    for n, site in zip(holds, sites, strict=True):
        before, after = items[n - 1], items[n + 1]
        assert (names[n - 1], names[n + 1]) == (look, clear)
        assert [before.x / 1e7, before.y / 1e7] == pytest.approx(site, abs=2e-6)
        assert (after.x, after.y, after.z) == (0, 0, 0)
        assert after.frame == getattr(mavlink, f"MAV_FRAME_{clear_frame}")
