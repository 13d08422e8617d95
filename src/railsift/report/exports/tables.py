"""Sites as a CSV file or a workbook, and which earlier table such an export may replace."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from railsift.core.errors import RailsiftError
from railsift.core.outputs import OutputKind, staged
from railsift.core.outputs.kinds import read_columns
from railsift.core.remedies import command
from railsift.io import write_table
from railsift.line import WorkList, holds_new_verdicts
from railsift.line.field.roll_ups import list_stores
from railsift.line.tables import UserTable
from railsift.report.exports.workbook import read_headings, write_workbook
from railsift.report.line.tables import collect_sheets, label_stores, roll_up_sites

_SITE_COLUMNS = {"site", "address", "severity", "trend", "on_work_list", "verdict"}
"""The columns that a list of sites has had in every release."""


def export_table(works: Sequence[WorkList], path: Path) -> None:
    is_workbook = path.suffix.lower() == ".xlsx"
    sites, sheets = roll_up_sites(works), collect_sheets(works) if is_workbook else {}
    for work in works:
        if path.is_file() and holds_new_verdicts(work.store, path):
            raise RailsiftError(
                f"{path} holds verdicts that {work.store} does not have; import them with "
                f"{command('line verdicts')}, or choose another name."
            )
    kind = _table_kind(sites, sheets, label_stores(works) if works[1:] else [])
    with staged(kind.at(path), inputs=[work.store for work in works]) as (draft,):
        if is_workbook:
            write_workbook(sites, sheets, draft)
        else:
            write_table(sites, draft)


def _table_kind(
    sites: pd.DataFrame, sheets: dict[str, pd.DataFrame], stores: list[str]
) -> OutputKind:
    """An export may replace an earlier one, unless the user has added a column or a sheet.

    A roll-up must be of the same stores, since only their verdicts are known to be imported.
    """
    known = {"", *sites.columns}
    of_sheets = [set(table.columns) - {"store"} for table in sheets.values()]

    def is_ours(heading: set[str]) -> bool:
        return {"site", "verdict"} <= heading <= known or heading - {"", "store"} in of_sheets

    def recognises(path: Path) -> bool:
        headings = read_headings(path) if path.suffix.lower() == ".xlsx" else [read_columns(path)]
        if stores and not set(list_stores(UserTable.read_sheets(path, "verdict"))) <= set(stores):
            return False
        return any(heading >= _SITE_COLUMNS for heading in headings) and all(map(is_ours, headings))

    whose = "these stores' sites" if stores else "sites"
    return OutputKind(f"an exported list of {whose} with no column or sheet added", recognises)
