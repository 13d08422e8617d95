import json

import numpy as np
import pandas as pd
import pytest
from lines import add_run, northward, run, site_at, store_in
from runs import samples_of, travel_m

import railsift
from railsift import RailsiftError, line
from railsift.io import read_fixes

JUMP = "position_m,km\n0,10+000\n1000,11+000\n1000,{}\n2000,{}\n"


def written(folder, text, name="table.csv"):
    (folder / name).write_text(text, encoding="utf-8")
    return folder / name


def test_falling_kilometres_turn_left_and_right(tmp_path):
    line.set_place(store := store_in(tmp_path), name="North", track="2", start_km="12+500")
    assert list(site_at(store, 300)[["line", "track", "address", "rail"]]) == [
        "North",
        "2",
        "12+800",
        "left",
    ]
    line.set_place(store, start_km=12.5, falling=True)
    assert list(site_at(store, 300)[["address", "rail"]]) == ["12+200", "right"]


def test_posts_with_a_jump(tmp_path):
    line.set_place(store := store_in(tmp_path), posts=written(tmp_path, JUMP.format(11.4, 12.4)))
    assert [site_at(store, at)["address"] for at in (900, 1200)] == ["10+900", "11+600"]
    with pytest.raises(RailsiftError, match=r"11\+200 is not on the line"):
        line.set_place(store, assets=pd.DataFrame({"name": ["A"], "km": [11.2]}))
    line.set_place(store, posts=written(tmp_path, JUMP.format(10.8, 11.8)))
    with pytest.raises(RailsiftError, match=r"10\+900 occurs twice"):
        line.set_place(store, assets=pd.DataFrame({"name": ["A"], "km": [10.9]}))


def test_assets_label_sites_and_hide_none(tmp_path):
    before = line.sites(store := store_in(tmp_path))
    assets = "Name;Type;km;End km;Rail\nJ7;insulated joint;0,302;;sx\nB1;bridge;1,1;1,6;\n"
    assets += "J8;;0,6;;left\nTotal;;1,7;1,6;\n"
    line.set_place(store, assets=written(tmp_path, assets))
    after = line.sites(store).set_index("site").loc[before["site"]].reset_index()
    labels = (
        after.sort_values("position_m")["asset"]
        .drop(before.index[before["trend"] == "repaired"])
        .tolist()
    )
    assert labels == ["J7 (insulated joint)", "", "B1 (bridge)", "B1 (bridge)", ""]
    kept = ["site", "rail", "position_m", "severity", "trend", "on_work_list"]
    pd.testing.assert_frame_equal(after[kept], before[kept])


@pytest.mark.parametrize(
    ("option", "text", "message"),
    [
        ("posts", "position_m,km\n0,1\n1000,3\n", "line 3: the kilometres move 2,000 m"),
        ("posts", "position_m,km\n0,1\n", "two positions"),
        ("assets", "name,km\nA,1.5\nB,soon\n", "line 3: km is 'soon'"),
        ("assets", "name,place\nA,1\n", "no position_m or km column"),
        ("assets", "name,km,rail\nA,1.5,up\n", "rail is 'up'"),
        ("route", "km,lat,lon\n0,4500.1,9\n1,4500.2,9\n", "degrees up to 90"),
    ],
)
def test_a_bad_table_names_its_fault_and_changes_nothing(tmp_path, option, text, message):
    before = (store := store_in(tmp_path)).read_bytes()
    with pytest.raises(RailsiftError, match=message):
        line.set_place(store, name="Other", **{option: written(tmp_path, text)})
    assert store.read_bytes() == before


@pytest.mark.parametrize("shape", ["LineString", "MultiLineString"])
def test_a_route_gives_coordinates_only_along_itself(tmp_path, shape):
    line.set_place(store := store_in(tmp_path), route=northward())
    assert site_at(store, 1200)["latitude"] == pytest.approx(45 + 1200 / 111_132, abs=1e-5)
    points = [[9, 45], [9, 45 + 1000 / 111_132]]
    half = {"type": shape, "coordinates": points if shape == "LineString" else [points]}
    line.set_place(store, route=written(tmp_path, json.dumps(half), "route.geojson"))
    assert site_at(store, 900)["latitude"] == pytest.approx(45 + 900 / 111_132, abs=1e-5)
    assert np.isnan(site_at(store, 1200)["latitude"])


def test_gnss_channels_give_coordinates_except_in_a_tunnel(tmp_path):
    packet, along_m = samples_of(run(0)), travel_m(run(0))
    held_m = along_m[np.arange(len(along_m)) // 5000 * 5000]
    fix = (along_m < 700) | (along_m > 1100)
    columns = {"time_s": packet.time_s, "v [m/s]": packet.speed_mps, "Q1L_kN": packet.values[0]}
    assert read_fixes(columns) is None
    columns |= {"GPS_Lat": fix * (45 + held_m / 111_132), "GPS_Long": fix * 9.0}
    add_run(store := tmp_path / "a.line", railsift.read(columns), fixes=read_fixes(columns))
    assert site_at(store, 300)["latitude"] == pytest.approx(45 + 300 / 111_132, abs=2e-5)
    assert np.isnan(site_at(store, 900)["latitude"])
    with pytest.raises(RailsiftError, match="decimal degrees"):
        read_fixes(columns | {"GPS_Lat": 100 * columns["GPS_Lat"]})
