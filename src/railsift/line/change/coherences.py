"""How well each run agreed with the reference, block by block. Grinding lowers it."""

import numpy as np

from railsift.core.arrays import Floats
from railsift.line.change.spectra import BLOCK_M
from railsift.line.store import Store
from railsift.line.store.strips import Strip, pack_levels, unpack_levels

COHERENCE, RESTARTED = range(2)
"""The second row is 1 where the run took the challenger's side, so the reference began afresh."""


def save_coherences(store: Store, run: int, coherences: dict[str, Strip]) -> None:
    rows = [
        (run, rail, own.first, pack_levels(100 * own.values)) for rail, own in coherences.items()
    ]
    store.execute_many("INSERT INTO coherences VALUES (?, ?, ?, ?)", rows)


def read_coherence(store: Store, run: int, rail: str, line_m: Floats) -> Floats:
    """Both rows at these places; NaN where it was not compared."""
    query = "SELECT first_block, percents FROM coherences WHERE run = ? AND rail = ?"
    if not (row := store.execute(query, (run, rail)).fetchone()):
        return np.full((2, len(line_m)), np.nan)
    values = unpack_levels(row[1]).reshape(2, -1) / 100
    return Strip(row[0], values).at((line_m // BLOCK_M).astype(int))
