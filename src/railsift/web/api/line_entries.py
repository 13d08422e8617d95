"""What the user enters for a line: verdicts, its place, and corrections to its runs."""

import datetime
from contextlib import suppress
from pathlib import Path
from typing import Literal

from fastapi import APIRouter, Response
from pydantic import Field

from railsift import line
from railsift.core.errors import BadValueError, RailsiftError
from railsift.core.wording import counted
from railsift.line.field.roll_ups import NoOwnRowsError, describe_other_stores, list_stores
from railsift.line.tables import UserTable
from railsift.report.line.payload import describe_sites
from railsift.web.api.exchange import Body, Here, answer
from railsift.web.api.lines import Stores

router = APIRouter(prefix="/api/line")

_MOST_NAMED = 10


class Verdict(Body):
    site: str
    verdict: str
    kind: str = Field("", max_length=100)
    note: str = Field("", max_length=2000)
    date: datetime.date | None = None
    row_key: str | None = None
    """Identifies the row that the page shows, which a later run may have outdated."""


class Withdrawal(Body):
    site: str
    entry: int | None = Field(None, ge=0, lt=2**63)


class Import(Body):
    file: str


class Dating(Body):
    date: datetime.date


class Place(Body):
    name: str | None = Field(None, max_length=200)
    track: str | None = Field(None, max_length=200)
    start_km: str | None = None
    falling: bool = False
    tables: dict[Literal["posts", "route", "assets"], str] = Field(default_factory=dict)


def _answer_with_site(store: Path, site: str, **more: object) -> Response:
    return answer({"site": describe_sites(line.work_list(store, only=[site]).sites), **more})


@router.post("/verdicts")
def record(here: Here, store: str, given: Verdict) -> Response:
    """Answers with the site as it now stands, and with the entry that would undo the verdict."""
    path = here.folder.path(store)
    line.record_verdict(path, **given.model_dump())
    entry = line.verdict_history(path, given.site)["entry"].max()
    return _answer_with_site(path, given.site, entry=entry)


@router.post("/withdrawals")
def withdraw(here: Here, store: str, given: Withdrawal) -> Response:
    line.withdraw_verdict(path := here.folder.path(store), given.site, entry=given.entry)
    return _answer_with_site(path, given.site)


@router.post("/imports")
def import_verdicts(here: Here, store: Stores, given: Import) -> Response:
    """A workbook that rolls up several stores goes into each of those that the page shows."""
    paths = [*map(here.folder.path, store)]
    if not given.file:
        raise BadValueError("No file is chosen.", "file", "choose a file, or upload one")
    file, imported, notes = here.folder.path(given.file), 0, []
    if paths[1:] and not list_stores(UserTable.read_sheets(file, "verdict")):
        raise RailsiftError(f"{file} is of a single line; import it on that line's own page.")
    for path in paths:
        with suppress(*[NoOwnRowsError] * bool(paths[1:])):
            imported += line.import_verdicts(path, file)
        notes += _describe_unanswered(line.work_list(path))
    return answer({"imported": imported, "notes": notes + describe_other_stores(paths, file)})


def _describe_unanswered(work: line.WorkList) -> list[str]:
    names = work.sites["site"][work.sites["reason"] == line.Reason.UNANSWERED].tolist()
    if not names:
        return []
    more = " and more" if names[_MOST_NAMED:] else ""
    return [
        f"On {work.name}, a run that the verdict does not answer keeps "
        f"{counted(len(names), 'site')} on the work list: {', '.join(names[:_MOST_NAMED])}{more}."
    ]


@router.post("/place")
def place(here: Here, store: str, given: Place) -> Response:
    """Answers with any notes for the user."""
    posts, route, assets = (
        here.folder.path(given.tables[name]) if name in given.tables else None
        for name in ("posts", "route", "assets")
    )
    words = given.model_dump(exclude={"tables"})
    path = here.folder.path(store)
    notes = line.set_place(path, posts=posts, route=route, assets=assets, **words)
    return answer([*map(here.folder.sentence, notes or ())])


@router.post("/runs/{run}/date")
def redate(here: Here, store: str, run: int, given: Dating) -> None:
    line.set_date(here.folder.path(store), run, given.date)


@router.delete("/runs/{run}")
def remove(here: Here, store: str, run: int) -> Response:
    """Answers with any notes for the user."""
    return answer(line.remove_run(here.folder.path(store), run))
