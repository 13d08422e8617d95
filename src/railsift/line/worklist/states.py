"""Each site's state, worked out whenever the runs change so that listing is one query."""

from itertools import combinations

import numpy as np
import pandas as pd

from railsift.core.arrays import Floats, Mask
from railsift.core.recording import KMH_PER_MPS
from railsift.diagnosis.kinds import SIGNATURE, KindClassifier, network_id, shipped_classifier
from railsift.line.store import Store
from railsift.line.store.strips import CONTRAST, load_envelopes
from railsift.line.worklist.readings import agreement_at, readings
from railsift.line.worklist.standing import Reason, regrade
from railsift.line.worklist.trends import Histories, trends

_RECENT_RUNS = 12
_MONTH_DAYS = 30
_SAME_CONTRAST = 1.4
"""Two recordings of one journey agree within this ratio, even if their wheels differ."""


def refresh(store: Store) -> None:
    store.execute("DELETE FROM states")
    sites = store.table(
        "SELECT * FROM sites JOIN (SELECT site, count(*) AS runs_seen FROM events GROUP BY site) "
        "USING (site) ORDER BY site"
    )
    if sites.empty:
        return
    runs = store.runs()
    recent = runs.tail(_RECENT_RUNS)
    events = _sightings(store, runs, sites)
    last = events.drop_duplicates("site", keep="last").set_index("site").loc[sites["site"]]
    kinds = _kinds(store, events, last, runs)

    # The first column holds a site's last sighting if that was before the recent runs.
    older = last[["peak", "contrast", "speed_kmh"]].to_numpy(float).T / [[1], [1], [KMH_PER_MPS]]
    older[:, last["run"].isin(recent["run"])] = np.nan
    seen = np.zeros((len(sites), len(recent) + 1), bool)
    column = pd.Index(recent["run"]).get_indexer(pd.Index(events["run"])) + 1
    seen[np.searchsorted(sites["site"], events["site"]), column] = True
    values = np.dstack([older, _recent_readings(store, sites, recent, seen)])
    _count_journeys_once(values[:, :, 1:], seen[:, 1:], recent["journey"].tolist())
    time, per = _times(runs)
    time = np.append(time[max(len(runs) - len(recent) - 1, 0)], time[-len(recent) :])
    histories = Histories(values, seen, time, kinds["kind"].tolist())
    states = pd.concat([sites[["site", "runs_seen"]], kinds, trends(histories)], axis=1)
    # This stands for a site that was never worse than minor. All others are graded below.
    last_run = last["run"].to_numpy()
    states = states.assign(last_run=last_run, graded_run=last_run, reason=str(Reason.MINOR))
    store.insert("states", states.assign(growth_per=per))
    regrade(store)


def _recent_readings(store: Store, sites: pd.DataFrame, recent: pd.DataFrame, seen: Mask) -> Floats:
    """By site and run. A known defect that a run does not raise is not covered by that run,
    unless the run is free of doubts and surely rode the same rail."""
    missed = np.logical_or.accumulate(seen, axis=1) & ~seen
    columns = []
    for column, (run, doubts) in enumerate(zip(recent["run"], recent["doubts"], strict=True), 1):
        envelopes = load_envelopes(store, run)
        values, agreement = readings(sites, envelopes), agreement_at(sites, envelopes)
        unsure = missed[:, column] & (bool(doubts) | ~agreement.recognised)
        values[:, unsure | (agreement.foreign & ~seen[:, column])] = np.nan
        columns.append(values)
    return np.stack(columns, axis=2)


def _count_journeys_once(values: Floats, seen: Mask, journeys: list[int]) -> None:
    """Blank a run's readings where a later run of the same journey repeats them."""
    for earlier, later in combinations(range(len(journeys)), 2):
        if journeys[earlier] == journeys[later]:
            ratio = values[CONTRAST, :, earlier] / values[CONTRAST, :, later]
            repeated = np.abs(np.log(ratio)) < np.log(_SAME_CONTRAST)
            seen[repeated, later] |= seen[repeated, earlier]
            values[:, repeated, earlier], seen[repeated, earlier] = np.nan, False


def _times(runs: pd.DataFrame) -> tuple[Floats, str]:
    if runs["day"].notna().all() and runs["day"].nunique() > 1:
        return runs["day"].to_numpy() / _MONTH_DAYS, "month"
    return np.arange(len(runs), dtype=float), "run"


def _sightings(store: Store, runs: pd.DataFrame, sites: pd.DataFrame) -> pd.DataFrame:
    """The events of the recent runs, and the last one of every other site; oldest first."""
    query = (
        "SELECT site, run, kind, kind_confidence, peak, contrast, speed_kmh, signature FROM events"
    )
    among = "IN (SELECT value FROM json_each(?))"
    events = store.table(f"{query} WHERE run {among}", str(runs["run"].tolist()[-_RECENT_RUNS:]))
    absent = np.setdiff1d(sites["site"], events["site"].to_numpy(int))
    turn = {run: turn for turn, run in enumerate(runs["run"])}

    def in_order(table: pd.DataFrame) -> pd.DataFrame:
        return table.sort_values("run", key=lambda run: run.map(turn))

    older = in_order(store.table(f"{query} WHERE site {among}", str(absent.tolist())))
    parts = [older.drop_duplicates("site", keep="last"), in_order(events)]
    return pd.concat([part for part in parts if len(part)], ignore_index=True)


def usable_signatures(events: pd.DataFrame, runs: pd.DataFrame) -> tuple[pd.DataFrame, Floats]:
    """The events whose signatures this release's network made, and those signatures."""
    current = runs["run"][runs["network"] == network_id()]
    events = events[events["signature"].notna() & events["run"].isin(current)]
    packed = np.frombuffer(b"".join(events["signature"]), "<f2")
    return events, packed.reshape(-1, SIGNATURE).astype(float)


def _kinds(
    store: Store, events: pd.DataFrame, last: pd.DataFrame, runs: pd.DataFrame
) -> pd.DataFrame:
    """By the mean chances over a site's recent events; failing that, as it was last named."""
    refit = store.fact("namers", {}).get(network_id())
    classifier = KindClassifier(np.array(refit)) if refit else shipped_classifier()
    events, signatures = usable_signatures(events, runs)
    chances = (
        pd.DataFrame(classifier.predict_proba(signatures)).groupby(events["site"].to_numpy()).mean()
    )
    kinds = last[["kind", "kind_confidence"]].astype({"kind_confidence": float})
    names, confidences = classifier.named(chances.to_numpy())
    kinds.loc[chances.index, "kind"] = names
    kinds.loc[chances.index, "kind_confidence"] = confidences.round(2)
    return kinds.reset_index(drop=True)
