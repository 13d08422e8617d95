"""The tables of the line report, for one store or rolled up over several."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from railsift import line
from railsift.core.errors import RailsiftError
from railsift.core.settings.severity import SEVERITIES
from railsift.line import WorkList
from railsift.line.store import open_store
from railsift.line.worklist.reasons import CLOSED
from railsift.line.worklist.states import NEWS

Tables = dict[str, pd.DataFrame]

_SHEETS = {
    "changes": "Since the last run",
    "forecast": "Forecast",
    "grinding": "Grinding plan",
    "work": "Work done",
    "assets": "Assets",
    "limits": "Limits",
    "condition": "Condition",
    "unseen": "Not seen lately",
    "runs": "Runs",
}
_SITE = ["site", "address", "rail", "severity", "kind", "depth_mm", "depth_at_least", "trend"]
SITE_TABLES = {
    "changes": ["change", *_SITE, "length_m", "peak", "unit", "on_work_list", "reason"],
    "forecast": [
        *(*_SITE, "growth_mm", "growth_per", "next_limit", "limit_mm", "limit_date"),
        *("limit_date_earliest", "limit_date_latest", "days_left", "within_horizon", "reason"),
    ],
    "assets": ["asset_type", "rank", "rank_of", "asset", *_SITE, "accepted", "reason", "parts"],
}
"""The tables whose rows are sites, with their columns. None has a verdict, so that a crew has one
place for it, and an import finds it only there."""


def label_stores(works: Sequence[WorkList]) -> list[str]:
    """Each store's file name, with as many of its folders as tell it from the others."""
    paths = [work.store.resolve() for work in works]
    if twice := next((path for path in paths if paths.count(path) > 1), None):
        raise RailsiftError(f"{twice} is given twice; name each store once.")
    depth = 1
    while len({path.parts[-depth:] for path in paths}) < len(paths):
        depth += 1
    return [Path(*path.parts[-depth:]).as_posix() for path in paths]


def read_tables(work: WorkList) -> Tables:
    """One store's tables by name. Those of sites hold only the sites that were chosen."""
    store = work.store
    with open_store(store):
        tables = {
            "changes": line.since_last_run(store),
            "forecast": line.forecast(store),
            "grinding": line.grinding_plan(store),
            "work": line.work(store),
            "assets": line.assets(store),
            "limits": line.limits(store),
            "condition": line.condition(store),
            "unseen": line.unseen(store),
            "runs": line.runs(store),
        }
    for name, columns in SITE_TABLES.items():
        tables[name] = tables[name].loc[tables[name]["site"].isin(work.sites["site"]), columns]
    ends_km = work.chainage.km_at(tables["runs"][["start_m", "end_m"]].to_numpy(float).T).round(4)
    tables["runs"] = tables["runs"].assign(from_km=ends_km.min(axis=0), to_km=ends_km.max(axis=0))
    return tables


def roll_up_sites(works: Sequence[WorkList]) -> pd.DataFrame:
    """The sites of all the stores, the most urgent first."""
    sites = _join_stores(works, [work.sites for work in works])
    if len(works) == 1:
        return sites
    place_in_own_list = sites.groupby("store").cumcount()
    is_off, is_closed = ~sites["on_work_list"].astype(bool), sites["reason"].isin(CLOSED)
    order = np.lexsort((place_in_own_list, _rank_severities(sites), is_closed, is_off))
    return sites.take(order).reset_index(drop=True)


def roll_up_tables(works: Sequence[WorkList], of_stores: Sequence[Tables]) -> Tables:
    """Join each table over the stores, in the order of urgency that it has for one."""
    tables = {name: _join_stores(works, [own[name] for own in of_stores]) for name in of_stores[0]}
    if len(works) == 1:
        return tables
    changes, grinding = tables["changes"], tables["grinding"]
    keys = {
        "changes": [_rank_severities(changes), changes["change"].map(NEWS.index)],
        "forecast": [tables["forecast"]["limit_date"]],
        "grinding": [grinding["due"].replace("now", ""), _rank_severities(grinding)],
        "unseen": [-tables["unseen"]["days_ago"].fillna(np.inf)],
    }
    return tables | {name: tables[name].take(np.lexsort(own)) for name, own in keys.items()}


def collect_sheets(works: Sequence[WorkList]) -> Tables:
    """The workbook's sheets after that of the sites, by title."""
    tables = roll_up_tables(works, [*map(read_tables, works)])
    return {title: tables[name] for name, title in _SHEETS.items()}


def _join_stores(works: Sequence[WorkList], tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Join one table from each store. With several, a last column `store` says whose a row is."""
    if len(works) == 1:
        return tables[0]
    labelled = [
        table.assign(store=label) for table, label in zip(tables, label_stores(works), strict=True)
    ]
    return pd.concat([table for table in labelled if len(table)] or labelled, ignore_index=True)


def _rank_severities(rows: pd.DataFrame) -> pd.Series:
    """A key that sorts the worst first."""
    return rows["severity"].map(SEVERITIES[::-1].index)
