"""What the user knows of the measuring vehicle."""

from typing import Any

from pydantic import Field

from railsift.core.settings.options import Options


class Vehicle(Options):
    """It describes a run, so a setup file may give it and a model never fixes it."""

    name: str | None = Field(None, min_length=1, max_length=200, coerce_numbers_to_str=True)
    unsprung_kg: float | None = Field(None, ge=100, le=3000)
    """For one wheel, which is half of a wheelset's. Only force needs it."""

    @property
    def given(self) -> dict[str, Any]:
        return self.model_dump(exclude_none=True)
