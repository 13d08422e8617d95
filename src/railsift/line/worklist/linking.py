"""Pair places on a line with the sites that they are."""

import numpy as np
import pandas as pd

from railsift.core.arrays import Ints
from railsift.line.store import Store

_SAME_SITE_M = 2.0
STAYS_WITHIN_M = 1.0
"""A site keeps its place when the run that gave it is removed, unless the next differs by more."""


def near_pairs(places: pd.DataFrame, sites: pd.DataFrame, within_m: float) -> list[tuple[int, int]]:
    """Row numbers of each place and site on one rail with at most this gap, the closest first.

    Both tables have `rail`, `position_m` and `length_m`. An unknown rail may be either.
    """
    starts, lengths = sites["position_m"].to_numpy(float), sites["length_m"].to_numpy(float)
    order, rails = np.argsort(starts), sites["rail"].tolist()
    own_starts, own_lengths = (places[name].to_numpy(float) for name in ("position_m", "length_m"))
    firsts = np.searchsorted(starts[order], own_starts - within_m - lengths.max(initial=0))
    lasts = np.searchsorted(starts[order], own_starts + own_lengths + within_m, side="right")
    pairs = []
    for row, rail in enumerate(places["rail"].tolist()):
        near = order[firsts[row] : lasts[row]]
        for site in near[starts[near] + lengths[near] >= own_starts[row] - within_m].tolist():
            if rail == rails[site] or "unknown" in (rail, rails[site]):
                apart = own_starts[row] - starts[site] + (own_lengths[row] - lengths[site]) / 2
                pairs.append((abs(apart), row, site))
    return [(row, site) for _, row, site in sorted(pairs)]


def one_to_one(pairs: list[tuple[int, int]], count: int) -> Ints:
    """For each of `count` places the row of its site, or -1."""
    chosen, taken = np.full(count, -1), set()
    for row, site in pairs:
        if chosen[row] < 0 and site not in taken:
            chosen[row] = site
            taken.add(site)
    return chosen


def link(store: Store, events: pd.DataFrame) -> Ints:
    """The site of each event. One that has none opens a site.

    A site whose runs were all removed is taken up again, with its name and verdicts.
    """
    sites = store.table(
        "SELECT *, NOT EXISTS (SELECT 1 FROM events WHERE site = sites.site) AS vacant FROM sites"
    )
    # A point's kind may change from run to run, but two kinds of stretch may share their track.
    sorts = [list(zip(table["rail"], table["family"], strict=True)) for table in (events, sites)]
    vacant = sites["vacant"].to_numpy(bool)
    pairs = [
        (e, s) for e, s in near_pairs(events, sites, _SAME_SITE_M) if sorts[0][e] == sorts[1][s]
    ]
    rows = one_to_one(sorted(pairs, key=lambda pair: vacant[pair[1]]), len(events))
    numbers = np.append(sites["site"].to_numpy(int), 0)[rows]
    fresh = np.flatnonzero(rows < 0)
    fresh = fresh[np.argsort(events["position_m"].to_numpy()[fresh], kind="stable")]
    numbers[fresh] = sites["site"].to_numpy(int).max(initial=0) + 1 + np.arange(len(fresh))
    opened = events.iloc[fresh][["rail", "position_m", "length_m", "family"]]
    store.insert("sites", opened.assign(site=numbers[fresh]))
    taken_up = np.append(vacant, False)[rows]
    places = events[["position_m", "length_m"]][taken_up].assign(site=numbers[taken_up])
    store.execute_many(
        "UPDATE sites SET position_m = :position_m, length_m = :length_m WHERE site = :site AND "
        f"max(abs(position_m - :position_m), abs(length_m - :length_m)) > {STAYS_WITHIN_M}",
        places.to_dict("records"),
    )
    return numbers
