"""Which sites are on the work list, and at what severity.

A site keeps the worst severity that it has had until there is proof that the defect is gone: a
verdict that answers every run that raised it, or two runs that each show its rail to be sound.
A lesser event is no proof, since a slower train or a wrong gain gives one too.

The evidence is kept under a hash of the runs that it covers. A run that follows them all adds one
step. A site whose rules changed is replayed from the first run, and so are all if the runs did.
"""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from railsift.core.arrays import Floats, Ints, Mask
from railsift.core.recording import KMH_PER_MPS
from railsift.line.growth.records import AGREEMENT, DEPTH, read_record
from railsift.line.inventory.limits import Limits, grade_by_type, name_severities
from railsift.line.store import Store
from railsift.line.store.cache import drop_arrays, load_array, save_array
from railsift.line.store.strips import CONTRAST, FOREIGN, PEAK, SPEED
from railsift.line.worklist.answers import find_confirmations, rank_events
from railsift.line.worklist.evidence import (
    Evidence,
    awaits_proof,
    is_current,
    record_absence,
    record_events,
    start_evidence,
)

_EVENTS_AT_ONCE = 500_000
"""A replay takes the sites in groups with at most so many events, which bounds its memory."""
_EVENTS = """
SELECT site, run, severity, severity_from, envelope, contrast, speed_kmh, peak, force_kn, depth_mm,
    peak_at_least, faint, on_foreign_track AS "foreign" FROM events
"""
_NUMBERS = ["envelope", "contrast", "speed_kmh", "peak", "force_kn", "depth_mm"]
_FLAGS = ["peak_at_least", "faint", "foreign"]


@dataclass(frozen=True)
class Rules:
    """All that grading takes from the user."""

    limits: Limits
    verdicts: pd.DataFrame
    acceptances: pd.DataFrame

    def hash_by_site(self, sites: pd.DataFrame) -> Ints:
        entries = pd.util.hash_array(self.verdicts["entry"].to_numpy())
        verdicts = np.zeros(len(sites), np.uint64)
        np.add.at(verdicts, np.searchsorted(sites["site"], self.verdicts["site"]), entries)
        table = pd.DataFrame(self.limits.of_sites(sites).reshape(len(sites), -1))
        table = table.assign(verdicts=verdicts, gauged=sites["is_gauged"].to_numpy())
        table["acceptance"] = self.acceptances["entry"].to_numpy()
        return pd.util.hash_pandas_object(table, index=False).to_numpy()


def grade_sites(
    store: Store, runs: pd.DataFrame, sites: pd.DataFrame, rules: Rules
) -> tuple[Evidence, Mask]:
    """The evidence at each site after all the runs, and whether it was replayed from the first."""
    facts = runs[["run", "day", "clock_s", "latest_day", "journey"]].to_numpy(float)
    key, key_before = (
        f"evidence {hashlib.sha256(own.tobytes()).hexdigest()}" for own in (facts, facts[:-1])
    )
    evidence, hashes = start_evidence(len(sites)), rules.hash_by_site(sites)
    replay, stale = _Replay(store, runs, sites, rules, evidence), np.ones(len(sites), bool)
    for name in (key, key_before):
        if not is_current(kept := load_array(store, name)):
            continue
        assert kept is not None
        evidence[: len(kept)], stale[: len(kept)] = kept, kept["rules"] != hashes[: len(kept)]
        if name == key_before:
            stale[len(kept) :] = sites["is_listed"][len(kept) :]  # The new run opened the others.
            outweighed = evidence["outweighed"].copy()
            replay.run(np.flatnonzero(~stale), first_place=len(runs) - 1)
            # A crew's word outweighs only the runs since a site's last event, which has now moved.
            stale |= outweighed & ~evidence["outweighed"]
        break
    rows = np.flatnonzero(stale)
    evidence[rows] = start_evidence(len(rows))
    size = max(_EVENTS_AT_ONCE // len(runs), 1)
    for start in range(0, len(rows), size):
        replay.run(rows[start : start + size])
    evidence["rules"] = hashes
    save_array(store, key, evidence)
    drop_arrays(store, "evidence", keep=[key])
    return evidence, stale


@dataclass(frozen=True)
class _Replay:
    store: Store
    runs: pd.DataFrame
    sites: pd.DataFrame
    rules: Rules
    evidence: Evidence

    def run(self, rows: Ints, first_place: int = 0) -> None:
        """Update these rows of the evidence by each run from that place in the timeline on."""
        runs, numbers = self.runs[first_place:], self.sites["site"].to_numpy()
        table = self._load_events(rows, runs)
        if not len(rows) or (table.empty and not first_place):
            return
        last_place = np.full(len(numbers), -1)
        np.maximum.at(last_place, table["row"], table["place"])
        first_place = first_place or int(table["place"].min())
        events, of_place = np.asarray(table.to_records(index=False)), table.groupby("place").indices
        gone = self._load_gone(rows, runs)
        visit_day, visit_run = find_confirmations(numbers, self.rules.verdicts)
        unnamed_rail = (self.sites["rail"] == "unknown").to_numpy()
        corrugation = (self.sites["family"] == "corrugation").to_numpy()
        spectra = dict(zip(self.runs["run"], self.runs["spectrum_db"], strict=True))
        run: Any
        for place, run in enumerate(self.runs[first_place:].itertuples(), first_place):
            raised = events[of_place.get(place, slice(0))]
            record_events(self.evidence, run, raised)
            if not len(absent := rows[self.evidence["last_run"][rows] != run.run]):
                continue
            is_gone = np.isin(numbers[absent], gone.get(run.run, ()))
            self.evidence["gone"][absent] |= is_gone
            waits = awaits_proof(self.evidence[absent])
            if len(waiting := absent[waits]):
                before_visit = (run.day <= visit_day) | (run.run <= visit_run)
                self.evidence[waiting] = record_absence(
                    self.evidence[waiting],
                    run,
                    read_record(self.store, run.run, self.sites, waiting),
                    gone=is_gone[waits],
                    unnamed_rail=unnamed_rail[waiting],
                    corrugation=corrugation[waiting],
                    confirmed_later=(before_visit & (last_place < place))[waiting],
                    spectra=spectra,
                )

    def _select(self, query: str, rows: Ints, runs: pd.DataFrame) -> pd.DataFrame:
        """The query's rows for these sites, in one run or in all. Each way has its own index."""
        numbers = self.sites["site"].to_numpy()[rows]
        if len(runs) == 1:
            table = self.store.query(f"{query} WHERE run = ?", int(runs["run"].iloc[0]))
            return table[table["site"].isin(numbers)].astype({"site": int, "run": int})
        among = "WHERE site IN (SELECT value FROM json_each(?))"
        table = self.store.query(f"{query} {among}", str(numbers.tolist()))
        return table.astype({"site": int, "run": int})

    def _load_gone(self, rows: Ints, runs: pd.DataFrame) -> dict[int, Ints]:
        query = "SELECT * FROM (SELECT site, run FROM changes WHERE outcome = 'gone')"
        changes = self._select(query, rows[self.sites["last_kind"].notna().to_numpy()[rows]], runs)
        numbers = changes["site"].to_numpy()
        return {int(str(run)): numbers[own] for run, own in changes.groupby("run").indices.items()}

    def _load_events(self, rows: Ints, runs: pd.DataFrame) -> pd.DataFrame:
        """The sites' events, each with its `row`, its run's `place`, its `level` and its `rank`."""
        parts = [self._select(_EVENTS, rows, runs), *self._gauge_assets(rows, runs)]
        events = pd.concat([part for part in parts if len(part)] or parts, ignore_index=True)
        events = events.astype(dict.fromkeys(_NUMBERS, float))
        events[_FLAGS] = events[_FLAGS] == 1
        events["row"] = np.searchsorted(self.sites["site"], events["site"])
        events["place"] = pd.Index(self.runs["run"]).get_indexer(pd.Index(events["run"]))
        events["unit"] = self.runs["unit"].to_numpy()[events["place"]]
        limits = self.rules.limits.of_sites(self.sites)[events["row"]]
        events["level"] = grade_by_type(events, limits)
        events["reading_mm"] = self._read_accepted(events)
        events["rank"] = rank_events(events, self.runs, self.rules.verdicts, self.rules.acceptances)
        return events.drop(columns=["severity", "severity_from", "unit"])

    def _read_accepted(self, events: pd.DataFrame) -> Floats:
        """The depth that each event's run read, if its site was accepted before that run."""
        depth_mm, rows = np.full(len(events), np.nan), events["row"].to_numpy()
        runs = events["run"].to_numpy()
        is_later = runs > self.rules.acceptances["after_run"].to_numpy()[rows]
        for run in np.unique(runs[is_later]):
            own = np.flatnonzero(is_later & (runs == run))
            own = own[np.argsort(rows[own])]
            depth_mm[own] = read_record(self.store, run, self.sites, rows[own])[DEPTH]
        return depth_mm

    def _gauge_assets(self, rows: Ints, runs: pd.DataFrame) -> list[pd.DataFrame]:
        """An asset's depth counts as an event wherever it reaches a limit, even in a quiet run."""
        rows = rows[self.sites["is_gauged"].to_numpy()[rows]]
        if not len(rows):
            return []
        assets = self.sites.iloc[rows]
        limits_mm = self.rules.limits.depths_of_sites(assets)
        readings = np.stack([read_record(self.store, n, self.sites, rows) for n in runs["run"]], 1)
        reached = (readings[DEPTH] >= limits_mm[:, 0]) & (readings[AGREEMENT] != FOREIGN)
        of_run, of_asset = np.nonzero(reached)
        readings = readings[:, of_run, of_asset]
        columns = {
            "site": assets["site"].to_numpy()[of_asset],
            "run": runs["run"].to_numpy()[of_run],
            "severity": name_severities(readings[DEPTH], limits_mm[of_asset]),
            "envelope": readings[PEAK],
            "contrast": readings[CONTRAST],
            "speed_kmh": readings[SPEED] * KMH_PER_MPS,
            "depth_mm": readings[DEPTH],
        }
        unknown = dict.fromkeys(["peak", "force_kn"], np.nan) | {"severity_from": "depth_mm"}
        return [pd.DataFrame(columns).assign(**unknown, **dict.fromkeys(_FLAGS, 0))]
