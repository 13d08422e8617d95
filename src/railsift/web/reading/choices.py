"""How the app reads one run."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

from pydantic import Field

from railsift.core.errors import RailsiftError
from railsift.core.recording import Recording
from railsift.core.settings.options import Options
from railsift.io import info, read
from railsift.io.channels.setup import gather_choices
from railsift.io.channels.starts import with_unix_units
from railsift.io.companions import attach_companions, open_companions
from railsift.io.formats import open_file
from railsift.io.source import Source
from railsift.web.folder import Folder

Use = Literal["run", "part", "with", "with all"]
"""A file starts a run, continues the run before it, or was recorded beside that one or all."""


class Reading(Options, defer_build=False):
    """A run's files, by their paths in the app's folder, and all the choices about them."""

    paths: list[str] = Field(min_length=1)
    """The consecutive parts of the run."""
    with_files: list[str] = Field(default_factory=list)
    setup: dict[str, Any] = Field(default_factory=dict)
    """The channel table, as the contents of a setup file."""
    journey: int | None = None
    """In a file in which the train reverses, the one journey that is read."""

    @property
    def files(self) -> list[str]:
        return [*self.paths, *self.with_files]

    @property
    def uses(self) -> list[Use]:
        """The use of each of `files`."""
        uses: list[Use] = ["run"]
        uses += ["part" for _ in self.paths[1:]]
        uses += ["with" for _ in self.with_files]
        return uses

    def with_setup(self, setup: dict[str, Any]) -> Self:
        return self.model_copy(update={"setup": setup})

    def moved(self, places: Mapping[str, str]) -> Self:
        """The same reading, of files that now have other paths."""
        update = {
            "paths": [places[path] for path in self.paths],
            "with_files": [places[path] for path in self.with_files],
        }
        return self.model_copy(update=update)

    def keywords(self, folder: Folder) -> dict[str, Any]:
        """The keywords of `read` and `info`."""
        return {
            "source": [folder.path(path) for path in self.paths],
            "with_files": [folder.path(path) for path in self.with_files],
            "setup": self.setup,
            "journey": self.journey,
        }

    def recording(self, folder: Folder) -> Recording:
        return read(**self.keywords(folder))

    def split_journeys(self, folder: Folder) -> list[Self]:
        """A reading of each journey, or this one alone if the train never reverses."""
        numbers = [journey.number for journey in info(**self.keywords(folder)).journeys]
        return [self.model_copy(update={"journey": number}) for number in numbers] or [self]

    def source(self, folder: Folder) -> Source:
        """The columns of the first part and of the files beside it, before any has a role."""
        keywords = self.keywords(folder)
        paths = keywords.pop("source")
        choices = gather_choices(**keywords)
        first = with_unix_units(open_file(paths[0], choices))
        return attach_companions(first, open_companions(choices, paths))


def group_into_runs(files: Sequence[tuple[str, Use]]) -> list[Reading]:
    """The runs that some files make, in the order in which they are listed."""
    shared = [path for path, use in files if use == "with all"]
    runs: list[dict[str, list[str]]] = []
    for path, use in files:
        if use == "run":
            runs.append({"paths": [path], "with_files": [*shared]})
        elif use != "with all" and not runs:
            raise RailsiftError(f"No run is listed above {path}; move it below its run.")
        elif use != "with all":
            runs[-1]["paths" if use == "part" else "with_files"].append(path)
    if not runs:
        raise RailsiftError(
            "None of the files is used as a run; open a receiver's file together with its run."
        )
    return [Reading.model_validate(run) for run in runs]
