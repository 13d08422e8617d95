"""Add a run to a line."""

import datetime
import json
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pydantic_core import to_json

from railsift.core.arguments import checked
from railsift.core.display import Card, shown_as_card
from railsift.core.errors import RailsiftError
from railsift.core.progress import Progress, quietly
from railsift.core.recording import Recording
from railsift.core.remedies import command
from railsift.core.settings import Settings
from railsift.diagnosis.kinds import network_id
from railsift.line.alignment import Alignment, orient_rail
from railsift.line.alignment.matching import align
from railsift.line.alignment.projection import EVENT_COLUMNS, project_run
from railsift.line.change.details import save_details
from railsift.line.dates import check_date, find_moment
from railsift.line.journeys.duplicates import assign_journey, shows_more
from railsift.line.journeys.excerpts import pack_excerpts
from railsift.line.journeys.measuring import Measured, measure
from railsift.line.journeys.notes import (
    describe_closed_sites,
    describe_swapped_rails,
    describe_uncertain_dates,
    describe_unmatched,
)
from railsift.line.journeys.sources import KnownSources
from railsift.line.location.route import FIX_COLUMNS
from railsift.line.maintenance.relaying import find_relaid, is_relaid
from railsift.line.store import File, Store, open_store
from railsift.line.store.strips import Strip, load_reference, load_traces, save_trace
from railsift.line.worklist.states import update_states
from railsift.pipeline.configuration import configure
from railsift.pipeline.model import Model
from railsift.pipeline.result import Result

_LEAST_MATCH = 0.5
"""If less of the common track agrees than this, the run was mostly on another track."""
_COUNT_SITES = "SELECT count(*) FROM states WHERE runs_seen"
_COUNT_OLDER = """
SELECT count(*) FROM events e WHERE run = ? AND change = 'unchanged'
AND NOT EXISTS (SELECT 1 FROM events WHERE site = e.site AND run != e.run)
"""


@shown_as_card
@dataclass(frozen=True)
class Added:
    """What `add_run` did.

    Attributes
    ----------
    run : int
        The run's number in the store.
    result : Result or None
        What `detect` gives for the run. None if the store had this journey already.
    new_sites : int
        How many sites the run opened, apart from `older_sites`.
    notes : tuple of str
        What the user should know, such as defects on track that did not match the line.
    doubts : tuple of str
        Why the result may be wrong. A run with doubts can raise sites, but proves none sound.
    older_sites : int
        How many sites it opened at defects that earlier runs show too, under the threshold.

    Examples
    --------
    >>> import railsift
    >>> run = railsift.simulate(railsift.Scenario(km=0.5))
    >>> added = railsift.line.add_run("south.line", run)
    >>> added.run, added.doubts
    (1, ())
    """

    run: int
    result: Result | None = None
    new_sites: int = 0
    notes: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()
    older_sites: int = 0

    def _card(self) -> Card:
        if self.result is None:
            return Card(f"Not added: the line has this journey already, as run {self.run}")
        card = self.result._card()
        # A note may say that defects were left off the line, so it must be seen without asking.
        notes = {f"Line note {number}": note for number, note in enumerate(self.notes, 1)}
        facts = {"New sites": self.new_sites, **notes, **card.facts}
        title = f"Added {self.result.summary.input.name} as run {self.run}"
        return Card(title, facts, card.table, self.doubts)


class OffLineError(RailsiftError):
    """The run does not match the line."""


class _AlreadyAddedError(Exception):
    """Rolls back the transaction, so that no duplicate stays. It holds the first copy's number."""


@checked
def add_run(
    store: File,
    recording: Recording,
    model: "Model | None" = None,  # Quoted, since `configure` checks it.
    *,
    date: datetime.date | None = None,
    fixes: pd.DataFrame | None = None,
    renewed: bool = False,
    settings: Settings | None = None,
    progress: Progress = quietly,
    **changes: Any,
) -> Added:
    """Detect a run's defects, align the run to the line, and link the defects to sites.

    The store changes completely or not at all. A journey that it has already is not added again.

    Parameters
    ----------
    store : str or path
        The line store. The first run creates it, and defines the line's positions.
    recording : Recording
        The run. If it has several wheels, the rail of each must be known.
    model : Model, optional
        As in `detect`. By default, the threshold is calibrated on the run itself.
    settings : Settings, optional
        As in `detect`.
    date : datetime.date, optional
        The day of the run. By default, the day on which the recording says that it started, or
        else a date in its file's name.
    fixes : pandas.DataFrame, optional
        The run's GNSS coordinates, from `railsift.io.read_fixes`.
    renewed : bool
        Take track that does not match the line as relaid, rather than as another track.
    progress : callable, optional
        Called as `progress(step, share)`. It may raise to cancel.
    **changes
        Settings to change, such as `false_alarms_per_100km=1`.

    Returns
    -------
    Added
        The run's number and result, with its notes and doubts.

    Examples
    --------
    >>> from datetime import date
    >>> import railsift
    >>> from railsift import line
    >>> track = railsift.Scenario(km=1).changed({"track.seed": 1})
    >>> joints = railsift.place_defects(track, 5, kinds=["joint"], scale=2)
    >>> strict = {"false_alarms_per_100km": 0.1}
    >>> for month in (3, 4):
    ...     run = railsift.simulate(track.changed({"seed": month}), joints)
    ...     added = line.add_run("north.line", run, date=date(2026, month, 2), **strict)
    ...     print(added.run, added.new_sites)
    1 5
    2 0
    """
    if date:
        check_date(date, "run")
    if run := KnownSources.load(store).find_run(recording):
        return Added(run)
    measured = measure(recording, configure(model, settings, changes), progress, fixes)
    progress(f"Aligning {recording.name}", None)
    return add_measured(store, measured, date=date, renewed=renewed)


def add_measured(
    store: File, measured: Measured, *, date: datetime.date | None, renewed: bool
) -> Added:
    """The half of `add_run` that needs the store. The other half, `measure`, can run anywhere."""
    date = date or find_moment(measured.started, measured.name if measured.source_key else "")
    known_columns = {"date": date and check_date(date, "run"), "renewed": renewed}
    try:
        with open_store(store, "create") as line:
            query = "SELECT run FROM runs WHERE source_key = ? OR signal_key = ?"
            if row := line.execute(query, (measured.source_key, measured.signal_key)).fetchone():
                raise _AlreadyAddedError(row[0])
            run = _save_measured(line, measured, known_columns)
            return _join_line(line, run, measured, renewed=renewed)
    except _AlreadyAddedError as duplicate:
        return Added(*duplicate.args)


def _save_measured(line: Store, measured: Measured, known_columns: dict[str, Any]) -> int:
    """Store all that the run measured, along its own travel. Returns the run's number."""
    summary, fixes = measured.result.summary, measured.fixes
    row = known_columns | {
        "name": measured.name,
        "unit": summary.unit,
        "vehicle": summary.settings.vehicle.name or "",
        "source_key": measured.source_key,
        "source_bytes": measured.source_bytes,
        "added": datetime.date.today().isoformat(),
        "started": measured.started and f"{measured.started.isoformat():.19}",
        "doubts": " ".join(measured.doubts),
        "shortest_m": measured.shortest_m,
        "spectrum_db": json.dumps(measured.spectrum_db),
        "signal_key": measured.signal_key,
        "network": network_id(),
        "summary": to_json(summary, inf_nan_mode="null").decode(),
    }
    line.insert("runs", pd.DataFrame([row]))
    (run,) = line.execute("SELECT max(run) FROM runs").fetchone()
    for rail, envelope in measured.envelopes.items():
        save_trace(line, run, rail, envelope, measured.textures[rail])
    measured.sizes.save(line, run)
    save_details(line, run, measured.details)
    events = measured.events.rename(columns={"position_m": "run_position_m"})
    columns = ["rail", "travel_m", "length_m", *EVENT_COLUMNS]
    line.insert("detections", events[columns].assign(run=run))
    points = np.empty((0, 3)) if fixes is None else fixes[FIX_COLUMNS].to_numpy(float)
    by_travel = (points * [measured.direction, 1, 1]).astype("<f8")
    blobs = measured.fingerprint.astype("<u8").tobytes(), zlib.compress(by_travel.tobytes(), 1)
    excerpts = pack_excerpts(measured.excerpts)
    line.execute("INSERT INTO run_samples VALUES (?, ?, ?, ?)", (run, *blobs, excerpts))
    return int(run)


def _join_line(line: Store, run: int, measured: Measured, *, renewed: bool) -> Added:
    """Align a stored run, link its events to sites, and update every site's state."""
    notes = []
    if reference := load_reference(line):
        # The stored textures are rounded. Aligning those gives what a later rebuild would.
        textures = load_traces(line, run)[1]
        least_match = 0.0 if renewed else _find_least_match(line, run)
        alignment = align_or_refuse(line.path, measured, textures, reference, least_match)
    else:
        alignment = _start_line(line, measured)
        if any(map(line.get_fact, ("posts", "route", "assets"))):
            notes.append(
                "The line's metres now start from this run; check that the chainage, route and "
                "assets which were given for a removed run still fit."
            )
    (sites_before,) = line.execute(_COUNT_SITES).fetchone()
    project_run(line, run, alignment, renewed=renewed)
    if (journey := assign_journey(line, run)) != run:
        if not renewed and not shows_more(line, run, journey):
            raise _AlreadyAddedError(journey)
        notes.append(
            f"This is the same journey as run {journey}. It is kept since it shows more, and the "
            "two count as one."
        )
    update_states(line)
    (sites,) = line.execute(_COUNT_SITES).fetchone()
    notes = [
        *describe_closed_sites(line, run),
        *describe_unmatched(line, run),
        *describe_swapped_rails(alignment),
        *notes,
        *describe_uncertain_dates(line, run),
    ]
    (older,) = line.execute(_COUNT_OLDER, (run,)).fetchone()
    new = max(sites - sites_before - older, 0)
    return Added(run, measured.result, new, tuple(notes), measured.doubts, older)


def _start_line(line: Store, measured: Measured) -> Alignment:
    """Let the first run define the line: its positions become the line's."""
    direction, ends = measured.direction, np.array([0.0, 1.0])
    line.set_fact("first_run", {"start_m": measured.result.summary.start_m, "direction": direction})
    rails = {rail: orient_rail(rail, direction) for rail in measured.textures}
    return Alignment(ends, direction * ends, rails)


def align_or_refuse(
    store: File,
    measured: Measured,
    textures: dict[str, Strip],
    reference: dict[str, Strip],
    least_match: float = _LEAST_MATCH,
) -> Alignment:
    alignment, doubts = align(textures, reference), measured.doubts
    if alignment is None or alignment.match < least_match:
        share = f" (only {alignment.match:.0%} of their common track agrees)" if alignment else ""
        mismatch = f"{measured.name} does not match the line in {store}{share}"
        if doubts:
            raise OffLineError(f"{mismatch}, and the likely cause is this. {' '.join(doubts)}")
        raise OffLineError(
            f"{mismatch}; check that it shares 200 m or more of its track, and that its rails are "
            "named as seen in the direction of travel. If the track was renewed or tamped, record "
            f"that first with {command('line work')}."
        )
    return alignment


def _find_least_match(line: Store, run: int) -> float:
    """Track that was tamped or renewed since the last run is not expected to agree."""
    first_m, last_m = line.execute("SELECT min(start_m), max(end_m) FROM runs").fetchone()
    places_m = np.linspace(first_m, last_m, 1000)
    return _LEAST_MATCH * float(1 - is_relaid(find_relaid(line, run), places_m).mean())
