"""Where recorded work has changed the rail's long waves, by which runs are recognised.

Tamping and renewal leave a rail that no longer matches the line's reference. The first run over it
must not be taken for one on another track, and must define the reference there.
"""

from typing import NamedTuple

import numpy as np

from railsift.core.arrays import Floats, Mask
from railsift.line.store import Store

RELAYING_KINDS = ("tamping", "renewal")
_MARGIN_M = 50.0
"""Work runs out over some metres, and a mismatch is widened by about a window of alignment."""

_WORK_BEFORE = f"""
SELECT kind, rail, w.start_m, w.end_m, w.date FROM work w, runs r
WHERE run = ? AND kind IN {RELAYING_KINDS} AND coalesce(r.date >= w.date, run > after_run)
"""
# A run on the day of the work may have come before it, so the next one defines the rail as well.
_RUNS_SINCE = """
SELECT start_m, end_m FROM runs r WHERE run < :run AND alignment IS NOT NULL
AND coalesce(date > :date, run > (SELECT max(after_run) FROM work WHERE date = :date))
"""


class Relaid(NamedTuple):
    """A span of the line that a run is the first to pass since work on it."""

    kind: str
    rail: str
    start_m: float
    end_m: float


def find_relaid(store: Store, run: int) -> list[Relaid]:
    relaid = []
    for kind, rail, start_m, end_m, date in store.execute(_WORK_BEFORE, (run,)).fetchall():
        left = [(start_m - _MARGIN_M, end_m + _MARGIN_M)]
        for first_m, last_m in store.execute(_RUNS_SINCE, {"run": run, "date": date}):
            pieces = [((a, min(b, first_m)), (max(a, last_m), b)) for a, b in left]
            if not (left := [(a, b) for pair in pieces for a, b in pair if a < b]):
                break
        relaid += [Relaid(kind, rail, *span) for span in left]
    return relaid


def is_relaid(relaid: list[Relaid], line_m: Floats, rail: str = "unknown") -> Mask:
    """Whether each place lies in one of the spans. An unknown rail may be either."""
    inside = np.zeros(len(line_m), bool)
    for span in relaid:
        if rail == "unknown" or span.rail in ("both", rail):
            inside |= (line_m >= span.start_m) & (line_m <= span.end_m)
    return inside
