"""Options that several commands share."""

import functools
import inspect
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import railsift
from railsift.core.detector_table import DETECTORS
from railsift.core.errors import RailsiftError

if TYPE_CHECKING:
    import pandas as pd

    from railsift.core.recording import Recording

_CHANNEL = "NAME[:UNIT]"

Run = Annotated[Path, Argument(metavar="RUN", help="A recording.")]
Runs = Annotated[list[Path], Argument(metavar="RUN...", help="One or more recordings.")]
OutFolder = Annotated[
    Path, Option("--out", "-o", metavar="DIR", help="The folder to write the results to.")
]
ModelFile = Annotated[
    Path | None,
    Option(metavar="FILE", help="A model from `train`; else each run is its own baseline."),
]
DetectorName = Annotated[
    str | None, Option(metavar="NAME", help=f"{', '.join(DETECTORS)}. The first is the default.")
]
Features = Annotated[
    str | None,
    Option(
        metavar="SET",
        help="The features of ocsvm, iforest and lof: space, spectral, mixed (default), "
        "wavelet or emd.",
    ),
]
FalseAlarms = Annotated[
    float | None, Option(metavar="N", help="False alarms allowed on each rail (default 5).")
]
Waveforms = Annotated[
    Path | None, Option(metavar="CSV", help="Inject these waveforms, not the built-in ones.")
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Work on this Dask cluster, not on local cores.")
]
Coordinate = Annotated[
    str | None,
    Option(metavar="NAME", help="A GNSS channel, if its name is not recognised; or none."),
]
Join = Annotated[bool, Option("--join", help="Read the files as consecutive parts of one run.")]
Seed = Annotated[int | None, Option(help="The random seed; one seed always gives one result.")]


class OptionGroup:
    """A dataclass whose fields are options. A command takes the whole group as one parameter."""


@dataclass(frozen=True)
class Reader(OptionGroup):
    """The keywords of `read`, which are needed where a file's names and units are not enough."""

    signal: Annotated[
        list[str] | None,
        Option(metavar=_CHANNEL, help="A force or acceleration channel; repeatable."),
    ] = None
    speed: Annotated[
        str | None, Option(metavar=_CHANNEL, help="The speed channel, or one speed: 60km/h.")
    ] = None
    time: Annotated[str | None, Option(metavar=_CHANNEL, help="The time channel.")] = None
    distance: Annotated[str | None, Option(metavar=_CHANNEL, help="The distance channel.")] = None
    rate_hz: Annotated[
        float | None,
        Option("--rate", metavar="HZ", help="The sample rate, if there is no usable time."),
    ] = None
    pulses: Annotated[
        str | None,
        Option(metavar="NAME:LENGTH", help="A toothed wheel, and the travel a pulse: tacho:0.05m."),
    ] = None
    latitude: Coordinate = None
    longitude: Coordinate = None
    with_files: Annotated[
        list[Path] | None,
        Option(
            "--with", metavar="FILE", help="Another file of the journey, such as a GPX; repeatable."
        ),
    ] = None
    with_offset_s: Annotated[
        float | None,
        Option(
            "--with-offset", metavar="SECONDS", help="Add this to the clock of the --with files."
        ),
    ] = None
    journey: Annotated[
        int | None, Option(metavar="N", help="Only this journey of a day's file; info lists them.")
    ] = None
    encoding: Annotated[
        str | None,
        Option(metavar="NAME", help="Of text not in UTF-8, UTF-16 or Windows-1252, such as gbk."),
    ] = None
    setup: Annotated[
        Path | None,
        Option(metavar="FILE.toml", help="A file of these choices, and of each wheel's place."),
    ] = None

    @property
    def keywords(self) -> dict[str, Any]:
        return given(**asdict(self))

    @property
    def files(self) -> list[Path]:
        return [*filter(None, [self.setup]), *(self.with_files or ())]

    def read(self, paths: Sequence[Path]) -> "Recording":
        return railsift.read(paths, **self.keywords)


@dataclass(frozen=True)
class SettingOptions(OptionGroup):
    """The two ways to change any setting."""

    settings_file: Annotated[
        Path | None, Option("--settings", metavar="FILE.toml", help="Read settings from a file.")
    ] = None
    assignments: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="Change any setting; repeatable."),
    ] = None

    @property
    def files(self) -> list[Path]:
        return [self.settings_file] if self.settings_file else []

    def changes(self, **named_options: Any) -> dict[str, Any]:
        """The changes to the settings. A named option overrides --set, which overrides the file."""
        changes: dict[str, Any] = {}
        if self.settings_file:
            from railsift.io.text.decoding import read_toml

            changes = read_toml(self.settings_file, "a settings file")
        return changes | parse_assignments("--set", self.assignments) | given(**named_options)


def expand_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Give Typer the fields of each `OptionGroup` that the command takes, as options of its own."""
    parameters = inspect.signature(command).parameters
    groups = {
        name: parameter.annotation
        for name, parameter in parameters.items()
        if parameter.annotation in OptionGroup.__subclasses__()
    }
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @functools.wraps(command)
    def expanded(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{member: values.pop(member) for member in members[name]})
        command(**values)

    shown = [parameter for name, parameter in parameters.items() if name not in groups]
    shown += [member for name in groups for member in members[name].values()]
    expanded.__signature__ = inspect.Signature(shown)  # type: ignore[attr-defined]
    expanded.__annotations__ = {parameter.name: parameter.annotation for parameter in shown}
    return expanded


def parse_assignments(flag: str, assignments: list[str] | None) -> dict[str, str | None]:
    """Parse the NAME=VALUE texts of a repeatable flag. The settings convert each value later."""
    changes: dict[str, str | None] = {}
    for assignment in assignments or []:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise RailsiftError(f"{flag} takes NAME=VALUE, not {assignment!r}.")
        changes[name.strip()] = None if value.lower() == "none" else value
    return changes


def read_waveforms(file: Path | None) -> "pd.DataFrame | None":
    from railsift.io import read_table

    return read_table(file) if file else None


def given(**options: Any) -> dict[str, Any]:
    """The options that the user gave. The others keep their default, which is in the library."""
    return {name: value for name, value in options.items() if value is not None}
