"""Add a run to a line."""

import datetime
import json
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pydantic_core import to_json

from railsift.core.display import Card, shown_as_card
from railsift.core.errors import RailsiftError
from railsift.core.progress import Progress, quietly
from railsift.core.recording import Recording
from railsift.core.settings import Settings
from railsift.diagnosis.kinds import network_id
from railsift.line.alignment import Alignment, facing
from railsift.line.alignment.laying import EVENT_COLUMNS, lay_run
from railsift.line.alignment.matching import align
from railsift.line.dates import checked_date, is_possible
from railsift.line.journeys.measuring import Measured, measure
from railsift.line.journeys.remarks import date_notes, rail_notes, unmatched_notes
from railsift.line.journeys.repeats import assign_journey, shows_more
from railsift.line.location.route import FIX_COLUMNS
from railsift.line.store import File, Store, is_started, opened
from railsift.line.store.strips import load_reference, load_traces, save_trace
from railsift.line.worklist.states import refresh
from railsift.pipeline.model import Model
from railsift.pipeline.provenance import identify_origin
from railsift.pipeline.result import Result

_LEAST_MATCH = 0.5
_COUNT_SITES = "SELECT count(*) FROM sites WHERE site IN (SELECT site FROM states)"


@shown_as_card
@dataclass(frozen=True)
class Added:
    run: int
    """Its number in the store."""
    result: Result | None = None
    """What `detect` gives for it; None if the store had the run already."""
    new_sites: int = 0
    notes: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()
    """Why its result may be wrong. A run with any can raise sites, but proves none sound."""

    def _card(self) -> Card:
        if self.result is None:
            return Card(f"Not added: the line has this journey already, as run {self.run}")
        card = self.result._card()
        # A note may say that defects were left off the line, so it must be seen without asking.
        notes = {f"Line note {number}": note for number, note in enumerate(self.notes, 1)}
        facts = {"New sites": self.new_sites, **notes, **card.facts}
        title = f"Added {self.result.summary.input.name} as run {self.run}"
        return Card(title, facts, card.table, self.doubts)


class _AlreadyAdded(Exception):
    """Leaves the transaction, so that nothing of a second copy stays."""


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

    `date` is by default the day on which the recording says that it started. `fixes` is from
    `io.read_fixes`. `renewed` says that track which does not match was relaid, and is no other
    track. `progress` may raise to cancel. Keywords change the settings.
    """
    if date is None and recording.started and is_possible(recording.started):
        date = recording.started
    day = checked_date(date, "run") if date else None
    origin = identify_origin(recording)
    wheels = sorted(channel.name for channel in recording.channels)
    source_key = " ".join([*origin.sha256, *wheels]) if origin.sha256 else None
    try:
        if is_started(store):
            with opened(store) as line:
                _check_is_new(line, recording, source_key, None)
        measured = measure(recording, (model or Settings()).changed(changes), progress)
        progress(f"Aligning {recording.name}", None)
        with opened(store, "create") as line:
            _check_is_new(line, recording, source_key, measured.signal_key)
            given = {"date": day, "source_key": source_key, "renewed": renewed}
            run = _save_measured(line, recording, measured, fixes, given)
            return _join_line(line, run, recording, measured, renewed=renewed)
    except _AlreadyAdded as known:
        return Added(*known.args)


def _check_is_new(
    line: Store, recording: Recording, source_key: str | None, signal_key: str | None
) -> None:
    if (unit := line.fact("unit", recording.unit)) != recording.unit:
        raise RailsiftError(
            f"{line.path} holds runs in {unit}, but {recording.name} is in {recording.unit}; "
            "keep force and acceleration in separate stores."
        )
    query = "SELECT run FROM runs WHERE source_key = ? OR signal_key = ?"
    if row := line.execute(query, (source_key, signal_key)).fetchone():
        raise _AlreadyAdded(row[0])


def _save_measured(
    line: Store,
    recording: Recording,
    measured: Measured,
    fixes: pd.DataFrame | None,
    given: dict[str, Any],
) -> int:
    """Keep all that the run measured, in its own travel. Returns its number."""
    row = given | {
        "name": recording.name,
        "started": recording.started and f"{recording.started.isoformat():.19}",
        "doubts": " ".join(measured.doubts),
        "shortest_m": measured.shortest_m,
        "spectrum_db": json.dumps(measured.spectrum_db),
        "signal_key": measured.signal_key,
        "network": network_id(),
        "summary": to_json(measured.result.summary, inf_nan_mode="null").decode(),
    }
    line.insert("runs", pd.DataFrame([row]))
    (run,) = line.execute("SELECT max(run) FROM runs").fetchone()
    for rail, envelope in measured.envelopes.items():
        save_trace(line, run, rail, envelope, measured.textures[rail])
    events = measured.events.rename(columns={"position_m": "run_position_m"})
    columns = ["rail", "travel_m", "length_m", *EVENT_COLUMNS]
    line.insert("detections", events[columns].assign(run=run))
    points = np.empty((0, 3)) if fixes is None else fixes[FIX_COLUMNS].to_numpy(float)
    by_travel = (points * [recording.direction, 1, 1]).astype("<f8")
    blobs = measured.fingerprint.astype("<u8").tobytes(), zlib.compress(by_travel.tobytes(), 1)
    line.execute("INSERT INTO run_samples VALUES (?, ?, ?)", (run, *blobs))
    return int(run)


def _join_line(
    line: Store, run: int, recording: Recording, measured: Measured, *, renewed: bool
) -> Added:
    notes = []
    if load_reference(line):
        alignment = _aligned(line, run, recording.name, renewed=renewed)
    else:
        alignment = _start_line(line, recording, measured)
        if any(map(line.fact, ("posts", "route", "assets"))):
            notes.append(
                "The line's metres now start from this run; check that the chainage, route and "
                "assets which were given for a removed run still fit."
            )
    (sites_before,) = line.execute(_COUNT_SITES).fetchone()
    lay_run(line, run, alignment, renewed=renewed)
    if (journey := assign_journey(line, run)) != run:
        if not renewed and not shows_more(line, run, journey):
            raise _AlreadyAdded(journey)
        notes.append(
            f"This is the same journey as run {journey}. It is kept since it shows more, and the "
            "two count as one."
        )
    refresh(line)
    (sites,) = line.execute(_COUNT_SITES).fetchone()
    notes = [*unmatched_notes(line, run), *rail_notes(alignment), *notes, *date_notes(line, run)]
    return Added(run, measured.result, sites - sites_before, tuple(notes), measured.doubts)


def _start_line(line: Store, recording: Recording, measured: Measured) -> Alignment:
    """The first run's positions are the line's."""
    direction, ends = recording.direction, np.array([0.0, 1.0])
    line.set_fact("first_run", {"start_m": measured.result.summary.start_m, "direction": direction})
    line.set_fact("unit", recording.unit)
    rails = {rail: facing(rail, direction) for rail in measured.textures}
    return Alignment(ends, direction * ends, rails)


def _aligned(line: Store, run: int, name: str, *, renewed: bool) -> Alignment:
    found = align(load_traces(line, run)[1], load_reference(line))
    if found is None or (found.match < _LEAST_MATCH and not renewed):
        share = f" (only {found.match:.0%} of their common track agrees)" if found else ""
        raise RailsiftError(
            f"{name} does not match the line in {line.path}{share}; check that it shares 200 m or "
            "more of its track, and that its rails are named as seen in the direction of travel."
        )
    return found
