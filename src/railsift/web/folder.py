"""The one folder that the app may read and write."""

import os
import re
import zipfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from railsift.core.errors import RailsiftError
from railsift.core.outputs import DRAFT_PREFIX
from railsift.report import RESULT_FILES

Kind = Literal["data", "model", "setup", "line"]

_MAX_FILES, _MAX_FOLDERS = 2000, 2000
_NOT_DATA = {".html", ".png", ".jpg", ".pdf", ".md", ".py", ".pyc", ".js", ".kml", ".plan", ".lock"}


@dataclass(frozen=True)
class Entry:
    path: str
    kind: Kind
    bytes: int
    modified_s: float


class Folder:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        if not self.root.is_dir():
            raise RailsiftError(f"{root} is not a folder; name the one that holds your recordings.")

    def path(self, name: str) -> Path:
        """The path of a name in the folder. Refuses hidden files, and links that lead outside."""
        wanted = self.root / name
        # On Windows, even resolving a path such as \\host\share would contact that host.
        is_remote = wanted.drive.startswith("\\\\") and wanted.anchor != self.root.anchor
        with suppress(ValueError, OSError, RuntimeError):
            parts = () if is_remote else wanted.resolve().relative_to(self.root).parts
            if parts and not any(part.startswith(".") for part in parts):
                return self.root.joinpath(*parts)
        raise RailsiftError(
            f"{name!r} is not a file in the app's folder; upload it, or start the app where it is."
        )

    def sentence(self, message: RailsiftError | str) -> str:
        """The message with its paths relative to this folder, which is all that the page knows."""
        root = re.escape(os.path.join(self.root, ""))  # noqa: PTH118
        return re.sub(rf"(?<![\w.]){root}({re.escape(DRAFT_PREFIX)}\w+[/\\])?", "", str(message))

    def entries(self) -> list[Entry]:
        """List the files, newest first. A huge tree is cut short, but any path can be typed."""
        entries: list[Entry] = []
        for number, (home, folders, names) in enumerate(os.walk(self.root)):
            folders[:] = sorted(name for name in folders if not name.startswith((".", "__")))
            for path in (Path(home, name) for name in names[:_MAX_FILES]):
                if path.suffix.lower() not in _NOT_DATA and path.name not in RESULT_FILES:
                    with suppress(RailsiftError, OSError):
                        entries += [self.entry(path)] if self.path(str(path)).is_file() else []
            if len(entries) >= _MAX_FILES or number >= _MAX_FOLDERS:
                break
        return sorted(entries, key=lambda entry: -entry.modified_s)

    def entry(self, path: Path) -> Entry:
        name, stat = path.relative_to(self.root).as_posix(), path.stat()
        return Entry(name, file_kind(path), stat.st_size, stat.st_mtime)


def file_kind(path: Path) -> Kind:
    """Tell a line store, a model and a setup file from data."""
    with path.open("rb") as file:
        start = file.read(40)
    if start.startswith(b"SQLite format 3"):
        return "line"
    if start.startswith(b"PK"):
        with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
            if "model.json" in archive.namelist():
                return "model"
    return "setup" if path.suffix.lower() == ".toml" else "data"
