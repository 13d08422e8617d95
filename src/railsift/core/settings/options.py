"""The base of all settings types: frozen, strict about names, and changed by dotted keys."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from railsift.core.errors import BadValueError, RailsiftError


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """A copy with `changes` applied. A key is a name, or a path such as `iforest.trees`."""
        fields = apply_changes(dict(self), changes)
        # Only these are passed on, so that the copy still knows which values its user chose.
        chosen = self.model_fields_set | {path.partition(".")[0] for path in changes}
        with explaining_bad_values():
            return self.model_validate({name: fields[name] for name in fields if name in chosen})

    def differences(self, other: "Options") -> dict[str, Any]:
        """The values that are not as in `other`, by their dotted paths."""
        values: dict[str, Any] = {}
        for name, value in self:
            if isinstance(value, Options):
                inner = value.differences(getattr(other, name))
                values |= {f"{name}.{path}": inner[path] for path in inner}
            elif value != getattr(other, name):
                values[name] = value
        return values


class PublicOptions(Options):
    """Settings that users construct themselves, so that a mistake must be a `RailsiftError`.

    Groups inside them stay plain `Options`, which lets pydantic report a value's whole path.
    """

    def __init__(self, /, *unnamed: object, **values: Any) -> None:
        kind = type(self)
        if unnamed:
            names = ", ".join(kind.model_fields)
            raise RailsiftError(f"{kind.__name__}() takes only keywords; choose from {names}.")
        # This reads its keywords as `changed` reads its own, and refuses them in the same words.
        defaults = {name: field.default for name, field in kind.model_fields.items()}
        fields = apply_changes(defaults, values)
        chosen = {path.partition(".")[0] for path in values}
        with explaining_bad_values():
            super().__init__(**{name: fields[name] for name in chosen})


def apply_changes(
    fields: Mapping[str, Any], changes: Mapping[str, Any], prefix: str = ""
) -> dict[str, Any]:
    """A copy of `fields` with the changes, not yet checked. A group keeps what is not changed."""
    fields = dict(fields)
    for key, value in changes.items():
        name, _, rest = key.partition(".")
        group = fields.get(name)
        is_group = isinstance(group, Options | dict)
        if name not in fields or (rest and not is_group):
            choices = ", ".join(prefix + known for known in fields)
            raise RailsiftError(f"There is no setting {prefix}{key}; choose from {choices}.")
        if is_group and (rest or isinstance(value, Mapping)):
            inner_changes = {rest: value} if rest else value
            fields[name] = apply_changes(dict(fields[name]), inner_changes, f"{prefix}{name}.")
        else:
            fields[name] = value
    return fields


@contextmanager
def explaining_bad_values() -> Iterator[None]:
    """Turn pydantic's report into one sentence about the first value that it refused."""
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        name = ".".join(str(part) for part in first["loc"])
        subject = f"Setting {name} cannot be {first['input']!r}" if name else "Bad settings"
        cause = first["msg"].removeprefix("Value error, ")
        reason = cause[0].lower() + cause[1:]
        raise BadValueError(f"{subject}: {reason}.", name, reason) from None
