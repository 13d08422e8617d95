"""What the user is told about a run on its line, beyond its defects."""

import json

import numpy as np
import pandas as pd

from railsift.core.remedies import command
from railsift.core.settings.severity import SEVERITIES
from railsift.core.wording import counted
from railsift.dsp.peaks import true_spans
from railsift.line.alignment import Alignment, orient_rail
from railsift.line.alignment.projection import project_detections
from railsift.line.location.chainage import Chainage, format_address
from railsift.line.location.place import add_addresses
from railsift.line.store import Store, format_site_names
from railsift.line.store.strips import FOREIGN, load_envelopes
from railsift.line.worklist.readings import read_agreement
from railsift.line.worklist.reasons import CLOSED

_MOST_NAMED = 10


def describe_unmatched(store: Store, run: int) -> list[str]:
    """Notes on where the run was not on the line's rail, and on each defect that it found there."""
    name, alignment_json, renewed = store.execute(
        "SELECT name, alignment, renewed FROM runs WHERE run = ?", (run,)
    ).fetchone()
    if alignment_json is None:
        return []
    alignment, envelopes = Alignment.from_json(alignment_json), load_envelopes(store, run)
    strip = next(iter(envelopes.values()))
    metres = np.arange(strip.first, strip.stop)
    unmatched = np.any([envelope.values[-1] == FOREIGN for envelope in envelopes.values()], axis=0)
    unmatched |= alignment.is_unmatched(alignment.to_travel(metres + 0.5))
    notes = []
    if unmatched.any() and not renewed:
        ends_m = strip.first + np.array(next(iter(true_spans(unmatched))), float)
        start, end = map(format_address, sorted(Chainage.load(store).km_at(ends_m)))
        notes.append(
            f"{unmatched.sum():,} m of {name}, first from km {start} to {end}, do not match the "
            "line and count as not covered; if that track was relaid or tamped, record that "
            f"with {command('line work')}."
        )
    defects = project_detections(store, run)
    left_out = defects["unmatched"].to_numpy(bool)
    if left_out.any():
        notes.append(
            f"The line leaves out {counted(int(left_out.sum()), 'defect')} of {name} on track "
            f"that does not match, which may be another track: "
            f"{_list_defects(store, defects[left_out])}."
        )
    if (doubtful := read_agreement(defects, envelopes).foreign & ~left_out).any():
        notes.append(
            f"The line lists {counted(int(doubtful.sum()), 'defect')} that may be on another "
            f"track, since the rail there does not match: "
            f"{_list_defects(store, defects[doubtful])}."
        )
    return notes


def _list_defects(store: Store, defects: pd.DataFrame) -> str:
    """Name the defects, worst first, each with its place on the line and in its own run."""
    levels = pd.Index(SEVERITIES).get_indexer(pd.Index(defects["severity"]))
    table = add_addresses(store, defects.take(np.argsort(-levels, kind="stable")))
    labels = [
        f"{row['severity']} {'defect' if row['kind'] == 'unknown' else row['kind']} near km "
        f"{row['address']}{'' if row['rail'] == 'unknown' else ', ' + row['rail']} "
        f"({row['run_position_m']:,.0f} m in the run)"
        for row in table[:_MOST_NAMED].to_dict("records")
    ]
    more = len(table) - _MOST_NAMED
    return "; ".join(labels) + (f"; and {more:,} more, which `detect` lists" if more > 0 else "")


def describe_closed_sites(store: Store, run: int) -> list[str]:
    """A note on the sites that the run found again, but that stay closed because of its date."""
    sites = store.query(
        "SELECT site, severity FROM events JOIN states USING (site) "
        "WHERE run = ? AND reason IN (SELECT value FROM json_each(?)) ORDER BY site",
        run,
        json.dumps(CLOSED),
    )
    if sites.empty:
        return []
    names = zip(format_site_names(sites["site"]), sites["severity"], strict=True)
    return [
        f"The run found {counted(len(sites), 'closed site')} again, which its date keeps off the "
        f"work list: {', '.join(f'{name} ({severity})' for name, severity in names)}. It is dated "
        "before the verdict or the sound runs that closed each; if that is wrong, correct it "
        f"with {command('line date')}."
    ]


def describe_swapped_rails(alignment: Alignment) -> list[str]:
    """A note for each rail whose signal matches a rail with another name than the run gives it."""
    return [
        f"The run's {run_rail} rail was placed by its signal, since the line names it otherwise."
        for run_rail, rail in alignment.rails.items()
        if rail != orient_rail(run_rail, alignment.direction)
    ]


def describe_uncertain_dates(store: Store, run: int) -> list[str]:
    """Notes on whatever makes the run's place in time uncertain."""
    runs, notes = store.read_runs(), []
    this_run = runs[runs["run"] == run].iloc[0]
    if pd.notna(this_run["started"]) and pd.isna(this_run["clock_s"]):
        fate = (
            "not the run's date"
            if pd.notna(this_run["date"])
            else "impossible, so the run has none"
        )
        notes.append(f"The file's own start, {this_run['started'][:10]}, is {fate}.")
    if len(runs) > 1 and (undated := int(runs["day"].isna().sum())):
        notes.append(
            f"{counted(undated, 'run')} without a date: trends assume the order of adding, and "
            f"such a run takes no site off the work list; {command('line date')} gives one."
        )
    later = int((runs["day"][runs["run"] < run] > this_run["day"]).sum())
    if later and pd.isna(this_run["clock_s"]):
        notes.append(
            f"The run is dated before {counted(later, 'run')} added earlier; if that is wrong, "
            f"correct it with {command('line date')}."
        )
    return notes
