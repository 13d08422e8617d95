"""The line's file: one SQLite database, changed only in whole transactions."""

import json
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from railsift.core.arrays import Floats
from railsift.core.errors import RailsiftError
from railsift.core.remedies import command
from railsift.line.dates import EARLIEST, latest_possible
from railsift.line.store.locking import WAIT_S, locked
from railsift.line.store.schema import FORMAT_VERSION, MIGRATIONS, SCHEMA

_APPLICATION_ID = int.from_bytes(b"RSft")
_DAY_S = 86_400

File = str | PathLike[str]


class Store:
    """An open transaction."""

    def __init__(self, path: Path, connection: sqlite3.Connection) -> None:
        self.path, self._connection = path, connection
        self.execute, self.execute_many = connection.execute, connection.executemany

    def table(self, query: str, *values: Any) -> pd.DataFrame:
        return pd.read_sql_query(query, self._connection, params=values)

    def insert(self, table: str, rows: pd.DataFrame) -> None:
        """Unlike `DataFrame.to_sql`, this does not commit."""
        marks = ", ".join("?" * rows.shape[1])
        statement = f"INSERT INTO {table} ({', '.join(rows.columns)}) VALUES ({marks})"
        self.execute_many(statement, rows.astype(object).itertuples(index=False))

    def fact(self, name: str, default: Any = None) -> Any:
        row = self.execute("SELECT json FROM facts WHERE name = ?", (name,)).fetchone()
        return json.loads(row[0]) if row else default

    def set_fact(self, name: str, value: Any) -> None:
        self.execute("INSERT OR REPLACE INTO facts VALUES (?, ?)", (name, json.dumps(value)))

    def runs(self) -> pd.DataFrame:
        """Oldest first. Runs with a date are in its order, and the rest stay as they were added.

        `day` is the date in days, and `clock_s` the start by the file's own clock. Each is NaN if
        it is unknown or cannot be right. `file_day` is that clock's day even so. A run is
        `unverified` if format 1 matched only part of it.
        """
        runs = self.table(
            "SELECT run, name, date, direction, start_m, end_m, km_assessed, match, "
            "odometer_error, doubts, network, started, renewed, shortest_m, spectrum_db, journey, "
            "alignment IS NULL AND coalesce(match, 1) < 1 AS unverified FROM runs ORDER BY run"
        ).astype({"renewed": bool, "unverified": bool, "shortest_m": float})
        first, last = EARLIEST.isoformat(), latest_possible().isoformat()
        dates = [d if isinstance(d, str) and first <= d <= last else None for d in runs["date"]]
        starts = [start if isinstance(start, str) else None for start in runs["started"]]
        day, clock_s = _since_1970(dates, "D"), _since_1970(starts, "s")
        file_day = clock_s // _DAY_S
        # A night's run may be dated by the day before or after it began.
        clock_s[~(np.abs(file_day - day) <= 1)] = np.nan
        order, dated = np.arange(len(runs)), np.flatnonzero(~np.isnan(day))
        order[dated] = dated[np.lexsort((clock_s[dated], day[dated]))]
        runs = runs.assign(day=day, clock_s=clock_s, file_day=file_day)
        return runs.take(order).reset_index(drop=True)

    def site_number(self, name: str) -> int:
        digits = str(name).strip().upper().removeprefix("S")
        number = int(digits) if digits.isdecimal() and len(digits) < 12 else 0
        if not self.execute("SELECT 1 FROM sites WHERE site = ?", (number,)).fetchone():
            raise RailsiftError(
                f"{self.path} has no site {name!r}; {command('line sites')} lists them."
            )
        return number


def _since_1970(moments: list[str | None], unit: Literal["D", "s"]) -> Floats:
    elapsed = np.array(moments, f"datetime64[{unit}]") - np.datetime64(0, unit)
    return np.asarray(elapsed / np.timedelta64(1, unit))


def site_names(numbers: "pd.Series[int]") -> list[str]:
    return [f"S{number:04d}" for number in numbers.tolist()]


@contextmanager
def opened(file: File, mode: Literal["read", "write", "create"] = "read") -> Iterator[Store]:
    """Users take turns, and a block that fails or is killed changes nothing.

    An earlier format is migrated by the first change. Reading it migrates a copy in memory.
    """
    path = Path(file)
    if mode != "create" and not path.is_file():
        raise RailsiftError(f"There is no line store {path}; {command('line add')} starts one.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with locked(path, writing=mode != "read"), ExitStack() as connections:
            connection = connections.enter_context(_connected(path))
            connection.execute("BEGIN" if mode == "read" else "BEGIN IMMEDIATE")
            version = _checked_format(connection, path, create=mode == "create")
            if version < FORMAT_VERSION and mode == "read":
                original, connection = connection, connections.enter_context(_connected(":memory:"))
                original.backup(connection)
                connection.execute("BEGIN")
            store = Store(path, connection)
            if version < FORMAT_VERSION:
                _migrate(store, version)
            yield store
            connection.execute("COMMIT")
    except (sqlite3.OperationalError, OSError) as error:
        raise RailsiftError(f"Cannot use the line store {path}: {error}.") from error
    except (sqlite3.DatabaseError, pd.errors.DatabaseError, zlib.error) as error:
        raise _not_a_store(path) from error


def is_started(file: File) -> bool:
    """A first `line add` that was killed leaves an empty database."""
    if not Path(file).exists():
        return False
    try:
        with opened(file):
            return True
    except _Empty:
        return False


class _Empty(RailsiftError):
    pass


@contextmanager
def _connected(path: File) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(path, timeout=WAIT_S, isolation_level=None)) as connection:
        connection.execute("PRAGMA trusted_schema = OFF")
        connection.execute("PRAGMA foreign_keys = ON")
        yield connection


def _migrate(store: Store, version: int) -> None:
    from railsift.line.worklist.states import refresh  # It is built on this module.

    for step in range(version, FORMAT_VERSION):
        for statement in MIGRATIONS[step].split(";"):
            store.execute(statement)
    store.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
    refresh(store)


def _checked_format(connection: sqlite3.Connection, path: Path, *, create: bool) -> int:
    owner, version, changes = (
        connection.execute(query).fetchone()[0]
        for query in ("PRAGMA application_id", "PRAGMA user_version", "PRAGMA schema_version")
    )
    if not (owner or version or changes):
        if not create:
            raise _Empty(f"{path} holds no run yet; add one with {command('line add')}.")
        for statement in SCHEMA.split(";"):
            connection.execute(statement)
        connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
        connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        return FORMAT_VERSION
    if owner != _APPLICATION_ID or version < 1:
        raise _not_a_store(path)
    if version > FORMAT_VERSION:
        raise RailsiftError(
            f"{path} has line format {version}, and this railsift reads up to {FORMAT_VERSION}; "
            "upgrade railsift."
        )
    return int(version)


def _not_a_store(path: Path) -> RailsiftError:
    return RailsiftError(
        f"{path} is damaged or is not a line store; check that the store is the first argument."
    )
