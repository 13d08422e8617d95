"""Turn what a comparison found into events of the line's sites."""

import json

import numpy as np
import pandas as pd

from railsift.core.recording import KMH_PER_MPS
from railsift.core.settings.severity import SeverityLimits
from railsift.diagnosis.severity import Grade, grade_depth
from railsift.line.alignment import Alignment
from railsift.line.change.places import SAME_PLACE_M
from railsift.line.store import Store
from railsift.line.store.sizes import load_sizes
from railsift.line.store.strips import CONTRAST, PEAK, SPEED, load_envelopes
from railsift.line.worklist.linking import find_near_pairs, link_events, match_one_to_one
from railsift.line.worklist.readings import read_at_sites

_STORED = [
    *("site", "rail", "position_m", "outcome", "score", "coherence", "earlier_runs", "first_run"),
    *("shown_score", "shown_coherence", "misses", "evidence"),
]


def raise_changes(store: Store, run: int, step: int, places: pd.DataFrame) -> None:
    """Mark the run's own events, add a faint event for each other change, and save the changes."""
    places = places.assign(length_m=0.0, family="point")
    query = "SELECT * FROM sites JOIN events USING (site) WHERE run = ? AND family = 'point'"
    own = store.query(query, run)
    pairs = find_near_pairs(places, own, SAME_PLACE_M)
    rails, own_rails = places["rail"].where(places["raised"]).tolist(), own["rail"].tolist()
    rows = match_one_to_one([(p, e) for p, e in pairs if rails[p] == own_rails[e]], len(places))
    sites = np.where(rows >= 0, np.append(own["site"].to_numpy(int), 0)[rows], places["site"])
    outcomes = places["outcome"].to_numpy()
    faint = (rows < 0) & (outcomes == "appeared")
    if (unlinked := faint & (sites == 0)).any():
        sites[unlinked] = link_events(store, places[unlinked], besides=[*own["site"], *sites])
    places["site"] = sites

    marked = (rows >= 0) & np.isin(outcomes, ["appeared", "unchanged"])
    store.execute_many(
        "UPDATE events SET change = ? WHERE site = ? AND run = ?",
        zip(outcomes[marked], sites[marked].tolist(), [run] * marked.sum(), strict=True),
    )
    # A run has one event at a site, though two changes may lie within the site's reach.
    events = places[faint & ~np.isin(sites, own["site"])].drop_duplicates("site")
    if len(events):
        store.insert("events", _measure_faint(store, run, events))
    store.execute_many(
        "UPDATE changes SET next_step = ? WHERE rowid = ?",
        ((step, row) for row in places["followed"].tolist() if row),
    )
    store.insert("changes", places[outcomes != "unchanged"][_STORED].assign(run=run, step=step))


def _measure_faint(store: Store, run: int, places: pd.DataFrame) -> pd.DataFrame:
    """Rows for `events`, from what the run kept of every metre."""
    alignment_json, limits_json, start_m, end_m = store.execute(
        "SELECT alignment, json_extract(summary, '$.settings.severity'), "
        "json_extract(summary, '$.start_m'), json_extract(summary, '$.end_m') "
        "FROM runs WHERE run = ?",
        (run,),
    ).fetchone()
    line_m, depths_mm = places["position_m"].to_numpy(), np.full(len(places), np.nan)
    for rail, sizes in load_sizes(store, run).items():
        on_rail = (places["rail"] == rail).to_numpy()
        depths_mm[on_rail] = sizes.depth_mm(line_m[on_rail])
    limits = SeverityLimits.model_validate(json.loads(limits_json))
    grades = [grade_depth(Grade("minor", ""), "depth_mm", depth, limits) for depth in depths_mm]
    readings = read_at_sites(places, load_envelopes(store, run))
    travel_m = Alignment.from_json(alignment_json).to_travel(line_m)
    return places[["site"]].assign(
        run=run,
        run_position_m=(np.sign(end_m - start_m) * travel_m).round(2),
        severity=[grade.severity for grade in grades],
        severity_from=[grade.severity_from for grade in grades],
        kind="unknown",
        peak=readings[PEAK].round(1),
        peak_at_least=False,
        envelope=readings[PEAK],
        contrast=readings[CONTRAST],
        speed_kmh=(readings[SPEED] * KMH_PER_MPS).round(),
        depth_mm=depths_mm.round(2),
        depth_at_least=False,
        change="appeared",
        faint=True,
    )
