"""Add a run to a line, or take one out."""

import datetime
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pydantic_core import to_json

from railsift.core.errors import RailsiftError
from railsift.core.progress import Progress, quietly
from railsift.core.recording import Recording
from railsift.core.settings import Settings
from railsift.detectors.kinds import network_id
from railsift.line.alignment import Alignment, facing
from railsift.line.laying import laid_envelope, laid_events, place_run
from railsift.line.linking import link
from railsift.line.measuring import Measured, measure
from railsift.line.route import add_fixes
from railsift.line.states import refresh
from railsift.line.store import File, Store, is_started, opened
from railsift.line.strips import CONTRAST, save_envelope
from railsift.line.trends import readings
from railsift.pipeline.model import Model
from railsift.pipeline.provenance import origin_of
from railsift.pipeline.result import Result

_EVENT_COLUMNS = [
    *("run_position_m", "severity", "kind", "kind_confidence", "peak", "peak_at_least"),
    *("force_kn", "speed_kmh", "signature"),
]


@dataclass(frozen=True)
class Added:
    run: int
    """Its number in the store."""
    result: Result | None = None
    """What `detect` gives for it; None if the store had the run already."""
    new_sites: int = 0
    notes: tuple[str, ...] = ()


def add_run(
    store: File,
    recording: Recording,
    model: Model | None = None,
    *,
    date: datetime.date | None = None,
    fixes: pd.DataFrame | None = None,
    renewed: bool = False,
    progress: Progress = quietly,
    **changes: Any,
) -> Added:
    """Detect a run's defects, align it to the line and link them to sites; all or nothing.

    `fixes` is from `io.read_fixes`. `renewed` says that track which does not match was relaid,
    and is no other track. `progress` may raise to cancel. Keywords change the settings.
    """
    origin = origin_of(recording)
    wheels = sorted(channel.name for channel in recording.channels)
    source_key = " ".join([*origin.sha256, *wheels]) if origin.sha256 else None
    if is_started(store):
        with opened(store) as line:
            if known := _known(line, recording, source_key, None):
                return known
    measured = measure(recording, (model or Settings()).changed(changes), progress)
    progress(f"Aligning {recording.name}", None)
    with opened(store, "create") as line:
        if known := _known(line, recording, source_key, measured.signal_key):
            return known
        alignment = place_run(line, measured, direction=recording.direction, renewed=renewed)
        added = _write(line, measured, alignment, date, source_key)
        if fixes is not None:
            travel_m = fixes["position_m"].to_numpy() * recording.direction
            laid = fixes.assign(position_m=alignment.to_line(travel_m))
            add_fixes(line, laid[~alignment.is_unmatched(travel_m)])
        refresh(line)
        return added


def remove_run(store: File, run: int | str) -> None:
    """By number or name. Sites keep their names and places, and the line keeps its reference."""
    with opened(store, "write") as line:
        found = line.execute("SELECT run FROM runs WHERE ? IN (run || '', name)", (str(run),))
        if len(numbers := found.fetchall()) != 1:
            raise RailsiftError(
                f"{store} has {len(numbers) or 'no'} runs called {run}; "
                "give a number that `railsift line runs` lists."
            )
        line.execute("DELETE FROM runs WHERE run = ?", numbers[0])
        refresh(line)


def _known(
    line: Store, recording: Recording, source_key: str | None, signal_key: str | None
) -> Added | None:
    if (unit := line.fact("unit", recording.unit)) != recording.unit:
        raise RailsiftError(
            f"{line.path} holds runs in {unit}, but {recording.name} is in {recording.unit}; "
            "keep force and acceleration in separate stores."
        )
    query = "SELECT run FROM runs WHERE source_key = ? OR signal_key = ?"
    row = line.execute(query, (source_key, signal_key)).fetchone()
    return Added(row[0]) if row else None


def _write(
    line: Store,
    measured: Measured,
    alignment: Alignment,
    date: datetime.date | None,
    source_key: str | None,
) -> Added:
    summary, events = measured.result.summary, laid_events(measured.events, alignment)
    envelopes = {
        rail: laid_envelope(measured.envelopes[own], alignment)
        for own, rail in alignment.rails.items()
    }
    strip = next(iter(envelopes.values()))
    assessed_m = [np.isfinite(own.values[CONTRAST]).sum() for own in envelopes.values()]
    row = {
        "name": summary.input.name,
        "date": date and f"{date:%Y-%m-%d}",
        "direction": alignment.direction,
        "start_m": strip.first,
        "end_m": strip.stop,
        "km_assessed": np.mean(assessed_m) / 1000,
        "match": round(alignment.match, 3),
        "odometer_error": round(abs(1 / alignment.scale) - 1, 5),
        "source_key": source_key,
        "signal_key": measured.signal_key,
        "network": network_id(),
        "summary": to_json(summary, inf_nan_mode="null").decode(),
    }
    line.insert("runs", pd.DataFrame([row]))
    run, before = line.execute("SELECT max(run), (SELECT count(*) FROM sites) FROM runs").fetchone()
    for rail, envelope in envelopes.items():
        save_envelope(line, run, rail, envelope)
    sites, contrast = link(line, events), readings(events, envelopes)[CONTRAST]
    line.insert("events", events[_EVENT_COLUMNS].assign(site=sites, run=run, contrast=contrast))
    notes = _notes(alignment, len(measured.events) - len(events))
    if 0 < (dates := line.runs()["date"]).count() < len(dates):
        notes.append("Not every run has a date, so the runs count in the order they were added.")
    return Added(run, measured.result, int((sites > before).sum()), tuple(notes))


def _notes(alignment: Alignment, left_out: int) -> list[str]:
    notes = []
    if spans := alignment.unmatched_m:
        notes.append(
            f"{sum(b - a for a, b in spans):,.0f} m of the run, first at "
            f"{abs(spans[0][0]):,.0f} m, do not match the line and count as not covered, which "
            f"leaves out {left_out} of its defects; "
            "if that track was relaid, remove the run and add it with --renewed."
        )
    for own, rail in alignment.rails.items():
        if rail != facing(own, alignment.direction):
            notes.append(
                f"The run's {own} rail was placed by its signal, since the line names it otherwise."
            )
    return notes
