"""Files that the browser sends to the app's folder."""

import re
from collections.abc import AsyncIterable, Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from fastapi.concurrency import run_in_threadpool

from railsift.core.errors import RailsiftError
from railsift.core.outputs import draft_folder
from railsift.io.formats import open_file
from railsift.pipeline.model import load_model
from railsift.web.folder import UPLOADS_HOME, Entry, Folder, file_kind

_DEVICE = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d) *(\.|$)")
"""Windows opens a device for these names, in any folder and with any ending."""


async def receive_upload(
    folder: Folder, name: str, chunks: AsyncIterable[bytes], max_bytes: float, *, table: bool
) -> Entry:
    """Keep an upload once it is whole and can be opened. It never replaces a file.

    A `table` for a line is checked when it is used, since only then is its form known.
    """
    if not is_plain_name(name):
        raise RailsiftError(f"{name!r} cannot be the name of an upload; rename the file.")
    name = name.replace(":", "-")  # On Windows a colon names a drive, or a hidden stream.
    with drafting_upload(folder, name) as (draft, keep):
        with draft.open("wb") as file:
            async for chunk in chunks:
                check_size(name, file.tell() + len(chunk), max_bytes)
                await run_in_threadpool(file.write, chunk)
        if not table:
            await run_in_threadpool(_check_readable, draft)
        return keep()


def is_plain_name(name: str) -> bool:
    """Whether it names a visible file, and no other folder and no device."""
    return name.isprintable() and not (re.search(r"^\.|^$|[/\\]", name) or _DEVICE.match(name))


@contextmanager
def drafting_upload(folder: Folder, name: str) -> Iterator[tuple[Path, Callable[[], Entry]]]:
    """Yield a hidden path to write, and a function that moves the file among the uploads."""
    try:
        with draft_folder(folder.root) as drafts:
            draft = Path(drafts, name)
            yield draft, lambda: folder.entry(draft.replace(_claim_name(folder, name)))
    except OSError as error:
        raise RailsiftError(f"Cannot write {name}: {error.strerror or error}.") from error


def _claim_name(folder: Folder, name: str) -> Path:
    """Reserve a free name among the uploads by creating it, so that no two uploads share one."""
    home, wanted = folder.path(UPLOADS_HOME), Path(name)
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
            "app's folder instead."
        )


def _check_readable(path: Path) -> None:
    kind = file_kind(path)
    if kind == "model":
        load_model(path)
    elif kind == "data":
        open_file(path)
