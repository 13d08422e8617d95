"""Link a run's events to the line's sites, by their rail and position."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from railsift.core.arrays import Ints
from railsift.line.store import Store

_SAME_SITE_M = 2.0
"""An event this near a site belongs to it. Alignment errs by less: see docs/figures.md."""
STAYS_WITHIN_M = 1.0
"""A site keeps its place when the run that gave it is removed, unless the next differs by more."""


def find_near_pairs(
    places: pd.DataFrame, sites: pd.DataFrame, within_m: float
) -> list[tuple[int, int]]:
    """Row numbers of each place and site on one rail with at most this gap, the closest first.

    Both tables have `rail`, `position_m` and `length_m`. An unknown rail may be either.
    """
    starts, lengths = sites["position_m"].to_numpy(float), sites["length_m"].to_numpy(float)
    order, rails = np.argsort(starts), sites["rail"].tolist()
    place_starts, place_lengths = (
        places[name].to_numpy(float) for name in ("position_m", "length_m")
    )
    firsts = np.searchsorted(starts[order], place_starts - within_m - lengths.max(initial=0))
    lasts = np.searchsorted(starts[order], place_starts + place_lengths + within_m, side="right")
    pairs = []
    for row, rail in enumerate(places["rail"].tolist()):
        near = order[firsts[row] : lasts[row]]
        for site in near[starts[near] + lengths[near] >= place_starts[row] - within_m].tolist():
            if rail == rails[site] or "unknown" in (rail, rails[site]):
                centres_apart_m = (
                    place_starts[row] - starts[site] + (place_lengths[row] - lengths[site]) / 2
                )
                pairs.append((abs(centres_apart_m), row, site))
    return [(row, site) for _, row, site in sorted(pairs)]


def match_one_to_one(pairs: list[tuple[int, int]], count: int) -> Ints:
    """Match greedily, in the order of `pairs`. Returns the site row of each place, or -1."""
    chosen, taken = np.full(count, -1), set()
    for row, site in pairs:
        if chosen[row] < 0 and site not in taken:
            chosen[row] = site
            taken.add(site)
    return chosen


def link_events(store: Store, events: pd.DataFrame, *, besides: Collection[int] = ()) -> Ints:
    """Return the site of each event, and open a new site for each event that has none.

    A vacant site, whose runs were all removed, is used again, with its name and verdicts. The sites
    in `besides` are taken already.
    """
    sites = store.query(
        "SELECT *, NOT EXISTS (SELECT 1 FROM events WHERE site = sites.site) AS vacant FROM sites"
    )
    # An event links only within its rail and family. All points are one family, since their kind
    # may change from run to run. Each kind of stretch is its own, since two may share their track.
    groups = [list(zip(table["rail"], table["family"], strict=True)) for table in (events, sites)]
    vacant = sites["vacant"].to_numpy(bool)
    is_free = ~sites["site"].isin(besides).to_numpy()
    pairs = [
        (e, s)
        for e, s in find_near_pairs(events, sites, _SAME_SITE_M)
        if groups[0][e] == groups[1][s] and is_free[s]
    ]
    rows = match_one_to_one(sorted(pairs, key=lambda pair: vacant[pair[1]]), len(events))
    numbers = np.append(sites["site"].to_numpy(int), 0)[rows]
    unlinked = np.flatnonzero(rows < 0)
    unlinked = unlinked[np.argsort(events["position_m"].to_numpy()[unlinked], kind="stable")]
    numbers[unlinked] = sites["site"].to_numpy(int).max(initial=0) + 1 + np.arange(len(unlinked))
    new_sites = events.iloc[unlinked][["rail", "position_m", "length_m", "family"]]
    store.insert("sites", new_sites.assign(site=numbers[unlinked]))
    reoccupied = np.append(vacant, False)[rows]
    places = events[["position_m", "length_m"]][reoccupied].assign(site=numbers[reoccupied])
    store.execute_many(
        "UPDATE sites SET position_m = :position_m, length_m = :length_m WHERE site = :site AND "
        f"max(abs(position_m - :position_m), abs(length_m - :length_m)) > {STAYS_WITHIN_M}",
        places.to_dict("records"),
    )
    return numbers
