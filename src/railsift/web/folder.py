"""The one folder that the app may read and write."""

import os
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Literal

from railsift.core.errors import RailsiftError
from railsift.core.outputs import DRAFT_PREFIX
from railsift.report import RESULT_FILES

Kind = Literal["data", "model", "setup", "line"]

RESULTS_HOME = "railsift-results"
"""The folder that holds the results which the app itself has stored."""
UPLOADS_HOME, SETUPS_HOME = "uploads", "setups"
_MAX_FILES, _MAX_FOLDERS = 2000, 2000
_NOT_DATA = {".html", ".png", ".jpg", ".pdf", ".md", ".py", ".pyc", ".js", ".kml", ".plan", ".lock"}


@dataclass(frozen=True)
class Entry:
    path: str
    kind: Kind
    bytes: int
    modified_s: float
    is_deletable: bool
    """Whether the app put it there. A line is deleted on its own page, with more ceremony."""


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

    def walk(self) -> Iterator[tuple[Path, list[str]]]:
        """Each of the user's folders with the names of its files. A huge tree is cut short."""
        for home, folders, names in islice(os.walk(self.root), _MAX_FOLDERS):
            shown = (name for name in folders if not name.startswith((".", "__", RESULTS_HOME)))
            folders[:] = sorted(shown)
            yield Path(home), names

    def entries(self) -> list[Entry]:
        """List the files, newest first. The list has a limit, but any path can be typed."""
        entries: list[Entry] = []
        for home, names in self.walk():
            for path in (home / name for name in names[:_MAX_FILES]):
                if path.suffix.lower() not in _NOT_DATA and path.name not in RESULT_FILES:
                    with suppress(RailsiftError, OSError):
                        entries += [self.entry(path)] if self.path(str(path)).is_file() else []
            if len(entries) >= _MAX_FILES:
                break
        return sorted(entries, key=lambda entry: -entry.modified_s)

    def name_of(self, path: Path) -> str:
        """The name by which the pages know a path."""
        return path.relative_to(self.root).as_posix()

    def find(self, name: str) -> str | None:
        """The name itself if there is such a file, or else that of a file of its name elsewhere."""
        moved = (home / Path(name).name for home, names in self.walk() if Path(name).name in names)
        for path in chain([name], moved):
            with suppress(RailsiftError, OSError):
                if self.path(str(path)).is_file():
                    return self.name_of(self.path(str(path)))
        return None

    def delete(self, name: str) -> None:
        path = self.path(name)
        try:
            if (self.root / name).is_symlink() or not self.entry(path).is_deletable:
                raise RailsiftError(f"{name} is no upload or saved setup, so the app keeps it.")
            path.unlink()
        except FileNotFoundError:
            pass
        except OSError as error:
            raise RailsiftError(
                f"Cannot delete {path}: {error.strerror}; close any program that has it open."
            ) from error

    def entry(self, path: Path) -> Entry:
        name, kind, stat = self.name_of(path), file_kind(path), path.stat()
        home = name.rpartition("/")[0]
        is_own = (home == UPLOADS_HOME and kind != "line") or (home, kind) == (SETUPS_HOME, "setup")
        return Entry(name, kind, stat.st_size, stat.st_mtime, is_own)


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
