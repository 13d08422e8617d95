"""A stored result: list it, draw it, zoom, move its rate, download, rename and delete it."""

import tempfile
from functools import partial
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import StringConstraints

from railsift.core.errors import RailsiftError
from railsift.core.settings import Settings
from railsift.web.api.exchange import Body, Here, answer, download
from railsift.web.results.stored import MODEL_FILE

router = APIRouter(prefix="/api")

Metres = Annotated[float, Query(ge=-1e12, le=1e12)]


class Naming(Body):
    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]


class Rating(Body):
    rate: float


@router.get("/results")
def results(here: Here) -> Response:
    return answer(here.results.rows())


@router.get("/result")
def describe(here: Here, id: str) -> Response:
    """Its row in the list, with its files and the choices that made it."""
    stored = here.results.get(id)
    return answer(
        stored.describe()
        | {
            "downloads": stored.downloads,
            "model": stored.record.model if stored.is_own else None,
            "journey": stored.record.reading.journey if stored.is_own else None,
            "changes": stored.changes(),
            "is_half_written": stored.is_own and stored.record.rate != stored.figures.rate,
        }
    )


@router.get("/result/files")
def find_files(here: Here, id: str) -> Response:
    """Where its recording is now, to scan it again."""
    reading = here.results.get(id).find_reading()
    return answer({"path": reading.files, "use": reading.uses})


@router.get("/result/view")
def view(here: Here, id: str) -> Response:
    return Response(here.results.get(id).view(), media_type="application/json")


@router.get("/result/zoom")
def zoom(
    here: Here,
    id: str,
    start_m: Metres,
    end_m: Metres,
    columns: Annotated[int, Query(ge=1, le=8000)] = 1200,
) -> Response:
    with here.results.get(id).zoom() as signal:
        return answer(signal.between(start_m, end_m, columns))


@router.get("/result/excerpt")
def excerpt(here: Here, id: str, middle_m: Metres, wheel: Annotated[int, Query(ge=0)]) -> Response:
    with here.results.get(id).zoom() as signal:
        return answer(signal.excerpt(middle_m, wheel))


@router.post("/result/rate")
def set_rate(here: Here, id: str, given: Rating) -> Response:
    stored = here.results.get(id)
    title = f"{stored.record.name} at {given.rate:g} false alarms per 100 km"
    Settings().changed({"false_alarms_per_100km": given.rate})
    here.results.want_rate(id, given.rate)
    return answer(here.jobs.start("rate", title, partial(here.results.apply_rate, id), stored.id))


@router.get("/result/file")
def export(here: Here, id: str, name: str, rate: float) -> Response:
    """`rate` is the one that the page shows. A file at any other is never given."""
    stored = here.results.get(id)
    if name not in stored.downloads:
        raise RailsiftError(f"The result has no {name}; choose from {', '.join(stored.downloads)}.")
    if rate != stored.figures.rate or (stored.is_own and rate != stored.record.rate):
        raise RailsiftError(
            f"The result is no longer at {rate:g} false alarms per 100 km; reload the page."
        )
    if name != MODEL_FILE or not stored.is_own:
        return download(stored.file(name))
    with tempfile.TemporaryDirectory() as folder:
        stored.model().save(Path(folder, name))
        return download(Path(folder, name))


@router.post("/result/name")
def rename(here: Here, id: str, given: Naming) -> None:
    here.results.rename(id, given.name)


@router.delete("/result")
def delete(here: Here, id: str) -> None:
    here.results.delete(id)
