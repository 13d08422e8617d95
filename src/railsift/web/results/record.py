"""result.json: what the app knows of a result beyond the files of `detect`."""

import datetime
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, ValidationError

from railsift.core.errors import RailsiftError
from railsift.core.outputs import staged
from railsift.core.outputs.kinds import text_kind
from railsift.core.settings.options import Options
from railsift.web.reading.choices import Reading

RECORD_FILE = "result.json"
FORMAT_VERSION = 1
_KIND = text_kind("a record of the app's", r'\{.*"format": "railsift result"')


class _Stamp(Options, extra="ignore"):
    format: Literal["railsift result"] = "railsift result"
    format_version: int = FORMAT_VERSION


class Order(Options):
    """What the user chose for a scan."""

    reading: Reading
    train: str | None = None
    """The name of its setup, which stands for the train's if the settings have none."""
    model: str | None = None
    """The file that the model was taken from. The result keeps its own copy."""
    changes: dict[str, Any] = Field(default_factory=dict)
    """To the default settings, or to the model's."""


class Record(Order, _Stamp, extra="ignore"):
    """It holds only what the user chose, in the terms of the manual, and nothing of the scan."""

    name: str
    scanned: datetime.datetime
    recorded: datetime.datetime | None
    rate: float
    """It is written after the other files, so it shows whether they are all at one rate."""

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            text = path.read_bytes()
            if (version := _Stamp.model_validate_json(text).format_version) > FORMAT_VERSION:
                raise RailsiftError(
                    f"{path} has format {version}, and this railsift reads up to "
                    f"{FORMAT_VERSION}; upgrade railsift."
                )
            return cls.model_validate_json(text)
        except (OSError, ValidationError) as error:
            raise RailsiftError(f"{path} is damaged; scan the recording again.") from error

    def save(self, path: Path) -> None:
        with staged(_KIND.at(path)) as (draft,):
            draft.write_text(self.model_dump_json(indent=2), "utf-8")
