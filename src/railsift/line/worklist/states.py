"""Each site's state, worked out whenever the runs change so that listing is one query."""

from itertools import combinations

import numpy as np
import pandas as pd

from railsift.core.arrays import Floats, Mask
from railsift.core.recording import KMH_PER_MPS
from railsift.diagnosis.kinds import SIGNATURE, KindClassifier, network_id, shipped_classifier
from railsift.line.change.updating import update_changes
from railsift.line.store import Store
from railsift.line.store.strips import CONTRAST, load_envelopes
from railsift.line.worklist.grading import Reason, regrade
from railsift.line.worklist.readings import read_agreement, read_at_sites
from railsift.line.worklist.trends import Histories, classify_trends

_RECENT_RUNS = 12
"""Trends and kinds are judged over this many runs, which bounds the work of adding one."""
_MONTH_DAYS = 30
_SAME_CONTRAST = 1.4
"""Two recordings of one journey agree within this ratio, even if their wheels differ."""


def update_states(store: Store) -> None:
    """Work out each site's kind, trend and grade again, and replace the table `states`."""
    update_changes(store)
    store.execute("DELETE FROM states")
    sites = store.query(
        "SELECT * FROM sites JOIN (SELECT site, count(*) AS runs_seen FROM events GROUP BY site) "
        "USING (site) ORDER BY site"
    )
    if sites.empty:
        return
    runs = store.read_runs()
    recent = runs.tail(_RECENT_RUNS)
    events = _load_recent_events(store, runs, sites)
    last_events = events.drop_duplicates("site", keep="last").set_index("site").loc[sites["site"]]
    kinds = _classify_kinds(store, events, last_events, runs)

    # The first column holds a site's last event if that came before the recent runs.
    older = last_events[["peak", "contrast", "speed_kmh"]].to_numpy(float).T / [
        [1],
        [1],
        [KMH_PER_MPS],
    ]
    older[:, last_events["run"].isin(recent["run"])] = np.nan
    raised = np.zeros((len(sites), len(recent) + 1), bool)
    column = pd.Index(recent["run"]).get_indexer(pd.Index(events["run"])) + 1
    raised[np.searchsorted(sites["site"], events["site"]), column] = True
    values = np.dstack([older, _read_recent_runs(store, sites, recent, raised)])
    _count_journeys_once(values[:, :, 1:], raised[:, 1:], recent["journey"].tolist())
    time, time_unit = _choose_time_axis(runs)
    time = np.append(time[max(len(runs) - len(recent) - 1, 0)], time[-len(recent) :])
    histories = Histories(values, raised, time, kinds["kind"].tolist(), _read_changes(store, sites))
    states = pd.concat([sites[["site", "runs_seen"]], kinds, classify_trends(histories)], axis=1)
    # These values stay for a site that was never worse than minor. `regrade` sets all others.
    last_run = last_events["run"].to_numpy()
    states = states.assign(last_run=last_run, graded_run=last_run, reason=str(Reason.MINOR))
    store.insert("states", states.assign(growth_per=time_unit))
    regrade(store)


def _read_changes(store: Store, sites: pd.DataFrame) -> pd.DataFrame:
    """For each site, what change detection said of its first event and of its last."""
    query = """
        SELECT (SELECT change FROM events LEFT JOIN comparisons USING (run) WHERE site = s.site
                ORDER BY step, run) AS first,
            (SELECT faint FROM events LEFT JOIN comparisons USING (run) WHERE site = s.site
                ORDER BY step DESC, run DESC) AS faint,
            (SELECT outcome FROM changes WHERE site = s.site ORDER BY step DESC) AS last
        FROM sites s WHERE site IN (SELECT value FROM json_each(?)) ORDER BY site"""
    return store.query(query, str(sites["site"].tolist()))


def _read_recent_runs(
    store: Store, sites: pd.DataFrame, recent: pd.DataFrame, raised: Mask
) -> Floats:
    """Peak, contrast and speed by site and run; NaN where the run does not cover the site.

    A run that misses a known defect could make it look repaired. So that reading counts only if the
    run has no doubts and was recognised as being on the same rail.
    """
    missed = np.logical_or.accumulate(raised, axis=1) & ~raised
    columns = []
    for column, (run, doubts) in enumerate(zip(recent["run"], recent["doubts"], strict=True), 1):
        envelopes = load_envelopes(store, run)
        values, agreement = read_at_sites(sites, envelopes), read_agreement(sites, envelopes)
        untrusted = missed[:, column] & (bool(doubts) | ~agreement.recognised)
        values[:, untrusted | (agreement.foreign & ~raised[:, column])] = np.nan
        columns.append(values)
    return np.stack(columns, axis=2)


def _count_journeys_once(values: Floats, raised: Mask, journeys: list[int]) -> None:
    """Blank a run's readings where a later run of the same journey repeats them."""
    for earlier, later in combinations(range(len(journeys)), 2):
        if journeys[earlier] == journeys[later]:
            ratio = values[CONTRAST, :, earlier] / values[CONTRAST, :, later]
            repeated = np.abs(np.log(ratio)) < np.log(_SAME_CONTRAST)
            raised[repeated, later] |= raised[repeated, earlier]
            values[:, repeated, earlier], raised[repeated, earlier] = np.nan, False


def _choose_time_axis(runs: pd.DataFrame) -> tuple[Floats, str]:
    """Each run's time and its unit: months if every run has a date, and otherwise runs."""
    if runs["day"].notna().all() and runs["day"].nunique() > 1:
        return runs["day"].to_numpy() / _MONTH_DAYS, "month"
    return np.arange(len(runs), dtype=float), "run"


def _load_recent_events(store: Store, runs: pd.DataFrame, sites: pd.DataFrame) -> pd.DataFrame:
    """The events of the recent runs, and the last one of every other site; oldest first."""
    query = (
        "SELECT site, run, kind, kind_confidence, peak, contrast, speed_kmh, signature FROM events"
    )
    among = "IN (SELECT value FROM json_each(?))"
    events = store.query(f"{query} WHERE run {among}", str(runs["run"].tolist()[-_RECENT_RUNS:]))
    absent = np.setdiff1d(sites["site"], events["site"].to_numpy(int))
    order = {run: order for order, run in enumerate(runs["run"])}

    def sort_by_run(table: pd.DataFrame) -> pd.DataFrame:
        return table.sort_values("run", key=lambda run: run.map(order))

    older = sort_by_run(store.query(f"{query} WHERE site {among}", str(absent.tolist())))
    parts = [older.drop_duplicates("site", keep="last"), sort_by_run(events)]
    return pd.concat([part for part in parts if len(part)], ignore_index=True)


def unpack_signatures(events: pd.DataFrame, runs: pd.DataFrame) -> tuple[pd.DataFrame, Floats]:
    """The events whose shape signatures suit the current kind network, and those signatures."""
    current = runs["run"][runs["network"] == network_id()]
    events = events[events["signature"].notna() & events["run"].isin(current)]
    packed = np.frombuffer(b"".join(events["signature"]), "<f2")
    return events, packed.reshape(-1, SIGNATURE).astype(float)


def _classify_kinds(
    store: Store, events: pd.DataFrame, last_events: pd.DataFrame, runs: pd.DataFrame
) -> pd.DataFrame:
    """Each site's kind by its mean probabilities over recent events, or as last named."""
    refitted_weights = store.get_fact("namers", {}).get(network_id())
    classifier = (
        KindClassifier(np.array(refitted_weights)) if refitted_weights else shipped_classifier()
    )
    events, signatures = unpack_signatures(events, runs)
    probabilities = (
        pd.DataFrame(classifier.predict_proba(signatures)).groupby(events["site"].to_numpy()).mean()
    )
    kinds = last_events[["kind", "kind_confidence"]].astype({"kind_confidence": float})
    names, confidences = classifier.named(probabilities.to_numpy())
    kinds.loc[probabilities.index, "kind"] = names
    kinds.loc[probabilities.index, "kind_confidence"] = confidences.round(2)
    return kinds.reset_index(drop=True)
