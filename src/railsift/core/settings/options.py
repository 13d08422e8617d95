"""The base of all settings types: frozen, strict about names, and changed by dotted keys."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from railsift.core.errors import RailsiftError


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """A copy with `changes` applied. A key is a name, or a path such as `iforest.trees`."""
        fields = self.model_dump()
        _apply(fields, changes, "")
        try:
            return self.model_validate(fields)
        except ValidationError as error:
            first = error.errors()[0]
            name = ".".join(str(part) for part in first["loc"])
            subject = f"Setting {name} cannot be {first['input']!r}" if name else "Bad settings"
            cause = first["msg"].removeprefix("Value error, ")
            raise RailsiftError(f"{subject}: {cause[0].lower()}{cause[1:]}.") from None


def _apply(fields: dict[str, Any], changes: Mapping[str, Any], prefix: str) -> None:
    for key, value in changes.items():
        name, _, rest = key.partition(".")
        group = fields.get(name)
        if name not in fields or (rest and not isinstance(group, dict)):
            choices = ", ".join(prefix + known for known in fields)
            raise RailsiftError(f"There is no setting {prefix}{key}; choose from {choices}.")
        if isinstance(group, dict) and (rest or isinstance(value, Mapping)):
            _apply(group, {rest: value} if rest else value, f"{prefix}{name}.")
        else:
            fields[name] = value
