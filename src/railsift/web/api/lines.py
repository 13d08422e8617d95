"""A line: add a run, read its sites, record verdicts, and export the work list."""

import datetime
import shutil
import tempfile
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pandas as pd
from fastapi import APIRouter, Response
from pydantic import Field

from railsift import line
from railsift.core.errors import RailsiftError
from railsift.core.progress import Progress
from railsift.core.settings.severity import SEVERITIES
from railsift.diagnosis.kinds import KINDS
from railsift.io import read_fixes
from railsift.line.field.verdicts import VERDICTS_WITH_KIND
from railsift.report.exports import FORMATS, Flight, export, export_notes
from railsift.web.api.exchange import Body, Here, answer, download
from railsift.web.api.runs import Run

router = APIRouter(prefix="/api/line")

_ROUTE_POINTS = 2000


class Addition(Body):
    run: str
    rate: float
    date: datetime.date | None = None
    renewed: bool = False


class Verdict(Body):
    site: str
    verdict: str
    kind: str = ""
    note: str = Field("", max_length=2000)
    row_key: str | None = None
    """Identifies the row that the page shows, which a later run may have outdated."""


class Withdrawal(Body):
    site: str


class Dating(Body):
    date: datetime.date


class Place(Body):
    name: str | None = None
    track: str | None = None
    start_km: str | None = None
    falling: bool = False
    tables: dict[str, str] = Field(default_factory=dict)
    """The files of any of the posts, the route and the assets."""


class Export(Body):
    ending: str
    sites: list[str] = Field(min_length=1)
    flight: dict[str, float | str | None] | None = None


@router.get("")
def sites(here: Here, store: str) -> Response:
    path = here.folder.path(store)
    work = line.work_list(path)
    runs = line.runs(path)
    ends = {
        f"{end}_km": work.chainage.km_at(runs[f"{end}_m"].to_numpy(float))
        for end in ("start", "end")
    }
    span_m = runs[["start_m", "end_m"]].to_numpy(float)
    along_m = np.linspace(span_m.min(), span_m.max(), _ROUTE_POINTS) if len(runs) else np.empty(0)
    route = pd.DataFrame(dict(zip(("latitude", "longitude"), work.route.at(along_m), strict=True)))
    return answer(
        {
            "name": work.name,
            "sites": work.sites,
            "notes": work.doubts,
            "runs": runs.assign(**ends),
            "route": route.round(6),
            "severities": SEVERITIES,
            "verdicts": line.VERDICTS,
            "verdicts_with_kind": VERDICTS_WITH_KIND,
            "kinds": (*KINDS, "corrugation"),
            "formats": FORMATS,
            "range_m": Flight.model_fields["range_m"].default,
        }
    )


@router.get("/sites/{site}")
def history(here: Here, store: str, site: str) -> Response:
    path = here.folder.path(store)
    return answer(
        {"history": line.history(path, site), "envelopes": line.envelopes(path, site, around_m=25)}
    )


@router.post("/runs")
def add(here: Here, store: str, addition: Addition) -> Response:
    path, run = here.folder.path(store), here.jobs.outcome(addition.run, Run)
    model = run.model.changed({"false_alarms_per_100km": addition.rate})

    def work(progress: Progress) -> list[str]:
        added = line.add_run(
            path,
            run.recording,
            model,
            date=addition.date,
            fixes=read_fixes(**run.reading.keywords(here.folder)),
            renewed=addition.renewed,
            progress=progress,
        )
        if added.result is None:
            return [f"{run.recording.name} is already run {added.run}; nothing changed."]
        return [
            f"{run.recording.name} is run {added.run}. New sites: {added.new_sites:,}.",
            *added.doubts,
            *added.notes,
        ]

    return answer(here.jobs.start("line", f"Adding {run.recording.name} to {store}", work))


@router.get("/additions/{job}")
def added(here: Here, job: str) -> Response:
    return answer(here.jobs.outcome(job, list))


@router.post("/runs/{run}/date")
def redate(here: Here, store: str, run: int, given: Dating) -> None:
    line.set_date(here.folder.path(store), run, given.date)


@router.delete("/runs/{run}")
def remove(here: Here, store: str, run: int) -> Response:
    """Remove a run, and answer with any notes for the user."""
    return answer(line.remove_run(here.folder.path(store), run))


@router.post("/verdicts")
def record(here: Here, store: str, given: Verdict) -> Response:
    """Answers with the site as it now stands."""
    path = here.folder.path(store)
    line.record_verdict(path, **given.model_dump())
    return answer(line.work_list(path, only=[given.site]).sites)


@router.post("/withdrawals")
def withdraw(here: Here, store: str, given: Withdrawal) -> Response:
    """Answers with the site as it now stands."""
    path = here.folder.path(store)
    line.withdraw_verdict(path, given.site)
    return answer(line.work_list(path, only=[given.site]).sites)


@router.post("/place")
def place(here: Here, store: str, given: Place) -> None:
    posts, route, assets = (
        here.folder.path(given.tables[name]) if name in given.tables else None
        for name in ("posts", "route", "assets")
    )
    words = given.model_dump(exclude={"tables"})
    line.set_place(here.folder.path(store), posts=posts, route=route, assets=assets, **words)


@router.post("/exports")
def exported(here: Here, store: str, wanted: Export) -> Response:
    """Several flights come as one zip. What the user should know is in the header X-Notes."""
    if wanted.ending not in FORMATS:
        raise RailsiftError(
            f"There is no format {wanted.ending}; choose from {', '.join(FORMATS)}."
        )
    work = line.work_list(here.folder.path(store), only=wanted.sites)
    flight = Flight.of(**wanted.flight) if wanted.flight is not None else None
    with tempfile.TemporaryDirectory() as home:
        target = Path(home, "files", work.store.stem + wanted.ending)
        file, *others = export(work, target, flight)
        if others:
            file = Path(shutil.make_archive(str(Path(home, work.store.stem)), "zip", target.parent))
        response = download(file)
    response.headers["X-Notes"] = quote(" ".join(export_notes(work, target, flight)))
    return response
