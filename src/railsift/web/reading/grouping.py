"""A first guess at what each of several files is. The user confirms it."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from railsift.core.errors import RailsiftError
from railsift.io.channels.odometers import list_coordinates
from railsift.io.formats import open_file
from railsift.io.inventory import describe_channels
from railsift.io.limits import MIN_RATE_HZ
from railsift.web.folder import Folder
from railsift.web.reading.choices import Use


def guess_uses(folder: Folder, paths: Sequence[str]) -> list[tuple[str, Use]]:
    """The runs in the order of their names, each followed by its receiver's file.

    No file is taken for a part of another's run: only the user knows whether the train stopped
    recording between them, or went on to another line.
    """
    paths = sorted(set(paths), key=_natural_order)
    receivers = [path for path in paths if paths[1:] and _is_receiver(folder, path)]
    runs = [path for path in paths if path not in receivers]
    if not runs:
        return [(path, "run") for path in paths]
    uses: list[tuple[str, Use]] = []
    if len(receivers) == 1 < len(runs):
        uses += [(run, "run") for run in runs]
        return [*uses, (receivers[0], "with all")]
    owners = {
        path: max(runs, key=lambda run: SequenceMatcher(None, run, path).ratio())
        for path in receivers
    }
    for run in runs:
        uses.append((run, "run"))
        uses += [(path, "with") for path in receivers if owners[path] == run]
    return uses


def _natural_order(path: str) -> list[str]:
    """Part 2 comes before part 10."""
    return [part.zfill(30) if part.isdigit() else part for part in re.split(r"(\d+)", path.lower())]


def _is_receiver(folder: Folder, path: str) -> bool:
    """Whether the file has coordinates, and nothing sampled fast enough to be a wheel's signal."""
    file = folder.path(path)
    try:
        source = open_file(file)
    except RailsiftError:  # It may open with a setup or an encoding, and the form says if not.
        return False
    if not list_coordinates(source, "latitude"):
        return False
    channels = describe_channels(source, None, None, None)
    return all(c.rate_hz < MIN_RATE_HZ if c.rate_hz else c.role != "signal" for c in channels)
