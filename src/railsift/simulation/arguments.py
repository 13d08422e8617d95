"""The checks that every public function of the simulation makes of its arguments."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import pandas as pd

from railsift.core.errors import RailsiftError
from railsift.core.settings.options import Options

Settings = TypeVar("Settings", bound=Options)


def resolve_settings(
    kind: type[Settings], settings: object, changes: Mapping[str, Any]
) -> Settings:
    """Return `settings`, or else the defaults of their kind, with the keywords' changes."""
    settings = kind() if settings is None else settings
    if not isinstance(settings, kind):
        raise RailsiftError(
            f"The settings are a {type(settings).__name__}; "
            f"give a railsift.{kind.__name__}, or change single settings by keyword."
        )
    return settings.changed(changes) if changes else settings


def require_columns(table: object, columns: Sequence[str], subject: str) -> None:
    """Refuse anything but a DataFrame with these columns. `subject` starts the sentence."""
    if not isinstance(table, pd.DataFrame):
        raise RailsiftError(f"{subject} is a {type(table).__name__}; give a pandas DataFrame.")
    if missing := [name for name in columns if name not in table]:
        raise RailsiftError(f"{subject} needs a column {missing[0]}.")
