"""What each run says at each site, kept as a few bytes so that no run is unpacked twice.

A run's record has a row for each site, in the order of their numbers. Sites are only ever added at
the end, so a record that is too short merely lacks the sites that opened after it was written.
"""

import numpy as np
import pandas as pd

from railsift.core.arrays import Floats, Ints
from railsift.diagnosis.shape import WAVELENGTHS_M
from railsift.diagnosis.sizes import CELL_M, LEVEL_ROW
from railsift.dsp.missing import median_of_known
from railsift.line.store import Store
from railsift.line.store.cache import drop_cache, load_array, save_array
from railsift.line.store.sizes import DEPTH_UNIT_MM, RailSizes, load_sizes
from railsift.line.store.strips import (
    FOREIGN,
    RECOGNISED,
    SPEED,
    UNCERTAIN,
    Strip,
    decode_levels,
    encode_levels,
    load_envelopes,
)
from railsift.line.worklist.readings import is_live, read_agreement, read_at_sites

DEPTH, BACKGROUND, LEVEL, AGREEMENT = range(SPEED + 1, SPEED + 5)
"""The rows that follow `PEAK`, `CONTRAST` and `SPEED`. `DEPTH` is the site's in mm, and
`BACKGROUND` that of the plain rail around it. `LEVEL` is the track's long unevenness in mm."""
_FIELDS = AGREEMENT + 1
_UNITS = np.array([1, 1, 1, DEPTH_UNIT_MM, DEPTH_UNIT_MM, 0.001], np.float32)
PROMINENT = 2.5
"""A depth of so many times its background is a defect's, and no longer the rail's roughness."""
ASSET_FAMILY = "asset"
"""A site of this family has no events. It is the place at which an asset is measured."""

_BACKGROUND_M = np.arange(-14, 15, 2)
_LEVEL_REACH_CELLS = 50
"""Over 500 m to each side, the level repeats within about 3%."""
_PROBE_EVERY_M = 3.0
"""A point is read over three metres, so points this far apart cover an asset."""
_LEAST_COVERED = 0.9

_PLACE = ["site", "rail", "position_m", "length_m", "wavelength_m"]
_SITES = """
SELECT *, (SELECT kind FROM events WHERE site = sites.site ORDER BY run DESC LIMIT 1) AS last_kind,
CASE family WHEN 'corrugation' THEN (
    SELECT wavelength_m FROM events WHERE site = sites.site AND wavelength_m > 0 LIMIT 1
) END AS wavelength_m FROM sites {} ORDER BY site
"""


def load_sites(store: Store, only: list[int] | None = None) -> pd.DataFrame:
    """Every site that was ever opened, in the order of a record's rows.

    `last_kind` is that of the event that was added last, and is missing if the site has none.
    """
    numbers = {"site": int, "position_m": float, "length_m": float, "wavelength_m": float}
    if only is None:
        return store.query(_SITES.format("")).astype(numbers)
    among = "WHERE site IN (SELECT value FROM json_each(?))"
    return store.query(_SITES.format(among), str(only)).astype(numbers)


def drop_cache_if_moved(store: Store, sites: pd.DataFrame) -> None:
    """Forget all that was read at the sites, if one is no longer where it was read."""
    hashes = pd.util.hash_pandas_object(sites[_PLACE], index=False).to_numpy()
    known = load_array(store, "sites")
    if known is not None and not np.array_equal(known, hashes[: len(known)]):
        drop_cache(store)
    save_array(store, "sites", hashes)


def read_record(store: Store, run: int, sites: pd.DataFrame, rows: Ints) -> Floats:
    """The run's readings by field, at these rows of `sites` in rising order.

    If the record lacks one of them, it is completed.
    """
    if (codes := _load_codes(store, run, rows)) is not None:
        return _decode(codes)
    found = store.execute("SELECT codes FROM records WHERE run = ?", (int(run),)).fetchone()
    codes = np.frombuffer(found[0] if found else b"", np.uint8).reshape(-1, _FIELDS)
    codes = np.vstack([codes, _measure_sites(store, run, sites[len(codes) :])])
    store.execute("INSERT OR REPLACE INTO records VALUES (?, ?)", (int(run), codes.tobytes()))
    return _decode(codes[rows])


def look_up_sites(store: Store, run: int, places: pd.DataFrame, rows: Ints) -> Floats:
    """`read_record` for a store that is only read. `places` holds just those rows of the sites."""
    codes = _load_codes(store, run, rows)
    return _decode(_measure_sites(store, run, places) if codes is None else codes)


def _load_codes(store: Store, run: int, rows: Ints) -> Ints | None:
    """These rows of the run's record; None unless it has them all."""
    if not len(rows):
        return np.empty((0, _FIELDS), np.uint8)
    first, stop = int(rows[0]), int(rows[-1]) + 1
    query = "SELECT substr(codes, ?, ?) FROM records WHERE run = ? AND length(codes) >= ?"
    span = 1 + first * _FIELDS, (stop - first) * _FIELDS
    found = store.execute(query, (*span, int(run), stop * _FIELDS)).fetchone()
    return found and np.frombuffer(found[0], np.uint8).reshape(-1, _FIELDS)[rows - first]


def _decode(codes: Ints) -> Floats:
    levels = decode_levels(codes[:, :AGREEMENT]) * _UNITS
    return np.vstack([levels.T, codes[:, AGREEMENT]], dtype=np.float32)


def _measure_sites(store: Store, run: int, sites: pd.DataFrame) -> Ints:
    envelopes, sizes = load_envelopes(store, run), load_sizes(store, run)
    is_asset = (sites["family"] == ASSET_FAMILY).to_numpy()
    readings = np.full((_FIELDS, len(sites)), np.nan)
    readings[:, ~is_asset] = _read_places(sites[~is_asset], envelopes, sizes)
    if is_asset.any():
        readings[:, is_asset] = _read_assets(sites[is_asset], envelopes, sizes)
    codes = encode_levels(readings[:AGREEMENT].T / _UNITS)
    return np.column_stack([codes, readings[AGREEMENT].astype(np.uint8)])


def _read_places(
    places: pd.DataFrame, envelopes: dict[str, Strip], sizes: dict[str, RailSizes]
) -> Floats:
    readings = np.full((_FIELDS, len(places)), np.nan)
    readings[: SPEED + 1] = read_at_sites(places, envelopes)
    agreement = read_agreement(places, envelopes)
    recognised = agreement.recognised & is_live(places, envelopes)
    readings[AGREEMENT] = np.select(
        [agreement.foreign, recognised], [FOREIGN, RECOGNISED], UNCERTAIN
    )
    starts, lengths, wavelengths = places[["position_m", "length_m", "wavelength_m"]].to_numpy().T
    for rail, rail_sizes in sizes.items():
        on_rail = (places["rail"] == rail).to_numpy(bool) & ~np.isnan(readings[SPEED])
        points = on_rail & (places["family"] == "point").to_numpy(bool)
        around = starts[points, None]
        readings[DEPTH, points] = rail_sizes.depth_mm(around + np.arange(-1, 2)).max(axis=1)
        readings[BACKGROUND, points] = median_of_known(
            rail_sizes.depth_mm(around + _BACKGROUND_M), axis=1
        )
        for row in np.flatnonzero(on_rail & (wavelengths > 0)):
            stretch = starts[row], lengths[row], wavelengths[row]
            readings[[DEPTH, BACKGROUND], row] = _read_corrugation(rail_sizes, *stretch), 0
        readings[LEVEL, on_rail] = _read_level(rail_sizes, starts[on_rail])
    return readings


def _read_corrugation(sizes: RailSizes, start_m: float, length_m: float, wave_m: float) -> float:
    """Its depth from peak to peak, sqrt(8) times the rms in the three bands around its wave."""
    band = int(np.abs(np.log(WAVELENGTHS_M / wave_m)).argmin())
    count = max(int(length_m // CELL_M), 1)
    rms_um = sizes.cells_um(start_m + length_m * (np.arange(count) + 0.5) / count)[:LEVEL_ROW]
    seen = ~np.isnan(rms_um[band])
    if seen.mean() < 0.5:
        return np.nan
    power = np.nansum(rms_um[max(band - 1, 0) : band + 2, seen] ** 2, axis=0)
    return float(np.sqrt(8 * np.median(power)) / 1000)


def _read_level(sizes: RailSizes, line_m: Floats) -> Floats:
    """The geometric mean of the level around each place."""
    logs = np.log(sizes.cells.values[LEVEL_ROW].astype(float))
    totals = np.pad(np.cumsum([np.nan_to_num(logs), ~np.isnan(logs)], axis=1), ((0, 0), (1, 0)))
    cells = (sizes.alignment.to_travel(line_m) // CELL_M).astype(int) - sizes.cells.first
    first, stop = (np.clip(cells + side * _LEVEL_REACH_CELLS, 0, len(logs)) for side in (-1, 1))
    total, count = totals[:, stop] - totals[:, first]
    return np.asarray(np.exp(total / np.where(count > 0, count, np.nan)) / 1000)


def _read_assets(
    assets: pd.DataFrame, envelopes: dict[str, Strip], sizes: dict[str, RailSizes]
) -> Floats:
    """The largest reading along each asset, and a little beyond its ends, on each of its rails."""
    counts = np.ceil(assets["length_m"].to_numpy() / _PROBE_EVERY_M).astype(int) + 3
    firsts, owner = np.cumsum(counts) - counts, np.repeat(np.arange(len(assets)), counts)
    offsets_m = _PROBE_EVERY_M * (np.arange(len(owner)) - firsts[owner] - 1)
    probes = pd.DataFrame({"position_m": assets["position_m"].to_numpy()[owner] + offsets_m})
    probes = probes.assign(length_m=0.0, wavelength_m=np.nan, family="point")
    readings = np.full((_FIELDS, len(assets)), np.nan)
    for rail in envelopes:
        values = _read_places(probes.assign(rail=rail), envelopes, sizes)
        largest = np.fmax.reduceat(values, firsts, axis=1)
        largest[AGREEMENT] = np.minimum.reduceat(values[AGREEMENT], firsts)
        covered = np.add.reduceat(1 - np.isnan(values[SPEED]), firsts) >= _LEAST_COVERED * counts
        covered &= assets["rail"].isin([rail, "unknown"]).to_numpy() | (rail == "unknown")
        largest[:, ~covered] = np.nan
        agreement = np.fmin(readings[AGREEMENT], largest[AGREEMENT])
        readings = np.fmax(readings, largest)
        readings[AGREEMENT] = agreement
    readings[AGREEMENT] = np.nan_to_num(readings[AGREEMENT], nan=UNCERTAIN)
    return readings
