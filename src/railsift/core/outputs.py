"""Outputs that appear whole or not at all, and never in place of an input."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from railsift.core.errors import RailsiftError


@contextmanager
def staged(*targets: Path, inputs: Iterable[Path] = ()) -> Iterator[list[Path]]:
    """Yield a draft path for each target, and move all into place if the block succeeds.

    A draft keeps its target's name. Missing folders are made only on success. A file that is
    replaced keeps its permissions, and any link to it.
    """
    check_targets(targets, list(inputs))
    folders: list[Path] = []
    try:
        places = [target.resolve() for target in targets]
        for place in places:
            # The nearest existing folder is on the target's disk, so the move is one rename.
            home = next(folder for folder in place.parents if folder.exists())
            folders.append(Path(tempfile.mkdtemp(prefix=".railsift-", dir=home)))
        drafts = [folder / target.name for folder, target in zip(folders, targets, strict=True)]
        yield drafts
        for draft, place in zip(drafts, places, strict=True):
            place.parent.mkdir(parents=True, exist_ok=True)
            if place.exists():
                shutil.copymode(place, draft)
        for draft, place in zip(drafts, places, strict=True):
            draft.replace(place)
    except OSError as error:
        raise RailsiftError(f"Cannot write {targets[0]}: {error.strerror or error}.") from error
    finally:
        for folder in folders:
            shutil.rmtree(folder, ignore_errors=True)


def check_targets(targets: Sequence[Path], inputs: Sequence[Path]) -> None:
    """Refuse what `staged` would refuse, before any long work."""
    if len({target.resolve() for target in targets}) < len(targets):
        raise RailsiftError("Two outputs have the same path; give each its own.")
    for target in targets:
        if file := next((parent for parent in target.parents if parent.is_file()), None):
            raise RailsiftError(f"Cannot write into {file}: it is a file, not a folder.")
        if target.is_dir():
            raise RailsiftError(f"Cannot write {target}: it is a folder.")
        if target.exists() and any(path.exists() and target.samefile(path) for path in inputs):
            raise RailsiftError(f"{target} is an input; choose another name for the output.")
