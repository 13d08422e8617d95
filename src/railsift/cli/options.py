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

_NAMED = "NAME[:UNIT]"

Run = Annotated[Path, Argument(metavar="RUN", help="A recording.")]
Runs = Annotated[list[Path], Argument(metavar="RUN...", help="One or more recordings.")]
OutFolder = Annotated[Path, Option("--out", "-o", metavar="DIR", help="Where the results go.")]
ModelFile = Annotated[
    Path | None, Option(metavar="FILE", help="From `train`; else each run calibrates itself.")
]
DetectorName = Annotated[
    str | None, Option(metavar="NAME", help=f"{', '.join(DETECTORS)}. The first is the default.")
]
Features = Annotated[
    str | None, Option(metavar="SET", help="space, spectral, mixed (the default), wavelet or emd.")
]
FalseAlarms = Annotated[
    float | None, Option(metavar="N", help="The false alarms allowed on each rail (default 5).")
]
Waveforms = Annotated[
    Path | None, Option(metavar="CSV", help="Your own waveforms, in place of the built-in.")
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Work on this Dask cluster, not on local cores.")
]
Join = Annotated[bool, Option("--join", help="Read the files as consecutive parts of one run.")]
Seed = Annotated[int | None, Option(help="The seed of all that is random.")]
Changes = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="Change any setting; repeatable."),
]
SettingsFile = Annotated[
    Path | None, Option("--settings", metavar="FILE.toml", help="Settings from a file.")
]


@dataclass(frozen=True)
class Reader:
    """How to read a run, where its own names and units do not settle it."""

    signal: Annotated[
        list[str] | None,
        Option(metavar=_NAMED, help="A force or acceleration channel; repeatable."),
    ] = None
    speed: Annotated[str | None, Option(metavar=_NAMED, help="The speed channel.")] = None
    time: Annotated[str | None, Option(metavar=_NAMED, help="The time channel.")] = None
    distance: Annotated[str | None, Option(metavar=_NAMED, help="The distance channel.")] = None
    rate_hz: Annotated[
        float | None, Option("--rate", metavar="HZ", help="The sample rate, in place of time.")
    ] = None
    setup: Annotated[
        Path | None,
        Option(metavar="FILE.toml", help="The same, plus each channel's rail and behind_m."),
    ] = None

    @property
    def keywords(self) -> dict[str, Any]:
        return given(**asdict(self))

    @property
    def files(self) -> list[Path]:
        return [self.setup] if self.setup else []

    def read(self, paths: Sequence[Path]) -> "Recording":
        return railsift.read(paths, **self.keywords)


def reads_runs(command: Callable[..., None]) -> Callable[..., None]:
    """Show each field of `Reader` as an option, and hand them to the command as `reader`."""
    shared = inspect.signature(Reader).parameters
    own = [p for p in inspect.signature(command).parameters.values() if p.name != "reader"]

    @functools.wraps(command)
    def with_reader(**typed: Any) -> None:
        command(reader=Reader(**{name: typed.pop(name) for name in shared}), **typed)

    parameters = [*own, *shared.values()]
    with_reader.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_reader.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_reader


def gather_settings(file: Path | None, changes: list[str] | None, **named: Any) -> dict[str, Any]:
    """Changes to some settings: the file's first, then each --set, then the named options."""
    merged: dict[str, Any] = {}
    if file:
        from railsift.io.text.decoding import read_toml

        merged |= read_toml(file, "a settings file")
    for change in changes or []:
        name, equals, value = change.partition("=")
        if not equals:
            raise RailsiftError(f"--set takes NAME=VALUE, not {change!r}.")
        merged[name.strip()] = None if value.lower() == "none" else value
    return merged | given(**named)


def given(**options: Any) -> dict[str, Any]:
    """Without those that were left out, so that each default lives in one place."""
    return {name: value for name, value in options.items() if value is not None}


def waveforms_in(file: Path | None) -> "pd.DataFrame | None":
    from railsift.io import read_table

    return read_table(file) if file else None
