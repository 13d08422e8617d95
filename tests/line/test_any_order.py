"""Whatever is done to a line, in any order, no defect leaves its work list without a verdict.

The true history: a joint appears after two healthy runs and stays. A second joint appears with
it, and is later repaired. RAILSIFT_LINE_SESSIONS sets the number of random sessions.
"""

import os
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from lines import KEPT_M, SHORT, add_run, day, passage
from runs import simulated

from railsift import RailsiftError, line
from railsift.line.store import open_store
from railsift.line.store.cache import drop_cache
from railsift.line.worklist.states import update_states

SESSIONS = int(os.environ.get("RAILSIFT_LINE_SESSIONS", "1"))
STEPS = 25
GRADES = ["site", "severity", "reason", "trend", "peak", "runs_seen", "last_seen", "row_key"]


@cache
def later_runs():
    """Every run after the joint appeared, in true order."""
    faults = [
        (fault, seed) for fault in ("loop", "hum", "stall", "gain", "slow") for seed in (4, 5)
    ]
    return [
        *(passage(), passage(seed=3), passage("other track")),
        *(passage(fault, seed) for fault, seed in faults),
        *(passage(seed=seed, mended=True) for seed in (1, 2)),
    ]


@cache
def healthy_runs():
    return [replace(simulated(None, SHORT, seed=seed), name=f"healthy {seed}") for seed in (8, 9)]


@dataclass
class Verdict:
    word: str
    shown_runs: set
    date: object


class Session:
    """A careless user, and a plain record of what that user did."""

    def __init__(self, store, rng):
        self.store, self.rng = store, rng
        self.verdicts, self.sheets = [], []

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def some_day(self):
        return day(self.rng.integers(0, 60))

    def site(self):
        sites = line.sites(self.store)
        return sites[(sites["position_m"] - KEPT_M).abs() < 3]

    def tile_scans(self):
        """The runs that raise the joint from `alert` up."""
        if (site := self.site()).empty:
            return pd.DataFrame(columns=["run", "date"])
        history = line.history(self.store, site["site"].item())
        return history[history["seen"] & (history["severity"] != "minor")]

    def add(self):
        date = self.pick([None, *[self.some_day()] * 4])
        with suppress(RailsiftError):  # Another track is refused.
            add_run(self.store, self.pick(later_runs()), date=date)

    def remove(self):
        if runs := list(line.runs(self.store)["run"]):
            line.remove_run(self.store, self.pick(runs))

    def redate(self):
        if runs := list(line.runs(self.store)["run"]):
            line.set_date(self.store, self.pick(runs), self.some_day())

    def record_work(self):
        if len(done := line.work(self.store)["work"].dropna()):
            line.withdraw_work(self.store, done.iloc[0])
        elif len(line.runs(self.store)):
            line.record_work(self.store, self.pick(["grinding", "tamping"]), date=self.some_day())

    def export(self):
        if len(site := self.site()):
            self.sheets.append((site, set(line.runs(self.store)["run"])))

    def give_verdict(self):
        self.export()
        if self.sheets:
            row, shown_runs = self.sheets.pop(self.rng.integers(len(self.sheets)))
            word, date = self.pick(line.VERDICTS), self.pick([None, self.some_day()])
            row = row.assign(verdict=word, verdict_date=str(date or ""))
            if line.import_verdicts(self.store, row):
                self.verdicts.append(Verdict(word, shown_runs, date))

    def withdraw(self):
        if self.verdicts and len(site := self.site()):
            line.withdraw_verdict(self.store, site["site"].item())
            self.verdicts.pop()

    def is_answered(self, run, date, last_days):
        """By a closing verdict that knew of the run, or of a later one, or was dated after it."""
        for verdict in self.verdicts:
            visit = verdict.date and str(verdict.date)
            later_days = [visit] if visit else [last_days.get(n) for n in verdict.shown_runs]
            dated = isinstance(date, str)
            knew = run in verdict.shown_runs and not (dated and visit and date > visit)
            after = dated and any(isinstance(d, str) and d > date for d in later_days)
            if verdict.word != "confirmed" and (knew or after):
                return True
        return False

    def check(self):
        """Returns whether the joint had to be on the list."""
        seen = self.tile_scans()

        days = line.runs(self.store).set_index("run")["date"].to_dict()
        must = not all(self.is_answered(run, days[run], days) for run in seen["run"])
        assert not must or self.site()["on_work_list"].item()
        return must


@pytest.mark.parametrize("seed", range(SESSIONS))
def test_a_defect_in_the_rail_stays_listed_until_a_verdict_answers_it(store, seed):
    session = Session(store, np.random.default_rng(seed))
    for number, recording in enumerate([*healthy_runs(), passage()]):
        add_run(store, recording, date=day(number))
    steps = [session.add] * 4 + [session.redate] * 2
    steps += [session.remove, session.export, session.give_verdict, session.withdraw]
    steps += [session.record_work]
    assert session.check()
    for _ in range(STEPS):
        session.pick(steps)()
        session.check()
    # All that was carried from step to step must be what a fresh start gives.
    carried = line.sites(store)[GRADES]
    with open_store(store, "write") as opened:
        drop_cache(opened)
        update_states(opened)
    pd.testing.assert_frame_equal(line.sites(store)[GRADES], carried)
