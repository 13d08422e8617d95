"""What every request is given, and the forms that an answer takes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

from fastapi import Depends, Request, Response

from railsift.core.settings.options import Options
from railsift.report.payload import encoded
from railsift.web.folder import Folder
from railsift.web.jobs import Jobs
from railsift.web.media import media_type
from railsift.web.results import Results
from railsift.web.settings import ServeSettings


class Body(Options, defer_build=False):
    """The JSON of a request. It is built at import, since FastAPI warns of one built later."""


@dataclass(frozen=True)
class Workspace:
    settings: ServeSettings
    folder: Folder
    jobs: Jobs
    results: Results


def _workspace(request: Request) -> Workspace:
    workspace: Workspace = request.app.state.workspace
    return workspace


Here = Annotated[Workspace, Depends(_workspace)]


def answer(payload: object) -> Response:
    return Response(encoded(payload), media_type="application/json")


def download(path: Path) -> Response:
    """Send a file. It is read whole, so that it may be deleted as soon as this returns."""
    headers = {"Content-Disposition": f"attachment; filename*=utf-8''{quote(path.name)}"}
    return Response(path.read_bytes(), headers=headers, media_type=media_type(path))
