"""From a file to a result: describe it, scan it, then zoom, re-threshold and download."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from pydantic import Field

from railsift.core.errors import RailsiftError
from railsift.core.progress import Progress
from railsift.core.recording import MAX_BEHIND_M, Rail, Recording
from railsift.io import info, read
from railsift.pipeline.configuration import settings_of
from railsift.pipeline.model import load_model
from railsift.report import RESULT_FILES, save
from railsift.report.payload import describe_result
from railsift.web.api.exchange import Body, Here, answer, download
from railsift.web.folder import Folder
from railsift.web.review import Review

router = APIRouter(prefix="/api")

Metres = Annotated[float, Query(allow_inf_nan=False)]
_MODEL_FILE = "model.railsift"


class WheelPlace(Body):
    """Where a wheel rides. A field that is left out stays as the file or its setup has it."""

    rail: Rail = "unknown"
    behind_m: float | None = Field(None, ge=0, le=MAX_BEHIND_M)


class Reading(Body):
    """The keywords of `read`, and where each wheel rides."""

    path: str
    signal: list[str] = Field(default_factory=list)
    speed: str | None = None
    time: str | None = None
    distance: str | None = None
    rate_hz: float | None = None
    setup: str | None = None
    wheels: dict[str, WheelPlace] = Field(default_factory=dict)

    def keywords(self, folder: Folder) -> dict[str, Any]:
        files = {"source": folder.path(self.path), "setup": self.setup and folder.path(self.setup)}
        return self.model_dump(exclude={"path", "wheels"}) | files

    def recording(self, folder: Folder) -> Recording:
        run, wheels = (
            read(**self.keywords(folder)),
            self.model_dump(exclude_unset=True).get("wheels", {}),
        )
        channels = (replace(channel, **wheels.get(channel.name, {})) for channel in run.channels)
        return replace(run, channels=tuple(channels))


class Scan(Body):
    reading: Reading
    model: str | None = None
    changes: dict[str, Any] = Field(default_factory=dict)


class Run(Review):
    """A review that remembers how its file was read."""

    def __init__(self, reading: Reading, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.reading = reading


@router.post("/info")
def describe(here: Here, reading: Reading) -> Response:
    description, shorten_paths = info(**reading.keywords(here.folder)), here.folder.sentence
    problem = description.problem and shorten_paths(description.problem)
    return answer(
        replace(
            description,
            name=reading.path,
            problem=problem,
            notes=tuple(map(shorten_paths, description.notes)),
        )
    )


@router.post("/runs")
def start(here: Here, scan: Scan) -> Response:
    """Start a scan. Quick checks come first, so that the form itself can show a refusal."""
    recording = scan.reading.recording(here.folder)
    model = load_model(here.folder.path(scan.model)) if scan.model else None
    settings_of(model, scan.changes)

    def work(progress: Progress) -> Review:
        return Run(scan.reading, recording, model, progress=progress, **scan.changes)

    return answer(here.jobs.start("run", recording.name, work))


@router.get("/runs/{job}")
def result(here: Here, job: str, rate: float | None = None) -> Response:
    review = here.jobs.outcome(job, Review)
    rate = review.model.settings.false_alarms_per_100km if rate is None else rate
    return answer(describe_result(review.result(rate)) | {"files": (*RESULT_FILES, _MODEL_FILE)})


@router.get("/runs/{job}/zoom")
def zoom(
    here: Here,
    job: str,
    start_m: Metres,
    end_m: Metres,
    columns: Annotated[int, Query(ge=1, le=8000)] = 1200,
) -> Response:
    return answer(here.jobs.outcome(job, Review).zoom.between(start_m, end_m, columns))


@router.get("/runs/{job}/events/{row}")
def excerpt(here: Here, job: str, row: int, rate: float) -> Response:
    return answer(here.jobs.outcome(job, Review).excerpt(rate, row))


@router.get("/runs/{job}/files/{name}")
def export(here: Here, job: str, name: str, rate: float) -> Response:
    run_result = here.jobs.outcome(job, Review).result(rate)
    with tempfile.TemporaryDirectory() as folder:
        if name == _MODEL_FILE:
            run_result.model.save(Path(folder, name))
        elif name in RESULT_FILES:
            save(run_result, folder)
        else:
            raise RailsiftError(f"A run has no {name}; choose from {', '.join(RESULT_FILES)}.")
        return download(Path(folder, name))
