"""Each site's kind and trend, worked out whenever the runs change so that listing is one query."""

import numpy as np
import pandas as pd

from railsift.core.arrays import Floats, Ints
from railsift.core.recording import KMH_PER_MPS
from railsift.core.severity_limits import SEVERITIES
from railsift.detectors.kinds import SIGNATURE, Namer, network_id, shipped_namer
from railsift.line.store import Store
from railsift.line.strips import load_envelopes
from railsift.line.trends import Histories, readings, trends

_RECENT_RUNS = 12
_MONTH_DAYS = 30
_MUCH_FASTER = 1.25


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
    columns = [readings(sites, load_envelopes(store, run)) for run in recent["run"]]
    seen = np.zeros((len(sites), len(recent) + 1), bool)
    column = pd.Index(recent["run"]).get_indexer(pd.Index(events["run"])) + 1
    seen[np.searchsorted(sites["site"], events["site"]), column] = True
    time, per = _times(runs)
    time = np.append(time[max(len(runs) - len(recent) - 1, 0)], time[-len(recent) :])
    histories = Histories(np.stack([older, *columns], axis=2), seen, time, kinds["kind"].tolist())
    states = pd.concat([sites[["site", "runs_seen"]], kinds, trends(histories)], axis=1)
    states = states.assign(last_run=last["run"].to_numpy(), graded_run=_graded_runs(events))
    store.insert("states", states.assign(growth_per=per))


def _graded_runs(events: pd.DataFrame) -> Ints:
    """By site, the run that gives its severity: its last, unless a much faster one saw it worse.

    Impacts shrink with speed, so a speed restriction would take its own cause off the work list.
    """
    back = events[::-1]
    since = back.groupby("site")["speed_kmh"].cummax().groupby(back["site"]).shift()
    standing = back[since.isna() | (back["speed_kmh"] > _MUCH_FASTER * since)]
    worst = standing["severity"].map(SEVERITIES.index).groupby(standing["site"]).idxmax()
    return events["run"][worst].to_numpy(int)


def _times(runs: pd.DataFrame) -> tuple[Floats, str]:
    if runs["date"].notna().all() and runs["date"].nunique() > 1:
        days = runs["date"].to_numpy("datetime64[D]").astype(float)
        return days / _MONTH_DAYS, "month"
    return np.arange(len(runs), dtype=float), "run"


def _sightings(store: Store, runs: pd.DataFrame, sites: pd.DataFrame) -> pd.DataFrame:
    """The events of the recent runs, and the last one of every other site; oldest first."""
    query = (
        "SELECT site, run, severity, kind, kind_confidence, peak, contrast, speed_kmh, signature "
        "FROM events"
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
    namer = Namer(np.array(refit)) if refit else shipped_namer()
    events, signatures = usable_signatures(events, runs)
    chances = pd.DataFrame(namer.chances(signatures)).groupby(events["site"].to_numpy()).mean()
    kinds = last[["kind", "kind_confidence"]].astype({"kind_confidence": float})
    names, confidences = namer.named(chances.to_numpy())
    kinds.loc[chances.index, "kind"] = names
    kinds.loc[chances.index, "kind_confidence"] = confidences.round(2)
    return kinds.reset_index(drop=True)
