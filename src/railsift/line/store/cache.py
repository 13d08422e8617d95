"""Arrays that were worked out from the runs, kept so that the next run need not read them all."""

import io
import json
import sqlite3
from typing import Any

import numpy as np
from numpy.typing import NDArray

from railsift.line.store import Store


def load_array(store: Store, key: str) -> NDArray[Any] | None:
    row = store.execute("SELECT array FROM cache WHERE key = ?", (key,)).fetchone()
    try:
        return row and np.lib.format.read_array(io.BytesIO(row[0]), allow_pickle=False)
    except ValueError as error:
        raise sqlite3.DatabaseError(error) from error


def save_array(store: Store, key: str, array: NDArray[Any]) -> None:
    np.save(buffer := io.BytesIO(), array, allow_pickle=False)
    store.execute("INSERT OR REPLACE INTO cache VALUES (?, ?)", (key, buffer.getvalue()))


def drop_arrays(store: Store, prefix: str, *, keep: list[str]) -> None:
    """Delete the arrays whose keys start with `prefix`, except those in `keep`."""
    store.execute(
        "DELETE FROM cache WHERE key LIKE ? AND key NOT IN (SELECT value FROM json_each(?))",
        (f"{prefix}%", json.dumps(keep)),
    )


def drop_sums(store: Store) -> None:
    """Forget what was summed over the runs, since the events of an earlier one have changed."""
    for prefix in ("evidence", "pool"):
        drop_arrays(store, prefix, keep=[])


def drop_cache(store: Store) -> None:
    """Forget all that was read from the runs, since their places or the sites have moved."""
    for table in ("cache", "records", "surveys"):
        store.execute(f"DELETE FROM {table}")
