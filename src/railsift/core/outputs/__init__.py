"""The one way that files are written: all together or not at all, and only over their own kind."""

import errno
import os
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from railsift.core.errors import RailsiftError

DRAFT_PREFIX = ".railsift-"

_REMEDIES = {
    # Windows reports a file that another program holds open as a lack of permission.
    errno.EACCES: "close any program that has it open, such as Excel, or write somewhere else",
    errno.ENOSPC: "free some space, or write to another disk",
}


@dataclass(frozen=True)
class OutputKind:
    """A kind of file that railsift writes, and how to tell one from a file of the user's."""

    name: str
    """As it reads in a sentence, such as "a model from `train`"."""
    recognises: Callable[[Path], bool]
    """Judges by the contents, never by the name. It may raise on a file that it cannot parse."""

    def at(self, path: Path) -> "Output":
        return Output(path, self)


class Output(NamedTuple):
    path: Path
    kind: OutputKind


@contextmanager
def staged(*outputs: Output, inputs: Iterable[Path] = ()) -> Iterator[list[Path]]:
    """Yield a draft path for each output, and move all into place if the block succeeds.

    A draft keeps its target's name. Missing folders are made only on success. A file that is
    replaced keeps its permissions, and any link to it.
    """
    check_targets(outputs, inputs)
    targets = [output.path for output in outputs]
    with ExitStack() as stack:
        drafts = [stack.enter_context(_draft_for(target)) for target in targets]
        try:
            yield drafts
        except OSError as error:
            named = (t for t, d in zip(targets, drafts, strict=True) if str(d) == error.filename)
            others = f" and {len(targets) - 1} more" if targets[1:] else ""
            raise _write_error(next(named, f"{targets[0]}{others}"), error) from error
        except RailsiftError as error:
            # A writer that was handed a draft names that, but the user knows only the target.
            message = str(error)
            for target, draft in zip(targets, drafts, strict=True):
                message = message.replace(str(draft), str(target))
            error.args = (message,)
            raise
        check_targets(outputs, ())  # Writing can take hours, so a file may have appeared since.
        _replace_all(drafts, targets)


def check_targets(outputs: Sequence[Output], inputs: Iterable[Path]) -> None:
    """Refuse what `staged` would refuse, so that a command can do so before any long work."""
    # Windows and macOS take names that differ only in case for one file.
    if len({str(output.path.resolve()).casefold() for output in outputs}) < len(outputs):
        raise RailsiftError("Two outputs have the same path; give each its own.")
    sources = list(inputs)
    for output in outputs:
        check_replaceable(output, sources)
        with _draft_for(output.path):
            pass  # Only trying shows whether the folder can be written, and the name is legal.


def check_replaceable(output: Output, inputs: Iterable[Path]) -> None:
    """Refuse a path that holds anything but an earlier output of this kind, or an empty file."""
    target, kind = output
    with _explain_write_errors(target):
        if file := next((parent for parent in target.parents if parent.is_file()), None):
            raise RailsiftError(f"Cannot write into {file}: it is a file, not a folder.")
        if not target.exists():
            return
        if not target.is_file():
            what = "a folder" if target.is_dir() else "a device or a pipe"
            raise RailsiftError(f"Cannot write {target}: it is {what}.")
        if any(path.exists() and target.samefile(path) for path in inputs):
            raise RailsiftError(f"{target} is an input; choose another name for the output.")
        target.open("r+b").close()  # This fails on a file that is read-only, or open in Excel.
        if target.stat().st_size and not _is_of_kind(target, kind):
            raise RailsiftError(
                f"{target} exists and is not {kind.name}, so it is kept; "
                "choose another name for the output, or move that file away."
            )


@contextmanager
def draft_folder(home: Path) -> Iterator[Path]:
    """A hidden folder in `home`, which is removed with its contents afterwards.

    `tempfile` will not do. On Windows its folders are private, and a file keeps that access list
    when it is moved out; and where `home` is read-only, it tries other names for hours.
    """
    folder = home / f"{DRAFT_PREFIX}{secrets.token_hex(4)}"
    folder.mkdir()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _is_of_kind(path: Path, kind: OutputKind) -> bool:
    try:
        return kind.recognises(path)
    except Exception:  # Each parser has its own errors, and all mean that the file is not ours.
        return False


@contextmanager
def _draft_for(target: Path) -> Iterator[Path]:
    with ExitStack() as stack:
        with _explain_write_errors(target):
            # The nearest existing folder is on the target's disk, so the move is one rename.
            home = next((folder for folder in target.resolve().parents if folder.exists()), None)
            if home is None:
                raise RailsiftError(f"Cannot write {target}: there is no such drive or share.")
            draft = stack.enter_context(draft_folder(home)) / target.name
            draft.touch()
            if target.exists():
                shutil.copymode(target, draft)
        yield draft


def _replace_all(drafts: Sequence[Path], targets: Sequence[Path]) -> None:
    """Move every draft into place, or else put back the files that were there.

    The first target moves last, and so needs no copy to go back to: list the largest first.
    """
    moves = [
        (draft, target, target.resolve(), draft.with_name(f"{draft.name}~"))
        for draft, target in zip(drafts, targets, strict=True)
    ]
    for _, target, destination, backup in moves[1:]:
        with _explain_write_errors(target):
            if destination.exists():
                shutil.copy2(destination, backup)
    with ExitStack() as undo:
        for draft, target, destination, backup in reversed(moves):
            with _explain_write_errors(target):
                destination.parent.mkdir(parents=True, exist_ok=True)
                draft.replace(destination)
            undo.callback(_restore, destination, backup)
        undo.pop_all()


def _restore(destination: Path, backup: Path) -> None:
    with suppress(OSError):  # The error that stopped the move is the one to report.
        if backup.exists():
            backup.replace(destination)
        else:
            destination.unlink()


@contextmanager
def _explain_write_errors(target: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _write_error(target, error) from error


def _write_error(target: Path | str, error: OSError) -> RailsiftError:
    remedy = _REMEDIES.get(error.errno or 0, "choose another place or name")
    # Unlike `Path.exists`, this does not raise in a folder that may not be read.
    if error.errno == errno.EACCES and not os.path.exists(target):  # noqa: PTH110
        remedy = "choose a folder that you may write in"
    return RailsiftError(f"Cannot write {target}: {error.strerror or error}; {remedy}.")
