"""`serve`: the review app."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, launch

from railsift.cli.options import (
    given,
)
from railsift.core.extras import require


def serve(
    folder: Annotated[
        Path, Argument(metavar="FOLDER", help="The only folder that the app reads and writes.")
    ] = Path(),
    port: Annotated[
        int | None, Option(metavar="N", help="The port (default 8710; 0 takes a free one).")
    ] = None,
    host: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="Where to listen; beyond this machine it needs --token."),
    ] = None,
    token: Annotated[
        str | None,
        Option(envvar="RAILSIFT_TOKEN", metavar="TEXT", help="A secret that visitors must give."),
    ] = None,
    max_upload_mb: Annotated[
        float | None, Option(metavar="N", help="The largest upload (default 4096).")
    ] = None,
    tiles: Annotated[
        str | None, Option(metavar="URL", help="Map tiles, as https://HOST/{z}/{x}/{y}.png.")
    ] = None,
    browser: Annotated[bool, Option("--open", help="Open the app in your browser.")] = False,
) -> None:
    """Review recordings and lines in your browser."""
    require("web", "fastapi", "uvicorn")
    from railsift.web.app import create_server
    from railsift.web.settings import ServeSettings

    changes = given(host=host, port=port, token=token, max_upload_mb=max_upload_mb, tiles=tiles)
    server, listener, address = create_server(folder, ServeSettings().changed(changes))
    shown = address + ("?token=TOKEN" if token else "")
    print(f"Serving {folder.resolve()} at {shown}; Ctrl+C stops it.", flush=True)
    if browser:
        launch(address + (f"?token={token}" if token else ""))
    server.run([listener])
