"""Each site's state, worked out whenever the line changes so that listing is one query."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd

from railsift.core.arrays import Floats, Ints
from railsift.line.change.updating import update_changes
from railsift.line.growth.history import load_history
from railsift.line.growth.records import ASSET_FAMILY, drop_cache_if_moved, load_sites
from railsift.line.growth.timeline import read_timeline
from railsift.line.growth.trends import Context, assess_trends
from railsift.line.inventory.limits import Limits
from railsift.line.inventory.register import assign_assets, register_assets
from railsift.line.maintenance.log import covers, find_first_after, read_work
from railsift.line.maintenance.recognition import recognise_grinding
from railsift.line.store import Store
from railsift.line.store.cache import load_array, save_array
from railsift.line.worklist.answers import load_acceptances, load_verdicts
from railsift.line.worklist.evidence import SOUND_RUNS, Evidence, give_reasons
from railsift.line.worklist.grading import Rules, grade_sites
from railsift.line.worklist.kinds import classify_kinds
from railsift.line.worklist.outlooks import update_outlooks
from railsift.line.worklist.reasons import CLOSED, OFF_THE_LIST, Reason

NEWS = (
    *("new", "worse", "changed since accepted", "now due", "now growing", "not covered"),
    *("looks repaired", "proved sound"),
)
"""What the newest run can change at a site, from the most urgent to the least."""

_EVENT_NUMBERS = [
    *("run", "envelope", "contrast", "speed_kmh", "faint", "kind_confidence"),
    *("depth_mm", "depth_error_mm", "depth_at_least", "dip_mrad", "wavelength_m"),
]
_EVENTS = f"""
SELECT site, kind, signature, change, {", ".join(_EVENT_NUMBERS)} FROM json_each(?) pair
CROSS JOIN events ON site = CAST(pair.key AS INTEGER) AND run = pair.value
"""


def update_states(store: Store) -> None:
    """Work out each site's kind, grade, trend and forecast, and replace the table `states`."""
    update_changes(store)
    store.execute("DELETE FROM states")
    runs = read_timeline(store)
    register_assets(store)
    sites = load_sites(store)
    drop_cache_if_moved(store, sites)
    recognise_grinding(store, runs)
    if not (sites.empty or runs.empty):
        _save_states(store, runs, sites)


def update_after_verdicts(store: Store) -> None:
    """`update_states` if only verdicts have changed. It redoes just the rows that they concern."""
    if (scatters := load_array(store, "scatters")) is None:
        update_states(store)
    else:
        _save_states(store, read_timeline(store), load_sites(store), scatters)


def _save_states(
    store: Store, runs: pd.DataFrame, sites: pd.DataFrame, scatters: Floats | None = None
) -> None:
    """Given the `scatters` of the last full update, it takes only the rows whose rules changed."""
    sites = assign_assets(store, sites)
    numbers = sites["site"].to_numpy()
    rules = Rules(Limits.load(store), load_verdicts(store), load_acceptances(store, numbers))
    evidence, replayed = grade_sites(store, runs, sites, rules)
    history = load_history(store, runs, sites)
    restarts = np.array(_find_restarts(store, runs, sites, rules.verdicts))
    if scatters is not None:
        rows = np.flatnonzero(sites["row_site"].isin(sites["row_site"][replayed]))
        if not len(rows):
            return
        sites, numbers = sites.iloc[rows].reset_index(drop=True), numbers[rows]
        evidence, restarts = evidence[rows], restarts[:, rows]
        history = history.of_sites(rows, scatters)
        rules = replace(rules, acceptances=rules.acceptances.iloc[rows])
        store.execute_many("DELETE FROM states WHERE site = ?", zip(numbers.tolist(), strict=True))
    verdicts = rules.verdicts.groupby("site")["verdict"].last().reindex(numbers)
    reasons = give_reasons(evidence, verdicts, rules.acceptances["entry"].notna().to_numpy())

    first, last = (
        _load_events(store, runs, numbers, evidence[end]) for end in ("first_run", "last_run")
    )
    kinds = classify_kinds(store, last, runs)
    levels = pd.Series(np.where(np.isin(reasons, CLOSED), 0, evidence["level"]))
    next_level = levels.groupby(sites["row_site"]).transform("max").to_numpy() + 1
    limit_mm = rules.limits.find_next_mm(sites, next_level)
    last["gone"] = evidence["gone"]
    context = Context(first, last, kinds["kind"], restarts[0], restarts[1], next_level, limit_mm)
    trends = assess_trends(history, runs, context)
    if scatters is None:
        save_array(store, "scatters", history.scatters)

    states = pd.concat([sites[["site", "row_site", "asset_type"]], kinds, trends], axis=1).assign(
        **{name: evidence[name] for name in ("last_run", "key_run", "graded_run", "level")},
        runs_seen=np.where(sites["family"] == ASSET_FAMILY, 0, evidence["runs_seen"]),
        reason=reasons,
        accepted=rules.acceptances["accepted"].astype(object).fillna("").to_numpy(),
    )
    _look_ahead(store, runs, states, evidence, rules, limit_mm)
    store.insert("states", states[sites["last_kind"].notna() | sites["is_listed"]])


def _load_events(store: Store, runs: pd.DataFrame, numbers: Ints, of_runs: Ints) -> pd.DataFrame:
    """One event for each site, with its run's `place` and `unit`; NaN if that run has none."""
    pairs = json.dumps(dict(zip(numbers.tolist(), of_runs.tolist(), strict=True)))
    events = store.query(_EVENTS, pairs).astype({"site": int}).set_index("site").reindex(numbers)
    events = events.astype(dict.fromkeys(_EVENT_NUMBERS, float)).reset_index(names="site")
    timeline = runs[["run", "unit"]].astype({"run": float}).reset_index(names="place")
    return events.merge(timeline, how="left", on="run")


def _find_restarts(
    store: Store, runs: pd.DataFrame, sites: pd.DataFrame, verdicts: pd.DataFrame
) -> tuple[Ints, Ints]:
    """`restarted_at` and `ground_at`, as `Context` has them.

    Grinding that was only recognised may be a mistake, so a defect keeps its history across the
    last one, with an allowance for the step. Corrugation is what grinding removes, so it does not.
    """
    restarted_at, ground_at = np.zeros((2, len(sites)), int)
    is_corrugation = (sites["family"] == "corrugation").to_numpy()
    for work in read_work(store, runs).itertuples():
        reached = covers(work, sites)
        restarts = reached & (is_corrugation | bool(work.recorded))
        stepped = reached & ~restarts & (ground_at != work.first_place)
        restarted_at[restarts] = work.first_place
        restarted_at[stepped] = np.maximum(restarted_at, ground_at)[stepped]
        ground_at[stepped] = work.first_place
    repairs = verdicts[verdicts["verdict"] == "repaired"]
    dates = repairs["verdict_date"].where(repairs["date_stated"] == 1, "")
    rows = np.searchsorted(sites["site"], repairs["site"])
    np.maximum.at(restarted_at, rows, find_first_after(runs, dates, repairs["after_run"]))
    return restarted_at, ground_at


def _look_ahead(
    store: Store,
    runs: pd.DataFrame,
    states: pd.DataFrame,
    evidence: Evidence,
    rules: Rules,
    limit_mm: Floats,
) -> None:
    """List the sites that their trend makes urgent, and give each state its `news`."""
    newest, *earlier = runs["run"].tolist()[:-3:-1]
    trend, reason = states["trend"], states["reason"].copy()
    is_sound = evidence["sound_runs"] >= SOUND_RUNS
    settled = (reason.isin(CLOSED) | is_sound | (trend == "stable")).to_numpy()
    outlooks = update_outlooks(store, newest, states, limit_mm, settled)
    due, was_due = (outlooks[when] <= rules.limits.horizon_days for when in ("ever", "before"))
    due &= ~settled

    # An accepted asset has changed if a part of it grows, or if a new part has appeared.
    accepted_after = rules.acceptances["after_run"].groupby(states["row_site"].to_numpy())
    accepted_after_run = accepted_after.transform("max").to_numpy()
    grew = (trend == "growing") & (newest > accepted_after_run) & (evidence["level"] > 0)
    appeared = (trend == "new") & (evidence["first_run"] > accepted_after_run)
    is_quiet = reason.isin([Reason.MINOR, Reason.ACCEPTED])
    states.loc[is_quiet & due, "reason"] = str(Reason.FORECAST)
    states.loc[is_quiet & (grew | appeared), "reason"] = str(Reason.CHANGED)

    is_worse, was_raised = evidence["worse_run"] == newest, np.isin(evidence["last_run"], earlier)
    is_first, is_open = evidence["first_run"] == newest, ~states["reason"].isin(OFF_THE_LIST)
    news = {
        "new": is_first & ((trend == "new") | is_open) & (states["runs_seen"] > 0),
        "worse": is_worse & (reason != Reason.CHANGED),
        "changed since accepted": is_worse | (grew & is_quiet & ~outlooks["was_growing"]),
        "now due": due & ~was_due,
        "now growing": (trend == "growing") & ~outlooks["was_growing"],
        "not covered": (trend == "not covered") & is_open,
        "looks repaired": (trend == "repaired") & was_raised,
        "proved sound": (evidence["proved_run"] == newest) & (reason == Reason.SOUND),
    }
    states["news"] = np.select([np.asarray(news[name], bool) for name in NEWS], NEWS, "")
