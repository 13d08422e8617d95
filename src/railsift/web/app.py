"""The app put together, and the server that runs it."""

import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from starlette.requests import ClientDisconnect

from railsift.core.errors import BadValueError, RailsiftError
from railsift.report.page import VIEWS
from railsift.web.api import (
    line_entries,
    line_plans,
    lines,
    recordings,
    results,
    studies,
    workspace,
)
from railsift.web.api.exchange import Workspace
from railsift.web.folder import Folder
from railsift.web.guard import Guard, refusal
from railsift.web.jobs import Jobs
from railsift.web.media import PageFiles
from railsift.web.results import Results
from railsift.web.settings import ServeSettings, address_of

_PAGES = Path(__file__).with_name("static")


def create_app(root: Path, settings: ServeSettings) -> FastAPI:
    folder = Folder(root)
    jobs = Jobs(folder.sentence)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        await run_in_threadpool(jobs.close)

    # FastAPI's documentation pages load scripts from another host, and its telemetry can be
    # pointed at one by the environment.
    app = FastAPI(
        openapi_url=None,
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
        lifespan=lifespan,
    )
    app.state.workspace = Workspace(settings, folder, jobs, Results(folder))
    app.middleware("http")(Guard(settings))

    @app.exception_handler(RailsiftError)
    def mendable(_: Request, error: RailsiftError) -> Response:
        return refusal(400, folder.sentence(error))

    @app.exception_handler(BadValueError)
    def bad_value(_: Request, error: BadValueError) -> Response:
        return refusal(400, folder.sentence(error), field=error.field, reason=error.reason)

    @app.exception_handler(RequestValidationError)
    def malformed(_: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        field, reason = ".".join(map(str, first["loc"][1:])), first["msg"].lower()
        sentence = f"The value of {first['loc'][-1]} is refused: {reason}."
        return refusal(400, sentence, field=field, reason=reason)

    @app.exception_handler(ClientDisconnect)
    def abandoned(_: Request, __: ClientDisconnect) -> Response:
        return refusal(400, "The upload was broken off; send it again.")

    for module in (workspace, recordings, results, studies, lines, line_entries, line_plans):
        app.include_router(module.router)
    app.mount("/views", PageFiles(directory=VIEWS))
    app.mount("/", PageFiles(directory=_PAGES, html=True))
    return app


def create_server(root: Path, settings: ServeSettings) -> tuple[uvicorn.Server, socket.socket, str]:
    """Make the server, its socket and its address. The socket already accepts connections."""
    config = uvicorn.Config(
        create_app(root, settings), log_level="warning", proxy_headers=False, ws="none"
    )
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        raise RailsiftError(
            f"Cannot listen on {settings.host} port {settings.port}; another program may have it, "
            "so choose another --port."
        ) from error
    # With Nagle's algorithm on, a small answer waits 40 ms for the browser's acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    address = address_of(settings.host)
    host = f"[{settings.host}]" if family == socket.AF_INET6 else settings.host
    host = socket.gethostname() if not host or (address and address.is_unspecified) else host
    return uvicorn.Server(config), listener, f"http://{host}:{listener.getsockname()[1]}/"
