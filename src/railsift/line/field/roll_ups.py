"""Tables that roll up several stores. Site names repeat there, so each takes only its own rows."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePosixPath

from railsift.core.errors import RailsiftError
from railsift.core.remedies import command
from railsift.line.store import File, Store, open_store
from railsift.line.tables import Table, UserTable


def keep_own_rows(line: Store, sheets: list[UserTable]) -> list[UserTable]:
    """The sheets without the rows that the column `store` gives to another store."""
    if not (labels := list_stores(sheets)):
        return sheets
    own = _find_label(line, sheets)
    kept = []
    for rows in sheets:
        named = rows.texts("store")
        for row, (label, verdict) in enumerate(zip(named, rows.texts("verdict"), strict=True)):
            if verdict and not label and "site" in rows.frame:
                raise rows.error(
                    row, f"the column store must say which of {', '.join(labels)} it is for."
                )
        kept.append(replace(rows, frame=rows.frame.loc[[label == own for label in named]]))
    return kept


def list_stores(sheets: list[UserTable]) -> list[str]:
    """The stores that the sheets name; none for the export of a single store."""
    return sorted({label for rows in sheets for label in rows.texts("store")} - {""})


def _find_label(line: Store, sheets: list[UserTable]) -> str:
    """What the table calls this store. Its runs decide, since a file can be renamed."""
    keys = {key for (key,) in line.execute("SELECT 'r' || substr(signal_key, 1, 8) FROM runs")}
    by_runs = {
        label
        for rows in sheets
        for label, row_key in zip(rows.texts("store"), rows.texts("row_key"), strict=True)
        if label and row_key.partition("-")[0] in keys
    }
    if len(by_runs) == 1:
        return by_runs.pop()
    path = line.path.resolve().parts
    for label in by_runs or list_stores(sheets):
        if path[-len(parts := PurePosixPath(label).parts) :] == parts:
            return label
    raise NoOwnRowsError(
        f"{sheets[0].name} lists the sites of {', '.join(list_stores(sheets))}, "
        f"and none of {line.path}; import it into those."
    )


class NoOwnRowsError(RailsiftError):
    """The table rolls up other stores only."""


def describe_other_stores(stores: Sequence[File], table: Table) -> list[str]:
    """A note on the verdicts in a table that belong to none of these stores."""
    sheets = UserTable.read_sheets(table, "verdict")
    if not list_stores(sheets):
        return []
    others = {
        label
        for rows in sheets
        for label, verdict in zip(rows.texts("store"), rows.texts("verdict"), strict=True)
        if label and verdict
    }
    for store in stores:
        with open_store(store) as line, suppress(NoOwnRowsError):
            others.discard(_find_label(line, sheets))
    if not others:
        return []
    return [
        f"It also has verdicts for {', '.join(sorted(others))}; "
        f"import it there too, with {command('line verdicts')}."
    ]
