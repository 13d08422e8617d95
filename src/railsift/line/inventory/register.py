"""Give each listed asset a site of its own, and find which other sites are parts of it."""

import re

import numpy as np
import pandas as pd

from railsift.core.errors import RailsiftError
from railsift.core.events import LATERAL_KIND
from railsift.core.remedies import command
from railsift.line.growth.records import ASSET_FAMILY
from railsift.line.inventory.joints import JOINT_TYPE, find_jointed
from railsift.line.location.chainage import Chainage
from railsift.line.store import Store
from railsift.line.worklist.linking import find_near_pairs

AT_ASSET_M = 5.0
"""A site this near an asset is labelled with its name."""
_LONGEST_WHOLE_M = 200.0
"""The longest turnouts are about this long. A crew would not find a defect from the name of a
longer asset, such as a tunnel, so its sites keep their own rows."""
_UNTYPED = "asset"
_TYPE_IN_LABEL = re.compile(r".* \((.*)\)")


def normalise_type(text: str) -> str:
    return " ".join(text.lower().split())


def register_assets(store: Store) -> None:
    """Bring the table `assets` into line with the user's list.

    An asset keeps its site for as long as it keeps its label, even if a list leaves it out for a
    time. So its verdicts and its acceptance outlast a new list.
    """
    if not (stored := store.get_fact("assets")):
        return
    assets = Chainage.load(store).place_table(stored, "the assets")
    if "type" not in assets:  # Format 1 kept only the labels.
        found = map(_TYPE_IN_LABEL.fullmatch, assets["asset"])
        assets["type"] = [match[1] if match else "" for match in found]
    assets = assets.sort_values("position_m", kind="stable")
    known = store.query("SELECT site, label AS asset FROM assets ORDER BY site")
    for table in (assets, known):
        table["copy"] = table.groupby("asset").cumcount()
    assets = assets.merge(known.astype({"asset": str, "copy": int}), how="left")
    (last_site,) = store.execute("SELECT coalesce(max(site), 0) FROM sites").fetchone()
    is_new = assets["site"].isna()
    assets["site"] = assets["site"].astype(float).fillna(last_site + is_new.cumsum()).astype(int)
    assets["type"] = [normalise_type(text) or _UNTYPED for text in assets["type"]]
    rows = assets.round({"position_m": 2, "length_m": 2}).to_dict("records")
    store.execute("UPDATE assets SET listed = 0")
    store.execute_many(
        f"INSERT INTO sites VALUES (:site, :rail, :position_m, :length_m, '{ASSET_FAMILY}') "
        "ON CONFLICT (site) DO UPDATE SET (rail, position_m, length_m) = "
        "(:rail, :position_m, :length_m)",
        rows,
    )
    store.execute_many("INSERT OR REPLACE INTO assets VALUES (:site, :asset, :type, 1)", rows)


def assign_assets(store: Store, sites: pd.DataFrame) -> pd.DataFrame:
    """Add these columns to `load_sites`.

    - `is_listed`: the site is an asset of the present list.
    - `is_gauged`: that asset is short enough to be graded as a whole.
    - `asset_type`: of the asset that the site is or is part of; empty if there is none.
    - `row_site`: the site that names its row in the list, which is the oldest of the asset's.
    """
    types = dict(store.execute("SELECT site, asset_type FROM assets WHERE listed").fetchall())
    is_listed = sites["site"].isin(types).to_numpy()
    is_gauged = is_listed & (sites["length_m"] <= _LONGEST_WHOLE_M).to_numpy()
    has_events, owner = sites["last_kind"].notna().to_numpy(), np.arange(len(sites))
    # Corrugation and lateral force call for other work than an asset's own, so they stay apart.
    parts = np.flatnonzero(has_events & ~sites["family"].isin(["corrugation", LATERAL_KIND]))
    wholes, starts = np.flatnonzero(is_gauged), sites["position_m"].to_numpy()
    ends = starts + sites["length_m"].to_numpy()
    pairs = find_near_pairs(sites.iloc[wholes], sites.iloc[parts], AT_ASSET_M)
    for whole, part in reversed([(wholes[asset], parts[site]) for asset, site in pairs]):
        if starts[whole] - AT_ASSET_M <= starts[part] and ends[part] <= ends[whole] + AT_ASSET_M:
            owner[part] = whole
    asset_type = np.array([types.get(site, "") for site in sites["site"].to_numpy()[owner]], object)
    asset_type[(asset_type == "") & find_jointed(sites)] = JOINT_TYPE
    row_site = sites["site"].groupby(owner).transform("min")
    return sites.assign(
        is_listed=is_listed, is_gauged=is_gauged, asset_type=asset_type, row_site=row_site
    )


def check_type(store: Store, text: str) -> str:
    """The type in the store's spelling. One that no asset has is refused, as a likely slip."""
    query = "SELECT DISTINCT asset_type FROM states WHERE asset_type != '' ORDER BY 1"
    types = [asset_type for (asset_type,) in store.execute(query)]
    if (asset_type := normalise_type(text)) not in types:
        remedy = f"list the assets with {command('line place')}"
        remedy = f"choose from {', '.join(types)}" if types else remedy
        raise RailsiftError(f"{store.path} has no asset of type {text!r}; {remedy}.")
    return asset_type
