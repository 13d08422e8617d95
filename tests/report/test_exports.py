import json
import zipfile
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from lines import northward, site_at, store_in

from railsift import RailsiftError, line
from railsift.io import read_table
from railsift.line.location.route import steps_m
from railsift.report.exports import Flight, export, export_notes

KML = "{http://www.opengis.net/kml/2.2}"
NAMES = ["=1+1", "<b>"]


@pytest.fixture
def store(tmp_path):
    assets = pd.DataFrame({"name": NAMES, "position_m": [300, 600]})
    line.set_place(store := store_in(tmp_path), name="<i>\x01", route=northward(), assets=assets)
    return store


def exported(store, name, flight=None):
    return export(line.work_list(store), store.with_name(name), flight)


def test_names_stay_text_in_tables(store):
    (csv,), (xlsx,) = exported(store, "a.csv"), exported(store, "a.xlsx")
    assert ",'=1+1," in csv.read_text()
    assert b"<f>" not in zipfile.ZipFile(xlsx).read("xl/worksheets/sheet1.xml")
    for path in (csv, xlsx):
        assert set(read_table(path)["asset"].dropna()) == set(NAMES)
        assert list(read_table(path)["site"]) == list(line.sites(store)["site"])


def test_geojson_has_longitude_first(store):
    features = json.loads(exported(store, "a.geojson")[0].read_text())["features"]
    (feature,) = (f for f in features if f["properties"]["asset"] == "=1+1")
    assert feature["geometry"]["coordinates"] == pytest.approx([9, 45.0027], abs=1e-5)
    assert (len(features), feature["id"]) == (6, site_at(store, 300)["site"])


def test_kml_keeps_markup_out_of_its_balloons(store):
    root = ElementTree.parse(exported(store, "a.kml")[0]).getroot()
    assert {style[0].text for style in root.iter(f"{KML}BalloonStyle")} == {"$[description]"}
    balloons = "".join(element.text for element in root.iter(f"{KML}description"))
    assert "<b>asset</b>: &lt;b&gt;" in balloons and "<i>" not in balloons
    mark = root.find(f"{KML}Document/{KML}Placemark")
    order = [child.tag.removeprefix(KML) for child in mark]
    assert order == ["name", "description", "styleUrl", "ExtendedData", "Point"]


def test_an_old_workbook_does_not_undo_a_later_verdict(store):
    line.record_verdict(store, "S0001", "confirmed", kind="joint", note="=2")
    (old,) = exported(store, "a.xlsx")
    filled = read_table(old)
    filled.loc[filled["site"] == "S0001", "verdict"] = "Repaired"
    assert [line.import_verdicts(store, table) for table in (old, filled, filled, old)] == [
        0,
        1,
        0,
        0,
    ]
    assert list(line.verdicts(store)["verdict"]) == ["confirmed", "repaired"]


@pytest.mark.parametrize(("falling", "east"), [(False, 1), (True, -1)])
def test_flights_keep_their_side_height_and_range(store, falling, east):
    line.set_place(store, start_km=5, falling=falling)
    paths, held = exported(store, "a.plan", Flight(height_m=30, offset_m=20, range_m=1400)), []
    assert [path.name for path in paths] == ["a-1.plan", "a-2.plan"]
    for path in paths:
        items = json.loads(path.read_text())["mission"]["items"]
        items = [item for item in items if item["command"] < 100]  # Those that move the drone.
        assert [items[0]["command"], items[-1]["command"]] == [22, 21]
        hold, _, _, yaw, latitude, longitude, height = np.array(
            [i["params"] for i in items], float
        ).T
        assert set(height[:-1]) == {30}
        assert set(yaw[hold > 0]) == {180 + 90 * east}
        np.testing.assert_allclose((longitude - 9) * 78_847, 20 * east, atol=0.1)
        assert steps_m(latitude, longitude).sum() + 60 <= 1400
        held += list((latitude[hold > 0] - 45) * 111_132)
    np.testing.assert_allclose(held, sorted(line.sites(store)["position_m"]), atol=0.1)
    with pytest.raises(RailsiftError, match="flown by mistake"):
        exported(store, "a.plan", Flight(height_m=30, offset_m=20))


@pytest.mark.parametrize("ending", [".geojson", ".kml", ".plan"])
def test_an_export_without_coordinates_says_so(tmp_path, ending):
    with pytest.raises(RailsiftError, match="needs coordinates"):
        exported(store := store_in(tmp_path), "a" + ending, Flight(height_m=30, offset_m=20))
    assert list(tmp_path.iterdir()) == [store]
    line.set_place(store, route=northward().assign(position_m=[0, 1600]))
    exported(store, "a" + ending, Flight(height_m=30, offset_m=20))
    assert site_at(store, 1700)["site"] in export_notes(line.work_list(store), "a" + ending)[0]


@pytest.mark.parametrize("verdict", ["repaired", "mended"])
def test_an_export_does_not_replace_verdicts_that_were_never_imported(store, verdict):
    (path,) = exported(store, "a.csv")
    exported(store, "a.csv")
    read_table(path).assign(verdict=verdict).to_csv(path, index=False)
    with pytest.raises(RailsiftError, match="holds verdicts"):
        exported(store, "a.csv")
    read_table(path).assign(verdict="repaired").to_csv(path, index=False)
    assert line.import_verdicts(store, path) == 6
    exported(store, "a.csv")
