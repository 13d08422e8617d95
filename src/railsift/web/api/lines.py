"""A line: add a run, read its report, export it, and delete it."""

import datetime
import json
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Query, Response
from pydantic import Field

from railsift import line
from railsift.core.errors import RailsiftError
from railsift.core.progress import Progress
from railsift.core.settings.severity import SEVERITIES
from railsift.diagnosis.kinds import KINDS
from railsift.io import read_fixes
from railsift.line.field.verdicts import VERDICTS_WITH_KIND
from railsift.line.location.place import describe_place
from railsift.line.store import open_store
from railsift.line.store.locking import hold_lock
from railsift.report.exports import FORMATS, Flight, export, export_notes
from railsift.report.line.evidence import describe_evidence
from railsift.report.line.payload import LineReading, describe_lines, read_line
from railsift.web.api.exchange import Body, Here, Workspace, answer, download

router = APIRouter(prefix="/api/line")

_MOST_STORES = 50
Stores = Annotated[list[str], Query(min_length=1, max_length=_MOST_STORES)]


class Addition(Body):
    result: str
    date: datetime.date | None = None
    renewed: bool = False


class Export(Body):
    ending: str
    sites: dict[str, list[str]] = Field(min_length=1, max_length=_MOST_STORES)
    """The chosen sites of each store."""
    flight: dict[str, float | str | None] | None = None


@router.get("")
def report(here: Here, store: Stores) -> Response:
    """The line report of one store or several, with what the app's forms need."""
    described = describe_lines([_read_line(here, name) for name in store])
    return answer(
        described
        | {
            "verdicts": line.VERDICTS,
            "verdicts_with_kind": VERDICTS_WITH_KIND,
            "kinds": (*KINDS, "corrugation"),
            "work_kinds": line.WORK_KINDS,
            "range_m": Flight.model_fields["range_m"].default,
        }
    )


def _read_line(here: Workspace, name: str) -> LineReading:
    with open_store(path := here.folder.path(name)) as store:
        reading = read_line(line.work_list(path))
        summaries = dict(store.execute("SELECT run, summary FROM runs").fetchall())
        reading.facts.update(path=name, place=describe_place(store))
    ids = here.results.find(json.loads(summary or "null") for summary in summaries.values())
    reading.facts["results"] = {run: id for run, id in zip(summaries, ids, strict=True) if id}
    return reading


@router.get("/summary")
def summarise(here: Here, store: str) -> Response:
    """The line's row in the list of lines."""
    with open_store(path := here.folder.path(store)) as rows:
        work, runs = line.work_list(path, open_only=True), rows.read_runs()
    counts = work.sites["severity"].value_counts()
    return answer(
        {
            "name": work.name,
            "runs": len(runs),
            "newest": runs["date"].dropna().max() if runs["date"].notna().any() else "",
            "open": {name: counts[name] for name in reversed(SEVERITIES) if name in counts},
        }
    )


@router.get("/sites/{site}")
def evidence(here: Here, store: str, site: str) -> Response:
    with open_store(path := here.folder.path(store)):
        found = describe_evidence(line.work_list(path, only=[site]))
    if not found:
        raise RailsiftError(f"No run of {store} shows the site {site} any more; reload the page.")
    return answer(*found.values())


@router.delete("")
def delete(here: Here, store: str) -> None:
    path = here.folder.path(store)
    line.runs(path)  # This refuses any file that is no line store, and undoes a killed change.
    try:
        with hold_lock(path, writing=True):
            path.unlink()
    except OSError as error:
        raise RailsiftError(
            f"Cannot delete {store}: {error.strerror}; close any program that has it open."
        ) from error


@router.post("/runs")
def add(here: Here, store: str, addition: Addition) -> Response:
    path, stored = here.folder.path(store), here.results.get(addition.result)
    name, model = stored.record.name, stored.model()

    def work(progress: Progress) -> list[str]:
        recording = stored.recording()
        added = line.add_run(
            path,
            recording,
            model,
            date=addition.date,
            fixes=read_fixes(recording),
            renewed=addition.renewed,
            progress=progress,
        )
        if added.result is None:
            return [f"{name} is already run {added.run}; nothing changed."]
        return [
            f"{name} is run {added.run}. New sites: {added.new_sites:,}.",
            *added.doubts,
            *added.notes,
        ]

    return answer(here.jobs.start("line", f"Adding {name} to {store}", work, store))


@router.get("/additions/{job}")
def added(here: Here, job: str) -> Response:
    return answer(here.jobs.outcome(job, list))


@router.post("/exports")
def exported(here: Here, wanted: Export) -> Response:
    """Several flights come as one zip. What the user should know is in the header X-Notes."""
    if wanted.ending not in FORMATS:
        raise RailsiftError(
            f"There is no format {wanted.ending}; choose from {', '.join(FORMATS)}."
        )
    works = []
    for store, names in wanted.sites.items():
        work = line.work_list(here.folder.path(store))
        chosen = work.sites[work.sites["site"].isin(names)].reset_index(drop=True)
        works.append(replace(work, sites=chosen))
    given = {name: value for name, value in (wanted.flight or {}).items() if value is not None}
    flight = None if wanted.flight is None else Flight.of(**given)
    stem = "lines" if works[1:] else works[0].store.stem
    with tempfile.TemporaryDirectory() as home:
        target = Path(home, "files", stem + wanted.ending)
        file, *others = export(works, target, flight)
        if others:
            file = Path(shutil.make_archive(str(Path(home, stem)), "zip", target.parent))
        response = download(file)
    response.headers["X-Notes"] = quote(" ".join(export_notes(works, target, flight)))
    return response
