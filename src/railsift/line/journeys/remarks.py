"""What the user is told about a run on its line, beyond its defects."""

import numpy as np
import pandas as pd

from railsift.core.remedies import command, option
from railsift.core.settings.severity import SEVERITIES
from railsift.core.wording import counted
from railsift.dsp.peaks import true_spans
from railsift.line.alignment import Alignment, facing
from railsift.line.alignment.laying import laid_detections
from railsift.line.location.chainage import Chainage, address
from railsift.line.location.place import addressed
from railsift.line.store import Store
from railsift.line.store.strips import FOREIGN, load_envelopes
from railsift.line.worklist.readings import agreement_at

_MOST_NAMED = 10


def unmatched_notes(store: Store, run: int) -> list[str]:
    """Where the run was not on the line's rail, and each defect that it found there."""
    name, text, renewed = store.execute(
        "SELECT name, alignment, renewed FROM runs WHERE run = ?", (run,)
    ).fetchone()
    if text is None:
        return []
    alignment, envelopes = Alignment.from_json(text), load_envelopes(store, run)
    strip = next(iter(envelopes.values()))
    metres = np.arange(strip.first, strip.stop)
    unmatched = np.any([own.values[-1] == FOREIGN for own in envelopes.values()], axis=0)
    unmatched |= alignment.is_unmatched(alignment.to_travel(metres + 0.5))
    notes = []
    if unmatched.any() and not renewed:
        ends_m = strip.first + np.array(next(iter(true_spans(unmatched))), float)
        start, end = map(address, sorted(Chainage.of(store).km_at(ends_m)))
        notes.append(
            f"{unmatched.sum():,} m of {name}, first from km {start} to {end}, do not match the "
            "line and count as not covered; if that track was relaid, remove the run and add it "
            f"with {option('renewed')}."
        )
    defects = laid_detections(store, run)
    left_out = defects["unmatched"].to_numpy(bool)
    if left_out.any():
        notes.append(
            f"The line leaves out {counted(int(left_out.sum()), 'defect')} of {name} on track "
            f"that does not match, which may be another track: {_named(store, defects[left_out])}."
        )
    if (doubtful := agreement_at(defects, envelopes).foreign & ~left_out).any():
        notes.append(
            f"The line lists {counted(int(doubtful.sum()), 'defect')} that may be on another "
            f"track, since the rail there does not match: {_named(store, defects[doubtful])}."
        )
    return notes


def _named(store: Store, defects: pd.DataFrame) -> str:
    """The worst first, each with its place on the line and in its own run."""
    levels = pd.Index(SEVERITIES).get_indexer(pd.Index(defects["severity"]))
    table = addressed(store, defects.take(np.argsort(-levels, kind="stable")))
    labels = [
        f"{row['severity']} {'defect' if row['kind'] == 'unknown' else row['kind']} near km "
        f"{row['address']}{'' if row['rail'] == 'unknown' else ', ' + row['rail']} "
        f"({row['run_position_m']:,.0f} m in the run)"
        for row in table[:_MOST_NAMED].to_dict("records")
    ]
    more = len(table) - _MOST_NAMED
    return "; ".join(labels) + (f"; and {more:,} more, which `detect` lists" if more > 0 else "")


def rail_notes(alignment: Alignment) -> list[str]:
    return [
        f"The run's {own} rail was placed by its signal, since the line names it otherwise."
        for own, rail in alignment.rails.items()
        if rail != facing(own, alignment.direction)
    ]


def date_notes(store: Store, run: int) -> list[str]:
    """Whatever makes the run's place in time uncertain."""
    runs, notes = store.runs(), []
    own = runs[runs["run"] == run].iloc[0]
    if pd.notna(own["started"]) and pd.isna(own["clock_s"]):
        fate = "not the run's date" if pd.notna(own["date"]) else "impossible, so the run has none"
        notes.append(f"The file's own start, {own['started'][:10]}, is {fate}.")
    if len(runs) > 1 and (undated := int(runs["day"].isna().sum())):
        notes.append(
            f"{counted(undated, 'run')} without a date: trends assume the order of adding, and "
            f"such a run takes no site off the work list; {command('line date')} gives one."
        )
    later = int((runs["day"][runs["run"] < run] > own["day"]).sum())
    if later and pd.isna(own["clock_s"]):
        notes.append(
            f"The run is dated before {counted(later, 'run')} added earlier; if that is wrong, "
            f"correct it with {command('line date')}."
        )
    return notes
