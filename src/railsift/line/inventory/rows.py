"""Show an asset and the sites on it as one row, and rank it among its type."""

import numpy as np
import pandas as pd

from railsift.line.growth.trends import LIMIT_DATES
from railsift.line.store import format_site_names
from railsift.line.worklist.reasons import CLOSED
from railsift.line.worklist.states import NEWS

_SIZE = ["depth_mm", "depth_error_mm", "depth_at_least", "dip_mrad", "contrast"]
_TREND = ["trend", "growth_pct", "growth_error_pct", "growth_mm", "growth_per", "growth_of"]
_FORECAST = ["next_limit", "limit_mm", *LIMIT_DATES, "days_left"]


def fold_assets(states: pd.DataFrame, timeline: "pd.Index[int]") -> pd.DataFrame:
    """One row for each `row_site`. An asset's own state is the one that has a `label`.

    The row is that of the asset's most urgent part, so no defect is hidden. It takes its size from
    the deepest part, its trend from any part that is growing or new, and the soonest forecast.
    """
    is_asset = states["label"].notna()
    is_part = states["row_site"].isin(states["row_site"][is_asset])
    if not is_part.any():
        return states.assign(parts="")
    parts = states[is_part].assign(
        is_asset=is_asset,
        is_over=lambda own: own["reason"].isin(CLOSED) | (own["trend"] == "repaired"),
        is_live=lambda own: ~own["is_asset"] & ~own["is_over"],
        place=lambda own: timeline.get_indexer(pd.Index(own["last_run"])),
    )

    def choose(table: pd.DataFrame, *keys: str) -> pd.DataFrame:
        """Each asset's part with the highest keys. Among equals, the earlier row stays first."""
        ordered = table.sort_values(list(keys), ascending=False, kind="stable")
        return ordered.drop_duplicates("row_site").set_index("row_site").sort_index()

    # Among equals a detected part leads, unless it is minor and gone: then the asset itself does.
    parts["is_lead"] = parts["is_asset"] == (parts["level"] == 0)
    parts["open_level"] = parts["level"].where(parts["on_work_list"], -1)
    parts = parts.sort_values(
        ["open_level", "is_live", "level", "is_lead", "peak"], ascending=False, kind="stable"
    )
    rows = parts.drop_duplicates("row_site").set_index("row_site").sort_index()
    assets = choose(parts, "is_asset")
    present = parts[parts["is_asset"] | parts["is_live"]]
    rows[_SIZE] = choose(present, "depth_mm", "contrast")[_SIZE]
    # A new part makes the asset as a whole grow, so the asset's own trend counts least.
    urgency = present["trend"].map({"growing": 3, "new": 2}).mask(present["is_asset"], 1)
    changing = present.assign(urgency=urgency)[present["trend"].isin(["growing", "new"])]
    soonest = present.assign(haste=-present["days_left"]).dropna(subset="haste")
    told = parts.assign(urgency=-pd.Index(NEWS).get_indexer(pd.Index(parts["news"])))
    for columns, chosen in (
        (_TREND, choose(changing, "urgency")),
        (_FORECAST, choose(soonest, "haste")),
        (["news"], choose(told[told["news"] != ""], "urgency")),
    ):
        rows.loc[chosen.index, columns] = chosen[columns]

    of_asset, found = parts.groupby("row_site"), parts[~parts["is_asset"]].sort_values("site")
    names = pd.Series(format_site_names(found["site"]), found["row_site"], object)
    # A defect at a point is placed better by its runs than by the list.
    at_part = (assets["length_m"] == 0) & ~rows["is_asset"]
    has_rail = (assets["rail"] != "unknown") | bool((found["rail"] == "unknown").any())
    rails = assets["rail"].where(has_rail, "both")
    on_one_rail = found.groupby("row_site")["rail"].nunique().reindex(rows.index) == 1
    rows = rows.assign(
        site=rows.index,
        label=assets["label"],
        rail=rows["rail"].where(at_part & on_one_rail, rails),
        position_m=rows["position_m"].where(at_part, assets["position_m"]),
        length_m=rows["length_m"].where(at_part, assets["length_m"]),
        kind=rows["asset_type"],
        kind_confidence=1.0,
        accepted=assets["accepted"],
        runs_seen=of_asset["runs_seen"].max(),
        key_run=of_asset["key_run"].max(),
        last_run=choose(parts, "place")["last_run"],
        parts=names.groupby(level=0).agg(" ".join).reindex(rows.index, fill_value=""),
    )
    rows = rows.reset_index()[[*states.columns, "parts"]].astype({"parts": str})
    if is_part.all():
        return rows
    return pd.concat([states[~is_part].assign(parts=""), rows], ignore_index=True)


def rank_by_type(rows: pd.DataFrame) -> pd.DataFrame:
    """Add each asset's `rank` among its type, from 1 for the deepest, and their count `rank_of`.

    A type of which no asset has a depth is ranked by contrast.
    """
    of_type = rows["asset_type"].where(rows["asset_type"] != "")
    has_depths = rows["depth_mm"].groupby(of_type).transform("count") > 0
    sizes = pd.Series(np.where(has_depths, rows["depth_mm"], rows["contrast"])).groupby(of_type)
    rank = sizes.rank(method="min", ascending=False)
    return rows.assign(rank=rank, rank_of=sizes.transform("count").where(rank.notna()))
