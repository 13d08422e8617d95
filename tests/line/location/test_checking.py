import json

import numpy as np
import pandas as pd
import pytest
from lines import northward, site_at, store_in

from railsift import RailsiftError, line
from railsift.line.location.place import describe_place
from railsift.line.location.route import add_fixes
from railsift.line.store import open_store


def latitude_at(position_m):
    return 45 + np.asarray(position_m) / 111_132


@pytest.fixture
def store(tmp_path):
    return store_in(tmp_path, runs=1)


@pytest.fixture
def with_gnss(store):
    along_m = np.arange(0.0, 2000, 50)
    fixes = {"position_m": along_m, "latitude": latitude_at(along_m), "longitude": 9.0}
    with open_store(store, "write") as rows:
        add_fixes(rows, pd.DataFrame(fixes))
    return store


def line_string(folder, *positions_m):
    points = [[9, latitude] for latitude in latitude_at(positions_m)]
    (path := folder / "route.geojson").write_text(
        json.dumps({"type": "LineString", "coordinates": points})
    )
    return path


def test_a_route_that_misses_the_line_is_refused_and_one_that_fits_in_part_is_noted(store):
    by_km = northward().drop(columns="position_m").assign(km=[50, 52])
    with pytest.raises(RailsiftError, match=r"km 50\+000 to 52\+000, .* do not meet"):
        line.set_place(store, name="North", route=by_km)
    assert line.work_list(store).name == "main"
    assert line.set_place(store, start_km=50, route=by_km) is None
    assert "have no coordinates" in line.set_place(store, start_km=51)[0]
    assert "do not meet" in line.set_place(store, start_km=70)[0]
    assert "on the ground" in line.set_place(store, route=by_km.assign(km=[70, 80]))[0]


def test_an_assumed_start_is_told(store, tmp_path):
    (note,) = line.set_place(store, route=line_string(tmp_path, -500, 2000))
    assert "44.99550, 9.00000, is taken for km 0+000" in note


@pytest.mark.parametrize("positions_m", [(-500, 700, 2500), (4000, 900, -100)])
def test_gnss_places_a_route_that_starts_elsewhere(with_gnss, tmp_path, positions_m):
    assert line.set_place(with_gnss, route=line_string(tmp_path, *positions_m)) is None
    assert site_at(with_gnss, 900)["latitude"] == pytest.approx(latitude_at(900), abs=2e-5)


def test_a_route_is_checked_against_gnss(with_gnss):
    with pytest.raises(RailsiftError, match="not swapped"):
        line.set_place(with_gnss, route=northward().rename(columns={"lat": "lon", "lon": "lat"}))
    shifted = northward().assign(lat=latitude_at([300, 2300]))
    assert "300 m from the runs' own GNSS" in line.set_place(with_gnss, route=shifted)[0]


def test_the_place_reads_back_as_it_was_given(store):
    line.set_place(store, name="North", start_km="12+500", falling=True, route=northward())
    with open_store(store) as rows:
        place = describe_place(rows)
    given = {"name": "North", "start_km": "12+500", "falling": True, "posts": 0, "route": 2}
    assert given.items() <= place.items()
