"""The setup files in the app's folder: which of them fit a run, and saving a new one."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import tomli_w

from railsift.core.errors import BadValueError, RailsiftError
from railsift.core.outputs import OutputKind, staged
from railsift.io.channels.picks import match_columns
from railsift.io.channels.setup import gather_choices
from railsift.io.source import Source
from railsift.io.text.decoding import read_toml
from railsift.web.folder import SETUPS_HOME, Folder
from railsift.web.reading.choices import Reading
from railsift.web.reading.table import list_named_channels
from railsift.web.uploads import is_plain_name

OPENING_KEYS = ("encoding", "frames")
"""These say how a file is opened. They come before the channel table, which cannot change them."""
_KIND = OutputKind("a setup file", lambda path: bool(gather_choices(setup=path)))
_MOST_NAME_LETTERS = 100


def load_setup(path: Path) -> dict[str, Any]:
    gather_choices(setup=path)  # This refuses a mistake in the file's own name.
    return {key.lower(): value for key, value in read_toml(path, "a setup file").items()}


def list_setups(folder: Folder) -> dict[str, dict[str, Any]]:
    """The contents of each setup file, by its path. Other TOML files are passed over."""
    setups = {}
    for home, names in folder.walk():
        for path in (home / name for name in sorted(names) if name.lower().endswith(".toml")):
            with suppress(RailsiftError):
                setups[folder.name_of(path)] = load_setup(folder.path(str(path)))
    return setups


def select_opening(setup: dict[str, Any]) -> dict[str, Any]:
    return {key: setup[key] for key in OPENING_KEYS if key in setup}


def find_fitting(folder: Folder, run: Reading, setups: dict[str, dict[str, Any]]) -> list[str]:
    """The setups that name a wheel, and no channel that the run lacks."""
    sources: dict[str, Source | None] = {}

    def open_with(opening: dict[str, Any]) -> Source | None:
        if repr(opening) not in sources:
            sources[repr(opening)] = None
            with suppress(RailsiftError):
                sources[repr(opening)] = run.with_setup(opening).source(folder)
        return sources[repr(opening)]

    def fits(setup: dict[str, Any]) -> bool:
        if "frames" in setup and open_with({}):
            return False  # Any file can be cut into frames, even one that is plainly text.
        source, choices = open_with(select_opening(setup)), gather_choices(setup=setup)
        with suppress(RailsiftError):
            names_wheels = choices.signals or choices.wheels or choices.frames
            return bool(source and names_wheels and not list_missing(source, setup))
        return False

    return [path for path, setup in setups.items() if fits(setup)]


def list_missing(source: Source, setup: dict[str, Any]) -> list[str]:
    """The channels that a setup names and that the source does not have just once."""
    named = list_named_channels(source, gather_choices(setup=setup))
    return [name for name, _, _ in named if len(match_columns(source, name)) != 1]


def save_setup(folder: Folder, name: str, setup: dict[str, Any], *, replace: bool) -> str:
    """Write a setup file, which the command line reads too, and return its path."""
    if not is_plain_name(name) or set(name) & set('<>:"|?*') or len(name) > _MOST_NAME_LETTERS:
        reason = f'give up to {_MOST_NAME_LETTERS} letters, without / \\ < > : " | ? or *'
        raise BadValueError(f"{name!r} cannot name a setup; {reason}.", "name", reason)
    path = folder.path(f"{SETUPS_HOME}/{name}.toml")
    if path.exists() and not replace:
        reason = "there is such a setup already; choose another name, or tick the box to replace it"
        raise BadValueError(f"{name}: {reason}.", "name", reason)
    with staged(_KIND.at(path)) as (draft,):
        draft.write_text(tomli_w.dumps(setup), "utf-8")
    return folder.name_of(path)
