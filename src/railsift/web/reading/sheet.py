"""What the form shows of a run before it is scanned, and what it says of the choices so far."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from railsift.core.units import parse_unit
from railsift.io import info
from railsift.io.channels.labels import label_of
from railsift.io.channels.recognition import signal_candidates
from railsift.io.channels.setup import gather_choices
from railsift.io.source import Source
from railsift.web.folder import Folder
from railsift.web.reading.choices import Reading
from railsift.web.reading.setups import list_missing
from railsift.web.reading.table import Table, fill_table, name_columns, state_wheel

_JOURNEY_FIGURES = ("number", "start_s", "length_m", "backwards")


@dataclass(frozen=True)
class ReadingCheck:
    """How the run would be read. With a `problem`, it would be refused."""

    problem: str | None
    notes: tuple[str, ...] = ()
    rate_hz: float | None = None
    duration_s: float | None = None
    length_m: float | None = None
    journeys: tuple[dict[str, Any], ...] = ()
    """Empty unless the train reverses."""


def describe_sheet(folder: Folder, run: Reading) -> dict[str, Any]:
    """The file's channels, and the table as the run's setup fills it in."""
    source = run.source(folder)
    return {
        "format": source.format,
        "channels": [
            {
                "name": name,
                "unit": " or ".join(label_of(column).units),
                "behind_m": state_wheel(column).behind_m,
                "file": Path(column.file).name,
            }
            for column, name in name_columns(source).items()
        ],
        "table": fill_table(source, gather_choices(setup=run.setup)),
        "missing": list_missing(source, run.setup),
    }


def check_reading(folder: Folder, run: Reading, table: Table) -> ReadingCheck:
    """Read the run to its end, as its setup says."""
    described = info(**run.keywords(folder))
    notes = (*_note_conflicts(run.source(folder), table), *described.notes)
    return ReadingCheck(
        described.problem and folder.sentence(described.problem),
        tuple(map(folder.sentence, notes)),
        described.rate_hz,
        described.duration_s,
        described.length_m,
        tuple(
            {name: getattr(journey, name) for name in _JOURNEY_FIGURES}
            for journey in described.journeys
        ),
    )


def _note_conflicts(source: Source, table: Table) -> list[str]:
    """Where the table goes against the file. A setup of another train shows itself in this way."""
    notes, wheels = [], signal_candidates(source)[0]
    for column, name in name_columns(source).items():
        row, stated = table.rows.get(name), label_of(column).units
        if not (row and row.role):
            notes += [f"{name} looks like a wheel, and is not used."] * (column in wheels)
            continue
        given, own = parse_unit(row.unit), stated and parse_unit(stated[0])
        if given and own and given != own:
            notes.append(f"{name} is read in {row.unit}, although the file says {stated[0]}.")
        rail = state_wheel(column).rail
        if row.role == "signal" and rail not in (row.rail, "unknown"):
            notes.append(f"{name} is put on the {row.rail} rail, although the file says {rail}.")
    return notes
