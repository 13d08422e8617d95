"""The tables of the line report, for one store or rolled up over several."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from railsift import line
from railsift.core.errors import RailsiftError
from railsift.core.settings.severity import SEVERITIES
from railsift.line import WorkList
from railsift.line.worklist.reasons import CLOSED


def label_stores(works: Sequence[WorkList]) -> list[str]:
    """Each store's file name, with as many of its folders as tell it from the others."""
    paths = [work.store.resolve() for work in works]
    if twice := next((path for path in paths if paths.count(path) > 1), None):
        raise RailsiftError(f"{twice} is given twice; name each store once.")
    depth = 1
    while len({path.parts[-depth:] for path in paths}) < len(paths):
        depth += 1
    return [Path(*path.parts[-depth:]).as_posix() for path in paths]


def roll_up(works: Sequence[WorkList], tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Join one table from each store. With several, a last column `store` says whose a row is."""
    if len(works) == 1:
        return tables[0]
    labelled = [
        table.assign(store=label) for table, label in zip(tables, label_stores(works), strict=True)
    ]
    return pd.concat([table for table in labelled if len(table)] or labelled, ignore_index=True)


def roll_up_sites(works: Sequence[WorkList]) -> pd.DataFrame:
    """The sites of all the stores, the most urgent first."""
    sites = roll_up(works, [work.sites for work in works])
    if len(works) == 1:
        return sites
    level = pd.Index(SEVERITIES).get_indexer(pd.Index(sites["severity"]))
    place_in_own_list = sites.groupby("store").cumcount()
    is_off = ~sites["on_work_list"].astype(bool)
    order = np.lexsort((place_in_own_list, -level, sites["reason"].isin(CLOSED), is_off))
    return sites.take(order).reset_index(drop=True)


def collect_tables(works: Sequence[WorkList]) -> dict[str, pd.DataFrame]:
    """The report's tables but for the sites, by name."""
    of_stores = [_read_tables(work) for work in works]
    return {name: roll_up(works, [own[name] for own in of_stores]) for name in of_stores[0]}


def _read_tables(work: WorkList) -> dict[str, pd.DataFrame]:
    return {"runs": _add_kilometres(work, line.runs(work.store))}


def _add_kilometres(work: WorkList, spans: pd.DataFrame) -> pd.DataFrame:
    """Give a table with `start_m` and `end_m` the lower and the higher km of each row."""
    ends_km = work.chainage.km_at(spans[["start_m", "end_m"]].to_numpy(float).T).round(4)
    return spans.assign(from_km=ends_km.min(axis=0), to_km=ends_km.max(axis=0))


def collect_sheets(works: Sequence[WorkList]) -> dict[str, pd.DataFrame]:
    """The workbook's sheets after that of the sites, by title."""
    grinding = roll_up(works, [line.grinding_plan(work.store) for work in works])
    return {"Grinding": grinding, "Runs": collect_tables(works)["runs"]}
