"""The line's file: one SQLite database, changed only in whole transactions."""

import json
import sqlite3
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from contextvars import ContextVar
from functools import wraps
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from railsift.core.arrays import Floats
from railsift.core.errors import RailsiftError
from railsift.core.remedies import command
from railsift.line.dates import EARLIEST, latest_possible
from railsift.line.store.locking import WAIT_S, hold_lock
from railsift.line.store.schema import FORMAT_VERSION, MIGRATIONS, SCHEMA

_APPLICATION_ID = int.from_bytes(b"RSft")
"""SQLite keeps this in its header, where it tells a line store from any other database."""
DAY_S = 86_400

File = str | PathLike[str]

_BEING_READ: ContextVar["Store | None"] = ContextVar("store being read", default=None)


def once_a_reading(read: Callable[["Store"], pd.DataFrame]) -> Callable[["Store"], pd.DataFrame]:
    """Cache the table that `read` gives, for as long as its store is open only to be read."""

    @wraps(read)
    def read_once(store: "Store") -> pd.DataFrame:
        if store is not _BEING_READ.get():
            return read(store)
        if read not in store.kept:
            store.kept[read] = read(store)
        return store.kept[read].copy(deep=False)

    return read_once


class Store:
    """A line store within one open transaction."""

    def __init__(self, path: Path, connection: sqlite3.Connection) -> None:
        self.path, self._connection = path, connection
        self.execute, self.execute_many = connection.execute, connection.executemany
        self.kept: dict[object, pd.DataFrame] = {}

    def query(self, query: str, *values: Any) -> pd.DataFrame:
        return pd.read_sql_query(query, self._connection, params=values)

    def insert(self, table: str, rows: pd.DataFrame) -> None:
        """Insert rows. `DataFrame.to_sql` would commit, and so break the transaction in two."""
        marks = ", ".join("?" * rows.shape[1])
        statement = f"INSERT INTO {table} ({', '.join(rows.columns)}) VALUES ({marks})"
        self.execute_many(statement, rows.astype(object).itertuples(index=False))

    def count_writes(self) -> int:
        """How many rows have been inserted, changed or deleted since the store was opened."""
        return self._connection.total_changes

    def get_fact(self, name: str, default: Any = None) -> Any:
        """A value from the table `facts`, which holds what concerns the whole line, as JSON."""
        row = self.execute("SELECT json FROM facts WHERE name = ?", (name,)).fetchone()
        return json.loads(row[0]) if row else default

    def set_fact(self, name: str, value: Any) -> None:
        self.execute("INSERT OR REPLACE INTO facts VALUES (?, ?)", (name, json.dumps(value)))

    @once_a_reading
    def read_runs(self) -> pd.DataFrame:
        """The runs, oldest first. A run without a date keeps its place in the order of adding.

        Besides the stored columns, there are:

        - `day`: the run's date in days since 1970; NaN if it is unknown or impossible.
        - `latest_day`: `day` or, failing that, the day of adding, which format 1 did not record.
        - `file_day`: the day on which the file's own clock says that the run began.
        - `clock_s`: that start in seconds; NaN if it disagrees with `day`.
        - `unverified`: the run comes from format 1 and matched the line only in part. That format
          did not record which part.
        """
        runs = self.query(
            "SELECT run, name, date, direction, start_m, end_m, km_assessed, match, "
            "odometer_error, doubts, network, started, renewed, shortest_m, spectrum_db, journey, "
            "unit, vehicle, added, alignment IS NULL AND coalesce(match, 1) < 1 AS unverified "
            "FROM runs ORDER BY run"
        ).astype({"renewed": bool, "unverified": bool, "shortest_m": float})
        first, last = EARLIEST.isoformat(), latest_possible().isoformat()
        dates = [d if isinstance(d, str) and first <= d <= last else None for d in runs["date"]]
        starts = [start if isinstance(start, str) else None for start in runs["started"]]
        day, clock_s = _count_since_1970(dates, "D"), _count_since_1970(starts, "s")
        file_day = clock_s // DAY_S
        # A night's run may be dated a day off its clock. Further off, the clock is not trusted.
        clock_s[~(np.abs(file_day - day) <= 1)] = np.nan
        order, dated = np.arange(len(runs)), np.flatnonzero(~np.isnan(day))
        order[dated] = dated[np.lexsort((clock_s[dated], day[dated]))]
        added = _count_since_1970([d if isinstance(d, str) else None for d in runs["added"]], "D")
        latest_day = np.where(np.isnan(day), added, day)
        runs = runs.drop(columns="added")
        runs = runs.assign(day=day, latest_day=latest_day, clock_s=clock_s, file_day=file_day)
        return runs.take(order).reset_index(drop=True)

    def find_site(self, name: str | int) -> int:
        """The number of the site with a name such as `S0012`, or an error if there is none."""
        digits = str(name).strip().upper().removeprefix("S")
        number = int(digits) if digits.isdecimal() and len(digits) < 12 else 0
        if not self.execute("SELECT 1 FROM sites WHERE site = ?", (number,)).fetchone():
            raise RailsiftError(
                f"{self.path} has no site {name!r}; {command('line sites')} lists them."
            )
        return number


def _count_since_1970(moments: list[str | None], unit: Literal["D", "s"]) -> Floats:
    elapsed = np.array(moments, f"datetime64[{unit}]") - np.datetime64(0, unit)
    return np.asarray(elapsed / np.timedelta64(1, unit))


def format_site_names(numbers: "pd.Series[int]") -> list[str]:
    return [f"S{number:04d}" for number in numbers.tolist()]


@contextmanager
def open_store(file: File, mode: Literal["read", "write", "create"] = "read") -> Iterator[Store]:
    """Lock the store and open one transaction, so that a block that fails changes nothing.

    A store in an earlier format is migrated by its first change. Reading it migrates only a copy in
    memory, and leaves the file as it was.

    A reading within a reading of the same store shares it. So a report that asks many questions
    sees one state of the line, and pays for the lock and any migration once.
    """
    path = Path(file)
    if mode == "read" and (outer := _BEING_READ.get()) and outer.path == path:
        yield outer
        return
    if mode != "create" and not path.is_file():
        raise RailsiftError(f"There is no line store {path}; {command('line add')} starts one.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with hold_lock(path, writing=mode != "read"), ExitStack() as connections:
            connection = connections.enter_context(_connect(path))
            connection.execute("BEGIN" if mode == "read" else "BEGIN IMMEDIATE")
            version = _check_format(connection, path, create=mode == "create")
            if version < FORMAT_VERSION and mode == "read":
                original, connection = connection, connections.enter_context(_connect(":memory:"))
                original.backup(connection)
                connection.execute("BEGIN")
            store = Store(path, connection)
            if version < FORMAT_VERSION:
                _migrate(store, version)
            if mode == "read":
                connections.callback(_BEING_READ.reset, _BEING_READ.set(store))
            yield store
            connection.execute("COMMIT")
    except (sqlite3.OperationalError, OSError) as error:
        raise RailsiftError(f"Cannot use the line store {path}: {error}.") from error
    except (sqlite3.DatabaseError, pd.errors.DatabaseError, zlib.error) as error:
        raise _not_a_store(path) from error


def is_started(file: File) -> bool:
    """Whether the store has its tables. A first `line add` that was killed leaves it empty."""
    if not Path(file).exists():
        return False
    try:
        with open_store(file):
            return True
    except _EmptyStoreError:
        return False


class _EmptyStoreError(RailsiftError):
    """The file is a database with no tables."""


@contextmanager
def _connect(path: File) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(path, timeout=WAIT_S, isolation_level=None)) as connection:
        connection.execute("PRAGMA trusted_schema = OFF")
        connection.execute("PRAGMA foreign_keys = ON")
        yield connection


def _migrate(store: Store, version: int) -> None:
    from railsift.line.worklist.states import update_states  # That module imports this one.

    for step in range(version, FORMAT_VERSION):
        for statement in MIGRATIONS[step].split(";"):
            store.execute(statement)
    store.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
    update_states(store)


def _check_format(connection: sqlite3.Connection, path: Path, *, create: bool) -> int:
    """Return the store's format, after creating its tables if it is empty and `create` is set."""
    application_id, version, schema_changes = (
        connection.execute(query).fetchone()[0]
        for query in ("PRAGMA application_id", "PRAGMA user_version", "PRAGMA schema_version")
    )
    if not (application_id or version or schema_changes):
        if not create:
            raise _EmptyStoreError(f"{path} holds no run yet; add one with {command('line add')}.")
        for statement in SCHEMA.split(";"):
            connection.execute(statement)
        connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
        connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        return FORMAT_VERSION
    if application_id != _APPLICATION_ID or version < 1:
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
