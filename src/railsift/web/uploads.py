"""Files that the browser sends to the app's folder."""

import re
from collections.abc import AsyncIterable
from contextlib import suppress
from itertools import count
from pathlib import Path

from fastapi.concurrency import run_in_threadpool

from railsift.core.errors import RailsiftError
from railsift.core.outputs import draft_folder
from railsift.io.formats import open_file
from railsift.pipeline.model import load_model
from railsift.web.folder import Entry, Folder, file_kind

_UPLOADS = "uploads"
_DEVICE = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d) *(\.|$)")
"""Windows opens a device for these names, in any folder and with any ending."""


async def receive_upload(
    folder: Folder, name: str, chunks: AsyncIterable[bytes], max_bytes: float, *, table: bool
) -> Entry:
    """Keep an upload once it is whole and can be opened. It never replaces a file.

    A `table` for a line is checked when it is used, since only then is its form known.
    """
    if not name.isprintable() or re.search(r"^\.|^$|[/\\]", name) or _DEVICE.match(name):
        raise RailsiftError(f"{name!r} cannot be the name of an upload; rename the file.")
    name = name.replace(":", "-")  # On Windows a colon names a drive, or a hidden stream.
    try:
        with draft_folder(folder.root) as drafts:
            with (draft := Path(drafts, name)).open("wb") as file:
                async for chunk in chunks:
                    check_size(name, file.tell() + len(chunk), max_bytes)
                    await run_in_threadpool(file.write, chunk)
            if not table:
                await run_in_threadpool(_check_readable, draft)
            return folder.entry(draft.replace(_claim_name(folder, name)))
    except OSError as error:
        raise RailsiftError(f"Cannot write {name}: {error.strerror or error}.") from error


def _claim_name(folder: Folder, name: str) -> Path:
    """Reserve a free name among the uploads by creating it, so that no two uploads share one."""
    home, wanted = folder.path(_UPLOADS), Path(name)
    home.mkdir(exist_ok=True)
    for number in count(1):
        path = home / (name if number == 1 else f"{wanted.stem} ({number}){wanted.suffix}")
        with suppress(FileExistsError):
            path.touch(exist_ok=False)
            break
    return path


def check_size(name: str, size: int, max_bytes: float) -> None:
    if size > max_bytes:
        raise RailsiftError(
            f"{name} is over the upload limit of {max_bytes / 2**20:,g} MB; copy it into the "
            "app's folder, or raise --max-upload-mb."
        )


def _check_readable(path: Path) -> None:
    kind = file_kind(path)
    if kind == "model":
        load_model(path)
    elif kind == "data":
        open_file(path)
